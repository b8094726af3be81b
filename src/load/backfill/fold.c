/*
 * fold.c
 *		Folding dated changes into a history so that their order does not
 *		matter.
 *
 * A key's versions are the runs of its points that agree.  So they depend on
 * the set of points alone, provided that no point is ever forgotten.  A point
 * where something changes is kept as a version's start or end.  Every other
 * point of a feed is remembered as an event, and what it says is read from the
 * history around it.
 *
 * A version is rewritten only if it comes out different from the stored one
 * that has the same start.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "load/backfill/fold.h"
#include "load/backfill/points.h"
#include "load/log.h"
#include "schema/feed_events.h"
#include "table/row.h"
#include "write/write.h"

/* Empty slots mean "none". */
typedef struct Fold
{
	Scd2Splice *splice;
	Scd2Table *table;
	const Scd2FoldRules *rules;
	Scd2Walk *walk;
	List *values;  /* see value_columns() */
	List *content; /* the columns in which a rewritten version can differ */
	bool is_fed;   /* a late event may come; only set when overruling */

	/* The version being built, which is complete once it has an end. */
	TupleTableSlot *run;
	TupleTableSlot *original; /* the stored version with the same start */

	TupleTableSlot *draft;
	Scd2LoadCounts news;	 /* the current key's, since its run began... */
	bool earlier_remembered; /* ... and what became of its earlier point */
} Fold;

void
scd2_add_change(Scd2Splice *splice, TupleTableSlot *row, Scd2ChangeKind kind,
				TimestampTz from, TimestampTz until)
{
	AttrNumber opened_by = splice->table->sys[SCD2_OPENED_BY];
	MemoryContext old =
		MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);

	if (opened_by != 0 && !scd2_row_has(row, opened_by))
		scd2_row_set(row, opened_by, CStringGetTextDatum(scd2_current_actor()));
	scd2_row_set(row, scd2_field(splice, SCD2_FIELD_CHANGE),
				 Int32GetDatum(kind));
	scd2_row_set_time(splice, row, SCD2_END, until);
	scd2_sort_add(splice, splice->rows, row, SCD2_ROW_CHANGE, from);
	scd2_splice_note(splice, SCD2_WORK_TOUCHED, row, from);
	MemoryContextSwitchTo(old);
}

/*
 * Versions.
 */

/* Note that a stored version goes.  The active one is left to finish_key(). */
static void
remove_version(Fold *fold, TupleTableSlot *version)
{
	if (!TupIsNull(version) && !scd2_row_is_open(fold->splice, version))
		scd2_splice_note(fold->splice, SCD2_WORK_UNARCHIVE, version,
						 scd2_row_start(fold->splice, version));
}

/* Give the run the values of its last point, and the end that follows it. */
static void
end_run(Fold *fold, const Scd2Point *last, TimestampTz end)
{
	Scd2Splice *splice = fold->splice;
	TupleTableSlot *draft = scd2_borrow_row(splice, last->row);
	AttrNumber opened_by = fold->table->sys[SCD2_OPENED_BY];

	if (opened_by != 0)
		scd2_row_share(draft, fold->run, opened_by);
	scd2_row_share(draft, fold->run, fold->table->sys[SCD2_START]);
	scd2_row_set_time(splice, draft, SCD2_END, end);
	scd2_give_back(draft, fold->run);
}

/* End the run at a point, which also says who ended it and how. */
static void
close_run(Fold *fold, const Scd2Point *last, const Scd2Point *end)
{
	Scd2Splice *splice = fold->splice;
	TupleTableSlot *run = fold->run;

	end_run(fold, last, end->time);
	if (end->ended != NULL && !end->from_change)
	{
		scd2_take_sys(splice, run, SCD2_CLOSED_BY, end->ended, SCD2_CLOSED_BY);
		scd2_take_sys(splice, run, SCD2_DELETED, end->ended, SCD2_DELETED);
		return;
	}
	scd2_take_sys(splice, run, SCD2_CLOSED_BY, end->row, SCD2_OPENED_BY);
	scd2_row_set(run, fold->table->sys[SCD2_DELETED],
				 BoolGetDatum(end->absent));
}

/* Note that the closed run is written, unless it is stored just so. */
static void
archive_run(Fold *fold)
{
	if (!TupIsNull(fold->original) &&
		scd2_same_columns(fold->splice, fold->run, fold->original,
						  fold->content))
		return;
	remove_version(fold, fold->original);
	scd2_splice_archive(fold->splice, fold->run);
}

/* Begin a run at a point, and be done with the one before it. */
static void
begin_run(Fold *fold, const Scd2Point *first)
{
	if (!TupIsNull(fold->run) && fold->table->settings.soft_delete)
		remove_version(fold, fold->original);
	else if (!TupIsNull(fold->run))
		archive_run(fold);

	ExecCopySlot(fold->run, first->row);
	scd2_row_set_time(fold->splice, fold->run, SCD2_START, first->time);
	if (first->began != NULL)
		ExecCopySlot(fold->original, first->began);
	else
		ExecClearTuple(fold->original);
}

/*
 * Stored versions can agree and yet be two, as when they were imported so.
 * They stay two unless a change falls on them, and even then if overruling
 * would lose an ignored value by it.
 */
static bool
were_kept_apart(const Fold *fold, const Scd2Point *point,
				const Scd2Point *earlier)
{
	if (point->began == NULL || point->ended == NULL ||
		!scd2_same_version(fold->table, point->began, point->ended))
		return false;
	if (!fold->rules->overrule)
		return !point->news;
	return !(point->news || earlier->news) ||
		   !scd2_same_columns(fold->splice, point->row, earlier->row,
							  fold->values);
}

/* Does a version start or end at this point? */
static bool
is_boundary(const Fold *fold, const Scd2Point *point, const Scd2Point *earlier)
{
	Scd2Splice *splice = fold->splice;

	if (earlier->absent || point->absent)
		return point->absent != earlier->absent;
	if (!scd2_same_version(fold->table, point->row, earlier->row) ||
		!scd2_same_columns(splice, point->row, earlier->row,
						   fold->rules->also_compared))
		return true;
	if (!point->lacks_retired && !earlier->lacks_retired &&
		!scd2_same_columns(splice, point->row, earlier->row, splice->retired))
		return true;
	return were_kept_apart(fold, point, earlier);
}

/*
 * Remembered events.
 */

/* Would something be lost if history alone told of this point? */
static bool
must_remember(const Fold *fold, const Scd2Point *point, bool boundary)
{
	if (point->retracted)
		return false;

	/* Overruling adds no events, but a boundary that it removes was one. */
	if (fold->rules->overrule && !(fold->is_fed && scd2_point_was_known(point)))
		return false;
	return !boundary ||
		   scd2_row_has_field(fold->splice, point->row, SCD2_FIELD_ORDER) ||
		   scd2_row_has_field(fold->splice, point->row, SCD2_FIELD_KEPT);
}

/* Note how a point is remembered from now on.  Returns whether it is. */
static bool
update_event(Fold *fold, const Scd2Point *point, const Scd2Point *earlier,
			 bool boundary)
{
	Scd2Splice *splice = fold->splice;
	bool wanted = must_remember(fold, point, boundary);

	if (wanted && point->remembered && !point->revised && !earlier->revised)
		return true;
	if (point->remembered)
		scd2_splice_note(splice, SCD2_WORK_FORGET, point->row, point->time);
	if (!wanted)
		return false;

	ExecCopySlot(fold->draft, point->row);
	if (!earlier->absent)
		scd2_take_columns(splice, fold->draft, earlier->row,
						  splice->remembered);
	scd2_splice_note(splice, SCD2_WORK_REMEMBER, fold->draft, point->time);
	return true;
}

/*
 * In soft-delete mode a new version displaces all that came before it, so those
 * changes did nothing.  Only the last delete is remembered, to stop an old
 * event from joining the version.
 */
static void
forget_earlier(Fold *fold, const Scd2Point *delete)
{
	Scd2LoadCounts *news = &fold->news;

	*news = (Scd2LoadCounts){.unchanged = news->inserted + news->updated +
										  news->deleted + news->unchanged};
	if (!fold->earlier_remembered)
		scd2_splice_note(fold->splice, SCD2_WORK_REMEMBER, delete->row,
						 delete->time);
	scd2_splice_note(fold->splice, SCD2_WORK_FORGET_BEFORE, delete->row,
					 delete->time);
}

/*
 * The fold.
 */

/* Count a change that is news by what it did where it was placed. */
static void
count_news(Fold *fold, const Scd2Point *point, const Scd2Point *earlier,
		   bool boundary)
{
	Scd2Splice *splice = fold->splice;

	if (boundary && point->absent)
		fold->news.deleted++;
	else if (boundary && earlier->absent)
		fold->news.inserted++;
	else if (boundary ||
			 /* In soft-delete mode an update makes no version. */
			 (!point->absent &&
			  !scd2_same_columns(splice, point->row, earlier->row,
								 fold->walk->telling)))
		fold->news.updated++;
	else if (scd2_change_kind(splice, point->row) != SCD2_CHANGE_TRUNCATED)
		fold->news.unchanged++;
}

/* Let a point end the run, begin another, or go on with it. */
static void
fold_point(Fold *fold, Scd2Point *point, const Scd2Point *earlier)
{
	bool boundary = is_boundary(fold, point, earlier);

	if (boundary && !earlier->absent)
		close_run(fold, earlier, point);
	if (boundary && !point->absent)
	{
		if (fold->table->settings.soft_delete && earlier->exists &&
			earlier->absent)
			forget_earlier(fold, earlier);
		begin_run(fold, point);
	}
	else
		remove_version(fold, point->began);

	if (!boundary && !point->absent && point->lacks_retired)
	{
		scd2_take_columns(fold->splice, point->row, earlier->row,
						  fold->splice->retired);
		point->lacks_retired = earlier->lacks_retired;
	}
	if (point->counted)
		count_news(fold, point, earlier, boundary);
	fold->earlier_remembered = update_event(fold, point, earlier, boundary);
}

/* Write the key's last run, and make its active row match. */
static void
finish_key(Fold *fold, const Scd2Point *last)
{
	Scd2Splice *splice = fold->splice;
	Scd2LoadCounts *counts = &fold->walk->counts;

	if (!last->absent)
	{
		end_run(fold, last, SCD2_OPEN_END);
		remove_version(fold, fold->original);
		scd2_splice_activate(splice, fold->walk->active, fold->run);
	}
	else
	{
		if (!TupIsNull(fold->run))
			archive_run(fold);
		if (!TupIsNull(fold->walk->active))
			scd2_splice_activate(splice, fold->walk->active, NULL);
	}
	ExecClearTuple(fold->run);

	counts->inserted += fold->news.inserted;
	counts->updated += fold->news.updated;
	counts->deleted += fold->news.deleted;
	counts->unchanged += fold->news.unchanged;
	fold->news = (Scd2LoadCounts){0};
}

static List *
content_columns(const Scd2Splice *splice, const List *values)
{
	static const Scd2SysColumn system[] = {SCD2_END, SCD2_DELETED,
										   SCD2_OPENED_BY, SCD2_CLOSED_BY};
	List *columns = list_concat_copy(values, splice->retired);

	for (size_t i = 0; i < lengthof(system); i++)
		if (splice->table->sys[system[i]] != 0)
			columns = lappend_int(columns, splice->table->sys[system[i]]);
	return columns;
}

/* The given columns, and those missing ones that history records. */
static List *
value_columns(const Scd2Splice *splice)
{
	List *columns = list_copy(splice->given);
	ListCell *cell;

	foreach(cell, splice->missing)
		if (!splice->table->omitted[lfirst_int(cell) - 1])
			columns = lappend_int(columns, lfirst_int(cell));
	return columns;
}

static void
warn_of_incidents(const Scd2Walk *walk)
{
	const char *name = walk->splice->table->name;
	int64 count = walk->out_of_order.count;

	if (count > 0)
		ereport(WARNING,
				errmsg_plural("%lld change to table \"%s\" is dated against "
							  "the order of its log",
							  "%lld changes to table \"%s\" are dated against "
							  "the order of their log",
							  count, (long long) count, name),
				errdetail("%s is affected.  The times have decided.",
						  walk->out_of_order.first),
				walk->rules->dated_by_order ?
					0 :
					errhint("If the log's order is the true one, roll back and "
							"pass trust => 'order'."));

	count = walk->unknown_values.count;
	if (count > 0 && walk->rules->warn_if_unknown)
		ereport(WARNING,
				errmsg_plural("%lld change to table \"%s\" has a placeholder "
							  "but no earlier value",
							  "%lld changes to table \"%s\" have a placeholder "
							  "but no earlier value",
							  count, (long long) count, name),
				errdetail("%s is affected.  Such a column has its default "
						  "until an earlier change arrives.",
						  walk->unknown_values.first));
}

Scd2LoadCounts
scd2_fold_changes(Scd2Splice *splice, const Scd2FoldRules *rules)
{
	List *values = value_columns(splice);
	Fold fold = {
		.splice = splice,
		.table = splice->table,
		.rules = rules,
		.walk = scd2_walk_begin(splice, rules),
		.values = values,
		.content = content_columns(splice, values),
		.is_fed = rules->overrule &&
				  (OidIsValid(scd2_feed_table(splice->table->link.live)) ||
				   scd2_log_has(splice->table->link.live, "apply")),
		.run = scd2_splice_row(splice),
		.original = scd2_splice_row(splice),
		.draft = scd2_splice_row(splice),
	};
	MemoryContext old =
		MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);

	/* A change can reach any column of a later event that keeps it. */
	if (splice->has_kept && !rules->overrule)
		splice->updated = values;

	while (scd2_next_key(fold.walk))
	{
		while (scd2_next_point(fold.walk))
			fold_point(&fold, fold.walk->point, fold.walk->earlier);
		finish_key(&fold, fold.walk->earlier);
	}
	MemoryContextSwitchTo(old);
	warn_of_incidents(fold.walk);
	return fold.walk->counts;
}
