/*
 * diff.c
 *		scd2_diff: the net change between two instants.
 *
 * Only versions that are true at exactly one of the instants are read.  So a
 * key has at most two, and the one from the earlier instant comes first.
 */
#include "postgres.h"

#include "read/change.h"
#include "read/instant.h"
#include "util/arguments.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(scd2_diff);

typedef struct Diff
{
	TimestampTz early; /* the earlier instant */
	bool backward;	   /* it is "until" */
	Scd2RowType *type;
	Scd2Watch watch;
	ReturnSetInfo *result;
} Diff;

/* Return a row for a key, if it differs between the two instants. */
static void
compare_neighbors(Scd2Version *earlier, Scd2Version *later, void *arg)
{
	Diff *diff = arg;
	Scd2Version *old = diff->backward ? later : earlier;
	Scd2Version *new = diff->backward ? earlier : later;
	Datum values[4] = {scd2_operation(&diff->watch, old, new)};
	bool nulls[4] = {false, false, old == NULL, new == NULL};

	Assert(earlier != NULL || later != NULL);

	/* No version comes before the earlier instant's, or after the later's. */
	if (earlier == NULL && later->start <= diff->early)
		return;
	if (later == NULL && earlier->start > diff->early)
		return;
	if (old != NULL && new != NULL && !scd2_any_changed(&diff->watch, old, new))
		return;

	values[1] = scd2_changed_columns(&diff->watch, old, new);
	if (old != NULL)
		values[2] = scd2_version_value(diff->type, old);
	if (new != NULL)
		values[3] = scd2_version_value(diff->type, new);
	scd2_put_row(diff->result, values, nulls);
}

/* A condition: "v" is true at $1 or at the later $2, but not at both. */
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
	Scd2RowType *type = scd2_typed_table_arg(fcinfo, 0);
	Scd2Table *table = type->table;
	Bitmapset *tracked = scd2_tracked_columns(table);
	Bitmapset *columns = scd2_with_window(table,
										  bms_union(type->columns, tracked));
	TimestampTz since;
	TimestampTz until = SCD2_LAST_INSTANT;
	Diff diff = {.type = type};

	scd2_require_columns(table, columns);
	scd2_require_arg(fcinfo, 1, "since");
	since = Min(PG_GETARG_TIMESTAMPTZ(1), SCD2_LAST_INSTANT);
	if (!PG_ARGISNULL(2))
		until = Min(PG_GETARG_TIMESTAMPTZ(2), SCD2_LAST_INSTANT);

	diff.early = Min(since, until);
	diff.backward = until < since;
	diff.watch = scd2_watch(table, tracked);
	diff.result = scd2_begin_result(fcinfo);

	scd2_warn_if_unknown(table, diff.early);
	scd2_scan_versions(table, columns, true_at_one(table), diff.early,
					   Max(since, until), compare_neighbors, &diff);
	return (Datum) 0;
}
