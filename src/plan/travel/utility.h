/*
 * utility.h
 *		Utility commands in a travelling connection.
 */
#ifndef SCD2_PLAN_TRAVEL_UTILITY_H
#define SCD2_PLAN_TRAVEL_UTILITY_H

#include "nodes/plannodes.h"

/*
 * Return the command to run in the place of this one, which is left unchanged.
 * Raise an error if it would change anything but a temporary table.
 */
extern PlannedStmt *scd2_travel_utility(PlannedStmt *command);

#endif /* SCD2_PLAN_TRAVEL_UTILITY_H */
