/*
 * range_join.h
 *		Sorting the facts of a range join by key.
 */
#ifndef SCD2_PLAN_RANGE_JOIN_H
#define SCD2_PLAN_RANGE_JOIN_H

#include "nodes/pathnodes.h"

/* Add nested loops that feed the inner side's range scan with sorted rows. */
extern void scd2_add_sorted_loops(PlannerInfo *root, RelOptInfo *rel,
								  RelOptInfo *outer, RelOptInfo *inner,
								  JoinType type, JoinPathExtraData *extra);

#endif /* SCD2_PLAN_RANGE_JOIN_H */
