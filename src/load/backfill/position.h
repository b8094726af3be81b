/*
 * position.h
 *		The position of a change in its log, and dating changes by it.
 */
#ifndef SCD2_LOAD_BACKFILL_POSITION_H
#define SCD2_LOAD_BACKFILL_POSITION_H

#include "load/backfill/change.h"
#include "load/source.h"

/* SQL for each of these columns of the source's row "s". */
extern List *scd2_position_sql(Scd2Source *source, const List *names);

/*
 * One numeric that sorts as their values do, which a row has from "first" on.
 */
extern Datum scd2_read_position(const Scd2Source *source, TupleTableSlot *row,
								AttrNumber first, int count);

/*
 * For a feed whose order is trusted.  Hold each change in a sort by order, and
 * then add them all to the splice, at times that agree with that order.
 */
extern void scd2_hold_change(Scd2Splice *splice, Scd2RowSort *held,
							 TupleTableSlot *row, Scd2ChangeKind kind,
							 TimestampTz time);
extern void scd2_add_held_changes(Scd2Splice *splice, Scd2RowSort *held);

#endif /* SCD2_LOAD_BACKFILL_POSITION_H */
