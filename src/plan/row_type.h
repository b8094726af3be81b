/*
 * row_type.h
 *		Queries on a function that returns the rows of a history-mode table.
 */
#ifndef SCD2_PLAN_ROW_TYPE_H
#define SCD2_PLAN_ROW_TYPE_H

#include "nodes/parsenodes.h"

/*
 * The Vars of a query, and of its subqueries, that refer to one of its entries.
 */
extern List *scd2_references_to(Query *statement, int rtindex);

/* Lock each such table that a query or its subqueries read, before planning. */
extern void scd2_lock_row_types(Query *query);

#endif /* SCD2_PLAN_ROW_TYPE_H */
