/*
 * points.c
 *		Walking through all that is known of each key, an instant at a time.
 *
 * Each point starts as what the stored history says of its time, and then
 * meets the changes of that time.  A remembered event holds no values but the
 * ignored columns of the point before it, since a version has those of its last
 * point.  So events are sorted apart, where the next one is always in sight.
 *
 * Memory: a fixed number of rows, however long a key's history is.  The caller
 * is in the splice's per-row context.
 */
#include "postgres.h"

#include "load/backfill/points.h"
#include "load/backfill/points_feed.h"
#include "load/backfill/splice_history.h"
#include "load/backfill/splice_write.h"

/*
 * What is stored.
 */

static void
report_overlap(const Scd2Walk *walk)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("history of table \"%s\" has overlapping versions",
				   walk->splice->table->name),
			errdetail("%s is affected.",
					  scd2_key_phrase(walk->splice, walk->key)),
			errhint("scd2_check() lists them."));
}

/* The time of the key's next point, or the open end if it has none. */
static TimestampTz
next_instant(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	TupleTableSlot *row = scd2_head_of_key(walk, splice->rows);
	TupleTableSlot *event = scd2_head_of_key(walk, walk->events);
	TimestampTz time = SCD2_OPEN_END;

	if (row != NULL && TupIsNull(walk->upcoming) &&
		scd2_row_kind(splice, row) == SCD2_ROW_STORED)
	{
		ExecCopySlot(walk->upcoming, row);
		scd2_sort_advance(splice, splice->rows);
		row = scd2_head_of_key(walk, splice->rows);
	}
	if (row != NULL)
		time = Min(time, scd2_row_time(splice, row));
	if (event != NULL)
		time = Min(time, scd2_row_time(splice, event));
	if (!TupIsNull(walk->upcoming))
		time = Min(time, scd2_row_start(splice, walk->upcoming));
	if (!TupIsNull(walk->version))
		time = Min(time, scd2_row_end(splice, walk->version));
	if (!TupIsNull(walk->lasting))
		time = Min(time, scd2_row_end(splice, walk->lasting));
	return time;
}

/* Leave the stored version that ends now, and enter the one that starts. */
static void
cross_boundary(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;

	if (!TupIsNull(walk->version) &&
		scd2_row_end(splice, walk->version) == point->time)
	{
		scd2_swap_rows(&walk->previous, &walk->version);
		ExecClearTuple(walk->version);
		point->ended = walk->previous;
	}
	if (TupIsNull(walk->upcoming) ||
		scd2_row_start(splice, walk->upcoming) != point->time)
		return;
	if (!TupIsNull(walk->version))
		report_overlap(walk);
	scd2_swap_rows(&walk->version, &walk->upcoming);
	point->began = walk->version;
	if (scd2_row_is_open(splice, walk->version))
		ExecCopySlot(walk->active, walk->version);
}

/* The next remembered event within the current version, or NULL. */
static TupleTableSlot *
next_event_in_version(Scd2Walk *walk)
{
	TupleTableSlot *event = scd2_head_of_key(walk, walk->events);

	if (event == NULL || scd2_row_time(walk->splice, event) >=
							 scd2_row_end(walk->splice, walk->version))
		return NULL;
	return event;
}

/* Make the point what the stored history says of its time. */
static void
read_stored(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	TupleTableSlot *event = scd2_head_of_instant(walk, walk->events);

	cross_boundary(walk);
	point->absent = TupIsNull(walk->version);
	ExecCopySlot(point->row, point->absent ? walk->key : walk->version);
	if (event != NULL)
	{
		point->remembered = true;
		scd2_take_field(splice, point->row, event, SCD2_FIELD_ORDER);
		scd2_take_field(splice, point->row, event, SCD2_FIELD_KEPT);
		if (point->began == NULL)
			scd2_take_sys(splice, point->row, SCD2_OPENED_BY, event,
						  SCD2_OPENED_BY);
		scd2_sort_advance(splice, walk->events);
	}

	if (point->absent && point->ended != NULL)
		scd2_take_sys(splice, point->row, SCD2_OPENED_BY, point->ended,
					  SCD2_CLOSED_BY);
	if (!point->absent && (event = next_event_in_version(walk)) != NULL)
		scd2_take_columns(splice, point->row, event, splice->remembered);
	if (!point->absent && splice->has_kept)
		ExecCopySlot(point->stored, point->row);
}

/*
 * Changes that overrule.
 */

/* Keep the part of the stored version that the lasting change replaces. */
static void
note_replaced(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	TupleTableSlot *part = ExecCopySlot(walk->trial, walk->version);
	TupleTableSlot *event = next_event_in_version(walk);
	TimestampTz end = Min(scd2_row_end(splice, part),
						  scd2_row_end(splice, walk->lasting));

	if (event != NULL && !walk->rules->through_changes)
		end = Min(end, scd2_row_time(splice, event));
	scd2_row_set_time(splice, part, SCD2_START, walk->point->time);
	scd2_row_set_time(splice, part, SCD2_END, end);
	scd2_splice_note(splice, SCD2_WORK_REPLACED, part, walk->point->time);
}

/* Make the point what the lasting change says. */
static void
overrule_point(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	bool absent = scd2_change_kind(splice, walk->lasting) != SCD2_CHANGE_VALUES;

	point->news = absent != point->absent ||
				  (!absent && !scd2_same_columns(splice, point->row,
												 walk->lasting, splice->given));
	if (!point->news)
		return;
	if (absent)
		scd2_row_clear_field(splice, point->row, SCD2_FIELD_KEPT);
	else
	{
		if (point->absent)
			scd2_fill_missing(splice, point->row, scd2_values_before(walk));
		scd2_take_columns(splice, point->row, walk->lasting, splice->given);
		scd2_generate_columns(splice, point->row);
	}
	if (absent != point->absent)
		scd2_take_sys(splice, point->row, SCD2_OPENED_BY, walk->lasting,
					  SCD2_OPENED_BY);
	point->lacks_retired = point->absent;
	point->absent = absent;
	point->from_change = point->revised = true;
}

/* Count a change by how it differs from what was stored for its time. */
static void
count_overruling(Scd2Walk *walk)
{
	Scd2Point *point = walk->point;
	Scd2LoadCounts *counts = &walk->counts;

	if (!point->news)
		counts->unchanged++;
	else if (point->absent)
		counts->deleted++;
	else if (TupIsNull(walk->version))
		counts->inserted++;
	else
		counts->updated++;
}

/* Let the change that begins now, or that still holds, overrule the point. */
static void
follow_overruling(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	bool known = scd2_point_was_known(point);
	bool begins = scd2_read_changes(walk);

	if (begins)
		scd2_swap_rows(&walk->lasting, &walk->change);
	if (TupIsNull(walk->lasting))
		return;

	/* A boundary that nobody made is the work of whoever overrules. */
	if (!known)
		scd2_take_sys(splice, point->row, SCD2_OPENED_BY, walk->lasting,
					  SCD2_OPENED_BY);
	if (!begins && (point->time == scd2_row_end(splice, walk->lasting) ||
					!walk->rules->through_changes))
	{
		ExecClearTuple(walk->lasting);
		return;
	}

	overrule_point(walk);
	if (begins)
		count_overruling(walk);
	if (point->news && !TupIsNull(walk->version) &&
		(begins || point->began != NULL))
		note_replaced(walk);
}

/*
 * The walk.
 */

/* Make the current point the earlier one, and begin a blank one. */
static void
turn_points(Scd2Walk *walk)
{
	Scd2Point *point = walk->earlier;

	walk->earlier = walk->point;
	walk->point = point;
	*point = (Scd2Point){.absent = true,
						 .row = point->row,
						 .stored = ExecClearTuple(point->stored)};
}

bool
scd2_next_point(Scd2Walk *walk)
{
	TimestampTz time = next_instant(walk);

	turn_points(walk);
	if (time == SCD2_OPEN_END)
		return false;
	if (walk->earlier->exists && time <= walk->earlier->time)
		report_overlap(walk);

	walk->point->exists = true;
	walk->point->time = time;
	read_stored(walk);
	if (walk->rules->overrule)
		follow_overruling(walk);
	else
		scd2_follow_feed(walk);
	return true;
}

/* Every key that has events also has a change, so the sorts stay in step. */
bool
scd2_next_key(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;

	if (splice->rows->head == NULL)
		return false;
	if (!TupIsNull(walk->key) && scd2_head_of_key(walk, splice->rows) != NULL)
		report_overlap(walk);
	ExecStoreAllNullTuple(walk->key);
	scd2_take_columns(splice, walk->key, splice->rows->head, splice->keys);
	ExecCopySlot(walk->point->row, walk->key);
	ExecStoreAllNullTuple(walk->ordered);
	ExecClearTuple(walk->active);
	ExecClearTuple(walk->version);
	ExecClearTuple(walk->lasting);
	return true;
}

/* The given columns in which two changes of one instant must not differ. */
static List *
telling_columns(const Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	List *columns = NIL;

	if (table->settings.soft_delete)
		return list_delete_int(list_copy(splice->given), table->updated_at);
	for (int i = 0; i < table->ncompared; i++)
		if (list_member_int(splice->given, table->compared[i]))
			columns = lappend_int(columns, table->compared[i]);
	return columns;
}

/* In soft-delete mode the one version sorts first, to be seen coming. */
static TimestampTz
version_position(const Scd2Splice *splice, TupleTableSlot *version)
{
	return splice->table->settings.soft_delete ?
			   DT_NOBEGIN :
			   scd2_row_start(splice, version);
}

static Scd2Point *
new_point(const Scd2Splice *splice)
{
	Scd2Point *point = palloc0(sizeof(Scd2Point));

	point->absent = true;
	point->row = scd2_splice_row(splice);
	point->stored = scd2_splice_row(splice);
	return point;
}

Scd2Walk *
scd2_walk_begin(Scd2Splice *splice, const Scd2FoldRules *rules)
{
	Scd2Walk *walk = palloc(sizeof(Scd2Walk));

	*walk = (Scd2Walk){
		.splice = splice,
		.rules = rules,
		.telling = telling_columns(splice),
		.point = new_point(splice),
		.earlier = new_point(splice),
		.active = scd2_splice_row(splice),
		.events = scd2_sort_begin(splice, false),
		.key = scd2_splice_row(splice),
		.upcoming = scd2_splice_row(splice),
		.version = scd2_splice_row(splice),
		.previous = scd2_splice_row(splice),
		.change = scd2_splice_row(splice),
		.lasting = scd2_splice_row(splice),
		.trial = scd2_splice_row(splice),
		.ordered = scd2_splice_row(splice),
	};
	scd2_read_versions(splice, SCD2_REACH_TOUCHED, version_position);
	scd2_read_events(splice,
					 rules->ordered ? SCD2_REACH_PREVIOUS : SCD2_REACH_TOUCHED,
					 walk->events);
	scd2_load_progress(splice->load, "sorting", -1);
	scd2_sort_finish(splice, splice->rows);
	scd2_sort_finish(splice, walk->events);
	return walk;
}
