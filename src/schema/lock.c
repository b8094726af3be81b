/*
 * lock.c
 *		Locking a table, and what belongs to it, for a change of schema.
 *
 * The order is that in which one query takes its locks:
 *
 *		views, the table, its partitions, the archive, side tables
 *
 * A transaction can keep no order, though.  It may write to a partition, which
 * locks the archive, and then read a view.  With a plain table that is safe,
 * since ALTER TABLE locks neither.  So these locks are taken as a group that
 * gives way: if waiting for one of them closes a cycle, we let go of the others
 * before anyone is aborted, and begin again with that one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "compat.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "storage/lmgr.h"
#include "table/destination.h"
#include "table/side_table.h"
#include "util/attempt.h"
#include "util/lock_wait.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

/* A scope for scd2_lock_views(). */
#define VIEWS_ONLY 0x80

/*
 * Relations to lock together, in order.  Those also in "sources" stay readable.
 */
typedef struct LockGroup
{
	List *relids;
	List *sources;
} LockGroup;

static LOCKMODE
mode_of(const LockGroup *group, Oid relid)
{
	return list_member_oid(group->sources, relid) ? ShareRowExclusiveLock :
													AccessExclusiveLock;
}

/* The user's relations whose rules or policies scd2_enable() may rewrite. */
static List *
readers_of(Oid relid)
{
	List *readers = NIL;
	ListCell *cell;

	foreach(cell,
			scd2_catalog(
				"SELECT DISTINCT c.oid FROM pg_depend"
				" LEFT JOIN pg_rewrite r ON classid = %u AND objid = r.oid"
				" LEFT JOIN pg_policy p ON classid = %u AND objid = p.oid"
				" JOIN pg_class c ON c.oid = coalesce(ev_class, polrelid)"
				" WHERE refclassid = %u AND refobjid = %u AND c.oid <> refobjid"
				" AND relkind <> 'm' AND pg_has_role(relowner, 'USAGE')"
				" ORDER BY 1",
				RewriteRelationId, PolicyRelationId, RelationRelationId, relid))
		readers = lappend_oid(readers, atooid(lfirst(cell)));
	return readers;
}

/* The OIDs in a scope, in order.  Until they are locked the list may change. */
static List *
members_of(Oid relid, int scope)
{
	List *group = scope & SCD2_LOCK_READERS ? readers_of(relid) : NIL;
	Scd2Link link;
	bool linked = scd2_link_of_table(relid, &link);

	if (linked)
		group = list_concat_unique_oid(group, scd2_generated_views(relid));
	if (scope == VIEWS_ONLY)
		return group;

	if (scope & SCD2_LOCK_PARTITIONS &&
		get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		group = list_concat(group, find_all_inheritors(relid, NoLock, NULL));
	else
		group = lappend_oid(group, relid);
	if (linked && scope & SCD2_LOCK_ARCHIVE)
		group = list_concat(lappend_oid(group, link.archive),
							scd2_side_tables(relid));
	if (scope & SCD2_LOCK_DESTINATION && OidIsValid(scd2_destination_of(relid)))
		group = list_concat(group, members_of(scd2_destination_of(relid),
											  SCD2_LOCK_HEAPS));
	return group;
}

/* Release the locks on a group's first relations. */
static void
unlock_first(const LockGroup *group, int count)
{
	for (int i = 0; i < count; i++)
	{
		Oid relid = list_nth_oid(group->relids, i);

		UnlockRelationOid(relid, mode_of(group, relid));
	}
}

/* Lock all if that takes no waiting, else none.  Returns which it was. */
static bool
lock_at_once(const LockGroup *group)
{
	ListCell *cell;

	foreach(cell, group->relids)
	{
		if (!ConditionalLockRelationOid(lfirst_oid(cell),
										mode_of(group, lfirst_oid(cell))))
		{
			unlock_first(group, foreach_current_index(cell));
			return false;
		}
	}
	return true;
}

typedef struct Attempt
{
	const LockGroup *group;
	Oid wanted; /* the relation that is being waited for */
} Attempt;

static void
lock_each(void *arg)
{
	Attempt *attempt = arg;
	int level = NewGUCNestLevel();
	ListCell *cell;

	/* Or each check would be logged as a long wait. */
	(void) set_config_option("log_lock_waits", "off", PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	foreach(cell, attempt->group->relids)
	{
		attempt->wanted = lfirst_oid(cell);
		scd2_lock_watchfully(attempt->wanted,
							 mode_of(attempt->group, attempt->wanted));
	}
	AtEOXact_GUC(false, level);
}

/*
 * Lock all and return InvalidOid, or lock none and return the one for which
 * waiting would have been a deadlock.
 */
static Oid
lock_or_give_way(const LockGroup *group)
{
	Attempt attempt = {group};
	ErrorData *error = scd2_catch(lock_each, &attempt);

	if (error == NULL)
		return InvalidOid;
	if (error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED)
		ReThrowError(error);
	return attempt.wanted;
}

/*
 * Lock all of a group, however many attempts that takes.
 *
 * While we wait for the first lock of an attempt we hold none of the others.  A
 * deadlock then comes from earlier statements' locks, and is a real one.
 */
static void
lock_group(const LockGroup *group)
{
	Oid first;

	if (lock_at_once(group))
		return;
	for (first = linitial_oid(group->relids); OidIsValid(first);)
	{
		Oid next;

		LockRelationOid(first, mode_of(group, first));
		next = lock_or_give_way(group);
		UnlockRelationOid(first, mode_of(group, first));
		first = next;
	}
}

void
scd2_lock_history(Oid relid, int scope)
{
	ResourceOwner owner = CurrentResourceOwner;
	List *members = members_of(relid, scope);

	/* A subtransaction leaves its locks to this owner, and we may undo them. */
	CurrentResourceOwner = CurTransactionResourceOwner;
	for (;;)
	{
		LockGroup group = {.relids = members};

		lock_group(&group);
		members = members_of(relid, scope);
		if (equal(members, group.relids))
			break;
		unlock_first(&group, list_length(group.relids));
	}
	CurrentResourceOwner = owner;
}

void
scd2_lock_many(const List *tables, const List *sources)
{
	LockGroup group = {0};
	ListCell *cell;

	foreach(cell, tables)
		group.relids =
			list_concat(group.relids,
						members_of(lfirst_oid(cell),
								   SCD2_LOCK_READERS | SCD2_LOCK_HEAPS));
	foreach(cell, sources)
		group.sources =
			list_concat(group.sources,
						members_of(lfirst_oid(cell), SCD2_LOCK_PARTITIONS));
	group.relids = list_concat(group.relids, group.sources);
	lock_group(&group);
}

void
scd2_lock_views(Oid relid)
{
	scd2_lock_history(relid, VIEWS_ONLY);
}

/* Check before too, so that nobody can queue for a lock on another's table. */
void
scd2_lock_owned(Oid relid)
{
	PreventCommandIfReadOnly("ALTER TABLE");
	scd2_require_owner(relid);
	scd2_lock_history(relid, SCD2_LOCK_READERS | SCD2_LOCK_HEAPS);
	scd2_require_owner(relid);
}
