/*
 * shards.c
 *		Following a user's command on a sharded table.
 *
 * A reader that lacked one of the shards would answer in part, so the readers
 * are renewed after any command that may have changed the table or a partition.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "compat.h"
#include "ddl/shards.h"
#include "miscadmin.h"
#include "schema/grants.h"
#include "schema/lock.h"
#include "schema/shards.h"
#include "storage/lmgr.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Is this a sharded table that the user owns?  The server refuses others'. */
static bool
find_owned(const RangeVar *target, Scd2Link *link)
{
	Oid relid = target ? RangeVarGetRelid(target, NoLock, true) : InvalidOid;

	return scd2_link_of_shards(relid, link) &&
		   object_ownercheck(RelationRelationId, relid, GetUserId());
}

/* The readers are found by the table's name, schema and owner. */
static void
refuse_new_identity(const RangeVar *target)
{
	Scd2Link link;

	if (find_owned(target, &link))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot rename, move or give away \"%s\" while it reads the history of shards",
				target->relname),
			errhint(
				"Run SELECT scd2_disable(%s) before, and scd2_enable() after.  The shards go on recording.",
				quote_literal_cstr(scd2_qualified_name(link.live))));
}

static void
begin_drop(const DropStmt *stmt)
{
	ListCell *cell;

	foreach(cell, stmt->objects)
	{
		RangeVar *target = makeRangeVarFromNameList(lfirst(cell));
		Scd2Link link;

		/* Without CASCADE the server lists the readers, and refuses. */
		if (find_owned(target, &link) &&
			RangeVarGetRelid(target, NoLock, true) == link.live)
		{
			scd2_lock_owned(link.live);
			scd2_drop_shard_readers(&link, DROP_CASCADE);
		}
	}
}

void
scd2_begin_shards(const Node *command)
{
	ListCell *cell;

	if (IsA(command, RenameStmt) && ((RenameStmt *) command)->subname == NULL)
		refuse_new_identity(((RenameStmt *) command)->relation);
	else if (IsA(command, AlterObjectSchemaStmt))
		refuse_new_identity(((AlterObjectSchemaStmt *) command)->relation);
	else if (IsA(command, AlterTableStmt))
	{
		foreach(cell, ((AlterTableStmt *) command)->cmds)
		{
			if (lfirst_node(AlterTableCmd, cell)->subtype == AT_ChangeOwner)
				refuse_new_identity(((AlterTableStmt *) command)->relation);
		}
	}
	else if (IsA(command, DropStmt) &&
			 ((DropStmt *) command)->removeType == OBJECT_TABLE &&
			 ((DropStmt *) command)->behavior == DROP_CASCADE)
		begin_drop((const DropStmt *) command);
}

/* Has this transaction locked the table, or a partition, as DDL does? */
static bool
is_being_changed(Oid relid)
{
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		if (CheckRelationOidLockedByMe(lfirst_oid(cell),
									   ShareUpdateExclusiveLock, true))
			return true;
	}
	return false;
}

static bool
can_change_table(const Node *command)
{
	switch (nodeTag(command))
	{
		case T_CreateStmt:
		case T_CreateForeignTableStmt:
			return ((const CreateStmt *) command)->partbound != NULL;
		case T_AlterTableStmt:
		case T_AlterObjectSchemaStmt:
		case T_RenameStmt:
		case T_DropStmt:
		case T_DropOwnedStmt:
			return true;
		default:
			return false;
	}
}

void
scd2_finish_shards(const Node *command)
{
	ListCell *cell;

	if (!IsA(command, GrantStmt) && !can_change_table(command))
		return;

	foreach(cell, scd2_all_shard_links())
	{
		const Scd2Link *link = lfirst(cell);

		if (!IsA(command, GrantStmt) &&
			(is_being_changed(link->live) || is_being_changed(link->archive)))
		{
			Scd2Settings settings = scd2_read_settings(link);

			scd2_make_shard_readers(link->live, &settings);
		}
		else if ((IsA(command, GrantStmt) || IsA(command, DropOwnedStmt)) &&
				 !scd2_grants_in_step(link))
			scd2_mirror_grants(link);
	}
}
