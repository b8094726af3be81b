/*
 * diff.c
 *		Deciding what a sync does with each row of its source and its target.
 *
 * The comparison runs as the caller, in one snapshot, and ends before anything
 * is written, so a source may read the target.
 *
 * Memory: each action that occurs has a sort of one work_mem.  A hash join that
 * spills returns its rows in many sweeps over the table; written in the key's
 * order instead, they visit each index page once.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "load/sync/sync.h"
#include "table/recognize.h"
#include "table/row.h"

#define ROWS_PER_PROGRESS 10000

/* Grouping a key costs about as much as scanning this many closed versions. */
#define VERSIONS_PER_GROUPING 3

typedef struct Row
{
	Datum *values;
	bool *nulls;
} Row;

typedef struct Comparison
{
	Scd2Sync *sync;
	Scd2Diff *diff;
	MemoryContext context;
	ErrorContextCallback *error_context; /* outside the query */
	TupleTableSlot *slot;				 /* for staging */
	bool packed;
	Bitmapset *probed; /* the columns that is_unfilled() was asked about */
	Bitmapset *unfilled;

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
	int64 counted_target; /* by the query */
	int64 joined_target;
	TupleDesc key_desc;
	int key_positions[INDEX_MAX_KEYS];
	Datum key[INDEX_MAX_KEYS]; /* of the current row */
	Tuplestorestate *keys;	   /* NULL if there can be no duplicate */

	int64 erased;
} Comparison;

static bool
has_field(const Comparison *c, Scd2DiffField field)
{
	return !c->fields.nulls[field];
}

static bool
flag_field(const Comparison *c, Scd2DiffField field)
{
	return has_field(c, field) && DatumGetBool(c->fields.values[field]);
}

/* -infinity if the field is NULL. */
static TimestampTz
time_field(const Comparison *c, Scd2DiffField field)
{
	return has_field(c, field) ? DatumGetTimestampTz(c->fields.values[field]) :
								 DT_NOBEGIN;
}

/* The next extract with a "match" that covers the current key, or NULL. */
static const Scd2Extract *
later_extract(const Comparison *c)
{
	if (!has_field(c, SCD2_DIFF_LATER_EXTRACT))
		return NULL;
	return list_nth(c->sync->later,
					DatumGetInt32(c->fields.values[SCD2_DIFF_LATER_EXTRACT]));
}

/* Call before raising an error, or its context would be the whole query. */
static const Scd2Sync *
leave_query(const Comparison *c)
{
	error_context_stack = c->error_context;
	return c->sync;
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

/*
 * Staging a change.
 */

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

/* Until when the source's row holds, unless its key changes sooner. */
static TimestampTz
holds_until(const Comparison *c)
{
	const Scd2Extract *later = later_extract(c);

	return later ? Min(later->at, c->sync->until) : c->sync->until;
}

/* Is anything known of the current key at or after the load's time? */
static bool
is_in_past(const Comparison *c)
{
	return c->sync->restating && (holds_until(c) != SCD2_OPEN_END ||
								  flag_field(c, SCD2_DIFF_CHANGED_SINCE));
}

/* The row has room for the fields that follow its columns. */
static void
stage_in_past(Comparison *c, Scd2SyncAction action, Row row)
{
	Datum *fields = row.values + c->diff->desc->natts;
	TimestampTz from = c->sync->time;

	if (action == SCD2_SYNC_DATED_UPDATE || action == SCD2_SYNC_DATED_INSERT)
		from = Min(from, time_field(c, SCD2_DIFF_NEW_UPDATED_AT));
	fields[SCD2_PAST_FROM] = TimestampTzGetDatum(from);
	fields[SCD2_PAST_UNTIL] = TimestampTzGetDatum(holds_until(c));
	fields[SCD2_PAST_ABSENT] = BoolGetDatum(action == SCD2_SYNC_DELETE);
	tuplestore_putvalues(c->diff->past, c->diff->past_desc, row.values,
						 row.nulls);
}

/* Add a row to those that an action is to be taken on, and count it. */
static void
stage(Comparison *c, Scd2SyncAction action, Row row, int64 *count)
{
	(*count)++;
	if (c->sync->request.dry_run)
		return;
	if (is_in_past(c))
	{
		stage_in_past(c, action, row);
		return;
	}

	if (c->diff->changes[action] == NULL)
		c->diff->changes[action] = new_sort(c);
	ExecClearTuple(c->slot);
	copy_row(row_from(c->slot, 0), row, c->diff->desc->natts);
	tuplesort_puttupleslot(c->diff->changes[action],
						   ExecStoreVirtualTuple(c->slot));
}

static void
skip(Comparison *c, const char *reason)
{
	scd2_load_skip(c->sync->load, c->key_desc, c->key, reason);
	c->diff->counts.skipped++;
}

/*
 * Stage a change at the load's time, which must follow the key's last change.
 * That is no fault of the load if updated_at put that change in the future.
 */
static void
stage_undated(Comparison *c, Scd2SyncAction action, Row row,
			  TimestampTz last_change, int64 *count)
{
	if (last_change > c->sync->time && c->sync->updated_at != NULL)
		skip(c, "the key last changed after the time of the load");
	else if (c->sync->supplied &&
			 (last_change > c->sync->time ||
			  (last_change == c->sync->time && c->sync->time_taken)))
		scd2_sync_refuse_early(leave_query(c),
							   scd2_sync_show_key(c->sync, c->key),
							   last_change);
	else
		stage(c, action, row, count);
}

/*
 * Deciding on a key.
 */

static bool
skip_if_out_of_range(Comparison *c)
{
	TimestampTz time = time_field(c, SCD2_DIFF_NEW_UPDATED_AT);

	if (!has_field(c, SCD2_DIFF_NEW_UPDATED_AT) ||
		(!TIMESTAMP_NOT_FINITE(time) && time < SCD2_OPEN_END))
		return false;
	skip(c, "updated_at is out of range");
	return true;
}

/*
 * A key that only the source has starts at its updated_at, if that is after it
 * last left.  Up to the horizon, it may have had versions that are now pruned.
 */
static void
new_key(Comparison *c)
{
	TimestampTz last_end = time_field(c, SCD2_DIFF_LAST_END);
	int64 *count = &c->diff->counts.inserted;

	if (skip_if_out_of_range(c))
		return;
	if (time_field(c, SCD2_DIFF_NEW_UPDATED_AT) >
		Max(last_end, c->sync->settings.horizon))
		stage(c, SCD2_SYNC_DATED_INSERT, c->new, count);
	else
		stage_undated(c, SCD2_SYNC_INSERT, c->new, last_end, count);
}

/* A key that only the target has is deleted, for which the key is enough. */
static void
missing_key(Comparison *c)
{
	ListCell *cell;

	foreach(cell, c->sync->columns)
		if (!((Scd2SyncColumn *) lfirst(cell))->key)
			c->old.nulls[foreach_current_index(cell)] = true;
	stage_undated(c, SCD2_SYNC_DELETE, c->old, time_field(c, SCD2_DIFF_START),
				  &c->diff->counts.deleted);
}

/*
 * A changed row starts at its updated_at, if that has advanced and is after the
 * start of a version that began at a load's time.  If updated_at has not
 * advanced, the row is skipped, unless the change counts regardless.
 */
static void
changed_row(Comparison *c, bool regardless)
{
	TimestampTz time = time_field(c, SCD2_DIFF_NEW_UPDATED_AT);
	TimestampTz start = time_field(c, SCD2_DIFF_START);
	bool advanced = time > time_field(c, SCD2_DIFF_OLD_UPDATED_AT);
	int64 *count = &c->diff->counts.updated;

	if (skip_if_out_of_range(c))
		return;
	if (advanced && time > start)
		stage(c, SCD2_SYNC_DATED_UPDATE, c->new, count);
	else if (advanced || regardless || c->sync->updated_at == NULL)
		stage_undated(c, SCD2_SYNC_UPDATE, c->new, start, count);
	else if (has_field(c, SCD2_DIFF_NEW_UPDATED_AT))
		skip(c, "the row changed, but updated_at did not advance");
	else
		skip(c, "the row changed, but updated_at is null");
}

/* Is the source's row no older than the target's, as far as updated_at says? */
static bool
is_up_to_date(const Comparison *c)
{
	TimestampTz time = time_field(c, SCD2_DIFF_NEW_UPDATED_AT);

	return time >= time_field(c, SCD2_DIFF_OLD_UPDATED_AT) &&
		   time < SCD2_OPEN_END;
}

/*
 * Has no active row a value in this column yet?  Then the column is new,
 * whoever added it, and its values must not wait for another change.
 */
static bool
is_unfilled(Comparison *c, int i)
{
	const Scd2SyncColumn *column = list_nth(c->sync->columns, i);

	if (!bms_is_member(i, c->probed))
	{
		Scd2SqlOptions options = {0};
		MemoryContext old = MemoryContextSwitchTo(c->context);

		c->probed = bms_add_member(c->probed, i);
		if (column->attnum == 0 ||
			scd2_execute(&options, scd2_sync_has_values_query(c->sync, column,
															  &options)) == 0)
			c->unfilled = bms_add_member(c->unfilled, i);
		MemoryContextSwitchTo(old);
	}
	return bms_is_member(i, c->unfilled);
}

/* Compare the two rows of a key that both sides have. */
static void
matched_key(Comparison *c)
{
	const Scd2Sync *sync = c->sync;
	bool selective = sync->updated_at != NULL || !sync->checks_all;
	bool changed = false;
	bool filled = false;
	bool refreshed = false;
	bool unchecked = false; /* writing the row would make a version */
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		int i = foreach_current_index(cell);

		if (column->from == 0)
		{
			c->new.values[i] = c->old.values[i];
			c->new.nulls[i] = false;
			continue;
		}
		if (scd2_same_image(TupleDescAttr(c->diff->desc, i), c->new.values[i],
							c->new.nulls[i], c->old.values[i], c->old.nulls[i]))
			continue;

		c->diff->differs[i] = true;
		if (selective && column->tracked && c->old.nulls[i] &&
			is_unfilled(c, i))
			filled = true;
		else if (column->checked)
			changed = true;
		else if (!column->tracked)
			refreshed |= sync->checks_all ||
						 (c->old.nulls[i] && is_unfilled(c, i));
		else
			unchecked = true;
	}

	if (changed || filled)
		changed_row(c, sync->request.check_columns != NIL ||
						   (!changed && is_up_to_date(c)));
	else if (refreshed && !unchecked && is_up_to_date(c) && !is_in_past(c))
		stage(c, SCD2_SYNC_REFRESH, c->new, &c->diff->counts.unchanged);
	else
		c->diff->counts.unchanged++;
}

/* Set c->key from a row. */
static void
take_key(Comparison *c, Row row)
{
	for (int i = 0; i < c->key_desc->natts; i++)
	{
		c->key[i] = row.values[c->key_positions[i]];
		if (row.nulls[c->key_positions[i]])
			scd2_sync_refuse_null_key(
				leave_query(c), NameStr(TupleDescAttr(c->key_desc, i)->attname),
				row.values, row.nulls);
	}
}

/* Decide on the current row, after the checks that every row gets. */
static void
classify(Comparison *c)
{
	static const bool no_nulls[INDEX_MAX_KEYS];
	bool in_source = has_field(c, SCD2_DIFF_IN_SOURCE);
	bool in_target = has_field(c, SCD2_DIFF_START);
	bool outside = flag_field(c, SCD2_DIFF_OUTSIDE);

	c->joined_target += in_target;
	c->diff->target_rows += in_target && !outside;
	if (in_source && ++c->diff->source_rows % ROWS_PER_PROGRESS == 0)
		scd2_load_progress(c->sync->load, "comparing rows",
						   c->diff->source_rows);
	if (flag_field(c, SCD2_DIFF_ERASED))
		c->erased++;
	if (flag_field(c, SCD2_DIFF_ERASED) || (outside && !in_source))
		return;

	if (!c->sync->restating && later_extract(c) != NULL)
		scd2_sync_refuse_late(leave_query(c), later_extract(c));
	if (in_target || !c->sync->settings.keyless)
		take_key(c, in_target ? c->old : c->new);
	if (c->keys != NULL && in_source && !(c->count_target && in_target))
		tuplestore_putvalues(c->keys, c->key_desc, c->key,
							 unconstify(bool *, &no_nulls[0]));

	if (!in_source)
		missing_key(c);
	else if (in_target)
		matched_key(c);
	else
		new_key(c);
}

/*
 * Running the query.
 */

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
static void
receive_row(TupleTableSlot *slot, void *arg)
{
	Comparison *c = arg;
	int natts = c->diff->desc->natts;
	Row old = row_from(slot, SCD2_NUM_DIFF_FIELDS + natts);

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
}

static Row
new_row(const Scd2Sync *sync)
{
	int natts = list_length(sync->columns) + SCD2_NUM_PAST_FIELDS;

	return (Row){palloc(natts * sizeof(Datum)), palloc0(natts * sizeof(bool))};
}

static Scd2Diff
empty_diff(const Scd2Sync *sync)
{
	int natts = list_length(sync->columns);
	Scd2Diff diff = {.desc = scd2_sync_describe(sync->columns, 0),
					 .differs = palloc0(natts * sizeof(bool))};

	if (!sync->restating)
		return diff;
	diff.past = tuplestore_begin_heap(false, false, work_mem);
	diff.past_desc = scd2_sync_describe(sync->columns, SCD2_NUM_PAST_FIELDS);
	for (int field = 0; field < SCD2_NUM_PAST_FIELDS; field++)
		TupleDescInitEntry(diff.past_desc, (AttrNumber) (natts + field + 1),
						   NULL,
						   field == SCD2_PAST_ABSENT ? BOOLOID : TIMESTAMPTZOID,
						   -1, 0);
	return diff;
}

/* Start with no differences, and run the comparison. */
static void
compare(Comparison *c, Scd2Sync *sync, bool group_all_keys)
{
	bool may_repeat = !sync->settings.keyless && !sync->source_is_unique;

	/* The query's cost is in its join, which compiling does not make faster. */
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT, .no_jit = true};
	ListCell *cell;

	sync->diff = empty_diff(sync);
	*c = (Comparison){
		.sync = sync,
		.diff = &sync->diff,
		.context = CurrentMemoryContext,
		.error_context = error_context_stack,
		.slot = MakeSingleTupleTableSlot(sync->diff.desc, &TTSOpsVirtual),
		.packed = scd2_sync_query_packs(sync),
		.new = new_row(sync),
		.old = new_row(sync),
		.count_target = may_repeat && !group_all_keys && sync->table != NULL &&
						sync->request.hard_deletes != SCD2_DELETES_IGNORE,
		.key_desc = BlessTupleDesc(scd2_sync_describe(sync->key, 0)),
		.keys = may_repeat ? tuplestore_begin_heap(false, false, work_mem) :
							 NULL,
	};
	foreach(cell, sync->key)
	{
		int *position = &c->key_positions[foreach_current_index(cell)];

		while (list_nth(sync->columns, *position) != lfirst(cell))
			(*position)++;
	}

	scd2_load_progress(sync->load, "comparing rows", -1);
	scd2_execute_each(&options,
					  scd2_sync_query(sync, c->count_target, &options),
					  receive_row, c);
	ExecDropSingleTupleTableSlot(c->slot);
}

void
scd2_sync_release(Scd2Diff *diff)
{
	for (int action = 0; action < SCD2_NUM_SYNC_ACTIONS; action++)
		if (diff->changes[action] != NULL)
			tuplesort_end(diff->changes[action]);
	if (diff->past != NULL)
		tuplestore_end(diff->past);
}

/*
 * Would counting the target's rows cost more than grouping all keys?  Those of
 * a past instant are counted by a second scan of history.
 */
static bool
is_costly_to_count(const Scd2Sync *sync)
{
	return sync->restating &&
		   scd2_count_pages(sync->table->link.archive) >
			   VERSIONS_PER_GROUPING * scd2_count_pages(sync->table->link.live);
}

void
scd2_sync_compare(Scd2Sync *sync)
{
	Comparison c;

	compare(&c, sync, is_costly_to_count(sync));

	/* Some key matched twice.  Naming it takes a second look. */
	if (c.count_target && c.counted_target != c.joined_target)
	{
		tuplestore_end(c.keys);
		scd2_sync_release(&sync->diff);
		scd2_load_clear_warnings(sync->load);
		compare(&c, sync, true);
	}
	if (c.keys != NULL)
	{
		scd2_sync_refuse_duplicates(sync, c.keys, c.key_desc);
		tuplestore_end(c.keys);
	}

	sync->diff.counts.skipped += c.erased;
	scd2_load_skip_erased(sync->load, c.erased);
}
