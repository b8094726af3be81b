/*
 * active_rows.h
 *		Keeping closed versions out of statements that write an inline table.
 */
#ifndef SCD2_PLAN_ACTIVE_ROWS_H
#define SCD2_PLAN_ACTIVE_ROWS_H

#include "nodes/pathnodes.h"

/* Read the inline tables that a query itself writes or locks as ONLY. */
extern void scd2_plan_targets_alone(Query *query);

/*
 * Make a relation empty if it is an archive, reached by inheritance from a
 * table that the statement writes or locks.
 */
extern void scd2_hide_archive_from_writes(PlannerInfo *root, Oid relid,
										  RelOptInfo *rel);

#endif /* SCD2_PLAN_ACTIVE_ROWS_H */
