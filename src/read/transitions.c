/*
 * transitions.c
 *		The inserts, updates and deletes that a table's windows imply.
 *
 * Where one version of a key ends as the next starts, there was an update.
 * Any other start is an insert and any other end a delete.  That holds only
 * if both neighbours of an instant are read, so nothing is reported at or
 * before the pruning horizon, where the earlier one may be gone.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "read/change.h"
#include "read/instant.h"
#include "read/json.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(scd2_transitions);
PG_FUNCTION_INFO_V1(scd2_transitions_by_name);

typedef struct Transitions Transitions;

struct Transitions
{
	TimestampTz since; /* inclusive */
	TimestampTz until; /* exclusive, and at most the open end */
	Scd2Watch watch;
	ReturnSetInfo *result;
	void (*report)(Transitions *self, TimestampTz at, const Scd2Version *old,
				   const Scd2Version *new);

	/* By name only.  The arrays follow watch.attrs. */
	Scd2JsonShape *key;
	FmgrInfo *printers;
	TimestampTz *set_at; /* when the current key's column got its value */
};

static bool
is_asked_for(const Transitions *self, TimestampTz at)
{
	return at >= self->since && at < self->until;
}

static void
visit_pair(const Scd2Version *earlier, const Scd2Version *later, void *arg)
{
	Transitions *self = arg;

	if (earlier != NULL && later != NULL && earlier->end == later->start)
	{
		self->report(self, later->start, earlier, later);
		return;
	}
	if (earlier != NULL)
		self->report(self, earlier->end, earlier, NULL);
	if (later != NULL)
		self->report(self, later->start, NULL, later);
}

/* Returns false if it is NULL: not every server has an infinite interval. */
static bool
time_held(TimestampTz from, TimestampTz to, Datum *interval)
{
	if (TIMESTAMP_NOT_FINITE(from))
		return false;
	*interval = DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(to),
									TimestampTzGetDatum(from));
	return true;
}

static void
report_row(Transitions *self, TimestampTz at, const Scd2Version *old,
		   const Scd2Version *new)
{
	Datum values[6] = {TimestampTzGetDatum(at)};
	bool nulls[6] = {false};

	if (!is_asked_for(self, at))
		return;
	scd2_describe_change(&self->watch, old, new, &values[1], &nulls[1]);
	nulls[5] = old == NULL || !time_held(old->start, at, &values[5]);
	tuplestore_putvalues(self->result->setResult, self->result->setDesc, values,
						 nulls);
}

/* Returns false if it is NULL. */
static bool
column_text(Transitions *self, int i, const Scd2Version *version, Datum *text)
{
	Form_pg_attribute attr = self->watch.attrs[i];
	Datum value;

	if (!scd2_column_value(attr, version, &value))
		return false;

	/* People compare with 'true', which is what a cast to text gives. */
	if (self->printers[i].fn_addr == boolout)
		*text = DirectFunctionCall1(booltext, value);
	else
		*text =
			CStringGetTextDatum(OutputFunctionCall(&self->printers[i], value));
	return true;
}

static void
report_columns(Transitions *self, TimestampTz at, const Scd2Version *old,
			   const Scd2Version *new)
{
	Datum values[7] = {(Datum) 0, TimestampTzGetDatum(at),
					   scd2_operation(&self->watch, old, new)};
	bool nulls[7] = {true};

	for (int i = 0; i < self->watch.ncolumns; i++)
	{
		bool changed = scd2_column_changed(self->watch.attrs[i], old, new);

		if (changed && is_asked_for(self, at))
		{
			if (nulls[0])
				values[0] = scd2_json_object(self->key, (new ? new : old)->row);
			values[3] = self->watch.names[i];
			nulls[0] = false;
			nulls[4] = !column_text(self, i, old, &values[4]);
			nulls[5] = !column_text(self, i, new, &values[5]);
			nulls[6] = old == NULL ||
					   !time_held(self->set_at[i], at, &values[6]);
			tuplestore_putvalues(self->result->setResult, self->result->setDesc,
								 values, nulls);
		}
		if (changed || old == NULL)
			self->set_at[i] = at;
	}
}

/* Take "since" and "until" from two arguments, the first at this position. */
static void
set_period(Transitions *self, const Scd2Table *table, FunctionCallInfo fcinfo,
		   int argno)
{
	TimestampTz horizon = table->settings.horizon;
	bool bounded = !PG_ARGISNULL(argno);

	self->since = bounded ? PG_GETARG_TIMESTAMPTZ(argno) : DT_NOBEGIN;
	self->until = SCD2_OPEN_END;
	if (!PG_ARGISNULL(argno + 1))
		self->until = Min(PG_GETARG_TIMESTAMPTZ(argno + 1), SCD2_OPEN_END);

	/* Without "since" the question is about whatever is known. */
	if (bounded || table->settings.soft_delete)
		scd2_warn_if_unknown(table, self->since);

	if (horizon != DT_NOBEGIN && self->since <= horizon)
	{
		/* The state at the horizon is known, but not the change to it. */
		if (bounded)
			scd2_warn_if_unknown(table, horizon - 1);
		self->since = horizon + 1;
	}
}

static bool
is_whole_history(const Transitions *self)
{
	return self->since == DT_NOBEGIN && self->until == SCD2_OPEN_END;
}

/* The versions that start or end in the period.  The first test is BRIN's. */
static char *
has_boundary(const Scd2Table *table)
{
	return psprintf("%s AND %s AND (%s OR %s)",
					scd2_time_test(table, SCD2_END, ">=", "$1"),
					scd2_time_test(table, SCD2_START, "<", "$2"),
					scd2_time_test(table, SCD2_START, ">=", "$1"),
					scd2_time_test(table, SCD2_END, "<", "$2"));
}

/* transitions(NULL::t, since, until) -> (changed_at, operation, ...) */
Datum
scd2_transitions(PG_FUNCTION_ARGS)
{
	Scd2Table *table = scd2_typed_table_arg(fcinfo);
	Bitmapset *columns = scd2_every_column(table);
	Transitions self = {.watch = scd2_watch(table, scd2_tracked_columns(table)),
						.result = scd2_begin_result(fcinfo),
						.report = report_row};

	scd2_require_columns(table, columns);
	set_period(&self, table, fcinfo, 1);
	scd2_scan_pairs(table, columns,
					is_whole_history(&self) ? "true" : has_boundary(table),
					self.since, self.until, visit_pair, &self);
	return (Datum) 0;
}

/* The column that "col" names, or all that are tracked. */
static Bitmapset *
columns_asked_for(const Scd2Table *table, FunctionCallInfo fcinfo)
{
	Bitmapset *tracked = scd2_tracked_columns(table);
	char *name;
	AttrNumber attnum;

	if (PG_ARGISNULL(1))
		return tracked;

	name = scd2_resolve_column(table->relid,
							   text_to_cstring(PG_GETARG_TEXT_PP(1)), "col");
	attnum = get_attnum(table->relid, name);
	if (attnum <= 0 || !bms_is_member(attnum, tracked))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("changes to column \"%s\" of table \"%s\" are not "
					   "recorded",
					   name, table->name),
				errdetail("A change to that column makes no version."),
				errhint("The view scd2_tables shows which columns are "
						"ignored, tracked and omitted."));
	return bms_make_singleton(attnum);
}

static void
prepare_columns(Transitions *self, const Scd2Table *table)
{
	self->key = scd2_json_shape(table, scd2_key_columns(table));
	self->printers = palloc(self->watch.ncolumns * sizeof(FmgrInfo));
	self->set_at = palloc0(self->watch.ncolumns * sizeof(TimestampTz));

	for (int i = 0; i < self->watch.ncolumns; i++)
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(self->watch.attrs[i]->atttypid, &function,
						  &is_varlena);
		fmgr_info(function, &self->printers[i]);
	}
}

/*
 * A column's old value may have been set many versions before the period, so
 * a key that has a boundary in the period is read from its first version.
 */
static char *
key_has_boundary(const Scd2Table *table)
{
	return psprintf(
		"EXISTS (SELECT FROM (SELECT * FROM %s v WHERE %s) b WHERE %s)",
		scd2_versions_sql(table, scd2_window_columns(table)),
		has_boundary(table), scd2_same_key_sql(table, "b", "v"));
}

/* transitions('t', col, since, until) -> (key, changed_at, operation, ...) */
Datum
scd2_transitions_by_name(PG_FUNCTION_ARGS)
{
	Scd2Table *table = scd2_named_table_arg(fcinfo);
	Bitmapset *watched = columns_asked_for(table, fcinfo);
	Bitmapset *columns = bms_union(watched, scd2_window_columns(table));
	Transitions self = {.watch = scd2_watch(table, watched),
						.result = scd2_begin_result(fcinfo),
						.report = report_columns};
	char *condition = scd2_time_test(table, SCD2_START, "<", "$2");

	scd2_require_columns(table, columns);
	prepare_columns(&self, table);
	set_period(&self, table, fcinfo, 2);
	if (!PG_ARGISNULL(2))
		condition = psprintf("%s AND %s", condition, key_has_boundary(table));
	scd2_scan_pairs(table, columns, condition, self.since, self.until,
					visit_pair, &self);
	return (Datum) 0;
}
