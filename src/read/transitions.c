/*
 * transitions.c
 *		transitions(): the inserts, updates and deletes of one table.
 *
 * The functions here compute their whole result, as every function in FROM
 * must.  Where it can, the planner uses plan/stream.c instead, which feeds the
 * same code one version at a time.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "read/json.h"
#include "read/transitions.h"
#include "table/match.h"
#include "util/arguments.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(scd2_transitions);
PG_FUNCTION_INFO_V1(scd2_transitions_by_name);

#define MATCH_PARAM 3

typedef struct Transitions
{
	Scd2TransitionsCall call;
	Scd2Period period;
	Scd2Watch watch;
	Scd2TransitionCallback callback;
	void *arg;

	/* By name only.  The arrays follow watch.attrs. */
	Scd2JsonShape *key;
	FmgrInfo *printers;
	TimestampTz *set_at; /* when the current key's column got its value */
} Transitions;

static inline bool
is_used(const Scd2TransitionsCall *call, int output)
{
	return (call->unused & (1 << output)) == 0;
}

/* Is the change in the period, and does its old or its new row match? */
static inline bool
is_asked_for(const Transitions *self, TimestampTz at, const Scd2Version *old,
			 const Scd2Version *new)
{
	return scd2_in_period(&self->period, at) &&
		   ((old != NULL && old->flag) || (new != NULL &&new->flag));
}

/* Return a row that is all NULLs. */
static inline Scd2Transition
empty_row(void)
{
	Scd2Transition row = {0};

	memset(row.nulls, true, sizeof(row.nulls));
	return row;
}

static inline void
set_output(Scd2Transition *row, int output, Datum value)
{
	row->values[output] = value;
	row->nulls[output] = false;
}

/* Set held_for, unless it is infinite: not every server has such intervals. */
static void
set_time_held(Scd2Transition *row, int output, TimestampTz from, TimestampTz to)
{
	if (!TIMESTAMP_NOT_FINITE(from))
		set_output(row, output,
				   DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(to),
									   TimestampTzGetDatum(from)));
}

/* Report a change as one row of the typed form. */
static void
report_typed(TimestampTz at, Scd2Version *old, Scd2Version *new, void *arg)
{
	Transitions *self = arg;
	const Scd2TransitionsCall *call = &self->call;
	Scd2Transition row = empty_row();

	if (!is_asked_for(self, at, old, new))
		return;
	set_output(&row, SCD2_TYPED_CHANGED_AT, TimestampTzGetDatum(at));
	set_output(&row, SCD2_TYPED_OPERATION,
			   scd2_operation(&self->watch, old, new));
	if (is_used(call, SCD2_TYPED_CHANGED_COLUMNS))
		set_output(&row, SCD2_TYPED_CHANGED_COLUMNS,
				   scd2_changed_columns(&self->watch, old, new));
	if (old != NULL && is_used(call, SCD2_TYPED_OLD_ROW))
		set_output(&row, SCD2_TYPED_OLD_ROW,
				   scd2_version_value(call->type, old));
	if (new != NULL && is_used(call, SCD2_TYPED_NEW_ROW))
		set_output(&row, SCD2_TYPED_NEW_ROW,
				   scd2_version_value(call->type, new));
	if (old != NULL && is_used(call, SCD2_TYPED_HELD_FOR))
		set_time_held(&row, SCD2_TYPED_HELD_FOR, old->start, at);
	self->callback(&row, self->arg);
}

/* Set an output to the text of a version's i-th watched column. */
static void
set_column_text(Transitions *self, Scd2Transition *row, int output, int i,
				const Scd2Version *version)
{
	Datum value;

	if (!is_used(&self->call, output) ||
		!scd2_column_value(self->watch.attrs[i], version, &value))
		return;

	/* People compare with 'true', which is what a cast to text gives. */
	if (self->printers[i].fn_addr == boolout)
		set_output(row, output, DirectFunctionCall1(booltext, value));
	else
		set_output(row, output,
				   CStringGetTextDatum(
					   OutputFunctionCall(&self->printers[i], value)));
}

/* Report a change as a row for each watched column that it changed. */
static void
report_by_name(TimestampTz at, Scd2Version *old, Scd2Version *new, void *arg)
{
	Transitions *self = arg;
	Scd2Transition shared = empty_row();

	set_output(&shared, SCD2_NAMED_CHANGED_AT, TimestampTzGetDatum(at));
	set_output(&shared, SCD2_NAMED_OPERATION,
			   scd2_operation(&self->watch, old, new));
	for (int i = 0; i < self->watch.ncolumns; i++)
	{
		bool changed = scd2_column_changed(self->watch.attrs[i], old, new);

		if (changed && is_asked_for(self, at, old, new))
		{
			Scd2Transition row;

			if (shared.nulls[SCD2_NAMED_KEY] &&
				is_used(&self->call, SCD2_NAMED_KEY))
				set_output(&shared, SCD2_NAMED_KEY,
						   scd2_json_object(self->key, (new ? new : old)->row));
			row = shared;
			set_output(&row, SCD2_NAMED_COLUMN_NAME, self->watch.names[i]);
			set_column_text(self, &row, SCD2_NAMED_OLD_VALUE, i, old);
			set_column_text(self, &row, SCD2_NAMED_NEW_VALUE, i, new);
			if (old != NULL && is_used(&self->call, SCD2_NAMED_HELD_FOR))
				set_time_held(&row, SCD2_NAMED_HELD_FOR, self->set_at[i], at);
			self->callback(&row, self->arg);
		}
		if (changed || old == NULL)
			self->set_at[i] = at;
	}
}

static void
visit_typed(Scd2Version *earlier, Scd2Version *later, void *arg)
{
	scd2_report_changes(earlier, later, report_typed, arg);
}

static void
visit_by_name(Scd2Version *earlier, Scd2Version *later, void *arg)
{
	scd2_report_changes(earlier, later, report_by_name, arg);
}

/* Set up the fields that only a call by name needs. */
static void
prepare_by_name(Transitions *self, const Scd2Table *table)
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

Scd2VersionScan *
scd2_begin_transitions(const Scd2TransitionsCall *call,
					   Scd2TransitionCallback callback, void *arg)
{
	Transitions *self = palloc0(sizeof(Transitions));
	Scd2VersionScan *scan =
		scd2_begin_versions(call->table, call->columns,
							call->type != NULL ? visit_typed : visit_by_name,
							self);

	self->call = *call;
	self->period = scd2_period_of_changes(call->table, call->since,
										  call->until);
	self->watch = scd2_watch(call->table, call->watched);
	self->callback = callback;
	self->arg = arg;
	if (call->type == NULL)
		prepare_by_name(self, call->table);
	scan->flagged = call->match != NULL;
	return scan;
}

/* The key, the start, the end, and the columns that "match" names. */
static Bitmapset *
columns_tested(const Scd2TransitionsCall *call)
{
	List *matched = scd2_match_columns(call->table, call->match);

	return scd2_with_window(call->table, scd2_column_set(call->table, matched));
}

void
scd2_choose_columns(Scd2TransitionsCall *call, const char *col)
{
	const Scd2Table *table = call->table;

	if (col == NULL)
		call->watched = scd2_tracked_columns(table);
	else
		call->watched = scd2_tracked_named(
			table, list_make1(scd2_resolve_column(table->relid, col, "col")));
	call->columns = bms_union(columns_tested(call), call->watched);
	if (call->type != NULL)
		call->columns = bms_add_members(call->columns, call->type->columns);
}

void
scd2_narrow_columns(Scd2TransitionsCall *call, const Bitmapset *fields)
{
	if (!is_used(call, SCD2_TYPED_CHANGED_COLUMNS))
		call->watched = NULL;
	call->columns = bms_union(columns_tested(call), call->watched);
	for (int i = 0; i < call->type->desc->natts; i++)
	{
		AttrNumber attnum = call->type->attnums[i];

		if (attnum != InvalidAttrNumber && bms_is_member(i + 1, fields))
			call->columns = bms_add_member(call->columns, attnum);
	}
}

/* A condition: some version of v's key meets this condition on "v". */
static char *
key_has_version(const Scd2TransitionsCall *call, const char *condition)
{
	return psprintf(
		"EXISTS (SELECT FROM (SELECT * FROM %s v WHERE %s) b WHERE %s)",
		scd2_versions_sql(call->table, columns_tested(call)), condition,
		scd2_same_key_sql(call->table, "b", "v"));
}

/*
 * The typed form needs the versions that start or end in the period.  By name,
 * held_for may reach many versions further back, so a key that has such a
 * version is read from its first.
 *
 * The neighbor of a version that matches is needed too.  It has the same key,
 * so "match" can filter on key columns directly; on others it selects keys.
 */
char *
scd2_transitions_sql(const Scd2TransitionsCall *call)
{
	const Scd2Table *table = call->table;
	char *until = psprintf("LEAST($2, %s)", scd2_time_literal(SCD2_OPEN_END));
	char *in_period = "true";
	char *matches = scd2_match_sql(table, call->match, MATCH_PARAM, "v", false);
	char *key_matches = scd2_match_sql(table, call->match, MATCH_PARAM, "v",
									   true);
	bool reaches_back = call->type == NULL && !call->since.isnull &&
						is_used(call, SCD2_NAMED_HELD_FOR);
	List *tests = list_make1(key_matches);

	if (!call->since.isnull || !call->until.isnull)
		in_period = scd2_has_boundary_sql(table, "COALESCE($1, '-infinity')",
										  until);
	tests = lappend(tests, reaches_back ?
							   scd2_time_test(table, SCD2_START, "<", until) :
							   in_period);
	if (reaches_back || strcmp(matches, key_matches) != 0)
		tests = lappend(tests,
						key_has_version(call, psprintf("%s AND %s", in_period,
													   matches)));

	return scd2_version_query(table, call->columns,
							  call->match != NULL ? list_make1(matches) : NIL,
							  scd2_concat(tests, " AND "), NIL);
}

static void
store_transition(Scd2Transition *row, void *result)
{
	scd2_put_row(result, row->values, row->nulls);
}

/*
 * Compute a call's whole result.  Its arguments from "since" on are at argno.
 */
static Datum
return_transitions(FunctionCallInfo fcinfo, Scd2TransitionsCall *call,
				   const char *col, int argno)
{
	Scd2SqlOptions options = {0};
	Scd2VersionScan *scan;

	call->since = fcinfo->args[argno];
	call->until = fcinfo->args[argno + 1];
	if (scd2_has_arg(fcinfo, argno + 2))
		call->match = PG_GETARG_JSONB_P(argno + 2);
	scd2_choose_columns(call, col);
	scd2_require_columns(call->table, call->columns);

	scd2_add_param(&options, TIMESTAMPTZOID, call->since.value,
				   call->since.isnull);
	scd2_add_param(&options, TIMESTAMPTZOID, call->until.value,
				   call->until.isnull);
	scd2_add_param(&options, JSONBOID, JsonbPGetDatum(call->match),
				   call->match == NULL);
	scan = scd2_begin_transitions(call, store_transition,
								  scd2_begin_result(fcinfo));
	scd2_execute_each(&options, scd2_transitions_sql(call), scd2_add_version,
					  scan);
	scd2_end_versions(scan);
	return (Datum) 0;
}

/* transitions(NULL::t, since, until, match) -> (changed_at, operation, ...) */
Datum
scd2_transitions(PG_FUNCTION_ARGS)
{
	Scd2RowType *type = scd2_typed_table_arg(fcinfo, 0);
	Scd2TransitionsCall call = {type->table, type};

	return return_transitions(fcinfo, &call, NULL, 1);
}

/* transitions('t', col, since, until, match) -> (key, changed_at, ...) */
Datum
scd2_transitions_by_name(PG_FUNCTION_ARGS)
{
	Scd2TransitionsCall call = {scd2_named_table_arg(fcinfo)};
	char *col = PG_ARGISNULL(1) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(1));

	return return_transitions(fcinfo, &call, col, 2);
}
