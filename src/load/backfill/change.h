/*
 * change.h
 *		Dated changes, and the rules by which they meet a stored history.
 */
#ifndef SCD2_LOAD_BACKFILL_CHANGE_H
#define SCD2_LOAD_BACKFILL_CHANGE_H

#include "load/backfill/splice_row.h"

/* What a change says of its key. */
typedef enum Scd2ChangeKind
{
	SCD2_CHANGE_VALUES,	   /* it had these values from then on */
	SCD2_CHANGE_ABSENT,	   /* it was absent from then on */
	SCD2_CHANGE_TRUNCATED, /* the same, but counted only if it ends a version */
	SCD2_CHANGE_RETRACTED, /* what history has at that time never happened */
} Scd2ChangeKind;

/* Zeroes mean a feed, whose changes must agree with what history knows. */
typedef struct Scd2FoldRules
{
	bool skip_conflicts;  /* one that does not is skipped, not refused */
	bool ordered;		  /* warn where times and orders disagree */
	bool dated_by_order;  /* as position.h does; it leaves truncates alone */
	bool warn_if_unknown; /* where a kept column has no value to keep */

	/*
	 * Changes replace what is stored, which is kept as schema/replaced.h says.
	 * Each holds until its end, or until the next change that history knows of
	 * unless through_changes is set.  A key's changes must not overlap.
	 */
	bool overrule;
	bool through_changes;

	/* Neighbours that differ in these columns stay two, even if ignored. */
	List *also_compared;
} Scd2FoldRules;

static inline Scd2ChangeKind
scd2_change_kind(const Scd2Splice *splice, TupleTableSlot *change)
{
	return DatumGetInt32(scd2_row_field(splice, change, SCD2_FIELD_CHANGE));
}

#endif /* SCD2_LOAD_BACKFILL_CHANGE_H */
