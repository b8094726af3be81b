/*
 * rewrite.h
 *		Making a query read the past.
 */
#ifndef SCD2_PLAN_TRAVEL_REWRITE_H
#define SCD2_PLAN_TRAVEL_REWRITE_H

#include "nodes/pathnodes.h"

/*
 * Prepare a rewritten query for a travelling connection, in place: make it read
 * the past or, if it names its own time, label it so.  What the plan comes to
 * depend on is recorded in glob.
 */
extern void scd2_travel_rewrite(Query *query, bool names_time,
								PlannerGlobal *glob);

#endif /* SCD2_PLAN_TRAVEL_REWRITE_H */
