/*
 * deferrable.c
 *		Keys of a source that more than one transaction is writing.
 *
 * A deferrable index lets a key have several rows for a while, and makes nobody
 * wait until the constraint is checked.  Writing such a key to the destination
 * would add waits, and so deadlocks.  So it is written at once only if no other
 * transaction has a part in it.  Each writer looks after it has written, so of
 * any two at least one sees the other.  That one puts the key off until commit,
 * when the constraint has waited for whoever it had to.
 *
 * Copying a key's latest row is always right, so the keys that are kept need
 * not follow savepoints.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "write/deferrable.h"
#include "write/differences.h"

/* The keys that were put off in one heap of a source. */
typedef struct PutOff
{
	Oid source;
	Oid heap;
	TupleDesc desc; /* of the key columns, as they were */
	Tuplestorestate *keys;
} PutOff;

/* What a heap holds for one key. */
typedef struct Holders
{
	int rows;		  /* that this transaction sees */
	int own_rows;	  /* those of them that it wrote */
	bool in_progress; /* is another transaction writing one? */
} Holders;

static List *put_off = NIL;

static Holders
find_holders(const Scd2Target *target, Relation heap, TupleTableSlot *key)
{
	Holders holders = {0};
	SnapshotData dirty;
	Scd2KeyScan scan;

	InitDirtySnapshot(dirty);
	scan = scd2_begin_key_scan(target, heap, key, &dirty);
	while (scd2_next_with_key(&scan))
	{
		HeapTuple tuple = ExecFetchSlotHeapTuple(scan.stored, false, NULL);

		holders.in_progress |= TransactionIdIsValid(dirty.xmin) ||
							   TransactionIdIsValid(dirty.xmax);
		holders.rows += !TransactionIdIsValid(dirty.xmin);
		holders.own_rows += TransactionIdIsCurrentTransactionId(
			HeapTupleHeaderGetXmin(tuple->t_data));
	}
	scd2_end_key_scan(&scan);
	return holders;
}

/* Does the key still have the types with which these keys were kept? */
static bool
has_same_types(const PutOff *kept, const Scd2Table *table)
{
	bool same = kept->desc->natts == table->nkeys;

	for (int i = 0; same && i < table->nkeys; i++)
		same = TupleDescAttr(kept->desc, i)->atttypid ==
			   TupleDescAttr(table->desc, table->keys[i].attnum - 1)->atttypid;
	return same;
}

static Tuplestorestate *
keys_of(const Scd2Target *target, Oid heap, TupleDesc *desc)
{
	const Scd2Table *table = target->writer->table;
	ResourceOwner owner = CurrentResourceOwner;
	MemoryContext old;
	PutOff *kept;
	ListCell *cell;

	foreach(cell, put_off)
	{
		kept = lfirst(cell);
		*desc = kept->desc;
		if (kept->heap == heap && has_same_types(kept, table))
			return kept->keys;
	}

	old = MemoryContextSwitchTo(TopTransactionContext);
	kept = palloc(sizeof(PutOff));
	*kept = (PutOff){target->pair->source, heap,
					 CreateTemplateTupleDesc(table->nkeys)};
	for (int i = 0; i < table->nkeys; i++)
		TupleDescCopyEntry(kept->desc, (AttrNumber) (i + 1), table->desc,
						   table->keys[i].attnum);
	CurrentResourceOwner = TopTransactionResourceOwner;
	kept->keys = tuplestore_begin_heap(false, false, work_mem);
	CurrentResourceOwner = owner;
	put_off = lappend(put_off, kept);
	MemoryContextSwitchTo(old);

	*desc = kept->desc;
	return kept->keys;
}

/*
 * A row of ours beside a committed one is contested too.  Whoever deletes that
 * one will not copy ours.
 */
bool
scd2_put_off_key(const Scd2Target *target, Relation heap, TupleTableSlot *key)
{
	const Scd2Table *table = target->writer->table;
	Holders holders = find_holders(target, heap, key);
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS] = {0};
	Tuplestorestate *keys;
	TupleDesc desc;
	HeapTuple tuple;

	if (!holders.in_progress &&
		(holders.rows <= 1 || holders.rows == holders.own_rows))
		return false;

	keys = keys_of(target, RelationGetRelid(heap), &desc);
	for (int i = 0; i < table->nkeys; i++)
		values[i] = key->tts_values[table->keys[i].attnum - 1];
	tuple = heap_form_tuple(desc, values, nulls);
	tuplestore_puttuple(keys, HeapTupleHasExternal(tuple) ?
								  toast_flatten_tuple(tuple, desc) :
								  tuple);
	return true;
}

/*
 * If another transaction is writing the destination's row, ours came to nothing
 * for this key, or the constraint would have waited for it.  Otherwise the row
 * is locked, so that the source's stays as it is read.  If there is none to
 * lock, only a row of our own is ours to copy.
 */
static void
forward_put_off_key(const Scd2Target *target, Relation heap,
					TupleTableSlot *key)
{
	TupleTableSlot *stored;
	bool locked;

	if (find_holders(target, target->rel, key).in_progress)
		return;

	/* A command cannot lock a row that it wrote itself. */
	CommandCounterIncrement();
	stored = table_slot_create(target->rel, NULL);
	locked = RelationFindReplTupleByIndex(target->rel, target->key_index,
										  LockTupleNoKeyExclusive, key, stored);
	ExecDropSingleTupleTableSlot(stored);
	if (locked || find_holders(target, heap, key).own_rows > 0)
		scd2_forward_key(target, heap, key);
}

static void
forward_keys(const Scd2Target *target, const PutOff *kept)
{
	const Scd2Table *table = target->writer->table;
	Relation heap = table_open(kept->heap, AccessShareLock);
	TupleTableSlot *values = MakeSingleTupleTableSlot(kept->desc,
													  &TTSOpsMinimalTuple);
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext,
												  "scd2 row",
												  ALLOCSET_DEFAULT_SIZES);

	while (tuplestore_gettupleslot(kept->keys, true, false, values))
	{
		MemoryContext old = MemoryContextSwitchTo(context);
		TupleTableSlot *key = scd2_new_row(table->desc);

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(values);
		for (int i = 0; i < table->nkeys; i++)
			scd2_assign(key, table->keys[i].attnum, values->tts_values[i]);
		forward_put_off_key(target, heap, key);
		MemoryContextSwitchTo(old);
		MemoryContextReset(context);
	}
	MemoryContextDelete(context);
	ExecDropSingleTupleTableSlot(values);
	table_close(heap, NoLock);
}

/* If DDL has made the keys useless, it has also locked other writers out. */
static void
forward_heap_keys(const PutOff *kept)
{
	Scd2Target target;
	bool usable = scd2_enclosing_source(kept->heap) == kept->source;

	if (!scd2_open_target(usable ? kept->heap : kept->source, &target))
		return;
	if (usable && has_same_types(kept, target.writer->table))
		forward_keys(&target, kept);
	else
		(void) scd2_record_differences(kept->source);
	scd2_close_target(&target);
}

void
scd2_forward_put_off_keys(void)
{
	ListCell *cell;

	foreach(cell, put_off)
	{
		PutOff *kept = lfirst(cell);

		PushActiveSnapshot(GetTransactionSnapshot());
		forward_heap_keys(kept);
		PopActiveSnapshot();
		tuplestore_end(kept->keys);
	}
}

void
scd2_forget_put_off_keys(void)
{
	put_off = NIL;
}
