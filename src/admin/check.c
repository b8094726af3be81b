/*
 * check.c
 *		scd2_check(): is a table's history sound, and still being recorded?
 *
 * Damage is a result, never an error, and each row's detail ends with the
 * remedy.  Nothing is written, and no lock is stronger than AccessShareLock, so
 * this runs beside writers and on a standby.
 */
#include "postgres.h"

#include "access/table.h"
#include "admin/check_source.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "admin/check_versions.h"
#include "admin/query.h"
#include "catalog/pg_class.h"
#include "compat.h"
#include "schema/grants.h"
#include "schema/policies.h"
#include "schema/swap.h"
#include "schema/views.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/timestamp.h"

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

/* Append a row, about the table as a whole, to the result. */
static void
report(const Check *check, const char *problem, const char *finding,
	   const char *remedy)
{
	ReturnSetInfo *result = (ReturnSetInfo *) check->fcinfo->resultinfo;
	Datum values[] = {ObjectIdGetDatum(check->relid),
					  CStringGetTextDatum(problem), (Datum) 0,
					  CStringGetTextDatum(psprintf("%s  %s", finding, remedy))};
	bool nulls[] = {false, false, true, false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* The table's name, as an argument in a remedy. */
static char *
table_literal(const Check *check)
{
	return quote_literal_cstr(scd2_qualified_name(check->relid));
}

/* Report a problem that scd2_repair() mends. */
static void
report_damage(const Check *check, const char *problem, const char *finding)
{
	report(check, problem, finding,
		   psprintf("Run SELECT scd2_repair(%s).", table_literal(check)));
}

/*
 * Report a trigger that is missing or does not fire when it should.  Only the
 * stamp's firing for replicated changes decides whether those are recorded.
 */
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
		report_damage(check, "missing trigger",
					  psprintf("%s is missing.", which));
	else if (state == TRIGGER_DISABLED || state == TRIGGER_FIRES_ON_REPLICA ||
			 (kind == SCD2_GUARD_TRIGGER && check->table->settings.unguarded))
		report_damage(check, "disabled trigger",
					  psprintf("%s is disabled.", which));
	else if (on_live && on_replica && state != TRIGGER_FIRES_ALWAYS)
		report_damage(check, "disabled trigger",
					  psprintf("%s does not fire for replicated changes.",
							   which));
	else if (kind == SCD2_STAMP_TRIGGER && !on_replica &&
			 state == TRIGGER_FIRES_ALWAYS)
		report_damage(
			check, "wrong trigger",
			psprintf("%s fires for replicated changes, but on_replica is off.",
					 which));
}

/* Check the triggers of the table, or of each of its leaf partitions. */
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

/* Report an archive that is not attached as the layout requires. */
static void
check_inheritance(const Check *check)
{
	const Scd2Table *table = check->table;
	bool inherits =
		list_member_oid(find_inheritance_children(check->relid, NoLock),
						table->link.archive);

	if (inherits && table->settings.split)
		report_damage(
			check, OUT_OF_STEP,
			"The layout is split, but the archive inherits from the table.");
	else if (!inherits && !table->settings.split)
		report_damage(
			check, OUT_OF_STEP,
			"The layout is inline, but the archive does not inherit from "
			"the table.");
}

/* Check the archive's triggers, BRIN index and inheritance. */
static void
check_archive(const Check *check)
{
	Relation archive = table_open(check->table->link.archive, AccessShareLock);
	Oid index = scd2_find_end_index(archive);

	check_trigger(check, archive, SCD2_GUARD_TRIGGER);
	check_trigger(check, archive, SCD2_GUARD_TRUNCATE_TRIGGER);
	if (!OidIsValid(index) || !get_index_isvalid(index))
		report_damage(check, "missing index",
					  "The archive's BRIN index is missing or invalid.");
	table_close(archive, NoLock);
	check_inheritance(check);
}

/* Report grants or policies that show closed versions to the wrong roles. */
static void
check_rights(const Check *check)
{
	if (!scd2_grants_in_step(&check->table->link))
		report_damage(check, OUT_OF_STEP,
					  "The archive's grants are not the table's.");
	if (!scd2_policies_in_step(&check->table->link))
		report_damage(check, OUT_OF_STEP,
					  "The archive's row security is not the table's.");
}

static void
check_view(const Check *check, const char *suffix)
{
	if (!OidIsValid(scd2_generated_view(check->relid, suffix)))
		report_damage(check, "missing object",
					  psprintf("View \"%s\" is missing.",
							   scd2_derived_name(check->table->name, suffix)));
}

/* Report each generated view or function that is missing. */
static void
check_generated_objects(const Check *check)
{
	const Scd2Table *table = check->table;

	check_view(check, SCD2_CURRENT_SUFFIX);
	check_view(check, SCD2_HISTORY_SUFFIX);
	if (table->settings.fivetran_view)
		check_view(check, SCD2_FIVETRAN_SUFFIX);
	if (table->settings.dbt_view != NULL)
		check_view(check, SCD2_DBT_SUFFIX);

	if (!scd2_has_functions(table))
		report_damage(check, "missing object",
					  psprintf("A function \"%s\" is missing.",
							   scd2_derived_name(table->name,
												 SCD2_AS_OF_SUFFIX)));
}

/* Report the period in which changes went unrecorded, if there is one. */
static void
check_recording(const Check *check)
{
	const Scd2Settings *settings = &check->table->settings;
	char *to;

	if (TIMESTAMP_IS_NOBEGIN(settings->unrecorded_to))
		return;
	to = scd2_time_text(settings->unrecorded_to);
	report(
		check, "unrecorded period",
		TIMESTAMP_IS_NOBEGIN(settings->unrecorded_from) ?
			psprintf("Changes before %s may have left no version.", to) :
			psprintf("Changes between %s and %s may have left no version.",
					 scd2_time_text(settings->unrecorded_from), to),
		psprintf(
			"Put in what you know of them with scd2_correct(), then run SELECT scd2_acknowledge(%s).",
			table_literal(check)));
}

/* Report a table whose name has gone to another, which has no history. */
static void
check_swap(const Check *check, Oid successor)
{
	if (OidIsValid(successor))
		report(check, "history left behind",
			   psprintf("Table %s has taken its name, and is not recorded.",
						scd2_qualified_name(successor)),
			   scd2_swap_remedy(check->relid, successor));
}

/* Has the table some of scd2's triggers, but not the one that links it? */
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

/* Report everything about one table, which the caller has locked. */
static void
check_table(FunctionCallInfo fcinfo, Oid relid)
{
	Check check = {fcinfo, relid, NULL};

	if (lost_its_link(relid))
	{
		report_damage(
			&check, "missing trigger",
			"The trigger that archives closed versions and links the table "
			"to its archive is missing.");
		return;
	}

	check.table = scd2_table_open_damaged(relid, NoLock);
	if (check.table->damage != NULL)
		report_damage(&check, "needs repair", check.table->damage);
	check_live_heaps(&check);
	check_archive(&check);
	check_generated_objects(&check);
	check_recording(&check);
	check_swap(&check, scd2_successor_of(&check.table->link));

	if (check.table->damage != NULL)
		return;
	check_rights(&check);
	scd2_check_source(fcinfo, check.table, scd2_may_read_all(relid));
	if (scd2_may_read_all(relid))
		scd2_check_versions(fcinfo, check.table);
	else
		report(&check, "not checked",
			   "Checking its versions needs the right to read all of them.",
			   "Run the check as its owner.");
}

/*
 * Check a table that the caller named.  If it was swapped in for a history-mode
 * table, say that, and not just that it has no history.
 */
static void
check_named_table(FunctionCallInfo fcinfo, Oid relid)
{
	Check predecessor = {fcinfo, InvalidOid, NULL};
	Scd2Link link;

	relid = scd2_table_to_check(relid);
	scd2_require_read_all(relid);
	if (scd2_check_lone_source(fcinfo, relid))
		return;
	if (!scd2_link_of_table(relid, &link))
		predecessor.relid = scd2_predecessor_of(relid);
	if (OidIsValid(predecessor.relid))
		check_swap(&predecessor, relid);
	else
		check_table(fcinfo, relid);
}

/* The OIDs, as text and by name, of whatever has a live table's triggers. */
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
		check_named_table(fcinfo, PG_GETARG_OID(0));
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
	foreach(cell, scd2_all_sources())
		(void) scd2_check_lone_source(fcinfo, lfirst_oid(cell));
	return (Datum) 0;
}
