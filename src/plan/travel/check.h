/*
 * check.h
 *		Checking a plan against the connection's instant.
 */
#ifndef SCD2_PLAN_TRAVEL_CHECK_H
#define SCD2_PLAN_TRAVEL_CHECK_H

#include "nodes/plannodes.h"

/*
 * Raise an error if a plan must not run now, and warn of what it reads that is
 * not the past.
 */
extern void scd2_travel_check(const PlannedStmt *plan);

#endif /* SCD2_PLAN_TRAVEL_CHECK_H */
