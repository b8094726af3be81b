/*
 * diff.c
 *		scd2_diff: the net change between two instants.
 *
 * Only versions that are true at exactly one of the instants are read.  So a
 * key has at most two, and the one from the earlier instant comes first.
 */
#include "postgres.h"

#include "funcapi.h"
#include "read/change.h"
#include "read/instant.h"
#include "util/names.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(scd2_diff);

typedef struct Diff
{
	TimestampTz early; /* the earlier instant */
	bool backward;	   /* it is "until" */
	Scd2Watch watch;
	ReturnSetInfo *result;
} Diff;

static void
compare_pair(const Scd2Version *earlier, const Scd2Version *later, void *arg)
{
	Diff *diff = arg;
	Datum values[4];
	bool nulls[4];
	int changed;

	/* A version lacks a partner only on the side of the other instant. */
	if (earlier == NULL && later->start <= diff->early)
		return;
	if (later == NULL && earlier->start > diff->early)
		return;

	changed =
		scd2_describe_change(&diff->watch, diff->backward ? later : earlier,
							 diff->backward ? earlier : later, values, nulls);
	if (changed > 0 || earlier == NULL || later == NULL)
		tuplestore_putvalues(diff->result->setResult, diff->result->setDesc,
							 values, nulls);
}

/* Of the versions that meet the period, those that cover just one end. */
static char *
true_at_one(const Scd2Table *table)
{
	return psprintf("%s AND %s AND ((%s AND %s) OR (%s AND %s))",
					scd2_time_test(table, SCD2_END, ">", "$1"),
					scd2_time_test(table, SCD2_START, "<=", "$2"),
					scd2_time_test(table, SCD2_START, "<=", "$1"),
					scd2_time_test(table, SCD2_END, "<=", "$2"),
					scd2_time_test(table, SCD2_START, ">", "$1"),
					scd2_time_test(table, SCD2_END, ">", "$2"));
}

/* scd2_diff(NULL::t, since, until) -> (operation, changed_columns, ...) */
Datum
scd2_diff(PG_FUNCTION_ARGS)
{
	Scd2Table *table = scd2_typed_table_arg(fcinfo);
	Bitmapset *columns = scd2_every_column(table);
	TimestampTz since;
	TimestampTz until = SCD2_LAST_INSTANT;
	Diff diff;

	scd2_require_columns(table, columns);
	scd2_require_arg(fcinfo, 1, "since");
	since = Min(PG_GETARG_TIMESTAMPTZ(1), SCD2_LAST_INSTANT);
	if (!PG_ARGISNULL(2))
		until = Min(PG_GETARG_TIMESTAMPTZ(2), SCD2_LAST_INSTANT);

	diff.early = Min(since, until);
	diff.backward = until < since;
	diff.watch = scd2_watch(table, scd2_tracked_columns(table));
	diff.result = scd2_begin_result(fcinfo);

	scd2_warn_if_unknown(table, diff.early);
	scd2_scan_pairs(table, columns, true_at_one(table), diff.early,
					Max(since, until), compare_pair, &diff);
	return (Datum) 0;
}
