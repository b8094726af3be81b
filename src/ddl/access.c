/*
 * access.c
 *		Commands that change who may do what: grants and policies.
 *
 * The archive and the generated views are given the same after each one.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "compat.h"
#include "ddl/access.h"
#include "miscadmin.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/grants.h"
#include "schema/lock.h"
#include "schema/views.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Is this a history-mode table or an archive?  If so, fill in the link. */
static bool
link_of_either(Oid relid, Scd2Link *link)
{
	return OidIsValid(relid) && (scd2_link_of_table(relid, link) ||
								 scd2_link_of_archive(relid, link));
}

/*
 * Have table and archive one owner?  Grants are copied as the archive's owner,
 * so they must not be copied to another role's table.
 */
static bool
is_genuine(const Scd2Link *link)
{
	return scd2_relation_owner(link->live) ==
		   scd2_relation_owner(link->archive);
}

/* Lock a table's grants, and append a change that will copy them. */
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

/* The changes for GRANT or REVOKE ON ALL TABLES IN SCHEMA. */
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

			/* A restore does this last, once the table is whole again. */
			if (stmt->is_grant &&
				object_ownercheck(RelationRelationId, link.live, GetUserId()))
				scd2_add_newer_objects(link.live);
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

List *
scd2_begin_policy(const RangeVar *target, const char *created)
{
	Oid relid = scd2_lock_target(target, AccessExclusiveLock,
								 SCD2_LOCK_ARCHIVE);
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

List *
scd2_begin_drop_policy(const DropStmt *stmt)
{
	Oid relid = RangeVarGetRelid(scd2_table_of_dropped(stmt), NoLock, true);

	/* Anyone may say IF EXISTS of a policy that does not. */
	if (!OidIsValid(relid) ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return NIL;
	return scd2_begin_policy(scd2_table_of_dropped(stmt), NULL);
}
