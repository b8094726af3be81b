/*
 * partitions.c
 *		Partitions that come and go, and inheritance that must not.
 *
 * A partition's rows are active while it is attached.  Attaching it opens
 * their windows, as an INSERT would, and detaching it closes them.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "ddl/partitions.h"
#include "enable/eligible.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/lock.h"
#include "schema/system_columns.h"
#include "schema/triggers.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/write.h"

void
scd2_refuse_in_tree(Oid relid)
{
	Scd2Link link;

	if (OidIsValid(relid) && (scd2_link_of_table(relid, &link) ||
							  scd2_link_of_archive(relid, &link)))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" cannot join an inheritance or partition tree",
				   get_rel_name(relid)),
			errdetail("Table \"%s\" is in history mode.",
					  get_rel_name(link.live)),
			errhint(
				"Run scd2_disable() first, which keeps the versions so far."));
}

void
scd2_begin_attach(Scd2Change *change, const PartitionCmd *cmd)
{
	Oid relid = scd2_lock_target(cmd->name, AccessExclusiveLock,
								 SCD2_LOCK_ARCHIVE);
	Scd2Settings settings = scd2_read_settings(&change->link);

	/* The command itself will have something to say about these. */
	if (!OidIsValid(relid) || get_rel_relispartition(relid) ||
		get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE)
		return;

	scd2_add_missing_sys_columns(relid, &settings);
	change->attached = scd2_live_heaps(relid, AccessExclusiveLock);
}

void
scd2_begin_detach(Scd2Change *change, const PartitionCmd *cmd)
{
	Oid relid = RangeVarGetRelid(cmd->name, NoLock, false);

	if (cmd->concurrent)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot detach a partition of history-mode table \"%s\" "
					   "concurrently",
					   get_rel_name(change->link.live)),
				errdetail("Its rows must leave in the transaction that closes "
						  "their versions."),
				errhint("Leave out CONCURRENTLY."));
	if (relid == change->link.live || scd2_root_of(relid) != change->link.live)
		return;

	LockRelationOid(relid, AccessExclusiveLock);
	change->detached = relid;
	scd2_close_tree(relid, true);
}

/* Check a new leaf partition, and give it its triggers. */
static void
admit_heap(Oid heap, const Scd2Link *link)
{
	Scd2Settings settings = scd2_read_settings(link);

	scd2_check_heap(heap);
	scd2_check_expressions(heap);
	scd2_create_heap_triggers(heap, &settings);
}

void
scd2_finish_partitions(const Scd2Change *change)
{
	ListCell *cell;

	if (OidIsValid(change->detached))
		scd2_drop_partition_triggers(change->detached);
	foreach(cell, change->attached)
	{
		admit_heap(lfirst_oid(cell), &change->link);
		scd2_open_all(lfirst_oid(cell));
	}
	if (change->attached != NIL)
		scd2_keep_stamp_last(change->link.live);
}

/* The command has locked the parents by now. */
void
scd2_finish_create(const CreateStmt *stmt)
{
	ListCell *cell;

	foreach(cell, stmt->inhRelations)
	{
		Oid parent = RangeVarGetRelid(lfirst(cell), NoLock, true);
		Scd2Link link;
		List *heaps;
		ListCell *heap;

		if (stmt->partbound == NULL)
			scd2_refuse_in_tree(parent);
		else if (OidIsValid(parent) &&
				 scd2_link_of_table(scd2_root_of(parent), &link))
		{
			heaps = scd2_catalog(
				"SELECT oid FROM pg_class JOIN pg_inherits ON inhrelid = oid"
				" WHERE inhparent = %u AND relkind = 'r' AND relname = %s",
				parent, quote_literal_cstr(stmt->relation->relname));
			foreach(heap, heaps)
				admit_heap(atooid(lfirst(heap)), &link);
		}
	}
}
