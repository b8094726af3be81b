/*
 * match.c
 *		JSON objects that give values for columns: "match" and "replace".
 *
 * Values never enter the text of a query.  Each is taken from a parameter by
 * a subquery that runs once, so that an index on the column can be used.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "table/match.h"
#include "util/arguments.h"
#include "util/names.h"
#include "util/sqltext.h"

List *
scd2_fields(Jsonb *object, const char *option, int param)
{
	JsonbIterator *iterator;
	JsonbIteratorToken token;
	JsonbValue item;
	List *fields = NIL;

	if (!JB_ROOT_IS_OBJECT(object) || JB_ROOT_COUNT(object) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a JSON object that names at least one "
					   "column",
					   option),
				errhint("Write it as '{\"column\": \"value\"}'."));

	iterator = JsonbIteratorInit(&object->root);
	while ((token = JsonbIteratorNext(&iterator, &item, true)) != WJB_DONE)
	{
		if (token == WJB_KEY)
		{
			Scd2Field *field = palloc(sizeof(Scd2Field));

			field->name = pnstrdup(item.val.string.val, item.val.string.len);
			field->param = param;
			fields = lappend(fields, field);
		}
		else if (token == WJB_VALUE)
		{
			Scd2Field *field = llast(fields);

			field->is_null = item.type == jbvNull;
			field->is_array = item.type == jbvBinary &&
							  JsonContainerIsArray(item.val.binary.data);
		}
	}
	return fields;
}

char *
scd2_field_sql(const Scd2Field *field, Oid type, int32 typmod)
{
	return psprintf("(SELECT f.v FROM pg_catalog.jsonb_to_record("
					"pg_catalog.jsonb_build_object('v',"
					" pg_catalog.jsonb_object_field($%d, %s))) AS f(v %s))",
					field->param, quote_literal_cstr(field->name),
					scd2_qualified_type(type, typmod));
}

static char *
column_sql(const char *alias, Form_pg_attribute column)
{
	return psprintf("%s.%s", alias, quote_identifier(NameStr(column->attname)));
}

/*
 * The value is converted without the column's length limit and domain
 * constraints.  So one that the column could not hold matches nothing, where a
 * cast would fail, or round it until it did match.
 */
static char *
field_match_sql(const Scd2Field *field, const char *alias,
				Form_pg_attribute column)
{
	Oid type = getBaseType(column->atttypid);
	Oid equality = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
	char *left = column_sql(alias, column);
	char *right = scd2_field_sql(field, type, -1);
	StringInfoData sql;

	/* A list would be compared as one string, and silently match nothing. */
	if (field->is_array && TypeCategory(type) == TYPCATEGORY_STRING)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("match gives a list for column \"%s\"", field->name),
				errhint("Call the function once for each value."));

	if (field->is_null)
		return psprintf("%s IS NULL", left);
	if (type == JSONOID)
		return psprintf("%s::pg_catalog.jsonb" SQL_EQ "%s::pg_catalog.jsonb",
						left, right);
	if (!OidIsValid(equality))
		return psprintf("%s::pg_catalog.text" SQL_EQ "%s::pg_catalog.text",
						left, right);

	initStringInfo(&sql);
	scd2_append_operator(&sql, left, column->atttypid, equality, right, type);
	return sql.data;
}

char *
scd2_field_match_sql(const Scd2Table *table, const Scd2Field *field,
					 const char *alias, Form_pg_attribute column)
{
	return psprintf("%s%s", field_match_sql(field, alias, column),
					field->is_null ?
						"" :
						scd2_key_collate_sql(table, column->attnum));
}

char *
scd2_loose_match_sql(const Scd2Field *field, const char *alias,
					 Form_pg_attribute column)
{
	if (TypeCategory(column->atttypid) == TYPCATEGORY_STRING)
		return field_match_sql(field, alias, column);
	return psprintf("pg_catalog.jsonb_extract_path_text("
					"pg_catalog.jsonb_build_object('v', %s), 'v')" SQL_EQ
					"pg_catalog.jsonb_object_field_text($%d, %s)",
					column_sql(alias, column), field->param,
					quote_literal_cstr(field->name));
}

List *
scd2_match_columns(const Scd2Table *table, Jsonb *match)
{
	List *names = NIL;
	ListCell *cell;

	if (match == NULL)
		return NIL;
	foreach(cell, scd2_fields(match, "match", 0))
	{
		Scd2Field *field = lfirst(cell);
		char *name = scd2_resolve_column(table->relid, field->name, "match");

		if (table->omitted[scd2_live_column(table, name)->attnum - 1])
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot match on column \"%s\" of table \"%s\"",
						   name, table->name),
					errdetail("It is omitted from history."));
		names = lappend(names, name);
	}
	return names;
}

char *
scd2_match_sql(const Scd2Table *table, Jsonb *match, int param,
			   const char *alias, bool key_only)
{
	List *fields = match != NULL ? scd2_fields(match, "match", param) : NIL;
	List *names = scd2_match_columns(table, match);
	List *tests = NIL;
	ListCell *field;
	ListCell *name;

	forboth(field, fields, name, names)
	{
		Form_pg_attribute column = scd2_live_column(table, lfirst(name));

		if (!key_only || scd2_has_name(scd2_key_columns(table), lfirst(name)))
			tests = lappend(tests, scd2_field_match_sql(table, lfirst(field),
														alias, column));
	}
	return tests != NIL ? scd2_concat(tests, " AND ") : "true";
}
