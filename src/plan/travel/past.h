/*
 * past.h
 *		The subquery that stands for a table as it was.
 */
#ifndef SCD2_PLAN_TRAVEL_PAST_H
#define SCD2_PLAN_TRAVEL_PAST_H

#include "nodes/pathnodes.h"
#include "table/versions.h"
#include "utils/selfuncs.h"

/*
 * An entry of a range table carries a label that says what travel made of it,
 * all the way to the finished plan.  It is NULL if travel has not dealt with
 * the entry, SCD2_ANY_TIME if it is to be read as it is, and otherwise the
 * instant of the subquery that has taken its place.
 */
#define SCD2_ANY_TIME "any time"

extern const char *scd2_travel_label(const RangeTblEntry *entry);
extern void scd2_set_travel_label(RangeTblEntry *entry, const char *label);

/* Turn an entry of a query into a subquery of the rows true at the instant. */
extern void scd2_replace_with_past(Query *query, int rtindex,
								   const Scd2Versions *versions);

/* Find statistics for a column of such a subquery; false if there are none. */
extern bool scd2_past_statistics(const RangeTblEntry *rte, AttrNumber attnum,
								 VariableStatData *statistics);

#endif /* SCD2_PLAN_TRAVEL_PAST_H */
