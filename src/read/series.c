/*
 * series.c
 *		scd2_series: a table's state at the end of each period.
 *
 * The periods' boundaries are computed first.  Each version is then read once,
 * in any order, and a binary search finds the periods that end within it.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "read/calendar.h"
#include "read/instant.h"
#include "read/scan.h"
#include "util/names.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(scd2_series);

/* Eleven years of hours, but not a year of '1 m', which is minutes. */
#define MAX_PERIODS 100000

typedef struct Series
{
	const Scd2Table *table;
	TupleDesc type;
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
						   series->table->name, MAX_PERIODS),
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

static void
repeat_version(TupleTableSlot *row, void *arg)
{
	Series *series = arg;
	int first =
		first_period_ending_from(series,
								 scd2_row_time(series->table, row, SCD2_START));
	int beyond = first_period_ending_from(series, scd2_row_time(series->table,
																row, SCD2_END));
	Datum values[2];
	bool nulls[2] = {false};

	if (first >= beyond)
		return;

	values[1] = scd2_row_value(series->type, row);
	for (int period = first; period < beyond; period++)
	{
		CHECK_FOR_INTERRUPTS();
		values[0] = TimestampTzGetDatum(series->starts[period]);
		tuplestore_putvalues(series->result->setResult, series->result->setDesc,
							 values, nulls);
	}
}

/* scd2_series(NULL::t, since, until, step, time_zone) -> (period_start, ...) */
Datum
scd2_series(PG_FUNCTION_ARGS)
{
	Scd2Table *table = scd2_typed_table_arg(fcinfo);
	Bitmapset *columns = scd2_every_column(table);
	TimestampTz since = finite_time_arg(fcinfo, 1, "since");
	TimestampTz until = finite_time_arg(fcinfo, 2, "until");
	Interval *step = step_arg(fcinfo, 3);
	text *zone = PG_ARGISNULL(4) ? NULL : PG_GETARG_TEXT_PP(4);
	Series series = {.table = table,
					 .type = scd2_row_type(table),
					 .result = scd2_begin_result(fcinfo)};

	scd2_require_columns(table, columns);
	scd2_check_zone(zone);
	if (step->time == 0)
		scd2_warn_of_other_midnight(since, zone);
	find_periods(&series, since, until, step, zone);
	if (series.nperiods == 0)
		return (Datum) 0;

	scd2_warn_if_unknown(table, last_instant(&series, 0));
	scd2_scan_period(psprintf("%s WHERE %s AND %s",
							  scd2_select_versions(table, columns),
							  scd2_time_test(table, SCD2_END, ">", "$1"),
							  scd2_time_test(table, SCD2_START, "<=", "$2")),
					 last_instant(&series, 0),
					 last_instant(&series, series.nperiods - 1), repeat_version,
					 &series);
	return (Datum) 0;
}
