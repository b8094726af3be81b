/*
 * archive_columns.c
 *		Making the archive's columns match the table's.
 *
 * Columns are matched by name, with the archive detached.  No stored value is
 * ever dropped: a column that the table no longer has is retired, which is to
 * say renamed.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/toast_compression.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "schema/archive_columns.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/policies.h"
#include "schema/replaced.h"
#include "schema/retype.h"
#include "schema/system_columns.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Return the column of this name in a table's descriptor, or NULL. */
static Form_pg_attribute
find_column(Oid relid, TupleDesc desc, const char *name)
{
	AttrNumber attnum = get_attnum(relid, name);

	return attnum > 0 ? TupleDescAttr(desc, attnum - 1) : NULL;
}

/* A column's default or generation expression, or NULL. */
static char *
expression_of(Form_pg_attribute attr)
{
	List *found =
		scd2_catalog("SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef"
					 " WHERE adrelid = %u AND adnum = %d",
					 attr->attrelid, attr->attnum);

	return found != NIL ? linitial(found) : NULL;
}

/*
 * Rename a column of the archive to keep its values aside.  Returns its new
 * name; NULL if it did not exist, or was virtual and is dropped.
 *
 * Later versions are NULL in it, so it loses whatever would forbid or replace
 * that.
 */
char *
scd2_retire_column(const Scd2Link *link, const char *column)
{
	Oid archive = link->archive;
	Form_pg_attribute attr = find_column(archive, scd2_columns_of(archive),
										 column);
	const char *quoted = quote_identifier(column);
	char *retired = scd2_retired_name(link, column);

	if (attr == NULL)
		return NULL;

	scd2_drop_policies(link);
	if (attr->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
	{
		scd2_alter(archive, "DROP COLUMN %s", quoted);
		scd2_drop_in_replaced(link->live, column);
		return NULL;
	}
	if (attr->attgenerated)
		scd2_alter(archive, "ALTER %s DROP EXPRESSION", quoted);
	if (attr->attnotnull)
		scd2_alter(archive, "ALTER %s DROP NOT NULL", quoted);
	if (get_typtype(attr->atttypid) == TYPTYPE_DOMAIN)
		scd2_alter(archive, "ALTER %s TYPE %s", quoted,
				   scd2_base_type_sql(attr->atttypid, attr->atttypmod));
	scd2_rename_column(archive, column, retired);
	scd2_rename_in_replaced(link->live, column, retired);
	return retired;
}

static bool
same_type(Form_pg_attribute a, Form_pg_attribute b)
{
	return a->atttypid == b->atttypid && a->atttypmod == b->atttypmod &&
		   a->attcollation == b->attcollation;
}

/* Is the archive's column no longer the table's column of that name? */
static bool
must_retire(Form_pg_attribute live, Form_pg_attribute archived)
{
	if (live == NULL)
		return !scd2_is_retired_name(NameStr(archived->attname));

	/* A restore would compute the column again, with the new expression. */
	if (live->attgenerated)
		return live->attgenerated != archived->attgenerated ||
			   !same_type(live, archived) ||
			   strcmp(expression_of(live), expression_of(archived)) != 0;

	return archived->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL ||
		   !scd2_can_cast(archived->atttypid, live->atttypid);
}

/* Retire those of the archive's generated, or other, columns that must be. */
static void
retire_columns(const Scd2Link *link, TupleDesc live_desc, bool generated)
{
	TupleDesc desc = scd2_columns_of(link->archive);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		char *name = NameStr(attr->attname);
		Form_pg_attribute live;

		if (attr->attisdropped || (attr->attgenerated != '\0') != generated)
			continue;
		live = find_column(link->live, live_desc, name);
		if (must_retire(live, attr))
			scd2_retire_column(link, name);
		else if (generated && live != NULL && !live->attgenerated)
			scd2_alter(link->archive, "ALTER %s DROP EXPRESSION",
					   quote_identifier(name));
	}
}

/* Would a column's default have been the same at any time? */
static bool
default_is_constant(Form_pg_attribute attr)
{
	Relation rel = table_open(attr->attrelid, NoLock);
	Node *value = build_column_default(rel, attr->attnum);

	table_close(rel, NoLock);
	return value == NULL || !contain_mutable_functions(value);
}

/*
 * Return SQL for what closed versions show in a new column, or NULL for its
 * type's default.  That is what the table's rows got, if it is constant.
 */
static char *
value_in_the_past(Form_pg_attribute attr)
{
	List *missing;

	if (attr->attidentity || !default_is_constant(attr))
		return "NULL";

	/* The command may have changed the default since it added the column. */
	missing =
		scd2_catalog("SELECT quote_literal(array_to_string(attmissingval, ''))"
					 " FROM pg_attribute WHERE attrelid = %u AND attnum = %d"
					 " AND atthasmissing",
					 attr->attrelid, attr->attnum);
	return missing != NIL ? linitial(missing) : expression_of(attr);
}

static bool
has_rows(Oid archive)
{
	return scd2_query(scd2_relation_owner(archive),
					  "SELECT 1 FROM ONLY %s LIMIT 1",
					  scd2_qualified_name(archive)) != NIL;
}

/* Add a column of the table to the archive. */
static void
add_column(Oid archive, Form_pg_attribute attr)
{
	const char *name = quote_identifier(NameStr(attr->attname));
	char *definition =
		psprintf("%s %s%s", name,
				 scd2_qualified_type(attr->atttypid, attr->atttypmod),
				 scd2_collate_clause(attr->attcollation));
	char *value;

	if (attr->attgenerated)
	{
		scd2_alter(archive, "ADD COLUMN %s GENERATED ALWAYS AS (%s) %s",
				   definition, expression_of(attr),
				   attr->attgenerated == ATTRIBUTE_GENERATED_STORED ?
					   "STORED" :
					   "VIRTUAL");
		return;
	}

	value = value_in_the_past(attr);
	if (get_typtype(attr->atttypid) == TYPTYPE_DOMAIN &&
		(value == NULL || strcmp(value, "NULL") == 0) && has_rows(archive))
		scd2_require_nullable(
			attr->attrelid, NameStr(attr->attname),
			"Give the column a constant default, or put the constraint on the column instead of its domain.");
	if (value == NULL)
		scd2_alter(archive, "ADD COLUMN %s", definition);
	else
	{
		scd2_alter(archive, "ADD COLUMN %s DEFAULT %s", definition, value);
		scd2_alter(archive, "ALTER %s DROP DEFAULT", name);
	}
}

/* Add the generated, or the other, columns that the archive lacks. */
static void
add_columns(const Scd2Link *link, TupleDesc live_desc, bool generated)
{
	for (int i = 0; i < live_desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(live_desc, i);

		if (!attr->attisdropped && (attr->attgenerated != '\0') == generated &&
			get_attnum(link->archive, NameStr(attr->attname)) ==
				InvalidAttrNumber)
			add_column(link->archive, attr);
	}
}

/* Convert the columns whose type changed while history mode was off. */
static void
cast_columns(const Scd2Link *link, TupleDesc live_desc)
{
	TupleDesc desc = scd2_columns_of(link->archive);
	Scd2Settings inferred;
	List *key = NIL;
	List *retypes = NIL;

	scd2_infer_settings(link->archive, &inferred, &key);
	for (int i = 0; i < live_desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(live_desc, i);
		char *name = NameStr(attr->attname);
		Form_pg_attribute archived = find_column(link->archive, desc, name);
		Scd2Retype *retype;

		if (archived == NULL || same_type(attr, archived))
			continue;
		retype = palloc0(sizeof(Scd2Retype));
		retype->column = name;
		retype->is_key = scd2_has_name(key, name);
		retypes = lappend(retypes, retype);
	}
	scd2_retype_columns(link, retypes);
}

static void
set_storage(Form_pg_attribute attr, char storage)
{
	scd2_alter(attr->attrelid, "ALTER %s SET STORAGE %s",
			   quote_identifier(NameStr(attr->attname)),
			   storage == TYPSTORAGE_PLAIN	  ? "PLAIN" :
			   storage == TYPSTORAGE_MAIN	  ? "MAIN" :
			   storage == TYPSTORAGE_EXTERNAL ? "EXTERNAL" :
												"EXTENDED");
}

void
scd2_copy_storage(const Scd2Link *link, const char *column)
{
	Form_pg_attribute live = find_column(link->live,
										 scd2_columns_of(link->live), column);
	Form_pg_attribute archived =
		find_column(link->archive, scd2_columns_of(link->archive), column);

	if (live == NULL || archived == NULL || !same_type(live, archived))
		return;
	if (live->attstorage != archived->attstorage)
		set_storage(archived, live->attstorage);
	if (live->attcompression != archived->attcompression)
		scd2_alter(link->archive, "ALTER %s SET COMPRESSION %s",
				   quote_identifier(column),
				   CompressionMethodIsValid(live->attcompression) ?
					   GetCompressionMethodName(live->attcompression) :
					   "default");
}

/*
 * Let the archive move any large value out of line, whatever the table or a
 * partition allows now or later.  The storage chosen is not the type's default,
 * so that a dump names it, and a restored archive does not inherit PLAIN.
 */
static void
allow_toast(Oid archive)
{
	TupleDesc desc = scd2_columns_of(archive);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (!attr->attisdropped && attr->attstorage == TYPSTORAGE_PLAIN &&
			TypeIsToastable(attr->atttypid))
			set_storage(attr,
						get_typstorage(attr->atttypid) == TYPSTORAGE_MAIN ?
							TYPSTORAGE_EXTENDED :
							TYPSTORAGE_MAIN);
	}
}

/*
 * Retire, convert and add columns until the archive has all of the table's.
 * Generated ones are retired first and added last, as they need the others.
 */
void
scd2_mirror_columns(const Scd2Link *link)
{
	TupleDesc live_desc = scd2_columns_of(link->live);

	retire_columns(link, live_desc, true);
	retire_columns(link, live_desc, false);
	cast_columns(link, live_desc);
	add_columns(link, live_desc, false);
	add_columns(link, live_desc, true);
	allow_toast(link->archive);
}
