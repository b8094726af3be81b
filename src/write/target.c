/*
 * target.c
 *		Writing one key's row to a destination.
 *
 * The row is stamped and recorded by the code that serves any history-mode
 * table, called directly: the destination's own triggers are there to refuse
 * everybody else.
 *
 * No right is checked and no role is changed.  The only user's code that can
 * run belongs to the owner of both tables, as in any write to the source.
 * Lookups use SnapshotSelf, which serves every isolation level and takes no
 * predicate locks.  Nothing waits: whoever has written a key in the source has
 * it to itself in the destination too, unless the key is deferrable; see
 * deferrable.c.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/relscan.h"
#include "access/table.h"
#include "compat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "table/row.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "write/state.h"
#include "write/target.h"

/* Kept with the pair.  The locks are held while the epoch lasts. */
typedef struct Scd2Forwarder
{
	List *indexes; /* the destination's, as Scd2Index */
	Oid key_index;
	uint64 epoch;
	ItemPointerData last; /* the row found last, in this epoch */
	bool in_order;		  /* did it follow the one before? */
} Scd2Forwarder;

static Scd2Forwarder *
build_forwarder(const Scd2Pair *pair, const Scd2Table *table, Relation rel)
{
	MemoryContext old = MemoryContextSwitchTo(pair->context);
	Scd2Forwarder *forwarder = palloc0(sizeof(Scd2Forwarder));

	forwarder->indexes = scd2_describe_indexes(rel);
	forwarder->key_index = scd2_find_key_index(rel, scd2_key_columns(table));
	MemoryContextSwitchTo(old);
	return forwarder;
}

/* Say, once in a transaction, that a write is not being recorded. */
static void
warn_unrecorded(const Scd2Pair *pair)
{
	static uint64 warned_epoch = 0;
	static List *warned = NIL;
	MemoryContext old;

	if (warned_epoch != scd2_epoch)
		warned = NIL;
	warned_epoch = scd2_epoch;
	if (list_member_oid(warned, pair->source))
		return;
	old = MemoryContextSwitchTo(TopTransactionContext);
	warned = lappend_oid(warned, pair->source);
	MemoryContextSwitchTo(old);

	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("changes to table \"%s\" are not being recorded",
				   get_rel_name(pair->source)),
			OidIsValid(pair->destination) ?
				errdetail("It has lost the key of its destination, %s.",
						  pair->named) :
				errdetail("Its destination, %s, is missing or is another "
						  "table's.",
						  pair->named),
			errhint("See scd2_check(%s).",
					quote_literal_cstr(scd2_qualified_name(pair->source))));
}

bool
scd2_open_target(Oid relid, Scd2Target *target)
{
	Scd2Pair *pair = scd2_pair_lookup(relid);
	Scd2Forwarder *forwarder = pair != NULL ? pair->forwarder : NULL;

	if (pair != NULL && OidIsValid(pair->destination) &&
		(forwarder == NULL || forwarder->epoch != scd2_epoch))
	{
		/* The lock may bring news, of an index for one. */
		LockRelationOid(pair->destination, RowExclusiveLock);
		pair = scd2_pair_lookup(relid);
	}
	if (pair == NULL)
		return false;
	if (!OidIsValid(pair->destination))
	{
		warn_unrecorded(pair);
		return false;
	}

	target->pair = pair;
	target->amends = false;
	target->source_attnum = pair->source_attnum;
	target->rel = table_open(pair->destination, NoLock);
	target->writer = scd2_writer(target->rel);
	if (target->writer->table->settings.stopped || !OidIsValid(pair->key_index))
	{
		/* The command that stopped it has given the warning. */
		if (!target->writer->table->settings.stopped)
			warn_unrecorded(pair);
		table_close(target->rel, NoLock);
		return false;
	}
	scd2_require_matched(pair);

	if (pair->forwarder == NULL)
		pair->forwarder = build_forwarder(pair, target->writer->table,
										  target->rel);
	forwarder = pair->forwarder;
	target->indexes = forwarder->indexes;
	target->key_index = target->writer->table->collated_index;
	if (!OidIsValid(target->key_index))
		target->key_index = forwarder->key_index;
	if (forwarder->epoch != scd2_epoch)
	{
		scd2_lock_indexes(forwarder->indexes);
		forwarder->in_order = false;
	}
	forwarder->epoch = scd2_epoch;
	return true;
}

void
scd2_close_target(Scd2Target *target)
{
	table_close(target->rel, NoLock);
}

TupleTableSlot *
scd2_convert_row(const Scd2Target *target, TupleTableSlot *original)
{
	const Scd2Table *table = target->writer->table;
	TupleTableSlot *row = scd2_new_row(table->desc);

	slot_getallattrs(original);
	for (int i = 0; i < table->desc->natts; i++)
	{
		AttrNumber attnum = target->source_attnum[i];

		if (attnum > 0 && !table->omitted[i] &&
			!original->tts_isnull[attnum - 1])
			scd2_assign(row, (AttrNumber) (i + 1),
						original->tts_values[attnum - 1]);
	}
	return row;
}

Scd2KeyScan
scd2_begin_key_scan(const Scd2Target *target, Relation heap,
					TupleTableSlot *key, Snapshot snapshot)
{
	const Scd2Pair *pair = target->pair;
	Scd2Table *table = target->writer->table;
	Scd2KeyScan scan = {target, key, heap != target->rel};
	Relation index = scan.in_source ?
						 index_open(pair->key_index, AccessShareLock) :
						 index_open(target->key_index, NoLock);
	int nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	ScanKeyData keys[INDEX_MAX_KEYS];

	for (int i = 0; i < nkeys; i++)
	{
		AttrNumber attnum = index->rd_index->indkey.values[i];
		Scd2KeyColumn *column = table->keys;

		if (scan.in_source)
			attnum = pair->destination_attnum[attnum - 1];
		while (column->attnum != attnum)
			column++;

		/* From PostgreSQL 18, NOT NULL can be NOT VALID. */
		if (key->tts_isnull[attnum - 1])
			ereport(
				ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg(
					"key column \"%s\" of table \"%s\" contains a null value",
					scd2_column_name(table, attnum),
					get_rel_name(pair->source)));
		ScanKeyEntryInitializeWithInfo(&keys[i], 0, (AttrNumber) (i + 1),
									   BTEqualStrategyNumber, InvalidOid,
									   index->rd_indcollation[i],
									   &column->eq_function,
									   key->tts_values[attnum - 1]);
	}

	/* These descriptors are copies, which need no reference count. */
	scan.stored = MakeSingleTupleTableSlot(scan.in_source ? pair->desc :
															table->desc,
										   &TTSOpsBufferHeapTuple);
	scan.scan = index_beginscan(heap, index, snapshot, NULL, nkeys, 0);
	index_rescan(scan.scan, keys, nkeys, NULL, 0);
	return scan;
}

/* Would a page take two more rows like those that it has?  Needs no lock. */
static bool
has_room(Page page)
{
	Size free = PageGetHeapFreeSpace(page);

	return free * PageGetMaxOffsetNumber(page) > 2 * (BLCKSZ - free);
}

/*
 * Fetch the destination's row for the index entry just found, if it is visible.
 * The server would first prune any page that is nine tenths full, which here is
 * once for every update, and costs more than the update.  We wait until the
 * room is needed.
 */
static bool
fetch_in_destination(Scd2KeyScan *scan, ItemPointer tid)
{
	Relation rel = scan->target->rel;
	Buffer buffer = ReadBuffer(rel, ItemPointerGetBlockNumber(tid));
	HeapTuple tuple =
		&((BufferHeapTupleTableSlot *) scan->stored)->base.tupdata;
	bool found;

	if (!has_room(BufferGetPage(buffer)))
		heap_page_prune_opt(rel, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	found = heap_hot_search_buffer(tid, rel, buffer, scan->scan->xs_snapshot,
								   tuple, &scan->scan->kill_prior_tuple, true);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	if (found)
		ExecStoreBufferHeapTuple(tuple, scan->stored, buffer);
	ReleaseBuffer(buffer);
	return found;
}

bool
scd2_next_with_key(Scd2KeyScan *scan)
{
	const Scd2Target *target = scan->target;
	ItemPointer tid;

	if (scan->in_source)
	{
		/* Its index may have a collation that tells fewer keys apart. */
		while (
			index_getnext_slot(scan->scan, ForwardScanDirection, scan->stored))
		{
			if (scd2_same_key(target->writer->table, scan->key,
							  scd2_convert_row(target, scan->stored)))
				return true;
		}
		return false;
	}

	while ((tid = index_getnext_tid(scan->scan, ForwardScanDirection)) != NULL)
	{
		if (fetch_in_destination(scan, tid))
			return true;
	}
	return false;
}

void
scd2_end_key_scan(Scd2KeyScan *scan)
{
	Relation index = scan->scan->indexRelation;

	ExecDropSingleTupleTableSlot(scan->stored);
	index_endscan(scan->scan);
	index_close(index, NoLock);
}

/* Turn the row into the stored one with its changes.  False if it has none. */
static bool
merge_row(const Scd2Table *table, TupleTableSlot *stored, TupleTableSlot *row)
{
	bool changed = false;

	slot_getallattrs(stored);
	for (int i = 0; i < SCD2_NUM_SYS_COLUMNS; i++)
		scd2_copy_value(row, stored, table->sys[i]);
	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);

		if (attr->attisdropped)
			continue;

		/*
		 * The stored datum, or a large value would be TOASTed all over again.
		 */
		if (scd2_same_image(attr, row->tts_values[i], row->tts_isnull[i],
							stored->tts_values[i], stored->tts_isnull[i]))
			row->tts_values[i] = stored->tts_values[i];
		else
			changed = true;
	}
	return changed;
}

static void
insert_row(const Scd2Target *target, TupleTableSlot *row)
{
	HeapTuple tuple;

	scd2_stamp_insert(target->writer, row);
	tuple = heap_form_tuple(row->tts_tupleDescriptor, row->tts_values,
							row->tts_isnull);
	scd2_insert_row(target->rel, target->indexes, tuple, row);
	scd2_record_insert(target->writer, target->rel,
					   ExecStoreHeapTuple(tuple, row, false));
}

static void
update_row(const Scd2Target *target, TupleTableSlot *stored,
		   TupleTableSlot *row)
{
	const Scd2Table *table = target->writer->table;

	if (!merge_row(table, stored, row))
		return;
	if (target->amends)
	{
		scd2_stamp_edit(target->writer->journal, stored, row,
						table->sys[SCD2_START], table->sys[SCD2_SYNCED]);
		scd2_replace_active(target->writer, target->rel, target->indexes,
							stored, row);
		return;
	}
	scd2_stamp_update(target->writer, stored, row);
	scd2_replace_row(target->rel, target->indexes, stored, row);
	scd2_record_update(target->writer, target->rel, stored, row);
}

/* "stored" is the destination's row for the key, or NULL. */
static void
write_row(const Scd2Target *target, TupleTableSlot *stored, TupleTableSlot *row,
		  bool present)
{
	Scd2Forwarder *forwarder = target->pair->forwarder;

	if (stored == NULL)
	{
		forwarder->in_order = false;
		if (present)
			insert_row(target, row);
		return;
	}

	ItemPointerInc(&forwarder->last);
	forwarder->in_order = ItemPointerCompare(&forwarder->last,
											 &stored->tts_tid) == 0;
	forwarder->last = stored->tts_tid;
	if (present)
		update_row(target, stored, row);
	else
	{
		scd2_delete_row(target->rel, stored);
		scd2_record_delete(target->writer, stored);
	}
}

/*
 * A destination's rows tend to lie in its source's order, so a bulk write first
 * tries the row after the last one.  Returns whether that had the key.
 */
static bool
write_next_row(const Scd2Target *target, TupleTableSlot *row, bool present)
{
	ItemPointerData tid = ((Scd2Forwarder *) target->pair->forwarder)->last;
	Scd2Table *table = target->writer->table;
	TupleTableSlot *stored = MakeSingleTupleTableSlot(table->desc,
													  &TTSOpsBufferHeapTuple);
	bool found;

	ItemPointerInc(&tid);
	found = table_tuple_fetch_row_version(target->rel, &tid, SnapshotSelf,
										  stored) &&
			scd2_same_key(table, stored, row);
	if (found)
		write_row(target, stored, row, present);
	ExecDropSingleTupleTableSlot(stored);
	return found;
}

void
scd2_set_row(const Scd2Target *target, TupleTableSlot *row, bool present)
{
	Scd2KeyScan scan;

	if (((Scd2Forwarder *) target->pair->forwarder)->in_order &&
		write_next_row(target, row, present))
		return;
	scan = scd2_begin_key_scan(target, target->rel, row, SnapshotSelf);
	write_row(target, scd2_next_with_key(&scan) ? scan.stored : NULL, row,
			  present);
	scd2_end_key_scan(&scan);
}

void
scd2_forward_key(const Scd2Target *target, Relation heap, TupleTableSlot *key)
{
	Scd2KeyScan scan = scd2_begin_key_scan(target, heap, key, SnapshotSelf);
	bool found = scd2_next_with_key(&scan);

	scd2_set_row(target, found ? scd2_convert_row(target, scan.stored) : key,
				 found);
	scd2_end_key_scan(&scan);
}
