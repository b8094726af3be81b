/*
 * utility.c
 *		Utility commands in a travelling connection.
 *
 * DDL would validate constraints, fill materialized views and fire triggers
 * from the past, so a command is refused unless it is known to be harmless.
 * Temporary tables are allowed, so that a result can be kept.  The queries that
 * a command runs are checked on their own.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "compat.h"
#include "plan/travel/setting.h"
#include "plan/travel/utility.h"
#include "table/sys_columns.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/lsyscache.h"

/* Will a relation that is created under this name be temporary? */
static bool
creates_temporary(const RangeVar *name)
{
	return name->relpersistence == RELPERSISTENCE_TEMP ||
		   isTempNamespace(RangeVarGetCreationNamespace(name));
}

/* A name that finds nothing passes: the command will say so itself. */
static bool
is_temporary(const RangeVar *name)
{
	Oid relid;

	if (name == NULL)
		return false;
	relid = RangeVarGetRelid(name, NoLock, true);
	return !OidIsValid(relid) || isTempNamespace(get_rel_namespace(relid));
}

/* The same for a list, in any of the forms in which commands name tables. */
static bool
are_temporary(const List *names)
{
	ListCell *cell;

	foreach(cell, names)
	{
		Node *name = lfirst(cell);

		if (IsA(name, VacuumRelation))
			name = (Node *) ((VacuumRelation *) name)->relation;
		else if (IsA(name, List))
			name = (Node *) makeRangeVarFromNameList((List *) name);
		if (!is_temporary((RangeVar *) name))
			return false;
	}
	return names != NIL;
}

static bool
drops_temporary(const DropStmt *drop)
{
	return (drop->removeType == OBJECT_TABLE ||
			drop->removeType == OBJECT_VIEW ||
			drop->removeType == OBJECT_INDEX) &&
		   are_temporary(drop->objects);
}

static bool
is_allowed(Node *command)
{
	switch (nodeTag(command))
	{
		case T_CallStmt:
		case T_CheckPointStmt:
		case T_ClosePortalStmt:
		case T_ConstraintsSetStmt:
		case T_DeallocateStmt:
		case T_DeclareCursorStmt:
		case T_DiscardStmt:
		case T_DoStmt:
		case T_ExecuteStmt:
		case T_FetchStmt:
		case T_ListenStmt:
		case T_LoadStmt:
		case T_NotifyStmt:
		case T_PrepareStmt:
		case T_TransactionStmt:
		case T_UnlistenStmt:
		case T_VariableSetStmt:
		case T_VariableShowStmt:
			return true;
		case T_ExplainStmt:
			command =
				castNode(Query, ((ExplainStmt *) command)->query)->utilityStmt;
			return command == NULL || is_allowed(command);
		case T_LockStmt:
			return ((LockStmt *) command)->mode == AccessShareLock ||
				   are_temporary(((LockStmt *) command)->relations);
		case T_CopyStmt:
			return !((CopyStmt *) command)->is_from ||
				   is_temporary(((CopyStmt *) command)->relation);
		case T_CreateStmt:
			return creates_temporary(((CreateStmt *) command)->relation);
		case T_CreateTableAsStmt:
			return creates_temporary(
				((CreateTableAsStmt *) command)->into->rel);
		case T_ViewStmt:
			return creates_temporary(((ViewStmt *) command)->view);
		case T_AlterTableStmt:
			return is_temporary(((AlterTableStmt *) command)->relation);
		case T_IndexStmt:
			return is_temporary(((IndexStmt *) command)->relation);
		case T_RenameStmt:
			return is_temporary(((RenameStmt *) command)->relation);
		case T_TruncateStmt:
			return are_temporary(((TruncateStmt *) command)->relations);
		case T_VacuumStmt:
			return are_temporary(((VacuumStmt *) command)->rels);
		case T_DropStmt:
			return drops_temporary((DropStmt *) command);
		default:
			return false;
	}
}

/* The names of the columns that a COPY writes. */
static List *
copied_columns(const CopyStmt *copy, Relation rel)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, copy->attlist)
		names = lappend(names, strVal(lfirst(cell)));
	for (int i = 0; copy->attlist == NIL && i < rel->rd_att->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(rel->rd_att, i);

		if (!attr->attisdropped && !attr->attgenerated)
			names = lappend(names, pstrdup(NameStr(attr->attname)));
	}
	return names;
}

/*
 * A WHERE clause that keeps the versions an archive held at the instant, or
 * nothing for any other table.  A query of an archive does not travel, but a
 * dump of the past must not restore later versions beside the active rows.
 */
static const char *
closed_by_then(Oid relid)
{
	Scd2Settings settings;
	Scd2Link link;

	if (!scd2_link_of_archive(relid, &link))
		return "";
	settings = scd2_read_settings(&link);
	return psprintf(" WHERE %s OPERATOR(pg_catalog.<=) %s",
					scd2_quoted_sys_name(&settings, SCD2_END),
					scd2_time_literal(scd2_travel_instant()));
}

/* COPY t TO is never planned, so make it COPY (SELECT ... FROM ONLY t) TO. */
static void
copy_by_query(CopyStmt *copy)
{
	Relation rel = table_openrv(copy->relation, AccessShareLock);
	Oid relid = RelationGetRelid(rel);

	if (rel->rd_rel->relkind == RELKIND_RELATION ||
		rel->rd_rel->relkind == RELKIND_MATVIEW)
	{
		char *sql = psprintf("SELECT %s FROM ONLY %s%s",
							 scd2_quoted_names(copied_columns(copy, rel)),
							 scd2_qualified_name(relid), closed_by_then(relid));

		copy->query = linitial_node(RawStmt, pg_parse_query(sql))->stmt;
		copy->relation = NULL;
		copy->attlist = NIL;
	}
	table_close(rel, NoLock);
}

PlannedStmt *
scd2_travel_utility(PlannedStmt *command)
{
	CopyStmt *copy = (CopyStmt *) command->utilityStmt;

	if (!is_allowed(command->utilityStmt))
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("cannot execute %s while travelling",
					   CreateCommandName(command->utilityStmt)),
				errdetail("Only temporary tables can be changed."),
				errhint(SCD2_RETURN_HINT));

	if (IsA(copy, CopyStmt) && !copy->is_from && copy->relation != NULL)
	{
		command = copyObject(command);
		copy_by_query((CopyStmt *) command->utilityStmt);
	}
	return command;
}
