/*
 * usage.c
 *		scd2_usage() and scd2_noisy_columns(): what a history holds, and why.
 *
 * Each is one query, run as the caller, so it counts only what the caller may
 * read.  Versions that ended by the horizon are left out even if a prune has
 * not reached them yet.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "read/scan.h"
#include "util/names.h"
#include "util/sql.h"

PG_FUNCTION_INFO_V1(scd2_usage);
PG_FUNCTION_INFO_V1(scd2_noisy_columns);

/* A FROM item that has these columns and the window of every version. */
static char *
versions_with(const Scd2Table *table, const List *names)
{
	return scd2_versions_sql(table,
							 scd2_with_window(table,
											  scd2_column_set(table, names)));
}

/*
 * A query for each version's start and end, the end of the version before and
 * the start of the one after.  The key is replaced by a number, so that no name
 * of a user's column can clash with one of the enclosing query.
 */
static char *
windows_sql(const Scd2Table *table)
{
	char *keys = scd2_key_sql(table, "v");
	const char *start = scd2_sys_sql(table, SCD2_START);
	const char *end = scd2_sys_sql(table, SCD2_END);

	return psprintf("SELECT pg_catalog.dense_rank() OVER (ORDER BY %s) AS key,"
					" v.%s AS opened, v.%s AS closed,"
					" pg_catalog.lag(v.%s) OVER w AS previous,"
					" pg_catalog.lead(v.%s) OVER w AS next"
					" FROM %s v WINDOW w AS (PARTITION BY %s ORDER BY v.%s)",
					keys, start, end, end, start, versions_with(table, NIL),
					keys, start);
}

/* scd2_usage(tbl) -> each month's keys, versions, inserts, updates, deletes */
Datum
scd2_usage(PG_FUNCTION_ARGS)
{
	Scd2Table *table = scd2_table_open(PG_GETARG_OID(0), AccessShareLock);

	InitMaterializedSRF(fcinfo, 0);
	scd2_return_rows(
		fcinfo,
		psprintf(
			"SELECT pg_catalog.date_trunc('month', e.at)::pg_catalog.date,"
			" pg_catalog.count(DISTINCT w.key),"
			" pg_catalog.count(*) FILTER (WHERE e.opens),"
			" pg_catalog.count(*) FILTER (WHERE e.opens AND NOT e.touches),"
			" pg_catalog.count(*) FILTER (WHERE e.opens AND e.touches),"
			" pg_catalog.count(*) FILTER (WHERE NOT e.opens)"
			" FROM (%s) w, LATERAL (VALUES"
			" (w.opened, true, (w.opened" SQL_EQ "w.previous) IS TRUE),"
			" (w.closed, false, (w.closed" SQL_EQ "w.next) IS TRUE))"
			" AS e(at, opens, touches)"
			" WHERE (e.opens OR NOT e.touches)"
			" AND e.at" SQL_GT "%s AND e.at" SQL_LT "%s"
			" GROUP BY 1 ORDER BY 1",
			windows_sql(table), scd2_time_literal(table->settings.horizon),
			scd2_time_literal(SCD2_OPEN_END)));
	return (Datum) 0;
}

/* The columns whose changes make versions, less the key. */
static List *
candidate_columns(const Scd2Table *table)
{
	List *key = scd2_key_columns(table);
	List *names = NIL;

	for (int i = 0; i < table->ncompared; i++)
	{
		char *name = scd2_column_name(table, table->compared[i]);

		if (!scd2_has_name(key, name))
			names = lappend(names, name);
	}
	return names;
}

/*
 * A query for each set of columns that updates have changed together, with the
 * number and the size of the versions that those updates closed.
 */
static char *
change_sets_sql(const Scd2Table *table, List *candidates)
{
	List *changed = NIL;
	ListCell *cell;

	foreach(cell, candidates)
		changed = lappend(changed,
						  psprintf("CASE WHEN %s THEN %s END",
								   scd2_differ_sql("o", "n",
												   list_make1(lfirst(cell))),
								   quote_literal_cstr(lfirst(cell))));

	return psprintf(
		"SELECT pg_catalog.array_remove(ARRAY[%s], NULL) AS names,"
		" pg_catalog.count(*) AS versions,"
		" pg_catalog.sum(pg_catalog.pg_column_size(ROW(%s))) AS bytes"
		" FROM %s o JOIN %s n ON %s AND n.%s" SQL_EQ "o.%s"
		" WHERE o.%s" SQL_GT "%s GROUP BY 1",
		scd2_concat(changed, ", "),
		scd2_columns_sql("o", scd2_all_columns(table)), scd2_archive_sql(table),
		versions_with(table, candidates), scd2_same_key_sql(table, "n", "o"),
		scd2_sys_sql(table, SCD2_START), scd2_sys_sql(table, SCD2_END),
		scd2_sys_sql(table, SCD2_END),
		scd2_time_literal(table->settings.horizon));
}

/* scd2_noisy_columns(tbl) -> for each column, what ignoring it would save */
Datum
scd2_noisy_columns(PG_FUNCTION_ARGS)
{
	Scd2Table *table = scd2_table_open(PG_GETARG_OID(0), AccessShareLock);
	List *candidates = candidate_columns(table);

	InitMaterializedSRF(fcinfo, 0);
	if (candidates == NIL)
		return (Datum) 0;

	scd2_return_rows(
		fcinfo,
		psprintf("WITH sets AS (%s), by_column AS ("
				 " SELECT c.name, pg_catalog.sum(s.versions) AS changes,"
				 " coalesce(pg_catalog.sum(s.versions) FILTER (WHERE alone), 0)"
				 " AS versions,"
				 " coalesce(pg_catalog.sum(s.bytes) FILTER (WHERE alone), 0)"
				 " AS bytes"
				 " FROM sets s, pg_catalog.unnest(s.names) AS c(name),"
				 " LATERAL (SELECT pg_catalog.cardinality(s.names)" SQL_EQ "1)"
				 " AS a(alone) GROUP BY 1)"
				 " SELECT name, changes::bigint, versions::bigint,"
				 " pg_catalog.round(versions OPERATOR(pg_catalog.*) 100"
				 " OPERATOR(pg_catalog./)"
				 " (SELECT pg_catalog.sum(versions) FROM sets), 1),"
				 " bytes::bigint"
				 " FROM by_column ORDER BY 3 DESC, 2 DESC, 1",
				 change_sets_sql(table, candidates)));
	return (Datum) 0;
}
