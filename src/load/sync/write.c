/*
 * write.c
 *		Writing a sync's changes to the present.
 *
 * These are ordinary statements, run as the caller, so the table's triggers
 * make the versions, and its constraints and users' triggers all apply.  The
 * caller has locked other writers out.  Where the table is a destination, they
 * go to its source.
 *
 * Memory: the server keeps a statement's AFTER events in memory until it ends,
 * so the rows go in batches.
 */
#include "postgres.h"

#include "access/table.h"
#include "load/sync/sync.h"
#include "miscadmin.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "write/write.h"

#define BATCH_ROWS 10000

static char *
delete_sql(const Scd2Sync *sync)
{
	return psprintf("DELETE FROM %s t USING staged s WHERE %s",
					scd2_written_sql(sync->table),
					scd2_sync_same_key_sql(sync, "t", "s"));
}

/*
 * The key and identity columns are set only if need be: triggers may watch the
 * one, and the other cannot be set even to the value that it has.
 */
static char *
update_sql(const Scd2Sync *sync)
{
	StringInfo list = makeStringInfo();
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		const char *name = quote_identifier(column->name);

		if (!column->set_if_differs ||
			sync->diff.differs[foreach_current_index(cell)])
			appendStringInfo(list, "%s%s = s.%s", list->len > 0 ? ", " : "",
							 name, name);
	}
	return psprintf("UPDATE %s t SET %s FROM staged s WHERE %s",
					scd2_written_sql(sync->table), list->data,
					scd2_sync_same_key_sql(sync, "t", "s"));
}

static char *
insert_sql(const Scd2Sync *sync)
{
	char *names = scd2_quoted_names(scd2_sync_names(
		sync->settings.keyless ? list_difference_ptr(sync->columns, sync->key) :
								 sync->columns));

	return psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE"
					" SELECT %s FROM staged",
					scd2_qualified_name(scd2_written_table(sync->table)), names,
					names);
}

/* The next rows of a sort, up to a limit; NULL when none is left. */
static Tuplestorestate *
next_batch(Tuplesortstate *rows, TupleTableSlot *slot, int64 limit)
{
	Tuplestorestate *batch = NULL;

	while (limit-- > 0 && tuplesort_gettupleslot(rows, true, false, slot, NULL))
	{
		CHECK_FOR_INTERRUPTS();
		if (batch == NULL)
			batch = tuplestore_begin_heap(false, false, work_mem);
		tuplestore_puttupleslot(batch, slot);
	}
	return batch;
}

/* The statement for an action, and its name in progress reports. */
static char *
statement_for(const Scd2Sync *sync, Scd2SyncAction action, const char **phase)
{
	if (action == SCD2_SYNC_DELETE)
	{
		*phase = "deleting rows";
		return delete_sql(sync);
	}
	if (action == SCD2_SYNC_INSERT || action == SCD2_SYNC_DATED_INSERT)
	{
		*phase = "inserting rows";
		return insert_sql(sync);
	}
	*phase = "updating rows";
	return update_sql(sync);
}

/*
 * Run an action's statement on its rows, a batch at a time.  The planner is
 * told of one row, so that it looks each key up.  Told the truth, it might scan
 * the whole table once for every batch.
 */
static void
write_batches(Scd2Sync *sync, Scd2SyncAction action, int64 batch_rows)
{
	TupleDesc desc = sync->diff.desc;
	TupleTableSlot *slot = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	const char *phase;
	const char *sql = statement_for(sync, action, &phase);
	Tuplestorestate *batch;
	int64 done = 0;

	tuplesort_performsort(sync->diff.changes[action]);
	while ((batch = next_batch(sync->diff.changes[action], slot, batch_rows)))
	{
		Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT,
								  .table_rows = 1};

		scd2_load_progress(sync->load, phase, done);
		scd2_add_table(&options, "staged", batch, desc);
		scd2_execute(&options, sql);
		done += tuplestore_tuple_count(batch);
		tuplestore_end(batch);
	}
	ExecDropSingleTupleTableSlot(slot);
}

static void
write_action(Scd2Sync *sync, Scd2SyncAction action, int64 batch_rows)
{
	bool dated = action == SCD2_SYNC_DATED_UPDATE ||
				 action == SCD2_SYNC_DATED_INSERT;

	if (sync->diff.changes[action] == NULL)
		return;
	scd2_begin_override(sync->table, dated ? sync->updated_at->name : NULL,
						sync->request.at);
	write_batches(sync, action, batch_rows);
	scd2_end_override();
}

/* Has the table a foreign key to itself? */
static bool
refers_to_itself(Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetFKeyList(rel))
		found |= lfirst_node(ForeignKeyCacheInfo, cell)->confrelid == relid;
	table_close(rel, NoLock);
	return found;
}

/*
 * Deletes normally come first, to free the unique values that other rows take.
 * But a row that refers to another of the same table needs that one inserted
 * before it or in the same statement, and deleted after.
 */
void
scd2_sync_write(Scd2Sync *sync)
{
	if (refers_to_itself(scd2_written_table(sync->table)))
		for (int action = SCD2_NUM_SYNC_ACTIONS - 1; action >= 0; action--)
			write_action(sync, action, PG_INT64_MAX);
	else
		for (int action = 0; action < SCD2_NUM_SYNC_ACTIONS; action++)
			write_action(sync, action, BATCH_ROWS);
}
