/*
 * reconfigure.c
 *		Changing the settings of a table that is in history mode.
 */
#include "postgres.h"

#include "enable/reconfigure.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/constraints.h"
#include "schema/dependents.h"
#include "schema/feed_events.h"
#include "schema/repair.h"
#include "schema/replaced.h"
#include "schema/system_columns.h"
#include "schema/views.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/limits.h"
#include "write/write.h"

/* Refuse a change that loses history, unless the user has allowed it. */
void
scd2_require_drop_history(const char *table, bool drop_history,
						  const char *detail, const char *alternative)
{
	if (!drop_history)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this change would lose history of table \"%s\"", table),
				errdetail_internal("%s", detail),
				alternative != NULL ?
					errhint("%s  To discard them, add drop_history => true.",
							alternative) :
					errhint("Add drop_history => true to allow that."));
}

/*
 * SQL for a test that the key of archived row "a" has a version whose start
 * compares in this way with the row's end.
 */
static char *
has_successor(const Scd2Table *table, const char *comparison)
{
	return psprintf("EXISTS (SELECT FROM (%s) n WHERE %s AND n.%s %s a.%s)",
					scd2_history_sql(table), scd2_same_key_sql(table, "n", "a"),
					scd2_sys_sql(table, SCD2_START), comparison,
					scd2_sys_sql(table, SCD2_END));
}

/*
 * Set the deleted column of the versions that were closed before it was added.
 */
void
scd2_fill_deleted_column(const Scd2Table *table)
{
	scd2_unguarded(table->link.archive,
				   "UPDATE ONLY %s a SET %s = true WHERE NOT %s",
				   scd2_qualified_name(table->link.archive),
				   scd2_sys_sql(table, SCD2_DELETED),
				   has_successor(table, "="));
}

/* Delete all but the last version of each key, for soft-delete mode. */
void
scd2_drop_superseded(const Scd2Table *table, bool drop_history)
{
	char *superseded = psprintf("FROM ONLY %s a WHERE %s",
								scd2_qualified_name(table->link.archive),
								has_successor(table, ">="));

	if (scd2_query(table->owner, "SELECT 1 %s LIMIT 1", superseded) == NIL)
		return;
	scd2_require_drop_history(table->name, drop_history,
							  "Soft-delete mode keeps only the last version of "
							  "each key.",
							  NULL);
	scd2_unguarded(table->link.archive, "DELETE %s", superseded);
	scd2_drop_replaced(table->link.live);
}

/*
 * Remove the archived values of omitted columns if drop_history is set; else
 * warn of those that are newly omitted and have some.
 */
static void
forget_omitted(const Scd2Table *table, const List *omitted_before,
			   bool drop_history)
{
	char *archive = scd2_qualified_name(table->link.archive);
	ListCell *cell;

	foreach(cell, table->settings.omit)
	{
		const char *name = lfirst(cell);
		const char *quoted = quote_identifier(name);

		if (drop_history)
			scd2_drop_in_replaced(table->link.live, name);
		if ((!drop_history && scd2_has_name(omitted_before, name)) ||
			scd2_query(table->owner,
					   "SELECT 1 FROM ONLY %s WHERE num_nulls(%s) = 0 LIMIT 1",
					   archive, quoted) == NIL)
			continue;
		if (drop_history)
			scd2_unguarded(
				table->link.archive,
				"UPDATE ONLY %s SET %s = DEFAULT WHERE num_nulls(%s) = 0",
				archive, quoted, quoted);
		else
			ereport(
				WARNING, errcode(ERRCODE_WARNING),
				errmsg("versions of table \"%s\" that are already closed "
					   "keep their values of \"%s\"",
					   table->name, name),
				errhint(
					"Call again with drop_history => true to remove them."));
	}
}

/* Rename the system columns wherever they appear, and update "had". */
static void
change_prefix(const Scd2Link *link, Scd2Settings *had, char *prefix)
{
	Oid relations[] = {link->live, link->archive,
					   scd2_generated_view(link->live, SCD2_HISTORY_SUFFIX),
					   scd2_generated_view(link->live, SCD2_DBT_SUFFIX),
					   scd2_feed_table(link->live)};

	for (size_t i = 0; i < lengthof(relations); i++)
		if (OidIsValid(relations[i]))
			scd2_rename_sys_columns(relations[i], had, prefix);
	had->prefix = prefix;
}

static bool
loses_column(const Scd2Settings *had, const Scd2Settings *settings,
			 Scd2SysColumn column)
{
	return scd2_sys_wanted(had, column) && !scd2_sys_wanted(settings, column);
}

/* Rename, drop and add system columns as the new settings require. */
static void
change_columns(const Scd2Table *table, Scd2Settings *had,
			   const Scd2Settings *settings, bool drop_history)
{
	const Scd2Link *link = &table->link;
	bool drops_any = false;

	change_prefix(link, had, settings->prefix);
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		const char *loss = scd2_sys_columns[column].loss;

		if (!loses_column(had, settings, column))
			continue;
		if (loss != NULL)
			scd2_require_drop_history(table->name, drop_history, loss, NULL);
		drops_any = true;
	}
	if (drops_any)
	{
		scd2_release_objects(link->live, DROP_RESTRICT);
		scd2_drop_sys_columns(link->live, had, settings, DROP_RESTRICT);
		scd2_drop_sys_columns(link->archive, had, settings, DROP_RESTRICT);
	}
	scd2_add_sys_columns(link->live, had, settings, (Scd2Start){0});
}

/*
 * Bring a table from its old settings to these.  Returns descriptions of the
 * views and policies that were changed to read ONLY it.
 */
List *
scd2_reconfigure(const Scd2Table *old, Scd2Settings *settings,
				 bool drop_history)
{
	Scd2Link link = old->link;
	Scd2Settings had = old->settings;
	List *repointed = NIL;
	Scd2Table *table;

	/* Values changed in place until now, so the starts say nothing of them. */
	if (had.soft_delete && !settings->soft_delete)
		settings->beginning = scd2_current_time(link.live);

	/* The feed table is read with the history around it, which differs. */
	if (had.soft_delete != settings->soft_delete)
		scd2_drop_feed_table(link.live);

	scd2_prepare_rewrite(old);
	scd2_detach_archive(&link);
	change_columns(old, &had, settings, drop_history);
	if (had.split && !settings->split)
	{
		scd2_note_constraints(link.live, settings);
		repointed = scd2_repoint_readers(link.live, settings);
	}
	else if (!had.split && settings->split)
	{
		scd2_restore_constraints(link.live, settings);
		scd2_restore_readers(link.live, settings);
	}

	scd2_write_settings(&link, settings);
	table = scd2_complete_table(&link);
	scd2_check_rows_fit(table, false);

	if (settings->soft_delete && !had.soft_delete)
		scd2_drop_superseded(table, drop_history);
	if (table->sys[SCD2_DELETED] && !scd2_sys_wanted(&had, SCD2_DELETED))
		scd2_fill_deleted_column(table);
	forget_omitted(table, had.omit, drop_history);
	return repointed;
}
