/*
 * splice_write.h
 *		Noting what a splice has decided, and then writing it.
 */
#ifndef SCD2_LOAD_BACKFILL_SPLICE_WRITE_H
#define SCD2_LOAD_BACKFILL_SPLICE_WRITE_H

#include "load/backfill/splice.h"

/* Note work on the row that this key and time identify. */
extern void scd2_splice_note(Scd2Splice *splice, Scd2Work work,
							 TupleTableSlot *row, TimestampTz time);

/* Note that a closed version is added. */
extern void scd2_splice_archive(Scd2Splice *splice, TupleTableSlot *row);

/* Note that a key's active row changes.  Either may be NULL or empty. */
extern void scd2_splice_activate(Scd2Splice *splice, TupleTableSlot *old,
								 TupleTableSlot *row);

/* Do all the work that has been noted.  A dry run leaves this out. */
extern void scd2_splice_write(Scd2Splice *splice);

#endif /* SCD2_LOAD_BACKFILL_SPLICE_WRITE_H */
