/*
 * restore.c
 *		scd2_restore(): make the active rows what they were at an instant.
 *
 * The work is one ordinary statement, run as the caller under the caller's
 * search_path.  So it needs the rights, fires the triggers, obeys the
 * constraints and takes the row locks that the same DML would if it were
 * typed by hand, and history records it like any other change.
 *
 * A row that has not changed since the instant is left alone, so everything
 * to bring back is in the archive.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "admin/query.h"
#include "compat.h"
#include "load/log.h"
#include "table/match.h"
#include "util/names.h"
#include "util/sql.h"
#include "write/write.h"

enum
{
	ARG_TABLE,
	ARG_AT,
	ARG_MATCH,
	ARG_COLUMNS,
	ARG_DRY_RUN,
};

/* In the SQL, "l" is an active row and "p" the version true at the instant. */
typedef struct Restore
{
	Scd2Table *table;
	TimestampTz at;
	Jsonb *match; /* or NULL */
	bool whole_rows;
	List *inserted; /* the columns that a row comes back with */
	List *updated;	/* the columns that are set */
	List *compared; /* a difference in one of these calls for an update */
} Restore;

PG_FUNCTION_INFO_V1(scd2_restore);

/*
 * Raise an error unless the history reaches back to the instant.  Before its
 * beginning a table seems empty, so restoring that would delete every row.
 */
static void
require_known(const Restore *restore, const Scd2Settings *settings)
{
	TimestampTz first = Max(settings->beginning, settings->horizon);

	if (restore->at < first)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("history of table \"%s\" does not reach back to %s",
					   restore->table->name, scd2_time_text(restore->at)),
				errdetail("The earliest instant that can be restored is %s.",
						  scd2_time_text(first)));
}

/* Raise an error if the table's mode or row security rules out this restore. */
static void
require_restorable(const Restore *restore)
{
	const Scd2Table *table = restore->table;
	Scd2Settings settings = table->settings;

	if (table->settings.soft_delete)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot restore table \"%s\" in soft-delete mode",
					   table->name),
				errdetail("That mode keeps no earlier values."));

	/* A row whose past a policy hides would look new, and be deleted. */
	if (restore->whole_rows &&
		check_enable_rls(table->link.live, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot restore whole rows of table \"%s\" under "
					   "row-level security",
					   table->name),
				errhint("Name the columns to restore, or use a role that the "
						"policies do not bind."));
	settings.beginning = scd2_log_beginning(table);
	require_known(restore, &settings);
}

/* Return a sentence on why a column cannot be restored, or NULL if it can. */
static const char *
why_not_restored(const Scd2Table *table, const char *name)
{
	Form_pg_attribute column = scd2_live_column(table, name);

	if (scd2_is_sys_name(&table->settings, name))
		return "It is a system column.";
	if (table->omitted[column->attnum - 1])
		return "It is omitted from history.";
	if (column->attgenerated)
		return "It is a generated column.";
	return NULL;
}

static bool
is_always_identity(const Scd2Table *table, const char *name)
{
	return scd2_live_column(table, name)->attidentity ==
		   ATTRIBUTE_IDENTITY_ALWAYS;
}

/* Fill in the lists of columns for a restore of whole rows. */
static void
choose_all_columns(Restore *restore)
{
	const Scd2Table *table = restore->table;
	ListCell *cell;

	foreach(cell, scd2_user_columns(table))
	{
		if (why_not_restored(table, lfirst(cell)) != NULL)
			continue;
		restore->inserted = lappend(restore->inserted, lfirst(cell));
		if (!is_always_identity(table, lfirst(cell)))
			restore->updated = lappend(restore->updated, lfirst(cell));
	}

	/* A row that differs only in ignored columns is the same version. */
	for (int i = 0; i < table->ncompared; i++)
	{
		char *name = scd2_column_name(table, table->compared[i]);

		if (!is_always_identity(table, name))
			restore->compared = lappend(restore->compared, name);
	}
}

/* Fill in the lists of columns from the argument "columns", checking each. */
static void
choose_named_columns(Restore *restore, List *names)
{
	const Scd2Table *table = restore->table;
	ListCell *cell;

	if (names == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("columns must name at least one column"),
				errhint("Leave it out to restore whole rows."));

	foreach(cell, names)
	{
		char *name = lfirst(cell);
		const char *reason = why_not_restored(table, name);

		if (scd2_has_name(scd2_key_columns(table), name))
			reason = "It is part of the key.";
		else if (is_always_identity(table, name))
			reason = "It is an identity column defined as GENERATED ALWAYS.";
		if (reason != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot restore column \"%s\" of table \"%s\"", name,
						   table->name),
					errdetail_internal("%s", reason));
	}
	restore->updated = restore->compared = names;
}

/* A condition: the row has the values of "match". */
static char *
matches(const Restore *restore, const char *alias)
{
	return scd2_match_sql(restore->table, restore->match, 1, alias, false);
}

/* A condition: "p" was true at the instant. */
static char *
was_true(const Restore *restore)
{
	char *at = scd2_time_literal(restore->at);

	return psprintf("p.%s" SQL_LE "%s AND p.%s" SQL_GT "%s",
					scd2_sys_sql(restore->table, SCD2_START), at,
					scd2_sys_sql(restore->table, SCD2_END), at);
}

/* A condition: "l" matches, and its key had no row at the instant. */
static char *
to_delete(const Restore *restore)
{
	const Scd2Table *table = restore->table;

	return psprintf("l.%s" SQL_GT "%s AND %s AND NOT EXISTS"
					" (SELECT FROM %s p WHERE %s AND %s)",
					scd2_sys_sql(table, SCD2_START),
					scd2_time_literal(restore->at), matches(restore, "l"),
					scd2_archive_sql(table), scd2_same_key_sql(table, "p", "l"),
					was_true(restore));
}

/*
 * A condition: "l" must be set back to "p".
 *
 * Either may be the one that matches, since the bad change may have been to the
 * matched column.  A match on the key is repeated outside that OR, where an
 * index can serve it.
 */
static char *
to_update(const Restore *restore)
{
	return psprintf("%s AND %s AND %s AND (%s OR %s) AND %s",
					scd2_same_key_sql(restore->table, "l", "p"),
					was_true(restore),
					scd2_match_sql(restore->table, restore->match, 1, "l",
								   true),
					matches(restore, "l"), matches(restore, "p"),
					scd2_differ_sql("l", "p", restore->compared));
}

/* A condition: "p" matches, and its key has no row now. */
static char *
to_insert(const Restore *restore)
{
	return psprintf("%s AND %s AND NOT EXISTS (SELECT FROM %s l WHERE %s)",
					was_true(restore), matches(restore, "p"),
					scd2_live_sql(restore->table),
					scd2_same_key_sql(restore->table, "l", "p"));
}

/*
 * The next three return the steps of the statement.  Each step yields a row for
 * every row that it writes or, in a dry run, would write.
 */

static char *
delete_sql(const Restore *restore, bool dry_run)
{
	if (!restore->whole_rows)
		return "SELECT WHERE false";
	return psprintf("%s FROM %s l WHERE %s%s", dry_run ? "SELECT" : "DELETE",
					scd2_live_sql(restore->table), to_delete(restore),
					dry_run ? "" : " RETURNING 1");
}

static char *
update_sql(const Restore *restore, bool dry_run)
{
	char *live = scd2_live_sql(restore->table);
	char *archive = scd2_archive_sql(restore->table);

	if (restore->updated == NIL)
		return "SELECT WHERE false";
	if (dry_run)
		return psprintf("SELECT FROM %s l, %s p WHERE %s", live, archive,
						to_update(restore));
	return psprintf("UPDATE %s l SET (%s) = ROW(%s) FROM %s p WHERE %s"
					" AND (SELECT pg_catalog.count(*) FROM deleted) IS NOT NULL"
					" RETURNING 1",
					live, scd2_quoted_names(restore->updated),
					scd2_columns_sql("p", restore->updated), archive,
					to_update(restore));
}

static char *
insert_sql(const Restore *restore, bool dry_run)
{
	char *archive = scd2_archive_sql(restore->table);

	if (!restore->whole_rows)
		return "SELECT WHERE false";
	if (dry_run)
		return psprintf("SELECT FROM %s p WHERE %s", archive,
						to_insert(restore));
	return psprintf("INSERT INTO %s %s SELECT %s FROM %s p WHERE %s"
					" AND EXISTS (SELECT FROM counts) RETURNING 1",
					scd2_qualified_name(restore->table->link.live),
					restore->inserted == NIL ?
						"" :
						psprintf("(%s) OVERRIDING SYSTEM VALUE",
								 scd2_quoted_names(restore->inserted)),
					scd2_columns_sql("p", restore->inserted), archive,
					to_insert(restore));
}

/*
 * Return the statement, whose one row counts the rows inserted, updated and
 * deleted.
 *
 * It is one statement so that foreign keys between the table's own rows are
 * checked when all is done.  A unique value must be given up before another row
 * takes it back, so each step waits for the counts of those before it.
 */
static char *
restore_sql(const Restore *restore, bool dry_run)
{
	return psprintf("WITH deleted AS (%s), updated AS (%s),"
					" counts AS MATERIALIZED (SELECT"
					" (SELECT pg_catalog.count(*) FROM updated) AS updated,"
					" (SELECT pg_catalog.count(*) FROM deleted) AS deleted),"
					" inserted AS (%s)"
					" SELECT (SELECT pg_catalog.count(*) FROM inserted),"
					" updated, deleted FROM counts",
					delete_sql(restore, dry_run), update_sql(restore, dry_run),
					insert_sql(restore, dry_run));
}

/*
 * Raise an error if the table had rows before the instant and has rows now, but
 * had none at it.  While a table is out of history mode all its windows are
 * closed, which looks the same as being empty.
 */
static void
refuse_gap(const Restore *restore)
{
	const Scd2Table *table = restore->table;
	const char *start = scd2_sys_sql(table, SCD2_START);
	char *at = scd2_time_literal(restore->at);
	char *live = scd2_live_sql(table);
	char *archive = scd2_archive_sql(table);
	char *sql = psprintf("SELECT WHERE EXISTS (SELECT FROM %s)"
						 " AND NOT EXISTS (SELECT FROM %s WHERE %s" SQL_LE "%s)"
						 " AND NOT EXISTS (SELECT FROM %s p WHERE %s)"
						 " AND EXISTS (SELECT FROM %s WHERE %s" SQL_LE "%s)",
						 live, live, start, at, archive, was_true(restore),
						 archive, start, at);

	if (scd2_execute(&(Scd2SqlOptions){0}, sql) > 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("history of table \"%s\" has no rows at %s", table->name,
					   scd2_time_text(restore->at)),
				errdetail("The table was empty then, or out of history mode."),
				errhint("Choose another instant, or use DELETE to empty it."));
}

/* Run the statement, and store its three counts. */
static void
run(const Restore *restore, bool dry_run, Datum *counts)
{
	char *sql = restore_sql(restore, dry_run);
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT};
	char **row;

	if (restore->whole_rows && restore->at < restore->table->settings.resumed)
		refuse_gap(restore);
	if (restore->match != NULL)
		scd2_add_param(&options, JSONBOID, JsonbPGetDatum(restore->match),
					   false);
	row = linitial(scd2_execute_rows(&options, sql));
	for (int i = 0; i < 3; i++)
		counts[i] = Int64GetDatum(pg_strtoint64(row[i]));
}

/* scd2_restore(tbl, at, match, columns, dry_run) -> (inserted, updated, ...) */
Datum
scd2_restore(PG_FUNCTION_ARGS)
{
	Restore restore = {0};
	Scd2Settings settings;
	bool dry_run;
	Datum counts[3];
	bool nulls[3] = {0};

	scd2_require_arg(fcinfo, ARG_TABLE, "tbl");
	scd2_require_arg(fcinfo, ARG_AT, "at");
	scd2_require_arg(fcinfo, ARG_DRY_RUN, "dry_run");
	dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	if (!dry_run)
		PreventCommandIfReadOnly("scd2_restore()");

	restore.table = scd2_table_open(PG_GETARG_OID(ARG_TABLE), AccessShareLock);
	restore.at = PG_GETARG_TIMESTAMPTZ(ARG_AT);
	restore.match = PG_ARGISNULL(ARG_MATCH) ? NULL :
											  PG_GETARG_JSONB_P(ARG_MATCH);
	restore.whole_rows = PG_ARGISNULL(ARG_COLUMNS);
	require_restorable(&restore);
	if (restore.whole_rows)
		choose_all_columns(&restore);
	else
		choose_named_columns(&restore,
							 scd2_column_list_arg(fcinfo, ARG_COLUMNS,
												  restore.table->relid,
												  "columns"));

	if (!dry_run)
		scd2_lock_past(restore.table, ShareLock);

	/* The old updated_at values come back, but must not date the change. */
	scd2_begin_override(restore.table, NULL, DT_NOBEGIN);
	run(&restore, dry_run, counts);
	scd2_end_override();

	/* A prune does not wait for us, and may have committed meanwhile. */
	InvalidateCatalogSnapshot();
	settings = scd2_read_settings(&restore.table->link);
	require_known(&restore, &settings);

	return scd2_result_row(fcinfo, counts, nulls, lengthof(counts));
}
