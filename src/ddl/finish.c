/*
 * finish.c
 *		The end of a user's command: making the archive and the views follow.
 *
 * The archive is first told what only the command knows: which column was
 * renamed, and how one was converted.  scd2_follow_table() does the rest by
 * comparing the two tables.  The start of the command has taken the locks.
 */
#include "postgres.h"

#include "ddl/finish.h"
#include "ddl/partitions.h"
#include "ddl/source.h"
#include "ddl/triggers.h"
#include "enable/eligible.h"
#include "parser/parse_coerce.h"
#include "schema/archive_columns.h"
#include "schema/column.h"
#include "schema/grants.h"
#include "schema/policies.h"
#include "schema/relocate.h"
#include "schema/repair.h"
#include "schema/retype.h"
#include "schema/swap.h"
#include "schema/view_retype.h"
#include "schema/views.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/limits.h"

/* What a column named in the settings is called now; NULL if it is gone. */
static char *
current_name(const Scd2Change *change, char *name)
{
	if (change->renamed_from != NULL && strcmp(name, change->renamed_from) == 0)
		return change->renamed_to;
	if (scd2_has_name(change->dropped, name) ||
		get_attnum(change->link.live, name) <= 0)
		return NULL;
	return name;
}

/* The same for a list, without those that are gone. */
static List *
current_names(const Scd2Change *change, const List *names)
{
	List *result = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		char *name = current_name(change, lfirst(cell));

		if (name != NULL)
			result = lappend(result, name);
	}
	return result;
}

/* Rename or remove the columns that the settings name. */
static void
follow_in_settings(const Scd2Change *change)
{
	Scd2Settings settings = scd2_read_settings(&change->link);
	bool tracked = settings.track != NIL;
	char *updated_at = settings.updated_at;

	settings.ignore = current_names(change, settings.ignore);
	settings.omit = current_names(change, settings.omit);
	settings.track = current_names(change, settings.track);

	/* An empty list would mean every column. */
	if (tracked && settings.track == NIL)
		settings.track =
			list_truncate(scd2_primary_key_of(change->link.archive), 1);

	if (updated_at != NULL)
		settings.updated_at = current_name(change, updated_at);
	if (updated_at != NULL && settings.updated_at == NULL)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("column \"%s\" no longer dates the versions of table \"%s\"",
				   updated_at, get_rel_name(change->link.live)),
			errdetail("They will start at the time of their transaction."));
	scd2_write_settings(&change->link, &settings);
}

/* Make the archive's columns and constraints follow the table's. */
static void
finish_reshape(const Scd2Change *change)
{
	const Scd2Link *link = &change->link;
	ListCell *cell;

	if (change->renamed_from != NULL)
	{
		scd2_rename_column(link->archive, change->renamed_from,
						   change->renamed_to);
		scd2_rename_in_views(link->live, change->renamed_from,
							 change->renamed_to);
	}

	/* A generated column would keep its inputs from changing type. */
	foreach(cell, change->dropped)
	{
		AttrNumber attnum = get_attnum(link->archive, lfirst(cell));

		if (attnum > 0 && get_attgenerated(link->archive, attnum))
			scd2_retire_column(link, lfirst(cell));
	}
	scd2_retype_columns(link, change->retypes);
	foreach(cell, change->retypes)
		scd2_finish_view_retype(link->live,
								((Scd2Retype *) lfirst(cell))->column);

	/* By name alone, a column dropped and added again would look unchanged. */
	foreach(cell, change->dropped)
	{
		if (get_attnum(link->live, lfirst(cell)) > 0)
			scd2_retire_column(link, lfirst(cell));
	}
	if (change->renamed_from != NULL || change->dropped != NIL)
		follow_in_settings(change);
	foreach(cell, change->stored)
		scd2_copy_storage(link, lfirst(cell));
	scd2_follow_table(link);
}

/*
 * Warn of each new column whose value a system column would take, silently.
 *
 * An INSERT without a column list counts on a new column coming next, but the
 * system columns come first.  Where the types do not fit, it gets an error.
 */
static void
warn_of_positions(const Scd2Table *table, const List *added)
{
	List *all = scd2_all_columns(table);
	ListCell *cell;

	foreach(cell, scd2_user_columns(table))
	{
		const char *name = lfirst(cell);
		const char *taker = list_nth(all, foreach_current_index(cell));
		Oid from = get_atttype(table->relid, get_attnum(table->relid, name));
		Oid to = get_atttype(table->relid, get_attnum(table->relid, taker));

		if (scd2_has_name(added, name) &&
			scd2_is_sys_name(&table->settings, taker) &&
			can_coerce_type(1, &from, &to, COERCION_ASSIGNMENT))
			ereport(
				WARNING, errcode(ERRCODE_WARNING),
				errmsg(
					"an INSERT into \"%s\" without a column list would lose its value for \"%s\"",
					table->name, name),
				errdetail(
					"System column \"%s\" has that position, and ignores what it is given.",
					taker),
				errhint(
					"Name the columns, or run SELECT scd2_enable(%s, destination => 'history') to remove the system columns.",
					quote_literal_cstr(scd2_qualified_name(table->relid))));
	}
}

static bool
retypes_key(const Scd2Change *change)
{
	ListCell *cell;

	foreach(cell, change->retypes)
	{
		if (((Scd2Retype *) lfirst(cell))->is_key)
			return true;
	}
	return false;
}

/*
 * Refuse a command that has left the table unfit for history, or else make the
 * generated objects again.  A table that was damaged before is let by: it is
 * being restored, or awaits repair.
 */
static void
check_outcome(const Scd2Change *change)
{
	Scd2Table *table = scd2_table_lookup(change->link.live);

	if (table->damage == NULL)
	{
		scd2_check_settings(table->relid, &table->settings,
							scd2_key_columns(table));
		scd2_check_merged_keys(table, change->retypes);
		if (change->regenerates)
			scd2_check_rows_fit(table, retypes_key(change));
		if (change->regenerates)
			scd2_generate_objects(table);
		if (!scd2_in_own_sql())
			warn_of_positions(table, change->added);
	}
	else if (change->was_sound)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("this change would break the history of table \"%s\"",
					   table->name),
				errdetail_internal("%s", table->damage),
				errhint(
					"Keep the key NOT NULL and unique, by creating another "
					"unique index first if need be; or run scd2_disable()."));
}

/* Do all that is left to do for one table. */
static void
finish_change(const Scd2Change *change)
{
	Scd2Link link;

	/* DROP OWNED may have taken the table too. */
	if (!scd2_link_of_table(change->link.live, &link))
		return;

	if (change->relocates)
	{
		scd2_relocate(&link, change->objects, change->old_name);
		scd2_note_former_name(&link, change->old_qualified_name);
	}
	if (change->reshapes)
	{
		finish_reshape(change);
		check_outcome(change);
	}
	else if (change->changes_policies)
		scd2_mirror_policies(&link);
	if (change->changes_grants)
		scd2_mirror_grants(&link);

	scd2_finish_partitions(change);
	if (OidIsValid(change->switched_on))
		scd2_finish_switching(change);
}

void
scd2_finish_changes(const List *changes)
{
	ListCell *cell;

	foreach(cell, changes)
	{
		const Scd2Change *change = lfirst(cell);

		if (change->source != NULL)
			scd2_finish_source_change(change->source);
		else
			finish_change(change);
	}
}
