/*
 * null_tests.h
 *		Keeping "row IS NOT NULL" right for a table with a dropped column.
 */
#ifndef SCD2_PLAN_NULL_TESTS_H
#define SCD2_PLAN_NULL_TESTS_H

#include "nodes/parsenodes.h"

/* Prepare a query and its subqueries, in place, before any is flattened. */
extern void scd2_protect_null_tests(Query *query);

#endif /* SCD2_PLAN_NULL_TESTS_H */
