/*
 * request.c
 *		The arguments of scd2_sync(): reading them, and writing them out again.
 */
#include "postgres.h"

#include <math.h>

#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/timestamp.h"

#include "load/call.h"
#include "load/sync/sync.h"
#include "table/match.h"
#include "util/arguments.h"
#include "write/write.h"

enum
{
	ARG_TARGET,
	ARG_SOURCE,
	ARG_KEY,
	ARG_UPDATED_AT,
	ARG_CHECK_COLUMNS,
	ARG_HARD_DELETES,
	ARG_AT,
	ARG_MAX_DELETE_RATIO,
	ARG_ON_SCHEMA_CHANGE,
	ARG_DRY_RUN,
	ARG_ON_ERROR,
	ARG_RESTATE,
	ARG_MATCH,
	ARG_TIME_ZONE,
};

static const char *const hard_deletes_words[] = {"invalidate", "ignore",
												 "new_record", NULL};
static const char *const schema_change_words[] = {"follow", "fail", "ignore",
												  NULL};

static List *
columns_arg(FunctionCallInfo fcinfo, int argno, const char *option)
{
	if (PG_ARGISNULL(argno))
		return NIL;
	return scd2_written_names(fcinfo, argno, PG_GETARG_OID(ARG_SOURCE), option);
}

static double
ratio_arg(FunctionCallInfo fcinfo)
{
	double ratio;

	if (PG_ARGISNULL(ARG_MAX_DELETE_RATIO))
		return -1;
	ratio = PG_GETARG_FLOAT8(ARG_MAX_DELETE_RATIO);
	if (isnan(ratio) || ratio < 0 || ratio > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"max_delete_ratio\" must be between 0 and 1"));
	return ratio;
}

Scd2SyncRequest
scd2_sync_read_request(FunctionCallInfo fcinfo)
{
	Scd2SyncRequest request = {.at = DT_NOBEGIN};

	scd2_require_arg(fcinfo, ARG_TARGET, "target");
	scd2_require_arg(fcinfo, ARG_SOURCE, "source");
	scd2_require_arg(fcinfo, ARG_DRY_RUN, "dry_run");

	request.target = text_to_cstring(PG_GETARG_TEXT_PP(ARG_TARGET));
	request.source = PG_GETARG_OID(ARG_SOURCE);
	request.key = columns_arg(fcinfo, ARG_KEY, "key");
	request.updated_at = scd2_name_arg(fcinfo, ARG_UPDATED_AT);
	request.check_columns = columns_arg(fcinfo, ARG_CHECK_COLUMNS,
										"check_columns");
	request.hard_deletes = scd2_word_arg(fcinfo, ARG_HARD_DELETES,
										 "hard_deletes", hard_deletes_words);
	request.max_delete_ratio = ratio_arg(fcinfo);
	request.on_schema_change = scd2_word_arg(fcinfo, ARG_ON_SCHEMA_CHANGE,
											 "on_schema_change",
											 schema_change_words);
	request.dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	request.log_errors = scd2_logs_errors(fcinfo, ARG_ON_ERROR);
	request.restate = scd2_has_arg(fcinfo, ARG_RESTATE) &&
					  PG_GETARG_BOOL(ARG_RESTATE);
	request.time_zone = scd2_time_zone_arg(fcinfo, ARG_TIME_ZONE);

	if (!PG_ARGISNULL(ARG_AT))
	{
		request.at = PG_GETARG_TIMESTAMPTZ(ARG_AT);
		scd2_check_time(request.at);
	}
	if (scd2_has_arg(fcinfo, ARG_MATCH))
	{
		request.match = PG_GETARG_JSONB_P(ARG_MATCH);
		(void) scd2_fields(request.match, "match", 0); /* checks its form */
	}
	return request;
}

/* Append "name => 'value'", unless the value is NULL. */
static void
append_argument(StringInfo sql, const char *name, const char *value)
{
	if (value != NULL)
		appendStringInfo(sql, ", %s => %s", name, quote_literal_cstr(value));
}

/* The table exists, so the key need not be repeated. */
char *
scd2_sync_restate_sql(const Scd2SyncRequest *request, TimestampTz at)
{
	StringInfo sql = makeStringInfo();
	Datum source = DirectFunctionCall1(regclassout,
									   ObjectIdGetDatum(request->source));
	List *checked = NIL;
	ListCell *cell;

	appendStringInfo(sql, "SELECT * FROM scd2_sync(%s, %s",
					 quote_literal_cstr(request->target),
					 quote_literal_cstr(DatumGetCString(source)));
	append_argument(sql, "updated_at", request->updated_at);
	foreach(cell, request->check_columns)
		checked = lappend(checked, quote_literal_cstr(lfirst(cell)));
	if (checked != NIL)
		appendStringInfo(sql, ", check_columns => ARRAY[%s]",
						 scd2_concat(checked, ", "));
	if (request->hard_deletes != SCD2_DELETES_INVALIDATE)
		append_argument(sql, "hard_deletes",
						hard_deletes_words[request->hard_deletes]);
	if (request->max_delete_ratio >= 0)
		append_argument(sql, "max_delete_ratio",
						float8out_internal(request->max_delete_ratio));
	if (request->on_schema_change != SCD2_SCHEMA_FOLLOW)
		append_argument(sql, "on_schema_change",
						schema_change_words[request->on_schema_change]);
	if (request->match != NULL)
		append_argument(sql, "match",
						JsonbToCString(NULL, &request->match->root, 0));
	append_argument(sql, "time_zone", request->time_zone);
	append_argument(sql, "at", scd2_time_text(at));
	appendStringInfo(sql, "%s, restate => true);",
					 request->dry_run ? ", dry_run => true" : "");
	return sql->data;
}
