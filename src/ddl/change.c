/*
 * change.c
 *		The steps that the starts of several commands share.
 *
 * A target is locked before we ask whether it is in history mode, or it could
 * be enabled while the command waited.  The lock is the one that the command is
 * about to take, so an unrelated table loses nothing by it.
 *
 * While a command that could recurse to children runs, the archive is detached,
 * so both layouts are handled alike.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/tablecmds.h"
#include "ddl/change.h"
#include "schema/archive.h"
#include "schema/archive_columns.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "schema/views.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/write.h"

Oid
scd2_lock_target(const RangeVar *target, LOCKMODE lockmode, int scope)
{
	Oid relid = target ? RangeVarGetRelid(target, NoLock, true) : InvalidOid;
	char relkind = OidIsValid(relid) ? get_rel_relkind(relid) : '\0';
	Scd2Link link;

	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE &&
		relkind != RELKIND_FOREIGN_TABLE)
		return InvalidOid;

	if (lockmode == AccessExclusiveLock && (scd2_link_of_table(relid, &link) ||
											scd2_link_of_archive(relid, &link)))
	{
		scd2_require_owner(relid);
		scd2_lock_history(link.live, scope);
	}
	return RangeVarGetRelidExtended(target, lockmode, RVR_MISSING_OK,
									RangeVarCallbackOwnsRelation, NULL);
}

RangeVar *
scd2_table_of_dropped(const DropStmt *stmt)
{
	return makeRangeVarFromNameList(
		list_delete_last(list_copy(linitial(stmt->objects))));
}

void
scd2_refuse_on_archive(const Scd2Link *link)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot make this change to \"%s\"",
				   get_rel_name(link->archive)),
			errdetail("It is the archive of table \"%s\", and follows it.",
					  get_rel_name(link->live)),
			errhint("Alter %s instead.", scd2_qualified_name(link->live)));
}

Scd2Change *
scd2_new_change(const Scd2Link *link)
{
	Scd2Change *change = palloc0(sizeof(Scd2Change));

	change->link = *link;
	return change;
}

Scd2Change *
scd2_change_for(List **changes, const Scd2Link *link)
{
	ListCell *cell;

	foreach(cell, *changes)
	{
		Scd2Change *change = lfirst(cell);

		if (change->link.live == link->live)
			return change;
	}
	*changes = lappend(*changes, scd2_new_change(link));
	return llast(*changes);
}

void
scd2_begin_reshape(Scd2Change *change)
{
	if (change->reshapes)
		return;
	scd2_lock_history(change->link.live, SCD2_LOCK_HEAPS);
	scd2_require_same_owner(&change->link);
	change->was_sound = scd2_table_lookup(change->link.live)->damage == NULL;
	change->reshapes = true;
	scd2_detach_archive(&change->link);
}

/*
 * The partitions stay unlocked: a restore may be loading one, and waiting for
 * its root.
 */
void
scd2_begin_policies(Scd2Change *change)
{
	scd2_lock_history(change->link.live, SCD2_LOCK_ARCHIVE);
	scd2_require_same_owner(&change->link);
	change->changes_policies = true;
}

void
scd2_expect_rewrite(const Scd2Change *change)
{
	Scd2Table *table = scd2_table_lookup(change->link.live);

	if (table->damage == NULL)
		scd2_prepare_rewrite(table);
}

void
scd2_begin_relocate(Scd2Change *change)
{
	scd2_lock_history(change->link.live, SCD2_LOCK_ARCHIVE);
	scd2_require_same_owner(&change->link);
	change->relocates = true;
	change->objects = scd2_generated_objects(change->link.live);
	change->old_name = get_rel_name(change->link.live);
	change->old_qualified_name = scd2_qualified_name(change->link.live);
}

void
scd2_release_columns(Scd2Change *change, DropBehavior behavior)
{
	if (change->was_sound)
		scd2_release_objects(change->link.live, behavior);
	else
		scd2_drop_objects(change->link.live, behavior);
	change->regenerates = true;
}

void
scd2_require_own_column(const Scd2Change *change, const char *column,
						const char *verb)
{
	Scd2Settings settings = scd2_read_settings(&change->link);

	if (scd2_is_sys_name(&settings, column))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot %s system column \"%s\" of table \"%s\"", verb,
				   column, get_rel_name(change->link.live)),
			errdetail("The table's history needs it."),
			errhint(
				"To keep the history and have no system columns, run SELECT scd2_enable(%s, destination => 'history').",
				quote_literal_cstr(scd2_qualified_name(change->link.live))));
}

void
scd2_free_column_name(const Scd2Change *change, const char *name)
{
	if (get_attnum(change->link.live, name) == InvalidAttrNumber)
		scd2_retire_column(&change->link, name);
}

void
scd2_begin_drop_column(Scd2Change *change, const char *column,
					   DropBehavior behavior)
{
	if (get_attnum(change->link.live, column) <= 0)
		return;

	scd2_require_own_column(change, column, "drop");
	if (scd2_has_name(scd2_primary_key_of(change->link.archive), column))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot drop key column \"%s\" of table \"%s\"", column,
				   get_rel_name(change->link.live)),
			errdetail("Its history is kept by that key."),
			errhint(
				"Run scd2_disable() first, which keeps the versions so far."));

	change->dropped = lappend(change->dropped, pstrdup(column));
	scd2_release_columns(change, behavior);
}
