/*
 * parallel.h
 *		Keeping row policies that are not parallel safe out of parallel mode.
 */
#ifndef SCD2_PLAN_PARALLEL_H
#define SCD2_PLAN_PARALLEL_H

#include "nodes/plannodes.h"

/* Might a reader that the plan calls apply a policy that forbids workers? */
extern bool scd2_must_run_alone(const PlannedStmt *plan);

#endif /* SCD2_PLAN_PARALLEL_H */
