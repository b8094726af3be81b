/*
 * series.c
 *		scd2_series: a table's state at the end of each period.
 *
 * The periods' boundaries are computed first.  Each version is then read once,
 * in any order, and a binary search finds the periods that end within it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "read/calendar.h"
#include "read/instant.h"
#include "read/versions.h"
#include "util/arguments.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(scd2_series);

/* Eleven years of hours, but not a year of '1 m', which is minutes. */
#define MAX_PERIODS 100000

typedef struct Series
{
	Scd2RowType *type;
	Scd2VersionScan *scan;
	int nperiods;
	TimestampTz *starts; /* of each period, and of the one after the last */
	ReturnSetInfo *result;
} Series;

static TimestampTz
finite_time_arg(FunctionCallInfo fcinfo, int argno, const char *name)
{
	scd2_require_arg(fcinfo, argno, name);
	if (TIMESTAMP_NOT_FINITE(PG_GETARG_TIMESTAMPTZ(argno)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" of a series must be finite", name));
	return PG_GETARG_TIMESTAMPTZ(argno);
}

static Interval *
step_arg(FunctionCallInfo fcinfo, int argno)
{
	Interval *step;

	scd2_require_arg(fcinfo, argno, "step");
	step = PG_GETARG_INTERVAL_P(argno);
	if (step->month < 0 || step->day < 0 || step->time < 0 ||
		(step->month == 0 && step->day == 0 && step->time == 0) ||
		!DatumGetBool(
			DirectFunctionCall1(interval_finite, IntervalPGetDatum(step))))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"step\" of a series must be positive and finite"),
				errhint("Use a step such as '1 day', '1 week' or '1 month'."));
	return step;
}

/* Fill in the periods: one for each step that starts before "until". */
static void
find_periods(Series *series, TimestampTz since, TimestampTz until,
			 const Interval *step, text *zone)
{
	int room = 64;

	series->starts = palloc(room * sizeof(TimestampTz));
	series->starts[0] = since;

	for (int count = 1; series->starts[series->nperiods] < until; count++)
	{
		TimestampTz next = scd2_add_steps(since, step, count, zone);

		CHECK_FOR_INTERRUPTS();
		if (count > MAX_PERIODS)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("series over table \"%s\" has more than %d periods",
						   series->type->table->name, MAX_PERIODS),
					errhint("Use a longer step or a shorter range."));

		/* A zone that crosses the date line may skip a whole day. */
		if (next <= series->starts[series->nperiods])
			continue;

		if (++series->nperiods == room)
		{
			room *= 2;
			series->starts = repalloc(series->starts,
									  room * sizeof(TimestampTz));
		}
		series->starts[series->nperiods] = next;
	}
}

/* The instant whose state stands for a period. */
static TimestampTz
last_instant(const Series *series, int period)
{
	return Min(series->starts[period + 1] - 1, SCD2_LAST_INSTANT);
}

/*
 * Return the first period whose last instant is at or after this time, or the
 * number of periods if there is none.
 */
static int
first_period_ending_from(const Series *series, TimestampTz time)
{
	int low = 0;
	int high = series->nperiods;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (last_instant(series, middle) < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Return a version once for each period that ends while it is true. */
static void
repeat_version(TupleTableSlot *row, void *arg)
{
	Series *series = arg;
	Scd2Version *version = scd2_keep_version(series->scan, row);
	int first = first_period_ending_from(series, version->start);
	int beyond = first_period_ending_from(series, version->end);
	Datum values[2];
	bool nulls[2] = {false};

	if (first >= beyond)
		return;

	values[1] = scd2_version_value(series->type, version);
	for (int period = first; period < beyond; period++)
	{
		CHECK_FOR_INTERRUPTS();
		values[0] = TimestampTzGetDatum(series->starts[period]);
		scd2_put_row(series->result, values, nulls);
	}
}

/* scd2_series(NULL::t, since, until, step, time_zone) -> (period_start, ...) */
Datum
scd2_series(PG_FUNCTION_ARGS)
{
	Scd2RowType *type = scd2_typed_table_arg(fcinfo, 0);
	Scd2Table *table = type->table;
	Bitmapset *columns = scd2_with_window(table, type->columns);
	TimestampTz since = finite_time_arg(fcinfo, 1, "since");
	TimestampTz until = finite_time_arg(fcinfo, 2, "until");
	Interval *step = step_arg(fcinfo, 3);
	text *zone = PG_ARGISNULL(4) ? NULL : PG_GETARG_TEXT_PP(4);
	Series series = {.type = type,
					 .scan = scd2_begin_versions(table, columns, NULL, NULL),
					 .result = scd2_begin_result(fcinfo)};
	Scd2SqlOptions options;

	scd2_require_columns(table, columns);
	scd2_check_zone(zone);
	if (step->time == 0)
		scd2_warn_of_other_midnight(since, zone);
	find_periods(&series, since, until, step, zone);
	if (series.nperiods == 0)
		return (Datum) 0;

	scd2_warn_if_unknown(table, last_instant(&series, 0));
	options = scd2_two_times(last_instant(&series, 0),
							 last_instant(&series, series.nperiods - 1) + 1);
	scd2_execute_each(&options,
					  psprintf("SELECT * FROM %s v WHERE %s",
							   scd2_versions_sql(table, columns),
							   scd2_overlaps_sql(table)),
					  repeat_version, &series);
	return (Datum) 0;
}
