/*
 * reorder.c
 *		Putting closed versions in an order in which BRIN excludes most.
 *
 * A block range is read for every instant from its earliest start to its
 * latest end: its "cover".  Versions arrive in order of end, so where a few
 * keys change often and most seldom, each range has some long-lived version
 * and covers nearly all time.  Sorted by the logarithm of their duration and
 * then by their middle, the versions of a range are mostly true for most of
 * what it covers.
 *
 * Nothing is remembered between runs.  The BRIN summaries say which ranges are
 * mixed, and only those are read.  Their versions are moved only if that
 * shrinks the cover by a good part, so runs converge, and one that finds
 * nothing to do has read little but the index.  A run may stop anywhere: the
 * next takes over.
 *
 * Times are positions on the archive's own scale, where one range takes one
 * unit to fill; see timescale.c.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "admin/move.h"
#include "admin/query.h"
#include "admin/ranges.h"
#include "admin/reorder.h"
#include "admin/timescale.h"
#include "compat.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/writer.h"

/* The durations of one class differ by up to this factor. */
#define CLASS_RATIO 4.0

/* A range is mixed if it is read in vain for longer than this. */
#define MOST_WASTE 4.0

/* Versions are moved if that leaves at most this part of their cover. */
#define WORTHWHILE 0.7

/* The least and greatest start and end of some versions. */
typedef struct Bounds
{
	double min_start;
	double max_start;
	double min_end;
	double max_end;
} Bounds;

static const Bounds no_bounds = {DBL_MAX, 0, DBL_MAX, 0};

/* The run on one table.  It outlives transactions. */
typedef struct Reordering
{
	Oid relid;
	char *name;
	int batch_size;
	Scd2Mover mover;

	Scd2Timescale *scale;
	Scd2Range *mixed; /* in order of earliest end */
	int nmixed;

	/* What has been read, of as many ranges as fit in memory. */
	Scd2Placed *versions;
	int count;
	int capacity;
	double cover;
	List *read;	 /* the first blocks of those ranges, as OIDs */
	List *stale; /* the same, of ranges whose summaries are too wide */

	int64 moved;
} Reordering;

/* Return for how long a range with these bounds is read. */
static double
cover_of(Bounds range)
{
	return Max(0, range.max_end - range.min_start);
}

/*
 * Return how much of a range's cover its versions' durations do not explain.
 * The bounds give two estimates of those durations, and in a mixed range one
 * of them is short.
 */
static double
waste_of(Bounds range)
{
	double duration = Min(range.min_end - range.min_start,
						  range.max_end - range.max_start);

	return cover_of(range) - CLASS_RATIO * duration;
}

static int
by_earliest_end(const void *a, const void *b)
{
	return timestamp_cmp_internal(((const Scd2Range *) a)->min_end,
								  ((const Scd2Range *) b)->min_end);
}

/*
 * Find the mixed ranges and the empty ones, from their summaries.  Return
 * whether the average instant reads more ranges in vain than it would anyway,
 * which is under one for every two classes.
 */
static bool
survey(Reordering *run, Scd2Summaries summaries)
{
	Scd2Range *ranges = summaries.ranges;
	double waste = 0;
	int count = 0;

	for (int i = summaries.count - 1; i >= 0; i--)
		if (ranges[i].summarized && ranges[i].empty)
			run->mover.vacant = lappend_oid(run->mover.vacant, ranges[i].first);

	/* The last range is left alone, since writers are still filling it. */
	for (int i = 0; i < summaries.count - 1; i++)
		if (ranges[i].summarized && !ranges[i].empty)
			ranges[count++] = ranges[i];
	if (count == 0)
		return false;

	qsort(ranges, count, sizeof(Scd2Range), by_earliest_end);
	run->scale = scd2_make_timescale(ranges, count);
	run->mixed = ranges;
	for (int i = 0; i < count; i++)
	{
		double wasted =
			waste_of((Bounds){scd2_position_of(run->scale, ranges[i].min_start),
							  scd2_position_of(run->scale, ranges[i].max_start),
							  scd2_position_of(run->scale, ranges[i].min_end),
							  scd2_position_of(run->scale, ranges[i].max_end)});

		if (wasted > MOST_WASTE)
		{
			waste += wasted;
			run->mixed[run->nmixed++] = ranges[i];
		}
	}
	return waste / count > log(count) / log(CLASS_RATIO) / 2 + 1;
}

static void
add_version(Bounds *range, const Scd2Placed *version)
{
	range->min_start = Min(range->min_start, version->start);
	range->max_start = Max(range->max_start, version->start);
	range->min_end = Min(range->min_end, version->end);
	range->max_end = Max(range->max_end, version->end);
}

static double
position_in(const Reordering *run, const Scd2Table *table,
			TupleTableSlot *stored, Scd2SysColumn column)
{
	bool isnull;
	Datum time = slot_getattr(stored, scd2_archive_sys(table, column), &isnull);

	return scd2_position_of(run->scale, DatumGetTimestampTz(time));
}

/*
 * Read a range's versions, and keep them if it is as mixed as its summary says.
 * The summary may be out of date, since none ever narrows by itself.
 */
static void
read_range(Reordering *run, const Scd2Table *table, Relation archive,
		   BlockNumber first)
{
	TupleTableSlot *stored = table_slot_create(archive, NULL);
	Bounds range = no_bounds;
	int before = run->count;
	ItemPointerData from;
	ItemPointerData to;
	TableScanDesc scan;

	ItemPointerSet(&from, first, FirstOffsetNumber);
	ItemPointerSet(&to, first + run->mover.pages - 1, MaxOffsetNumber);
	scan = table_beginscan_tidrange(archive, GetActiveSnapshot(), &from, &to);
	while (table_scan_getnextslot_tidrange(scan, ForwardScanDirection, stored))
	{
		Scd2Placed *version;

		CHECK_FOR_INTERRUPTS();
		if (run->count == run->capacity)
		{
			run->capacity *= 2;
			run->versions = repalloc_huge(run->versions,
										  run->capacity * sizeof(Scd2Placed));
		}
		version = &run->versions[run->count++];
		version->start = position_in(run, table, stored, SCD2_START);
		version->end = position_in(run, table, stored, SCD2_END);
		version->tid = stored->tts_tid;
		version->size =
			MAXALIGN(ExecFetchSlotHeapTuple(stored, false, NULL)->t_len) +
			sizeof(ItemIdData);
		add_version(&range, version);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(stored);

	if (waste_of(range) > MOST_WASTE)
	{
		run->cover += cover_of(range);
		run->read = lappend_oid(run->read, first);
	}
	else
	{
		run->count = before;
		run->stale = lappend_oid(run->stale, first);
	}
}

/*
 * Read mixed ranges from this one on, until half of maintenance_work_mem is
 * used; the array grows by doubling.  Return the next range, or -1 to give up.
 */
static int
read_ranges(Reordering *run, int next)
{
	Scd2Table *table = scd2_reopen(run->relid, AccessShareLock);
	Size most = Min(maintenance_work_mem * (Size) 512 / sizeof(Scd2Placed),
					INT_MAX / 4);
	Relation archive;

	if (table == NULL)
		return -1;
	archive = table_open(table->link.archive, AccessShareLock);
	run->count = 0;
	run->cover = 0;
	run->read = NIL;
	if (scd2_file_number(archive) != run->mover.file)
		next = -1;
	while (next >= 0 && next < run->nmixed && (Size) run->count < most)
		read_range(run, table, archive, run->mixed[next++].first);
	table_close(archive, NoLock);
	return next;
}

/* Class 0 is of the versions that ended before one more range was filled. */
static int
class_of(const Scd2Placed *version)
{
	double duration = version->end - version->start;
	int number = 0;

	for (; duration > 1; number++)
		duration /= CLASS_RATIO;
	return number;
}

/*
 * Long classes come first, and every other one runs backwards.  A range that
 * straddles two classes then has times that are close, and the last range,
 * which writers may fill up, has the latest.
 *
 * A class is in order of its windows' middles.  In a run that takes only recent
 * versions the long ones all end alike, and only their starts set them apart.
 */
static int
by_class_and_middle(const void *a, const void *b, void *arg)
{
	const Scd2Placed *x = a;
	const Scd2Placed *y = b;
	int number = class_of(x);
	int order = class_of(y) - number;
	double lead = (x->start + x->end) - (y->start + y->end);

	if (order != 0)
		return order;
	order = (lead > 0) - (lead < 0);
	return number % 2 == 0 ? order : -order;
}

/* Return the cover that the versions would have, stored in their order. */
static double
sorted_cover(const Reordering *run)
{
	Size range_size = run->mover.pages * (Size) (BLCKSZ - SizeOfPageHeaderData);
	Bounds range = no_bounds;
	double cover = 0;
	Size used = 0;

	for (int i = 0; i < run->count; i++)
	{
		used += run->versions[i].size;
		if (used > range_size)
		{
			cover += cover_of(range);
			range = no_bounds;
			used = run->versions[i].size;
		}
		add_version(&range, &run->versions[i]);
	}
	return cover + cover_of(range);
}

/* Move the versions that were read.  Return false if that had to stop. */
static bool
move_in_batches(Reordering *run)
{
	int done = 0;

	while (done < run->count)
	{
		int count = Min(run->batch_size, run->count - done);
		Scd2Table *table;

		scd2_procedure_commit();
		table = scd2_reopen(run->relid, RowExclusiveLock);
		if (table == NULL || !scd2_move_versions(table, &run->mover,
												 &run->versions[done], count))
			return false;
		done += count;
		run->moved += count;
	}
	return true;
}

/* Sort and move what has been read, if it pays.  Return false to give up. */
static bool
reorder_read_ranges(Reordering *run)
{
	bool finished = true;

	qsort_interruptible(run->versions, run->count, sizeof(Scd2Placed),
						by_class_and_middle, NULL);
	if (run->count > 0 && sorted_cover(run) <= WORTHWHILE * run->cover)
	{
		finished = move_in_batches(run);
		run->stale = list_concat(run->stale, run->read);
	}
	scd2_summarize_ranges(run->relid,
						  list_concat_copy(run->mover.filled, run->stale));

	/*
	 * The next versions start a new range, since they are of the longest class.
	 */
	run->mover.vacant = list_concat(run->mover.vacant, run->stale);
	run->mover.block = run->mover.end = 0;
	run->mover.filled = run->stale = NIL;
	return finished;
}

/* Summarize the full ranges that autovacuum has not got to. */
static void
summarize_new_ranges(const Scd2Table *table)
{
	Scd2Summaries summaries = scd2_read_summaries(table);
	List *firsts = NIL;

	for (int i = 0; i < summaries.count - 1; i++)
		if (!summaries.ranges[i].summarized)
			firsts = lappend_oid(firsts, summaries.ranges[i].first);
	scd2_summarize_ranges(table->relid, firsts);
}

/*
 * Look at a table's index, and return whether there is work that may be done.
 */
static bool
begin_run(Reordering *run)
{
	Scd2Table *table = scd2_reopen(run->relid, AccessShareLock);
	Scd2Summaries summaries;
	const char *obstacle;

	if (table == NULL || table->settings.soft_delete)
		return false;
	summarize_new_ranges(table);

	table = scd2_reopen(run->relid, AccessShareLock);
	if (table == NULL)
		return false;
	summaries = scd2_read_summaries(table);
	run->mover.file = summaries.file;
	run->mover.pages = summaries.pages;
	if (!survey(run, summaries))
		return false;

	run->name = pstrdup(table->name);
	obstacle = scd2_why_not_movable(table);
	if (obstacle != NULL)
		ereport(
			NOTICE,
			errmsg("leaving the closed versions of table \"%s\" in their order",
				   run->name),
			errdetail_internal("%s", obstacle));
	return obstacle == NULL;
}

void
scd2_reorder(Oid relid, int batch_size)
{
	Reordering run = {.relid = relid,
					  .batch_size = batch_size,
					  .capacity = 1024};
	bool finished = true;

	if (!begin_run(&run))
		return;

	run.versions = palloc(run.capacity * sizeof(Scd2Placed));
	for (int next = 0; finished && next < run.nmixed;)
	{
		scd2_procedure_commit();
		next = read_ranges(&run, next);
		finished = next >= 0 && reorder_read_ranges(&run);
	}

	if (run.moved > 0)
		ereport(NOTICE, errmsg("reordered %lld versions of table \"%s\"",
							   (long long) run.moved, run.name));
	if (!finished)
		ereport(
			NOTICE,
			errmsg(
				"stopped reordering table \"%s\", whose history is being changed",
				run.name),
			errhint("The next call of scd2_maintain() goes on."));
}
