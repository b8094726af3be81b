/*
 * system_columns.c
 *		Adding, renaming and dropping the system columns.
 *
 * "had" describes the columns that a relation has now, and is NULL for none;
 * "settings" describes those that it should have, likewise.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "schema/archive.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/system_columns.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

static bool
wants(const Scd2Settings *settings, Scd2SysColumn column)
{
	return settings != NULL && scd2_sys_wanted(settings, column);
}

/*
 * Return the ADD COLUMN clause for a system column, with this default if any.
 *
 * Only a key is declared NOT NULL.  A staging table or a future partition made
 * with LIKE would get the constraint without the default, and refuse every row.
 */
static char *
add_clause(const Scd2Settings *settings, Scd2SysColumn column,
		   const char *value)
{
	return psprintf("ADD COLUMN %s %s%s%s%s",
					scd2_quoted_sys_name(settings, column),
					format_type_be(scd2_sys_type(column)),
					scd2_sys_has(column, SCD2_SYS_IS_KEY) ? " NOT NULL" : "",
					value ? " DEFAULT " : "", value ? value : "");
}

static void
check_column_free(Oid relid, const char *name)
{
	if (get_attnum(relid, name) != InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" already exists", name,
					   get_rel_name(relid)),
				errdetail("History mode needs that name."),
				errhint("Rename the column or choose another prefix.  If the "
						"table already holds history, load it into a new one "
						"with scd2_import()."));
}

/* Refuse a table that cannot take this many more columns. */
static void
check_room(Oid relid, int needed)
{
	Relation rel = table_open(relid, NoLock);

	if (RelationGetNumberOfAttributes(rel) + needed > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("table \"%s\" has too many columns for history mode",
					   RelationGetRelationName(rel)),
				errdetail("It needs %d more, and a table can have %d, dropped "
						  "ones included.",
						  needed, MaxHeapAttributeNumber),
				errhint("Move some columns to another table."));
	table_close(rel, NoLock);
}

/*
 * Give the start column its usual default, and each row its own start if a
 * column holds that.
 */
static void
set_start(Oid relid, const Scd2Settings *settings, Scd2Start start)
{
	const char *name = scd2_quoted_sys_name(settings, SCD2_START);
	int guc_level = NewGUCNestLevel();

	if (settings->time_zone != NULL)
		scd2_set_for_now("TimeZone", settings->time_zone);
	scd2_alter(relid, "ALTER %s SET DEFAULT %s", name,
			   scd2_sys_columns[SCD2_START].default_sql);
	if (start.column != NULL)
		scd2_alter(
			relid,
			"ALTER %s TYPE timestamptz USING coalesce(%s::timestamptz, %s)",
			name, quote_identifier(start.column),
			scd2_time_literal(start.time));
	AtEOXact_GUC(true, guc_level);
}

/*
 * Add the system columns that a table lacks.  This rewrites it only for a start
 * column, or to number keyless rows.
 */
void
scd2_add_sys_columns(Oid relid, const Scd2Settings *had,
					 const Scd2Settings *settings, Scd2Start start)
{
	StringInfoData actions;
	int count = 0;

	initStringInfo(&actions);
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		if (!wants(settings, column) || wants(had, column))
			continue;
		check_column_free(relid, scd2_sys_name(settings, column));
		appendStringInfo(&actions, "%s%s", count++ > 0 ? ", " : "",
						 add_clause(settings, column,
									column == SCD2_START ?
										scd2_time_literal(start.time) :
										scd2_sys_columns[column].default_sql));
	}
	if (count == 0)
		return;

	check_room(relid, count);
	scd2_alter(relid, "%s", actions.data);
	if (had == NULL)
		set_start(relid, settings, start);
	if (wants(settings, SCD2_ID) && !wants(had, SCD2_ID))
		scd2_create_beside(relid, "CREATE UNIQUE INDEX ON %s (%s)",
						   scd2_qualified_name(relid),
						   scd2_quoted_sys_name(settings, SCD2_ID));
}

/* The same for a table that may have some already, such as a new partition. */
void
scd2_add_missing_sys_columns(Oid relid, const Scd2Settings *settings)
{
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		if (wants(settings, column) &&
			get_attnum(relid, scd2_sys_name(settings, column)) ==
				InvalidAttrNumber)
			scd2_alter(relid, "%s",
					   add_clause(settings, column,
								  scd2_sys_columns[column].default_sql));
	}
}

/* Drop those that are no longer wanted. */
void
scd2_drop_sys_columns(Oid relid, const Scd2Settings *had,
					  const Scd2Settings *settings, DropBehavior behavior)
{
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		if (wants(had, column) && !wants(settings, column))
			scd2_alter(relid, "DROP COLUMN IF EXISTS %s%s",
					   scd2_quoted_sys_name(had, column),
					   behavior == DROP_CASCADE ? " CASCADE" : "");
	}
}

/* Give another prefix to those that a table or a view has. */
void
scd2_rename_sys_columns(Oid relid, const Scd2Settings *had, const char *prefix)
{
	Scd2Settings renamed = *had;

	if (strcmp(had->prefix, prefix) == 0)
		return;

	renamed.prefix = pstrdup(prefix);
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		char *from = scd2_sys_name(had, column);
		char *to = scd2_sys_name(&renamed, column);

		if (wants(had, column) && get_attnum(relid, from) != InvalidAttrNumber)
		{
			check_column_free(relid, to);
			scd2_rename_column(relid, from, to);
		}
	}
}

static bool
has_sys_column(Oid relid, const Scd2Settings *settings, Scd2SysColumn column)
{
	return get_attnum(relid, scd2_sys_name(settings, column)) > 0;
}

/* Set the settings that the presence of a system column shows. */
void
scd2_infer_optional_columns(Oid relid, Scd2Settings *settings)
{
	settings->keyless = has_sys_column(relid, settings, SCD2_ID) &&
						has_sys_column(relid, settings, SCD2_INDEX);
	settings->deleted_column = has_sys_column(relid, settings, SCD2_DELETED);
	settings->actor = has_sys_column(relid, settings, SCD2_OPENED_BY);
}

/*
 * Work out the key and the system columns from an archive that has no link.
 * False if its primary key is not an archive's.
 */
bool
scd2_infer_settings(Oid archive, Scd2Settings *settings, List **key)
{
	Scd2Settings bare = {.prefix = ""};
	char *suffix = scd2_sys_name(&bare, SCD2_START);
	char *start;

	*key = scd2_primary_key_of(archive);
	if (list_length(*key) < 2)
		return false;

	start = llast(*key);
	if (strlen(start) <= strlen(suffix) ||
		strcmp(start + strlen(start) - strlen(suffix), suffix) != 0)
		return false;

	*key = list_delete_last(*key);
	*settings = scd2_default_settings();
	settings->prefix = pnstrdup(start, strlen(start) - strlen(suffix));
	settings->horizon = scd2_noted_horizon(archive);
	settings->resumed = GetCurrentTimestamp();
	scd2_infer_optional_columns(archive, settings);
	return true;
}
