/*
 * prune.c
 *		scd2_prune() and scd2_maintain(): removing old versions.
 *
 * Only closed versions go, and the table's horizon rises no later than the
 * first of them, so that no reader takes what is left for the whole past.  If
 * nothing is removed the horizon stays, since nothing has been lost.
 *
 * Statements run as the table's owner and under the latest snapshot.  The
 * strongest lock is ShareUpdateExclusiveLock, for which no writer waits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "admin/query.h"
#include "admin/ranges.h"
#include "compat.h"
#include "schema/feed_events.h"
#include "schema/replaced.h"
#include "util/names.h"
#include "util/sql.h"
#include "write/write.h"

/* How many block ranges are summarized in one transaction. */
#define RANGES_PER_COMMIT 64

/* The pruning of one table.  It outlives transactions; Scd2Table does not. */
typedef struct Pruning
{
	Oid relid;
	Interval retention;
	TimestampTz before;
	Scd2Ranges ranges;
	int next_range;
	int64 total;
	int64 done;
} Pruning;

PG_FUNCTION_INFO_V1(scd2_prune);
PG_FUNCTION_INFO_V1(scd2_maintain);

/*
 * Record that versions which ended by this time are gone.  The caller took
 * ShareUpdateExclusiveLock before it read the settings that this writes back.
 */
static void
raise_horizon(const Scd2Table *table, TimestampTz before)
{
	Scd2Settings settings = table->settings;

	if (before > settings.horizon)
	{
		settings.horizon = before;
		scd2_write_settings(&table->link, &settings);
		scd2_prune_feed_table(table, before);
		scd2_prune_replaced(table, before);
	}
}

/* A condition: a version ended by this time. */
static char *
ended_by(const Scd2Table *table, TimestampTz before)
{
	return psprintf("%s <= %s", scd2_sys_sql(table, SCD2_END),
					scd2_time_literal(before));
}

/* Delete the closed versions that meet a condition, and return their number. */
static int64
delete_versions(const Scd2Table *table, const char *condition)
{
	Scd2SavedRole saved;
	uint64 removed;

	scd2_enter_role(table->owner, &saved);
	scd2_begin_edit(table, false);
	removed = scd2_sql("DELETE FROM %s WHERE %s", scd2_archive_sql(table),
					   condition);
	scd2_end_edit();
	scd2_leave_role(&saved);
	return (int64) removed;
}

/* scd2_prune(tbl, before) -> number of versions removed */
Datum
scd2_prune(PG_FUNCTION_ARGS)
{
	Scd2Table *table;
	TimestampTz before;
	int64 removed;

	scd2_require_arg(fcinfo, 0, "tbl");
	scd2_require_arg(fcinfo, 1, "before");
	PreventCommandIfReadOnly("scd2_prune()");
	table = scd2_table_open_owned(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
	before = PG_GETARG_TIMESTAMPTZ(1);

	/* A horizon ahead of the clock would hide changes that are yet to come. */
	if (before > GetCurrentTimestamp())
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot prune table \"%s\" up to a time in the future",
					   table->name),
				errhint("To remove every closed version, pass now()."));

	/* What this transaction closes may yet be reopened, or end later. */
	before = Min(before, GetCurrentTransactionStartTimestamp() - 1);

	removed = delete_versions(table, ended_by(table, before));
	if (removed > 0)
		raise_horizon(table, before);
	PG_RETURN_INT64(removed);
}

/*
 * Lock and return a table after a commit.  Return NULL if it has meanwhile been
 * dropped, disabled or given to another owner, or if it is damaged.
 */
static Scd2Table *
reopen(Oid relid, LOCKMODE lockmode)
{
	Scd2Table *table;

	LockRelationOid(relid, lockmode);
	table = scd2_table_lookup(relid);
	if (table == NULL ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return NULL;
	if (table->damage != NULL)
	{
		ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("skipping table \"%s\", whose history needs repair",
					   table->name),
				errdetail_internal("%s", table->damage));
		return NULL;
	}
	return table;
}

/*
 * Return now less the retention, counted in UTC so that every session agrees;
 * or -infinity if that might lie before the earliest timestamp.
 */
static TimestampTz
retention_cutoff(const Interval *retention)
{
	TimestampTz now = GetCurrentTransactionStartTimestamp();
	Datum all_time = DirectFunctionCall2(timestamp_mi, TimestampGetDatum(now),
										 TimestampGetDatum(MIN_TIMESTAMP));

	if (DatumGetInt32(
			DirectFunctionCall2(interval_cmp, IntervalPGetDatum(retention),
								DirectFunctionCall2(interval_mul, all_time,
													Float8GetDatum(0.9)))) > 0)
		return DT_NOBEGIN;
	return Min(now, DatumGetTimestamp(
						DirectFunctionCall2(timestamp_mi_interval,
											TimestampGetDatum(now),
											IntervalPGetDatum(retention))));
}

static int64
count_ended(const Scd2Table *table, TimestampTz before)
{
	Scd2SavedRole saved;
	char *count;

	scd2_enter_role(table->owner, &saved);
	count = scd2_sql_text("SELECT count(*) FROM %s WHERE %s",
						  scd2_archive_sql(table), ended_by(table, before));
	scd2_leave_role(&saved);
	return pg_strtoint64(count);
}

/*
 * Delete up to "room" versions.  Going from one block range to the next keeps a
 * batch from reading again what earlier ones have removed.
 */
static void
prune_batch(Pruning *pruning, const Scd2Table *table, int64 room)
{
	while (room > 0 && pruning->next_range < pruning->ranges.count)
	{
		BlockNumber first = pruning->ranges.first[pruning->next_range];
		int64 removed = delete_versions(
			table, psprintf("ctid = ANY (ARRAY(SELECT ctid FROM %s"
							" WHERE ctid >= '(%u,0)' AND ctid < '(%u,0)'"
							" AND (%s) IS TRUE LIMIT " INT64_FORMAT "))",
							scd2_archive_sql(table), first,
							first + pruning->ranges.pages,
							ended_by(table, pruning->before), room));

		if (removed < room)
			pruning->next_range++;
		room -= removed;
		pruning->done += removed;
	}
}

/*
 * Is the table's retention still the one that the run began with?  Changing it
 * is how someone who sees a mistake stops the run.
 */
static bool
same_retention(const Pruning *pruning, const Scd2Table *table)
{
	const Interval *retention = table->settings.retention;

	return retention != NULL && retention->month == pruning->retention.month &&
		   retention->day == pruning->retention.day &&
		   retention->time == pruning->retention.time;
}

/* Delete the versions past the retention, committing after each batch. */
static void
prune_in_batches(Pruning *pruning, int batch_size)
{
	while (pruning->done < pruning->total &&
		   pruning->next_range < pruning->ranges.count)
	{
		/* Only the first batch has to hold up a vacuum of the live table. */
		bool first = pruning->done == 0;
		Scd2Table *table = reopen(pruning->relid, first ?
													  ShareUpdateExclusiveLock :
													  AccessShareLock);
		char *name;

		if (table == NULL || !same_retention(pruning, table))
			return;
		name = pstrdup(table->name);
		prune_batch(pruning, table, batch_size);
		if (first && pruning->done > 0)
			raise_horizon(table, pruning->before);
		scd2_procedure_commit();
		ereport(NOTICE, errmsg("pruned %lld of %lld versions of table \"%s\"",
							   (long long) pruning->done,
							   (long long) pruning->total, name));
	}
}

/*
 * Recompute the BRIN summaries that still cover pruned versions.
 *
 * Every version that is left ended after the horizon, so these are the
 * summaries that reach back to it.  If an old snapshot keeps one wide, the next
 * run finds it again, as it does those that scd2_prune() leaves.
 */
static void
narrow_summaries(Oid relid)
{
	Scd2Table *table = reopen(relid, AccessShareLock);
	Scd2Ranges ranges;

	if (table == NULL || TIMESTAMP_IS_NOBEGIN(table->settings.horizon))
		return;

	ranges = scd2_ranges_ended_by(table, table->settings.horizon);
	for (int i = 0; table != NULL && i < ranges.count; i++)
	{
		scd2_summarize_again(table, ranges.first[i]);
		if ((i + 1) % RANGES_PER_COMMIT == 0)
		{
			scd2_procedure_commit();
			table = reopen(relid, AccessShareLock);
		}
	}
}

/* Apply a table's retention, if it has one, and tidy its BRIN index. */
static void
maintain_table(Oid relid, int batch_size)
{
	Scd2Table *table = reopen(relid, AccessShareLock);

	if (table == NULL)
		return;
	if (table->settings.retention != NULL)
	{
		Pruning pruning = {.relid = relid,
						   .retention = *table->settings.retention};

		pruning.before = retention_cutoff(&pruning.retention);
		pruning.total = count_ended(table, pruning.before);
		pruning.ranges = scd2_ranges_ended_by(table, pruning.before);
		scd2_procedure_commit();
		prune_in_batches(&pruning, batch_size);
	}
	narrow_summaries(relid);
}

/* The OID of the table given, or those of all that the current role owns. */
static List *
tables_to_maintain(FunctionCallInfo fcinfo)
{
	List *relids = NIL;
	ListCell *cell;

	if (!PG_ARGISNULL(0))
		return list_make1_oid(
			scd2_table_open_owned(PG_GETARG_OID(0), AccessShareLock)->relid);

	foreach(cell, scd2_all_links())
	{
		Oid relid = ((Scd2Link *) lfirst(cell))->live;

		if (scd2_relation_owner(relid) != InvalidOid &&
			has_privs_of_role(GetUserId(), scd2_relation_owner(relid)))
			relids = lappend_oid(relids, relid);
	}
	list_sort(relids, list_oid_cmp);
	list_deduplicate_oid(relids);
	return relids;
}

/* CALL scd2_maintain(tbl, batch_size) */
Datum
scd2_maintain(PG_FUNCTION_ARGS)
{
	CallContext *call = (CallContext *) fcinfo->context;
	MemoryContext per_table;
	List *relids;
	ListCell *cell;

	scd2_require_arg(fcinfo, 1, "batch_size");
	if (PG_GETARG_INT32(1) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("batch_size must be at least 1"));
	if (call == NULL || !IsA(call, CallContext) || call->atomic)
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("scd2_maintain() cannot run inside a transaction block"),
				errdetail("It commits as it goes."),
				errhint("Send the CALL by itself, or use scd2_prune()."));
	PreventCommandIfReadOnly("scd2_maintain()");

	scd2_procedure_begin();
	relids = tables_to_maintain(fcinfo);
	per_table = AllocSetContextCreate(CurrentMemoryContext, "scd2 maintain",
									  ALLOCSET_DEFAULT_SIZES);
	foreach(cell, relids)
	{
		MemoryContext old = MemoryContextSwitchTo(per_table);

		maintain_table(lfirst_oid(cell), PG_GETARG_INT32(1));
		scd2_procedure_commit();
		MemoryContextSwitchTo(old);
		MemoryContextReset(per_table);
	}
	scd2_procedure_end();
	PG_RETURN_VOID();
}
