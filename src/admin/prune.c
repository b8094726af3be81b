/*
 * prune.c
 *		Removing old versions, up to a time or by a table's retention.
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
#include "admin/prune.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "util/locks.h"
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
#include "util/arguments.h"
#include "util/sql.h"
#include "write/write.h"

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

	scd2_lock(SCD2_LOCK_MOVE, table->link.archive, 0, ShareLock);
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
		Scd2Table *table = scd2_reopen(pruning->relid,
									   first ? ShareUpdateExclusiveLock :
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
	Scd2Table *table = scd2_reopen(relid, AccessShareLock);
	List *firsts = NIL;
	Scd2Ranges ranges;

	if (table == NULL || TIMESTAMP_IS_NOBEGIN(table->settings.horizon))
		return;

	ranges = scd2_ranges_ended_by(table, table->settings.horizon);
	for (int i = 0; i < ranges.count; i++)
		firsts = lappend_oid(firsts, ranges.first[i]);
	scd2_summarize_ranges(relid, firsts);
}

/* Apply a table's retention, if it has one, and tidy its BRIN index. */
bool
scd2_apply_retention(Oid relid, int batch_size)
{
	Scd2Table *table = scd2_reopen(relid, AccessShareLock);

	if (table == NULL)
		return false;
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
	return true;
}
