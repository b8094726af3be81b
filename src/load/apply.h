/*
 * apply.h
 *		What the two halves of scd2_apply() share.
 */
#ifndef SCD2_APPLY_H
#define SCD2_APPLY_H

#include "load/splice.h"

/* Each incoming event that was not skipped earlier is counted once. */
typedef struct Scd2FeedCounts
{
	int64 inserted;
	int64 updated;
	int64 deleted;
	int64 unchanged;
	int64 conflicts;
} Scd2FeedCounts;

/*
 * Walk through the sorted rows, newest first, and note what must change.  An
 * incoming row sorts at its event's time, and has the open end unless it is a
 * delete.  A stored version sorts at its end.
 */
extern Scd2FeedCounts scd2_fold_feed(Scd2Splice *splice, bool skip_conflicts);

#endif /* SCD2_APPLY_H */
