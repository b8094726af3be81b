/*
 * as_of.c
 *		The readers that select versions: as_of, current_view, scd2_between.
 *
 * Each is one query.  The planner puts that in the place of a typed call in
 * FROM, so the typed functions run only from a select list, ROWS FROM or WITH
 * ORDINALITY, and then run the same query.
 */
#include "postgres.h"

#include "funcapi.h"
#include "read/json.h"
#include "read/scan.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(scd2_as_of);
PG_FUNCTION_INFO_V1(scd2_as_of_support);
PG_FUNCTION_INFO_V1(scd2_as_of_by_name);
PG_FUNCTION_INFO_V1(scd2_current_view);
PG_FUNCTION_INFO_V1(scd2_current_view_support);
PG_FUNCTION_INFO_V1(scd2_current_view_by_name);
PG_FUNCTION_INFO_V1(scd2_between);
PG_FUNCTION_INFO_V1(scd2_between_support);

typedef struct JsonReader
{
	const Scd2Table *table;
	Scd2JsonShape *key;
	Scd2JsonShape *data;
	ReturnSetInfo *result;
} JsonReader;

static const Scd2Times parameters = {{"$1", "$2"}};

/*
 * The test that a version starts by some time, and the warning if the first of
 * the call's times is too early.
 *
 * Under an outer join the planner applies a condition on the other table only
 * to rows that match, and a time that is too early matches none.  So a lateral
 * call also makes the check part of the bound that it gives to the index.
 */
static char *
starts_by(const Scd2Table *table, const Scd2Times *times, const char *op,
		  const char *bound)
{
	char *check = psprintf("%s('%u'::pg_catalog.regclass, %s)",
						   scd2_extension_object("scd2_note_instant"),
						   table->relid, times->sql[0]);

	if (times->lateral)
		bound = psprintf("CASE WHEN %s THEN %s END", check, bound);
	return psprintf("%s AND %s", check,
					scd2_time_test(table, SCD2_START, op, bound));
}

/* Active versions outlast any time, in a form that the BRIN index can use. */
static char *
ends_after(const Scd2Table *table, const char *time)
{
	return scd2_time_test(table, SCD2_END, ">",
						  psprintf("LEAST(%s, %s)", time,
								   scd2_time_literal(SCD2_LAST_INSTANT)));
}

static char *
select_true_at(const Scd2Table *table, const Bitmapset *columns,
			   const Scd2Times *times)
{
	return psprintf("%s WHERE %s AND %s", scd2_select_versions(table, columns),
					starts_by(table, times, "<=", times->sql[0]),
					ends_after(table, times->sql[0]));
}

/* The columns to read for a typed call.  The role must have them all. */
static Bitmapset *
columns_read(const Scd2Table *table, const Scd2Times *times, bool tests_window)
{
	Bitmapset *columns = bms_del_members(scd2_every_column(table),
										 times->unread);

	if (tests_window)
	{
		columns = bms_add_member(columns, table->sys[SCD2_START]);
		columns = bms_add_member(columns, table->sys[SCD2_END]);
	}
	scd2_require_columns(table, columns);
	return columns;
}

static char *
as_of_query(const Scd2Table *table, const Scd2Times *times)
{
	return select_true_at(table, columns_read(table, times, true), times);
}

static char *
current_view_query(const Scd2Table *table, const Scd2Times *times)
{
	return scd2_select_active(table, columns_read(table, times, false));
}

static char *
between_query(const Scd2Table *table, const Scd2Times *times)
{
	char *since = psprintf("COALESCE(%s, '-infinity')", times->sql[0]);
	char *until = psprintf("COALESCE(%s, 'infinity')", times->sql[1]);

	return psprintf("%s WHERE %s AND %s AND %s OPERATOR(pg_catalog.<) %s",
					scd2_select_versions(table,
										 columns_read(table, times, true)),
					starts_by(table, times, "<", until),
					ends_after(table, since), since, until);
}

static void
return_row(TupleTableSlot *row, void *arg)
{
	ReturnSetInfo *result = arg;

	tuplestore_putvalues(result->setResult, result->setDesc, row->tts_values,
						 row->tts_isnull);
}

static Datum
read_typed(FunctionCallInfo fcinfo, Scd2ReaderQuery query)
{
	Scd2Table *table = scd2_typed_table_arg(fcinfo);

	scd2_scan(query(table, &parameters), &fcinfo->args[1], PG_NARGS() - 1,
			  return_row, scd2_begin_result(fcinfo));
	return (Datum) 0;
}

static void
return_json(TupleTableSlot *row, void *arg)
{
	JsonReader *reader = arg;
	Datum values[] = {
		scd2_json_object(reader->key, row),
		scd2_json_object(reader->data, row),
		TimestampTzGetDatum(scd2_row_time(reader->table, row, SCD2_START)),
		TimestampTzGetDatum(scd2_row_time(reader->table, row, SCD2_END)),
	};
	bool nulls[lengthof(values)] = {0};

	tuplestore_putvalues(reader->result->setResult, reader->result->setDesc,
						 values, nulls);
}

static Datum
read_by_name(FunctionCallInfo fcinfo, bool active)
{
	Scd2Table *table = scd2_named_table_arg(fcinfo);
	List *names = scd2_user_columns(table);
	Bitmapset *columns = bms_join(scd2_window_columns(table),
								  scd2_column_set(table, names));
	JsonReader reader = {table, scd2_json_shape(table, scd2_key_columns(table)),
						 scd2_json_shape(table, names),
						 scd2_begin_result(fcinfo)};

	scd2_require_columns(table, columns);
	scd2_scan(active ? scd2_select_active(table, columns) :
					   select_true_at(table, columns, &parameters),
			  &fcinfo->args[1], PG_NARGS() - 1, return_json, &reader);
	return (Datum) 0;
}

/* as_of(NULL::t, at) -> SETOF t */
Datum
scd2_as_of(PG_FUNCTION_ARGS)
{
	return read_typed(fcinfo, as_of_query);
}

Datum
scd2_as_of_support(PG_FUNCTION_ARGS)
{
	scd2_inline_reader((Node *) PG_GETARG_POINTER(0), as_of_query);
	PG_RETURN_POINTER(NULL);
}

/* as_of('t', at) -> (key, data, valid_from, valid_to) */
Datum
scd2_as_of_by_name(PG_FUNCTION_ARGS)
{
	return read_by_name(fcinfo, false);
}

/* current_view(NULL::t) -> SETOF t */
Datum
scd2_current_view(PG_FUNCTION_ARGS)
{
	return read_typed(fcinfo, current_view_query);
}

Datum
scd2_current_view_support(PG_FUNCTION_ARGS)
{
	scd2_inline_reader((Node *) PG_GETARG_POINTER(0), current_view_query);
	PG_RETURN_POINTER(NULL);
}

/* current_view('t') -> (key, data, valid_from, valid_to) */
Datum
scd2_current_view_by_name(PG_FUNCTION_ARGS)
{
	return read_by_name(fcinfo, true);
}

/* scd2_between(NULL::t, since, until) -> SETOF t */
Datum
scd2_between(PG_FUNCTION_ARGS)
{
	return read_typed(fcinfo, between_query);
}

Datum
scd2_between_support(PG_FUNCTION_ARGS)
{
	scd2_inline_reader((Node *) PG_GETARG_POINTER(0), between_query);
	PG_RETURN_POINTER(NULL);
}
