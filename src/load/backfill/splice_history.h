/*
 * splice_history.h
 *		Reading stored versions and remembered events into a splice.
 */
#ifndef SCD2_LOAD_BACKFILL_SPLICE_HISTORY_H
#define SCD2_LOAD_BACKFILL_SPLICE_HISTORY_H

#include "load/backfill/splice.h"

/* How much of history to read. */
typedef enum Scd2Reach
{
	SCD2_REACH_ALL,
	SCD2_REACH_TOUCHED, /* what the changes in SCD2_WORK_TOUCHED can affect */

	/* These two are for events only, and concern the touched keys. */
	SCD2_REACH_PREVIOUS, /* also the last one before that with an order */
	SCD2_REACH_ORDERED,	 /* every one with an order, and no other */
} Scd2Reach;

/* Returns the time at which a stored version sorts. */
typedef TimestampTz (*Scd2Position)(const Scd2Splice *, TupleTableSlot *);

/* Add stored versions to splice->rows. */
extern void scd2_read_versions(Scd2Splice *splice, Scd2Reach reach,
							   Scd2Position position);

/* Add remembered events to a sort. */
extern void scd2_read_events(Scd2Splice *splice, Scd2Reach reach,
							 Scd2RowSort *sort);

#endif /* SCD2_LOAD_BACKFILL_SPLICE_HISTORY_H */
