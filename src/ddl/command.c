/*
 * command.c
 *		Running scd2's own DDL.
 *
 * It runs in a restricted operation with a pinned search_path.  Users'
 * triggers and event triggers do not fire for it: they would not find their
 * objects, and what it does is implied by the command that they did see.
 */
#include "postgres.h"

#include "ddl/command.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/guc.h"

static int depth = 0;

bool
scd2_in_own_ddl(void)
{
	return depth > 0;
}

static void
set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

void
scd2_run_ddl(Oid role, const char *sql)
{
	Scd2SavedRole saved;

	scd2_enter_role(role, &saved);
	set_for_now("client_min_messages", "warning");
	set_for_now("session_replication_role", "replica");
	set_for_now("default_table_access_method", "heap");

	depth++;
	PG_TRY();
	{
		scd2_sql("%s", sql);
	}
	PG_FINALLY();
	{
		depth--;
	}
	PG_END_TRY();
	scd2_leave_role(&saved);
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
