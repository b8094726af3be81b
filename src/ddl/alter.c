/*
 * alter.c
 *		The start of ALTER TABLE, in all its forms.
 *
 * On a history-mode table or a partition, each subcommand is allowed, prepared
 * for or refused.  On an archive, those that would set it apart from its table
 * are refused.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "ddl/alter.h"
#include "ddl/partitions.h"
#include "schema/active_values.h"
#include "schema/archive.h"
#include "schema/constraints.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "schema/policies.h"
#include "schema/replaced.h"
#include "schema/retype.h"
#include "schema/view_retype.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/lsyscache.h"

static bool
sets_row_security(const AlterTableCmd *cmd)
{
	return cmd->subtype == AT_EnableRowSecurity ||
		   cmd->subtype == AT_DisableRowSecurity ||
		   cmd->subtype == AT_ForceRowSecurity ||
		   cmd->subtype == AT_NoForceRowSecurity;
}

/* Does this subcommand change to an access method other than heap? */
static bool
leaves_heap(const AlterTableCmd *cmd)
{
	return cmd->subtype == AT_SetAccessMethod &&
		   strcmp(cmd->name ? cmd->name : default_table_access_method,
				  "heap") != 0;
}

static bool
disables_triggers(const AlterTableCmd *cmd)
{
	return cmd->subtype == AT_DisableTrig ||
		   cmd->subtype == AT_DisableTrigAll ||
		   cmd->subtype == AT_DisableTrigUser;
}

/* Does this subcommand enable or disable triggers? */
static bool
switches_triggers(const AlterTableCmd *cmd)
{
	return disables_triggers(cmd) || cmd->subtype == AT_EnableTrig ||
		   cmd->subtype == AT_EnableTrigAll ||
		   cmd->subtype == AT_EnableTrigUser ||
		   cmd->subtype == AT_EnableAlwaysTrig ||
		   cmd->subtype == AT_EnableReplicaTrig;
}

static void
note_switching(Scd2Change *change, Oid relid, const AlterTableCmd *cmd)
{
	if (switches_triggers(cmd))
		change->switched_on = relid;
	change->disables |= disables_triggers(cmd);
}

/*
 * If these commands switch an archive's triggers, lock its table first, since
 * they may change the table's settings.
 *
 * A parallel restore must not wait for the table here.  It gives each guard
 * ENABLE ALWAYS, and any other trigger its mode right after creating it, with
 * the archive locked already.
 */
static void
lock_before_switching(Oid relid, const List *cmds)
{
	bool switches = false;
	Scd2Link link;
	ListCell *cell;

	foreach(cell, cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);

		switches |= switches_triggers(cmd) &&
					cmd->subtype != AT_EnableAlwaysTrig;
	}
	if (!switches || !OidIsValid(relid) ||
		!scd2_link_of_archive(relid, &link) ||
		CheckRelationOidLockedByMe(relid, ShareRowExclusiveLock, true))
		return;
	scd2_require_owner(relid);
	LockRelationOid(link.live, ShareUpdateExclusiveLock);
}

/*
 * Prepare for or refuse a subcommand on an archive.  Its storage, indexes and
 * retired columns are the owner's to change; the rest follows the table.
 */
static void
begin_archive_command(Scd2Change *change, const AlterTableCmd *cmd)
{
	switch (cmd->subtype)
	{
		case AT_DropColumn:
		case AT_AlterColumnType:
			if (get_attnum(change->link.live, cmd->name) != InvalidAttrNumber)
				scd2_refuse_on_archive(&change->link);
			scd2_begin_reshape(change);
			scd2_expect_rewrite(change);
			if (cmd->subtype == AT_DropColumn)
				scd2_drop_in_replaced(change->link.live, cmd->name);
			break;
		case AT_AddConstraint:
			if (castNode(Constraint, cmd->def)->contype != CONSTR_PRIMARY)
				scd2_refuse_on_archive(&change->link);
			break;
		case AT_DropConstraint:
			if (strcmp(cmd->name, SCD2_CLOSED_CONSTRAINT) == 0)
				scd2_refuse_on_archive(&change->link);
			scd2_begin_reshape(change);
			break;
		case AT_AddColumn:
			/* A loop over all tables may come here after the table itself. */
			if (get_attnum(change->link.archive,
						   castNode(ColumnDef, cmd->def)->colname) ==
				InvalidAttrNumber)
				scd2_refuse_on_archive(&change->link);
			break;
		case AT_SetNotNull:
		case AT_DropNotNull:
		case AT_DropExpression:
		case AT_AddIdentity:
		case AT_DropInherit:
		case AT_SetUnLogged:
		case AT_AddOf:
			scd2_refuse_on_archive(&change->link);
			break;
		case AT_ChangeOwner:
			scd2_begin_relocate(change);
			change->changes_grants = true;
			break;
		default:
			note_switching(change, change->link.archive, cmd);
			change->changes_policies |= sets_row_security(cmd);
			if (scd2_sets_expression(cmd) || leaves_heap(cmd))
				scd2_refuse_on_archive(&change->link);
			break;
	}
}

static void
begin_add_column(Scd2Change *change, const char *column)
{
	if (get_attnum(change->link.live, column) == InvalidAttrNumber)
		change->added = lappend(change->added, pstrdup(column));
	scd2_free_column_name(change, column);
	change->regenerates = true;
}

/* Note a column's conversion, which the archive and the views will get too. */
static void
begin_retype(Scd2Change *change, const AlterTableCmd *cmd)
{
	Scd2Retype *retype = palloc0(sizeof(Scd2Retype));

	scd2_require_own_column(change, cmd->name, "alter");
	retype->column = pstrdup(cmd->name);
	retype->type = copyObject(castNode(ColumnDef, cmd->def)->typeName);
	retype->using = copyObject(castNode(ColumnDef, cmd->def)->raw_default);
	retype->is_key = scd2_has_name(scd2_primary_key_of(change->link.archive),
								   cmd->name);
	change->retypes = lappend(change->retypes, retype);
	if (!change->was_sound)
	{
		scd2_release_columns(change, DROP_RESTRICT);
		return;
	}
	scd2_begin_view_retype(change->link.live, cmd->name);
	scd2_empty_functions(change->link.live);
	change->regenerates = true;
}

/* Prepare for a subcommand on a column.  Return whether it may rewrite rows. */
static bool
begin_column_command(Scd2Change *change, const AlterTableCmd *cmd)
{
	switch (cmd->subtype)
	{
		case AT_AddColumn:
			begin_add_column(change, castNode(ColumnDef, cmd->def)->colname);
			return true;
		case AT_DropColumn:
			scd2_begin_drop_column(change, cmd->name, cmd->behavior);
			return false;
		case AT_AlterColumnType:
			begin_retype(change, cmd);
			return true;
		case AT_SetNotNull:
			/* The command fails on a NOT NULL that we made NO INHERIT. */
			scd2_set_not_null_inherit(change->link.live, cmd->name, true);
			return false;
		case AT_SetStorage:
		case AT_SetCompression:
			change->stored = lappend(change->stored, pstrdup(cmd->name));
			return false;
		case AT_ColumnDefault:
		case AT_DropNotNull:
		case AT_AddIdentity:
			scd2_require_own_column(change, cmd->name, "alter");
			return false;
		default:
			return scd2_sets_expression(cmd);
	}
}

/* Prepare for or refuse what applies to a table and its partitions alike. */
static void
begin_heap_command(Scd2Change *change, Oid relid, const AlterTableCmd *cmd)
{
	if (cmd->subtype == AT_SetUnLogged || cmd->subtype == AT_AddOf ||
		leaves_heap(cmd))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("table \"%s\" must stay an ordinary logged table",
				   get_rel_name(relid)),
			errdetail("It is in history mode."),
			errhint(
				"Run scd2_disable() first, which keeps the versions so far."));

	if (cmd->subtype == AT_AttachPartition)
		scd2_begin_attach(change, castNode(PartitionCmd, cmd->def));
	else if (cmd->subtype == AT_DetachPartition)
		scd2_begin_detach(change, castNode(PartitionCmd, cmd->def));
	note_switching(change, relid, cmd);
}

/*
 * Refuse to change a generation expression in only some of a table's heaps. The
 * archive has one expression for the closed versions of them all.
 */
static void
check_expression(const Scd2Link *link, Oid relid, bool recurses,
				 const AlterTableCmd *cmd)
{
	if (scd2_sets_expression(cmd) &&
		(relid != link->live ||
		 (!recurses && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change the generation expression of \"%s\" alone",
				   get_rel_name(relid)),
			errdetail("All partitions of table \"%s\" share one archive.",
					  get_rel_name(link->live)),
			errhint("Alter %s, without ONLY.",
					scd2_qualified_name(link->live)));
}

/* Refuse to make a history-mode table or an archive a parent or a child. */
static void
check_relatives(Oid relid, const AlterTableCmd *cmd)
{
	if (cmd->subtype == AT_AddInherit)
	{
		scd2_refuse_in_tree(relid);
		scd2_refuse_in_tree(RangeVarGetRelid(castNode(RangeVar, cmd->def),
											 AccessShareLock, true));
	}
	else if (cmd->subtype == AT_AttachPartition)
		scd2_refuse_in_tree(
			scd2_lock_target(castNode(PartitionCmd, cmd->def)->name,
							 AccessExclusiveLock, SCD2_LOCK_ARCHIVE));
}

/*
 * Return the scope of locks that these commands on a table need.  Only with
 * SCD2_LOCK_HEAPS may they change its columns.
 *
 * A parallel restore gives the root constraints and row security while it loads
 * the partitions, each of which locks the root in turn.
 */
static int
scope_of(Oid relid, const List *cmds)
{
	int scope = 0;
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return SCD2_LOCK_HEAPS;
	foreach(cell, cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);

		if (sets_row_security(cmd))
			scope |= SCD2_LOCK_ARCHIVE;
		else if (cmd->subtype != AT_ReplicaIdentity &&
				 cmd->subtype != AT_AddConstraint &&
				 cmd->subtype != AT_DetachPartition)
			scope |= SCD2_LOCK_HEAPS;
	}
	return scope;
}

/* Prepare for subcommands that may change the table's columns. */
static void
begin_table_commands(Scd2Change *change, const List *cmds)
{
	bool rewrites = false;
	List *recomputed = NIL;
	ListCell *cell;

	foreach(cell, cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);

		rewrites |= begin_column_command(change, cmd);
		change->changes_grants |= cmd->subtype == AT_ChangeOwner;
		if (scd2_sets_expression(cmd))
			recomputed = lappend(recomputed, cmd->name);
	}
	scd2_save_active_values(&change->link,
							list_concat(recomputed, change->dropped),
							change->retypes);

	/* Only now is it known which generated objects are left to follow. */
	if (change->changes_grants)
		scd2_begin_relocate(change);
	if (rewrites)
	{
		scd2_expect_rewrite(change);

		/* A policy that reads a whole row would pin the table's row type. */
		scd2_drop_policies(&change->link);
	}
}

List *
scd2_begin_alter(AlterTableStmt *stmt)
{
	LOCKMODE lockmode = AlterTableGetLockLevel(stmt->cmds);
	Oid relid = RangeVarGetRelid(stmt->relation, NoLock, true);
	int scope = scope_of(relid, stmt->cmds);
	Scd2Change *change;
	Scd2Link link;
	ListCell *cell;

	/* An exclusive lock on an archive comes with its table's anyway. */
	if (lockmode == ShareRowExclusiveLock)
		lock_before_switching(relid, stmt->cmds);
	relid = scd2_lock_target(stmt->relation, lockmode, scope);
	if (!OidIsValid(relid))
		return NIL;
	foreach(cell, stmt->cmds)
		check_relatives(relid, lfirst(cell));

	if (scd2_link_of_archive(relid, &link))
	{
		change = scd2_new_change(&link);
		foreach(cell, stmt->cmds)
			begin_archive_command(change, lfirst(cell));
		return list_make1(change);
	}
	if (!scd2_link_of_table(scd2_root_of(relid), &link))
		return NIL;

	change = scd2_new_change(&link);
	foreach(cell, stmt->cmds)
	{
		check_expression(&link, relid, stmt->relation->inh, lfirst(cell));
		begin_heap_command(change, relid, lfirst(cell));
	}

	/* Whatever takes a weaker lock leaves columns and policies alone. */
	if (relid != link.live || lockmode != AccessExclusiveLock)
		return list_make1(change);

	if (scope == SCD2_LOCK_ARCHIVE)
		scd2_begin_policies(change);
	else if (scope == SCD2_LOCK_HEAPS)
	{
		scd2_begin_reshape(change);
		begin_table_commands(change, stmt->cmds);
	}
	return list_make1(change);
}
