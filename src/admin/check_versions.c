/*
 * check_versions.c
 *		The part of scd2_check() that reads a table's versions.
 *
 * One statement reads them all, under one snapshot, as the table's owner.  The
 * caller has checked that the current role may read every one.
 */
#include "postgres.h"

#include "admin/check_versions.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "write/clock.h"

#define MEND_BY_HAND                                                           \
	"'A superuser can correct its system columns with UPDATE, under session_replication_role = replica.'"

#define STARTS_LATER "opened > soon"
#define DELETED_LATER                                                          \
	"closed > soon AND NOT live AND next_opened IS DISTINCT FROM closed"

/*
 * What can be wrong with a version; the first that applies is reported.  The
 * condition, the finding and the remedy are SQL over the columns of
 * versions_sql().
 */
static const struct
{
	const char *problem;
	const char *condition;
	const char *finding;
	const char *remedy; /* NULL to move the date */
} faults[] = {
	{"missing value", "num_nulls(opened, closed, active, synced) > 0",
	 "'has a NULL system column'", MEND_BY_HAND},
	{"inverted window", "closed < opened", "'is true at no time'",
	 MEND_BY_HAND},
	{"empty window", "closed = opened", "'is true at no time'", MEND_BY_HAND},
	{"two open versions", "closed >= open_end AND reach >= open_end",
	 "'is open, as is another'", MEND_BY_HAND},
	{"overlap", "opened < reach", "'starts before another ends, at ' || reach",
	 MEND_BY_HAND},
	{"wrong state",
	 "active <> live OR (closed >= open_end) <> live OR closed > open_end",
	 "CASE WHEN live THEN 'should be active and open'"
	 " ELSE 'should be inactive and closed' END",
	 MEND_BY_HAND},
	{"version in the future", STARTS_LATER " OR " DELETED_LATER,
	 "CASE WHEN opened > soon THEN 'has yet to start' ELSE 'has yet to end' END"
	 " || ', and ordinary changes to its key are dated later still'",
	 NULL},
};

/*
 * SQL for every version, with what must be known of its key's others.  "reach"
 * is the latest end among the earlier ones.  "soon" allows for clocks that
 * differ a little.
 */
static char *
versions_sql(const Scd2Table *table)
{
	char *columns =
		psprintf("%s, v.%s, v.%s, v.%s, v.%s", scd2_key_sql(table, "v"),
				 scd2_sys_sql(table, SCD2_START), scd2_sys_sql(table, SCD2_END),
				 scd2_sys_sql(table, SCD2_ACTIVE),
				 scd2_sys_sql(table, SCD2_SYNCED));
	List *aliases = NIL;
	char *key;

	/* Renamed, so that no column of the user's can be taken for one of ours. */
	for (int i = 0; i < table->nkeys; i++)
		aliases = lappend(aliases, psprintf("k%d", i));
	key = scd2_concat(aliases, ", ");

	return psprintf(
		"SELECT *, max(closed) OVER earlier AS reach,"
		" lead(opened) OVER earlier AS next_opened, %s AS open_end,"
		" (SELECT clock_timestamp() + interval '%d seconds') AS soon"
		" FROM (SELECT %s, true FROM %s v UNION ALL SELECT %s, false FROM ONLY %s v)"
		" AS v(%s, opened, closed, active, synced, live)"
		" WINDOW earlier AS (PARTITION BY %s ORDER BY opened, closed"
		" ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
		scd2_time_literal(SCD2_OPEN_END),
		(int) (SCD2_FAR_FUTURE / USECS_PER_SEC), columns, scd2_live_sql(table),
		columns, scd2_qualified_name(table->link.archive), key, key);
}

/* SQL for the key of a row of versions_sql(), as a jsonb object. */
static char *
key_json_sql(const Scd2Table *table)
{
	List *pairs = NIL;
	ListCell *cell;

	foreach(cell, scd2_key_columns(table))
		pairs = lappend(pairs,
						psprintf("%s, k%d", quote_literal_cstr(lfirst(cell)),
								 foreach_current_index(cell)));
	return psprintf("jsonb_build_object(%s)", scd2_concat(pairs, ", "));
}

/* SQL for the command that moves a boundary; NULL unless a condition holds. */
static char *
move_sql(const Scd2Table *table, const char *condition, Scd2SysColumn boundary,
		 const char *time)
{
	char *column =
		quote_literal_cstr(scd2_sys_name(&table->settings, boundary));

	return psprintf(
		"CASE WHEN %s THEN"
		" format('SELECT scd2_correct(%%L, %%L, jsonb_build_object(%%L, clock_timestamp()));',"
		" %s, %s || jsonb_build_object(%s, %s), %s) END",
		condition, quote_literal_cstr(scd2_qualified_name(table->link.live)),
		key_json_sql(table), column, time, column);
}

/*
 * SQL for the advice on a version in the future, which ends in commands.  Its
 * delete must move with it, or the key's next version would move past that.
 */
static char *
redating_sql(const Scd2Table *table)
{
	return psprintf(
		"concat_ws(' ', 'If the date is wrong, put the true one for clock_timestamp() in:', %s, %s)",
		move_sql(table, STARTS_LATER, SCD2_START, "opened"),
		move_sql(table, DELETED_LATER, SCD2_END, "closed"));
}

/* SQL for an array of a version's problem, finding and remedy; or NULL. */
static char *
fault_sql(const Scd2Table *table)
{
	List *cases = NIL;

	for (size_t i = 0; i < lengthof(faults); i++)
		cases = lappend(cases,
						psprintf("WHEN %s THEN ARRAY[%s, %s, %s]",
								 faults[i].condition,
								 quote_literal_cstr(faults[i].problem),
								 faults[i].finding,
								 faults[i].remedy ? faults[i].remedy :
													redating_sql(table)));
	return psprintf("CASE %s END", scd2_concat(cases, " "));
}

void
scd2_check_versions(FunctionCallInfo fcinfo, const Scd2Table *table)
{
	Scd2SavedRole saved;

	scd2_enter_role(table->owner, &saved);
	scd2_return_rows(
		fcinfo,
		psprintf(
			"SELECT '%u'::regclass, fault[1], %s,"
			" format('The %%s version from %%s to %%s %%s.  %%s',"
			" CASE WHEN live THEN 'live' ELSE 'archived' END,"
			" coalesce(opened::text, 'NULL'), coalesce(closed::text, 'NULL'),"
			" fault[2], fault[3])"
			" FROM (SELECT *, %s AS fault FROM (%s) v) v"
			" WHERE fault IS NOT NULL",
			table->link.live, key_json_sql(table), fault_sql(table),
			versions_sql(table)));
	scd2_leave_role(&saved);
}
