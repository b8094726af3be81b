/*
 * target.h
 *		Writing one key's row to a destination.
 *
 * A "row" or a "key" here is a slot in the shape of the destination.
 */
#ifndef SCD2_WRITE_TARGET_H
#define SCD2_WRITE_TARGET_H

#include "access/genam.h"
#include "table/destination.h"
#include "write/writer.h"

/* A destination that is open for writing. */
typedef struct Scd2Target
{
	const Scd2Pair *pair;
	const AttrNumber *source_attnum; /* for the heap being read */
	Relation rel;
	Scd2Writer *writer;
	const List *indexes;
	Oid key_index;
	bool amends; /* a change belongs to the active version, and makes none */
} Scd2Target;

/* A search for one key, in the destination or in a heap of the source. */
typedef struct Scd2KeyScan
{
	const Scd2Target *target;
	TupleTableSlot *key;
	bool in_source;
	IndexScanDesc scan;
	TupleTableSlot *stored; /* the row found, in its own heap's shape */
} Scd2KeyScan;

/*
 * Open the destination of a source or partition.  Returns false if nothing is
 * being recorded, which is no reason to refuse the application's write.
 */
extern bool scd2_open_target(Oid relid, Scd2Target *target);
extern void scd2_close_target(Scd2Target *target);

/* A source's row in the destination's shape.  It points into the original. */
extern TupleTableSlot *scd2_convert_row(const Scd2Target *target,
										TupleTableSlot *original);

extern Scd2KeyScan scd2_begin_key_scan(const Scd2Target *target, Relation heap,
									   TupleTableSlot *key, Snapshot snapshot);
extern bool scd2_next_with_key(Scd2KeyScan *scan);
extern void scd2_end_key_scan(Scd2KeyScan *scan);

/* Make this the destination's row for its key, or leave the key without one. */
extern void scd2_set_row(const Scd2Target *target, TupleTableSlot *row,
						 bool present);

/*
 * Copy whatever row a heap of the source now has for a key, or that it has
 * none.
 */
extern void scd2_forward_key(const Scd2Target *target, Relation heap,
							 TupleTableSlot *key);

#endif /* SCD2_WRITE_TARGET_H */
