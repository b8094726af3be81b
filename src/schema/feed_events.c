/*
 * feed_events.c
 *		The table in which scd2_apply() remembers events.
 *
 * Locks: callers hold the history-mode table against loads, and nothing else
 * writes marks.
 *
 * Role: every statement here runs as the table's owner.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/feed_events.h"
#include "schema/grants.h"
#include "schema/side_table.h"
#include "util/names.h"
#include "util/sql.h"

#define FEED_KIND "feed"

Oid
scd2_feed_table(Oid relid)
{
	return scd2_side_table(relid, FEED_KIND);
}

static bool
is_key_or_compared(const Scd2Table *table, AttrNumber attnum)
{
	for (int i = 0; i < table->nkeys; i++)
		if (table->keys[i].attnum == attnum)
			return true;
	for (int i = 0; i < table->ncompared; i++)
		if (table->compared[i] == attnum)
			return true;
	return false;
}

/* Soft-delete mode keeps no old values, here or anywhere. */
List *
scd2_feed_value_columns(const Scd2Table *table)
{
	List *columns = NIL;
	bool all_generated = true;

	if (table->settings.soft_delete)
		return NIL;
	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);

		if (attr->attisdropped || table->omitted[i] ||
			scd2_is_sys_name(&table->settings, NameStr(attr->attname)) ||
			is_key_or_compared(table, attr->attnum))
			continue;
		columns = lappend_int(columns, attr->attnum);
		all_generated &= attr->attgenerated != '\0';
	}
	return all_generated ? NIL : columns;
}

/* The columns that follow the key, the time and the order. */
static List *
payload_columns(const Scd2Table *table)
{
	List *columns = scd2_feed_value_columns(table);

	if (table->sys[SCD2_OPENED_BY] != 0)
		columns = lappend_int(columns, table->sys[SCD2_OPENED_BY]);
	return columns;
}

/* Without any domain, since a delete has NULL for every value. */
static char *
type_sql(Form_pg_attribute attr)
{
	return psprintf("%s%s", scd2_base_type_sql(attr->atttypid, attr->atttypmod),
					scd2_collate_clause(attr->attcollation));
}

static char *
definition_sql(const Scd2Table *table, AttrNumber attnum)
{
	Form_pg_attribute attr = TupleDescAttr(table->desc, attnum - 1);

	return psprintf("%s %s", quote_identifier(NameStr(attr->attname)),
					type_sql(attr));
}

/*
 * A grant on all of a schema's tables must not reveal rows that a policy
 * hides.  To hide marks always would stop a backup role's pg_dump.
 */
void
scd2_secure_feed_table(Oid relid)
{
	Oid marks = scd2_feed_table(relid);
	bool wanted = scd2_has_row_security(relid);

	if (OidIsValid(marks) && scd2_has_row_security(marks) != wanted)
		scd2_alter(marks, "%s ROW LEVEL SECURITY",
				   wanted ? "ENABLE" : "DISABLE");
}

Oid
scd2_make_feed_table(const Scd2Table *table)
{
	Oid marks = scd2_feed_table(table->link.live);
	StringInfoData sql;
	ListCell *cell;

	if (OidIsValid(marks))
		return marks;

	initStringInfo(&sql);
	for (int i = 0; i < table->nkeys; i++)
		appendStringInfo(&sql, "%s, ",
						 definition_sql(table, table->keys[i].attnum));
	appendStringInfoString(&sql, SCD2_FEED_TIME " timestamptz, " SCD2_FEED_ORDER
												" numeric, ");
	foreach(cell, payload_columns(table))
		appendStringInfo(&sql, "%s, ", definition_sql(table, lfirst_int(cell)));
	appendStringInfo(&sql, "PRIMARY KEY (%s, " SCD2_FEED_TIME ")",
					 scd2_quoted_names(scd2_key_columns(table)));

	marks = scd2_make_side_table(
		table, FEED_KIND, sql.data,
		"events that scd2_apply() remembers in case earlier ones arrive late");
	scd2_secure_feed_table(table->link.live);
	return marks;
}

static bool
same_type(Form_pg_attribute a, Form_pg_attribute b)
{
	return strcmp(type_sql(a), type_sql(b)) == 0;
}

static void
drop_stale_columns(const Scd2Table *table, Oid marks, TupleDesc desc)
{
	List *wanted = payload_columns(table);

	for (int i = table->nkeys + 2; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		AttrNumber attnum = get_attnum(table->relid, NameStr(attr->attname));

		if (!attr->attisdropped &&
			(!list_member_int(wanted, attnum) ||
			 !same_type(attr, TupleDescAttr(table->desc, attnum - 1))))
			scd2_alter(marks, "DROP COLUMN %s",
					   quote_identifier(NameStr(attr->attname)));
	}
}

static void
follow_key(const Scd2Table *table, Oid marks, TupleDesc desc)
{
	for (int i = 0; i < table->nkeys; i++)
	{
		Form_pg_attribute has = TupleDescAttr(desc, i);
		Form_pg_attribute wanted = TupleDescAttr(table->desc,
												 table->keys[i].attnum - 1);
		const char *name = quote_identifier(NameStr(wanted->attname));

		if (strcmp(NameStr(has->attname), NameStr(wanted->attname)) != 0)
			scd2_alter(marks, "RENAME COLUMN %s TO %s",
					   quote_identifier(NameStr(has->attname)), name);
		if (!same_type(has, wanted))
			scd2_alter(marks, "ALTER COLUMN %s TYPE %s USING %s::%s", name,
					   type_sql(wanted), name, type_sql(wanted));
	}
}

/* Old marks take the value that history has, which is all that is known. */
static void
add_column(const Scd2Table *table, Oid marks, AttrNumber attnum)
{
	const char *name = quote_identifier(scd2_column_name(table, attnum));

	scd2_alter(marks, "ADD COLUMN %s", definition_sql(table, attnum));
	if (attnum != table->sys[SCD2_OPENED_BY])
		scd2_query(table->owner,
				   "UPDATE %s m SET %s = v.%s FROM (%s) v WHERE %s"
				   " AND v.%s < m." SCD2_FEED_TIME
				   " AND v.%s >= m." SCD2_FEED_TIME,
				   scd2_qualified_name(marks), name, name,
				   scd2_history_sql(table), scd2_same_key_sql(table, "m", "v"),
				   scd2_sys_sql(table, SCD2_START),
				   scd2_sys_sql(table, SCD2_END));
}

static void
require_intact(const Scd2Table *table, Oid marks, TupleDesc desc)
{
	bool intact = get_attnum(marks, SCD2_FEED_TIME) == table->nkeys + 1 &&
				  get_attnum(marks, SCD2_FEED_ORDER) == table->nkeys + 2 &&
				  get_atttype(marks, table->nkeys + 1) == TIMESTAMPTZOID &&
				  get_atttype(marks, table->nkeys + 2) == NUMERICOID;

	for (int i = 0; intact && i < table->nkeys; i++)
		intact = !TupleDescAttr(desc, i)->attisdropped;
	if (!intact)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" does not fit history-mode table \"%s\"",
					   get_rel_name(marks), table->name),
				errhint("Undo the change to it, or drop it to forget the "
						"events that scd2_apply() has remembered."));
}

void
scd2_follow_feed_table(const Scd2Table *table)
{
	Oid marks = scd2_feed_table(table->link.live);
	TupleDesc desc;
	ListCell *cell;

	if (!OidIsValid(marks))
		return;
	desc = scd2_columns_of(marks);
	require_intact(table, marks, desc);

	drop_stale_columns(table, marks, desc);
	follow_key(table, marks, desc);
	foreach(cell, payload_columns(table))
	{
		if (get_attnum(marks, scd2_column_name(table, lfirst_int(cell))) <= 0)
			add_column(table, marks, lfirst_int(cell));
	}
}

void
scd2_rename_in_feed_table(Oid relid, const char *from, const char *to)
{
	Oid marks = scd2_feed_table(relid);

	if (OidIsValid(marks))
		scd2_rename_column(marks, from, to);
}

void
scd2_retype_feed_table(Oid relid, const char *path, const char *action)
{
	Oid marks = scd2_feed_table(relid);

	if (OidIsValid(marks))
		scd2_alter_on_path(marks, path, action);
}

void
scd2_drop_feed_table(Oid relid)
{
	Oid marks = scd2_feed_table(relid);

	if (OidIsValid(marks))
		scd2_ddl_on(marks, "DROP TABLE %s", scd2_qualified_name(marks));
}

char *
scd2_erase_feed_sql(const Scd2Table *table, const char *condition)
{
	Oid marks = scd2_feed_table(table->link.live);

	if (!OidIsValid(marks))
		return NULL;
	return psprintf("DELETE FROM %s v WHERE %s", scd2_qualified_name(marks),
					condition);
}

void
scd2_prune_feed_table(const Scd2Table *table, TimestampTz horizon)
{
	char *sql = scd2_erase_feed_sql(table,
									psprintf(SCD2_FEED_TIME " <= %s",
											 scd2_time_literal(horizon)));

	if (sql != NULL)
		scd2_run_query(table->owner, sql);
}
