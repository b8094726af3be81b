/*
 * csv.c
 *		scd2_csv(): the rows of a CSV file, as people and spreadsheets save it.
 *
 * Nothing is guessed.  The header says where each column is.  A value such as
 * 03/04/2024 is read as the arguments say, or else in the one way that fits all
 * the file's other values; if there is none, it is an error.
 *
 * Rights: only the relation's row type is used, so none is needed.
 *
 * Memory: the text, one record, and a work_mem of the result.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "util/arguments.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "load/csv/header.h"
#include "load/csv/values.h"
#include "schema/generated.h"
#include "table/destination.h"
#include "util/role.h"

#define MAX_MEGABYTES 256
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum
{
	ARG_ROW_TYPE,
	ARG_CONTENT,
	ARG_DELIMITER,
	ARG_DATE_ORDER,
	ARG_DECIMAL_MARK,
};

/* A column of the result that the file has. */
typedef struct Column
{
	int field; /* from 0 */
	Scd2ValueReader value;
} Column;

typedef struct Csv
{
	Scd2CsvHeader header;
	Scd2CsvReader *reader;
	Column *columns;
	int ncolumns;
	Scd2Notations notations[SCD2_VALUE_OTHER];
	bool surveyed; /* every value has been asked which notations it fits */
	int width;	   /* of the first row, in fields; 0 before it */
	int first_line;
	const Column *current; /* for an error's context, or NULL */
	MemoryContext row_context;
} Csv;

PG_FUNCTION_INFO_V1(scd2_csv);

/*
 * The arguments.
 */

static Relation
open_row_type(FunctionCallInfo fcinfo)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, ARG_ROW_TYPE);
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("type %s is not the row type of a table or view",
					   format_type_be(type)),
				errhint("Write the first argument as NULL::table_name."));
	return relation_open(relid, AccessShareLock);
}

static text *
content_arg(FunctionCallInfo fcinfo)
{
	scd2_require_arg(fcinfo, ARG_CONTENT, "content");
	if (toast_raw_datum_size(PG_GETARG_DATUM(ARG_CONTENT)) - VARHDRSZ >
		(Size) MAX_MEGABYTES * 1024 * 1024)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the file is larger than %d MB", MAX_MEGABYTES),
			errhint(
				"Load it with COPY and the options (FORMAT csv, HEADER MATCH)."));
	return PG_GETARG_TEXT_PP(ARG_CONTENT);
}

/* '\0' if there is none. */
static char
delimiter_arg(FunctionCallInfo fcinfo)
{
	char *delimiter;

	if (PG_ARGISNULL(ARG_DELIMITER))
		return '\0';
	delimiter = text_to_cstring(PG_GETARG_TEXT_PP(ARG_DELIMITER));
	if (strcmp(delimiter, "\\t") == 0)
		return '\t';
	if (strlen(delimiter) != 1 || IS_HIGHBIT_SET(delimiter[0]) ||
		strchr("\"\r\n", delimiter[0]))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for \"delimiter\": \"%s\"", delimiter),
			errhint(
				"Pass one ASCII character, other than a double quote or a line end."));
	return delimiter[0];
}

/*
 * An argument that names one of the notations, which are listed in bit order.
 */
static Scd2Notations
notation_arg(FunctionCallInfo fcinfo, int argno, const char *option,
			 const char *const *words, int all)
{
	if (PG_ARGISNULL(argno))
		return (Scd2Notations){.possible = all};
	return (Scd2Notations){.possible = 1 << scd2_word_arg(fcinfo, argno, option,
														  words),
						   .given = true};
}

static void
read_notation_args(FunctionCallInfo fcinfo, Csv *csv)
{
	static const char *const marks[] = {".", ",", NULL};
	static const char *const orders[] = {[DATEORDER_YMD] = "YMD",
										 [DATEORDER_DMY] = "DMY",
										 [DATEORDER_MDY] = "MDY",
										 NULL};

	csv->notations[SCD2_VALUE_NUMBER] = notation_arg(fcinfo, ARG_DECIMAL_MARK,
													 "decimal_mark", marks,
													 SCD2_ANY_DECIMAL_MARK);
	csv->notations[SCD2_VALUE_DATE] = notation_arg(fcinfo, ARG_DATE_ORDER,
												   "date_order", orders,
												   SCD2_ANY_DATE_ORDER);
}

/*
 * The columns.
 */

/*
 * Find the settings of a history-mode table by its name, a view's or a
 * source's.
 */
static bool
find_settings(Oid relid, Scd2Settings *settings)
{
	Scd2Link link;

	if (!scd2_link_of_table(relid, &link) && !scd2_link_of_view(relid, &link) &&
		!scd2_link_of_table(scd2_destination_of(relid), &link))
		return false;
	*settings = scd2_read_settings(&link);
	return true;
}

/*
 * The names of the relation's columns.  The first "required" of them are those
 * that a file must have: all but generated and system columns.
 */
static List *
wanted_names(Relation rel, const Scd2Settings *settings, int *required)
{
	List *names = NIL;
	List *optional = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(rel), i);
		char *name = pstrdup(NameStr(attr->attname));

		if (attr->attisdropped)
			continue;
		if (attr->attgenerated ||
			(settings && scd2_is_sys_name(settings, name)))
			optional = lappend(optional, name);
		else
			names = lappend(names, name);
	}
	*required = list_length(names);
	if (names == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" has no columns to read",
					   RelationGetRelationName(rel)));
	return list_concat(names, optional);
}

/* Prepare to read the columns that the header has, and name those left over. */
static void
prepare_columns(Csv *csv, Relation rel, const List *wanted, TupleDesc desc)
{
	List *unused = list_copy(csv->header.cells);
	ListCell *cell;

	csv->columns = palloc(list_length(wanted) * sizeof(Column));
	foreach(cell, wanted)
	{
		int field = csv->header.fields[foreach_current_index(cell)] - 1;
		AttrNumber attnum = get_attnum(RelationGetRelid(rel), lfirst(cell));
		Column *column = &csv->columns[csv->ncolumns];

		if (field < 0)
			continue;
		csv->ncolumns++;
		column->field = field;
		scd2_value_reader(&column->value, TupleDescAttr(desc, attnum - 1));
		lfirst(list_nth_cell(unused, field)) = "";
	}

	foreach(cell, unused)
		if (*(char *) lfirst(cell) == '\0')
			unused = foreach_delete_current(unused, cell);
	if (unused != NIL)
		ereport(NOTICE,
				errmsg("columns of the file that \"%s\" lacks are not read: %s",
					   RelationGetRelationName(rel),
					   scd2_quoted_names(unused)));
}

/*
 * The rows.
 */

/*
 * Refuse a row whose fields may have shifted or been cut off.  Empty ones may
 * follow the last column, if every row has as many.
 */
static void
check_width(Csv *csv)
{
	const Scd2CsvReader *reader = csv->reader;
	int named = list_length(csv->header.cells);
	int filled = reader->nfields;
	bool fits_header;

	while (reader->fields[filled - 1] == NULL)
		filled--;
	fits_header = filled <= named && named <= reader->nfields;
	if (fits_header && csv->width == 0)
	{
		csv->width = reader->nfields;
		csv->first_line = reader->place.line;
	}
	if (!fits_header || reader->nfields != csv->width)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg_plural("line %d has %d field, but line %d has %d",
							  "line %d has %d fields, but line %d has %d",
							  reader->nfields, reader->place.line,
							  reader->nfields,
							  fits_header ? csv->first_line : csv->header.line,
							  fits_header ? csv->width : named),
				errhint("Put a value that contains the delimiter in double "
						"quotes, and remove any line that is not a row."));
}

/* Is this the header again, as in files that were joined? */
static bool
repeats_header(const Csv *csv)
{
	const Scd2CsvReader *reader = csv->reader;
	ListCell *cell;

	if (list_length(csv->header.cells) < 2 ||
		reader->nfields < list_length(csv->header.cells))
		return false;
	foreach(cell, csv->header.cells)
	{
		const char *field = reader->fields[foreach_current_index(cell)];

		if (strcmp(field ? field : "", lfirst(cell)) != 0)
			return false;
	}
	return true;
}

static bool
next_row(Csv *csv)
{
	csv->current = NULL;
	while (scd2_csv_next(csv->reader))
	{
		if (repeats_header(csv))
			continue;
		check_width(csv);
		return true;
	}
	return false;
}

/*
 * Read on until some value rules out a notation of the current column's kind,
 * or the file ends.  Then go back to the row.
 */
static void
look_ahead(Csv *csv)
{
	const Scd2Notations *known = &csv->notations[csv->current->value.kind];
	int possible = known->possible;
	Scd2CsvPlace place = csv->reader->place;

	csv->reader->next = place;
	while (known->possible == possible && next_row(csv))
	{
		for (int i = 0; i < csv->ncolumns; i++)
		{
			const Column *column = csv->current = &csv->columns[i];
			const char *text = csv->reader->fields[column->field];
			Scd2ValueKind kind = column->value.kind;

			if (text != NULL && kind != SCD2_VALUE_OTHER)
				scd2_narrow_notations(&column->value, text,
									  &csv->notations[kind]);
		}
		MemoryContextReset(csv->row_context);
	}
	csv->surveyed = known->possible == possible;
	csv->reader->next = place;
}

/* How many kinds of value the file has so far written in more than one way. */
static int
count_mixed(const Csv *csv)
{
	return (csv->notations[SCD2_VALUE_NUMBER].possible == 0) +
		   (csv->notations[SCD2_VALUE_DATE].possible == 0);
}

/* Convert the current row.  False if only later rows can settle a value. */
static bool
convert_row(Csv *csv, Datum *values, bool *nulls)
{
	for (int i = 0; i < csv->ncolumns; i++)
	{
		Column *column = &csv->columns[i];
		char *text = csv->reader->fields[column->field];
		int position = column->value.attr->attnum - 1;

		csv->current = column;
		nulls[position] = text == NULL;
		if (!scd2_read_value(&column->value, text, csv->notations,
							 csv->surveyed, csv->reader->place.line,
							 &values[position]))
			return false;
	}
	return true;
}

/* Does the current row begin as a spreadsheet's row of sums does? */
static bool
looks_like_total(const Scd2CsvReader *reader)
{
	static const char *const words[] = {"total", "total:", "totals",
										"grand total"};

	for (size_t i = 0; reader->fields[0] != NULL && i < lengthof(words); i++)
		if (pg_strcasecmp(reader->fields[0], words[i]) == 0)
			return true;
	return false;
}

static void
show_position(void *arg)
{
	const Csv *csv = arg;

	if (csv->current != NULL)
		errcontext("line %d, column \"%s\" of the file",
				   csv->reader->place.line,
				   NameStr(csv->current->value.attr->attname));
}

static void
read_rows(Csv *csv, ReturnSetInfo *result)
{
	int natts = result->setDesc->natts;
	Datum *values = palloc(natts * sizeof(Datum));
	bool *nulls = memset(palloc(natts), true, natts);
	ErrorContextCallback position = {error_context_stack, show_position, csv};
	MemoryContext old = MemoryContextSwitchTo(csv->row_context);
	int total_line = 0;

	error_context_stack = &position;
	while (next_row(csv))
	{
		int mixed = count_mixed(csv);

		total_line = looks_like_total(csv->reader) ? csv->reader->place.line :
													 0;
		if (convert_row(csv, values, nulls))
			tuplestore_putvalues(result->setResult, result->setDesc, values,
								 nulls);
		else
			look_ahead(csv);
		MemoryContextReset(csv->row_context);

		/* Earlier values may have been settled by a rule that does not hold. */
		if (count_mixed(csv) > mixed)
		{
			tuplestore_clear(result->setResult);
			csv->reader->next = csv->header.data;
		}
	}
	error_context_stack = position.previous;
	MemoryContextSwitchTo(old);

	if (total_line != 0)
		ereport(
			WARNING,
			errmsg("line %d, the last row, looks like a total", total_line),
			errhint(
				"If it is one, remove it from the file or leave it out with WHERE."));
}

/* Where the text begins, after any byte order mark. */
static Scd2CsvPlace
first_line(const text *content)
{
	Scd2CsvPlace place = {VARDATA_ANY(content), 1};
	int encoding = GetDatabaseEncoding();

	if ((encoding == PG_UTF8 || encoding == PG_SQL_ASCII) &&
		VARSIZE_ANY_EXHDR(content) >= 3 &&
		memcmp(place.at, BYTE_ORDER_MARK, 3) == 0)
		place.at += 3;
	return place;
}

Datum
scd2_csv(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	text *content = content_arg(fcinfo);
	const char *end = VARDATA_ANY(content) + VARSIZE_ANY_EXHDR(content);
	Relation rel = open_row_type(fcinfo);
	Csv *csv = palloc0(sizeof(Csv));
	Scd2Settings settings;
	bool has_history = find_settings(RelationGetRelid(rel), &settings);
	int required;
	List *wanted = wanted_names(rel, has_history ? &settings : NULL, &required);
	int date_order = DateOrder;
	int guc_level;

	InitMaterializedSRF(fcinfo, 0);
	read_notation_args(fcinfo, csv);
	csv->header = scd2_csv_find_header(rel, wanted, required,
									   first_line(content), end,
									   delimiter_arg(fcinfo));
	prepare_columns(csv, rel, wanted, result->setDesc);

	/* Where commas separate the fields, 3.142 is what every program means. */
	if (csv->header.delimiter == ',')
		csv->notations[SCD2_VALUE_NUMBER].usual = SCD2_DECIMAL_POINT;
	csv->reader = scd2_csv_open(rel, csv->header.data, end,
								csv->header.delimiter);
	csv->row_context = AllocSetContextCreate(CurrentMemoryContext,
											 "scd2 CSV row",
											 ALLOCSET_DEFAULT_SIZES);

	guc_level = NewGUCNestLevel();
	if (has_history && settings.time_zone != NULL)
		scd2_set_for_now("TimeZone", settings.time_zone);
	PG_TRY();
	{
		read_rows(csv, result);
	}
	PG_FINALLY();
	{
		DateOrder = date_order;
	}
	PG_END_TRY();
	AtEOXact_GUC(true, guc_level);

	MemoryContextDelete(csv->row_context);
	scd2_csv_close(csv->reader);
	relation_close(rel, NoLock);
	return (Datum) 0;
}
