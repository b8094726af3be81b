/*
 * bulk.c
 *		Changes to a whole heap, which fire no row triggers.
 *
 * The caller has locked the heap against other writers.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/partition.h"
#include "commands/tablecmds.h"
#include "table/recognize.h"
#include "util/sql.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/visit.h"
#include "write/write.h"
#include "write/writer.h"

typedef struct Bulk
{
	Scd2Writer *writer;
	Relation heap;
	List *indexes;
	bool deleted;
	Scd2Journal *journal;
	AttrNumber synced;
} Bulk;

static void
close_row(TupleTableSlot *stored, void *arg)
{
	Bulk *bulk = arg;

	scd2_close_version(bulk->writer, stored,
					   scd2_time_of_change(bulk->writer->table, NULL),
					   bulk->deleted);
}

/*
 * Enter a partition's ancestors in the journal.  The partition may be about to
 * be dropped, and restamp.c must then reach the table through one of them.
 */
static void
note_parents(Scd2Journal *journal, Oid partition)
{
	List *parents = get_partition_ancestors(partition);
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

	journal->parents = list_concat_unique_oid(journal->parents, parents);
	MemoryContextSwitchTo(old);
}

void
scd2_close_all(Oid heap, bool deleted)
{
	Relation rel = table_open(heap, AccessShareLock);
	Bulk bulk = {.writer = scd2_writer(rel), .deleted = deleted};

	if (rel->rd_rel->relispartition)
		note_parents(bulk.writer->journal, heap);
	scd2_visit_rows(rel, close_row, &bulk);
	table_close(rel, NoLock);
}

/* Visit a heap's rows as its owner, ready to replace them. */
static void
replace_rows(Bulk *bulk, Scd2Visitor visit)
{
	Scd2SavedRole saved;

	/* A queued foreign key check would skip a row that was replaced. */
	CheckTableNotInUse(bulk->heap, "ALTER TABLE");

	scd2_enter_role(bulk->heap->rd_rel->relowner, &saved);
	bulk->indexes = scd2_describe_indexes(bulk->heap);
	scd2_visit_rows(bulk->heap, visit, bulk);
	scd2_leave_role(&saved);
}

/* Stamp and record a stored row as if it had just been inserted. */
static void
open_row(TupleTableSlot *stored, void *arg)
{
	Bulk *bulk = arg;
	TupleTableSlot *row = scd2_copy_row(bulk->writer->table->desc, stored);
	TupleTableSlot *written = table_slot_create(bulk->heap, NULL);

	scd2_stamp_insert(bulk->writer, row);
	scd2_replace_row(bulk->heap, bulk->indexes, stored, row);
	if (!table_tuple_fetch_row_version(bulk->heap, &row->tts_tid, SnapshotAny,
									   written))
		elog(ERROR, "could not fetch the row just written");
	scd2_record_insert(bulk->writer, bulk->heap, written);
	ExecDropSingleTupleTableSlot(written);
}

void
scd2_open_all(Oid heap)
{
	Bulk bulk = {.heap = table_open(heap, RowExclusiveLock)};

	bulk.writer = scd2_writer(bulk.heap);
	replace_rows(&bulk, open_row);
	table_close(bulk.heap, NoLock);
}

/* The arguments and the result of scd2_split_versions(). */
typedef struct Split
{
	Relation heap;
	List *indexes;
	bool (*chosen)(TupleTableSlot *row, void *arg);
	void *arg;
	bool early;
	int64 count;
} Split;

static void
split_row(TupleTableSlot *stored, void *arg)
{
	Split *split = arg;
	Scd2Writer *writer;
	Scd2Boundary start;
	Scd2Boundary change;
	TupleTableSlot *row;

	if (!split->chosen(stored, split->arg))
		return;

	/* Not kept between rows, as "chosen" may roll a subtransaction back. */
	writer = scd2_writer(split->heap);
	start = scd2_start_of(writer, stored);
	change = scd2_time_of_change(writer->table, NULL);
	if (scd2_opened_at(writer, start, change))
		return;

	start = scd2_effective(writer->table, start);
	if (split->early && change.origin == SCD2_AT_INSTANT &&
		!TIMESTAMP_NOT_FINITE(start.time))
		change = (Scd2Boundary){start.time + 1, SCD2_AT_SUPPLIED,
								start.postdated};
	change = scd2_pass_boundary(writer->table, stored, change, start);

	row = scd2_copy_row(writer->table->desc, stored);
	scd2_stamp_successor(writer, row, change);
	scd2_close_version(writer, stored, change, false);
	scd2_replace_active(writer, split->heap, split->indexes, stored, row);
	split->count++;
}

int64
scd2_split_versions(Oid heap, bool (*chosen)(TupleTableSlot *row, void *arg),
					void *arg, bool early)
{
	Split split = {table_open(heap, RowExclusiveLock), NIL, chosen, arg, early};

	/* A queued foreign key check would skip a row that was replaced. */
	CheckTableNotInUse(split.heap, "ALTER TABLE");
	split.indexes = scd2_describe_indexes(split.heap);
	scd2_visit_rows(split.heap, split_row, &split);
	table_close(split.heap, NoLock);
	return split.count;
}

/*
 * Clear the bits of a row that would pass for an origin if the row were ours.
 */
static void
clear_foreign_origin(TupleTableSlot *stored, void *arg)
{
	Bulk *bulk = arg;
	Scd2Boundary synced = scd2_boundary_of(bulk->journal, stored, bulk->synced,
										   bulk->synced);
	Scd2Origin apparent = scd2_apparent_origin(bulk->journal, synced.time);
	TupleTableSlot *row;

	if (apparent == synced.origin)
		return;
	row = scd2_copy_row(RelationGetDescr(bulk->heap), stored);
	scd2_assign(row, bulk->synced, TimestampTzGetDatum(synced.time - apparent));
	scd2_replace_row(bulk->heap, bulk->indexes, stored, row);
	ExecDropSingleTupleTableSlot(row);
}

/*
 * Keep this transaction's rows apart from others' through a rewrite, which
 * gives them all one xmin and cmin.  See journal.c.
 */
void
scd2_prepare_rewrite(const Scd2Table *table)
{
	Bulk bulk = {.journal = scd2_journal(table, false)};
	char *synced = scd2_sys_name(&table->settings, SCD2_SYNCED);
	List *heaps;
	ListCell *cell;

	if (bulk.journal == NULL)
		return;

	heaps = lappend_oid(scd2_live_heaps(table->link.live, AccessExclusiveLock),
						table->link.archive);
	foreach(cell, heaps)
	{
		bulk.heap = table_open(lfirst_oid(cell), AccessExclusiveLock);
		bulk.synced = get_attnum(lfirst_oid(cell), synced);
		scd2_pages_of(bulk.journal, bulk.heap)->all = true;
		replace_rows(&bulk, clear_foreign_origin);
		table_close(bulk.heap, NoLock);
	}
	bulk.journal->rewritten = true;
}
