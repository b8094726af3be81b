/*
 * archive.c
 *		Reading and writing closed versions, one at a time.
 *
 * Lookups use SnapshotSelf.  It sees whatever has committed, at any isolation
 * level, and takes no predicate locks, so history adds no serialization
 * failure.  No other transaction can be closing a version of a key whose live
 * row this one has written.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "compat.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/writer.h"

/* Set the end of a row of the archive, and the columns that go with it. */
static void
assign_end(Scd2Writer *writer, TupleTableSlot *row, Scd2Boundary end,
		   bool deleted)
{
	const Scd2Table *table = writer->table;

	scd2_assign(row, scd2_archive_sys(table, SCD2_END),
				TimestampTzGetDatum(end.time));
	scd2_assign(row, scd2_archive_sys(table, SCD2_SYNCED),
				TimestampTzGetDatum(scd2_synced_time(writer->journal, end)));
	if (table->sys[SCD2_DELETED])
		scd2_assign(row, scd2_archive_sys(table, SCD2_DELETED),
					BoolGetDatum(deleted));
}

/* Return a live row's values in the archive's shape, less the omitted ones. */
TupleTableSlot *
scd2_archived_values(const Scd2Table *table, TupleTableSlot *row)
{
	TupleTableSlot *copy = scd2_new_row(table->archive_desc);

	slot_getallattrs(row);
	for (int i = 0; i < table->desc->natts; i++)
	{
		if (table->archive_attnum[i] && !table->omitted[i] &&
			!row->tts_isnull[i])
			scd2_assign(copy, table->archive_attnum[i], row->tts_values[i]);
	}
	return copy;
}

/*
 * Form the tuple for "copy", the archive's version of the live "row".  If the
 * heaps are laid out alike, it is quicker to patch a copy of the live tuple.
 */
static HeapTuple
archived_tuple(const Scd2Writer *writer, TupleTableSlot *row,
			   TupleTableSlot *copy)
{
	if (writer->same_columns)
	{
		HeapTuple tuple = ExecCopySlotHeapTuple(row);

		if (scd2_overwrite(tuple, row, copy))
			return tuple;
	}
	return heap_form_tuple(copy->tts_tupleDescriptor, copy->tts_values,
						   copy->tts_isnull);
}

/*
 * Extend a page's cached bounds to this version.  Return whether they grew,
 * since only then does the BRIN index need an insert.
 */
static bool
widen(Scd2Summary *summary, BlockNumber block, TimestampTz start,
	  TimestampTz end)
{
	if (block != summary->block || end != summary->end)
		*summary = (Scd2Summary){block, end, start, start};
	else if (start < summary->min_start)
		summary->min_start = start;
	else if (start > summary->max_start)
		summary->max_start = start;
	else
		return false;
	return true;
}

/* Insert a live row into the archive, as the version from "start" to "end". */
void
scd2_archive_row(Scd2Writer *writer, TupleTableSlot *row, TimestampTz start,
				 Scd2Boundary end, bool deleted)
{
	const Scd2Table *table = writer->table;
	TupleTableSlot *copy = scd2_archived_values(table, row);
	Relation archive = table_open(table->link.archive, NoLock);
	BlockNumber block;

	scd2_assign(copy, scd2_archive_sys(table, SCD2_START),
				TimestampTzGetDatum(start));
	scd2_assign(copy, scd2_archive_sys(table, SCD2_ACTIVE),
				BoolGetDatum(false));
	scd2_assign_actor(copy, scd2_archive_sys(table, SCD2_CLOSED_BY));
	assign_end(writer, copy, end, deleted);

	writer->journal->closed_any = true;
	scd2_note_command(writer->journal, GetCurrentCommandId(true));
	scd2_append_row(archive, writer->row_indexes,
					archived_tuple(writer, row, copy), copy,
					&writer->journal->archive_room);
	block = ItemPointerGetBlockNumber(&copy->tts_tid);
	scd2_note_page(writer->archive_pages, block);

	if (writer->end_index != NULL &&
		widen(&writer->indexed, block, start, end.time))
		scd2_index_row(archive, writer->end_index, copy);
	table_close(archive, NoLock);
}

static TimestampTz
start_in(const Scd2Table *table, TupleTableSlot *stored)
{
	bool isnull;

	return DatumGetTimestampTz(
		slot_getattr(stored, scd2_archive_sys(table, SCD2_START), &isnull));
}

/* Fill in *closed with a private copy of a row of the archive. */
void
scd2_read_closed(Scd2Writer *writer, TupleTableSlot *stored, Scd2Closed *closed)
{
	const Scd2Table *table = writer->table;
	TupleTableSlot *copy = MakeSingleTupleTableSlot(table->archive_desc,
													&TTSOpsHeapTuple);

	closed->stored = ExecStoreHeapTuple(ExecCopySlotHeapTuple(stored), copy,
										true);
	closed->end = scd2_boundary_of(writer->journal, copy,
								   scd2_archive_sys(table, SCD2_END),
								   scd2_archive_sys(table, SCD2_SYNCED));
	closed->start = start_in(table, copy);

	closed->row = scd2_new_row(table->desc);
	for (int i = 0; i < table->desc->natts; i++)
	{
		AttrNumber attnum = table->archive_attnum[i];

		if (attnum > 0 && !copy->tts_isnull[attnum - 1])
			scd2_assign(closed->row, (AttrNumber) (i + 1),
						copy->tts_values[attnum - 1]);
	}
}

/*
 * Fill in the scan keys for a row's key and a latest start.  Return false if
 * part of the key is NULL, as it may be before constraints are checked.
 */
static bool
make_scan_keys(Scd2Table *table, TupleTableSlot *row, TimestampTz latest_start,
			   ScanKey keys)
{
	for (int i = 0; i < table->nkeys; i++)
	{
		Scd2KeyColumn *key = &table->keys[i];
		bool isnull;
		Datum value = slot_getattr(row, key->attnum, &isnull);

		if (isnull)
			return false;
		ScanKeyEntryInitializeWithInfo(&keys[i], 0, (AttrNumber) (i + 1),
									   BTEqualStrategyNumber, InvalidOid,
									   key->collation, &key->eq_function,
									   value);
	}
	ScanKeyInit(&keys[table->nkeys], (AttrNumber) (table->nkeys + 1),
				BTLessEqualStrategyNumber, F_TIMESTAMPTZ_LE,
				TimestampTzGetDatum(latest_start));
	return true;
}

/*
 * Fetch a scan's last visible row, and say if an invisible one came after it.
 */
static bool
fetch_last(IndexScanDesc scan, TupleTableSlot *stored, bool *passed_over)
{
	while (index_getnext_tid(scan, BackwardScanDirection) != NULL)
	{
		if (index_fetch_heap(scan, stored))
			return true;
		*passed_over = true;
	}
	return false;
}

/*
 * Find the last closed version of a key that starts at or before a time.
 *
 * If scd2_maintain() commits the move of a version during the scan, neither of
 * its two rows may be seen.  So a scan that passed over any row is made twice;
 * a version is not moved twice in that time.
 */
bool
scd2_find_closed(Scd2Writer *writer, TupleTableSlot *key,
				 TimestampTz latest_start, Scd2Closed *closed)
{
	Scd2Table *table = writer->table;
	ScanKeyData keys[INDEX_MAX_KEYS];
	Relation archive;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *stored;
	bool found = false;

	/* Callers loop over a key's versions, of which there may be any number. */
	CHECK_FOR_INTERRUPTS();

	if (!make_scan_keys(table, key, latest_start, keys))
		return false;

	archive = table_open(table->link.archive, NoLock);
	index = index_open(table->archive_key_index, NoLock);
	stored = MakeSingleTupleTableSlot(table->archive_desc,
									  &TTSOpsBufferHeapTuple);
	scan = index_beginscan(archive, index, SnapshotSelf, NULL, table->nkeys + 1,
						   0);
	for (int look = 0; look < 2; look++)
	{
		bool passed_over = false;

		index_rescan(scan, keys, table->nkeys + 1, NULL, 0);
		if (fetch_last(scan, stored, &passed_over) &&
			(!found || start_in(table, stored) > closed->start))
		{
			scd2_read_closed(writer, stored, closed);
			found = true;
		}
		if (!passed_over)
			break;
	}

	ExecDropSingleTupleTableSlot(stored);
	index_endscan(scan);
	index_close(index, NoLock);
	table_close(archive, NoLock);
	return found;
}

/* Update a closed version to "row", which is in the archive's shape. */
void
scd2_replace_closed(Scd2Writer *writer, const Scd2Closed *closed,
					TupleTableSlot *row)
{
	Relation archive = table_open(writer->table->link.archive, NoLock);

	scd2_note_command(writer->journal,
					  scd2_replace_row(archive, writer->archive_indexes,
									   closed->stored, row));
	scd2_note_page(writer->archive_pages,
				   ItemPointerGetBlockNumber(&row->tts_tid));
	table_close(archive, NoLock);
}

/* Does the deleted column, if there is one, say that a delete closed this? */
bool
scd2_was_deleted(const Scd2Writer *writer, const Scd2Closed *closed)
{
	AttrNumber attnum = writer->table->sys[SCD2_DELETED];

	return attnum > 0 && DatumGetBool(closed->row->tts_values[attnum - 1]);
}

/*
 * Give a version that this transaction closed a new end, and say whether a
 * delete closed it.  Return whether anything changed.
 */
bool
scd2_set_end(Scd2Writer *writer, const Scd2Closed *closed, Scd2Boundary end,
			 bool deleted)
{
	TupleTableSlot *row;

	Assert(closed->end.origin != SCD2_CARRIED);
	if (end.time == closed->end.time && end.origin == closed->end.origin &&
		(!writer->table->sys[SCD2_DELETED] ||
		 deleted == scd2_was_deleted(writer, closed)))
		return false;

	row = scd2_copy_row(writer->table->archive_desc, closed->stored);
	assign_end(writer, row, end, deleted);
	scd2_replace_closed(writer, closed, row);
	return true;
}

/*
 * Delete a closed version.  If it is not this transaction's own, it is the
 * deleted row of a soft-delete table, and a prune may be removing it too.  That
 * is not waited for, since the prune's transaction may be waiting for us.
 */
void
scd2_remove_closed(Scd2Writer *writer, const Scd2Closed *closed)
{
	Relation archive = table_open(writer->table->link.archive, NoLock);

	scd2_discard_row(archive, closed->stored);
	table_close(archive, NoLock);
}
