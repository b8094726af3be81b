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

#include "access/relation.h"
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
#include "load/call.h"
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

Scd2Source *
scd2_source_open(Scd2Splice *splice, Oid relid)
{
	Scd2Source *source = palloc0(sizeof(Scd2Source));
	Relation rel = scd2_open_source_relation(relid);

	source->splice = splice;
	source->relid = relid;
	source->name = pstrdup(RelationGetRelationName(rel));
	source->desc = CreateTupleDescCopy(RelationGetDescr(rel));
	relation_close(rel, NoLock);
	return source;
}

static Form_pg_attribute
source_attribute(const Scd2Source *source, AttrNumber attnum)
{
	return TupleDescAttr(source->desc, attnum - 1);
}

static char *
source_name(const Scd2Source *source, AttrNumber attnum)
{
	return NameStr(source_attribute(source, attnum)->attname);
}

AttrNumber
scd2_source_find(const Scd2Source *source, const char *name)
{
	AttrNumber found = 0;
	int matches = 0;

	for (AttrNumber attnum = 1; attnum <= source->desc->natts; attnum++)
	{
		const char *candidate = source_name(source, attnum);

		if (source_attribute(source, attnum)->attisdropped)
			continue;
		if (strcmp(candidate, name) == 0)
			return attnum;

		/* It may be spelled exactly as another of the table's columns. */
		if (pg_strcasecmp(candidate, name) == 0 &&
			(get_attnum(source->splice->table->relid, candidate) <= 0 ||
			 get_attnum(source->splice->table->relid, name) <= 0))
		{
			found = attnum;
			matches++;
		}
	}
	if (matches > 1)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("column \"%s\" is ambiguous in relation \"%s\"", name,
					   source->name),
				errdetail("Several columns differ from it only in case."),
				errhint("Load from a view that has one of them."));
	return found;
}

static char *
use_column(Scd2Source *source, AttrNumber attnum)
{
	source->used = bms_add_member(source->used, attnum);
	return psprintf("s.%s", quote_identifier(source_name(source, attnum)));
}

char *
scd2_source_column(Scd2Source *source, const char *name, const char *option,
				   Oid *type)
{
	AttrNumber attnum = scd2_source_find(source, name);

	if (attnum == 0)
		attnum = scd2_source_find(source, scd2_fold_name(name));
	if (attnum == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", name,
					   source->name),
				errhint("Name the right column with %s.", option));
	*type = getBaseType(source_attribute(source, attnum)->atttypid);
	return use_column(source, attnum);
}

char *
scd2_source_time(Scd2Source *source, const char *name, const char *option)
{
	Oid type;
	char *column = scd2_source_column(source, name, option, &type);

	if (type != TIMESTAMPTZOID && type != TIMESTAMPOID && type != DATEOID &&
		TypeCategory(type) != TYPCATEGORY_STRING)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of relation \"%s\" does not hold times",
					   name, source->name),
				errdetail("Its type is %s.", format_type_be(type)),
				errhint("Load from a view that converts it, for instance with "
						"to_timestamp()."));
	return psprintf("%s::pg_catalog.timestamptz", column);
}

/* A source's name for a system column: the table's own, or Fivetran's. */
static AttrNumber
find_system_column(const Scd2Source *source, Scd2SysColumn column)
{
	Scd2Settings settings = source->splice->table->settings;
	AttrNumber attnum = scd2_source_find(source,
										 scd2_sys_name(&settings, column));

	settings.prefix = "_fivetran";
	return attnum ? attnum :
					scd2_source_find(source, scd2_sys_name(&settings, column));
}

static void
add_column(Scd2Source *source, AttrNumber from, AttrNumber to)
{
	const Scd2Splice *splice = source->splice;
	Scd2SourceColumn *column = palloc0(sizeof(Scd2SourceColumn));

	column->from = from;
	column->to = to;
	column->is_key = list_member_int(splice->keys, to);
	column->for_deletes = column->is_key ||
						  to == splice->table->sys[SCD2_OPENED_BY];
	source->columns = lappend(source->columns, column);
}

static void
match_key(Scd2Source *source, AttrNumber attnum)
{
	Scd2Splice *splice = source->splice;
	const Scd2Table *table = splice->table;
	const char *name = scd2_column_name(table, attnum);
	AttrNumber from = table->settings.keyless ?
						  find_system_column(source, SCD2_ID) :
						  scd2_source_find(source, name);

	if (from == 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("relation \"%s\" lacks key column \"%s\" of table \"%s\"",
				   source->name, name, table->name),
			table->settings.keyless ?
				errdetail("In a table without a key, that column says "
						  "which row a version belongs to.") :
				0,
			errhint("Load from a view that has the column."));
	add_column(source, from, attnum);
	splice->given = lappend_int(splice->given, attnum);
}

static void
match_value(Scd2Source *source, Form_pg_attribute attr)
{
	Scd2Splice *splice = source->splice;
	AttrNumber from = scd2_source_find(source, NameStr(attr->attname));

	if (attr->attgenerated)
	{
		splice->generated = lappend_int(splice->generated, attr->attnum);
		source->used = bms_add_member(source->used, from);
	}
	else if (from == 0)
		splice->missing = lappend_int(splice->missing, attr->attnum);
	else
	{
		add_column(source, from, attr->attnum);
		splice->given = lappend_int(splice->given, attr->attnum);
	}
}

static void
match_columns(Scd2Source *source)
{
	const Scd2Table *table = source->splice->table;

	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);

		if (list_member_int(source->splice->keys, attr->attnum))
			match_key(source, attr->attnum);
		else if (!attr->attisdropped &&
				 !scd2_is_sys_name(&table->settings, NameStr(attr->attname)))
			match_value(source, attr);
	}
	foreach_sys_column(column, SCD2_SYS_IMPORTED)
	{
		AttrNumber to = table->sys[column];
		AttrNumber from = find_system_column(source, column);

		if (to != 0 && from != 0)
			add_column(source, from, to);
	}
}

/* Is this one of the columns that scd2, Fivetran or dbt add to a table? */
static bool
is_bookkeeping(const Scd2Table *table, const char *name)
{
	const char *const prefixes[] = {table->settings.prefix, SCD2_DEFAULT_PREFIX,
									"_fivetran", "dbt"};

	for (size_t i = 0; i < lengthof(prefixes); i++)
	{
		size_t length = strlen(prefixes[i]);

		if (pg_strncasecmp(name, prefixes[i], length) == 0 &&
			name[length] == '_')
			return true;
	}
	return false;
}

static void
report_unused(const Scd2Source *source)
{
	const Scd2Splice *splice = source->splice;
	List *unused = NIL;
	char *message;

	for (AttrNumber attnum = 1; attnum <= source->desc->natts; attnum++)
	{
		if (!source_attribute(source, attnum)->attisdropped &&
			!bms_is_member(attnum, source->used) &&
			!is_bookkeeping(splice->table, source_name(source, attnum)))
			unused = lappend(unused, source_name(source, attnum));
	}
	if (unused == NIL)
		return;
	message = psprintf("columns of \"%s\" that table \"%s\" lacks are not "
					   "loaded: %s",
					   source->name, splice->table->name,
					   scd2_quoted_names(unused));
	ereport(NOTICE, errmsg_internal("%s", message));
	scd2_load_warn(splice->load, SCD2_WARN_SCHEMA_CHANGE, message);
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
prepare_conversion(const Scd2Source *source, const Scd2SourceColumn *column,
				   AttrNumber position)
{
	const Scd2Table *table = source->splice->table;
	Form_pg_attribute from = source_attribute(source, column->from);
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
					   source->name),
				errhint("Load from a view that converts it."));
	assign_expr_collations(NULL, value);
	return ExecInitExpr(expression_planner((Expr *) value), NULL);
}

/* The test for an erased key, which wants the key under the table's names. */
static char *
erased_test(Scd2Source *source)
{
	const Scd2Table *table = source->splice->table;
	char *test = scd2_erased_sql(table, "k");
	StringInfo key = makeStringInfo();
	ListCell *cell;

	if (test == NULL)
		return "false";
	foreach(cell, source->columns)
	{
		Scd2SourceColumn *column = lfirst(cell);

		if (column->is_key)
			appendStringInfo(key, "%s%s AS %s", key->len > 0 ? ", " : "",
							 use_column(source, column->from),
							 quote_identifier(
								 scd2_column_name(table, column->to)));
	}
	return psprintf("(SELECT %s FROM (SELECT %s) k)", test, key->data);
}

/* The query returns the extras, whether the key is erased, and the columns. */
void
scd2_source_start(Scd2Source *source, const List *extras)
{
	StringInfo sql = makeStringInfo();
	AttrNumber position = list_length(extras) + 1;
	ListCell *cell;

	match_columns(source);
	source->nextras = list_length(extras);

	appendStringInfoString(sql, "SELECT ");
	foreach(cell, extras)
		appendStringInfo(sql, "%s, ", (char *) lfirst(cell));
	appendStringInfoString(sql, erased_test(source));
	foreach(cell, source->columns)
	{
		Scd2SourceColumn *column = lfirst(cell);

		column->conversion = prepare_conversion(source, column, ++position);
		appendStringInfo(sql, ", %s", use_column(source, column->from));
	}
	appendStringInfo(sql, " FROM %s s", scd2_qualified_name(source->relid));

	source->cursor = scd2_cursor_open(sql->data, false);
	report_unused(source);
}

TupleTableSlot *
scd2_source_next(Scd2Source *source)
{
	Scd2Splice *splice = source->splice;
	TupleTableSlot *row;

	while ((row = scd2_cursor_next(&source->cursor)) != NULL)
	{
		scd2_splice_step(splice, "reading the source");
		splice->load->rows++;
		if (!scd2_row_flag(row, source->nextras + 1))
			break;
		splice->erased++;
	}
	return row;
}

void
scd2_source_convert(Scd2Source *source, TupleTableSlot *row, bool key_only)
{
	Scd2Splice *splice = source->splice;
	ListCell *cell;

	scd2_blank_row(row);
	splice->econtext->ecxt_scantuple = source->cursor.row;
	foreach(cell, source->columns)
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
						   source_name(source, column->from), source->name));
	}
}
