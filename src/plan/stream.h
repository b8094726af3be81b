/*
 * stream.h
 *		Planning transitions() so that it streams.
 */
#ifndef SCD2_PLAN_STREAM_H
#define SCD2_PLAN_STREAM_H

#include "nodes/pathnodes.h"

/* Make a function scan stream, if it is of transitions() and can. */
extern void scd2_stream_transitions(PlannerInfo *root, RelOptInfo *rel,
									const RangeTblEntry *entry);

extern void scd2_stream_init(void);

#endif /* SCD2_PLAN_STREAM_H */
