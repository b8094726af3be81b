/*
 * indexes.c
 *		Commands on the indexes of a history-mode table or its archive.
 *
 * A DROP is judged at its start, because DROP INDEX CONCURRENTLY commits before
 * its end.  A restore with --clean is not hindered: it drops triggers before
 * indexes, and by then the table is no longer in history mode.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "compat.h"
#include "ddl/indexes.h"
#include "schema/archive_indexes.h"
#include "schema/command.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static bool
is_going(const Scd2DropSet *drop_set, Oid relid)
{
	return scd2_in_drop_set(drop_set, RelationRelationId, relid);
}

/* Is this one of some indexes that do the same job, and are they all going? */
static bool
is_last(Oid index, const List *indexes, const Scd2DropSet *drop_set)
{
	ListCell *cell;

	foreach(cell, indexes)
	{
		if (!is_going(drop_set, lfirst_oid(cell)))
			return false;
	}
	return list_member_oid(indexes, index);
}

/* Refuse to drop the last unique index on a table's key. */
static void
keep_key_index(Oid index, const Scd2Link *link, const Scd2DropSet *drop_set)
{
	Relation live = table_open(link->live, AccessShareLock);
	Relation archive = table_open(link->archive, AccessShareLock);
	List *key = list_delete_last(scd2_primary_key(archive, NULL));

	if (is_last(index, scd2_key_indexes(live, key), drop_set))
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"cannot drop index \"%s\" because the history of table \"%s\" requires it",
				get_rel_name(index), RelationGetRelationName(live)),
			errdetail("It is the last unique index on the key."),
			errhint("First run CREATE UNIQUE INDEX ON %s (%s).",
					scd2_qualified_name(link->live), scd2_quoted_names(key)));
	table_close(archive, AccessShareLock);
	table_close(live, AccessShareLock);
}

/* Refuse to drop the index that loads the library for an inline table. */
static void
keep_end_index(Oid index, const Scd2Link *link, const Scd2DropSet *drop_set)
{
	Relation archive = table_open(link->archive, AccessShareLock);

	if (is_last(index, scd2_end_indexes(archive), drop_set))
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"cannot drop index \"%s\" because the history of table \"%s\" requires it",
				get_rel_name(index), get_rel_name(link->live)),
			errdetail(
				"Without it, a connection's first write would reach closed versions."),
			errhint(
				"Use REINDEX to rebuild it, or first run SELECT scd2_enable(%s, layout => 'split').",
				quote_literal_cstr(scd2_qualified_name(link->live))));
	table_close(archive, AccessShareLock);
}

void
scd2_keep_needed_index(Oid index, const Scd2DropSet *drop_set)
{
	Oid heap = IndexGetRelation(index, true);
	Scd2Link link;

	if (!OidIsValid(heap) || is_going(drop_set, heap))
		return;
	if (scd2_link_of_table(heap, &link))
		keep_key_index(index, &link, drop_set);
	else if (scd2_link_of_archive(heap, &link) &&
			 !is_going(drop_set, link.live) && !scd2_read_settings(&link).split)
		keep_end_index(index, &link, drop_set);
}

/*
 * Return the named index if it is on a history-mode table or an archive, else
 * InvalidOid.  The owner takes the command's lock on that table first, so that
 * two commands cannot each count on the index that the other drops.
 */
static Oid
lock_index(List *name, LOCKMODE lockmode)
{
	Oid index = RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true);
	Oid heap = OidIsValid(index) ? IndexGetRelation(index, true) : InvalidOid;
	Scd2Link link;

	if (!OidIsValid(heap) || (!scd2_link_of_table(heap, &link) &&
							  !scd2_link_of_archive(heap, &link)))
		return InvalidOid;
	if (object_ownercheck(RelationRelationId, heap, GetUserId()))
		LockRelationOid(heap, lockmode);
	return index;
}

void
scd2_begin_drop_index(const DropStmt *stmt)
{
	Scd2DropSet *drop_set = NULL;
	ListCell *cell;

	foreach(cell, stmt->objects)
	{
		Oid index = lock_index(lfirst(cell), stmt->concurrent ?
												 ShareUpdateExclusiveLock :
												 AccessExclusiveLock);

		if (!OidIsValid(index))
			continue;
		if (drop_set == NULL)
			drop_set = scd2_new_drop_set();
		scd2_add_to_drop_set(drop_set,
							 (ObjectAddress){RelationRelationId, index, 0});
		scd2_keep_needed_index(index, drop_set);
	}
}

void
scd2_finish_index(const IndexStmt *stmt)
{
	Oid relid = RangeVarGetRelid(stmt->relation, NoLock, true);
	Scd2Link link;
	List *created;

	if (!OidIsValid(relid) || !scd2_link_of_table(relid, &link))
		return;
	created = scd2_catalog(
		"SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = %u",
		RelationRelationId);
	if (created != NIL)
		scd2_notice_archive_indexes(&link, atooid(linitial(created)));
}
