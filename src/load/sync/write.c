/*
 * write.c
 *		Writing the differences to the target.
 *
 * These are ordinary statements, run as the caller, so the table's triggers
 * make the versions, and its constraints and users' triggers all apply.  The
 * caller has locked other writers out.
 *
 * Memory: the server keeps a statement's AFTER events in memory until it ends,
 * so the rows go in batches.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/spi.h"
#include "load/sync/sync.h"
#include "miscadmin.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "write/write.h"

#define BATCH_ROWS 10000

void
scd2_execute_staged(const char *sql, Tuplestorestate *rows, TupleDesc desc,
					double estimate)
{
	EphemeralNamedRelationData staged = {
		.md = {.name = "staged",
			   .tupdesc = desc,
			   .enrtype = ENR_NAMED_TUPLESTORE,
			   .enrtuples = estimate},
		.reldata = rows,
	};

	if (SPI_register_relation(&staged) < 0 || SPI_execute(sql, false, 0) < 0 ||
		SPI_unregister_relation(staged.md.name) < 0)
		elog(ERROR, "could not execute \"%s\"", sql);
}

static char *
delete_sql(const Scd2Sync *sync)
{
	return psprintf("DELETE FROM %s t USING staged s WHERE %s",
					scd2_live_sql(sync->table),
					scd2_sync_same_key_sql(sync, "t", "s"));
}

/*
 * Leaving the key alone spares the triggers that watch it; and an identity
 * column cannot be set even to the value that it has.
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

		if (!column->spared || sync->diff.differs[foreach_current_index(cell)])
			appendStringInfo(list, "%s%s = s.%s", list->len > 0 ? ", " : "",
							 name, name);
	}
	return psprintf("UPDATE %s t SET %s FROM staged s WHERE %s",
					scd2_live_sql(sync->table), list->data,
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
					scd2_qualified_name(sync->table->relid), names, names);
}

/* NULL when no row is left. */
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

static char *
statement_for(const Scd2Sync *sync, Scd2ChangeKind kind, const char **phase)
{
	if (kind == SCD2_CHANGE_DELETE)
	{
		*phase = "deleting rows";
		return delete_sql(sync);
	}
	if (kind == SCD2_CHANGE_INSERT || kind == SCD2_CHANGE_DATED_INSERT)
	{
		*phase = "inserting rows";
		return insert_sql(sync);
	}
	*phase = "updating rows";
	return update_sql(sync);
}

/*
 * The planner is told of one row, so that it looks each key up.  Told the
 * truth, it might scan the whole table once for every batch.
 */
static void
write_batches(Scd2Sync *sync, Scd2ChangeKind kind, int64 batch_rows)
{
	TupleDesc desc = sync->diff.desc;
	TupleTableSlot *slot = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	const char *phase;
	const char *sql = statement_for(sync, kind, &phase);
	Tuplestorestate *batch;
	int64 done = 0;

	tuplesort_performsort(sync->diff.changes[kind]);
	while ((batch = next_batch(sync->diff.changes[kind], slot, batch_rows)))
	{
		scd2_load_progress(sync->load, phase, done);
		SPI_connect();
		scd2_execute_staged(sql, batch, desc, 1);
		SPI_finish();
		done += tuplestore_tuple_count(batch);
		tuplestore_end(batch);
	}
	ExecDropSingleTupleTableSlot(slot);
}

static void
write_kind(Scd2Sync *sync, Scd2ChangeKind kind, int64 batch_rows)
{
	bool dated = kind == SCD2_CHANGE_DATED_UPDATE ||
				 kind == SCD2_CHANGE_DATED_INSERT;

	if (sync->diff.changes[kind] == NULL)
		return;
	scd2_begin_override(sync->table, dated ? sync->updated_at->name : NULL,
						sync->at);
	write_batches(sync, kind, batch_rows);
	scd2_end_override();
}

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
	if (refers_to_itself(sync->table->relid))
		for (int kind = SCD2_NUM_CHANGE_KINDS - 1; kind >= 0; kind--)
			write_kind(sync, kind, PG_INT64_MAX);
	else
		for (int kind = 0; kind < SCD2_NUM_CHANGE_KINDS; kind++)
			write_kind(sync, kind, BATCH_ROWS);
}
