/*
 * side_tables.c
 *		Making a table's side tables share its name, schema, owner and end.
 *
 * This runs before the command, while they still have the table's owner, by
 * which a true side table is known.  It runs as the same role, so that it needs
 * and lends no other right.  If the command then fails, so does this.
 * It also serves a table that is out of history mode, which may resume.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "table/side_table.h"
#include "util/arguments.h"
#include "util/names.h"
#include "util/sql.h"

PG_FUNCTION_INFO_V1(scd2_move_companions);

/*
 * Lock a table that the caller owns, if it has or could get side tables, and
 * return those.
 *
 * The command is about to take this lock.  Taking it first keeps the order that
 * others use, and waits for a side table that is being made.
 */
static List *
side_tables_of(const RangeVar *name, Oid *relid)
{
	Scd2Link link;

	*relid = RangeVarGetRelid(name, NoLock, true);
	if (!OidIsValid(*relid) ||
		get_rel_persistence(*relid) == RELPERSISTENCE_TEMP ||
		(!scd2_link_of_table(*relid, &link) &&
		 scd2_side_tables(*relid) == NIL) ||
		!object_ownercheck(RelationRelationId, *relid, GetUserId()))
		return NIL;

	*relid = RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
									  RangeVarCallbackOwnsRelation, NULL);
	return OidIsValid(*relid) ? scd2_side_tables(*relid) : NIL;
}

/* Run ALTER TABLE with this action and name on each side table. */
static void
alter_all(const RangeVar *table, const char *action, const char *name)
{
	Oid relid;
	ListCell *cell;

	foreach(cell, side_tables_of(table, &relid))
		scd2_utility("ALTER TABLE %s %s %s",
					 scd2_qualified_name(lfirst_oid(cell)), action,
					 quote_identifier(name));
}

static void
follow_owner(const AlterTableStmt *stmt)
{
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		AlterTableCmd *cmd = lfirst_node(AlterTableCmd, cell);

		if (cmd->subtype == AT_ChangeOwner)
			alter_all(stmt->relation, "OWNER TO",
					  get_rolespec_name(cmd->newowner));
	}
}

/*
 * Rename the side tables.  They are not found by name, so one whose new name
 * would be too long or is taken keeps its old one.
 */
static void
follow_name(const RenameStmt *stmt)
{
	char *prefix = psprintf("%s_scd2_", stmt->relation->relname);
	Oid relid;
	ListCell *cell;

	foreach(cell, side_tables_of(stmt->relation, &relid))
	{
		Oid side_table = lfirst_oid(cell);
		char *name = get_rel_name(side_table);

		if (strncmp(name, prefix, strlen(prefix)) != 0)
			continue;
		name = psprintf("%s_scd2_%s", stmt->newname, name + strlen(prefix));
		if (strlen(name) < NAMEDATALEN &&
			!OidIsValid(get_relname_relid(name, get_rel_namespace(side_table))))
			scd2_utility("ALTER TABLE %s RENAME TO %s",
						 scd2_qualified_name(side_table),
						 quote_identifier(name));
	}
}

/*
 * Make the side tables depend on a table that is about to be dropped.  A
 * dependency made any earlier would not survive a dump.
 */
static void
follow_drop(const DropStmt *stmt)
{
	ListCell *name;

	foreach(name, stmt->objects)
	{
		ObjectAddress table = {.classId = RelationRelationId};
		ObjectAddress side_table = {.classId = RelationRelationId};
		ListCell *cell;

		foreach(cell, side_tables_of(makeRangeVarFromNameList(lfirst(name)),
									 &table.objectId))
		{
			side_table.objectId = lfirst_oid(cell);
			recordDependencyOn(&side_table, &table, DEPENDENCY_AUTO);
		}
	}
	CommandCounterIncrement();
}

Datum
scd2_move_companions(PG_FUNCTION_ARGS)
{
	Node *stmt = scd2_event_command(fcinfo, "ddl_command_start");

	if (IsA(stmt, AlterTableStmt))
		follow_owner((AlterTableStmt *) stmt);
	else if (IsA(stmt, AlterObjectSchemaStmt))
		alter_all(((AlterObjectSchemaStmt *) stmt)->relation, "SET SCHEMA",
				  ((AlterObjectSchemaStmt *) stmt)->newschema);
	else if (IsA(stmt, RenameStmt) &&
			 ((RenameStmt *) stmt)->renameType == OBJECT_TABLE)
		follow_name((RenameStmt *) stmt);
	else if (IsA(stmt, DropStmt))
		follow_drop((DropStmt *) stmt);
	PG_RETURN_VOID();
}
