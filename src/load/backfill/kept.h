/*
 * kept.h
 *		Columns for which a change has no value, and which keep the one before.
 *
 * A change that arrives late can alter what "the one before" is, so the kept
 * columns of an event are remembered.  They are the keys of a JSON object in
 * SCD2_FIELD_KEPT.  Where the value comes from an earlier instant, the key has
 * null.  Where it comes from an earlier change of the same instant, the key has
 * that change's order.
 */
#ifndef SCD2_LOAD_BACKFILL_KEPT_H
#define SCD2_LOAD_BACKFILL_KEPT_H

#include "load/backfill/splice.h"

/* Say that an incoming change keeps these columns.  The value is borrowed. */
extern void scd2_set_kept(Scd2Splice *splice, TupleTableSlot *change,
						  const List *columns);

/* Give a row the values that "from" has in the columns that "keeper" keeps. */
extern void scd2_take_kept(Scd2Splice *splice, TupleTableSlot *row,
						   TupleTableSlot *from, TupleTableSlot *keeper);

/*
 * Fill a row's kept columns from another change of the same instant that is not
 * later than it.  A delete gives defaults.  Returns whether the row changed.
 */
extern bool scd2_fill_kept(Scd2Splice *splice, TupleTableSlot *row,
						   TupleTableSlot *other, bool other_deletes);

/*
 * Fill the kept columns of an incoming change from the values before it, or
 * with defaults if that is NULL.  Returns whether it needed any.
 */
extern bool scd2_inherit(Scd2Splice *splice, TupleTableSlot *change,
						 TupleTableSlot *before);

/*
 * The same for a stored event, before which history used to have "was_before".
 * Returns whether a value changed.
 */
extern bool scd2_inherit_again(Scd2Splice *splice, TupleTableSlot *event,
							   TupleTableSlot *before,
							   TupleTableSlot *was_before);

#endif /* SCD2_LOAD_BACKFILL_KEPT_H */
