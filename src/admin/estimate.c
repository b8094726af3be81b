/*
 * estimate.c
 *		scd2_estimate(): what history would cost a table.
 *
 * Rows and widths come from a sample, read as the table's owner for a caller
 * who may read it all.  Rates come from the server's cumulative statistics.
 * Nothing is locked beyond AccessShareLock.
 */
#include "postgres.h"

#include <math.h>
#include <sys/stat.h>

#include "access/table.h"
#include "catalog/pg_type.h"
#include "common/relpath.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "admin/query.h"
#include "compat.h"
#include "schema/dependents.h"
#include "table/destination.h"
#include "table/recognize.h"
#include "util/arguments.h"
#include "util/names.h"
#include "util/sql.h"

#define SAMPLE_PAGES 2000

/* The true number of rows is taken to be at least this share of the sampled. */
#define SAMPLE_MARGIN 0.9

/* Statistics younger than this miss the day's batch jobs. */
#define MIN_DAYS 1.0

/* What enabling adds to a row: system columns, and a key if it has none. */
#define SYSTEM_COLUMN_BYTES 32
#define GENERATED_KEY_BYTES 40

/* Entries arrive all over the archive's index, which leaves pages this full. */
#define INDEX_DENSITY 0.7

/* A column whose values are stored in this many bytes, on average, is large. */
#define LARGE_VALUE_BYTES 1000

/* Shares of all writes, and multiples of the table, that call for advice. */
#define APPEND_ONLY_SHARE 0.01
#define RELOAD_MULTIPLE 3.0
#define HEAVY_GROWTH 3.0

typedef struct Estimate
{
	Oid relid;
	List *heaps;
	List *key;
	bool enabled; /* in history mode already */
	List *omitted;
	List *unbounded; /* the names of the columns of variable length */

	double rows;
	double row_bytes;
	double key_bytes;
	double omitted_bytes;
	List *large; /* advice on each large column */

	TimestampTz since;
	bool since_given;
	double days;
	double inserts; /* these three are totals since then */
	double updates;
	double deletes;
} Estimate;

enum
{
	COL_ROWS,
	COL_ROW_BYTES,
	COL_STATS_SINCE,
	COL_INSERTS, /* from here to COL_GROWTH, NULL without statistics */
	COL_UPDATES,
	COL_DELETES,
	COL_VERSIONS,
	COL_BYTES,
	COL_GROWTH,
	COL_ADVICE,
	COL_READERS,
	NUM_COLUMNS,
};

PG_FUNCTION_INFO_V1(scd2_estimate);

/*
 * Check and lock the table, and note its key and the heaps that hold its rows.
 */
static void
describe(Estimate *estimate)
{
	Oid relid = estimate->relid;
	Scd2Table *table;
	Relation rel;

	scd2_require_read_all(relid);
	LockRelationOid(relid, AccessShareLock);
	scd2_require_read_all(relid);
	if (get_rel_relkind(relid) != RELKIND_RELATION &&
		get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table", get_rel_name(relid)));
	scd2_refuse_archive_or_partition(relid);

	rel = table_open(relid, NoLock);
	if (rel->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("temporary table \"%s\" cannot keep history",
					   RelationGetRelationName(rel)));
	table = OidIsValid(scd2_destination_of(relid)) ?
				scd2_table_open_damaged(relid, AccessShareLock) :
				scd2_table_lookup(relid);
	estimate->enabled = table != NULL;
	estimate->key = table != NULL && table->damage == NULL ?
						scd2_key_columns(table) :
						scd2_primary_key(rel, NULL);
	estimate->omitted = table != NULL ? table->settings.omit : NIL;
	estimate->heaps = scd2_live_heaps(relid, AccessShareLock);
	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(rel), i);

		if (!attr->attisdropped && attr->attlen == -1 &&
			attr->attgenerated != ATTRIBUTE_GENERATED_VIRTUAL)
			estimate->unbounded = lappend(estimate->unbounded,
										  pstrdup(NameStr(attr->attname)));
	}
	table_close(rel, NoLock);
}

static double
number_at(const List *texts, int position)
{
	return strtod(list_nth(texts, position), NULL);
}

static double
count_pages(const List *heaps)
{
	double pages = 0;
	ListCell *cell;

	foreach(cell, heaps)
	{
		Relation heap = table_open(lfirst_oid(cell), NoLock);

		pages += RelationGetNumberOfBlocks(heap);
		table_close(heap, NoLock);
	}
	return pages;
}

/* Take account of a column whose values have this mean size, as stored. */
static void
weigh_column(Estimate *estimate, const char *name, double bytes)
{
	if (scd2_has_name(estimate->omitted, name))
		estimate->omitted_bytes += bytes;
	else if (bytes >= LARGE_VALUE_BYTES)
		estimate->large = lappend(
			estimate->large,
			psprintf(
				"Column %s takes %.0f%% of a row, %.1f kB, and each version holds a copy even if it did not change. "
				"Omit it, or move it to a table of its own.",
				quote_identifier(name),
				Min(100 * bytes / estimate->row_bytes, 100), bytes / 1024));
}

/*
 * Measure the number and the width of rows from a sample of pages.  The
 * planner's figures are stale until the next ANALYZE.
 */
static void
sample_rows(Estimate *estimate)
{
	double share = SAMPLE_PAGES /
				   Max(count_pages(estimate->heaps), SAMPLE_PAGES);
	List *widths = list_make1("");
	List *found;
	ListCell *cell;

	foreach(cell, estimate->unbounded)
		widths = lappend(
			widths,
			psprintf("coalesce(avg(coalesce(pg_column_size(t.%s), 0)), 0)",
					 quote_identifier(lfirst(cell))));
	found = scd2_sql_list(
		"SELECT unnest(ARRAY[count(*),"
		" coalesce(avg(pg_column_size(t.*)), 0),"
		" coalesce(avg(pg_column_size(ROW(%s)) - pg_column_size(ROW())), 0)%s])"
		" FROM %s%s t TABLESAMPLE SYSTEM (%.9f) REPEATABLE (0)",
		scd2_columns_sql("t", estimate->key), scd2_concat(widths, ", "),
		get_rel_relkind(estimate->relid) == RELKIND_RELATION ? "ONLY " : "",
		scd2_qualified_name(estimate->relid), 100 * share);

	estimate->rows = rint(number_at(found, 0) / share);
	estimate->row_bytes = number_at(found, 1);
	estimate->key_bytes = number_at(found, 2);
	foreach(cell, estimate->unbounded)
		weigh_column(estimate, lfirst(cell),
					 number_at(found, 3 + foreach_current_index(cell)));
}

/*
 * Return a counter of the cumulative statistics, plus what this session has yet
 * to report: it does so only once it has been idle for a while.
 */
static double
count_of(Oid heap, PGFunction reported, PGFunction unreported)
{
	return DatumGetInt64(
			   DirectFunctionCall1(reported, ObjectIdGetDatum(heap))) +
		   DatumGetInt64(
			   DirectFunctionCall1(unreported, ObjectIdGetDatum(heap)));
}

static void
count_writes(Estimate *estimate)
{
	ListCell *cell;

	foreach(cell, estimate->heaps)
	{
		Oid heap = lfirst_oid(cell);

		estimate->inserts += count_of(heap, pg_stat_get_tuples_inserted,
									  pg_stat_get_xact_tuples_inserted);
		estimate->updates += count_of(heap, pg_stat_get_tuples_updated,
									  pg_stat_get_xact_tuples_updated);
		estimate->deletes += count_of(heap, pg_stat_get_tuples_deleted,
									  pg_stat_get_xact_tuples_deleted);
	}
}

/*
 * Return the earliest time at which a table's counters can have begun.
 *
 * The server does not record that.  It was no earlier than the database's
 * creation, its last reset, or the last loss of all statistics, as after a
 * crash, which resets the cluster's own counters too.
 */
static TimestampTz
statistics_start(void)
{
	PgStat_StatDBEntry *database = pgstat_fetch_stat_dbentry(MyDatabaseId);
	TimestampTz start = database != NULL ? database->stat_reset_timestamp : 0;
	TimestampTz archiver = pgstat_fetch_stat_archiver()->stat_reset_timestamp;
	TimestampTz bgwriter = pgstat_fetch_stat_bgwriter()->stat_reset_timestamp;
	struct stat file;

	start = Max(start, Min(archiver, bgwriter));
	if (stat(psprintf("%s/PG_VERSION",
					  GetDatabasePath(MyDatabaseId, MyDatabaseTableSpace)),
			 &file) == 0)
		start = Max(start, time_t_to_timestamptz(file.st_mtime));
	return start;
}

/* Do the statistics cover enough time to give rates? */
static bool
has_rates(const Estimate *estimate)
{
	return pgstat_track_counts && !RecoveryInProgress() &&
		   estimate->days >= MIN_DAYS;
}

/* Each update or delete puts one version in the archive. */
static double
versions_per_month(const Estimate *estimate)
{
	return (estimate->updates + estimate->deletes) / estimate->days *
		   DAYS_PER_MONTH;
}

/* The space that a version takes in the archive and its primary key. */
static double
bytes_per_version(const Estimate *estimate)
{
	double row = estimate->row_bytes - estimate->omitted_bytes;
	double key = estimate->key ? estimate->key_bytes : GENERATED_KEY_BYTES;

	if (!estimate->enabled)
		row += SYSTEM_COLUMN_BYTES +
			   (estimate->key ? 0 : GENERATED_KEY_BYTES + sizeof(int64));
	return MAXALIGN((Size) row) + sizeof(ItemIdData) +
		   (sizeof(IndexTupleData) + MAXALIGN((Size) key) +
			sizeof(TimestampTz) + sizeof(ItemIdData)) /
			   INDEX_DENSITY;
}

/* Say why there are no rates. */
static char *
advice_on_statistics(const Estimate *estimate)
{
	if (!pgstat_track_counts)
		return "The server does not count writes, because track_counts is "
			   "off, so it cannot tell how often rows change.";
	if (RecoveryInProgress())
		return "A standby does not count writes. Ask on the primary.";
	return psprintf(
		"The statistics are too young to tell how often rows change: they "
		"cover less than a day, with %.0f inserts, %.0f updates and %.0f deletes. Ask again after a typical day or week.",
		estimate->inserts, estimate->updates, estimate->deletes);
}

/* Say what the rates mean for the table as a candidate for history. */
static char *
advice_on_writes(const Estimate *estimate)
{
	double changes = estimate->updates + estimate->deletes;
	double growth = versions_per_month(estimate) / Max(estimate->rows, 1);

	if (changes + estimate->inserts == 0)
		return "No writes have been counted. History would cost almost "
			   "nothing.";
	if (estimate->inserts > RELOAD_MULTIPLE * estimate->rows &&
		estimate->inserts > estimate->updates)
		return "Far more rows have been inserted than remain. If the table is "
			   "reloaded, each time in one transaction, only the differences "
			   "make versions, which the statistics cannot show. If it is a "
			   "queue or a rolling log, it is a poor candidate: history would "
			   "keep every deleted row.";
	if (changes <= APPEND_ONLY_SHARE * estimate->inserts)
		return "Rows are added but hardly ever changed. An append-only log is "
			   "a poor candidate: it is its own history.";
	if (growth > HEAVY_GROWTH)
		return psprintf("Rows change often: history would grow by %.1f times "
						"the table a month. Ignore the columns that change "
						"most, or set a retention.",
						growth);
	return psprintf("A good candidate: history would grow by %.2f times the "
					"table a month.",
					growth);
}

/* Return the column "advice", a line for each point. */
static char *
advise(const Estimate *estimate, const List *readers)
{
	List *lines = list_make1(has_rates(estimate) ?
								 advice_on_writes(estimate) :
								 advice_on_statistics(estimate));

	if (has_rates(estimate) && !estimate->since_given &&
		estimate->inserts > 0 &&
		estimate->inserts >= SAMPLE_MARGIN * estimate->rows)
		lines = lappend(
			lines,
			"All its rows were inserted within the period. If the table is younger than that, "
			"these rates are too low: give its creation time as \"since\".");
	lines = list_concat(lines, estimate->large);
	if (estimate->enabled)
		lines = lappend(lines, "The table is in history mode already; "
							   "scd2_usage() has its real figures.");
	else if (estimate->key == NIL)
		lines = lappend(lines, "The table has no primary key. Give "
							   "scd2_enable() a key if it has a unique one.");
	if (!estimate->enabled && readers != NIL &&
		get_rel_relkind(estimate->relid) == RELKIND_RELATION)
		lines = lappend(lines, "Other objects read the table. With layout => "
							   "'split' they all go on seeing active rows "
							   "only.");
	return scd2_concat(lines, "\n");
}

static Datum
text_array(const List *strings)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext,
											 false);
	ListCell *cell;

	foreach(cell, strings)
		accumArrayResult(array, CStringGetTextDatum(lfirst(cell)), false,
						 TEXTOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

/* A number as a numeric, rounded to so many decimal places. */
static Datum
rounded(double value, int digits)
{
	return DirectFunctionCall2(numeric_round,
							   DirectFunctionCall1(float8_numeric,
												   Float8GetDatum(value)),
							   Int32GetDatum(digits));
}

static void
fill_rates(const Estimate *estimate, Datum *values)
{
	double versions = versions_per_month(estimate);

	values[COL_INSERTS] = rounded(estimate->inserts / estimate->days, 1);
	values[COL_UPDATES] = rounded(estimate->updates / estimate->days, 1);
	values[COL_DELETES] = rounded(estimate->deletes / estimate->days, 1);
	values[COL_VERSIONS] = Int64GetDatum((int64) rint(versions));
	values[COL_BYTES] =
		Int64GetDatum((int64) rint(versions * bytes_per_version(estimate)));
	values[COL_GROWTH] = rounded(versions / Max(estimate->rows, 1), 2);
}

static Datum
result_row(FunctionCallInfo fcinfo, const Estimate *estimate)
{
	List *readers = scd2_readers_of(estimate->relid);
	Datum values[NUM_COLUMNS] = {0};
	bool nulls[NUM_COLUMNS] = {0};

	values[COL_ROWS] = Int64GetDatum((int64) estimate->rows);
	values[COL_ROW_BYTES] = Int32GetDatum((int32) rint(estimate->row_bytes));
	values[COL_STATS_SINCE] = TimestampTzGetDatum(estimate->since);
	values[COL_ADVICE] = CStringGetTextDatum(advise(estimate, readers));
	values[COL_READERS] = text_array(readers);

	if (has_rates(estimate))
		fill_rates(estimate, values);
	for (int column = COL_INSERTS; column <= COL_GROWTH; column++)
		nulls[column] = !has_rates(estimate);

	/* An empty table has no width to measure, and no size to grow by. */
	if (estimate->rows == 0)
		nulls[COL_ROW_BYTES] = nulls[COL_BYTES] = nulls[COL_GROWTH] = true;

	return scd2_result_row(fcinfo, values, nulls, lengthof(values));
}

/* scd2_estimate(tbl, since) -> one row of figures and advice */
Datum
scd2_estimate(PG_FUNCTION_ARGS)
{
	Estimate estimate = {0};
	Scd2SavedRole saved;

	scd2_require_arg(fcinfo, 0, "tbl");
	estimate.relid = PG_GETARG_OID(0);
	estimate.since_given = !PG_ARGISNULL(1);
	estimate.since = estimate.since_given ? PG_GETARG_TIMESTAMPTZ(1) :
											statistics_start();
	if (TIMESTAMP_NOT_FINITE(estimate.since))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("since must be a finite time"));
	estimate.days = ((double) GetCurrentTransactionStartTimestamp() -
					 (double) estimate.since) /
					USECS_PER_DAY;

	describe(&estimate);
	count_writes(&estimate);
	scd2_enter_role(scd2_relation_owner(estimate.relid), &saved);
	sample_rows(&estimate);
	scd2_leave_role(&saved);
	PG_RETURN_DATUM(result_row(fcinfo, &estimate));
}
