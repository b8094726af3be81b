/*
 * replaced.c
 *		The versions that corrections and restated extracts have replaced.
 *
 * The side table's shape does not depend on the table's, but its contents must
 * stay within an erasure's reach.  So a version's fields keep the names of the
 * archive's columns, and its key, an array, keeps the types of the table's.
 * The other values are not converted when their columns are.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "schema/column.h"
#include "schema/command.h"
#include "schema/replaced.h"
#include "schema/side_table.h"
#include "table/recognize.h"
#include "util/names.h"

#define KIND "replaced"

/* How JSON spells a timestamptz, in whichever time zone it was kept. */
#define JSON_INSTANT "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+[+-][0-9:]+$"

/* The side table's qualified name, or NULL. */
static char *
side_table_sql(Oid relid)
{
	Oid side = scd2_side_table(relid, KIND);

	return OidIsValid(side) ? scd2_qualified_name(side) : NULL;
}

static Scd2SqlOptions
as_owner(const Scd2Table *table)
{
	return (Scd2SqlOptions){.snapshot = SCD2_LATEST_SNAPSHOT,
							.role = table->owner};
}

/* The names of the columns in desc that history keeps, retired ones too. */
static List *
kept_columns(const Scd2Table *table, TupleDesc desc)
{
	List *archived = NIL;
	List *kept = NIL;

	for (int i = 0; i < table->archive_desc->natts; i++)
		if (!TupleDescAttr(table->archive_desc, i)->attisdropped)
			archived = lappend(
				archived,
				NameStr(TupleDescAttr(table->archive_desc, i)->attname));
	for (int i = 0; i < desc->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(desc, i)->attname);

		if (scd2_has_name(archived, name) &&
			!scd2_is_sys_name(&table->settings, name) &&
			!scd2_has_name(table->settings.omit, name))
			kept = lappend(kept, name);
	}
	return kept;
}

/* The primary key is there for publications, which need one for a DELETE. */
void
scd2_keep_replaced(const Scd2Table *table, TimestampTz load_start,
				   Tuplestorestate *versions, TupleDesc desc)
{
	Scd2SqlOptions options = as_owner(table);

	if (tuplestore_tuple_count(versions) == 0)
		return;
	if (side_table_sql(table->link.live) == NULL)
		scd2_make_side_table(
			table, KIND,
			"load_start timestamptz, n bigint, key jsonb NOT NULL,"
			" valid_from timestamptz NOT NULL, valid_to timestamptz NOT NULL,"
			" version jsonb NOT NULL, PRIMARY KEY (load_start, n)",
			"what history said before it was corrected or restated");

	scd2_add_table(&options, "replaced", versions, desc);
	scd2_execute(
		&options,
		psprintf("INSERT INTO %s SELECT %s, row_number() OVER (),"
				 " jsonb_build_array(%s), v.%s, v.%s,"
				 " to_jsonb(k.*) FROM replaced v, LATERAL (SELECT %s) k",
				 side_table_sql(table->link.live),
				 scd2_time_literal(load_start),
				 scd2_columns_sql("v", scd2_key_columns(table)),
				 scd2_sys_sql(table, SCD2_START), scd2_sys_sql(table, SCD2_END),
				 scd2_columns_sql("v", kept_columns(table, desc))));
}

/* A FROM item "v": the key of the kept version "r", in the table's types. */
static char *
typed_key_sql(const Scd2Table *table)
{
	List *fields = NIL;
	List *columns = NIL;

	for (int i = 0; i < table->nkeys; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc,
											   table->keys[i].attnum - 1);
		const char *name = NameStr(attr->attname);

		fields = lappend(fields, psprintf("%s, r.key -> %d",
										  quote_literal_cstr(name), i));
		columns = lappend(columns,
						  psprintf("%s %s%s", quote_identifier(name),
								   scd2_qualified_type(attr->atttypid,
													   attr->atttypmod),
								   scd2_collate_clause(attr->attcollation)));
	}
	return psprintf("jsonb_to_record(jsonb_build_object(%s)) v (%s)",
					scd2_concat(fields, ", "), scd2_concat(columns, ", "));
}

/*
 * A kept value may be of a type that its column no longer has, so it is read as
 * the column's only where that cannot fail.  It always matches its own text.
 */
char *
scd2_replaced_match_sql(const Scd2Field *field, Form_pg_attribute column,
						bool retired)
{
	Oid type = getBaseType(column->atttypid);
	char *name = quote_literal_cstr(NameStr(column->attname));
	char *kept = psprintf("(r.version ->> %s)", name);
	char *equal = "false";

	if (TypeCategory(type) == TYPCATEGORY_STRING)
		equal = psprintf("EXISTS (SELECT FROM (SELECT %s::%s%s AS %s) typed"
						 " WHERE %s)",
						 kept, scd2_qualified_type(type, -1),
						 scd2_collate_clause(column->attcollation),
						 quote_identifier(NameStr(column->attname)),
						 scd2_loose_match_sql(field, "typed", column));
	else if (!retired && type == TIMESTAMPTZOID)
		equal = psprintf("CASE WHEN %s ~ '" JSON_INSTANT "'"
						 " THEN %s::timestamptz = %s END",
						 kept, kept, scd2_field_sql(field, type, -1));
	else if (!retired)
		equal = psprintf("r.version -> %s = to_jsonb(%s)", name,
						 scd2_field_sql(field, type, -1));
	return psprintf("(%s = $%d ->> %s OR %s)", kept, field->param,
					quote_literal_cstr(field->name), equal);
}

char *
scd2_replaced_keys_sql(const Scd2Table *table, const char *condition)
{
	char *side = side_table_sql(table->link.live);

	if (side == NULL)
		return NULL;
	return psprintf("SELECT v.* FROM %s r, %s WHERE %s", side,
					typed_key_sql(table), condition);
}

char *
scd2_erase_replaced(const Scd2Table *table, const Scd2SqlOptions *options,
					const char *condition)
{
	char *side = side_table_sql(table->link.live);
	char **row;

	if (side == NULL)
		return NULL;
	row = linitial(scd2_execute_rows(
		options,
		psprintf("WITH gone AS (DELETE FROM %s r"
				 " WHERE EXISTS (SELECT FROM %s WHERE %s) RETURNING load_start)"
				 " SELECT array_agg(DISTINCT to_jsonb(load_start) #>> '{}')"
				 " FROM gone",
				 side, typed_key_sql(table), condition)));
	return row[0];
}

void
scd2_prune_replaced(const Scd2Table *table, TimestampTz horizon)
{
	Scd2SqlOptions options = as_owner(table);
	char *side = side_table_sql(table->link.live);

	if (side != NULL)
		scd2_execute(&options, psprintf("DELETE FROM %s WHERE valid_to <= %s",
										side, scd2_time_literal(horizon)));
}

/* Set the kept versions that have a field to an expression of "version". */
static void
rewrite_versions(Oid relid, const char *field, const char *expression)
{
	char *side = side_table_sql(relid);

	if (side != NULL)
		scd2_query(scd2_relation_owner(relid),
				   "UPDATE %s SET version = %s WHERE version ? %s", side,
				   expression, quote_literal_cstr(field));
}

void
scd2_drop_in_replaced(Oid relid, const char *column)
{
	rewrite_versions(relid, column,
					 psprintf("version - %s", quote_literal_cstr(column)));
}

/* SQL for "version" with one field's value also under another name. */
static char *
with_copy_sql(const char *from, const char *to)
{
	return psprintf("(version || jsonb_build_object(%s, version -> %s))",
					quote_literal_cstr(to), quote_literal_cstr(from));
}

void
scd2_copy_in_replaced(Oid relid, const char *from, const char *to)
{
	rewrite_versions(relid, from, with_copy_sql(from, to));
}

void
scd2_rename_in_replaced(Oid relid, const char *from, const char *to)
{
	rewrite_versions(relid, from,
					 psprintf("%s - %s", with_copy_sql(from, to),
							  quote_literal_cstr(from)));
}

/*
 * A select list that gives the kept version "r" as a row of the archive.  Each
 * column is a subquery of its own, so one that is not used is not converted.
 */
static char *
typed_columns_sql(Oid archive, const List *key)
{
	TupleDesc desc = scd2_columns_of(archive);
	List *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		char *name = NameStr(attr->attname);
		int place = scd2_name_position(key, name);

		if (attr->attisdropped)
			continue;
		columns = lappend(
			columns,
			psprintf("(SELECT f.v FROM pg_catalog.jsonb_to_record("
					 "pg_catalog.jsonb_build_object('v',"
					 " r.%s OPERATOR(pg_catalog.->) %s)) f (v %s)) AS %s",
					 place >= 0 ? "key" : "version",
					 place >= 0 ? psprintf("%d", place) :
								  quote_literal_cstr(name),
					 scd2_base_type_sql(attr->atttypid, attr->atttypmod),
					 quote_identifier(name)));
	}
	return scd2_concat(columns, ", ");
}

void
scd2_retype_replaced_key(const Scd2Link *link, const char *column,
						 const char *path, const char *type, const char *using)
{
	char *side = side_table_sql(link->live);
	List *key = list_delete_last(scd2_primary_key_of(link->archive));
	Scd2SavedRole saved;
	char *sql;

	if (side == NULL)
		return;
	scd2_enter_role(scd2_relation_owner(link->live), &saved);
	sql =
		psprintf("UPDATE %s r SET key = pg_catalog.jsonb_set(key, '{%d}',"
				 " (SELECT pg_catalog.to_jsonb((%s)::%s) FROM (SELECT %s) v))",
				 side, scd2_name_position(key, column), using, type,
				 typed_columns_sql(link->archive, key));
	if (path != NULL)
		scd2_set_for_now("search_path", path);
	scd2_sql("%s", sql);
	scd2_leave_role(&saved);
}

void
scd2_drop_replaced(Oid relid)
{
	char *side = side_table_sql(relid);
	Scd2SavedRole saved;

	if (side == NULL)
		return;
	scd2_enter_role(scd2_relation_owner(relid), &saved);
	scd2_utility("DROP TABLE %s", side);
	scd2_leave_role(&saved);
}
