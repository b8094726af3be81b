/*
 * command.c
 *		Running scd2's own DDL, as the owner of the table that it is for.
 *
 * A command runs in a restricted operation with a pinned search_path, and event
 * triggers do not see it.  It may call what an owner wrote, so it must change
 * no setting that the owner could not.  The caller has checked that the current
 * user may have the command run.
 *
 * If the owner lacks a right that the command needs, util/borrow.c runs it
 * instead, and then it can call no function.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "compat.h"
#include "schema/command.h"
#include "table/recognize.h"
#include "util/borrow.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Can a relation's owner name it, and alter it with all its partitions? */
static bool
owner_can_alter(Oid relid)
{
	Oid owner = scd2_relation_owner(relid);
	ListCell *cell;

	if (!scd2_has_schema_right(get_rel_namespace(relid), owner, ACL_USAGE))
		return false;
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return true;
	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		if (!object_ownercheck(RelationRelationId, lfirst_oid(cell), owner))
			return false;
	}
	return true;
}

/* Can it also make objects beside it, which name scd2's functions? */
static bool
owner_can_create(Oid relid)
{
	Oid owner = scd2_relation_owner(relid);
	AclMode rights = ACL_SELECT | ACL_TRIGGER;

	return owner_can_alter(relid) &&
		   scd2_has_schema_right(get_rel_namespace(relid), owner, ACL_CREATE) &&
		   scd2_has_schema_right(scd2_extension_schema(), owner, ACL_USAGE) &&
		   pg_class_aclmask(relid, owner, rights, ACLMASK_ALL) == rights;
}

/*
 * Run a command as the owner, or with borrowed rights if the owner cannot.
 * "path" replaces the pinned search_path, unless it is NULL.
 */
static void
run(Oid relid, bool owner_can, const char *path, const char *sql)
{
	Oid owner = scd2_relation_owner(relid);
	Scd2SavedRole saved;

	scd2_enter_role(owner, &saved);
	scd2_set_for_now("client_min_messages", "warning");
	scd2_set_for_now("default_table_access_method", "heap");
	if (path != NULL)
		scd2_set_for_now("search_path", path);
	if (owner_can)
		scd2_run_utility(sql);
	else
		scd2_run_borrowed(sql, owner);
	scd2_leave_role(&saved);
}

void
scd2_run_ddl_on(Oid relid, const char *sql)
{
	run(relid, owner_can_alter(relid), NULL, sql);
}

void
scd2_run_create_beside(Oid relid, const char *sql)
{
	run(relid, owner_can_create(relid), NULL, sql);
}

/*
 * Give a new object, such as "VIEW s.v", the relation's owner, and a comment
 * unless that is NULL.
 */
void
scd2_hand_over(Oid relid, const char *object, const char *comment)
{
	char *owner = GetUserNameFromId(scd2_relation_owner(relid), false);

	scd2_create_beside(relid, "ALTER %s OWNER TO %s", object,
					   quote_identifier(owner));
	if (comment != NULL)
		scd2_ddl_on(relid, "COMMENT ON %s IS %s", object,
					quote_literal_cstr(comment));
}

void
scd2_alter_on_path(Oid relid, const char *path, const char *action)
{
	run(relid, true, path,
		psprintf("ALTER TABLE %s %s", scd2_qualified_name(relid), action));
}

void
scd2_run_each(Oid relid, const List *commands)
{
	ListCell *cell;

	foreach(cell, commands)
		scd2_run_ddl_on(relid, lfirst(cell));
}

List *
scd2_run_query(Oid role, const char *query)
{
	Scd2SavedRole saved;
	List *values;

	scd2_enter_role(role, &saved);

	/* Values come back as text, to be read in again. */
	scd2_set_for_now("datestyle", "ISO");
	scd2_set_for_now("extra_float_digits", "1");
	scd2_set_for_now("jit", "off");
	values = scd2_sql_list("%s", query);
	scd2_leave_role(&saved);
	return values;
}

/*
 * The commands that disable a table's guards, or put them as they are now.
 * Plain AFTER triggers stay on, since they may be keeping a copy of the table.
 * On a live heap only those in C do: the application's would see a change.
 */
static List *
trigger_commands(Oid relid, bool disable)
{
	Scd2Link link;
	bool live = scd2_link_of_table(scd2_root_of(relid), &link);

	return scd2_catalog(
		"SELECT format('ALTER TABLE %%s %%s TRIGGER %%I', tgrelid::regclass,"
		" CASE WHEN %s THEN 'DISABLE' WHEN tgenabled = '%c'"
		" THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END, tgname)"
		" FROM pg_trigger WHERE tgrelid = %u AND NOT tgisinternal"
		" AND tgenabled IN ('%c', '%c') AND (tgtype & %d <> 0 OR tgconstraint <> 0"
		" OR %s AND tgfoid IN (SELECT oid FROM pg_proc WHERE prolang <> %u))",
		disable ? "true" : "false", TRIGGER_FIRES_ALWAYS, relid,
		TRIGGER_FIRES_ALWAYS, TRIGGER_FIRES_ON_ORIGIN, TRIGGER_TYPE_BEFORE,
		live ? "true" : "false", ClanguageId);
}

void
scd2_run_unguarded(Oid archive, const char *sql)
{
	List *enable = trigger_commands(archive, false);

	scd2_run_each(archive, trigger_commands(archive, true));
	scd2_run_query(scd2_relation_owner(archive), sql);
	scd2_run_each(archive, enable);
}
