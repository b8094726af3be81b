/*
 * rename.c
 *		The start of RENAME and SET SCHEMA, of a table or a part of one.
 */
#include "postgres.h"

#include "ddl/access.h"
#include "ddl/rename.h"
#include "schema/archive.h"
#include "schema/lock.h"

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
	Scd2Change *change;
	Scd2Link link;

	if (!OidIsValid(relid) || !scd2_link_of_table(relid, &link))
		return NIL;
	change = scd2_new_change(&link);
	scd2_begin_relocate(change);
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
