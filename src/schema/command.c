/*
 * command.c
 *		Running scd2's own DDL.
 *
 * It runs in a restricted operation with a pinned search_path, and event
 * triggers do not see it.  It may call what an owner wrote, so it must change
 * no setting that the owner could not.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "schema/command.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/guc.h"
#include "utils/rel.h"

static void
set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

void
scd2_use_search_path(const char *path)
{
	if (path != NULL)
		set_for_now("search_path", path);
}

static void
run_on_path(Oid role, const char *path, const char *sql)
{
	Scd2SavedRole saved;

	scd2_enter_role(role, &saved);
	scd2_use_search_path(path);
	set_for_now("client_min_messages", "warning");
	set_for_now("default_table_access_method", "heap");
	scd2_run_utility(sql);
	scd2_leave_role(&saved);
}

void
scd2_run_ddl(Oid role, const char *sql)
{
	run_on_path(role, NULL, sql);
}

void
scd2_alter_on_path(Oid relid, const char *path, const char *action)
{
	run_on_path(scd2_relation_owner(relid), path,
				psprintf("ALTER TABLE %s %s", scd2_qualified_name(relid),
						 action));
}

void
scd2_run_alter(Oid role, Oid relid, const char *action)
{
	scd2_ddl(role, "ALTER TABLE %s %s", scd2_qualified_name(relid), action);
}

List *
scd2_run_query(Oid role, const char *query)
{
	Scd2SavedRole saved;
	List *values;

	scd2_enter_role(role, &saved);

	/* Values come back as text, to be read in again. */
	set_for_now("datestyle", "ISO");
	set_for_now("extra_float_digits", "1");
	set_for_now("jit", "off");
	values = scd2_sql_list("%s", query);
	scd2_leave_role(&saved);
	return values;
}

void
scd2_run_generated(Oid role, const char *query)
{
	List *statements = scd2_run_query(SCD2_SYSTEM_ROLE, query);
	ListCell *cell;

	foreach(cell, statements)
		scd2_run_ddl(role, lfirst(cell));
}

/* The commands that disable a table's triggers, or put them as they are now. */
static List *
trigger_commands(Oid relid, bool disable)
{
	return scd2_query(
		SCD2_SYSTEM_ROLE,
		"SELECT format('%%s TRIGGER %%I', CASE WHEN %s THEN 'DISABLE'"
		" WHEN tgenabled = '%c' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END, tgname)"
		" FROM pg_trigger WHERE tgrelid = %u AND NOT tgisinternal"
		" AND tgenabled IN ('%c', '%c')",
		disable ? "true" : "false", TRIGGER_FIRES_ALWAYS, relid,
		TRIGGER_FIRES_ALWAYS, TRIGGER_FIRES_ON_ORIGIN);
}

static void
alter_each(Oid relid, const List *actions)
{
	ListCell *cell;

	foreach(cell, actions)
		scd2_run_alter(SCD2_SYSTEM_ROLE, relid, lfirst(cell));
}

void
scd2_run_unguarded(Oid archive, const char *sql)
{
	List *enable = trigger_commands(archive, false);

	alter_each(archive, trigger_commands(archive, true));
	scd2_run_query(scd2_relation_owner(archive), sql);
	alter_each(archive, enable);
}

TupleDesc
scd2_columns_of(Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));

	table_close(rel, AccessShareLock);
	return desc;
}
