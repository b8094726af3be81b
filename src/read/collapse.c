/*
 * collapse.c
 *		scd2_collapse: the runs of a key's versions that agree in some columns.
 *
 * One pass of the version scan over the versions that meet the period.
 */
#include "postgres.h"

#include "read/change.h"
#include "read/instant.h"
#include "util/arguments.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(scd2_collapse);

typedef struct Collapse
{
	Scd2RowType *type;
	Scd2Period period;
	Scd2Watch watch;
	TimestampTz run_start;
	ReturnSetInfo *result;
} Collapse;

/* Return the run that ends with this version, cut to the period. */
static void
return_run(const Collapse *collapse, Scd2Version *last)
{
	Datum values[] = {
		TimestampTzGetDatum(Max(collapse->run_start, collapse->period.since)),
		TimestampTzGetDatum(Min(last->end, collapse->period.until)),
		scd2_version_value(collapse->type, last),
	};
	bool nulls[lengthof(values)] = {0};

	scd2_put_row(collapse->result, values, nulls);
}

/* End one run and start the next, unless the later version continues it. */
static void
extend_run(Scd2Version *earlier, Scd2Version *later, void *arg)
{
	Collapse *collapse = arg;

	if (earlier != NULL && later != NULL && earlier->end == later->start &&
		!scd2_any_changed(&collapse->watch, earlier, later))
		return;
	if (earlier != NULL)
		return_run(collapse, earlier);
	if (later != NULL)
		collapse->run_start = later->start;
}

/*
 * scd2_collapse(NULL::t, columns, since, until) -> (valid_from, valid_to, ...)
 */
Datum
scd2_collapse(PG_FUNCTION_ARGS)
{
	Scd2RowType *type = scd2_typed_table_arg(fcinfo, 0);
	Scd2Table *table = type->table;
	Bitmapset *watched =
		PG_ARGISNULL(1) ?
			scd2_tracked_columns(table) :
			scd2_tracked_named(table,
							   scd2_column_list_arg(fcinfo, 1, table->relid,
													"columns"));
	Bitmapset *columns = scd2_with_window(table,
										  bms_union(type->columns, watched));
	Collapse collapse = {.type = type,
						 .period = scd2_period(fcinfo->args[2],
											   fcinfo->args[3]),
						 .watch = scd2_watch(table, watched),
						 .result = scd2_begin_result(fcinfo)};

	scd2_require_columns(table, columns);
	scd2_warn_of_since(table, fcinfo->args[2]);
	if (collapse.period.since < collapse.period.until)
		scd2_scan_versions(table, columns, scd2_overlaps_sql(table),
						   collapse.period.since, collapse.period.until,
						   extend_run, &collapse);
	return (Datum) 0;
}
