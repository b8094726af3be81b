/*
 * quietly.h
 *		Trying something on one of many tables, and keeping what it says.
 */
#ifndef SCD2_ENABLE_QUIETLY_H
#define SCD2_ENABLE_QUIETLY_H

#include "nodes/pg_list.h"

typedef struct Scd2Outcome
{
	char *refusal;	/* the error, as sentences; NULL if there was none */
	List *warnings; /* the same for each warning */
} Scd2Outcome;

/*
 * Call a function in a subtransaction, and tell the client nothing.  Its work
 * is undone if it is refused, or unless "keep" is set.  An error that is not
 * about the table, such as a timeout or a bad argument, is passed on.
 */
extern Scd2Outcome scd2_try_quietly(void (*function)(void *), void *arg,
									bool keep);

#endif /* SCD2_ENABLE_QUIETLY_H */
