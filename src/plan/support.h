/*
 * support.h
 *		Putting a typed reader's query in the place of its call.
 */
#ifndef SCD2_PLAN_SUPPORT_H
#define SCD2_PLAN_SUPPORT_H

#include "nodes/bitmapset.h"
#include "nodes/nodes.h"
#include "table/table.h"

/* The names of the functions that read history, ending with NULL. */
extern const char *const scd2_reader_names[];

/* A reader takes NULL::t and at most this many times. */
#define SCD2_MAX_TIMES 2

/* A call: SQL expressions for its times, and what is wanted of it. */
typedef struct Scd2Times
{
	const char *sql[SCD2_MAX_TIMES];
	bool lateral;	   /* one of them comes from another table's rows */
	Bitmapset *unread; /* columns that may be left NULL */
} Scd2Times;

/*
 * The SELECT that a reader stands for.  It has a column for every attribute
 * number of the table, dropped or not.
 */
typedef char *(*Scd2ReaderQuery)(const Scd2Table *table,
								 const Scd2Times *times);

/* The whole of such a reader's support function, which then returns NULL. */
extern void scd2_inline_reader(Node *request, Scd2ReaderQuery query);

/*
 * Have every session parse its prepared calls of typed readers again.  The
 * server does not know that they depend on a table's columns.
 */
extern void scd2_reparse_readers(void);

#endif /* SCD2_PLAN_SUPPORT_H */
