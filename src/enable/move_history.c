/*
 * move_history.c
 *		scd2_move_history(): carrying a history over to another table.
 *
 * The old table leaves history mode, which closes its versions.  The new one is
 * linked to the archive, whose columns then follow it as after any schema
 * change.  Last, each of its rows that equals the version just closed becomes
 * that version again, so that only the differences are recorded.
 *
 * Both tables are locked against everyone until the transaction ends.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "enable/advice.h"
#include "enable/disable.h"
#include "enable/eligible.h"
#include "enable/move_history.h"
#include "enable/reconfigure.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/constraints.h"
#include "schema/dependents.h"
#include "schema/load_log.h"
#include "schema/relocate.h"
#include "schema/repair.h"
#include "schema/side_table.h"
#include "schema/swap.h"
#include "schema/system_columns.h"
#include "schema/triggers.h"
#include "table/destination.h"
#include "table/recognize.h"
#include "util/arguments.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/write.h"

static void
refuse(const Scd2Table *old, Oid relid, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot move the history of table \"%s\" to \"%s\"",
				   old->name, get_rel_name(relid)),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

/* Raise an error unless the new table has the key and the settings' columns. */
static void
check_columns(const Scd2Table *old, Oid relid)
{
	const Scd2Settings *settings = &old->settings;
	List *needed = settings->keyless ? NIL : scd2_key_columns(old);
	ListCell *cell;

	needed = list_concat(list_concat(needed, settings->track), settings->omit);
	needed = list_concat(needed, settings->ignore);
	if (settings->updated_at != NULL)
		needed = lappend(needed, settings->updated_at);
	foreach(cell, needed)
	{
		if (get_attnum(relid, lfirst(cell)) <= 0)
			refuse(
				old, relid,
				psprintf(
					"It lacks column \"%s\", which the key or a setting names.",
					(char *) lfirst(cell)),
				psprintf(
					"First rename or drop that column of %s, as was done in the new table.",
					scd2_qualified_name(old->relid)));
	}
}

/* Raise an error if a copy of an inline table took closed versions along. */
static void
check_active(const Scd2Table *old, Oid relid)
{
	char *name = scd2_qualified_name(relid);
	const char *active = scd2_sys_sql(old, SCD2_ACTIVE);

	if (get_attnum(relid, scd2_sys_name(&old->settings, SCD2_ACTIVE)) > 0 &&
		scd2_query(old->owner, "SELECT 1 FROM %s WHERE NOT %s LIMIT 1", name,
				   active) != NIL)
		refuse(old, relid,
			   "Closed versions were copied into it, as if they were rows.",
			   psprintf("First run DELETE FROM %s WHERE NOT %s.", name,
						active));
}

/* Raise an error unless the new table can carry on the old one's history. */
static void
check_successor(const Scd2Table *old, Oid relid, const Scd2Settings *settings)
{
	List *key = settings->keyless ? NIL : scd2_key_columns(old);
	Scd2Link link;

	if (scd2_is_destination(old))
		refuse(
			old, relid, "That history is kept in a destination.",
			"Call scd2_enable() on the new table, with the same destination.");
	if (scd2_link_of_table(relid, &link) || scd2_is_source(relid))
		refuse(old, relid, "It has a history of its own.",
			   "Load one history into the other with scd2_import().");
	scd2_check_eligible(relid);
	if (scd2_relation_owner(relid) != old->owner)
		refuse(old, relid, "The two have different owners.",
			   psprintf("First run ALTER TABLE %s OWNER TO %s.",
						scd2_qualified_name(relid),
						quote_identifier(
							GetUserNameFromId(old->owner, false))));
	check_columns(old, relid);
	check_active(old, relid);
	if (key != NIL)
		scd2_check_key(relid, key);
	scd2_check_settings(relid, settings, key);
}

/*
 * SQL for a test that the row "n" is the version "a", which was closed by the
 * move.  A version that holds a retired value has to stay in the archive.
 */
static char *
is_same_version(const Scd2Table *table, const char *moved_at)
{
	List *tests = list_make1(
		psprintf("a.%s >= %s", scd2_sys_sql(table, SCD2_END), moved_at));
	List *compared = NIL;

	for (int i = 0; i < table->ncompared; i++)
		compared = lappend(compared,
						   scd2_column_name(table, table->compared[i]));
	if (compared == NIL)
		return linitial(tests);

	tests = lappend(tests,
					psprintf("NOT (%s)", scd2_differ_sql("n", "a", compared)));
	for (int i = 0; i < table->archive_desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->archive_desc, i);
		const char *name = NameStr(attr->attname);

		if (!attr->attisdropped && get_attnum(table->relid, name) <= 0)
			tests = lappend(tests, psprintf("num_nulls(a.%s) = 1",
											quote_identifier(name)));
	}
	return scd2_concat(tests, " AND ");
}

/* SQL for a system column of a row that starts a version after "a", if any. */
static const char *
value_in_new_version(const Scd2Table *table, Scd2SysColumn column,
					 const char *moved_at)
{
	const char *fallback = scd2_sys_columns[column].default_sql;

	if (column == SCD2_START)
		return psprintf("greatest(%s, a.%s)", moved_at,
						scd2_sys_sql(table, SCD2_END));
	if (column == SCD2_INDEX)
		return psprintf("coalesce(a.%s, 0) + 1",
						scd2_sys_sql(table, SCD2_INDEX));
	if (column == SCD2_OPENED_BY)
		return quote_literal_cstr(scd2_current_actor());
	return fallback != NULL ? fallback : "NULL";
}

/* Set the system columns of a heap's rows, each by its key's last version. */
static void
open_rows(const Scd2Table *table, Oid heap, const char *moved_at)
{
	List *names = NIL;
	List *values = NIL;

	foreach_sys_column(column, 0)
	{
		const char *name = scd2_sys_sql(table, column);
		const char *value = value_in_new_version(table, column, moved_at);

		if (!table->sys[column] || scd2_sys_has(column, SCD2_SYS_IS_KEY))
			continue;
		if (scd2_sys_has(column, SCD2_SYS_OF_START))
			value = psprintf("CASE WHEN %s THEN a.%s ELSE %s END",
							 is_same_version(table, moved_at), name, value);
		names = lappend(names, unconstify(char *, name));
		values = lappend(values, unconstify(char *, value));
	}
	scd2_unguarded(
		heap,
		"UPDATE ONLY %s n SET (%s) = (SELECT %s FROM (SELECT) one LEFT JOIN"
		" (SELECT * FROM ONLY %s a WHERE %s ORDER BY a.%s DESC LIMIT 1) a ON true)",
		scd2_qualified_name(heap), scd2_concat(names, ", "),
		scd2_concat(values, ", "), scd2_qualified_name(table->link.archive),
		scd2_same_key_sql(table, "a", "n"), scd2_sys_sql(table, SCD2_START));
}

/* Make the table's rows the active versions of the history that it now has. */
static void
join_versions(const Scd2Table *table, TimestampTz moved_at)
{
	const char *start = scd2_sys_sql(table, SCD2_START);
	ListCell *cell;

	scd2_prepare_rewrite(table);
	foreach(cell, scd2_live_heaps(table->relid, NoLock))
		open_rows(table, lfirst_oid(cell), scd2_time_literal(moved_at));

	/* Drop the copies of the versions that are active again. */
	scd2_unguarded(table->link.archive,
				   "DELETE FROM ONLY %s a USING %s n WHERE %s AND a.%s = n.%s",
				   scd2_qualified_name(table->link.archive),
				   scd2_live_sql(table), scd2_same_key_sql(table, "a", "n"),
				   start, start);
	if (table->sys[SCD2_DELETED])
		scd2_fill_deleted_column(table);
	if (table->settings.soft_delete)
		scd2_drop_superseded(table, true);
}

/* Take a table out of history mode, and return when its versions ended. */
static TimestampTz
leave_quietly(Oid relid)
{
	Scd2SavedRole saved;

	scd2_enter_role(GetUserId(), &saved);
	scd2_set_for_now("client_min_messages", "warning");
	scd2_disable_table(relid, false, DROP_RESTRICT);
	scd2_leave_role(&saved);
	return scd2_current_time(relid);
}

static void
move_history(Oid from, Oid to)
{
	const Scd2Table *old;
	Scd2Settings settings;
	TimestampTz moved_at;
	List *repointed = NIL;
	Scd2Link link;

	scd2_lock_owned(to);
	scd2_lock_owned(from);
	old = scd2_table_open(from, NoLock);
	settings = old->settings;
	settings.split |= get_rel_relkind(to) == RELKIND_PARTITIONED_TABLE;
	settings.former_names = settings.was_only = settings.was_no_inherit = NIL;
	check_successor(old, to, &settings);

	scd2_move_side_tables(from, to);
	scd2_move_load_log(from, to);
	moved_at = leave_quietly(from);

	scd2_add_missing_sys_columns(to, &settings);
	if (!settings.split)
	{
		scd2_note_constraints(to, &settings);
		repointed = scd2_repoint_readers(to, &settings);
	}
	link = scd2_create_link(to, old->link.archive, &settings);
	scd2_relocate(&link, NIL, old->name);
	join_versions(scd2_complete_table(&link), moved_at);
	scd2_announce(scd2_table_open(to, NoLock), repointed, false, true);

	ereport(
		NOTICE,
		errmsg("table \"%s\" has taken over the history of \"%s\"",
			   get_rel_name(to), old->name),
		errdetail(
			"Where their rows differed, that is recorded as a change made now."));
}

void
scd2_claim_history(Oid relid)
{
	Oid predecessor = scd2_looks_like_copy(relid) ? scd2_predecessor_of(relid) :
													InvalidOid;

	if (OidIsValid(predecessor))
		move_history(predecessor, relid);
}

PG_FUNCTION_INFO_V1(scd2_move_history);

Datum
scd2_move_history(PG_FUNCTION_ARGS)
{
	scd2_require_arg(fcinfo, 0, "old_table");
	scd2_require_arg(fcinfo, 1, "new_table");
	move_history(PG_GETARG_OID(0), PG_GETARG_OID(1));
	PG_RETURN_OID(PG_GETARG_OID(1));
}
