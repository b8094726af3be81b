/*
 * compat_view.c
 *		A table's history as Fivetran or dbt would show it.
 *
 * This file writes the queries; scd2_generate_objects() makes the views
 * and keeps them in step.  Columns come in the table's order, with a format's
 * own standing where the start column does, so that a new one is always last.
 *
 * Both formats need to know what follows a version.  They ask in a subquery,
 * not with a window function, so that every filter still reaches the heaps
 * and a query that does not use the answer does not pay for it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "schema/compat_view.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define CONCAT " OPERATOR(pg_catalog.||) "

static const char *const dbt_columns[] = {
	"dbt_scd_id",	"dbt_updated_at", "dbt_valid_from",
	"dbt_valid_to", "dbt_is_deleted", NULL,
};

/* A system column of the version that the view is showing. */
static char *
shown(const Scd2Table *table, Scd2SysColumn column)
{
	return psprintf("v.%s", scd2_sys_sql(table, column));
}

/* FROM and WHERE for the versions "n" of the same key that start op its end. */
static char *
later_versions(const Scd2Table *table, const char *op)
{
	return psprintf("FROM (%s) n WHERE %s AND n.%s OPERATOR(pg_catalog.%s) %s",
					scd2_history_sql(table), scd2_same_key_sql(table, "n", "v"),
					scd2_sys_sql(table, SCD2_START), op,
					shown(table, SCD2_END));
}

/* SQL for a test that another version begins where this one ends. */
static char *
is_superseded(const Scd2Table *table)
{
	return psprintf("EXISTS (SELECT %s)", later_versions(table, "="));
}

/* SQL for the start of the key's next version, after any gap. */
static char *
next_start(const Scd2Table *table)
{
	return psprintf("(SELECT pg_catalog.min(n.%s) %s)",
					scd2_sys_sql(table, SCD2_START),
					later_versions(table, ">="));
}

/* Append "expression AS name" to a select list. */
static void
add_column(StringInfo list, const char *expression, const char *name)
{
	appendStringInfo(list, "%s%s AS %s", list->len > 0 ? ", " : "", expression,
					 quote_identifier(name));
}

static void
add_table_column(StringInfo list, const char *column, const char *name)
{
	add_column(list, psprintf("v.%s", quote_identifier(column)), name);
}

/* Fivetran's name for a system column, or NULL if the view does not show it. */
static char *
fivetran_name(const Scd2Table *table, Scd2SysColumn column)
{
	Scd2Settings settings = table->settings;

	if (table->sys[column] == 0 || !scd2_sys_has(column, SCD2_SYS_FIVETRAN))
		return NULL;
	settings.prefix = "_fivetran";
	return scd2_sys_name(&settings, column);
}

/* Does the view need this name for a system column? */
static bool
is_fivetran_name(const Scd2Table *table, const char *name)
{
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		const char *taken = fivetran_name(table, column);

		if (taken != NULL && strcmp(taken, name) == 0)
			return true;
	}
	return false;
}

/*
 * SQL for Fivetran's end: a millisecond before the next version's start.
 *
 * A version shorter than a millisecond gets an end before its start.  That
 * hides it from BETWEEN, which could not show it without an overlap, and leaves
 * scd2_import() enough to bring it back.
 */
static char *
fivetran_end(const Scd2Table *table)
{
	const char *end = shown(table, SCD2_END);

	return psprintf(
		"CASE WHEN %s"
		" THEN '9999-12-31 23:59:59.999+00'::pg_catalog.timestamptz"
		" WHEN %s"
		" THEN %s OPERATOR(pg_catalog.-) '1 millisecond'::pg_catalog.interval"
		" ELSE %s END",
		shown(table, SCD2_ACTIVE), is_superseded(table), end, end);
}

/* The system column with this number, or -1. */
static int
system_column_at(const Scd2Table *table, AttrNumber attnum)
{
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
		if (table->sys[column] == attnum)
			return column;
	return -1;
}

char *
scd2_fivetran_view_query(const Scd2Table *table)
{
	StringInfo list = makeStringInfo();

	for (AttrNumber attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		const char *name = scd2_column_name(table, attnum);
		int column = system_column_at(table, attnum);

		if (TupleDescAttr(table->desc, attnum - 1)->attisdropped)
			continue;
		if (column == SCD2_END)
			add_column(list, fivetran_end(table), fivetran_name(table, column));
		else if (column >= 0 && fivetran_name(table, column) != NULL)
			add_table_column(list, name, fivetran_name(table, column));
		else if (column < 0 && !is_fivetran_name(table, name))
			add_table_column(list, name, name);
	}
	return psprintf("SELECT %s FROM (%s) v", list->data,
					scd2_history_sql(table));
}

/* A date or timestamp as ISO text.  JSON's form does not follow DateStyle. */
static char *
iso_text(const char *value)
{
	return psprintf("pg_catalog.translate(pg_catalog.to_json(%s)"
					"::pg_catalog.text, 'T\"', ' ')",
					value);
}

static char *
utc_text(const char *time)
{
	return iso_text(psprintf("pg_catalog.timezone('UTC', %s)", time));
}

/* A key part as dbt's cast spells it in a session that uses ISO and UTC. */
static char *
key_text(const Scd2Table *table, AttrNumber attnum)
{
	char *value = psprintf("v.%s",
						   quote_identifier(scd2_column_name(table, attnum)));

	switch (getBaseType(TupleDescAttr(table->desc, attnum - 1)->atttypid))
	{
		case DATEOID:
		case TIMESTAMPOID:
			return iso_text(value);
		case TIMESTAMPTZOID:
			return psprintf("%s" CONCAT "'+00'", utc_text(value));
		default:
			return psprintf(
				"%s::pg_catalog.text COLLATE pg_catalog.\"default\"", value);
	}
}

/* SQL for the hash that dbt makes of an identity and a time. */
static char *
dbt_hash(const char *identity, const char *time)
{
	return psprintf("pg_catalog.md5(%s" CONCAT "'|'" CONCAT "%s)", identity,
					utc_text(time));
}

/* SQL for dbt_scd_id: the hash of the key and the start. */
static char *
dbt_version_id(const Scd2Table *table)
{
	StringInfo key = makeStringInfo();

	for (int i = 0; i < table->nkeys; i++)
		appendStringInfo(key, "%s%s", i > 0 ? CONCAT "'|'" CONCAT : "",
						 key_text(table, table->keys[i].attnum));
	return dbt_hash(key->data, shown(table, SCD2_START));
}

static bool
is_dbt_name(const char *name)
{
	for (int i = 0; dbt_columns[i] != NULL; i++)
		if (strcmp(dbt_columns[i], name) == 0)
			return true;
	return false;
}

/* A SELECT without its WHERE.  "deleted" is NULL to leave that column out. */
static char *
dbt_select(const Scd2Table *table, const char *id, const char *from,
		   const char *to, const char *deleted)
{
	const char *values[] = {id, from, from, to, deleted, NULL};
	StringInfo list = makeStringInfo();

	for (AttrNumber attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		const char *name = scd2_column_name(table, attnum);
		int column = system_column_at(table, attnum);

		if (TupleDescAttr(table->desc, attnum - 1)->attisdropped)
			continue;
		if (column == SCD2_START)
			for (int i = 0; values[i] != NULL; i++)
				add_column(list, values[i], dbt_columns[i]);
		else if (column == SCD2_ID || (column < 0 && !is_dbt_name(name)))
			add_table_column(list, name, name);
	}
	return psprintf("SELECT %s FROM (%s) v", list->data,
					scd2_history_sql(table));
}

bool
scd2_dbt_shows_deletes(const Scd2Settings *settings)
{
	return settings->dbt_view != NULL &&
		   strcmp(settings->dbt_view, "new_record") == 0;
}

char *
scd2_dbt_view_query(const Scd2Table *table)
{
	const char *hard_deletes = table->settings.dbt_view;
	const char *id = dbt_version_id(table);
	const char *start = shown(table, SCD2_START);
	const char *end = shown(table, SCD2_END);
	const char *active = shown(table, SCD2_ACTIVE);
	const char *valid_to;

	/* dbt that ignores deletes keeps a row valid until its key changes. */
	valid_to =
		psprintf("CASE WHEN NOT %s THEN %s END", active,
				 strcmp(hard_deletes, "ignore") == 0 ? next_start(table) : end);

	if (!scd2_dbt_shows_deletes(&table->settings))
		return dbt_select(table, id, start, valid_to, NULL);

	return psprintf("%s UNION ALL %s WHERE NOT %s AND NOT %s",
					dbt_select(table, id, start, valid_to,
							   "'False'::pg_catalog.text"),
					dbt_select(table, dbt_hash(id, end), end, next_start(table),
							   "'True'::pg_catalog.text"),
					active, is_superseded(table));
}
