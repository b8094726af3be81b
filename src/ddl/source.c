/*
 * source.c
 *		Carrying a command on a source over to its destination.
 *
 * A source belongs to an application, whose migrations must not fail because
 * of its history.  So the command runs first, and the destination follows in a
 * subtransaction.  If it cannot, or the key is gone, recording stops with a
 * warning; only "protect" turns that into an error.  It starts again, by
 * recording the differences, after a command that leaves the key valid.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "compat.h"
#include "ddl/change.h"
#include "ddl/source.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/lock.h"
#include "schema/retype.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "util/attempt.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static bool
changes_column(const AlterTableCmd *cmd)
{
	return cmd->subtype == AT_AddColumn || cmd->subtype == AT_DropColumn ||
		   cmd->subtype == AT_AlterColumnType || scd2_sets_expression(cmd);
}

/* Will the destination have to be altered, and so be locked exclusively? */
static bool
alters_destination(const List *cmds)
{
	ListCell *cell;

	foreach(cell, cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);

		if (cmd->subtype == AT_AddColumn ||
			cmd->subtype == AT_AlterColumnType ||
			cmd->subtype == AT_ChangeOwner)
			return true;
	}
	return false;
}

static bool
renames_column(const RenameStmt *stmt)
{
	return stmt->renameType == OBJECT_COLUMN ||
		   stmt->renameType == OBJECT_ATTRIBUTE;
}

/* The relation that a command gives a new name or schema, or NULL. */
static RangeVar *
moved_relation(Node *command)
{
	if (IsA(command, AlterObjectSchemaStmt))
		return ((AlterObjectSchemaStmt *) command)->relation;
	if (IsA(command, RenameStmt) &&
		(((RenameStmt *) command)->renameType == OBJECT_TABLE ||
		 ((RenameStmt *) command)->renameType == OBJECT_INDEX))
		return ((RenameStmt *) command)->relation;
	return NULL;
}

static Oid
relation_of(const RangeVar *name)
{
	return name != NULL ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
}

void
scd2_lock_source_for(Node *command)
{
	Oid source = InvalidOid;

	if (IsA(command, AlterTableStmt) &&
		alters_destination(((AlterTableStmt *) command)->cmds))
		source = relation_of(((AlterTableStmt *) command)->relation);
	else if (IsA(command, RenameStmt) && renames_column((RenameStmt *) command))
		source = relation_of(((RenameStmt *) command)->relation);
	else if (moved_relation(command) != NULL)
		source = scd2_source_of(relation_of(moved_relation(command)));

	if (OidIsValid(scd2_destination_of(source)))
	{
		scd2_require_owner(source);
		scd2_lock_history(source, SCD2_LOCK_DESTINATION);
	}
}

/* A number that changes when the source is rewritten. */
static Oid
file_of(Oid source)
{
	List *heaps = scd2_live_heaps(source, NoLock);
	Relation rel;
	Oid file;

	if (heaps == NIL)
		return InvalidOid;
	rel = table_open(linitial_oid(heaps), AccessShareLock);
	file = scd2_file_number(rel);
	table_close(rel, NoLock);
	return file;
}

static Scd2SourceChange *
add_change(List **changes, Oid source, Oid destination)
{
	Scd2Change *change = palloc0(sizeof(Scd2Change));

	change->source = palloc0(sizeof(Scd2SourceChange));
	change->source->source = source;
	change->source->destination = destination;
	*changes = lappend(*changes, change);
	return change->source;
}

/* A damaged destination is being restored, or awaits repair. */
Scd2SourceChange *
scd2_add_source_change(List **changes, Oid source)
{
	const Scd2Pair *pair = scd2_pair_lookup(source);
	Scd2SourceChange *change;

	if (pair == NULL || !OidIsValid(pair->destination) ||
		scd2_table_lookup(pair->destination)->damage != NULL)
		return NULL;

	change = add_change(changes, source, pair->destination);
	change->reshapes = true;
	change->had_key = OidIsValid(pair->key_index);
	return change;
}

/*
 * The sources that a command on a table reaches, locked: the table, and those
 * that have since come to inherit from it or to be its partitions.
 */
static List *
sources_under(Oid relid, bool recurse)
{
	List *sources = NIL;
	ListCell *cell;

	if (!OidIsValid(relid))
		return NIL;
	foreach(cell, recurse && has_subclass(relid) ?
					  find_all_inheritors(relid, NoLock, NULL) :
					  list_make1_oid(relid))
	{
		if (!scd2_is_source(lfirst_oid(cell)))
			continue;
		LockRelationOid(lfirst_oid(cell), AccessExclusiveLock);
		sources = lappend_oid(sources, lfirst_oid(cell));
	}
	return sources;
}

static void
note_column_commands(Scd2SourceChange *change, const List *cmds)
{
	Scd2Migration *migration = &change->migration;
	List *dropped = NIL;
	ListCell *cell;

	foreach(cell, cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);

		if (cmd->subtype == AT_DropColumn &&
			get_attnum(change->source, cmd->name) > 0)
			dropped = lappend(dropped, cmd->name);
		if (changes_column(cmd))
			change->file = file_of(change->source);
	}
	change->drops_column = dropped != NIL;

	foreach(cell, cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);
		const ColumnDef *def = (ColumnDef *) cmd->def;

		if (cmd->subtype == AT_AddColumn &&
			(get_attnum(change->source, def->colname) == InvalidAttrNumber ||
			 scd2_has_name(dropped, def->colname)))
			migration->added = lappend(migration->added, pstrdup(def->colname));
		else if (cmd->subtype == AT_AlterColumnType)
		{
			Scd2Retype *retype = palloc0(sizeof(Scd2Retype));

			retype->column = pstrdup(cmd->name);
			retype->using = copyObject(def->raw_default);
			migration->retypes = lappend(migration->retypes, retype);
		}
	}
}

/* Whatever takes a weaker lock leaves columns, the key and the owner alone. */
static List *
begin_alter(AlterTableStmt *stmt)
{
	List *changes = NIL;
	bool recurses = false;
	ListCell *cell;

	if (AlterTableGetLockLevel(stmt->cmds) != AccessExclusiveLock)
		return NIL;
	foreach(cell, stmt->cmds)
		recurses |= changes_column(lfirst(cell));

	foreach(cell, sources_under(relation_of(stmt->relation), recurses))
	{
		Scd2SourceChange *change = scd2_add_source_change(&changes,
														  lfirst_oid(cell));

		if (change != NULL)
			note_column_commands(change, stmt->cmds);
	}
	return changes;
}

static List *
begin_rename_column(const RenameStmt *stmt)
{
	List *changes = NIL;
	ListCell *cell;

	foreach(cell, sources_under(relation_of(stmt->relation), true))
	{
		Scd2SourceChange *change = scd2_add_source_change(&changes,
														  lfirst_oid(cell));

		if (change == NULL)
			continue;
		change->migration.renamed_from = pstrdup(stmt->subname);
		change->migration.renamed_to = pstrdup(stmt->newname);
	}
	return changes;
}

/* The lock keeps writers from looking for the destination meanwhile. */
static void
begin_renaming(List **changes, Oid source)
{
	if (!OidIsValid(scd2_destination_of(source)))
		return;
	LockRelationOid(source, AccessExclusiveLock);
	if (OidIsValid(scd2_destination_of(source)))
		add_change(changes, source, scd2_destination_of(source))->renames =
			true;
}

static List *
begin_rename_schema(const char *name)
{
	Oid schema = get_namespace_oid(name, true);
	List *changes = NIL;
	ListCell *cell;

	if (!OidIsValid(schema) ||
		!object_ownercheck(NamespaceRelationId, schema, GetUserId()))
		return NIL;
	foreach(cell, scd2_all_sources())
	{
		Oid source = lfirst_oid(cell);

		if (get_rel_namespace(source) == schema ||
			get_rel_namespace(scd2_destination_of(source)) == schema)
			begin_renaming(&changes, source);
	}
	return changes;
}

/* Warn that recording stops, or under "protect" refuse the command. */
static void
report_stop(Oid source, Oid destination, const char *reason, const char *remedy)
{
	char *name = quote_literal_cstr(scd2_qualified_name(source));

	if (scd2_table_lookup(destination)->settings.protect)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"this change would stop the protected history of table \"%s\"",
				get_rel_name(source)),
			errdetail_internal("%s", reason),
			errhint(
				"To allow it, first run SELECT scd2_enable(%s, protect => false).",
				name));
	ereport(
		WARNING, errcode(ERRCODE_WARNING),
		errmsg("the history of table \"%s\" is no longer recorded",
			   get_rel_name(source)),
		errdetail_internal("%s", reason),
		errhint("%s  To start another history, run SELECT scd2_disable(%s), "
				"rename %s, and enable the table again.",
				remedy, name, scd2_qualified_name(destination)));
}

static void
report_lost_key(Oid source, Oid destination)
{
	List *key = scd2_key_columns(scd2_table_lookup(destination));

	report_stop(source, destination,
				psprintf("It has lost its key, (%s).", scd2_quoted_names(key)),
				"Recording resumes once that is unique and NOT NULL again.");
}

/*
 * This form commits as it goes, and allows no write before it, so nothing can
 * be stored.  Each writer will find the key gone, and say so.
 */
static void
begin_drop_concurrently(Oid source, Oid index)
{
	const Scd2Pair *pair;
	Relation rel = table_open(source, ShareUpdateExclusiveLock);

	pair = scd2_pair_lookup(source);
	if (pair != NULL && pair->key_index == index &&
		list_length(scd2_key_indexes(rel, scd2_key_columns(scd2_table_lookup(
											  pair->destination)))) == 1)
		report_lost_key(source, pair->destination);
	table_close(rel, NoLock);
}

static List *
begin_drop_index(const DropStmt *stmt)
{
	List *changes = NIL;
	ListCell *cell;

	foreach(cell, stmt->objects)
	{
		Oid index = relation_of(makeRangeVarFromNameList(lfirst(cell)));
		Oid source = IndexGetRelation(index, true);

		if (!scd2_is_source(source) ||
			!object_ownercheck(RelationRelationId, source, GetUserId()))
			continue;
		if (stmt->concurrent)
			begin_drop_concurrently(source, index);
		else
		{
			LockRelationOid(source, AccessExclusiveLock);
			(void) scd2_add_source_change(&changes, source);
		}
	}
	return changes;
}

List *
scd2_begin_source_changes(Node *command)
{
	const RenameStmt *rename = IsA(command, RenameStmt) ?
								   (RenameStmt *) command :
								   NULL;
	List *changes = NIL;

	if (IsA(command, AlterTableStmt))
		return begin_alter((AlterTableStmt *) command);
	if (IsA(command, DropStmt) &&
		((DropStmt *) command)->removeType == OBJECT_INDEX)
		return begin_drop_index((DropStmt *) command);
	if (rename != NULL && renames_column(rename))
		return begin_rename_column(rename);
	if (rename != NULL && rename->renameType == OBJECT_SCHEMA)
		return begin_rename_schema(rename->subname);
	if (moved_relation(command) != NULL)
		begin_renaming(&changes, scd2_source_or_self(
									 relation_of(moved_relation(command))));
	return changes;
}

static void
follow(void *arg)
{
	const Scd2SourceChange *change = arg;
	bool stopped = scd2_table_lookup(change->destination)->settings.stopped;
	bool rows_differ = scd2_follow_source(change->source, &change->migration);

	if (!OidIsValid(scd2_pair_lookup(change->source)->key_index))
		return;
	if (stopped)
		scd2_set_stopped(change->destination, false);
	if (stopped || rows_differ || change->drops_column ||
		(OidIsValid(change->file) && change->file != file_of(change->source)))
		scd2_record_migration(change->source, change->destination);
	if (stopped)
		ereport(NOTICE,
				errmsg("the history of table \"%s\" is recorded again",
					   get_rel_name(change->source)),
				errdetail("Whatever changed meanwhile is dated now."));
}

/*
 * A key that was missing before the command is being restored, or is known of.
 */
static void
finish_reshape(const Scd2SourceChange *change)
{
	ErrorData *error;

	scd2_follow_source_owner(change->source, change->destination);
	error = scd2_attempt(follow, unconstify(Scd2SourceChange *, change));

	if (scd2_table_lookup(change->destination)->settings.stopped)
		return;
	if (error != NULL)
		report_stop(change->source, change->destination,
					psprintf("Its destination could not follow: %s.",
							 error->message),
					"Remove the cause and run scd2_repair().");
	else if (change->had_key &&
			 !OidIsValid(scd2_pair_lookup(change->source)->key_index))
		report_lost_key(change->source, change->destination);
	else
		return;
	scd2_set_stopped(change->destination, true);
}

void
scd2_finish_source_change(const Scd2SourceChange *change)
{
	if (change->renames)
		scd2_write_names(change->source, change->destination);
	else
		finish_reshape(change);
}

void
scd2_finish_source_index(const IndexStmt *stmt)
{
	Oid source = stmt->unique ? relation_of(stmt->relation) : InvalidOid;
	List *changes = NIL;
	Scd2Link link;
	Scd2SourceChange *change;

	if (!scd2_link_of_table(scd2_destination_of(source), &link) ||
		!scd2_read_settings(&link).stopped)
		return;
	LockRelationOid(source, ShareRowExclusiveLock);
	change = scd2_add_source_change(&changes, source);
	if (change != NULL)
		finish_reshape(change);
}
