/*
 * range_path.h
 *		Offering the planner a scan for the range join.
 */
#ifndef SCD2_PLAN_RANGE_PATH_H
#define SCD2_PLAN_RANGE_PATH_H

#include "nodes/pathnodes.h"

/* Add paths to an append relation, if it is all the versions of one table. */
extern void scd2_add_range_paths(PlannerInfo *root, RelOptInfo *rel);

/*
 * A copy of such a path, with the cost that it has when keys come in order.
 * NULL for any other path.
 */
extern Path *scd2_range_path_in_key_order(const Path *path);

extern void scd2_range_path_init(void);

#endif /* SCD2_PLAN_RANGE_PATH_H */
