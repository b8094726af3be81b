/*
 * feed_events.c
 *		The side tables in which scd2_apply() remembers events.
 *
 * Locks: callers hold the history-mode table against loads, and nothing else
 * writes to them.
 *
 * Role: every statement here runs as the table's owner.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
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
#define TRUNCATES_KIND "truncates"

Oid
scd2_feed_table(Oid relid)
{
	return scd2_side_table(relid, FEED_KIND);
}

Oid
scd2_truncates_table(Oid relid)
{
	return scd2_side_table(relid, TRUNCATES_KIND);
}

/* The number of the feed table's column SCD2_FEED_KEPT, or 0. */
static AttrNumber
kept_column(Oid feed)
{
	return get_attnum(feed, SCD2_FEED_KEPT);
}

bool
scd2_feed_has_kept(const Scd2Table *table)
{
	return kept_column(scd2_feed_table(table->link.live)) != 0;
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

/* A column's type without any domain, since a delete has only NULLs. */
static char *
type_sql(Form_pg_attribute attr)
{
	return psprintf("%s%s", scd2_base_type_sql(attr->atttypid, attr->atttypmod),
					scd2_collate_clause(attr->attcollation));
}

/* A column of the table, with the collation by which its key is compared. */
static Form_pg_attribute
compared_attribute(const Scd2Table *table, AttrNumber attnum)
{
	Form_pg_attribute attr = palloc(ATTRIBUTE_FIXED_PART_SIZE);

	memcpy(attr, TupleDescAttr(table->desc, attnum - 1),
		   ATTRIBUTE_FIXED_PART_SIZE);
	for (int i = 0; i < table->nkeys; i++)
		if (table->keys[i].attnum == attnum)
			attr->attcollation = table->keys[i].collation;
	return attr;
}

static char *
definition_sql(const Scd2Table *table, AttrNumber attnum)
{
	Form_pg_attribute attr = compared_attribute(table, attnum);

	return psprintf("%s %s", quote_identifier(NameStr(attr->attname)),
					type_sql(attr));
}

/*
 * A grant on all of a schema's tables must not reveal rows that a policy
 * hides.  To hide events always would stop a backup role's pg_dump.
 */
void
scd2_secure_feed_table(Oid relid)
{
	Oid feed = scd2_feed_table(relid);
	bool wanted = scd2_has_row_security(relid);

	if (OidIsValid(feed) && scd2_has_row_security(feed) != wanted)
		scd2_alter(feed, "%s ROW LEVEL SECURITY",
				   wanted ? "ENABLE" : "DISABLE");
}

static Oid
create_feed_table(const Scd2Table *table)
{
	Oid feed;
	StringInfoData sql;
	ListCell *cell;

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

	feed = scd2_make_side_table(
		table, FEED_KIND, sql.data,
		"events that scd2_apply() remembers in case earlier ones arrive late");
	scd2_secure_feed_table(table->link.live);
	return feed;
}

Oid
scd2_make_feed_table(const Scd2Table *table, bool with_kept)
{
	Oid feed = scd2_feed_table(table->link.live);

	if (!OidIsValid(feed))
		feed = create_feed_table(table);
	if (with_kept && kept_column(feed) == 0)
		scd2_alter(feed, "ADD COLUMN " SCD2_FEED_KEPT " jsonb");
	return feed;
}

/* Of two truncates at one time, only the later matters. */
void
scd2_remember_truncates(const Scd2Table *table, const Scd2SqlOptions *options,
						const char *name)
{
	Oid truncates = scd2_truncates_table(table->link.live);
	Scd2SqlOptions as_owner = *options;

	if (!OidIsValid(truncates))
		truncates = scd2_make_side_table(
			table, TRUNCATES_KIND,
			SCD2_FEED_TIME " timestamptz PRIMARY KEY, " SCD2_FEED_ORDER
						   " numeric",
			"truncates that scd2_apply() remembers in case earlier changes "
			"arrive late");
	as_owner.role = table->owner;
	scd2_execute(&as_owner,
				 psprintf("INSERT INTO %s AS t SELECT " SCD2_FEED_TIME
						  ", max(" SCD2_FEED_ORDER ") FROM %s GROUP BY 1"
						  " ON CONFLICT (" SCD2_FEED_TIME ") DO UPDATE"
						  " SET " SCD2_FEED_ORDER
						  " = greatest(t." SCD2_FEED_ORDER
						  ", excluded." SCD2_FEED_ORDER ")",
						  scd2_qualified_name(truncates), name));
}

static bool
same_type(Form_pg_attribute a, Form_pg_attribute b)
{
	return strcmp(type_sql(a), type_sql(b)) == 0;
}

/* Drop the feed table's values that are no longer wanted, or were retyped. */
static void
drop_stale_columns(const Scd2Table *table, Oid feed, TupleDesc desc)
{
	List *wanted = payload_columns(table);

	for (int i = table->nkeys + 2; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		AttrNumber attnum = get_attnum(table->relid, NameStr(attr->attname));

		if (!attr->attisdropped && attr->attnum != kept_column(feed) &&
			(!list_member_int(wanted, attnum) ||
			 !same_type(attr, TupleDescAttr(table->desc, attnum - 1))))
			scd2_alter(feed, "DROP COLUMN %s",
					   quote_identifier(NameStr(attr->attname)));
	}
}

/* Give the feed table's key columns the names and types of the table's. */
static void
follow_key(const Scd2Table *table, Oid feed, TupleDesc desc)
{
	for (int i = 0; i < table->nkeys; i++)
	{
		Form_pg_attribute has = TupleDescAttr(desc, i);
		Form_pg_attribute wanted = compared_attribute(table,
													  table->keys[i].attnum);
		const char *name = quote_identifier(NameStr(wanted->attname));

		if (strcmp(NameStr(has->attname), NameStr(wanted->attname)) != 0)
			scd2_alter(feed, "RENAME COLUMN %s TO %s",
					   quote_identifier(NameStr(has->attname)), name);
		if (!same_type(has, wanted))
			scd2_alter(feed, "ALTER COLUMN %s TYPE %s USING %s::%s", name,
					   type_sql(wanted), name, type_sql(wanted));
	}
}

/* Add a column to the feed table.  Old events take history's value for it. */
static void
add_column(const Scd2Table *table, Oid feed, AttrNumber attnum)
{
	const char *name = quote_identifier(scd2_column_name(table, attnum));

	scd2_alter(feed, "ADD COLUMN %s", definition_sql(table, attnum));
	if (attnum != table->sys[SCD2_OPENED_BY])
		scd2_query(table->owner,
				   "UPDATE %s m SET %s = v.%s FROM (%s) v WHERE %s"
				   " AND v.%s < m." SCD2_FEED_TIME
				   " AND v.%s >= m." SCD2_FEED_TIME,
				   scd2_qualified_name(feed), name, name,
				   scd2_history_sql(table), scd2_same_key_sql(table, "m", "v"),
				   scd2_sys_sql(table, SCD2_START),
				   scd2_sys_sql(table, SCD2_END));
}

/* Raise an error if somebody has altered the feed table's own columns. */
static void
require_intact(const Scd2Table *table, Oid feed, TupleDesc desc)
{
	bool intact = get_attnum(feed, SCD2_FEED_TIME) == table->nkeys + 1 &&
				  get_attnum(feed, SCD2_FEED_ORDER) == table->nkeys + 2 &&
				  get_atttype(feed, table->nkeys + 1) == TIMESTAMPTZOID &&
				  get_atttype(feed, table->nkeys + 2) == NUMERICOID &&
				  (kept_column(feed) == 0 ||
				   get_atttype(feed, kept_column(feed)) == JSONBOID);

	for (int i = 0; intact && i < table->nkeys; i++)
		intact = !TupleDescAttr(desc, i)->attisdropped;
	if (!intact)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" does not fit history-mode table \"%s\"",
					   get_rel_name(feed), table->name),
				errhint("Undo the change to it, or drop it to forget the "
						"events that scd2_apply() has remembered."));
}

void
scd2_follow_feed_table(const Scd2Table *table)
{
	Oid feed = scd2_feed_table(table->link.live);
	TupleDesc desc;
	ListCell *cell;

	if (!OidIsValid(feed))
		return;
	desc = scd2_columns_of(feed);
	require_intact(table, feed, desc);

	drop_stale_columns(table, feed, desc);
	follow_key(table, feed, desc);
	foreach(cell, payload_columns(table))
	{
		if (get_attnum(feed, scd2_column_name(table, lfirst_int(cell))) <= 0)
			add_column(table, feed, lfirst_int(cell));
	}
}

void
scd2_rename_in_feed_table(Oid relid, const char *from, const char *to)
{
	Oid feed = scd2_feed_table(relid);

	if (!OidIsValid(feed))
		return;
	scd2_rename_column(feed, from, to);
	if (kept_column(feed) == 0)
		return;
	from = quote_literal_cstr(from);
	scd2_query(scd2_relation_owner(feed),
			   "UPDATE %s SET " SCD2_FEED_KEPT " = (" SCD2_FEED_KEPT " - %s)"
			   " || jsonb_build_object(%s, " SCD2_FEED_KEPT " -> %s)"
			   " WHERE " SCD2_FEED_KEPT " ? %s",
			   scd2_qualified_name(feed), from, quote_literal_cstr(to), from,
			   from);
}

void
scd2_retype_feed_table(Oid relid, const char *path, const char *action)
{
	Oid feed = scd2_feed_table(relid);

	if (OidIsValid(feed))
		scd2_alter_on_path(feed, path, action);
}

/* Those of the two side tables that exist. */
static List *
side_tables(Oid relid)
{
	List *tables = list_make2_oid(scd2_feed_table(relid),
								  scd2_truncates_table(relid));

	return list_difference_oid(tables, list_make1_oid(InvalidOid));
}

void
scd2_drop_feed_table(Oid relid)
{
	ListCell *cell;

	foreach(cell, side_tables(relid))
		scd2_ddl_on(lfirst_oid(cell), "DROP TABLE %s",
					scd2_qualified_name(lfirst_oid(cell)));
}

char *
scd2_erase_feed_sql(const Scd2Table *table, const char *condition)
{
	Oid feed = scd2_feed_table(table->link.live);

	if (!OidIsValid(feed))
		return NULL;
	return psprintf("DELETE FROM %s v WHERE %s", scd2_qualified_name(feed),
					condition);
}

void
scd2_prune_feed_table(const Scd2Table *table, TimestampTz horizon)
{
	ListCell *cell;

	foreach(cell, side_tables(table->link.live))
		scd2_query(table->owner,
				   "DELETE FROM %s WHERE " SCD2_FEED_TIME " <= %s",
				   scd2_qualified_name(lfirst_oid(cell)),
				   scd2_time_literal(horizon));
}
