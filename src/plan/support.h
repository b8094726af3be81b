/*
 * support.h
 *		Putting a typed reader's query in the place of its call.
 */
#ifndef SCD2_PLAN_SUPPORT_H
#define SCD2_PLAN_SUPPORT_H

#include "nodes/pathnodes.h"

/* The names of the functions that read history, ending with NULL. */
extern const char *const scd2_reader_names[];

/*
 * Parse and rewrite a SELECT as the current role, to be a subquery of the
 * statement being planned.  That statement's expressions "args" take the place
 * of $1, $2 and so on.  A query that has none names no time, and so travels.
 */
extern Query *scd2_parse_subquery(PlannerInfo *root, const char *sql,
								  List *args);

/*
 * Have every session parse its prepared calls of typed readers again.  The
 * server does not know that they depend on a table's columns.
 */
extern void scd2_reparse_readers(void);

#endif /* SCD2_PLAN_SUPPORT_H */
