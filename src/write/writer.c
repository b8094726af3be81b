/*
 * writer.c
 *		Getting ready to write to one live heap, and the rules that both row
 *		triggers go by.
 *
 * A writer lives in its table's cache entry.  It takes RowExclusiveLock on the
 * archive and its indexes once an epoch, since only the end of one can release
 * them, so that a row costs no trip to the lock manager.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "table/recognize.h"
#include "table/row.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "write/state.h"
#include "write/write.h"
#include "write/writer.h"

char *scd2_actor = NULL;

/* Raise the error for a table whose triggers are not in order. */
static void
not_recording(Relation live, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot record the history of table \"%s\"",
				   RelationGetRelationName(live)),
			errdetail_internal("%s", detail),
			errhint("Its owner can run SELECT scd2_repair(%s).",
					quote_literal_cstr(scd2_qualified_name(
						scd2_root_of(RelationGetRelid(live))))));
}

/* Return a live heap's table, or raise an error if it needs repair. */
static Scd2Table *
sound_table(Relation live)
{
	Scd2Table *table = scd2_table_lookup(RelationGetRelid(live));

	if (table == NULL)
		not_recording(live,
					  "The trigger that links it to its archive is missing.");
	scd2_require_sound(table);
	return table;
}

/* Return when a trigger fires, as in tgenabled; '\0' if it is missing. */
static char
trigger_mode(Relation live, Scd2TriggerKind kind)
{
	Trigger *trigger = scd2_find_trigger(live, kind);

	return trigger != NULL ? trigger->tgenabled : '\0';
}

/*
 * Raise an error if one row trigger could fire without the other, unnoticed.
 * A record trigger that always fires knows when the stamp did not.
 */
static void
check_triggers(Relation live)
{
	char record = trigger_mode(live, SCD2_RECORD_TRIGGER);
	char stamp = trigger_mode(live, SCD2_STAMP_TRIGGER);

	if (stamp == '\0' || (record != stamp && record != TRIGGER_FIRES_ALWAYS))
		not_recording(live,
					  "One of its two row triggers is missing or disabled.");
}

static bool
is_generated(const Scd2Table *table, AttrNumber attnum)
{
	return TupleDescAttr(table->desc, attnum - 1)->attgenerated != '\0';
}

/* Does stamping look at any generated column? */
static bool
needs_generated_values(const Scd2Table *table)
{
	bool needed = table->updated_at && is_generated(table, table->updated_at);

	for (int i = 0; i < table->nkeys; i++)
		needed |= is_generated(table, table->keys[i].attnum);
	for (int i = 0; i < table->ncompared; i++)
		needed |= is_generated(table, table->compared[i]);
	return needed;
}

/* Is each column in the same place in both heaps, with none dropped? */
static bool
has_same_columns(const Scd2Table *table)
{
	bool same = table->desc->natts == table->archive_desc->natts;

	for (int i = 0; i < table->desc->natts; i++)
		same &= table->archive_attnum[i] == i + 1;
	return same;
}

static bool
keeps_time_bounds(const Scd2Table *table, const Scd2Index *index)
{
	Relation rel = index_open(index->oid, NoLock);
	bool keeps = scd2_keeps_time_bounds(table, rel);

	index_close(rel, NoLock);
	return keeps;
}

/* Work out what stays true of a writer as long as its cache entry lasts. */
static Scd2Writer *
build_writer(Scd2Table *table, Relation archive)
{
	Oid end_index = scd2_find_end_index(archive);
	MemoryContext old = MemoryContextSwitchTo(table->context);
	Scd2Writer *writer = palloc0(sizeof(Scd2Writer));
	ListCell *cell;

	writer->table = table;
	writer->computes_generated = needs_generated_values(table);
	writer->same_columns = has_same_columns(table);
	writer->archive_indexes = scd2_describe_indexes(archive);
	foreach(cell, writer->archive_indexes)
	{
		Scd2Index *index = lfirst(cell);

		if (index->oid == end_index && keeps_time_bounds(table, index))
		{
			/* It is always true. */
			index->info->ii_Predicate = NIL;
			writer->end_index = index;
		}
		else
			writer->row_indexes = lappend(writer->row_indexes, index);
	}
	MemoryContextSwitchTo(old);
	return writer;
}

/*
 * Return the writer for a live heap, which the caller has locked.  The archive
 * and its indexes are locked, and the table has a journal.
 */
Scd2Writer *
scd2_writer(Relation live)
{
	Scd2Table *table = sound_table(live);
	Scd2Writer *writer = table->writer;
	Relation archive;

	if (writer != NULL && writer->epoch == scd2_epoch)
		return writer;

	/* Locking may invalidate the entry, for a new index say. */
	archive = table_open(table->link.archive, RowExclusiveLock);
	table = sound_table(live);
	if (table->writer == NULL)
	{
		check_triggers(live);
		table->writer = build_writer(table, archive);
	}

	writer = table->writer;
	scd2_lock_indexes(writer->archive_indexes);
	writer->journal = scd2_journal(table, true);
	writer->live_pages = scd2_pages_of(writer->journal, live);
	writer->archive_pages = scd2_pages_of(writer->journal, archive);
	writer->indexed.block = InvalidBlockNumber;
	writer->epoch = scd2_epoch;
	table_close(archive, NoLock);
	return writer;
}

/* Replace an active row with one whose system columns have been set anew. */
void
scd2_replace_active(Scd2Writer *writer, Relation live, const List *indexes,
					TupleTableSlot *stored, TupleTableSlot *row)
{
	scd2_note_command(writer->journal,
					  scd2_replace_row(live, indexes, stored, row));
	scd2_note_page(writer->live_pages,
				   ItemPointerGetBlockNumber(&row->tts_tid));
}

const char *
scd2_current_actor(void)
{
	if (scd2_actor != NULL && scd2_actor[0] != '\0')
		return scd2_actor;
	return GetUserNameFromId(GetSessionUserId(), false);
}

/* Put the current actor into a column, if the table has that column. */
void
scd2_assign_actor(TupleTableSlot *row, AttrNumber attnum)
{
	if (attnum != InvalidAttrNumber)
		scd2_assign(row, attnum, CStringGetTextDatum(scd2_current_actor()));
}

/*
 * Did this transaction open the version at the time of this change?  Then the
 * change amends it.
 */
bool
scd2_opened_at(const Scd2Writer *writer, Scd2Boundary start,
			   Scd2Boundary change)
{
	if (start.origin != SCD2_AT_INSTANT && start.origin != SCD2_AT_SUPPLIED)
		return false;
	if (start.origin == SCD2_AT_INSTANT && change.origin == SCD2_AT_INSTANT)
		return true;
	return scd2_effective(writer->table, start).time == change.time;
}

/*
 * Does this update leave every byte of a row as it was, with no origin in it?
 * Then there is nothing to stamp and nothing to record.
 */
bool
scd2_is_idle_update(const Scd2Writer *writer, TupleTableSlot *old,
					TupleTableSlot *row)
{
	HeapTuple a = ExecFetchSlotHeapTuple(old, false, NULL);
	HeapTuple b = ExecFetchSlotHeapTuple(row, false, NULL);
	bool isnull;

	return a->t_len == b->t_len && a->t_data->t_hoff == b->t_data->t_hoff &&
		   HeapTupleHeaderGetNatts(a->t_data) ==
			   HeapTupleHeaderGetNatts(b->t_data) &&
		   memcmp(a->t_data->t_bits, b->t_data->t_bits,
				  a->t_len - SizeofHeapTupleHeader) == 0 &&
		   HeapTupleHasNulls(a) == HeapTupleHasNulls(b) &&
		   scd2_apparent_origin(writer->journal,
								DatumGetTimestampTz(heap_getattr(
									b, writer->table->sys[SCD2_SYNCED],
									row->tts_tupleDescriptor, &isnull))) ==
			   SCD2_CARRIED;
}

/* Has an archived row a value in a column that the table no longer has? */
static bool
has_retired_value(const Scd2Table *table, TupleTableSlot *stored)
{
	int values = 0;

	slot_getallattrs(stored);
	for (int i = 0; i < table->archive_desc->natts; i++)
		values += !stored->tts_isnull[i] &&
				  !TupleDescAttr(table->archive_desc, i)->attisdropped;
	for (int i = 0; i < table->desc->natts; i++)
	{
		AttrNumber attnum = table->archive_attnum[i];

		values -= attnum != InvalidAttrNumber &&
				  !stored->tts_isnull[attnum - 1];
	}
	return values > 0;
}

/* Is the row so like this closed version that the two can be one version? */
bool
scd2_can_resume(const Scd2Writer *writer, const Scd2Closed *closed,
				TupleTableSlot *row)
{
	return scd2_same_version(writer->table, closed->row, row) &&
		   !has_retired_value(writer->table, closed->stored);
}

/* Say how a start relates to the end of its key's last closed version. */
Scd2Succession
scd2_succession(const Scd2Writer *writer, const Scd2Closed *previous,
				Scd2Boundary start)
{
	TimestampTz end = scd2_effective(writer->table, previous->end).time;

	if (previous->end.origin != SCD2_CARRIED)
	{
		if (scd2_opened_at(writer, previous->end, start))
			return SCD2_FOLLOWS_ON;

		/*
		 * Where a column dates the rows, a delete has no date of its own.  If
		 * the key comes back, the net effect is an update at the row's date.
		 */
		if (start.origin == SCD2_AT_SUPPLIED &&
			scd2_dated_by_column(writer->table) &&
			(previous->end.origin == SCD2_AT_INSTANT || start.time < end))
			return SCD2_FOLLOWS_ON;
	}
	return start.time > end ? SCD2_AFTER_GAP : SCD2_TOO_EARLY;
}

/*
 * Return where a row that was stamped at the instant really starts, given its
 * key's last closed version.  That is later if the version ends in the future.
 */
Scd2Boundary
scd2_start_after(const Scd2Writer *writer, TupleTableSlot *row,
				 Scd2Boundary start, const Scd2Closed *previous)
{
	Scd2Boundary end = scd2_effective(writer->table, previous->end);

	start = scd2_effective(writer->table, start);
	if (scd2_succession(writer, previous, start) == SCD2_TOO_EARLY)
		return scd2_pass_boundary(writer->table, row, start, end);
	return end.origin == SCD2_AT_INSTANT && end.time > start.time ? end : start;
}
