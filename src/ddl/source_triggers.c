/*
 * source_triggers.c
 *		Commands that decide where a source's triggers are, and whether they
 *		fire.
 *
 * A partition's rows are the source's while it is attached.  Nothing here
 * passes from a command's start to its end, since DETACH PARTITION
 * CONCURRENTLY ends in another transaction than it starts in.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "compat.h"
#include "ddl/change.h"
#include "ddl/source_triggers.h"
#include "enable/disable.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/lock.h"
#include "table/recognize.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "write/forward.h"
#include "write/unrecorded.h"

static Oid
relation_of(const RangeVar *name)
{
	return RangeVarGetRelid(name, NoLock, true);
}

static Oid
partition_of(const AlterTableCmd *cmd)
{
	return relation_of(castNode(PartitionCmd, cmd->def)->name);
}

static bool
is_forward_trigger(Oid relid, const char *name)
{
	return OidIsValid(scd2_enclosing_source(relid)) &&
		   scd2_catalog("SELECT 1 FROM pg_trigger WHERE tgrelid = %u"
						" AND tgname = %s AND tgfoid = %u",
						relid, quote_literal_cstr(name),
						scd2_extension_function(SCD2_FORWARD_FUNCTION)) != NIL;
}

/* A restore drops triggers, so that is never refused. */
static void
say_not_recording(Oid relid)
{
	ereport(
		NOTICE,
		errmsg("the history of table \"%s\" is no longer fully recorded",
			   get_rel_name(relid)),
		errhint("Afterwards, SELECT scd2_repair(%s) records the differences.",
				quote_literal_cstr(
					scd2_qualified_name(scd2_enclosing_source(relid)))));
}

/* Under "protect", allow it only for an empty table, as a restore needs. */
static void
note_disabled(Oid source, Oid relid)
{
	ListCell *cell;

	foreach(cell, scd2_live_heaps(relid, AccessShareLock))
	{
		if (!scd2_heap_is_empty(lfirst_oid(cell)))
			scd2_refuse_if_source_protected(source);
	}
	say_not_recording(relid);
}

/* A source that joins another would have two triggers of one name. */
static void
begin_attach(Oid parent, Oid partition)
{
	if (OidIsValid(scd2_enclosing_source(parent)) && scd2_is_source(partition))
	{
		scd2_lock_owned(partition);
		scd2_refuse_if_source_protected(partition);
		scd2_disable_source(partition, false);
	}
}

void
scd2_begin_source_triggers(Node *command)
{
	if (IsA(command, AlterTableStmt))
	{
		const AlterTableStmt *stmt = (AlterTableStmt *) command;
		const AlterTableCmd *cmd = linitial(stmt->cmds);

		if (cmd->subtype == AT_AttachPartition)
			begin_attach(relation_of(stmt->relation), partition_of(cmd));
	}
	else if (IsA(command, DropStmt) &&
			 ((DropStmt *) command)->removeType == OBJECT_TRIGGER)
	{
		const DropStmt *stmt = (DropStmt *) command;
		Oid relid = relation_of(scd2_table_of_dropped(stmt));

		if (is_forward_trigger(relid, strVal(llast(linitial(stmt->objects)))))
			say_not_recording(relid);
	}
}

static bool
fires_always(Oid source)
{
	Scd2Link link;
	Scd2Settings settings;

	if (!scd2_link_of_table(scd2_destination_of(source), &link))
		return false;
	settings = scd2_read_settings(&link);
	return scd2_forwards_always(&settings);
}

/* Record the rows of a table or partition tree as having come or gone. */
static void
forward_tree(Oid source, Oid relid, bool present)
{
	ListCell *cell;

	foreach(cell, scd2_live_heaps(relid, AccessExclusiveLock))
		scd2_forward_heap(source, lfirst_oid(cell), present);
}

static void
admit_tree(Oid source, Oid relid)
{
	ListCell *cell;

	foreach(cell, scd2_live_heaps(relid, ShareRowExclusiveLock))
		scd2_admit_source_heap(lfirst_oid(cell), fires_always(source));
}

static void
finish_alter_command(Oid source, Oid relid, const AlterTableCmd *cmd)
{
	switch (cmd->subtype)
	{
		case AT_AttachPartition:
			admit_tree(source, partition_of(cmd));
			forward_tree(source, partition_of(cmd), true);
			break;
		case AT_DetachPartition:
		case AT_DetachPartitionFinalize:
			forward_tree(source, partition_of(cmd), false);
			scd2_drop_source_triggers(partition_of(cmd));
			break;
		case AT_DisableTrig:
			if (is_forward_trigger(relid, cmd->name))
				note_disabled(source, relid);
			break;
		case AT_DisableTrigAll:
		case AT_DisableTrigUser:
			/* Rails does this to get past foreign keys when it truncates. */
			scd2_enable_source_trigger(relid, true, fires_always(source));
			note_disabled(source, relid);
			break;
		case AT_EnableTrigAll:
		case AT_EnableTrigUser:
			/* These undo ENABLE ALWAYS. */
			if (fires_always(source))
			{
				scd2_enable_source_trigger(relid, false, true);
				admit_tree(source, relid);
			}
			break;
		case AT_SetUnLogged:
			ereport(
				WARNING, errcode(ERRCODE_WARNING),
				errmsg("a crash will empty table \"%s\" without closing its "
					   "versions",
					   get_rel_name(relid)),
				errhint("Run scd2_repair() on it after each crash."));
			break;
		default:
			if (relid != source && scd2_sets_expression(cmd) &&
				OidIsValid(scd2_destination_of(source)))
				scd2_record_migration(source, scd2_destination_of(source));
			break;
	}
}

static void
finish_alter(const AlterTableStmt *stmt)
{
	Oid relid = relation_of(stmt->relation);
	Oid source = scd2_enclosing_source(relid);
	ListCell *cell;

	foreach(cell, OidIsValid(source) ? stmt->cmds : NIL)
		finish_alter_command(source, relid, lfirst(cell));
}

static void
finish_create(const CreateStmt *stmt)
{
	Oid parent = relation_of(linitial(stmt->inhRelations));
	Oid source = scd2_enclosing_source(parent);
	ListCell *cell;

	if (!OidIsValid(source))
		return;
	foreach(
		cell,
		scd2_catalog("SELECT oid FROM pg_class JOIN pg_inherits"
					 " ON inhrelid = oid WHERE inhparent = %u AND relname = %s",
					 parent, quote_literal_cstr(stmt->relation->relname)))
		admit_tree(source, atooid(lfirst(cell)));
}

/*
 * Say if the table with this name, in any schema, has taken a source's place. A
 * table that is made again may be in a restore, which hides notices.
 */
static void
finish_naming(const char *name)
{
	CatCList *namesakes = SearchSysCacheList1(RELNAMENSP,
											  CStringGetDatum(name));

	for (int i = 0; namesakes->n_members > 1 && i < namesakes->n_members; i++)
	{
		Form_pg_class form =
			(Form_pg_class) GETSTRUCT(&namesakes->members[i]->tuple);
		Oid relid = scd2_swapped_in(form->oid);

		if (OidIsValid(relid))
			ereport(
				OidIsValid(scd2_source_of(form->oid)) ? WARNING : NOTICE,
				errmsg("table \"%s\" is not recorded in %s", name,
					   scd2_qualified_name(form->oid)),
				errdetail(
					"That is the history of the table that had this name."),
				errhint(
					"To go on with it, run SELECT scd2_enable(%s, destination => %s).",
					quote_literal_cstr(scd2_qualified_name(relid)),
					quote_literal_cstr(
						get_namespace_name(form->relnamespace))));
	}
	ReleaseSysCacheList(namesakes);
}

void
scd2_finish_source_triggers(Node *command)
{
	if (IsA(command, AlterTableStmt))
		finish_alter((AlterTableStmt *) command);
	else if (IsA(command, CreateStmt) &&
			 ((CreateStmt *) command)->partbound != NULL)
		finish_create((CreateStmt *) command);
	else if (IsA(command, CreateStmt))
		finish_naming(((CreateStmt *) command)->relation->relname);
	else if (IsA(command, RenameStmt) &&
			 ((RenameStmt *) command)->renameType == OBJECT_TABLE)
		finish_naming(((RenameStmt *) command)->newname);
	else if (IsA(command, AlterObjectSchemaStmt) &&
			 ((AlterObjectSchemaStmt *) command)->objectType == OBJECT_TABLE)
		finish_naming(((AlterObjectSchemaStmt *) command)->relation->relname);
}
