/*
 * replaced.c
 *		The versions that corrections and restated extracts have replaced.
 *
 * The side table's shape does not depend on the table's, so no ALTER TABLE has
 * to follow it.  A key is stored as an array of its values, which outlasts a
 * renamed column.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "schema/replaced.h"
#include "schema/side_table.h"
#include "util/names.h"

#define KIND "replaced"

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
				 " (SELECT to_jsonb(k.*) FROM (SELECT %s) k) FROM replaced v",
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

/* Values are compared as text, and a key column is found by its place. */
char *
scd2_replaced_keys_sql(const Scd2Table *table)
{
	char *side = side_table_sql(table->link.live);

	if (side == NULL)
		return NULL;
	return psprintf(
		"SELECT v.* FROM %s r, %s WHERE NOT EXISTS ("
		"SELECT FROM jsonb_each_text($1) m,"
		" LATERAL (SELECT r.version || to_jsonb(v.*)) kept (version)"
		" WHERE NOT kept.version ? m.key"
		" OR kept.version ->> m.key IS DISTINCT FROM m.value)",
		side, typed_key_sql(table));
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

void
scd2_omit_from_replaced(const Scd2Table *table, const char *column)
{
	Scd2SqlOptions options = as_owner(table);
	char *side = side_table_sql(table->link.live);
	char *name = quote_literal_cstr(column);

	if (side != NULL)
		scd2_execute(&options, psprintf("UPDATE %s SET version = version - %s"
										" WHERE version ? %s",
										side, name, name));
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
