/*
 * diff.c
 *		Sorting the rows of source and target into kinds of change.
 *
 * The comparison runs as the caller, in one snapshot, and ends before
 * anything is written, so a source may read the target.  Messages may show
 * the source's values, since the caller has read them.
 *
 * Memory: each kind of change that occurs has a sort of one work_mem.  A hash
 * join that spills returns its rows in many sweeps over the table; written in
 * the key's order instead, they visit each index page once.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "load/sync/sync.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "table/row.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
#include "write/write.h"

#define ROWS_PER_PROGRESS 10000
#define MAX_NAMED_KEYS 10
#define MAX_SHOWN_VALUE 64

typedef struct Row
{
	Datum *values;
	bool *nulls;
} Row;

typedef struct Comparison
{
	DestReceiver receiver;
	Scd2Sync *sync;
	Scd2Diff *diff;
	MemoryContext context;
	MemoryContext row_context;
	TupleTableSlot *slot;  /* for staging */
	TimestampTz load_time; /* the latest that an undated change can have */
	bool packed;

	/* The current row. */
	Row fields;
	Row new;
	Row old;

	/*
	 * Grouping every key to find duplicates would cost as much as the join.
	 * So where the join meets every target row, only new keys are kept for
	 * grouping; a duplicate of any other shows as a match too many.
	 */
	bool count_target;
	int64 counted_target;
	TupleDesc key_desc;
	int key_positions[INDEX_MAX_KEYS];
	Tuplestorestate *keys; /* NULL if there can be no duplicate */

	const char *null_column; /* of the first NULL key */
	const char *null_row;
	int64 erased;
} Comparison;

static bool
has_field(const Comparison *c, Scd2DiffField field)
{
	return !c->fields.nulls[field];
}

/* -infinity if the field is NULL. */
static TimestampTz
time_field(const Comparison *c, Scd2DiffField field)
{
	return has_field(c, field) ? DatumGetTimestampTz(c->fields.values[field]) :
								 DT_NOBEGIN;
}

static HeapTuple
key_tuple(const Comparison *c, Row row)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	for (int i = 0; i < c->key_desc->natts; i++)
	{
		values[i] = row.values[c->key_positions[i]];
		nulls[i] = row.nulls[c->key_positions[i]];
	}
	return heap_form_tuple(c->key_desc, values, nulls);
}

static Tuplesortstate *
new_sort(const Comparison *c)
{
	AttrNumber attnums[INDEX_MAX_KEYS];
	Oid operators[INDEX_MAX_KEYS];
	Oid collations[INDEX_MAX_KEYS];
	bool nulls_first[INDEX_MAX_KEYS] = {false};
	MemoryContext old = MemoryContextSwitchTo(c->context);
	Tuplesortstate *sort;

	for (int i = 0; i < c->key_desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(c->key_desc, i);

		attnums[i] = (AttrNumber) (c->key_positions[i] + 1);
		operators[i] =
			lookup_type_cache(attr->atttypid, TYPECACHE_LT_OPR)->lt_opr;
		collations[i] = attr->attcollation;
	}
	sort = tuplesort_begin_heap(c->diff->desc, c->key_desc->natts, attnums,
								operators, collations, nulls_first, work_mem,
								NULL, TUPLESORT_NONE);
	MemoryContextSwitchTo(old);
	return sort;
}

static void
copy_row(Row to, Row from, int natts)
{
	memcpy(to.values, from.values, natts * sizeof(Datum));
	memcpy(to.nulls, from.nulls, natts * sizeof(bool));
}

static Row
row_from(TupleTableSlot *slot, int offset)
{
	return (Row){slot->tts_values + offset, slot->tts_isnull + offset};
}

static void
stage(Comparison *c, Scd2ChangeKind kind, Row row, int64 *count)
{
	(*count)++;
	if (c->sync->dry_run)
		return;
	if (c->diff->changes[kind] == NULL)
		c->diff->changes[kind] = new_sort(c);

	ExecClearTuple(c->slot);
	copy_row(row_from(c->slot, 0), row, c->diff->desc->natts);
	tuplesort_puttupleslot(c->diff->changes[kind],
						   ExecStoreVirtualTuple(c->slot));
}

static void
skip(Comparison *c, Row row, const char *reason)
{
	Datum key[INDEX_MAX_KEYS];

	for (int i = 0; i < c->key_desc->natts; i++)
		key[i] = row.values[c->key_positions[i]];
	scd2_load_skip(c->sync->load, c->key_desc, key, reason);
	c->diff->counts.skipped++;
}

/* Only updated_at can put a key's last change after the load's time. */
static void
stage_undated(Comparison *c, Scd2ChangeKind kind, Row row, TimestampTz boundary,
			  int64 *count)
{
	if (c->sync->updated_at != NULL && boundary > c->load_time)
		skip(c, row, "the key last changed after the time of the load");
	else
		stage(c, kind, row, count);
}

static bool
skip_if_out_of_range(Comparison *c)
{
	TimestampTz time = time_field(c, SCD2_DIFF_NEW_UPDATED_AT);

	if (!has_field(c, SCD2_DIFF_NEW_UPDATED_AT) ||
		(!TIMESTAMP_NOT_FINITE(time) && time < SCD2_OPEN_END))
		return false;
	skip(c, c->new, "updated_at is out of range");
	return true;
}

/* Up to the horizon, a key may have had versions that are now pruned. */
static void
new_key(Comparison *c)
{
	TimestampTz last_end = time_field(c, SCD2_DIFF_LAST_END);

	if (skip_if_out_of_range(c))
		return;
	if (time_field(c, SCD2_DIFF_NEW_UPDATED_AT) >
		Max(last_end, c->sync->settings.horizon))
		stage(c, SCD2_CHANGE_DATED_INSERT, c->new, &c->diff->counts.inserted);
	else
		stage_undated(c, SCD2_CHANGE_INSERT, c->new, last_end,
					  &c->diff->counts.inserted);
}

static void
missing_key(Comparison *c)
{
	ListCell *cell;

	foreach(cell, c->sync->columns)
		if (!((Scd2SyncColumn *) lfirst(cell))->key)
			c->old.nulls[foreach_current_index(cell)] = true;
	stage_undated(c, SCD2_CHANGE_DELETE, c->old, time_field(c, SCD2_DIFF_START),
				  &c->diff->counts.deleted);
}

/*
 * A version that began at a load's time can be later than the next
 * updated_at, which then cannot date its successor.
 */
static void
changed_row(Comparison *c)
{
	TimestampTz time = time_field(c, SCD2_DIFF_NEW_UPDATED_AT);
	TimestampTz start = time_field(c, SCD2_DIFF_START);

	if (c->sync->updated_at == NULL)
		stage(c, SCD2_CHANGE_UPDATE, c->new, &c->diff->counts.updated);
	else if (!has_field(c, SCD2_DIFF_NEW_UPDATED_AT))
		skip(c, c->new, "the row changed, but updated_at is null");
	else if (skip_if_out_of_range(c))
		return;
	else if (time <= time_field(c, SCD2_DIFF_OLD_UPDATED_AT))
		skip(c, c->new, "the row changed, but updated_at did not advance");
	else if (time > start)
		stage(c, SCD2_CHANGE_DATED_UPDATE, c->new, &c->diff->counts.updated);
	else
		stage_undated(c, SCD2_CHANGE_UPDATE, c->new, start,
					  &c->diff->counts.updated);
}

/* A stale or absurd updated_at must not replace the one that rows must pass. */
static bool
may_refresh(const Comparison *c)
{
	TimestampTz time = time_field(c, SCD2_DIFF_NEW_UPDATED_AT);

	return time >= time_field(c, SCD2_DIFF_OLD_UPDATED_AT) &&
		   time < SCD2_OPEN_END;
}

static void
matched_key(Comparison *c)
{
	bool changed = false;
	bool stale = false;
	ListCell *cell;

	foreach(cell, c->sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		int i = foreach_current_index(cell);

		if (column->source_name == NULL)
		{
			c->new.values[i] = c->old.values[i];
			c->new.nulls[i] = false;
		}
		else if ((column->spared || column->checked || column->refreshed) &&
				 !scd2_same_image(TupleDescAttr(c->diff->desc, i),
								  c->new.values[i], c->new.nulls[i],
								  c->old.values[i], c->old.nulls[i]))
		{
			changed |= column->checked;
			stale |= column->refreshed;
			c->diff->differs[i] = true;
		}
	}

	if (changed)
		changed_row(c);
	else if (stale && may_refresh(c))
		stage(c, SCD2_CHANGE_REFRESH, c->new, &c->diff->counts.unchanged);
	else
		c->diff->counts.unchanged++;
}

/* The first n values of a row, as core's messages show them. */
static char *
show_values(HeapTuple tuple, TupleDesc desc, int n)
{
	StringInfo text = makeStringInfo();

	for (int i = 1; i <= n; i++)
	{
		const char *value = SPI_getvalue(tuple, desc, i);
		int length;

		value = value ? value : "null";
		length = pg_mbcliplen(value, (int) strlen(value), MAX_SHOWN_VALUE);
		appendStringInfo(text, "%s%.*s%s", i > 1 ? ", " : "", length, value,
						 value[length] ? "..." : "");
	}
	return text->data;
}

/* False for a NULL key, which ends the comparison. */
static bool
note_key(Comparison *c)
{
	TupleDesc desc = c->diff->desc;

	for (int i = 0; i < c->key_desc->natts; i++)
	{
		if (!c->new.nulls[c->key_positions[i]])
			continue;
		c->null_column = NameStr(TupleDescAttr(c->key_desc, i)->attname);
		c->null_row = MemoryContextStrdup(
			c->context,
			show_values(heap_form_tuple(desc, c->new.values, c->new.nulls),
						desc, desc->natts));
		return false;
	}
	if (c->keys != NULL && !(c->count_target && has_field(c, SCD2_DIFF_START)))
		tuplestore_puttuple(c->keys, key_tuple(c, c->new));
	return true;
}

static void
classify(Comparison *c)
{
	bool in_target = has_field(c, SCD2_DIFF_START);

	c->diff->target_rows += in_target;
	if (!has_field(c, SCD2_DIFF_IN_SOURCE))
	{
		missing_key(c);
		return;
	}

	if (++c->diff->source_rows % ROWS_PER_PROGRESS == 0)
		scd2_load_progress(c->sync->load, "comparing rows",
						   c->diff->source_rows);
	if (has_field(c, SCD2_DIFF_ERASED) &&
		DatumGetBool(c->fields.values[SCD2_DIFF_ERASED]))
	{
		c->erased++;
		return;
	}

	if (!c->sync->settings.keyless && !note_key(c))
		return;
	if (in_target)
		matched_key(c);
	else
		new_key(c);
}

static void
unpack(Datum record, Row row)
{
	HeapTupleData tuple = {.t_data = DatumGetHeapTupleHeader(record)};
	TupleDesc desc =
		lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(tuple.t_data),
							   HeapTupleHeaderGetTypMod(tuple.t_data));

	tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
	heap_deform_tuple(&tuple, desc, row.values, row.nulls);
	ReleaseTupleDesc(desc);
}

/* The rows are copied from the slot because classify() writes to them. */
static bool
receive_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	Comparison *c = (Comparison *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(c->row_context);
	int natts = c->diff->desc->natts;
	Row old = row_from(slot, SCD2_NUM_DIFF_FIELDS + natts);

	slot_getallattrs(slot);
	c->fields = row_from(slot, 0);
	copy_row(c->new, row_from(slot, SCD2_NUM_DIFF_FIELDS), natts);
	if (c->packed)
		unpack(old.values[0], c->old);
	else
		copy_row(c->old, old, natts);
	if (c->count_target)
		c->counted_target =
			DatumGetInt64(c->fields.values[SCD2_DIFF_TARGET_ROWS]);

	classify(c);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(c->row_context);
	return c->null_column == NULL;
}

static void
start_receiving(DestReceiver *receiver, int operation, TupleDesc desc)
{
}

static void
stop_receiving(DestReceiver *receiver)
{
}

static TupleDesc
describe_columns(const List *columns)
{
	TupleDesc desc = CreateTemplateTupleDesc(list_length(columns));
	ListCell *cell;

	foreach(cell, columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		AttrNumber attnum = (AttrNumber) (foreach_current_index(cell) + 1);

		/* No typmod, so that writing a value checks its length. */
		TupleDescInitEntry(desc, attnum, column->name, column->type.oid, -1, 0);
		TupleDescInitEntryCollation(desc, attnum, column->collation);
	}
	return desc;
}

static Row
new_row(int natts)
{
	return (Row){palloc(natts * sizeof(Datum)), palloc(natts * sizeof(bool))};
}

/* Unless supplied, the transaction's instant can move up to the clock. */
static TimestampTz
latest_load_time(const Scd2Sync *sync)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz time;

	if (!TIMESTAMP_IS_NOBEGIN(sync->at))
		return sync->at;
	time = sync->table ? scd2_current_time(sync->table->relid) : now;
	return time < GetCurrentTransactionStartTimestamp() ? time : Max(time, now);
}

static void
begin_comparison(Comparison *c, Scd2Sync *sync, bool group_all_keys)
{
	bool may_repeat = !sync->settings.keyless && !sync->source_is_unique;
	ListCell *cell;

	sync->diff = (Scd2Diff){
		.desc = describe_columns(sync->columns),
		.differs = palloc0(list_length(sync->columns) * sizeof(bool)),
	};
	*c = (Comparison){
		.receiver = {receive_row, start_receiving, stop_receiving,
					 stop_receiving, DestTuplestore},
		.sync = sync,
		.diff = &sync->diff,
		.context = CurrentMemoryContext,
		.slot = MakeSingleTupleTableSlot(sync->diff.desc, &TTSOpsVirtual),
		.load_time = latest_load_time(sync),
		.packed = scd2_sync_query_packs(sync),
		.new = new_row(sync->diff.desc->natts),
		.old = new_row(sync->diff.desc->natts),
		.count_target = may_repeat && !group_all_keys && sync->table != NULL &&
						sync->hard_deletes != SCD2_DELETES_IGNORE,
		.key_desc = BlessTupleDesc(describe_columns(sync->key)),
		.keys = may_repeat ? tuplestore_begin_heap(false, false, work_mem) :
							 NULL,
	};
	c->row_context = AllocSetContextCreate(CurrentMemoryContext,
										   "scd2 sync row",
										   ALLOCSET_DEFAULT_SIZES);
	foreach(cell, sync->key)
	{
		int *position = &c->key_positions[foreach_current_index(cell)];

		while (list_nth(sync->columns, *position) != lfirst(cell))
			(*position)++;
	}
}

/* The query's cost is in its join, which compiling does not make faster. */
static void
run_comparison(Comparison *c)
{
	SPIExecuteOptions options = {.dest = &c->receiver};
	char *sql = scd2_sync_query(c->sync, c->count_target);
	int guc_level = NewGUCNestLevel();

	(void) set_config_option("jit", "off", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	scd2_load_progress(c->sync->load, "comparing rows", -1);
	SPI_connect();
	if (SPI_execute_extended(sql, &options) < 0)
		elog(ERROR, "could not execute \"%s\"", sql);
	SPI_finish();
	AtEOXact_GUC(false, guc_level);
	MemoryContextDelete(c->row_context);
	ExecDropSingleTupleTableSlot(c->slot);

	if (c->null_column != NULL)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg("null value in key column \"%s\" of source \"%s\"",
					   c->null_column, c->sync->source->name),
				errdetail("Failing row contains (%s).", c->null_row),
				errhint("Load from a view that leaves such rows out."));
}

/* The rows of SPI's result are a key, its count and the number of such keys. */
static void
report_duplicates(const Comparison *c, const char *key_names)
{
	TupleDesc desc = SPI_tuptable->tupdesc;
	int nkeys = c->key_desc->natts;
	StringInfo list = makeStringInfo();

	for (uint64 i = 0; i < SPI_processed; i++)
		appendStringInfo(list, "%s(%s)=(%s) in %s rows", i > 0 ? ", " : "",
						 key_names,
						 show_values(SPI_tuptable->vals[i], desc, nkeys),
						 SPI_getvalue(SPI_tuptable->vals[i], desc, nkeys + 1));
	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate key in source \"%s\"", c->sync->source->name),
			errdetail("Duplicated keys (%s in all): %s.",
					  SPI_getvalue(SPI_tuptable->vals[0], desc, nkeys + 2),
					  list->data),
			errhint("Load from a view with one row for each key, or use "
					"scd2_apply() for a source with many dated rows a key."));
}

static void
refuse_duplicates(const Comparison *c)
{
	char *key = scd2_quoted_names(scd2_sync_names(c->sync->key));

	scd2_load_progress(c->sync->load, "checking keys", -1);
	SPI_connect();
	scd2_execute_staged(
		psprintf("SELECT %s, pg_catalog.count(*),"
				 " pg_catalog.count(*) OVER () FROM staged GROUP BY %s"
				 " HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1"
				 " ORDER BY 1 LIMIT %d",
				 key, key, MAX_NAMED_KEYS),
		c->keys, c->key_desc, (double) tuplestore_tuple_count(c->keys));
	if (SPI_processed > 0)
		report_duplicates(c, key);
	SPI_finish();
}

void
scd2_sync_release(Scd2Diff *diff)
{
	for (int kind = 0; kind < SCD2_NUM_CHANGE_KINDS; kind++)
		if (diff->changes[kind] != NULL)
			tuplesort_end(diff->changes[kind]);
}

void
scd2_sync_compare(Scd2Sync *sync)
{
	Comparison c;

	begin_comparison(&c, sync, false);
	run_comparison(&c);

	/* Some key matched twice.  Naming it takes a second look. */
	if (c.count_target && c.counted_target != sync->diff.target_rows)
	{
		int64 target_rows = c.counted_target;

		tuplestore_end(c.keys);
		scd2_sync_release(&sync->diff);
		scd2_load_clear_warnings(sync->load);
		begin_comparison(&c, sync, true);
		run_comparison(&c);
		sync->diff.target_rows = target_rows;
	}
	if (c.keys != NULL)
	{
		refuse_duplicates(&c);
		tuplestore_end(c.keys);
	}

	sync->diff.counts.skipped += c.erased;
	scd2_load_skip_erased(sync->load, c.erased);
}
