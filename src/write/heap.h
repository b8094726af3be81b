/*
 * heap.h
 *		Writing rows beneath the executor.
 */
#ifndef SCD2_WRITE_HEAP_H
#define SCD2_WRITE_HEAP_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"

/*
 * What is needed to maintain an index.  It holds no reference, and is good
 * until the heap's relcache entry is invalidated.
 */
typedef struct Scd2Index
{
	Oid oid;
	struct IndexInfo *info;
} Scd2Index;

extern List *scd2_describe_indexes(Relation heap);
extern void scd2_lock_indexes(const List *indexes);

/* A slot whose values may be assigned, empty or copied from another. */
extern TupleTableSlot *scd2_new_row(TupleDesc desc);
extern TupleTableSlot *scd2_copy_row(TupleDesc desc, TupleTableSlot *source);

static inline void
scd2_assign(TupleTableSlot *row, AttrNumber attnum, Datum value)
{
	row->tts_values[attnum - 1] = value;
	row->tts_isnull[attnum - 1] = false;
}

/* Does nothing for an absent column. */
static inline void
scd2_copy_value(TupleTableSlot *to, TupleTableSlot *from, AttrNumber attnum)
{
	if (attnum != InvalidAttrNumber)
		to->tts_values[attnum - 1] = slot_getattr(from, attnum,
												  &to->tts_isnull[attnum - 1]);
}

/*
 * Turn a tuple, which "stored" has deformed or is a copy of, into "row" by
 * overwriting bytes.  That is far cheaper than forming one.  Returns false,
 * perhaps half way, if a value would change its size.
 */
extern bool scd2_overwrite(HeapTuple tuple, const TupleTableSlot *stored,
						   const TupleTableSlot *row);

/* The commands of this transaction that wrote and removed a stored row. */
extern CommandId scd2_written_in(TupleTableSlot *stored);
extern CommandId scd2_removed_in(TupleTableSlot *stored);

extern bool scd2_is_current(Relation live, TupleTableSlot *row);

/* These two leave the new TID in row->tts_tid.  "tuple" is "row", formed. */
extern void scd2_insert_row(Relation heap, const List *indexes, HeapTuple tuple,
							TupleTableSlot *row);
extern void scd2_append_row(Relation heap, const List *indexes, HeapTuple tuple,
							TupleTableSlot *row, Size *room);
extern CommandId scd2_replace_row(Relation heap, const List *indexes,
								  TupleTableSlot *stored, TupleTableSlot *row);
extern bool scd2_patch_row(Relation heap, const List *indexes,
						   TupleTableSlot *stored, TupleTableSlot *row);
extern void scd2_delete_row(Relation heap, TupleTableSlot *stored);
extern bool scd2_discard_row(Relation heap, TupleTableSlot *stored);

/* The room that a page has for one more row, and that a row of a size needs. */
extern Size scd2_room_on_page(Relation heap, BlockNumber block);
extern Size scd2_room_needed(Relation heap, Size size);

/* Index a row in one index, which scd2_insert_row() was not told about. */
extern void scd2_index_row(Relation heap, const Scd2Index *index,
						   TupleTableSlot *row);

#endif /* SCD2_WRITE_HEAP_H */
