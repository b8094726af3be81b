/*
 * restore.c
 *		scd2_restore(): make the active rows what they were at an instant.
 *
 * The work is one ordinary statement, run as the caller under the caller's
 * search_path.  So it needs the rights, fires the triggers, obeys the
 * constraints and takes the row locks that the same DML would if it were
 * typed by hand, and history records it like any other change.
 *
 * With a destination, the rows are chosen there and written to the source.
 *
 * A row that has not changed since the instant is left alone, so everything
 * to bring back is in the archive.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rls.h"
#include "utils/timestamp.h"

#include "admin/query.h"
#include "admin/revert.h"
#include "compat.h"
#include "table/destination.h"
#include "table/match.h"
#include "util/arguments.h"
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
	bool dry_run;
	Scd2RevertedColumns columns;
} Restore;

PG_FUNCTION_INFO_V1(scd2_restore);

/*
 * Raise an error unless the history reaches back to the instant.  Before its
 * beginning a table seems empty, so restoring that would delete every row.
 */
static void
require_known(const Restore *restore)
{
	TimestampTz first = scd2_known_since(restore->table);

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
	require_known(restore);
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
		const char *reason = scd2_why_not_set(table, name);

		if (scd2_has_name(scd2_key_columns(table), name))
			reason = "It is part of the key.";
		else if (scd2_is_always_identity(table, name))
			reason = "It is an identity column defined as GENERATED ALWAYS.";
		if (reason != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot restore column \"%s\" of table \"%s\"", name,
						   table->name),
					errdetail_internal("%s", reason));
	}
	restore->columns.updated = restore->columns.compared = names;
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
					scd2_differ_sql("l", "p", restore->columns.compared));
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
 * An UPDATE with this SET list, or else a DELETE, of each row "l" that meets a
 * condition.  For a dry run, a query for the same rows.
 */
static char *
on_active_rows(const Restore *restore, const char *set, const char *condition)
{
	const Scd2Table *table = restore->table;
	List *from = NIL;
	char *target = psprintf("%s l", scd2_live_sql(table));

	if (set != NULL)
		from = lappend(from, psprintf("%s p", scd2_archive_sql(table)));
	if (restore->dry_run)
		return psprintf("SELECT FROM %s WHERE %s",
						scd2_concat(lcons(target, from), ", "), condition);

	if (scd2_is_destination(table))
	{
		from = lcons(target, from);
		target = psprintf("%s s", scd2_written_sql(table));
		condition = psprintf("%s AND %s", scd2_same_key_sql(table, "s", "l"),
							 condition);
	}
	if (set != NULL)
		return psprintf("UPDATE %s SET %s FROM %s WHERE %s RETURNING 1", target,
						set, scd2_concat(from, ", "), condition);
	return psprintf("DELETE FROM %s %s %s WHERE %s RETURNING 1", target,
					from != NIL ? "USING" : "", scd2_concat(from, ", "),
					condition);
}

/*
 * The next three return the steps of the statement, or NULL.  Each step yields
 * a row for every row that it writes or, in a dry run, would write.
 */

static char *
delete_sql(const Restore *restore)
{
	if (!restore->whole_rows)
		return NULL;
	return on_active_rows(restore, NULL, to_delete(restore));
}

static char *
update_sql(const Restore *restore)
{
	const List *updated = restore->columns.updated;

	if (updated == NIL)
		return NULL;
	return on_active_rows(restore,
						  psprintf("(%s) = ROW(%s)", scd2_quoted_names(updated),
								   scd2_columns_sql("p", updated)),
						  to_update(restore));
}

static char *
insert_sql(const Restore *restore)
{
	char *rows = psprintf("FROM %s p WHERE %s",
						  scd2_archive_sql(restore->table), to_insert(restore));

	if (!restore->whole_rows)
		return NULL;
	if (restore->dry_run)
		return psprintf("SELECT %s", rows);
	return psprintf("%s %s RETURNING 1",
					scd2_insert_sql(restore->table, restore->columns.inserted),
					rows);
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

/*
 * Run the statement, and store the counts of rows inserted, updated and
 * deleted.
 */
static void
run(const Restore *restore, Datum *counts)
{
	List *steps = list_make3(delete_sql(restore), update_sql(restore),
							 insert_sql(restore));
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT};
	int64 *rows;

	if (restore->whole_rows && restore->at < restore->table->settings.resumed)
		refuse_gap(restore);
	if (restore->match != NULL)
		scd2_add_param(&options, JSONBOID, JsonbPGetDatum(restore->match),
					   false);
	rows = scd2_run_steps(&options, steps);
	counts[0] = Int64GetDatum(rows[2]);
	counts[1] = Int64GetDatum(rows[1]);
	counts[2] = Int64GetDatum(rows[0]);
}

/* scd2_restore(tbl, at, match, columns, dry_run) -> (inserted, updated, ...) */
Datum
scd2_restore(PG_FUNCTION_ARGS)
{
	Restore restore = {0};
	Datum counts[3];
	bool nulls[3] = {0};

	scd2_require_arg(fcinfo, ARG_TABLE, "tbl");
	scd2_require_arg(fcinfo, ARG_AT, "at");
	scd2_require_arg(fcinfo, ARG_DRY_RUN, "dry_run");
	restore.dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	if (!restore.dry_run)
		PreventCommandIfReadOnly("scd2_restore()");

	restore.table = scd2_table_open(PG_GETARG_OID(ARG_TABLE), AccessShareLock);
	restore.at = PG_GETARG_TIMESTAMPTZ(ARG_AT);
	restore.match = PG_ARGISNULL(ARG_MATCH) ? NULL :
											  PG_GETARG_JSONB_P(ARG_MATCH);
	restore.whole_rows = PG_ARGISNULL(ARG_COLUMNS);
	require_restorable(&restore);
	if (restore.whole_rows)
		restore.columns = scd2_reverted_columns(restore.table);
	else
		choose_named_columns(&restore,
							 scd2_column_list_arg(fcinfo, ARG_COLUMNS,
												  restore.table->relid,
												  "columns"));

	if (!restore.dry_run)
		scd2_lock_past(restore.table, ShareLock);

	/* The old updated_at values come back, but must not date the change. */
	scd2_begin_override(restore.table, NULL, DT_NOBEGIN);
	run(&restore, counts);
	scd2_end_override();

	/* A prune does not wait for us, and may have committed meanwhile. */
	require_known(&restore);

	return scd2_result_row(fcinfo, counts, nulls, lengthof(counts));
}
