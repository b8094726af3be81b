/*
 * points_feed.c
 *		What a feed's changes make of a point.
 *
 * Of all that is said about one instant, the highest order wins, whichever
 * batch brings it.  Without orders, all must agree.
 *
 * Memory: the caller is in the splice's per-row context.
 */
#include "postgres.h"

#include "load/backfill/kept.h"
#include "load/backfill/points_feed.h"

static void
note_incident(Scd2Walk *walk, Scd2Incidents *incidents)
{
	if (incidents->count++ == 0)
		incidents->first =
			MemoryContextStrdup(walk->splice->context,
								scd2_key_phrase(walk->splice, walk->key));
}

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

bool
scd2_read_changes(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	TupleTableSlot *last = ExecClearTuple(walk->change);
	TupleTableSlot *row;

	while ((row = scd2_head_of_instant(walk, splice->rows)) != NULL &&
		   scd2_row_kind(splice, row) == SCD2_ROW_CHANGE)
	{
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

/* Let a stored point's kept columns follow any change to the point before. */
static bool
inherit_again(Scd2Walk *walk, TupleTableSlot *row)
{
	TupleTableSlot *was = walk->earlier->stored;

	return scd2_row_has_field(walk->splice, row, SCD2_FIELD_KEPT) &&
		   scd2_inherit_again(walk->splice, row, scd2_values_before(walk),
							  TupIsNull(was) ? NULL : was);
}

/* Give the change a value for every column. */
static void
complete_change(Scd2Walk *walk)
{
	Scd2Splice *splice = walk->splice;
	Scd2Point *point = walk->point;
	TupleTableSlot *change = walk->change;
	TupleTableSlot *before = scd2_values_before(walk);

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

	scd2_swap_rows(&point->row, &walk->change);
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
						  point->absent ? scd2_values_before(walk) :
										  point->row);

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

void
scd2_follow_feed(Scd2Walk *walk)
{
	Scd2Point *point = walk->point;

	if (!point->absent && inherit_again(walk, point->row))
	{
		scd2_generate_columns(walk->splice, point->row);
		point->revised = true;
	}
	if (scd2_read_changes(walk))
		meet_change(walk);
	if (walk->rules->ordered)
		check_order(walk);
}
