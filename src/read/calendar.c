/*
 * calendar.c
 *		Days and months in a time zone.
 *
 * A day or a month ends one microsecond before the next begins, so that
 * scd2_end_of_day() and scd2_series() agree.
 */
#include "postgres.h"

#include "read/calendar.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(scd2_end_of_day);

/* The local time in a zone at an instant. */
static Timestamp
wall_clock(TimestampTz instant, text *zone)
{
	Datum value = TimestampTzGetDatum(instant);

	return DatumGetTimestamp(
		zone == NULL ? DirectFunctionCall1(timestamptz_timestamp, value) :
					   DirectFunctionCall2(timestamptz_zone,
										   PointerGetDatum(zone), value));
}

/* The instant at which a zone has this local time. */
static TimestampTz
instant_of(Timestamp local, text *zone)
{
	Datum value = TimestampGetDatum(local);

	return DatumGetTimestampTz(
		zone == NULL ?
			DirectFunctionCall1(timestamp_timestamptz, value) :
			DirectFunctionCall2(timestamp_zone, PointerGetDatum(zone), value));
}

/*
 * The first instant at which a zone has this local time. Where clocks go back
 * from 01:00 to 00:00, midnight comes twice and the server picks the second,
 * but the day begins at the first.
 */
static TimestampTz
first_instant_of(Timestamp local, text *zone)
{
	TimestampTz instant = instant_of(local, zone);
	TimestampTz just_before = instant_of(local - 1, zone);

	return Min(instant, just_before + 1);
}

void
scd2_check_zone(text *zone)
{
	(void) wall_clock(0, zone);
}

/* A bare date is read in the session's zone, which is seldom what was meant. */
void
scd2_warn_of_other_midnight(TimestampTz since, text *zone)
{
	if (wall_clock(since, NULL) % USECS_PER_DAY == 0 &&
		wall_clock(since, zone) % USECS_PER_DAY != 0)
		ereport(
			WARNING,
			errmsg("periods do not start at midnight in time zone \"%s\"",
				   text_to_cstring(zone)),
			errdetail(
				"The first starts at midnight in the session's time zone."),
			errhint(
				"Give the bounds as timestamp '2026-01-01' AT TIME ZONE %s.",
				quote_literal_cstr(text_to_cstring(zone))));
}

/* Add an interval so many times, as if in a zone without clock changes. */
static Timestamp
add_times(Timestamp from, Interval step, int count)
{
	Datum product = DirectFunctionCall2(interval_mul, IntervalPGetDatum(&step),
										Float8GetDatum(count));

	return DatumGetTimestamp(DirectFunctionCall2(timestamp_pl_interval,
												 TimestampGetDatum(from),
												 product));
}

/* As in the server's own arithmetic, hours are elapsed time and days not. */
TimestampTz
scd2_add_steps(TimestampTz from, const Interval *step, int count, text *zone)
{
	Interval days = {.month = step->month, .day = step->day};
	Interval hours = {.time = step->time};

	if (days.month != 0 || days.day != 0)
		from = first_instant_of(add_times(wall_clock(from, zone), days, count),
								zone);
	return add_times(from, hours, count);
}

/* scd2_end_of_day(day date, time_zone text) -> timestamptz */
Datum
scd2_end_of_day(PG_FUNCTION_ARGS)
{
	text *zone = PG_ARGISNULL(1) ? NULL : PG_GETARG_TEXT_PP(1);
	Timestamp midnight;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	midnight = DatumGetTimestamp(
		DirectFunctionCall1(date_timestamp, PG_GETARG_DATUM(0)));
	if (TIMESTAMP_NOT_FINITE(midnight))
		PG_RETURN_TIMESTAMPTZ(midnight);

	midnight = add_times(midnight, (Interval){.day = 1}, 1);
	PG_RETURN_TIMESTAMPTZ(first_instant_of(midnight, zone) - 1);
}
