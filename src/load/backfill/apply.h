/*
 * apply.h
 *		What the two halves of scd2_apply() share.
 */
#ifndef SCD2_BACKFILL_APPLY_H
#define SCD2_BACKFILL_APPLY_H

#include "load/backfill/splice.h"

/*
 * Walk through the sorted rows, newest first, and note what must change.  An
 * incoming row sorts at its event's time, and has the open end unless it is a
 * delete.  A stored version sorts at its end.  Each incoming row is counted
 * once; the skipped ones are those that contradict history.
 */
extern Scd2LoadCounts scd2_fold_feed(Scd2Splice *splice, bool skip_conflicts);

#endif /* SCD2_BACKFILL_APPLY_H */
