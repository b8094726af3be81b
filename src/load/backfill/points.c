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

#include "load/backfill/kept.h"
#include "load/backfill/points.h"
#include "load/backfill/splice_history.h"
#include "load/backfill/splice_write.h"
#include "table/row.h"

static void
swap_rows(TupleTableSlot **a, TupleTableSlot **b)
{
	TupleTableSlot *was = *a;

	*a = *b;
	*b = was;
}

/* A sort's head if it is of the current key, else NULL. */
static TupleTableSlot *
head_of_key(Scd2Walk *walk, Scd2RowSort *sort)
{
	if (sort->head == NULL ||
		!scd2_same_key(walk->splice->table, walk->key, sort->head))
		return NULL;
	return sort->head;
}

/* The same, if it is also of the current instant. */
static TupleTableSlot *
head_of_instant(Scd2Walk *walk, Scd2RowSort *sort)
{
	if (sort->head == NULL ||
		scd2_row_time(walk->splice, sort->head) != walk->point->time)
		return NULL;
	return head_of_key(walk, sort);
}

static void
note_incident(Scd2Walk *walk, Scd2Incidents *incidents)
{
	if (incidents->count++ == 0)
		incidents->first =
			MemoryContextStrdup(walk->splice->context,
								scd2_key_phrase(walk->splice, walk->key));
}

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
	TupleTableSlot *row = head_of_key(walk, splice->rows);
	TupleTableSlot *event = head_of_key(walk, walk->events);
	TimestampTz time = SCD2_OPEN_END;

	if (row != NULL && TupIsNull(walk->upcoming) &&
		scd2_row_kind(splice, row) == SCD2_ROW_STORED)
	{
		ExecCopySlot(walk->upcoming, row);
		scd2_sort_advance(splice, splice->rows);
		row = head_of_key(walk, splice->rows);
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
		swap_rows(&walk->previous, &walk->version);
		ExecClearTuple(walk->version);
		point->ended = walk->previous;
	}
	if (TupIsNull(walk->upcoming) ||
		scd2_row_start(splice, walk->upcoming) != point->time)
		return;
	if (!TupIsNull(walk->version))
		report_overlap(walk);
	swap_rows(&walk->version, &walk->upcoming);
	point->began = walk->version;
	if (scd2_row_is_open(splice, walk->version))
		ExecCopySlot(walk->active, walk->version);
}

/* The next remembered event within the current version, or NULL. */
static TupleTableSlot *
next_event_in_version(Scd2Walk *walk)
{
	TupleTableSlot *event = head_of_key(walk, walk->events);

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
	TupleTableSlot *event = head_of_instant(walk, walk->events);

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
 * The changes of a feed.
 */

static bool
deletes(const Scd2Walk *walk, TupleTableSlot *change)
{
	return scd2_change_kind(walk->splice, change) != SCD2_CHANGE_VALUES;
}

static void
count_unchanged(Scd2Walk *walk, TupleTableSlot *change)
{
	if (scd2_change_kind(walk->splice, change) != SCD2_CHANGE_TRUNCATED)
		walk->counts.unchanged++;
}

/* A copy of a change that has the other row's values where either keeps. */
static TupleTableSlot *
comparable_copy(Scd2Walk *walk, TupleTableSlot *change, TupleTableSlot *other)
{
	ExecCopySlot(walk->trial, change);
	scd2_take_kept(walk->splice, walk->trial, other, change);
	scd2_take_kept(walk->splice, walk->trial, other, other);
	return walk->trial;
}

/* Raise an error if it would matter which of two changes came last. */
static void
require_interchangeable(Scd2Walk *walk, TupleTableSlot *a, TupleTableSlot *b)
{
	if (deletes(walk, a) == deletes(walk, b) &&
		(deletes(walk, a) ||
		 scd2_same_columns(walk->splice, comparable_copy(walk, a, b), b,
						   walk->telling)))
		return;
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("changes to table \"%s\" have no order",
				   walk->splice->table->name),
			errdetail("%s has different changes at %s.",
					  scd2_key_phrase(walk->splice, a),
					  timestamptz_to_str(walk->point->time)),
			errhint("Name a column that tells them apart with order_column."));
}

/* Make this instant's changes into one.  Returns whether there are any. */
static bool
read_changes(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	TupleTableSlot *last = ExecClearTuple(walk->change);
	TupleTableSlot *row;

	while ((row = head_of_instant(walk, splice->rows)) != NULL)
	{
		if (scd2_row_kind(splice, row) != SCD2_ROW_CHANGE)
			report_overlap(walk);
		if (TupIsNull(last))
			ExecCopySlot(last, row);
		else
		{
			if (scd2_compare_orders(splice, last, row) == 0)
				require_interchangeable(walk, row, last);
			(void) scd2_fill_kept(splice, last, row, deletes(walk, row));
			count_unchanged(walk, row);
		}
		scd2_sort_advance(splice, splice->rows);
	}
	return !TupIsNull(last);
}

/* Does the change say what the point does, as far as both say anything? */
static bool
change_agrees(Scd2Walk *walk)
{
	Scd2Point *point = walk->point;
	TupleTableSlot *trial;

	if (point->absent || deletes(walk, walk->change))
		return point->absent == deletes(walk, walk->change);
	trial = comparable_copy(walk, walk->change, point->row);
	scd2_generate_columns(walk->splice, trial);
	return scd2_same_version(walk->splice->table, trial, point->row);
}

/* Skip or refuse a change that contradicts the point. */
static void
report_conflict(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;

	if (!walk->rules->skip_conflicts)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("a change contradicts the history of table \"%s\"",
					   splice->table->name),
				errdetail("%s already has a different change at %s.",
						  scd2_key_phrase(splice, walk->change),
						  timestamptz_to_str(walk->point->time)),
				errhint("Pass order_column with every batch if a key can "
						"change twice at one time, or on_conflict => 'skip' "
						"to keep what history says."));
	walk->counts.skipped++;
	scd2_warn_of_row(splice, walk->change,
					 "history already has another change at this time");
}

/* The values before the current point, or NULL if the key was absent. */
static TupleTableSlot *
values_before(const Scd2Walk *walk)
{
	return walk->earlier->absent ? NULL : walk->earlier->row;
}

/* Let a stored point's kept columns follow any change to the point before. */
static bool
inherit_again(Scd2Walk *walk, TupleTableSlot *row)
{
	TupleTableSlot *was = walk->earlier->stored;

	return scd2_row_has_field(walk->splice, row, SCD2_FIELD_KEPT) &&
		   scd2_inherit_again(walk->splice, row, values_before(walk),
							  TupIsNull(was) ? NULL : was);
}

/* Give the change a value for every column. */
static void
complete_change(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	TupleTableSlot *change = walk->change;
	TupleTableSlot *before = values_before(walk);

	/* The stored values serve where nothing comes before, or it is omitted. */
	if (!point->absent)
		(void) scd2_inherit(splice, change, point->row);
	if (scd2_point_was_known(point))
		(void) scd2_fill_kept(splice, change, point->row, point->absent);
	if (scd2_inherit(splice, change, before) && before == NULL)
		note_incident(walk, &walk->unknown_values);
	scd2_generate_columns(splice, change);
}

/* Let the change take the point's place. */
static void
adopt_change(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	bool absent = deletes(walk, walk->change);
	bool same = absent && point->absent;

	if (!absent)
	{
		complete_change(walk);
		same = !point->absent &&
			   scd2_same_version(splice->table, walk->change, point->row);
	}

	/* If it joins a stored version, that must not lose its retired values. */
	if (same)
		scd2_take_columns(splice, walk->change, point->row, splice->retired);
	point->lacks_retired = !same;
	point->news = !same || !scd2_point_was_known(point);
	point->counted = point->news;
	if (!point->news)
		count_unchanged(walk, walk->change);

	swap_rows(&point->row, &walk->change);
	point->absent = absent;
	point->from_change = point->revised = true;
}

/* The point stands, but the change may supply its order or its kept columns. */
static void
absorb_change(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;

	ExecCopySlot(walk->trial, point->row);
	if (scd2_fill_kept(splice, point->row, walk->change,
					   deletes(walk, walk->change)))
	{
		scd2_generate_columns(splice, point->row);
		point->revised = true;
	}
	if (scd2_same_columns(splice, point->row, walk->trial, walk->telling))
		count_unchanged(walk, walk->change);
	else
		walk->counts.updated++;

	if (scd2_row_has_field(splice, walk->change, SCD2_FIELD_ORDER) &&
		!scd2_row_has_field(splice, point->row, SCD2_FIELD_ORDER))
	{
		scd2_take_field(splice, point->row, walk->change, SCD2_FIELD_ORDER);
		point->revised = true;
	}
}

/* Make the point repeat the one before it, so that it leaves no trace. */
static void
retract_point(Scd2Walk *walk)
{
	Scd2Point *point = walk->point;

	ExecCopySlot(point->row, walk->earlier->row);
	point->absent = walk->earlier->absent;
	point->lacks_retired = walk->earlier->lacks_retired;
	point->retracted = point->from_change = point->revised = point->news = true;
}

/* Soft-delete mode no longer knows what came before the key's one version. */
static bool
is_forgotten(const Scd2Walk *walk)
{
	return walk->splice->table->settings.soft_delete &&
		   !TupIsNull(walk->upcoming);
}

/* Decide between the point and this instant's change. */
static void
meet_change(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	int order = scd2_compare_orders(splice, walk->change, point->row);

	if (!deletes(walk, walk->change))
		scd2_fill_missing(splice, walk->change,
						  point->absent ? values_before(walk) : point->row);

	if (scd2_change_kind(splice, walk->change) == SCD2_CHANGE_RETRACTED)
		retract_point(walk);
	else if (!scd2_point_was_known(point) || order > 0)
		adopt_change(walk);
	else if (order == 0 && !change_agrees(walk) && !is_forgotten(walk))
		report_conflict(walk);
	else
		absorb_change(walk);
}

/* Count a new point whose order is out of step with its neighbour's. */
static void
check_order(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;

	if (!scd2_row_has_field(splice, point->row, SCD2_FIELD_ORDER))
		return;
	if ((point->from_change || walk->ordered_is_new) &&
		scd2_compare_orders(splice, point->row, walk->ordered) < 0)
		note_incident(walk, &walk->out_of_order);
	scd2_take_field(splice, walk->ordered, point->row, SCD2_FIELD_ORDER);
	walk->ordered_is_new = point->from_change;
}

static void
follow_feed(Scd2Walk *walk)
{
	Scd2Point *point = walk->point;

	if (!point->absent && inherit_again(walk, point->row))
	{
		scd2_generate_columns(walk->splice, point->row);
		point->revised = true;
	}
	if (read_changes(walk))
		meet_change(walk);
	if (walk->rules->ordered)
		check_order(walk);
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
	bool absent = deletes(walk, walk->lasting);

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
			scd2_fill_missing(splice, point->row, values_before(walk));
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

static void
follow_overruling(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	bool known = scd2_point_was_known(point);
	bool begins = read_changes(walk);

	if (begins)
		swap_rows(&walk->lasting, &walk->change);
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
		follow_feed(walk);
	return true;
}

/* Every key that has events also has a change, so the sorts stay in step. */
bool
scd2_next_key(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;

	if (splice->rows->head == NULL)
		return false;
	if (!TupIsNull(walk->key) && head_of_key(walk, splice->rows) != NULL)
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

/* In soft-delete mode the one version sorts first, for is_forgotten(). */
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
