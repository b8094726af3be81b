/*
 * event.c
 *		The event triggers.
 *
 * Commands are told apart by their parse trees and not by tag, since ALTER
 * INDEX, ALTER VIEW and ALTER TYPE can each rename part of a table.
 *
 * What the start of a command leaves for its end lives in a memory context of
 * its own, under the subtransaction's.  If the command fails the context goes,
 * and takes its entry off the list.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "ddl/access.h"
#include "ddl/alter.h"
#include "ddl/attributes.h"
#include "ddl/destination.h"
#include "ddl/drop.h"
#include "ddl/finish.h"
#include "ddl/indexes.h"
#include "ddl/invoker.h"
#include "ddl/partitions.h"
#include "ddl/readers.h"
#include "ddl/rename.h"
#include "ddl/shards.h"
#include "ddl/source.h"
#include "ddl/source_triggers.h"
#include "ddl/triggers.h"
#include "ddl/unrelated.h"
#include "enable/eligible.h"
#include "lib/ilist.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "schema/dependents.h"
#include "util/arguments.h"
#include "utils/memutils.h"

typedef struct Pending
{
	dlist_node node;
	const Node *command;
	List *changes;
	Node *view_query; /* as written; the command analyzes it in place */
	MemoryContext context;
	MemoryContextCallback on_delete;
} Pending;

/* The innermost command is first. */
static dlist_head pending_commands = DLIST_STATIC_INIT(pending_commands);

/* The command that started last, if its end will need no work. */
static const Node *unrelated_command = NULL;

static List *
begin_drop(const DropStmt *stmt)
{
	switch (stmt->removeType)
	{
		case OBJECT_POLICY:
			return scd2_begin_drop_policy(stmt);
		case OBJECT_TRIGGER:
			scd2_begin_drop_trigger(stmt);
			return NIL;
		case OBJECT_INDEX:
			scd2_begin_drop_index(stmt);
			return NIL;
		default:
			return scd2_begin_drop(stmt);
	}
}

/* Prepare for a command.  Return the list of Scd2Change that its end needs. */
static List *
begin_command(Node *command)
{
	switch (nodeTag(command))
	{
		case T_ViewStmt:
			scd2_begin_replace_view((ViewStmt *) command);
			return NIL;
		case T_AlterTableStmt:
			scd2_begin_alter_view((AlterTableStmt *) command);
			return scd2_begin_alter_row_type((AlterTableStmt *) command,
											 scd2_begin_alter(
												 (AlterTableStmt *) command));
		case T_RenameStmt:
			if (((RenameStmt *) command)->subname == NULL)
				scd2_begin_move_view(((RenameStmt *) command)->relation);
			return scd2_begin_rename((RenameStmt *) command);
		case T_AlterObjectSchemaStmt:
			scd2_begin_move_view(((AlterObjectSchemaStmt *) command)->relation);
			return scd2_begin_move(
				((AlterObjectSchemaStmt *) command)->relation);
		case T_GrantStmt:
			return scd2_begin_grant((GrantStmt *) command);
		case T_CreatePolicyStmt:
			return scd2_begin_policy(
				((CreatePolicyStmt *) command)->table,
				((CreatePolicyStmt *) command)->policy_name);
		case T_AlterPolicyStmt:
			return scd2_begin_policy(((AlterPolicyStmt *) command)->table,
									 NULL);
		case T_CreateTrigStmt:
			scd2_begin_create_trigger((CreateTrigStmt *) command);
			return NIL;
		case T_DropStmt:
			return begin_drop((DropStmt *) command);
		case T_DropOwnedStmt:
			return scd2_begin_drop_owned((DropOwnedStmt *) command);
		default:
			return NIL;
	}
}

/* The same, with what the command means for sources and destinations. */
static List *
begin_everything(Node *command)
{
	List *changes;

	scd2_guard_destinations(command);
	scd2_lock_source_for(command);
	changes = begin_command(command);
	scd2_begin_source_triggers(command);
	return list_concat(changes, scd2_begin_source_changes(command));
}

static void
check_policy(const RangeVar *table, const char *name)
{
	scd2_warn_of_policy(RangeVarGetRelid(table, NoLock, false), name);
}

static void
finish_create_as(const CreateTableAsStmt *stmt)
{
	if (stmt->objtype == OBJECT_MATVIEW)
		scd2_finish_view(stmt->into->rel, NULL);
	else
		scd2_finish_new_table(stmt->into->rel);
}

static void
finish_rename(const RenameStmt *stmt)
{
	if (stmt->renameType == OBJECT_TRIGGER)
		scd2_finish_trigger(stmt->relation, stmt->newname);
	else if (stmt->renameType == OBJECT_TABLE)
		scd2_finish_move(stmt->relation->schemaname, stmt->newname);
}

static void
finish_set_schema(const AlterObjectSchemaStmt *stmt)
{
	if (stmt->objectType == OBJECT_TABLE)
		scd2_finish_move(stmt->newschema, stmt->relation->relname);
}

/* Do what a command needs at its end without anything from its start. */
static void
finish_command(Node *command)
{
	ListCell *cell;

	scd2_finish_source_triggers(command);
	switch (nodeTag(command))
	{
		case T_CreateStmt:
		case T_CreateForeignTableStmt:
			scd2_finish_create((CreateStmt *) command);
			scd2_finish_new_table(((CreateStmt *) command)->relation);
			break;
		case T_CreateSchemaStmt:
			foreach(cell, ((CreateSchemaStmt *) command)->schemaElts)
			{
				if (IsA(lfirst(cell), GrantStmt))
					scd2_finish_changes(scd2_begin_grant(lfirst(cell)));
				else if (IsA(lfirst(cell), ViewStmt))
					scd2_finish_view(((ViewStmt *) lfirst(cell))->view, NULL);
				else
					finish_command(lfirst(cell));
			}
			break;
		case T_AlterDomainStmt:
			scd2_check_omitted(
				typenameTypeId(NULL,
							   makeTypeNameFromNameList(
								   ((AlterDomainStmt *) command)->typeName)));
			break;
		case T_CreateTableAsStmt:
			finish_create_as((CreateTableAsStmt *) command);
			break;
		case T_IndexStmt:
			scd2_finish_index((IndexStmt *) command);
			scd2_finish_source_index((IndexStmt *) command);
			break;
		case T_CreateTrigStmt:
			scd2_finish_create_trigger((CreateTrigStmt *) command);
			break;
		case T_RenameStmt:
			finish_rename((RenameStmt *) command);
			break;
		case T_AlterObjectSchemaStmt:
			finish_set_schema((AlterObjectSchemaStmt *) command);
			break;
		case T_CreatePolicyStmt:
			check_policy(((CreatePolicyStmt *) command)->table,
						 ((CreatePolicyStmt *) command)->policy_name);
			break;
		case T_AlterPolicyStmt:
			check_policy(((AlterPolicyStmt *) command)->table,
						 ((AlterPolicyStmt *) command)->policy_name);
			break;
		default:
			break;
	}
}

/* Take a command off the list, as its memory context goes. */
static void
forget_command(void *arg)
{
	dlist_delete(&((Pending *) arg)->node);
}

PG_FUNCTION_INFO_V1(scd2_ddl_start);

Datum
scd2_ddl_start(PG_FUNCTION_ARGS)
{
	Node *command = scd2_event_command(fcinfo, "ddl_command_start");
	MemoryContext context;
	MemoryContext old;
	Pending *pending;

	unrelated_command = NULL;
	if (scd2_is_unrelated(command))
	{
		unrelated_command = command;
		PG_RETURN_VOID();
	}

	scd2_begin_shards(command);
	context = AllocSetContextCreate(CurTransactionContext, "scd2 command",
									ALLOCSET_SMALL_SIZES);
	old = MemoryContextSwitchTo(context);
	pending = palloc0(sizeof(Pending));
	pending->changes = begin_everything(command);
	if (IsA(command, ViewStmt))
		pending->view_query = copyObject(((ViewStmt *) command)->query);
	MemoryContextSwitchTo(old);

	if (pending->changes == NIL && pending->view_query == NULL)
	{
		MemoryContextDelete(context);
		PG_RETURN_VOID();
	}
	pending->command = command;
	pending->context = context;
	pending->on_delete.func = forget_command;
	pending->on_delete.arg = pending;
	dlist_push_head(&pending_commands, &pending->node);
	MemoryContextRegisterResetCallback(context, &pending->on_delete);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(scd2_ddl_end);

Datum
scd2_ddl_end(PG_FUNCTION_ARGS)
{
	Node *command = scd2_event_command(fcinfo, "ddl_command_end");

	if (command == unrelated_command)
		PG_RETURN_VOID();

	if (!dlist_is_empty(&pending_commands))
	{
		Pending *pending = dlist_head_element(Pending, node, &pending_commands);

		if (pending->command == command)
		{
			scd2_finish_changes(pending->changes);
			if (pending->view_query != NULL)
				scd2_finish_view(((ViewStmt *) command)->view,
								 pending->view_query);
			MemoryContextDelete(pending->context);
		}
	}
	finish_command(command);
	scd2_finish_shards(command);
	PG_RETURN_VOID();
}
