/*
 * check.c
 *		scd2_check(): is a table's history sound, and still being recorded?
 *
 * Damage is a result, never an error.  Nothing is written, and no lock is
 * stronger than AccessShareLock, so this runs beside writers and on a standby.
 * All of a table's versions are read by one statement, under one snapshot, as
 * its owner, for a caller who may read them all.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "admin/query.h"
#include "catalog/pg_class.h"
#include "compat.h"
#include "schema/grants.h"
#include "schema/policies.h"
#include "schema/views.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"

#define OUT_OF_STEP "archive out of step"

typedef struct Check
{
	FunctionCallInfo fcinfo;
	Oid relid;
	const Scd2Table *table;
} Check;

static const char *const trigger_jobs[SCD2_NUM_TRIGGER_KINDS] = {
	[SCD2_STAMP_TRIGGER] = "stamps new versions",
	[SCD2_RECORD_TRIGGER] = "archives closed versions",
	[SCD2_TRUNCATE_TRIGGER] = "closes versions at TRUNCATE",
	[SCD2_GUARD_TRIGGER] = "guards closed versions",
	[SCD2_GUARD_TRUNCATE_TRIGGER] = "refuses TRUNCATE",
};

PG_FUNCTION_INFO_V1(scd2_check);

static void
report(const Check *check, const char *problem, const char *detail)
{
	ReturnSetInfo *result = (ReturnSetInfo *) check->fcinfo->resultinfo;
	Datum values[] = {ObjectIdGetDatum(check->relid),
					  CStringGetTextDatum(problem), (Datum) 0,
					  CStringGetTextDatum(detail)};
	bool nulls[] = {false, false, true, false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Guards do their job in either of the states in which they fire. */
static void
check_trigger(const Check *check, Relation rel, Scd2TriggerKind kind)
{
	Trigger *trigger = scd2_find_trigger(rel, kind);
	char state = trigger != NULL ? trigger->tgenabled : '\0';
	bool on_live = RelationGetRelid(rel) != check->table->link.archive;
	bool on_replica = check->table->settings.on_replica;
	char *which = psprintf("The trigger on \"%s\" that %s",
						   RelationGetRelationName(rel), trigger_jobs[kind]);

	if (trigger == NULL)
		report(check, "missing trigger", psprintf("%s is missing.", which));
	else if (state != TRIGGER_FIRES_ON_ORIGIN && state != TRIGGER_FIRES_ALWAYS)
		report(check, "disabled trigger", psprintf("%s is disabled.", which));
	else if (on_live && on_replica && state != TRIGGER_FIRES_ALWAYS)
		report(check, "disabled trigger",
			   psprintf("%s does not fire for replicated changes.", which));
	else if (on_live && !on_replica && state == TRIGGER_FIRES_ALWAYS)
		report(check, "wrong trigger",
			   psprintf("%s fires for replicated changes, but on_replica is "
						"off.",
						which));
}

static void
check_live_heaps(const Check *check)
{
	ListCell *cell;

	foreach(cell, scd2_live_heaps(check->relid, AccessShareLock))
	{
		Relation heap = table_open(lfirst_oid(cell), NoLock);

		check_trigger(check, heap, SCD2_STAMP_TRIGGER);
		check_trigger(check, heap, SCD2_RECORD_TRIGGER);
		check_trigger(check, heap, SCD2_TRUNCATE_TRIGGER);
		table_close(heap, NoLock);
	}
}

static void
check_inheritance(const Check *check)
{
	const Scd2Table *table = check->table;
	bool inherits =
		list_member_oid(find_inheritance_children(check->relid, NoLock),
						table->link.archive);

	if (inherits && table->settings.split)
		report(check, OUT_OF_STEP,
			   "The layout is split, but the archive inherits from the table.");
	else if (!inherits && !table->settings.split)
		report(check, OUT_OF_STEP,
			   "The layout is inline, but the archive does not inherit from "
			   "the table.");
}

static void
check_archive(const Check *check)
{
	Relation archive = table_open(check->table->link.archive, AccessShareLock);
	Oid index = scd2_find_end_index(archive);

	check_trigger(check, archive, SCD2_GUARD_TRIGGER);
	check_trigger(check, archive, SCD2_GUARD_TRUNCATE_TRIGGER);
	if (!OidIsValid(index) || !get_index_isvalid(index))
		report(check, "missing index",
			   "The archive's BRIN index is missing or invalid.");
	table_close(archive, NoLock);
	check_inheritance(check);
}

/* An archive that lags here shows closed versions to the wrong roles. */
static void
check_rights(const Check *check)
{
	if (!scd2_grants_in_step(&check->table->link))
		report(check, OUT_OF_STEP, "The archive's grants are not the table's.");
	if (!scd2_policies_in_step(&check->table->link))
		report(check, OUT_OF_STEP,
			   "The archive's row security is not the table's.");
}

static void
check_view(const Check *check, const char *suffix)
{
	if (!OidIsValid(scd2_generated_view(check->relid, suffix)))
		report(check, "missing object",
			   psprintf("View \"%s\" is missing.",
						scd2_derived_name(check->table->name, suffix)));
}

static void
check_generated_objects(const Check *check)
{
	const Scd2Table *table = check->table;
	int functions = 0;
	ListCell *cell;

	check_view(check, SCD2_CURRENT_SUFFIX);
	check_view(check, SCD2_HISTORY_SUFFIX);
	if (table->settings.fivetran_view)
		check_view(check, SCD2_FIVETRAN_SUFFIX);
	if (table->settings.dbt_view != NULL)
		check_view(check, SCD2_DBT_SUFFIX);

	foreach(cell, scd2_generated_objects(check->relid))
	{
		if (((ObjectAddress *) lfirst(cell))->classId == ProcedureRelationId)
			functions++;
	}
	if (functions < 2)
		report(check, "missing object",
			   psprintf("A function \"%s\" is missing.",
						scd2_derived_name(table->name, SCD2_AS_OF_SUFFIX)));
}

/*
 * Every version, beside what must be known of its key's others.  "reach" is
 * the latest end among the earlier ones, any of which may be the long one.
 */
static char *
versions_sql(const Scd2Table *table)
{
	char *key = scd2_columns_sql("v", scd2_key_columns(table));
	const char *start = scd2_sys_sql(table, SCD2_START);
	const char *end = scd2_sys_sql(table, SCD2_END);
	const char *active = scd2_sys_sql(table, SCD2_ACTIVE);
	const char *synced = scd2_sys_sql(table, SCD2_SYNCED);
	char *columns = psprintf("%s, v.%s, v.%s, v.%s, v.%s", key, start, end,
							 active, synced);
	List *aliases = NIL;
	char *names;

	/* Renamed, so that no column of the user's can be taken for one of ours. */
	for (int i = 0; i < table->nkeys; i++)
		aliases = lappend(aliases, psprintf("k%d", i));
	names = scd2_concat(aliases, ", ");

	return psprintf(
		"SELECT *, max(closed) OVER (PARTITION BY %s ORDER BY opened, closed"
		" ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reach"
		" FROM (SELECT %s, true FROM %s v UNION ALL SELECT %s, false FROM %s v)"
		" AS v(%s, opened, closed, active, synced, live)",
		names, columns, scd2_live_sql(table), columns, scd2_archive_sql(table),
		names);
}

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

static void
check_versions(const Check *check)
{
	const Scd2Table *table = check->table;
	char *open = scd2_time_literal(SCD2_OPEN_END);
	char *problem =
		psprintf("CASE WHEN num_nulls(opened, closed, active, synced) > 0"
				 " THEN 'missing value'"
				 " WHEN closed < opened THEN 'inverted window'"
				 " WHEN closed = opened THEN 'empty window'"
				 " WHEN closed >= %s AND reach >= %s THEN 'two open versions'"
				 " WHEN opened < reach THEN 'overlap'"
				 " WHEN active <> live OR (closed >= %s) <> live OR closed > %s"
				 " THEN 'wrong state' END",
				 open, open, open, open);
	Scd2SavedRole saved;

	scd2_enter_role(table->owner, &saved);
	scd2_return_rows(
		check->fcinfo,
		psprintf("SELECT '%u'::regclass, problem, %s,"
				 " format('The %%s version from %%s to %%s%%s.',"
				 " CASE WHEN live THEN 'live' ELSE 'archived' END,"
				 " coalesce(opened::text, 'NULL'),"
				 " coalesce(closed::text, 'NULL'), CASE problem"
				 " WHEN 'missing value' THEN ' has a NULL system column'"
				 " WHEN 'overlap' THEN ' starts before another ends, at '"
				 " || reach"
				 " WHEN 'two open versions' THEN ' is open, as is another'"
				 " WHEN 'wrong state' THEN CASE WHEN live"
				 " THEN ' should be active and open'"
				 " ELSE ' should be inactive and closed' END"
				 " ELSE ' is true at no time' END)"
				 " FROM (SELECT *, %s AS problem FROM (%s) v) v"
				 " WHERE problem IS NOT NULL",
				 check->relid, key_json_sql(table), problem,
				 versions_sql(table)));
	scd2_leave_role(&saved);
}

static bool
lost_its_link(Oid relid)
{
	Relation rel;
	bool stamped;

	if (get_rel_relispartition(relid) ||
		(get_rel_relkind(relid) != RELKIND_RELATION &&
		 get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE))
		return false;
	rel = table_open(relid, NoLock);
	stamped = scd2_find_trigger(rel, SCD2_STAMP_TRIGGER) != NULL ||
			  scd2_find_trigger(rel, SCD2_TRUNCATE_TRIGGER) != NULL;
	table_close(rel, NoLock);
	return stamped && scd2_table_lookup(relid) == NULL;
}

/* The caller has locked the table. */
static void
check_table(FunctionCallInfo fcinfo, Oid relid)
{
	Check check = {fcinfo, relid, NULL};

	if (lost_its_link(relid))
	{
		report(&check, "missing trigger",
			   "The trigger that archives closed versions and links the table "
			   "to its archive is missing.");
		return;
	}

	check.table = scd2_table_open_damaged(relid, NoLock);
	if (check.table->damage != NULL)
		report(&check, "needs repair", check.table->damage);
	check_live_heaps(&check);
	check_archive(&check);
	check_generated_objects(&check);

	if (check.table->damage != NULL)
		return;
	check_rights(&check);
	if (scd2_may_read_all(relid))
		check_versions(&check);
	else
		report(&check, "not checked",
			   "Checking its versions needs the right to read all of them.");
}

/* Whatever has one of the live table's triggers, in order of name. */
static List *
all_tables(void)
{
	Scd2SavedRole saved;
	List *oids;

	scd2_enter_role(GetUserId(), &saved);
	oids = scd2_sql_list(
		"SELECT oid FROM pg_class WHERE NOT relispartition"
		" AND relpersistence <> 't' AND oid IN"
		" (SELECT tgrelid FROM pg_trigger WHERE tgfoid IN (%u, %u, %u))"
		" ORDER BY oid::regclass::text COLLATE \"C\"",
		scd2_trigger_function(SCD2_STAMP_TRIGGER),
		scd2_trigger_function(SCD2_RECORD_TRIGGER),
		scd2_trigger_function(SCD2_TRUNCATE_TRIGGER));
	scd2_leave_role(&saved);
	return oids;
}

Datum
scd2_check(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	if (!PG_ARGISNULL(0))
	{
		scd2_require_read_all(PG_GETARG_OID(0));
		LockRelationOid(PG_GETARG_OID(0), AccessShareLock);
		check_table(fcinfo, PG_GETARG_OID(0));
		return (Datum) 0;
	}

	foreach(cell, all_tables())
	{
		Oid relid = atooid(lfirst(cell));

		/* It may have been dropped or disabled while we waited. */
		LockRelationOid(relid, AccessShareLock);
		if (lost_its_link(relid) || scd2_table_lookup(relid) != NULL)
			check_table(fcinfo, relid);
	}
	return (Datum) 0;
}
