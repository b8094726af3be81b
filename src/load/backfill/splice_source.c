/*
 * splice_source.c
 *		Reading the caller's relation into rows of the table's types.
 *
 * The source is read once, as the caller, with the caller's snapshot and
 * search_path.  Values are converted here and not by casts in the query: a
 * cast would cut a long string short without a word, and would test
 * placeholders, and the dummy values of a delete, against the table's types.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "load/backfill/splice_row.h"
#include "load/backfill/splice_source.h"
#include "load/erased.h"
#include "util/names.h"

/* The room that a placeholder may take up in an array or in jsonb. */
#define MAX_WRAPPING 64

/* How a column's values can be compared with a placeholder. */
typedef enum Spelling
{
	SPELLING_NONE,
	SPELLING_BYTES,	 /* a string, or bytea */
	SPELLING_OUTPUT, /* JSON or an array */
} Spelling;

/* A column of the source that is loaded. */
typedef struct Column
{
	AttrNumber from;
	AttrNumber to;
	AttrNumber position; /* in the query's result */
	bool is_key;
	bool for_deletes; /* a delete has a value here */
	Spelling spelling;
	ExprState *conversion;
} Column;

/* A source's name for a system column: the table's own, or Fivetran's. */
static AttrNumber
find_system_column(const Scd2Source *source, Scd2SysColumn column)
{
	Scd2Settings settings = source->table->settings;
	AttrNumber attnum = scd2_source_find(source,
										 scd2_sys_name(&settings, column));

	settings.prefix = "_fivetran";
	return attnum ? attnum :
					scd2_source_find(source, scd2_sys_name(&settings, column));
}

static Spelling
spelling_of(Oid type)
{
	type = getBaseType(type);
	if (type == BYTEAOID ||
		(TypeCategory(type) == TYPCATEGORY_STRING && get_typlen(type) == -1))
		return SPELLING_BYTES;
	if (type == JSONOID || type == JSONBOID || type_is_array(type))
		return SPELLING_OUTPUT;
	return SPELLING_NONE;
}

static void
add_column(Scd2Reader *reader, AttrNumber from, AttrNumber to)
{
	const Scd2Splice *splice = reader->splice;
	Column *column = palloc0(sizeof(Column));

	column->from = from;
	column->to = to;
	column->is_key = list_member_int(splice->keys, to);
	column->for_deletes = column->is_key ||
						  to == splice->table->sys[SCD2_OPENED_BY];
	if (!column->for_deletes)
		column->spelling =
			spelling_of(scd2_source_attribute(reader->source, from)->atttypid);
	reader->columns = lappend(reader->columns, column);
}

static void
match_key(Scd2Reader *reader, AttrNumber attnum)
{
	const Scd2Table *table = reader->splice->table;
	const char *name = scd2_column_name(table, attnum);
	AttrNumber from = table->settings.keyless ?
						  find_system_column(reader->source, SCD2_ID) :
						  reader->source->supplier[attnum - 1];

	if (from == 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("relation \"%s\" lacks key column \"%s\" of table \"%s\"",
				   reader->source->name, name, table->name),
			table->settings.keyless ?
				errdetail("In a table without a key, that column says "
						  "which row a version belongs to.") :
				0,
			errhint("Load from a view that has the column."));
	add_column(reader, from, attnum);
}

/* Pair the table's columns with the source's, and tell the splice which. */
static void
match_columns(Scd2Reader *reader)
{
	Scd2Splice *splice = reader->splice;
	const Scd2Table *table = splice->table;
	const AttrNumber *supplier = reader->source->supplier;
	List *supplied = NIL;
	ListCell *cell;

	foreach(cell, scd2_table_attnums(splice))
	{
		if (supplier[lfirst_int(cell) - 1] == 0)
			continue;
		supplied = lappend_int(supplied, lfirst_int(cell));
		(void) scd2_source_use(reader->source, supplier[lfirst_int(cell) - 1]);
	}
	scd2_splice_give(splice, supplied);

	foreach(cell, splice->given)
	{
		if (list_member_int(splice->keys, lfirst_int(cell)))
			match_key(reader, lfirst_int(cell));
		else
			add_column(reader, supplier[lfirst_int(cell) - 1],
					   lfirst_int(cell));
	}
	foreach_sys_column(column, SCD2_SYS_IMPORTED)
	{
		AttrNumber to = table->sys[column];
		AttrNumber from = find_system_column(reader->source, column);

		if (to != 0 && from != 0)
			add_column(reader, from, to);
	}
}

static Node *
coerce(Node *value, Oid type, int32 typmod, CoercionContext context)
{
	if (value == NULL)
		return NULL;
	return coerce_to_target_type(NULL, value, exprType(value), type, typmod,
								 context, COERCE_IMPLICIT_CAST, -1);
}

/* Compile a column's conversion: INSERT's, but text is read as by COPY. */
static ExprState *
prepare_conversion(const Scd2Reader *reader, const Column *column)
{
	const Scd2Table *table = reader->splice->table;
	Form_pg_attribute from = scd2_source_attribute(reader->source,
												   column->from);
	Form_pg_attribute to = TupleDescAttr(table->desc, column->to - 1);
	Node *value = (Node *) makeVar(1, column->position, from->atttypid,
								   from->atttypmod, from->attcollation, 0);

	if (TypeCategory(from->atttypid) == TYPCATEGORY_STRING &&
		TypeCategory(to->atttypid) != TYPCATEGORY_STRING)
		value = coerce(value, getBaseType(to->atttypid), -1, COERCION_EXPLICIT);
	value = coerce(value, to->atttypid, to->atttypmod, COERCION_ASSIGNMENT);
	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" is of type %s in \"%s\" but %s in \"%s\"",
					   NameStr(to->attname), format_type_be(to->atttypid),
					   table->name, format_type_be(from->atttypid),
					   reader->source->name),
				errhint("Load from a view that converts it."));
	assign_expr_collations(NULL, value);
	return ExecInitExpr(expression_planner((Expr *) value), NULL);
}

/* The test for an erased key, which wants the key under the table's names. */
static char *
erased_test(Scd2Reader *reader)
{
	const Scd2Table *table = reader->splice->table;
	char *test = scd2_erased_sql(table, "k");
	StringInfo key = makeStringInfo();
	ListCell *cell;

	if (test == NULL)
		return "false";
	foreach(cell, reader->columns)
	{
		Column *column = lfirst(cell);

		if (column->is_key)
			appendStringInfo(key, "%s%s AS %s", key->len > 0 ? ", " : "",
							 scd2_source_use(reader->source, column->from),
							 quote_identifier(
								 scd2_column_name(table, column->to)));
	}
	return psprintf("(SELECT %s FROM (SELECT %s) k)", test, key->data);
}

char *
scd2_time_extra(Scd2Load *load, Scd2Source *source, const char *name,
				const char *option)
{
	Oid type;

	(void) scd2_source_column(source, name, option, &type);
	if (type != TIMESTAMPTZOID)
		scd2_load_note_time_zone(load);
	return scd2_source_time(source, name, option);
}

/* The query returns the extras, whether the key is erased, and the columns. */
Scd2Reader *
scd2_reader_start(Scd2Splice *splice, Scd2Source *source, const List *extras)
{
	Scd2Reader *reader = palloc0(sizeof(Scd2Reader));
	StringInfo sql = makeStringInfo();
	AttrNumber position = list_length(extras) + 1;
	ListCell *cell;

	reader->splice = splice;
	reader->source = source;
	reader->nextras = list_length(extras);
	match_columns(reader);

	appendStringInfoString(sql, "SELECT ");
	foreach(cell, extras)
		appendStringInfo(sql, "%s, ", (char *) lfirst(cell));
	appendStringInfoString(sql, erased_test(reader));
	foreach(cell, reader->columns)
	{
		Column *column = lfirst(cell);

		column->position = ++position;
		column->conversion = prepare_conversion(reader, column);
		appendStringInfo(sql, ", %s",
						 scd2_source_use(reader->source, column->from));
	}
	appendStringInfo(sql, " FROM %s s",
					 scd2_qualified_name(reader->source->relid));

	reader->cursor =
		scd2_sql_open(&(Scd2SqlOptions){.snapshot = SCD2_NEXT_SNAPSHOT},
					  sql->data);
	scd2_source_report_unused(source, splice->load);
	return reader;
}

bool
scd2_reader_next(Scd2Reader *reader)
{
	Scd2Splice *splice = reader->splice;

	while ((reader->row = scd2_sql_next(reader->cursor)) != NULL)
	{
		scd2_splice_step(splice, "reading the source");
		splice->load->rows++;
		if (!scd2_row_flag(reader->row, reader->nextras + 1))
			return true;
		splice->erased++;
	}
	scd2_sql_close(reader->cursor);
	return false;
}

bool
scd2_reader_lacks_key(const Scd2Reader *reader)
{
	ListCell *cell;

	foreach(cell, reader->columns)
	{
		Column *column = lfirst(cell);

		if (column->is_key && scd2_row_has(reader->row, column->position))
			return false;
	}
	return true;
}

/* A short value of the current row as bytes, and their number. */
static char *
spell_value(const Scd2Reader *reader, const Column *column, size_t *length)
{
	Datum value = reader->row->tts_values[column->position - 1];
	char *text;
	Oid output;
	bool is_varlena;

	if (column->spelling == SPELLING_BYTES)
	{
		bytea *bytes = DatumGetByteaPP(value);

		*length = VARSIZE_ANY_EXHDR(bytes);
		return VARDATA_ANY(bytes);
	}
	getTypeOutputInfo(
		scd2_source_attribute(reader->source, column->from)->atttypid, &output,
		&is_varlena);
	text = OidOutputFunctionCall(output, value);
	*length = strlen(text);
	return text;
}

/*
 * Does a column of the current row hold the placeholder?  For JSON or an array
 * it may be a quoted string, or the only element.
 */
static bool
holds_placeholder(const Scd2Reader *reader, const Column *column)
{
	Oid type = TupleDescAttr(reader->splice->desc, column->to - 1)->atttypid;
	size_t wanted;
	size_t length;
	char *text;

	if (reader->placeholder == NULL || column->spelling == SPELLING_NONE ||
		!scd2_row_has(reader->row, column->position))
		return false;
	wanted = strlen(reader->placeholder);
	length =
		toast_raw_datum_size(reader->row->tts_values[column->position - 1]);
	if (length < wanted || length > wanted + MAX_WRAPPING)
		return false;

	text = spell_value(reader, column, &length);
	while (wanted > 0 && length >= wanted + 2 &&
		   (text[0] == '"' || text[0] == '[' || text[0] == '{') &&
		   spelling_of(type) == SPELLING_OUTPUT)
	{
		text++;
		length -= 2;
	}
	return length == wanted && memcmp(text, reader->placeholder, wanted) == 0;
}

List *
scd2_reader_convert(Scd2Reader *reader, TupleTableSlot *row, bool key_only)
{
	Scd2Splice *splice = reader->splice;
	List *placeholders = NIL;
	ListCell *cell;

	ExecStoreAllNullTuple(row);
	splice->econtext->ecxt_scantuple = reader->row;
	foreach(cell, reader->columns)
	{
		Column *column = lfirst(cell);
		int i = column->to - 1;

		if (key_only && !column->for_deletes)
			continue;
		if (holds_placeholder(reader, column))
		{
			placeholders = lappend_int(placeholders, column->to);
			continue;
		}
		row->tts_values[i] = ExecEvalExprSwitchContext(column->conversion,
													   splice->econtext,
													   &row->tts_isnull[i]);
		if (column->is_key && row->tts_isnull[i])
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("null value in key column \"%s\" of relation \"%s\"",
						   scd2_source_column_name(reader->source,
												   column->from),
						   reader->source->name));
	}
	return placeholders;
}
