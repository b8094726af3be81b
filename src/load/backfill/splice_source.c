/*
 * splice_source.c
 *		Reading the caller's relation into rows of the table's types.
 *
 * The source is read once, as the caller, with the caller's snapshot and
 * search_path.  Values are converted here and not by casts in the query: a
 * cast would cut a long string short without a word, and would test the
 * placeholders in a delete against the table's domains.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "load/backfill/splice.h"
#include "load/erased.h"
#include "util/names.h"

typedef struct Scd2SourceColumn
{
	AttrNumber from;
	AttrNumber to;
	bool is_key;
	bool for_deletes; /* a delete has a value here */
	ExprState *conversion;
} Scd2SourceColumn;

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

static void
add_column(Scd2Reader *reader, AttrNumber from, AttrNumber to)
{
	const Scd2Splice *splice = reader->splice;
	Scd2SourceColumn *column = palloc0(sizeof(Scd2SourceColumn));

	column->from = from;
	column->to = to;
	column->is_key = list_member_int(splice->keys, to);
	column->for_deletes = column->is_key ||
						  to == splice->table->sys[SCD2_OPENED_BY];
	reader->columns = lappend(reader->columns, column);
}

static void
match_key(Scd2Reader *reader, AttrNumber attnum)
{
	Scd2Splice *splice = reader->splice;
	const Scd2Table *table = splice->table;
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
	splice->given = lappend_int(splice->given, attnum);
}

static void
match_value(Scd2Reader *reader, Form_pg_attribute attr)
{
	Scd2Splice *splice = reader->splice;
	AttrNumber from = reader->source->supplier[attr->attnum - 1];

	if (attr->attgenerated)
	{
		splice->generated = lappend_int(splice->generated, attr->attnum);
		reader->source->used = bms_add_member(reader->source->used, from);
	}
	else if (from == 0)
		splice->missing = lappend_int(splice->missing, attr->attnum);
	else
	{
		add_column(reader, from, attr->attnum);
		splice->given = lappend_int(splice->given, attr->attnum);
	}
}

static void
match_columns(Scd2Reader *reader)
{
	const Scd2Table *table = reader->splice->table;

	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);

		if (list_member_int(reader->splice->keys, attr->attnum))
			match_key(reader, attr->attnum);
		else if (!attr->attisdropped &&
				 !scd2_is_sys_name(&table->settings, NameStr(attr->attname)))
			match_value(reader, attr);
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

/* As INSERT converts, except that text is also read as COPY would read it. */
static ExprState *
prepare_conversion(const Scd2Reader *reader, const Scd2SourceColumn *column,
				   AttrNumber position)
{
	const Scd2Table *table = reader->splice->table;
	Form_pg_attribute from = scd2_source_attribute(reader->source,
												   column->from);
	Form_pg_attribute to = TupleDescAttr(table->desc, column->to - 1);
	Node *value = (Node *) makeVar(1, position, from->atttypid, from->atttypmod,
								   from->attcollation, 0);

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
		Scd2SourceColumn *column = lfirst(cell);

		if (column->is_key)
			appendStringInfo(key, "%s%s AS %s", key->len > 0 ? ", " : "",
							 scd2_source_use(reader->source, column->from),
							 quote_identifier(
								 scd2_column_name(table, column->to)));
	}
	return psprintf("(SELECT %s FROM (SELECT %s) k)", test, key->data);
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
		Scd2SourceColumn *column = lfirst(cell);

		column->conversion = prepare_conversion(reader, column, ++position);
		appendStringInfo(sql, ", %s",
						 scd2_source_use(reader->source, column->from));
	}
	appendStringInfo(sql, " FROM %s s",
					 scd2_qualified_name(reader->source->relid));

	reader->cursor = scd2_cursor_open(sql->data, false);
	scd2_source_report_unused(source, splice->load);
	return reader;
}

TupleTableSlot *
scd2_reader_next(Scd2Reader *reader)
{
	Scd2Splice *splice = reader->splice;
	TupleTableSlot *row;

	while ((row = scd2_cursor_next(&reader->cursor)) != NULL)
	{
		scd2_splice_step(splice, "reading the source");
		splice->load->rows++;
		if (!scd2_row_flag(row, reader->nextras + 1))
			break;
		splice->erased++;
	}
	return row;
}

void
scd2_reader_convert(Scd2Reader *reader, TupleTableSlot *row, bool key_only)
{
	Scd2Splice *splice = reader->splice;
	ListCell *cell;

	scd2_blank_row(row);
	splice->econtext->ecxt_scantuple = reader->cursor.row;
	foreach(cell, reader->columns)
	{
		Scd2SourceColumn *column = lfirst(cell);
		int i = column->to - 1;

		if (key_only && !column->for_deletes)
			continue;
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
}
