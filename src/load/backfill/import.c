/*
 * import.c
 *		scd2_import(): reading the history that another tool kept.
 *
 * The caller owns the table.  splice.c states the locks and snapshots, and
 * import_merge.c fits the versions in.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "load/backfill/import_merge.h"
#include "load/backfill/operation.h"
#include "load/backfill/splice_row.h"
#include "load/backfill/splice_source.h"
#include "load/backfill/splice_write.h"
#include "util/arguments.h"
#include "util/names.h"
#include "write/write.h"

/* 9999-01-01 00:00:00+00.  Every tool's open end is later, in any zone. */
#define DEFAULT_OPEN_END (SCD2_OPEN_END - 364 * USECS_PER_DAY)

enum
{
	ARG_TABLE,
	ARG_SOURCE,
	ARG_FORMAT,
	ARG_START_COLUMN,
	ARG_END_COLUMN,
	ARG_OPEN_END,
	ARG_END_GAP,
	ARG_DELETED_COLUMN,
	ARG_TIME_ZONE,
};

/* What the source's query returns ahead of the table's columns. */
enum
{
	EXTRA_START = 1,
	EXTRA_END,
	EXTRA_HAS_WINDOW,
	EXTRA_IS_INACTIVE,
	EXTRA_DELETED, /* or else one for each suspect */
};

typedef struct Format
{
	const char *name;
	const char *start_column;
	const char *end_column; /* NULL if the start column is a range */
	int64 gap;
	bool complete; /* its tables hold the open versions too */
} Format;

typedef enum FormatId
{
	FORMAT_FIVETRAN,
	FORMAT_DBT,
	FORMAT_TEMPORAL_TABLES,
	FORMAT_PERIODS,
	FORMAT_SCD2,
	FORMAT_COLUMNS,
} FormatId;

static const Format formats[] = {
	[FORMAT_FIVETRAN] = {"fivetran", "_fivetran_start", "_fivetran_end",
						 USECS_PER_SEC / 1000, true},
	[FORMAT_DBT] = {"dbt", "dbt_valid_from", "dbt_valid_to", 0, true},
	[FORMAT_TEMPORAL_TABLES] = {"temporal_tables", "sys_period", NULL, 0,
								false},
	[FORMAT_PERIODS] = {"periods", "system_time_start", "system_time_end", 0,
						false},
	[FORMAT_SCD2] = {"scd2", "_scd2_start", "_scd2_end", 0, true},
	[FORMAT_COLUMNS] = {"columns", NULL, NULL, 0, false},
};

typedef struct Request
{
	Scd2Load *load;
	Oid source;
	const Format *format; /* these three are NULL until they are resolved */
	const char *start_column;
	const char *end_column;
	const char *deleted_column; /* or NULL */
	List *suspects;				/* without that; see operation.h */
	TimestampTz open_end;
	bool open_end_given;

	Scd2Import import;
	int64 skipped;
} Request;

PG_FUNCTION_INFO_V1(scd2_import);

static const Format *
named_format(const char *word)
{
	const char *names[lengthof(formats) + 1] = {0};

	for (size_t i = 0; i < lengthof(formats); i++)
		names[i] = formats[i].name;
	return &formats[scd2_option_word("format", word, names)];
}

/* The one format whose start column the source has.  It is never a guess. */
static const Format *
recognize_format(const Request *request, const Scd2Source *source)
{
	const Format *found = NULL;
	int matches = 0;

	for (int i = 0; i < FORMAT_COLUMNS; i++)
	{
		const char *column = formats[i].start_column;

		if (request->start_column ?
				pg_strcasecmp(request->start_column, column) == 0 :
				scd2_source_find(source, column) != 0)
		{
			found = &formats[i];
			matches++;
		}
	}
	if (matches == 1)
		return found;
	if (request->start_column == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot tell the format of relation \"%s\"",
					   source->name),
				errhint("Pass format, or start_column and end_column."));
	return &formats[FORMAT_COLUMNS];
}

/* Fill in the format and the names of columns that the caller left out. */
static void
resolve_format(Request *request, const Scd2Source *source)
{
	if (request->format == NULL)
		request->format = recognize_format(request, source);
	if (request->start_column == NULL)
		request->start_column = request->format->start_column;
	if (request->end_column == NULL)
		request->end_column = request->format->end_column;
	if (request->start_column == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("format \"%s\" needs start_column",
					   request->format->name));
	if (request->deleted_column == NULL &&
		request->format == &formats[FORMAT_DBT] &&
		scd2_source_find(source, "dbt_is_deleted") != 0)
		request->deleted_column = "dbt_is_deleted";
}

/* The first three extras, from a range.  An empty one is no window. */
static List *
range_sql(const Request *request, Scd2Source *source)
{
	Oid type;
	char *range = scd2_source_column(source, request->start_column,
									 "start_column", &type);

	if (type != TSTZRANGEOID && type != TSRANGEOID && type != DATERANGEOID)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" of relation \"%s\" is not a range of times",
				   request->start_column, source->name),
			errhint("If it is a version's start, pass end_column too."));
	if (type != TSTZRANGEOID)
		scd2_load_note_time_zone(request->load);
	return list_make3(
		psprintf("CASE WHEN pg_catalog.lower_inf(%s) THEN '-infinity'"
				 " ELSE pg_catalog.lower(%s)::pg_catalog.timestamptz END",
				 range, range),
		psprintf("pg_catalog.upper(%s)::pg_catalog.timestamptz", range),
		psprintf("pg_catalog.isempty(%s) IS NOT TRUE", range));
}

/* The extras that give a row's window. */
static List *
window_sql(const Request *request, Scd2Source *source)
{
	char *start;
	char *end;

	if (request->end_column == NULL)
		return range_sql(request, source);
	start = scd2_time_extra(request->load, source, request->start_column,
							"start_column");
	end = scd2_time_extra(request->load, source, request->end_column,
						  "end_column");
	return list_make3(start, end, "true");
}

/* The extra that says whether Fivetran calls a version inactive. */
static char *
is_inactive_sql(const Request *request, Scd2Source *source)
{
	const char *flag = "_fivetran_active";
	Oid type;

	if (request->format != &formats[FORMAT_FIVETRAN] ||
		scd2_source_find(source, flag) == 0)
		return "false";
	return psprintf("%s::pg_catalog.bool IS FALSE",
					scd2_source_column(source, flag, "format", &type));
}

/* The extras that may say that a row is the record of a delete. */
static List *
deleted_sql(Request *request, Scd2Source *source)
{
	if (request->deleted_column != NULL)
		return list_make1(scd2_operation_sql(
			source, scd2_source_named(source, request->deleted_column,
									  "deleted_column")));
	request->suspects = scd2_suspect_columns(source, false);
	return scd2_suspects_sql(source, request->suspects);
}

/*
 * Is the current row the record of a delete?  That is not a version: it stands
 * where a gap is.  If only a column's name suggests so, the caller must decide.
 */
static bool
records_delete(const Request *request, const Scd2Reader *reader)
{
	char *suspect = scd2_marking_suspect(reader->source, request->suspects,
										 reader->row, EXTRA_DELETED);
	Scd2Operation operation;
	char *word;

	if (suspect != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("column \"%s\" of relation \"%s\" seems to mark deleted "
					   "rows",
					   suspect, reader->source->name),
				errhint("Pass deleted_column => %s if the key was absent "
						"during such a row, or import from a view without that "
						"column.",
						quote_literal_cstr(suspect)));
	if (request->deleted_column == NULL ||
		!scd2_row_has(reader->row, EXTRA_DELETED))
		return false;

	word = TextDatumGetCString(reader->row->tts_values[EXTRA_DELETED - 1]);
	operation = scd2_parse_operation(word, true);
	if (operation != SCD2_OP_VALUES && operation != SCD2_OP_DELETE &&
		operation != SCD2_OP_DELETE_THEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unrecognized value \"%s\" in column \"%s\" of relation "
					   "\"%s\"",
					   word, request->deleted_column, reader->source->name),
				errhint("deleted_column must hold a boolean, an operation, or "
						"the time of a delete."));
	return operation != SCD2_OP_VALUES;
}

/*
 * The latest end that is believed to be one.  dbt lets its users choose the
 * open end too, but its clock, or its zone, may run ahead of ours.
 */
static TimestampTz
latest_plausible_end(const Request *request)
{
	if (!request->open_end_given && request->format == &formats[FORMAT_COLUMNS])
		return GetCurrentTimestamp();
	if (!request->open_end_given && request->format == &formats[FORMAT_DBT])
		return GetCurrentTimestamp() + 366 * USECS_PER_DAY;
	return DT_NOEND;
}

/* Refuse an open version that is called inactive: either could be the truth. */
static void
require_active(Scd2Reader *reader, TupleTableSlot *version)
{
	if (scd2_row_flag(reader->row, EXTRA_IS_INACTIVE))
		ereport(
			ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("a version in relation \"%s\" is inactive but has no end",
				   reader->source->name),
			errdetail("%s is affected.",
					  scd2_key_phrase(reader->splice, version)),
			errhint("Import from a view that gives it one."));
}

/* The current row's end.  One past "latest" may be an unknown open end. */
static TimestampTz
version_end(const Request *request, Scd2Reader *reader, TupleTableSlot *version,
			TimestampTz latest)
{
	TupleTableSlot *extras = reader->row;
	TimestampTz end;

	if (!scd2_row_has(extras, EXTRA_END))
		return SCD2_OPEN_END;
	end = DatumGetTimestampTz(extras->tts_values[EXTRA_END - 1]);
	if (end >= request->open_end)
		return SCD2_OPEN_END;
	if (end > latest)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a version in relation \"%s\" ends in the future",
					   reader->source->name),
				errdetail("%s has one that ends at %s.",
						  scd2_key_phrase(reader->splice, version),
						  timestamptz_to_str(end)),
				errhint("Pass open_end: the time from which on an end means "
						"that the version is open."));
	return end;
}

static TimestampTz
version_start(Scd2Reader *reader, TupleTableSlot *version)
{
	TupleTableSlot *extras = reader->row;
	TimestampTz start;

	if (!scd2_row_has(extras, EXTRA_START))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a version in relation \"%s\" has no start",
					   reader->source->name),
				errdetail("%s is affected.",
						  scd2_key_phrase(reader->splice, version)),
				errhint("Import from a view that gives it one; '-infinity' "
						"will do."));
	start = DatumGetTimestampTz(extras->tts_values[EXTRA_START - 1]);
	if (!TIMESTAMP_IS_NOBEGIN(start))
		scd2_check_time(start);
	return start;
}

/* Add the current row to the splice.  Returns false if it is no version. */
static bool
read_version(Request *request, Scd2Reader *reader, TupleTableSlot *version,
			 TimestampTz latest)
{
	Scd2Splice *splice = reader->splice;
	TimestampTz start;
	TimestampTz end;

	if (!scd2_row_flag(reader->row, EXTRA_HAS_WINDOW) ||
		records_delete(request, reader))
		return false;
	(void) scd2_reader_convert(reader, version, false);
	start = version_start(reader, version);
	end = version_end(request, reader, version, latest);

	/* An empty window, unlike an overlap, is no fault wherever it lies. */
	if (end + request->import.gap == start)
		return false;
	if (end == SCD2_OPEN_END)
	{
		require_active(reader, version);
		request->import.lacks_active = false;
	}
	scd2_row_set_time(splice, version, SCD2_START, start);
	scd2_row_set_time(splice, version, SCD2_END, end);
	scd2_sort_add(splice, splice->rows, version, SCD2_ROW_IMPORTED, start);
	return true;
}

static void
read_versions(Request *request, Scd2Reader *reader)
{
	Scd2Splice *splice = reader->splice;
	TupleTableSlot *version = scd2_splice_row(splice);
	TimestampTz latest = latest_plausible_end(request);

	while (scd2_reader_next(reader))
	{
		MemoryContext old =
			MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);

		if (!read_version(request, reader, version, latest))
			request->import.unchanged++;
		MemoryContextSwitchTo(old);
	}
}

/* Let the table's history begin no later than its earliest version. */
static void
move_beginning(const Scd2Table *table, TimestampTz earliest)
{
	Scd2Settings settings = scd2_read_settings(&table->link);

	if (earliest >= settings.beginning)
		return;
	settings.beginning = earliest;
	scd2_write_settings(&table->link, &settings);
}

static void
report_vanished(const Scd2Table *table, int64 count)
{
	if (count > 0)
		ereport(NOTICE,
				errmsg_plural("closed %lld open version whose key was not in "
							  "table \"%s\" when its history began",
							  "closed %lld open versions whose keys were not "
							  "in table \"%s\" when its history began",
							  count, (long long) count, table->name),
				errdetail("That was at %s.",
						  timestamptz_to_str(table->settings.beginning)));
}

static void
run_import(void *arg)
{
	Request *request = arg;
	Scd2Import *import = &request->import;
	Scd2Splice *splice = scd2_splice_begin(request->load);
	const Scd2Table *table = splice->table;
	Scd2Source *source = scd2_source_open(request->source, table);
	List *extras;

	resolve_format(request, source);
	import->source_name = source->name;
	import->lacks_active = !request->format->complete;
	import->earliest = DT_NOEND;
	if (import->gap < 0)
		import->gap = request->format->gap;
	if (scd2_has_name(scd2_user_columns(table), request->start_column))
		import->own_start = get_attnum(table->relid, request->start_column);

	extras = window_sql(request, source);
	extras = lappend(extras, is_inactive_sql(request, source));
	extras = list_concat(extras, deleted_sql(request, source));
	read_versions(request, scd2_reader_start(splice, source, extras));
	scd2_source_report_missing(source, request->load);
	scd2_merge_import(splice, import);
	scd2_splice_write(splice);
	move_beginning(table, import->earliest);

	report_vanished(table, import->vanished);
	request->skipped = splice->erased + splice->pruned;
	scd2_splice_end(splice);
}

static int64
gap_microseconds(const Interval *gap)
{
	if (gap->month != 0 || gap->day < 0 || gap->day > 1 || gap->time < 0 ||
		gap->time > USECS_PER_DAY - gap->day * USECS_PER_DAY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("end_gap must be between zero and one day"));
	return gap->day * USECS_PER_DAY + gap->time;
}

static Datum
result_row(FunctionCallInfo fcinfo, const Request *request)
{
	Datum values[] = {
		Int64GetDatum(request->import.imported),
		Int64GetDatum(request->import.joined),
		Int64GetDatum(request->import.unchanged),
		Int64GetDatum(request->skipped),
	};
	bool nulls[lengthof(values)] = {0};

	return scd2_result_row(fcinfo, values, nulls, lengthof(values));
}

Datum
scd2_import(PG_FUNCTION_ARGS)
{
	Request request = {.open_end = DEFAULT_OPEN_END, .import.gap = -1};

	scd2_require_arg(fcinfo, ARG_TABLE, "tbl");
	scd2_require_arg(fcinfo, ARG_SOURCE, "source");
	request.source = PG_GETARG_OID(ARG_SOURCE);
	if (!PG_ARGISNULL(ARG_FORMAT))
		request.format =
			named_format(text_to_cstring(PG_GETARG_TEXT_PP(ARG_FORMAT)));
	request.start_column = scd2_name_arg(fcinfo, ARG_START_COLUMN);
	request.end_column = scd2_name_arg(fcinfo, ARG_END_COLUMN);
	request.deleted_column = scd2_name_arg(fcinfo, ARG_DELETED_COLUMN);
	request.open_end_given = !PG_ARGISNULL(ARG_OPEN_END);
	if (request.open_end_given)
		request.open_end = Min(PG_GETARG_TIMESTAMPTZ(ARG_OPEN_END),
							   DEFAULT_OPEN_END);
	if (!PG_ARGISNULL(ARG_END_GAP))
		request.import.gap =
			gap_microseconds(PG_GETARG_INTERVAL_P(ARG_END_GAP));

	PreventCommandIfReadOnly("scd2_import()");
	request.load = scd2_load_begin("import", PG_GETARG_OID(ARG_TABLE));
	request.load->time_zone = scd2_time_zone_arg(fcinfo, ARG_TIME_ZONE);
	(void) scd2_load_claim(request.load, true);
	scd2_load_run(request.load, run_import, &request, false);
	scd2_load_finish(request.load);
	return result_row(fcinfo, &request);
}
