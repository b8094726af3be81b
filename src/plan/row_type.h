/*
 * row_type.h
 *		Queries on a function that returns the rows of a history-mode table.
 */
#ifndef SCD2_PLAN_ROW_TYPE_H
#define SCD2_PLAN_ROW_TYPE_H

#include "nodes/parsenodes.h"

extern void scd2_lock_row_types(Query *query);

#endif /* SCD2_PLAN_ROW_TYPE_H */
