/*
 * access.c
 *		Commands that change who may do what: grants, policies and triggers.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
#include "compat.h"
#include "ddl/change.h"
#include "miscadmin.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/grants.h"
#include "schema/triggers.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static bool
link_of_either(Oid relid, Scd2Link *link)
{
	return OidIsValid(relid) && (scd2_link_of_table(relid, link) ||
								 scd2_link_of_archive(relid, link));
}

/* Rights are copied as the archive's owner, so only to the table's own archive.
 */
static bool
is_genuine(const Scd2Link *link)
{
	return scd2_relation_owner(link->live) ==
		   scd2_relation_owner(link->archive);
}

static List *
add_grant_change(List *changes, const Scd2Link *link)
{
	Scd2Change *change = scd2_new_change(link);

	scd2_lock_grants(link);
	if (!is_genuine(link))
		return changes;
	change->changes_grants = true;
	return lappend(changes, change);
}

static List *
grants_in_schemas(const List *schemas)
{
	List *links = scd2_all_links();
	List *changes = NIL;
	ListCell *cell;

	foreach(cell, links)
	{
		const Scd2Link *link = lfirst(cell);
		char *live = get_namespace_name(get_rel_namespace(link->live));
		char *archive = get_namespace_name(get_rel_namespace(link->archive));

		if (live != NULL && archive != NULL &&
			(list_member(schemas, makeString(live)) ||
			 list_member(schemas, makeString(archive))))
			changes = add_grant_change(changes, link);
	}
	return changes;
}

List *
scd2_begin_grant(const GrantStmt *stmt)
{
	List *changes = NIL;
	ListCell *cell;

	if (stmt->objtype != OBJECT_TABLE)
		return NIL;
	if (stmt->targtype == ACL_TARGET_ALL_IN_SCHEMA)
		return grants_in_schemas(stmt->objects);

	foreach(cell, stmt->objects)
	{
		Oid relid = RangeVarGetRelid(lfirst(cell), NoLock, true);
		Scd2Link link;

		if (link_of_either(relid, &link))
			changes = add_grant_change(changes, &link);
		else if (scd2_link_of_view(relid, &link))
		{
			changes = add_grant_change(changes, &link);
			if (list_length(stmt->objects) == 1)
				ereport(
					NOTICE,
					errmsg("view \"%s\" keeps the grants of table \"%s\"",
						   get_rel_name(relid), get_rel_name(link.live)),
					errhint(
						"Grant or revoke on the table, or on a view of your own."));
		}
	}
	return changes;
}

/* "created" names the policy if the command is CREATE POLICY. */
List *
scd2_begin_policy(const RangeVar *target, const char *created)
{
	Oid relid = scd2_lock_target(target, AccessExclusiveLock);
	Scd2Change *change;
	Scd2Link link;

	if (!link_of_either(relid, &link))
		return NIL;
	change = scd2_new_change(&link);
	scd2_begin_policies(change);

	/* A restore creates the archive's policy after we have mirrored it. */
	if (relid == link.archive && created != NULL)
		scd2_ddl_on(relid, "DROP POLICY IF EXISTS %s ON %s",
					quote_identifier(created), scd2_qualified_name(relid));
	return list_make1(change);
}

/* DROP POLICY and DROP TRIGGER name one object: its table, and then itself. */
static RangeVar *
table_of(const DropStmt *stmt)
{
	return makeRangeVarFromNameList(
		list_delete_last(list_copy(linitial(stmt->objects))));
}

List *
scd2_begin_drop_policy(const DropStmt *stmt)
{
	Oid relid = RangeVarGetRelid(table_of(stmt), NoLock, true);

	/* Anyone may say IF EXISTS of a policy that does not. */
	if (!OidIsValid(relid) ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return NIL;
	return scd2_begin_policy(table_of(stmt), NULL);
}

void
scd2_begin_drop_trigger(const DropStmt *stmt)
{
	Oid relid = RangeVarGetRelid(table_of(stmt), NoLock, true);
	Scd2Link link;

	if (OidIsValid(relid) && scd2_link_of_table(scd2_root_of(relid), &link))
		scd2_notice_dropped_trigger(scd2_lock_target(table_of(stmt),
													 AccessExclusiveLock),
									strVal(llast(linitial(stmt->objects))));
}

static bool
is_free_archive(const Scd2Link *link)
{
	Scd2Link first;

	return link->archive != link->live &&
		   get_rel_relkind(link->archive) == RELKIND_RELATION &&
		   OidIsValid(get_relation_constraint_oid(link->archive,
												  SCD2_CLOSED_CONSTRAINT,
												  true)) &&
		   scd2_link_of_archive(link->archive, &first) &&
		   first.trigger == link->trigger;
}

/*
 * The TRIGGER privilege is enough to create a link, but only a restore has any
 * business to, and it does so as the owner of both tables.
 */
static void
check_new_link(const Scd2Link *link)
{
	scd2_require_owner(link->live);
	scd2_require_owner(link->archive);
	(void) scd2_read_settings(link);
	if (!is_free_archive(link))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" cannot be the archive of table \"%s\"",
					   get_rel_name(link->archive), get_rel_name(link->live)),
				errhint("Use scd2_enable() to put a table in history mode."));
}

/* One that is not the table's link today would be once the others went. */
static void
check_would_be_link(Oid relid, const char *name)
{
	List *archives = scd2_catalog(
		"SELECT tgconstrrelid FROM pg_trigger WHERE tgrelid = %u AND tgname = %s"
		" AND tgfoid = %u AND tgconstrrelid <> 0",
		relid, quote_literal_cstr(name),
		scd2_trigger_function(SCD2_RECORD_TRIGGER));

	if (archives != NIL)
		scd2_require_owner(atooid(linitial(archives)));
}

/* After a trigger is created or renamed. */
void
scd2_finish_trigger(const RangeVar *target, const char *name)
{
	Oid relid = RangeVarGetRelid(target, NoLock, true);
	Scd2Link link;

	if (!OidIsValid(relid))
		return;
	if (scd2_link_of_table(relid, &link))
		check_would_be_link(relid, name);
	if (!scd2_link_of_table(scd2_root_of(relid), &link))
		return;
	if (get_trigger_oid(relid, name, true) == link.trigger)
		check_new_link(&link);

	/* That locks the whole tree, which a command on a partition has not. */
	if (scd2_stamp_is_overtaken(relid))
		scd2_keep_stamp_last(link.live);
}
