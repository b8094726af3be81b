/*
 * late.c
 *		Placing a sync among the extracts that were loaded before it.
 *
 * An extract says what the table held at its time, also of the rows that had
 * not changed.  History does not show that, but the log has each extract's
 * time.  A load that is earlier must not contradict it: it is refused or, with
 * "restate", holds only until then.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "load/sync/sync.h"
#include "table/match.h"
#include "util/arguments.h"
#include "write/write.h"

/* Why the table's past cannot be restated, or NULL. */
static const char *
obstacle_to_restating(const Scd2Sync *sync)
{
	if (sync->settings.keyless)
		return "Without a key, nothing says which row of the past is meant.";
	if (sync->settings.soft_delete)
		return "Soft-delete mode keeps no earlier values.";
	if (sync->time <= sync->settings.horizon)
		return psprintf("Its history up to %s has been pruned.",
						scd2_time_text(sync->settings.horizon));
	return NULL;
}

/* Add the hint to an error or warning about a late load. */
static int
errhint_restate(const Scd2Sync *sync)
{
	if (obstacle_to_restating(sync) != NULL)
		return errhint("Load this table's extracts in order of time.");
	return errhint("To put it in its place, run: %s",
				   scd2_sync_restate_sql(&sync->request, sync->time));
}

void
scd2_sync_refuse_late(const Scd2Sync *sync, const Scd2Extract *later)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("table \"%s\" already has a later extract than that of %s",
				   sync->table->name, scd2_time_text(sync->time)),
			errdetail("Load %lld in scd2_audit is the extract of %s.",
					  (long long) later->id, scd2_time_text(later->at)),
			errhint_restate(sync));
}

void
scd2_sync_refuse_early(const Scd2Sync *sync, const char *key,
					   TimestampTz last_change)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("table \"%s\" already has a change at or after %s",
				   sync->table->name, scd2_time_text(sync->time)),
			errdetail("Key %s last changed at %s.", key,
					  scd2_time_text(last_change)),
			errhint_restate(sync));
}

/*
 * Set the load's time.  Unless it was supplied, it is the transaction's
 * instant, which writing can move up to the clock.  Move it now if the
 * transaction is older than another's extract, since this load sees the source
 * after that one.
 */
static void
choose_time(Scd2Sync *sync)
{
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	sync->supplied = !TIMESTAMP_IS_NOBEGIN(sync->request.at);
	sync->time = sync->supplied ? sync->request.at : now;
	if (sync->supplied || sync->table == NULL)
		return;

	sync->time = scd2_current_time(sync->table->relid);
	sync->supplied = sync->time < GetCurrentTransactionStartTimestamp();
	if (sync->supplied)
		return;
	foreach(cell, scd2_log_extracts_after(sync->table, sync->time))
	{
		const Scd2Extract *extract = lfirst(cell);

		if (extract->at < now)
			(void) scd2_current_time_after(sync->table->relid, extract->at);
	}
	sync->time = Max(sync->time, GetCurrentTimestamp());
}

/* Can the comparison tell which rows an extract's "match" covered? */
static bool
is_testable(const Scd2Sync *sync, Jsonb *match)
{
	ListCell *cell;

	if (match == NULL)
		return false;
	foreach(cell, scd2_fields(match, "match", 0))
	{
		const char *name = ((Scd2Field *) lfirst(cell))->name;
		const Scd2SyncColumn *column = scd2_sync_column_named(sync, name);

		if (column == NULL)
			column = scd2_sync_column_named(sync, scd2_fold_name(name));
		if (column == NULL || column->attnum == 0 ||
			sync->table->omitted[column->attnum - 1])
			return false;
	}
	return true;
}

/* Add an extract to sync->later, unless an earlier one has the same match. */
static void
add_later(Scd2Sync *sync, Scd2Extract *extract)
{
	ListCell *cell;

	foreach(cell, sync->later)
		if (compareJsonbContainers(&((Scd2Extract *) lfirst(cell))->match->root,
								   &extract->match->root) == 0)
			return;
	sync->later = lappend(sync->later, extract);
}

/*
 * Refuse the load if a later extract saw the whole table.  Which rows one with
 * a "match" saw is left to the comparison.  A partial extract may or may not
 * have seen a row, and so may a load whose time is unknown: those get a
 * warning.
 */
static void
check_not_late(Scd2Sync *sync)
{
	const Scd2Extract *partial = NULL;
	TimestampTz undated = scd2_log_undated_after(sync->table->relid,
												 sync->time);
	ListCell *cell;

	foreach(cell, scd2_log_extracts_after(sync->table, sync->time - 1))
	{
		Scd2Extract *extract = lfirst(cell);

		if (extract->at == sync->time)
			sync->time_taken |= !extract->own;
		else if (extract->partial)
			partial = partial ? partial : extract;
		else if (is_testable(sync, extract->match))
			add_later(sync, extract);
		else
			scd2_sync_refuse_late(sync, extract);
	}

	if (partial != NULL || !TIMESTAMP_IS_NOEND(undated))
		ereport(
			WARNING,
			errmsg(
				"the extract of %s may overwrite what a later load of table \"%s\" saw",
				scd2_time_text(sync->time), sync->table->name),
			partial != NULL ?
				errdetail("Load %lld in scd2_audit is a partial extract of %s.",
						  (long long) partial->id,
						  scd2_time_text(partial->at)) :
				errdetail(
					"A load that ran at %s did not log the time of its extract.",
					scd2_time_text(undated)),
			obstacle_to_restating(sync) ?
				0 :
				errhint(
					"With restate => true, an extract holds only until the next."));
}

/* The time of the first change to any key after the load's; or the open end. */
static TimestampTz
next_change(const Scd2Sync *sync)
{
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT};
	const char *start = scd2_sys_sql(sync->table, SCD2_START);
	const char *end = scd2_sys_sql(sync->table, SCD2_END);
	char *time = scd2_time_literal(sync->time);

	return scd2_execute_time(
		&options,
		psprintf("SELECT pg_catalog.min(CASE WHEN %s" SQL_GT
				 "%s THEN %s ELSE %s END) FROM (%s) v WHERE %s" SQL_GT "%s",
				 start, time, start, end, scd2_history_sql(sync->table), end,
				 time),
		SCD2_OPEN_END);
}

/*
 * A load that did not log its time was no later than when it ran.  If it
 * changed anything, it was also no earlier than the table's next change.
 */
static void
stop_at_undated_load(Scd2Sync *sync)
{
	TimestampTz ran = scd2_log_undated_after(sync->table->relid, sync->time);
	TimestampTz guess;

	if (TIMESTAMP_IS_NOEND(ran))
		return;
	guess = next_change(sync);
	guess = Min(guess, ran);
	if (guess >= sync->until)
		return;
	sync->until = guess;
	ereport(
		WARNING,
		errmsg("the next extract of table \"%s\" is taken to be that of %s",
			   sync->table->name, scd2_time_text(guess)),
		errdetail("A load that ran at %s did not log the time of its extract.",
				  scd2_time_text(ran)));
}

/* Did the history begin by scd2_enable(), which saw every row, or by a sync? */
static bool
began_with_sync(const Scd2Sync *sync)
{
	TimestampTz beginning = sync->settings.beginning;
	List *extracts = scd2_log_extracts_after(sync->table, beginning - 1);

	return extracts != NIL &&
		   ((Scd2Extract *) linitial(extracts))->at == beginning;
}

/* Find until when a restated extract holds. */
static void
find_next_extracts(Scd2Sync *sync)
{
	const Scd2Settings *settings = &sync->settings;
	ListCell *cell;

	if (sync->time < settings->beginning && !began_with_sync(sync))
		sync->until = settings->beginning;
	else if (sync->time < settings->resumed)
		sync->until = settings->resumed;

	foreach(cell, scd2_log_extracts_after(sync->table, sync->time))
	{
		Scd2Extract *extract = lfirst(cell);

		if (extract->at >= sync->until)
			break;
		if (is_testable(sync, extract->match))
			add_later(sync, extract);
		else
			sync->until = extract->at;
	}
	stop_at_undated_load(sync);
}

/* Were the times that date versions given without a zone, or may they be? */
static bool
lacks_time_zone(const Scd2SyncColumn *updated_at)
{
	return updated_at != NULL &&
		   (updated_at->source_type.oid != TIMESTAMPTZOID ||
			updated_at->type.oid != TIMESTAMPTZOID);
}

void
scd2_sync_place(Scd2Sync *sync)
{
	if (lacks_time_zone(sync->updated_at))
		scd2_load_note_time_zone(sync->load);
	if (OidIsValid(sync->load->relid))
		sync->settings.beginning = scd2_log_beginning(sync->table);
	choose_time(sync);
	sync->until = SCD2_OPEN_END;
	if (!sync->supplied || !OidIsValid(sync->load->relid))
		return;

	sync->restating = sync->request.restate;
	if (sync->restating && obstacle_to_restating(sync) != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot restate table \"%s\" at %s", sync->table->name,
					   scd2_time_text(sync->time)),
				errdetail_internal("%s", obstacle_to_restating(sync)));
	if (sync->restating)
		find_next_extracts(sync);
	else
		check_not_late(sync);
}

/* Has the table never had a row? */
static bool
is_unused(const Scd2Table *table)
{
	return TIMESTAMP_IS_NOBEGIN(table->settings.horizon) &&
		   scd2_sql("SELECT FROM (%s) v LIMIT 1", scd2_history_sql(table)) == 0;
}

/*
 * The first extract is the table's beginning: before it the source was unknown,
 * not empty.  An earlier one moves the beginning back.  If scd2_enable() had
 * set it, the time up to there is then a gap in recording.
 */
void
scd2_sync_set_beginning(const Scd2Sync *sync)
{
	const Scd2Table *table = sync->table;
	Scd2Settings settings = table->settings;
	TimestampTz time = sync->supplied ? sync->time :
										scd2_current_time(table->relid);

	settings.beginning = sync->settings.beginning;
	if (TIMESTAMP_IS_NOBEGIN(settings.beginning) && is_unused(table))
		settings.beginning = time;
	else if (sync->restating && time < settings.beginning)
	{
		if (!began_with_sync(sync))
			settings.resumed = Max(settings.resumed, settings.beginning);
		settings.beginning = time;
	}
	if (settings.beginning != table->settings.beginning)
		scd2_write_settings(&table->link, &settings);
}
