/*
 * fold.h
 *		Folding dated changes into a history.
 *
 *		splice = scd2_splice_begin(load);
 *		scd2_splice_give(splice, columns);
 *		for each row
 *			scd2_add_change(splice, row, kind, from, until);
 *		counts = scd2_fold_changes(splice, &rules);
 *		scd2_splice_write(splice);
 *		scd2_splice_end(splice);
 */
#ifndef SCD2_LOAD_BACKFILL_FOLD_H
#define SCD2_LOAD_BACKFILL_FOLD_H

#include "load/backfill/change.h"
#include "load/backfill/splice_write.h"

/*
 * Add a change: a row of the splice, which is altered.  Its actor defaults to
 * the current one.  "until" is SCD2_OPEN_END unless the rules overrule.  The
 * caller has left out erased keys and pruned times.
 */
extern void scd2_add_change(Scd2Splice *splice, TupleTableSlot *row,
							Scd2ChangeKind kind, TimestampTz from,
							TimestampTz until);

/*
 * Note what must be written, and warn of what was odd.  Each change is counted
 * once; the skipped ones are those that contradict history.
 */
extern Scd2LoadCounts scd2_fold_changes(Scd2Splice *splice,
										const Scd2FoldRules *rules);

#endif /* SCD2_LOAD_BACKFILL_FOLD_H */
