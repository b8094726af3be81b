/*
 * in_place.c
 *		Putting a table itself in history mode, or changing its settings.
 *
 * The caller has checked that the table is eligible, and holds
 * AccessExclusiveLock on it until the transaction ends.
 */
#include "postgres.h"

#include "enable/advice.h"
#include "enable/disable.h"
#include "enable/eligible.h"
#include "enable/in_place.h"
#include "enable/reconfigure.h"
#include "schema/archive.h"
#include "schema/archive_indexes.h"
#include "schema/command.h"
#include "schema/constraints.h"
#include "schema/dependents.h"
#include "schema/repair.h"
#include "schema/system_columns.h"
#include "schema/triggers.h"
#include "schema/views.h"
#include "table/destination.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "write/clock.h"
#include "write/limits.h"
#include "write/write.h"

/* An aggregate of a column over a table's own rows; "none" if it is NULL. */
static TimestampTz
time_of(Oid relid, const char *aggregate, const char *expression,
		TimestampTz none)
{
	List *value = scd2_query(scd2_relation_owner(relid),
							 "SELECT %s(%s) FROM %s", aggregate, expression,
							 scd2_qualified_name(relid));

	if (value == NIL)
		return none;
	return DatumGetTimestampTz(
		DirectFunctionCall3(timestamptz_in, CStringGetDatum(linitial(value)),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

/*
 * Make the archive that scd2_disable() left fit to be used again, or drop it.
 * Returns it, or InvalidOid.
 */
static Oid
reclaim_archive(Oid live, const Scd2Options *options, const List *key,
				Scd2Settings *had)
{
	Oid archive = scd2_detached_archive(live);
	const Scd2Settings *settings = &options->settings;
	List *old_key;

	if (!OidIsValid(archive))
		return InvalidOid;

	if (!options->drop_history && scd2_infer_settings(archive, had, &old_key) &&
		(settings->keyless ? had->keyless : scd2_same_names(key, old_key)))
	{
		scd2_rename_sys_columns(archive, had, settings->prefix);
		return archive;
	}

	scd2_require_drop_history(
		get_rel_name(live), options->drop_history,
		psprintf("Its earlier archive, \"%s\", has another key.",
				 get_rel_name(archive)),
		psprintf("To keep its versions, rename %s.",
				 scd2_qualified_name(archive)));
	scd2_drop_archive(archive, DROP_RESTRICT);
	return InvalidOid;
}

/*
 * Add the system columns, and note when history begins.  Return whether some
 * rows may have to start later than the rest, because their keys' earlier
 * history ends in the future.
 */
static bool
open_rows(Oid live, Oid archive, Scd2Options *options)
{
	Scd2Settings *settings = &options->settings;
	Scd2Start *start = &options->start;
	TimestampTz last = DT_NOBEGIN;
	TimestampTz first;
	bool postdated;

	if (OidIsValid(archive))
		last = time_of(archive, "max", scd2_quoted_sys_name(settings, SCD2_END),
					   last);
	postdated = !options->start_given && start->column == NULL &&
				last > GetCurrentTimestamp() + SCD2_CLOCK_SKEW;
	if (postdated)
		last = DT_NOBEGIN;
	if (!options->start_given)
		start->time = scd2_current_time_after(live, last);
	scd2_add_sys_columns(live, NULL, settings, *start);

	if (start->column != NULL)
	{
		first = time_of(live, "min", scd2_quoted_sys_name(settings, SCD2_START),
						DT_NOEND);
		scd2_check_time(
			time_of(live, "max",
					psprintf("greatest(%s, 'epoch')",
							 scd2_quoted_sys_name(settings, SCD2_START)),
					0));
	}
	else if (scd2_query(scd2_relation_owner(live), "SELECT 1 FROM %s LIMIT 1",
						scd2_qualified_name(live)) != NIL)
		first = start->time;
	else
		first = DT_NOEND;

	if (first < last)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("rows of table \"%s\" cannot start before its earlier "
					   "history ends, at %s",
					   get_rel_name(live), timestamptz_to_str(last)),
				errhint("Choose a later start, or leave it out to start now."));
	if (OidIsValid(archive))
		first = time_of(archive, "min",
						scd2_quoted_sys_name(settings, SCD2_START), first);
	settings->beginning = TIMESTAMP_IS_NOEND(first) ? DT_NOBEGIN : first;
	return postdated;
}

/* Open each row again as an INSERT would, which looks at its key's history. */
static void
open_rows_again(Oid live)
{
	ListCell *cell;

	foreach(cell, scd2_live_heaps(live, NoLock))
		scd2_open_all(lfirst_oid(cell));
}

/* Put a table in history mode, resuming the archive that it left if any. */
void
scd2_enable_in_place(Oid live, Scd2Options *options)
{
	Scd2Settings *settings = &options->settings;
	List *key = options->key_given ? options->key : scd2_primary_key_of(live);
	List *repointed = NIL;
	Scd2Settings had;
	Scd2Table *table;
	Scd2Link link;
	Oid archive;
	bool resumed;
	bool postdated;

	settings->keyless = key == NIL;
	if (key != NIL)
		scd2_check_key(live, key);
	scd2_check_settings(live, settings, key);
	scd2_warn_of_other_history(live);
	if (key == NIL)
		key = list_make1(scd2_sys_name(settings, SCD2_ID));

	archive = reclaim_archive(live, options, key, &had);
	resumed = OidIsValid(archive);
	postdated = open_rows(live, archive, options);
	if (resumed)
	{
		settings->horizon = had.horizon;
		settings->resumed = Max(had.resumed, options->start.time);
	}
	if (!settings->split)
	{
		scd2_note_constraints(live, settings);
		repointed = scd2_repoint_readers(live, settings);
	}
	if (!resumed)
		archive = scd2_create_archive(live, settings, key);
	link = scd2_create_link(live, archive, settings);
	table = scd2_complete_table(&link);
	scd2_check_rows_fit(table, true);

	if (resumed && table->sys[SCD2_DELETED] && !had.deleted_column)
		scd2_fill_deleted_column(table);
	if (resumed && settings->soft_delete)
		scd2_drop_superseded(table, options->drop_history);
	if (postdated)
		open_rows_again(live);
	scd2_ddl_on(live, "ANALYZE %s", scd2_qualified_name(live));
	if (scd2_is_destination(table))
		return;
	scd2_announce(table, repointed, resumed, options->quiet);
	if (!options->quiet)
		scd2_notice_archive_indexes(&link, InvalidOid);
}

static bool
changes_key(const Scd2Table *table, const Scd2Options *options)
{
	if (!options->key_given || (options->key == NIL && table->settings.keyless))
		return false;
	return !scd2_same_names(options->key, scd2_key_columns(table));
}

/* Change a history-mode table's settings.  A new key starts a new history. */
void
scd2_enable_again(const Scd2Table *table, Scd2Options *options)
{
	Oid live = table->link.live;
	Scd2Settings *settings = &options->settings;
	List *repointed;

	if (changes_key(table, options))
	{
		scd2_require_drop_history(
			table->name, options->drop_history,
			"Versions cannot be carried over to another key.",
			psprintf(
				"To keep them in a table of their own, first run SELECT scd2_disable(%s) and rename %s.",
				quote_literal_cstr(scd2_qualified_name(live)),
				scd2_qualified_name(table->link.archive)));
		scd2_disable_table(live, true, DROP_RESTRICT);
		settings->horizon = settings->resumed = DT_NOBEGIN;
		settings->was_only = settings->was_no_inherit = NIL;
		scd2_enable_in_place(live, options);
		return;
	}

	if (options->start_given || options->start.column != NULL)
		ereport(NOTICE,
				errmsg("table \"%s\" is already in history mode, so its rows "
					   "keep their start",
					   table->name));
	scd2_check_settings(live, settings, scd2_key_columns(table));
	repointed = scd2_reconfigure(table, settings, options->drop_history);
	if (settings->split != table->settings.split ||
		settings->soft_delete != table->settings.soft_delete)
	{
		scd2_ddl_on(live, "ANALYZE %s", scd2_qualified_name(live));
		scd2_announce(scd2_table_open(live, NoLock), repointed, false,
					  options->quiet);
	}
}
