/*
 * advice.c
 *		Warnings about a table that is legal, but likely to disappoint.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "enable/advice.h"
#include "schema/command.h"
#include "table/destination.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define BEFORE_ROW_UPDATE                                                      \
	(TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_UPDATE)

/*
 * Return the names of the columns that a BEFORE UPDATE trigger seems to change
 * each time: times that it assigns or is given as an argument, and counters
 * that it advances.
 */
static List *
touched_columns(Oid relid)
{
	return scd2_catalog(
		"SELECT attname FROM pg_attribute, LATERAL (SELECT '\"?' || %s || '\"?') n (name)"
		" WHERE attrelid = %u AND attnum > 0 AND NOT attisdropped AND EXISTS"
		" (SELECT FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid"
		" WHERE tgrelid = attrelid AND tgtype & %d = %d AND tgenabled <> 'D'"
		" AND CASE WHEN atttypid IN (%u, %u)"
		" THEN prosrc COLLATE \"default\" ~* ($$\\mnew\\.$$ || name || $$\\s*:?=$$)"
		" OR strpos(pg_get_triggerdef(t.oid), quote_literal(attname)) > 0"
		" ELSE prosrc COLLATE \"default\" ~* ($$\\mnew\\.$$ || name"
		" || $$\\s*:?=\\s*(old|new)\\.$$ || name || $$\\s*\\+$$) END)"
		" ORDER BY attnum",
		SCD2_NAME_PATTERN("attname"), relid, BEFORE_ROW_UPDATE,
		BEFORE_ROW_UPDATE, TIMESTAMPTZOID, TIMESTAMPOID);
}

/* Warn of each compared column that a trigger changes on every update. */
void
scd2_warn_of_touch_columns(const Scd2Table *table)
{
	List *touched = touched_columns(scd2_source_or_self(table->link.live));

	for (int i = 0; i < table->ncompared; i++)
	{
		char *name = scd2_column_name(table, table->compared[i]);

		if (scd2_has_name(touched, name))
			ereport(WARNING, errcode(ERRCODE_WARNING),
					errmsg("a trigger sets column \"%s\" of table \"%s\" on "
						   "every update",
						   name, table->name),
					errdetail("Even an update that changes nothing else will "
							  "make a version."),
					errhint("Run SELECT scd2_enable(%s, ignore => %s).",
							quote_literal_cstr(
								scd2_qualified_name(table->link.live)),
							quote_literal_cstr(scd2_quoted_names(lappend(
								list_copy(table->settings.ignore), name)))));
	}
}

/*
 * Warn if a subscriber's table has no index by which to find a row.
 *
 * The apply worker then looks for a row by all its columns, system columns
 * included.  It never finds one, and takes that for no error.
 */
void
scd2_warn_of_no_identity(const Scd2Table *table)
{
	ListCell *cell;

	if (!table->settings.on_replica)
		return;

	foreach(cell, scd2_live_heaps(table->link.live, AccessShareLock))
	{
		Oid heap = lfirst_oid(cell);

		if (!table->settings.keyless &&
			scd2_catalog("SELECT 1 FROM pg_index WHERE indrelid = %u"
						 " AND (indisprimary OR indisreplident)",
						 heap) != NIL)
			continue;

		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("logical replication cannot update or delete rows of "
					   "table \"%s\"",
					   get_rel_name(heap)),
				errdetail("If the source's replica identity is FULL, those "
						  "changes will be skipped without an error."),
				errhint("Give the table the source's key, as a primary key or "
						"with REPLICA IDENTITY USING INDEX."));
	}
}

/*
 * Warn if a table has another tool's history columns or triggers.  Call this
 * before the system columns are added, which may have the same names.
 */
void
scd2_warn_of_other_history(Oid relid)
{
	List *signs = scd2_catalog(
		"SELECT format('column %%I', attname) FROM pg_attribute"
		" WHERE attrelid = %u AND attname IN ('_fivetran_start', '_fivetran_active',"
		" '_fivetran_deleted', 'dbt_scd_id', 'dbt_valid_from')"
		" UNION ALL SELECT format('trigger %%I', tgname)"
		" FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid"
		" WHERE tgrelid = %u AND proname IN ('versioning', 'write_history')",
		relid, relid);

	if (signs != NIL)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("another tool seems to keep the history of table \"%s\"",
					   get_rel_name(relid)),
				errdetail("It has %s.", scd2_concat(signs, ", ")),
				errhint(
					"A history should have one owner.  Turn the other off, and "
					"bring its versions along with scd2_import()."));
}
