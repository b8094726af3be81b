/*
 * destination.c
 *		Refusing commands that would put a destination out of step.
 *
 * A destination must take whatever its source holds, and its rows are written
 * beneath the executor.  So it can have no constraint but its key, and nothing
 * can refer to it.  Its indexes, rights, policies and storage are its owner's
 * business, as are the columns that the source no longer has.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "ddl/destination.h"
#include "storage/lmgr.h"
#include "table/destination.h"
#include "util/names.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

/* The relation with this name if it is a destination, else InvalidOid. */
static Oid
destination_named(const RangeVar *name)
{
	Oid relid = name != NULL ? RangeVarGetRelid(name, NoLock, true) :
							   InvalidOid;
	Scd2Link link;

	if (!OidIsValid(relid) || !scd2_link_of_table(relid, &link) ||
		scd2_read_settings(&link).enabled_in == NULL)
		return InvalidOid;
	return relid;
}

static void
refuse_constraint(Oid destination)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot put a constraint on destination %s",
				   scd2_qualified_name(destination)),
			errdetail("It must take whatever its source holds."),
			errhint("Constrain, or refer to, the source instead."));
}

/*
 * Refuse a change to a column that the source has or, given NULL, any change.
 */
static void
refuse_if_followed(Oid destination, const char *column)
{
	Oid source = scd2_source_of(destination);

	if (OidIsValid(source) &&
		(column == NULL || get_attnum(source, column) > 0))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot make this change to %s",
				   scd2_qualified_name(destination)),
			errdetail("It is the destination of table \"%s\", and follows it.",
					  get_rel_name(source)),
			errhint("Alter %s instead.", scd2_qualified_name(source)));
}

/* A destination to which one of these columns or constraints refers. */
static Oid
referenced_in(const List *nodes)
{
	ListCell *cell;

	foreach(cell, nodes)
	{
		Oid destination = scd2_referenced_destination(lfirst(cell));

		if (OidIsValid(destination))
			return destination;
	}
	return InvalidOid;
}

Oid
scd2_referenced_destination(const Node *node)
{
	switch (node != NULL ? nodeTag(node) : T_Invalid)
	{
		case T_CreateStmt:
			return referenced_in(((const CreateStmt *) node)->tableElts);
		case T_AlterTableStmt:
			return referenced_in(((const AlterTableStmt *) node)->cmds);
		case T_AlterTableCmd:
			return scd2_referenced_destination(
				((const AlterTableCmd *) node)->def);
		case T_ColumnDef:
			return referenced_in(((const ColumnDef *) node)->constraints);
		case T_Constraint:
			return destination_named(((const Constraint *) node)->pktable);
		default:
			return InvalidOid;
	}
}

static void
check_alter_command(Oid destination, const AlterTableCmd *cmd)
{
	switch (cmd->subtype)
	{
		case AT_AddColumn:
			refuse_if_followed(destination, NULL);
			break;
		case AT_DropColumn:
		case AT_AlterColumnType:
			refuse_if_followed(destination, cmd->name);
			break;
		case AT_ChangeOwner:
			if (get_rolespec_oid(cmd->newowner, false) !=
				scd2_relation_owner(destination))
				refuse_if_followed(destination, NULL);
			break;
		case AT_AddConstraint:
			/* A restore adds the primary key. */
			if (castNode(Constraint, cmd->def)->contype != CONSTR_PRIMARY)
				refuse_constraint(destination);
			break;
		case AT_SetNotNull:
			refuse_constraint(destination);
			break;
		default:
			break;
	}
}

static void
check_alter(const AlterTableStmt *stmt)
{
	Oid destination = destination_named(stmt->relation);
	ListCell *cell;

	foreach(cell, OidIsValid(destination) ? stmt->cmds : NIL)
		check_alter_command(destination, lfirst(cell));
}

/* A unique index that has the key's columns can refuse no row. */
static void
check_unique_index(const IndexStmt *stmt)
{
	Oid destination = destination_named(stmt->relation);
	List *columns = NIL;
	ListCell *cell;

	if (!OidIsValid(destination))
		return;
	foreach(cell, stmt->indexParams)
	{
		const IndexElem *element = lfirst(cell);

		if (element->name != NULL)
			columns = lappend(columns, element->name);
	}
	LockRelationOid(destination, AccessShareLock);
	foreach(cell, scd2_key_columns(scd2_table_lookup(destination)))
	{
		if (!scd2_has_name(columns, lfirst(cell)))
			refuse_constraint(destination);
	}
}

static void
check_rename(const RenameStmt *stmt)
{
	Oid destination = InvalidOid;

	if (stmt->renameType == OBJECT_COLUMN ||
		stmt->renameType == OBJECT_ATTRIBUTE)
		destination = destination_named(stmt->relation);
	if (OidIsValid(destination))
		refuse_if_followed(destination, stmt->subname);
}

void
scd2_guard_destinations(Node *command)
{
	Oid referenced = scd2_referenced_destination(command);

	if (OidIsValid(referenced))
		refuse_constraint(referenced);
	if (IsA(command, AlterTableStmt))
		check_alter((AlterTableStmt *) command);
	else if (IsA(command, RenameStmt))
		check_rename((RenameStmt *) command);
	else if (IsA(command, IndexStmt) && ((IndexStmt *) command)->unique)
		check_unique_index((IndexStmt *) command);
}
