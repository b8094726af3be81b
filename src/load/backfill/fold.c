/*
 * apply_fold.c
 *		Folding events into a history so that their order does not matter.
 *
 * Everything known of a key is a set of points: instants at which it had
 * certain values, or was absent.  Its versions are the runs of points that
 * agree, so they depend on the set alone, provided that no point is ever
 * forgotten.  A point where something changes is kept as a version's start or
 * end.  Every other point is kept as a mark, and what it says is read from the
 * history around it as that stood before this load.
 *
 * The walk goes from the newest point to the oldest.  A version has the
 * ignored columns of its last point, so going this way each version is known
 * in full when it is first met, and only its start has to be found.  For the
 * same reason a mark keeps the ignored columns of the point before it.
 *
 * Memory: a fixed number of rows, however long a key's history is.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "load/backfill/apply.h"
#include "table/row.h"

typedef struct Point
{
	TimestampTz time;
	bool absent;
	TupleTableSlot *row; /* key, actor, order and, unless absent, values */

	/* What was stored about this instant; the slots may be empty. */
	TupleTableSlot *began;
	TupleTableSlot *ended;
	bool marked;

	bool from_event; /* row is that of an incoming event */
	bool news;		 /* which says something that was not known */
	bool reordered;	 /* the point was known, but not its order */
} Point;

typedef struct Fold
{
	Scd2Splice *splice;
	Scd2Table *table;
	bool skip_conflicts;
	List *content; /* the columns in which a rewritten version can differ */
	List *telling; /* the given columns that history does not ignore */
	Scd2LoadCounts counts;

	TupleTableSlot *next; /* the first sorted row not yet used, or NULL */

	/* The rest is about the current key.  Empty slots mean "none". */
	TupleTableSlot *key;
	TupleTableSlot *active; /* the stored active version */
	TupleTableSlot *stored; /* the stored version at the walk's position */
	TupleTableSlot *state;	/* its values there */
	TupleTableSlot *event;	/* the last event of the current instant */
	TupleTableSlot *run;	/* the version whose start is being sought */
	Point *point;			/* the instant being read */
	Point *later;			/* the one read before it, if have_later */
	bool have_later;

	/* In soft-delete mode, once the last version is complete. */
	bool spent;
	bool fenced; /* the delete before it has been marked */
} Fold;

static Point *
new_point(const Scd2Splice *splice)
{
	Point *point = palloc0(sizeof(Point));

	point->row = scd2_splice_row(splice);
	point->began = scd2_splice_row(splice);
	point->ended = scd2_splice_row(splice);
	return point;
}

static bool
is_known(const Point *point)
{
	return point->marked || !TupIsNull(point->began) ||
		   !TupIsNull(point->ended);
}

static bool
has_order(const Fold *fold, TupleTableSlot *row)
{
	return scd2_row_has(row, scd2_field(fold->splice, SCD2_FIELD_ORDER));
}

/* 0 unless both rows have an order. */
static int
compare_orders(const Fold *fold, TupleTableSlot *a, TupleTableSlot *b)
{
	if (!has_order(fold, a) || !has_order(fold, b))
		return 0;
	return DatumGetInt32(
		DirectFunctionCall2(numeric_cmp,
							scd2_row_field(fold->splice, a, SCD2_FIELD_ORDER),
							scd2_row_field(fold->splice, b, SCD2_FIELD_ORDER)));
}

static void
take_order(Fold *fold, TupleTableSlot *row, TupleTableSlot *from)
{
	List *order = list_make1_int(scd2_field(fold->splice, SCD2_FIELD_ORDER));

	scd2_take_columns(fold->splice, row, from, order);
	list_free(order);
}

/*
 * Reading one instant.
 */

/* Start from what the stored history says of this time. */
static void
begin_point(Fold *fold, TimestampTz time)
{
	Point *point = fold->point;

	*point = (Point){.time = time,
					 .absent = TupIsNull(fold->stored),
					 .row = point->row,
					 .began = ExecClearTuple(point->began),
					 .ended = ExecClearTuple(point->ended)};
	ExecCopySlot(point->row, point->absent ? fold->key : fold->state);
	ExecClearTuple(fold->event);

	if (!point->absent && scd2_row_start(fold->splice, fold->stored) == time)
	{
		ExecCopySlot(point->began, fold->stored);
		ExecClearTuple(fold->stored);
	}
}

static void
read_mark(Fold *fold, TupleTableSlot *mark)
{
	Point *point = fold->point;

	point->marked = true;
	take_order(fold, point->row, mark);
	if (TupIsNull(point->began))
		scd2_take_sys(fold->splice, point->row, SCD2_OPENED_BY, mark,
					  SCD2_OPENED_BY);
	if (!TupIsNull(fold->stored))
		scd2_take_columns(fold->splice, fold->state, mark,
						  fold->splice->marked);
}

static void
enter_version(Fold *fold, TupleTableSlot *version)
{
	if (!TupIsNull(fold->stored))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("history of table \"%s\" has overlapping versions",
					   fold->table->name),
				errdetail("%s is affected.",
						  scd2_key_phrase(fold->splice, version)),
				errhint("scd2_check() lists them."));
	ExecCopySlot(fold->stored, version);
	ExecCopySlot(fold->state, version);
}

static void
read_version_end(Fold *fold, TupleTableSlot *version)
{
	Point *point = fold->point;

	enter_version(fold, version);
	ExecCopySlot(point->ended, version);
	if (point->absent)
		scd2_take_sys(fold->splice, point->row, SCD2_OPENED_BY, version,
					  SCD2_CLOSED_BY);
}

static void
report_conflict(Fold *fold, TupleTableSlot *event, bool with_history)
{
	Scd2Splice *splice = fold->splice;
	char *key;
	const char *time;

	if (with_history && fold->skip_conflicts)
	{
		fold->counts.skipped++;
		scd2_warn_of_row(splice, event,
						 "history already has another change at this time");
		return;
	}

	key = scd2_key_phrase(splice, event);
	time = timestamptz_to_str(fold->point->time);
	if (with_history)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("a change contradicts the history of table \"%s\"",
					   fold->table->name),
				errdetail("%s already has a different change at %s.", key,
						  time),
				errhint("Pass order_column with every batch if a key can "
						"change twice at one time, or on_conflict => 'skip' "
						"to keep what history says."));
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("changes to table \"%s\" have no order", fold->table->name),
			errdetail("%s has different changes at %s.", key, time),
			errhint("Name a column that tells them apart with order_column."));
}

static void
adopt_event(Fold *fold, bool agrees)
{
	Scd2Splice *splice = fold->splice;
	Point *point = fold->point;
	TupleTableSlot *neighbour = point->absent ? point->ended : point->row;
	bool absent = !scd2_row_is_open(splice, fold->event);

	/* If it joins a stored version, that must not lose its retired values. */
	if (!absent && !TupIsNull(neighbour) &&
		scd2_same_version(fold->table, fold->event, neighbour))
		scd2_take_columns(splice, fold->event, neighbour, splice->retired);

	ExecCopySlot(point->row, fold->event);
	point->absent = absent;
	point->from_event = true;
	point->news = !is_known(point) || !agrees;
	if (!point->news)
		fold->counts.unchanged++;
}

/* Soft-delete mode has forgotten what came before the last version. */
static bool
is_forgotten(const Fold *fold)
{
	return fold->table->settings.soft_delete &&
		   (fold->spent || (fold->point->absent && !TupIsNull(fold->run)));
}

/* Of the events at one instant, this is the one that came last. */
static void
read_last_event(Fold *fold, TupleTableSlot *row)
{
	Point *point = fold->point;
	TupleTableSlot *event = ExecCopySlot(fold->event, row);
	bool absent = !scd2_row_is_open(fold->splice, event);
	int order = compare_orders(fold, event, point->row);
	bool agrees;

	if (!absent)
		scd2_complete_row(fold->splice, event,
						  point->absent ? NULL : point->row);
	agrees = absent == point->absent &&
			 (absent || scd2_same_version(fold->table, event, point->row));

	if (!is_known(point) || order > 0)
		adopt_event(fold, agrees);
	else if (order == 0 && !agrees && !is_forgotten(fold))
		report_conflict(fold, event, true);
	else
	{
		fold->counts.unchanged++;
		point->reordered = has_order(fold, event) &&
						   !has_order(fold, point->row);
		if (point->reordered)
			take_order(fold, point->row, event);
	}
}

/* Would it matter which of two events came last? */
static bool
events_differ(Fold *fold, TupleTableSlot *row)
{
	Scd2Splice *splice = fold->splice;
	TupleTableSlot *last = fold->event;

	if (scd2_row_is_open(splice, row) != scd2_row_is_open(splice, last))
		return true;
	return scd2_row_is_open(splice, row) &&
		   !scd2_same_columns(splice, row, last, fold->telling);
}

static void
read_event(Fold *fold, TupleTableSlot *row)
{
	if (TupIsNull(fold->event))
		read_last_event(fold, row);
	else if (compare_orders(fold, row, fold->event) == 0 &&
			 events_differ(fold, row))
		report_conflict(fold, row, false);
	else
		fold->counts.unchanged++;
}

/*
 * Deciding what a point is, once the one before it has been read.
 */

static void
unmark(Fold *fold, Point *point)
{
	if (point->marked)
		scd2_splice_note(fold->splice, SCD2_WORK_UNMARK, point->row,
						 point->time);
}

static void
mark(Fold *fold, Point *point, const Point *earlier)
{
	if (point->marked && !point->from_event && !point->reordered &&
		(earlier == NULL || !earlier->from_event))
		return;

	unmark(fold, point);
	if (earlier != NULL && !earlier->absent)
		scd2_take_columns(fold->splice, point->row, earlier->row,
						  fold->splice->marked);
	scd2_splice_note(fold->splice, SCD2_WORK_MARK, point->row, point->time);
}

/* The active version is dealt with by scd2_splice_activate(). */
static void
remove_version(Fold *fold, TupleTableSlot *version)
{
	if (!TupIsNull(version) && !scd2_row_is_open(fold->splice, version))
		scd2_splice_note(fold->splice, SCD2_WORK_UNARCHIVE, version,
						 scd2_row_start(fold->splice, version));
}

/* Begin a version that has the values of "last", and ends at "end" or never. */
static void
begin_run(Fold *fold, const Point *last, const Point *end)
{
	Scd2Splice *splice = fold->splice;
	AttrNumber deleted = fold->table->sys[SCD2_DELETED];
	TupleTableSlot *run = ExecCopySlot(fold->run, last->row);

	scd2_row_set_time(splice, run, SCD2_END, end ? end->time : SCD2_OPEN_END);
	if (end == NULL)
		return;

	if (!TupIsNull(end->ended) && !end->from_event)
	{
		scd2_take_sys(splice, run, SCD2_CLOSED_BY, end->ended, SCD2_CLOSED_BY);
		scd2_take_sys(splice, run, SCD2_DELETED, end->ended, SCD2_DELETED);
		return;
	}
	scd2_take_sys(splice, run, SCD2_CLOSED_BY, end->row, SCD2_OPENED_BY);
	scd2_row_set(run, deleted, BoolGetDatum(end->absent));
}

static void
finish_run(Fold *fold, const Point *first)
{
	Scd2Splice *splice = fold->splice;
	TupleTableSlot *run = fold->run;

	scd2_row_set_time(splice, run, SCD2_START, first->time);
	scd2_take_sys(splice, run, SCD2_OPENED_BY, first->row, SCD2_OPENED_BY);

	if (scd2_row_is_open(splice, run))
	{
		remove_version(fold, first->began);
		scd2_splice_activate(splice, fold->active, run);
	}
	else if (TupIsNull(first->began) ||
			 !scd2_same_columns(splice, run, first->began, fold->content))
	{
		remove_version(fold, first->began);
		scd2_splice_archive(splice, run);
	}
	ExecClearTuple(run);
	fold->spent = fold->table->settings.soft_delete;
}

/*
 * Stored versions can agree and yet be two, as after a column was dropped.
 * They stay two.
 */
static bool
is_boundary(Fold *fold, const Point *point, const Point *earlier)
{
	if (earlier == NULL || earlier->absent || point->absent)
		return point->absent != (earlier == NULL || earlier->absent);
	if (!scd2_same_version(fold->table, point->row, earlier->row))
		return true;
	return !point->news && !TupIsNull(point->began) &&
		   !TupIsNull(point->ended) &&
		   scd2_same_version(fold->table, point->began, point->ended);
}

static void
count_event(Fold *fold, const Point *point, const Point *earlier, bool boundary)
{
	Scd2Splice *splice = fold->splice;

	/* In soft-delete mode an update makes no version. */
	if (!boundary && !point->absent &&
		!scd2_same_columns(splice, point->row, earlier->row, fold->telling))
		fold->counts.updated++;
	else if (!boundary)
		fold->counts.unchanged++;
	else if (point->absent)
		fold->counts.deleted++;
	else if (earlier == NULL || earlier->absent)
		fold->counts.inserted++;
	else
		fold->counts.updated++;
}

/*
 * Before the last version, soft-delete mode keeps only the delete that stops
 * an old event from joining it.
 */
static void
discard_point(Fold *fold, Point *point)
{
	if (point->news)
		fold->counts.unchanged++;
	remove_version(fold, point->began);
	if (fold->fenced)
		unmark(fold, point);
	else
		mark(fold, point, NULL);
	fold->fenced = true;
}

/* "earlier" is NULL if nothing is known before the point. */
static void
settle_point(Fold *fold, Point *point, const Point *earlier)
{
	bool boundary;

	if (fold->spent)
	{
		discard_point(fold, point);
		return;
	}

	boundary = is_boundary(fold, point, earlier);
	if (point->news)
		count_event(fold, point, earlier, boundary);

	if (boundary && !point->absent)
		finish_run(fold, point);
	else
		remove_version(fold, point->began);
	if (boundary && earlier != NULL && !earlier->absent)
		begin_run(fold, earlier, point);

	/* A tie in a later batch will need the order. */
	if (!boundary || has_order(fold, point->row))
		mark(fold, point, earlier);
	else
		unmark(fold, point);
}

static void
finish_point(Fold *fold)
{
	Point *point = fold->point;

	if (fold->have_later)
		settle_point(fold, fold->later, point);
	else if (!point->absent)
		begin_run(fold, point, NULL);
	else if (!TupIsNull(fold->active))
		scd2_splice_activate(fold->splice, fold->active, NULL);

	fold->point = fold->later;
	fold->later = point;
	fold->have_later = true;
}

/*
 * The walk.
 */

static bool
key_goes_on(Fold *fold)
{
	return fold->next != NULL &&
		   scd2_same_key(fold->table, fold->key, fold->next);
}

static void
read_instant(Fold *fold, TimestampTz time)
{
	Scd2Splice *splice = fold->splice;

	begin_point(fold, time);
	while (key_goes_on(fold) && scd2_row_time(splice, fold->next) == time)
	{
		Scd2RowKind kind = scd2_row_kind(splice, fold->next);

		if (kind == SCD2_ROW_MARK)
			read_mark(fold, fold->next);
		else if (kind == SCD2_ROW_STORED)
			read_version_end(fold, fold->next);
		else
			read_event(fold, fold->next);
		fold->next = scd2_splice_next(splice);
	}
	finish_point(fold);
}

static void
begin_key(Fold *fold)
{
	Scd2Splice *splice = fold->splice;

	scd2_blank_row(fold->key);
	scd2_take_columns(splice, fold->key, fold->next, splice->keys);
	ExecClearTuple(fold->active);
	fold->have_later = fold->spent = fold->fenced = false;

	/* The open end is not a point. */
	if (scd2_row_time(splice, fold->next) == SCD2_OPEN_END)
	{
		enter_version(fold, fold->next);
		ExecCopySlot(fold->active, fold->next);
		fold->next = scd2_splice_next(splice);
	}
}

static void
fold_key(Fold *fold)
{
	begin_key(fold);

	/* A version's start is a point too, but has no row of its own. */
	while (key_goes_on(fold) || !TupIsNull(fold->stored))
	{
		TimestampTz time = DT_NOBEGIN;

		if (key_goes_on(fold))
			time = scd2_row_time(fold->splice, fold->next);
		if (!TupIsNull(fold->stored))
			time = Max(time, scd2_row_start(fold->splice, fold->stored));
		read_instant(fold, time);
	}
	settle_point(fold, fold->later, NULL);
}

static List *
content_columns(const Scd2Splice *splice)
{
	static const Scd2SysColumn system[] = {SCD2_END, SCD2_DELETED,
										   SCD2_OPENED_BY, SCD2_CLOSED_BY};
	List *columns = list_concat_copy(splice->given, splice->missing);

	for (size_t i = 0; i < lengthof(system); i++)
		if (splice->table->sys[system[i]] != 0)
			columns = lappend_int(columns, splice->table->sys[system[i]]);
	return columns;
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

Scd2LoadCounts
scd2_fold_feed(Scd2Splice *splice, bool skip_conflicts)
{
	Fold fold = {
		.splice = splice,
		.table = splice->table,
		.skip_conflicts = skip_conflicts,
		.content = content_columns(splice),
		.telling = telling_columns(splice),
		.key = scd2_splice_row(splice),
		.active = scd2_splice_row(splice),
		.stored = scd2_splice_row(splice),
		.state = scd2_splice_row(splice),
		.event = scd2_splice_row(splice),
		.run = scd2_splice_row(splice),
		.point = new_point(splice),
		.later = new_point(splice),
	};
	MemoryContext old =
		MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);

	fold.next = scd2_splice_next(splice);
	while (fold.next != NULL)
		fold_key(&fold);
	MemoryContextSwitchTo(old);
	return fold.counts;
}
