/*
 * unrelated.c
 *		Telling cheaply that a command has nothing to do with history.
 *
 * The event triggers fire for every table in the database, and each catalog
 * scan adds about 1% to a simple command.  So the commonest commands are judged
 * here from the system caches, which the command is about to read anyway.
 *
 * A table is locked before it is called unrelated, or it could be enabled while
 * the command waited.  That lock is the command's own.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_trigger.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "ddl/attributes.h"
#include "ddl/destination.h"
#include "ddl/unrelated.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/sinval.h"
#include "table/settings.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

/*
 * Might this session have renamed or dropped a table with history?  Only then
 * is a new table looked at, in case it takes that one's place.
 */
static bool may_have_freed_name = false;

/* Has a table any trigger but those of its foreign keys and the like? */
static bool
has_own_trigger(Oid relid)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	bool found = false;

	ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, TriggerRelidNameIndexId, true, NULL, 1,
							  &key);
	while (!found && HeapTupleIsValid(tuple = systable_getnext(scan)))
		found = ((Form_pg_trigger) GETSTRUCT(tuple))->tgfoid >=
				FirstNormalObjectId;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

/*
 * Is this an ordinary table, in no tree, that scd2 does not use?  All that it
 * uses have triggers, except an archive that is damaged or being restored.
 */
static bool
is_plain(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;
	Scd2Link link;
	bool plain;

	if (!HeapTupleIsValid(tuple))
		return false;
	form = (Form_pg_class) GETSTRUCT(tuple);
	plain = form->relkind == RELKIND_RELATION && !form->relispartition &&
			!form->relhassubclass &&
			!(form->relhastriggers && has_own_trigger(relid)) &&
			!(form->relchecks > 0 && scd2_link_of_archive(relid, &link));
	ReleaseSysCache(tuple);
	return plain;
}

/* Lock a plain table that the user owns, and return whether it still is one. */
static bool
lock_if_plain(const RangeVar *name, LOCKMODE lockmode)
{
	uint64 invalidations = SharedInvalidMessageCounter;
	Oid relid = RangeVarGetRelid(name, NoLock, true);

	if (!is_plain(relid) ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return false;
	LockRelationOid(relid, lockmode);
	if (invalidations == SharedInvalidMessageCounter ||
		(RangeVarGetRelid(name, NoLock, true) == relid && is_plain(relid)))
		return true;

	/* A table with history has to be locked together with its views. */
	UnlockRelationOid(relid, lockmode);
	return false;
}

static bool
is_unrelated_alter(const AlterTableStmt *stmt)
{
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		AlterTableType subtype = lfirst_node(AlterTableCmd, cell)->subtype;

		if (subtype == AT_AddInherit ||
			(subtype == AT_DropColumn &&
			 scd2_row_type_is_archived(
				 RangeVarGetRelid(stmt->relation, NoLock, true))))
			return false;
	}
	return lock_if_plain(stmt->relation, AlterTableGetLockLevel(stmt->cmds));
}

/* With CASCADE, any object could take a column of another table along. */
static bool
is_unrelated_drop(const DropStmt *stmt)
{
	ListCell *cell;

	if (stmt->removeType != OBJECT_TABLE || stmt->behavior == DROP_CASCADE)
		return false;
	foreach(cell, stmt->objects)
	{
		if (!lock_if_plain(makeRangeVarFromNameList(lfirst(cell)),
						   AccessExclusiveLock))
			return false;
	}
	return true;
}

bool
scd2_is_unrelated(const Node *command)
{
	if (OidIsValid(scd2_referenced_destination(command)))
		return false;
	switch (nodeTag(command))
	{
		case T_CreateStmt:
			return ((const CreateStmt *) command)->inhRelations == NIL &&
				   !may_have_freed_name;
		case T_AlterTableStmt:
			return is_unrelated_alter((const AlterTableStmt *) command);
		case T_DropStmt:
			if (is_unrelated_drop((const DropStmt *) command))
				return true;
			may_have_freed_name = true;
			return false;
		case T_RenameStmt:
		case T_AlterObjectSchemaStmt:
			may_have_freed_name = true;
			return false;
		default:
			return false;
	}
}
