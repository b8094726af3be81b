/*
 * as_of.c
 *		The readers that select versions: as_of, current_view, scd2_between.
 *
 * Each is one query.  The planner puts that in the place of a typed call in
 * FROM, so the typed functions run only from a select list, ROWS FROM or WITH
 * ORDINALITY, and then run the same query.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "read/as_of.h"
#include "read/json.h"
#include "table/match.h"
#include "table/shards.h"
#include "util/arguments.h"
#include "util/names.h"
#include "utils/lsyscache.h"

PG_FUNCTION_INFO_V1(scd2_as_of);
PG_FUNCTION_INFO_V1(scd2_as_of_by_name);
PG_FUNCTION_INFO_V1(scd2_current_view);
PG_FUNCTION_INFO_V1(scd2_current_view_by_name);
PG_FUNCTION_INFO_V1(scd2_between);

typedef struct JsonReader
{
	const Scd2Table *table;
	Scd2JsonShape *key;
	Scd2JsonShape *data;
	ReturnSetInfo *result;
} JsonReader;

/*
 * A condition: "v" starts by a bound.  It also gives the warning if the first
 * of the call's times is too early.
 *
 * Under an outer join the planner applies a condition on the other table only
 * to rows that match, and a time that is too early matches none.  So a lateral
 * call also makes the check part of the bound that it gives to the index.
 */
static char *
starts_by(const Scd2ReaderCall *call, const char *op, const char *bound)
{
	const Scd2Table *table = call->type->table;
	char *check = psprintf("%s('%u'::pg_catalog.regclass, %s)",
						   scd2_extension_object("scd2_note_instant"),
						   table->relid, call->times[0]);

	if (call->lateral)
		bound = psprintf("CASE WHEN %s THEN %s END", check, bound);
	return psprintf("%s AND %s", check,
					scd2_time_test(table, SCD2_START, op, bound));
}

/*
 * A condition: "v" ends after a time.  An active version does so even for
 * 'infinity', which is said in a form that the BRIN index can use.
 */
static char *
ends_after(const Scd2ReaderCall *call, const char *time)
{
	return scd2_time_test(call->type->table, SCD2_END, ">",
						  psprintf("%s(%s, %s)",
								   scd2_earlier_sql(call->type->table), time,
								   scd2_time_literal(SCD2_LAST_INSTANT)));
}

/* Check the role's rights, and return the call's SELECT of all versions. */
static char *
select_versions(const Scd2ReaderCall *call)
{
	const Scd2Table *table = call->type->table;
	Bitmapset *columns = bms_copy(call->columns);

	columns = bms_add_member(columns, table->sys[SCD2_START]);
	columns = bms_add_member(columns, table->sys[SCD2_END]);
	scd2_require_columns(table, columns);
	return scd2_select_versions(call->type, columns);
}

char *
scd2_as_of_query(const Scd2ReaderCall *call)
{
	return psprintf("%s WHERE %s AND %s", select_versions(call),
					starts_by(call, "<=", call->times[0]),
					ends_after(call, call->times[0]));
}

char *
scd2_current_view_query(const Scd2ReaderCall *call)
{
	scd2_require_columns(call->type->table, call->columns);
	return scd2_select_active(call->type, call->columns);
}

char *
scd2_between_query(const Scd2ReaderCall *call)
{
	char *since = psprintf("COALESCE(%s, '-infinity')", call->times[0]);
	char *until = psprintf("COALESCE(%s, 'infinity')", call->times[1]);

	return psprintf("%s WHERE %s AND %s AND %s" SQL_LT "%s",
					select_versions(call), starts_by(call, "<", until),
					ends_after(call, since), since, until);
}

/*
 * Pass the function's second argument, and those after it, as the call's times.
 */
static Scd2SqlOptions
bind_times(FunctionCallInfo fcinfo, int ntimes, Scd2ReaderCall *call)
{
	/* A reader that names no time reads the connection's. */
	Scd2SqlOptions options = {.travels = ntimes == 0};

	for (int i = 0; i < ntimes; i++)
		call->times[i] = scd2_add_param(&options, TIMESTAMPTZOID,
										PG_GETARG_DATUM(i + 1),
										PG_ARGISNULL(i + 1));
	return options;
}

static void
return_row(TupleTableSlot *row, void *result)
{
	scd2_put_row(result, row->tts_values, row->tts_isnull);
}

/* Compute the result of a typed call that the planner has left in place. */
static Datum
read_typed(FunctionCallInfo fcinfo, int ntimes, Scd2ReaderQuery query)
{
	Scd2RowType *type = scd2_typed_table_arg(fcinfo, 0);
	Scd2ReaderCall call = {type, type->columns};
	Scd2SqlOptions options = bind_times(fcinfo, ntimes, &call);

	scd2_execute_each(&options, query(&call), return_row,
					  scd2_begin_result(fcinfo));
	return (Datum) 0;
}

static void
return_json(TupleTableSlot *row, void *arg)
{
	JsonReader *reader = arg;
	Datum values[] = {
		scd2_json_object(reader->key, row),
		scd2_json_object(reader->data, row),
		row->tts_values[reader->table->sys[SCD2_START] - 1],
		row->tts_values[reader->table->sys[SCD2_END] - 1],
	};
	bool nulls[lengthof(values)] = {0};

	scd2_put_row(reader->result, values, nulls);
}

/* Compute the result of a call by name.  Only as_of has a "match". */
static Datum
read_by_name(FunctionCallInfo fcinfo, int ntimes, Scd2ReaderQuery query,
			 Jsonb *match)
{
	Scd2Table *table = scd2_named_table_arg(fcinfo);
	List *names = scd2_user_columns(table);
	List *needed = list_concat(scd2_match_columns(table, match), names);
	Scd2ReaderCall call = {scd2_row_type(table, get_rel_type_id(table->relid)),
						   scd2_with_window(table,
											scd2_column_set(table, needed))};
	Scd2SqlOptions options = bind_times(fcinfo, ntimes, &call);
	JsonReader reader = {table, scd2_json_shape(table, scd2_key_columns(table)),
						 scd2_json_shape(table, names),
						 scd2_begin_result(fcinfo)};
	char *sql = query(&call);

	if (match != NULL)
	{
		scd2_add_param(&options, JSONBOID, JsonbPGetDatum(match), false);
		sql = psprintf("%s AND %s", sql,
					   scd2_match_sql(table, match, ntimes + 1, "v", false));
	}
	scd2_execute_each(&options, sql, return_json, &reader);
	return (Datum) 0;
}

/* as_of(NULL::t, at) -> SETOF t */
Datum
scd2_as_of(PG_FUNCTION_ARGS)
{
	return read_typed(fcinfo, 1, scd2_as_of_query);
}

/* as_of('t', at, match) -> (key, data, valid_from, valid_to) */
Datum
scd2_as_of_by_name(PG_FUNCTION_ARGS)
{
	return read_by_name(fcinfo, 1, scd2_as_of_query,
						scd2_has_arg(fcinfo, 2) ? PG_GETARG_JSONB_P(2) : NULL);
}

/* current_view(NULL::t) -> SETOF t */
Datum
scd2_current_view(PG_FUNCTION_ARGS)
{
	return read_typed(fcinfo, 0, scd2_current_view_query);
}

/* current_view('t') -> (key, data, valid_from, valid_to) */
Datum
scd2_current_view_by_name(PG_FUNCTION_ARGS)
{
	return read_by_name(fcinfo, 0, scd2_current_view_query, NULL);
}

/* scd2_between(NULL::t, since, until) -> SETOF t */
Datum
scd2_between(PG_FUNCTION_ARGS)
{
	return read_typed(fcinfo, 2, scd2_between_query);
}
