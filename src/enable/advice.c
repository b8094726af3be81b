/*
 * advice.c
 *		What to tell a user who has enabled a table, and what to warn of.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "enable/advice.h"
#include "schema/command.h"
#include "schema/dependents.h"
#include "schema/generated.h"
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

/* Those of them whose changes make a version. */
static List *
noisy_columns(const Scd2Table *table)
{
	List *touched = touched_columns(scd2_source_or_self(table->link.live));
	List *noisy = NIL;

	for (int i = 0; i < table->ncompared; i++)
	{
		char *name = scd2_column_name(table, table->compared[i]);

		if (scd2_has_name(touched, name))
			noisy = lappend(noisy, name);
	}
	return noisy;
}

/* The call that makes a table ignore some more columns. */
static char *
ignoring_call(const Scd2Table *table, const List *columns)
{
	return psprintf("SELECT scd2_enable(%s, ignore => %s)",
					quote_literal_cstr(scd2_qualified_name(table->link.live)),
					quote_literal_cstr(scd2_quoted_names(
						list_concat_copy(table->settings.ignore, columns))));
}

/* Warn of the compared columns that a trigger changes on every update. */
void
scd2_warn_of_touch_columns(const Scd2Table *table)
{
	List *noisy = noisy_columns(table);

	if (noisy != NIL)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg_plural(
				"a trigger sets column \"%s\" of table \"%s\" on every update",
				"a trigger sets columns \"%s\" of table \"%s\" on every update",
				list_length(noisy), scd2_concat(noisy, "\", \""), table->name),
			errdetail(
				"Even an update that changes nothing else will make a version."),
			errhint("Run %s.", ignoring_call(table, noisy)));
}

/* The sentences on what a table has become, which hold in either layout. */
static char *
describe_mode(const Scd2Table *table, bool resumed)
{
	List *sentences = list_make1(
		psprintf("Its system columns are named %s_*.", table->settings.prefix));

	if (table->settings.keyless)
		sentences =
			lappend(sentences,
					psprintf("It has no key, so %s identifies each row.",
							 scd2_sys_name(&table->settings, SCD2_ID)));
	if (resumed)
		sentences = lappend(sentences,
							"Its earlier history resumes, after a gap.");
	return scd2_concat(sentences, "  ");
}

static const char *
mode_name(const Scd2Table *table)
{
	return table->settings.soft_delete ? "soft-delete" : "history";
}

/*
 * Say all that there is to say of an inline table in one message, the risk
 * first.  It is a warning if something is known to be affected.
 */
static void
announce_inline(const Scd2Table *table, const List *repointed, bool resumed,
				bool quiet)
{
	Oid live = table->link.live;
	List *readers = scd2_readers_of(live);
	List *noisy = noisy_columns(table);
	int level = readers != NIL || noisy != NIL ? WARNING : NOTICE;
	List *details = NIL;

	if (quiet && level == NOTICE)
		return;
	if (readers != NIL)
		details = lappend(details, psprintf("Check the queries behind: %s.",
											scd2_concat(readers, ", ")));
	if (noisy != NIL)
		details = lappend(
			details,
			psprintf(
				"A trigger sets %s on every update, so each makes a version until you run %s.",
				scd2_quoted_names(noisy), ignoring_call(table, noisy)));
	if (repointed != NIL)
		details = lappend(details,
						  psprintf("These still read active rows only: %s.",
								   scd2_concat(repointed, ", ")));
	details = lappend(details, describe_mode(table, resumed));

	ereport(
		level,
		errmsg(
			"table \"%s\" is in %s mode, so its queries now count old and deleted rows too",
			table->name, mode_name(table)),
		errdetail_internal("%s", scd2_concat(details, "  ")),
		errhint(
			"Current rows are in %s.  For an application's table, run SELECT scd2_enable(%s, destination => 'history'), which leaves it as it was.",
			quote_identifier(scd2_generated_name(live, SCD2_CURRENT_SUFFIX)),
			quote_literal_cstr(scd2_qualified_name(live))));
}

/*
 * Tell the user what has become of a table that was enabled in place, or has
 * changed its layout or mode.  "repointed" describes the readers that now say
 * ONLY.  With "quiet", speak only to warn.
 */
void
scd2_announce(const Scd2Table *table, const List *repointed, bool resumed,
			  bool quiet)
{
	if (!table->settings.split)
		announce_inline(table, repointed, resumed, quiet);
	else if (!quiet)
		ereport(
			NOTICE,
			errmsg("table \"%s\" is in %s mode", table->name, mode_name(table)),
			errdetail(
				"It shows active rows only; every version is in \"%s\".  %s",
				scd2_generated_name(table->link.live, SCD2_HISTORY_SUFFIX),
				describe_mode(table, resumed)));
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
