/*
 * rename.c
 *		RENAME and SET SCHEMA, of a table or a part of one.
 *
 * History follows a table to its new name.  If another table then takes the old
 * one, a migration has probably swapped the two; see schema/swap.c.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "ddl/access.h"
#include "ddl/rename.h"
#include "nodes/makefuncs.h"
#include "schema/archive.h"
#include "schema/lock.h"
#include "schema/swap.h"
#include "util/names.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* The bare names that history-mode tables have given up in this session. */
static List *vacated_names = NIL;

/* Note a column's new name, which the archive and the views will get too. */
static List *
begin_rename_column(const RenameStmt *stmt)
{
	Oid relid = scd2_lock_target(stmt->relation, AccessExclusiveLock,
								 SCD2_LOCK_HEAPS);
	Scd2Change *change;
	Scd2Link link;

	if (!OidIsValid(relid))
		return NIL;
	if (scd2_link_of_archive(relid, &link))
		scd2_refuse_on_archive(&link);
	if (!scd2_link_of_table(relid, &link))
		return NIL;

	change = scd2_new_change(&link);
	scd2_require_own_column(change, stmt->subname, "rename");
	scd2_begin_reshape(change);
	scd2_free_column_name(change, stmt->newname);
	change->renamed_from = pstrdup(stmt->subname);
	change->renamed_to = pstrdup(stmt->newname);
	change->regenerates = true;
	return list_make1(change);
}

/*
 * Detach an inline archive while a constraint is renamed.  From PostgreSQL 18,
 * renaming NOT NULL looks for a namesake in each child.
 */
static List *
begin_rename_constraint(const RenameStmt *stmt)
{
	Oid relid = scd2_lock_target(stmt->relation, AccessExclusiveLock,
								 SCD2_LOCK_HEAPS);
	Scd2Change *change;
	Scd2Link link;

	if (!OidIsValid(relid))
		return NIL;
	if (scd2_link_of_archive(relid, &link) &&
		strcmp(stmt->subname, SCD2_CLOSED_CONSTRAINT) == 0)
		scd2_refuse_on_archive(&link);
	if (!scd2_link_of_table(relid, &link) || scd2_read_settings(&link).split)
		return NIL;

	change = scd2_new_change(&link);
	scd2_begin_reshape(change);
	return list_make1(change);
}

List *
scd2_begin_move(const RangeVar *target)
{
	Oid relid = scd2_lock_target(target, AccessExclusiveLock,
								 SCD2_LOCK_ARCHIVE);
	MemoryContext old;
	Scd2Change *change;
	Scd2Link link;

	if (!OidIsValid(relid) || !scd2_link_of_table(relid, &link))
		return NIL;
	change = scd2_new_change(&link);
	scd2_begin_relocate(change);

	old = MemoryContextSwitchTo(TopMemoryContext);
	if (!scd2_has_name(vacated_names, change->old_name))
		vacated_names = lappend(vacated_names, pstrdup(change->old_name));
	MemoryContextSwitchTo(old);
	return list_make1(change);
}

/* ALTER INDEX and ALTER TYPE will rename a table or its column too. */
List *
scd2_begin_rename(const RenameStmt *stmt)
{
	switch (stmt->renameType)
	{
		case OBJECT_TABLE:
		case OBJECT_INDEX:
			return scd2_begin_move(stmt->relation);
		case OBJECT_COLUMN:
		case OBJECT_ATTRIBUTE:
			return begin_rename_column(stmt);
		case OBJECT_TABCONSTRAINT:
			return begin_rename_constraint(stmt);
		case OBJECT_POLICY:
			return scd2_begin_policy(stmt->relation, NULL);
		default:
			return NIL;
	}
}

/* Warn if this table stands where a history-mode table did, and has none. */
static void
warn_of_swap(Oid relid)
{
	Oid predecessor = OidIsValid(relid) ? scd2_predecessor_of(relid) :
										  InvalidOid;

	if (OidIsValid(predecessor))
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg(
				"table \"%s\" has taken the name of a history-mode table, but is not recorded",
				get_rel_name(relid)),
			errdetail("The history stayed with the table that is now %s.",
					  scd2_qualified_name(predecessor)),
			errhint("%s", scd2_swap_remedy(predecessor, relid)));
}

/*
 * Finding a predecessor reads every table's settings, so here and below it is
 * tried only on a suspicion.  scd2_check() finds the rest.
 */
void
scd2_finish_move(char *schema, char *name)
{
	Oid relid = RangeVarGetRelid(makeRangeVar(schema, name, -1), NoLock, true);

	if (scd2_has_name(vacated_names, name) || scd2_looks_like_copy(relid))
		warn_of_swap(relid);
}

void
scd2_finish_new_table(const RangeVar *table)
{
	if (scd2_has_name(vacated_names, table->relname))
		warn_of_swap(RangeVarGetRelid(table, NoLock, true));
}
