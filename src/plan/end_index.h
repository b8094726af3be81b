/*
 * end_index.h
 *		Estimating how much of an archive its BRIN index leaves to be read.
 */
#ifndef SCD2_PLAN_END_INDEX_H
#define SCD2_PLAN_END_INDEX_H

#include "nodes/pathnodes.h"

extern void scd2_cost_end_index(RelOptInfo *rel);

#endif /* SCD2_PLAN_END_INDEX_H */
