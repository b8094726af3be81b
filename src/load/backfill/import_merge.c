/*
 * import_merge.c
 *		Fitting imported versions around the ones that a table has.
 *
 * An import adds and never overrules: of a stored version it may move the
 * start, to join it with what came before, but not the values or the end.
 * Imported versions are kept as they come, even where neighbours agree.
 *
 * The walk holds one version back, since its end and the way it ended depend
 * on the next.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rangetypes.h"

#include "load/backfill/import_merge.h"
#include "load/backfill/splice_history.h"
#include "load/backfill/splice_row.h"
#include "load/backfill/splice_write.h"
#include "table/row.h"

typedef struct Merge
{
	Scd2Splice *splice;
	Scd2Table *table;
	Scd2Import *import;
	TupleTableSlot *row;	  /* the version being placed */
	TupleTableSlot *compared; /* room for same_version() */

	/* About the current key.  Empty slots mean "none". */
	TupleTableSlot *held;
	TupleTableSlot *original;	 /* held as it is stored, unless it is new */
	TupleTableSlot *last_source; /* the last incoming row, as it came */
	bool held_open;				 /* held was open in the source */
	bool seen_stored;
} Merge;

/* Is this the start that scd2_enable() gives for "as long as anyone knows"? */
static bool
has_no_start(const Scd2Splice *splice, TupleTableSlot *version)
{
	return scd2_row_is_open(splice, version) &&
		   TIMESTAMP_IS_NOBEGIN(scd2_row_start(splice, version));
}

/* Where a stored version sorts: one without a start, after all others. */
static TimestampTz
version_position(const Scd2Splice *splice, TupleTableSlot *version)
{
	return has_no_start(splice, version) ? SCD2_OPEN_END :
										   scd2_row_start(splice, version);
}

static char *
window_text(const Scd2Splice *splice, TupleTableSlot *version)
{
	char *start = pstrdup(timestamptz_to_str(scd2_row_start(splice, version)));

	if (scd2_row_is_open(splice, version))
		return psprintf("from %s on", start);
	return psprintf("from %s to %s", start,
					timestamptz_to_str(scd2_row_end(splice, version)));
}

static void
report_source_overlap(const Merge *merge, TupleTableSlot *a, TupleTableSlot *b)
{
	ereport(ERROR, errcode(ERRCODE_EXCLUSION_VIOLATION),
			errmsg("versions in relation \"%s\" overlap",
				   merge->import->source_name),
			errdetail("%s has one %s and one %s.",
					  scd2_key_phrase(merge->splice, a),
					  window_text(merge->splice, a),
					  window_text(merge->splice, b)),
			errhint("Correct the source, or import from a view that does."));
}

static void
report_stored_overlap(const Merge *merge, TupleTableSlot *incoming,
					  TupleTableSlot *stored)
{
	ereport(ERROR, errcode(ERRCODE_EXCLUSION_VIOLATION),
			errmsg("a version in relation \"%s\" overlaps the history of "
				   "table \"%s\"",
				   merge->import->source_name, merge->table->name),
			errdetail("%s has one %s in the source, and another %s in the "
					  "table.",
					  scd2_key_phrase(merge->splice, incoming),
					  window_text(merge->splice, incoming),
					  window_text(merge->splice, stored)),
			errhint("Import from a view that ends where the table's history "
					"begins; scd2_correct() can change recorded history."));
}

/* Where the successor of an incoming version starts, if it has one. */
static TimestampTz
successor_start(const Merge *merge, TupleTableSlot *incoming)
{
	TimestampTz end = scd2_row_end(merge->splice, incoming);

	if (scd2_row_flag(incoming, merge->table->sys[SCD2_DELETED]))
		return end;
	return end + merge->import->gap;
}

/* Are an incoming and a stored version two records of one thing? */
static bool
same_version(Merge *merge, TupleTableSlot *incoming, TupleTableSlot *stored)
{
	Scd2Splice *splice = merge->splice;
	TimestampTz end = scd2_row_end(splice, stored);

	if (!scd2_row_is_open(splice, incoming))
	{
		if (end != scd2_row_end(splice, incoming) &&
			end != successor_start(merge, incoming))
			return false;
		if (scd2_row_start(splice, stored) > scd2_row_start(splice, incoming) &&
			scd2_row_start(splice, stored) >= scd2_row_end(splice, incoming))
			return false;
	}
	ExecCopySlot(merge->compared, incoming);
	scd2_fill_missing(splice, merge->compared, stored);
	scd2_generate_columns(splice, merge->compared);
	return scd2_same_version(merge->table, merge->compared, stored);
}

static bool
is_pruned(const Merge *merge, TimestampTz time)
{
	TimestampTz horizon = merge->table->settings.horizon;

	return !TIMESTAMP_IS_NOBEGIN(horizon) && time <= horizon;
}

/* Is the held version one from the source? */
static bool
holds_incoming(const Merge *merge)
{
	return !TupIsNull(merge->held) && TupIsNull(merge->original);
}

/*
 * Close a held, open version where the table's history begins, if nothing is
 * known of its key until later.  That history begins with every row that the
 * table then had, so the version was over by then.
 */
static void
close_if_vanished(Merge *merge, TimestampTz next_known)
{
	Scd2Splice *splice = merge->splice;
	TimestampTz beginning = merge->table->settings.beginning;

	if (!holds_incoming(merge) || !scd2_row_is_open(splice, merge->held) ||
		scd2_row_start(splice, merge->held) >= beginning ||
		next_known <= beginning ||
		is_pruned(merge, scd2_row_start(splice, merge->held)))
		return;
	scd2_row_set_time(splice, merge->held, SCD2_END, beginning);
	scd2_row_set(merge->held, merge->table->sys[SCD2_DELETED],
				 BoolGetDatum(true));
	merge->import->vanished++;
}

/* Note that the held, incoming version is added, unless empty or pruned. */
static void
write_incoming(Merge *merge, TimestampTz next_start)
{
	Scd2Splice *splice = merge->splice;
	TupleTableSlot *row = merge->held;
	TimestampTz start = scd2_row_start(splice, row);
	TimestampTz end = scd2_row_end(splice, row);
	AttrNumber deleted = merge->table->sys[SCD2_DELETED];

	if (end < start)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("a version in relation \"%s\" ends before it starts",
					   merge->import->source_name),
				errdetail("%s has one %s.", scd2_key_phrase(splice, row),
						  window_text(splice, row)));
	if (end == start)
	{
		merge->import->unchanged++;
		return;
	}

	/* Whatever ended an open version may have been pruned as well. */
	if (is_pruned(merge, merge->held_open ? start : end))
	{
		splice->pruned++;
		scd2_warn_of_row(splice, row,
						 "the version lies in history that was pruned");
		return;
	}

	merge->import->imported++;
	merge->import->earliest = Min(merge->import->earliest, start);
	scd2_fill_missing(splice, row, NULL);
	scd2_generate_columns(splice, row);
	if (end == next_start || !scd2_row_has(row, deleted))
		scd2_row_set(row, deleted, BoolGetDatum(end != next_start));
	if (scd2_row_is_open(splice, row))
		scd2_splice_activate(splice, NULL, row);
	else
		scd2_splice_archive(splice, row);
}

/* Note what has changed in the held, stored version, if anything has. */
static void
write_stored(Merge *merge, bool gains_successor)
{
	Scd2Splice *splice = merge->splice;
	TupleTableSlot *row = merge->held;
	TimestampTz start = scd2_row_start(splice, row);
	TimestampTz was = scd2_row_start(splice, merge->original);
	AttrNumber deleted = merge->table->sys[SCD2_DELETED];

	if (start != was)
	{
		merge->import->joined++;
		merge->import->earliest = Min(merge->import->earliest, start);
	}
	if (gains_successor && scd2_row_flag(row, deleted))
		scd2_row_set(row, deleted, BoolGetDatum(false));
	else if (start == was)
		return;

	if (scd2_row_is_open(splice, row))
		scd2_splice_activate(splice, merge->original, row);
	else
	{
		scd2_splice_note(splice, SCD2_WORK_UNARCHIVE, merge->original, was);
		scd2_splice_archive(splice, row);
	}
}

/* Write the held version, now that the next one, or NULL, is known. */
static void
release(Merge *merge, TupleTableSlot *next)
{
	Scd2Splice *splice = merge->splice;
	TimestampTz next_start = next ? scd2_row_start(splice, next) : DT_NOEND;

	if (TupIsNull(merge->held))
		return;
	if (next != NULL && merge->table->settings.soft_delete)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" keeps only one version of a key",
					   merge->table->name),
				errdetail("%s would have more.", scd2_key_phrase(splice, next)),
				errhint("Switch it with scd2_enable()'s option "
						"mode => 'history' first."));

	if (holds_incoming(merge))
	{
		if (successor_start(merge, merge->held) == next_start)
			scd2_row_set_time(splice, merge->held, SCD2_END, next_start);
		write_incoming(merge, next_start);
	}
	else
		write_stored(merge,
					 next != NULL &&
						 scd2_row_kind(splice, next) == SCD2_ROW_IMPORTED &&
						 scd2_row_end(splice, merge->held) == next_start);
	ExecClearTuple(merge->held);
	ExecClearTuple(merge->original);
}

/* Hold an incoming version, unless it repeats the stored one that is held. */
static void
place_incoming(Merge *merge, TupleTableSlot *row)
{
	Scd2Splice *splice = merge->splice;
	TimestampTz start = scd2_row_start(splice, row);

	if (!TupIsNull(merge->last_source) &&
		start < scd2_row_end(splice, merge->last_source))
		report_source_overlap(merge, merge->last_source, row);
	ExecCopySlot(merge->last_source, row);

	if (!TupIsNull(merge->original) &&
		start < scd2_row_end(splice, merge->held))
	{
		if (!same_version(merge, row, merge->held))
			report_stored_overlap(merge, row, merge->held);
		merge->import->unchanged++;
		return;
	}
	release(merge, row);
	ExecCopySlot(merge->held, row);
	merge->held_open = scd2_row_is_open(splice, row);
}

/* The start that the old tool left in the table itself, if it left one. */
static bool
own_start(const Merge *merge, TupleTableSlot *version, TimestampTz *start)
{
	AttrNumber attnum = merge->import->own_start;
	Datum value;
	Oid type;

	if (!scd2_row_has(version, attnum))
		return false;
	value = version->tts_values[attnum - 1];
	type = getBaseType(TupleDescAttr(merge->table->desc, attnum - 1)->atttypid);

	if (type_is_range(type))
	{
		RangeBound lower;
		RangeBound upper;
		bool empty;

		range_deserialize(lookup_type_cache(type, TYPECACHE_RANGE_INFO),
						  DatumGetRangeTypeP(value), &lower, &upper, &empty);
		if (empty || lower.infinite)
			return false;
		value = lower.val;
		type = getBaseType(get_range_subtype(type));
	}
	if (type == DATEOID)
		value = DirectFunctionCall1(date_timestamptz, value);
	else if (type == TIMESTAMPOID)
		value = DirectFunctionCall1(timestamp_timestamptz, value);
	else if (type != TIMESTAMPTZOID)
		return false;
	*start = DatumGetTimestampTz(value);
	return true;
}

/*
 * A key's first stored version starts when recording did, which is not when
 * it became true.  Find the better start, if there is one.
 */
static TimestampTz
true_start(const Merge *merge, TupleTableSlot *version)
{
	const Scd2Splice *splice = merge->splice;
	const Scd2Settings *settings = &merge->table->settings;
	TimestampTz start = scd2_row_start(splice, version);
	bool unknown = has_no_start(splice, version);
	TimestampTz own;

	/* It is first only because those before it were pruned. */
	if (is_pruned(merge, start) && !unknown)
		return start;

	if (own_start(merge, version, &own) && own < SCD2_OPEN_END)
		return unknown ? own : Min(own, start);

	if (!holds_incoming(merge) || scd2_row_is_open(splice, merge->held))
		return start;
	if (unknown)
		return successor_start(merge, merge->held);
	if (merge->import->lacks_active && start == settings->beginning)
		return Min(start, successor_start(merge, merge->held));
	return start;
}

/* Let the stored version stand for the held one too. */
static void
join_held(Merge *merge, TupleTableSlot *row)
{
	Scd2Splice *splice = merge->splice;
	TimestampTz start = scd2_row_start(splice, merge->held);

	/* Other versions may have lain between the two starts. */
	if (is_pruned(merge, scd2_row_start(splice, row)) &&
		!has_no_start(splice, row))
		start = scd2_row_start(splice, row);

	if (start == scd2_row_start(splice, row))
		merge->import->unchanged++;
	else if (scd2_row_has(merge->held, merge->table->sys[SCD2_OPENED_BY]))
		scd2_take_sys(splice, row, SCD2_OPENED_BY, merge->held, SCD2_OPENED_BY);
	scd2_row_set_time(splice, row, SCD2_START, start);
	ExecClearTuple(merge->held);
}

/* End a held, open version where a stored one starts; refuse other overlaps. */
static void
end_held_before(Merge *merge, TupleTableSlot *stored)
{
	Scd2Splice *splice = merge->splice;
	TupleTableSlot *held = merge->held;
	TimestampTz start = scd2_row_start(splice, stored);

	if (scd2_row_is_open(splice, held) && scd2_row_start(splice, held) < start)
		scd2_row_set_time(splice, held, SCD2_END, start);
	else if (scd2_row_end(splice, held) > start)
		report_stored_overlap(merge, held, stored);
}

/* Hold a stored version, joined to the incoming one if they are the same. */
static void
place_stored(Merge *merge, TupleTableSlot *stored)
{
	Scd2Splice *splice = merge->splice;
	TupleTableSlot *row = ExecCopySlot(merge->row, stored);

	if (holds_incoming(merge) && same_version(merge, merge->held, stored))
		join_held(merge, row);
	else
	{
		if (!merge->seen_stored)
			scd2_row_set_time(splice, row, SCD2_START, true_start(merge, row));
		if (holds_incoming(merge))
			end_held_before(merge, row);
		release(merge, row);
	}
	ExecCopySlot(merge->held, row);
	ExecCopySlot(merge->original, stored);
	merge->seen_stored = true;
}

/* A remembered event outside every stored version is a delete. */
static void
place_event(Merge *merge, TupleTableSlot *event)
{
	Scd2Splice *splice = merge->splice;
	TimestampTz time = scd2_row_time(splice, event);

	close_if_vanished(merge, time);
	if (holds_incoming(merge) && scd2_row_is_open(splice, merge->held) &&
		scd2_row_start(splice, merge->held) < time)
	{
		scd2_row_set_time(splice, merge->held, SCD2_END, time);
		scd2_row_set(merge->held, merge->table->sys[SCD2_DELETED],
					 BoolGetDatum(true));
	}
}

static void
finish_key(Merge *merge)
{
	close_if_vanished(merge, DT_NOEND);
	release(merge, NULL);
	ExecClearTuple(merge->last_source);
	merge->seen_stored = false;
}

void
scd2_merge_import(Scd2Splice *splice, Scd2Import *import)
{
	Merge merge = {
		.splice = splice,
		.table = splice->table,
		.import = import,
		.row = scd2_splice_row(splice),
		.compared = scd2_splice_row(splice),
		.held = scd2_splice_row(splice),
		.original = scd2_splice_row(splice),
		.last_source = scd2_splice_row(splice),
	};
	MemoryContext old;

	scd2_read_versions(splice, SCD2_REACH_ALL, version_position);
	scd2_read_events(splice, SCD2_REACH_ALL, splice->rows);
	scd2_load_progress(splice->load, "sorting", -1);
	scd2_sort_finish(splice, splice->rows);

	old = MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);
	while (splice->rows->head != NULL)
	{
		TupleTableSlot *row = splice->rows->head;
		Scd2RowKind kind = scd2_row_kind(splice, row);

		if (!TupIsNull(merge.held) &&
			!scd2_same_key(merge.table, merge.held, row))
			finish_key(&merge);

		if (kind == SCD2_ROW_IMPORTED)
			place_incoming(&merge, row);
		else if (kind == SCD2_ROW_STORED)
			place_stored(&merge, row);
		else
			place_event(&merge, row);
		scd2_sort_advance(splice, splice->rows);
	}
	finish_key(&merge);
	MemoryContextSwitchTo(old);
}
