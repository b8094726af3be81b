/*
 * check_source.c
 *		The part of scd2_check() that compares a destination with its source.
 *
 * A write changes both tables or neither, so under one snapshot any difference
 * is a change that was not recorded.  A destination whose source does not exist
 * is sound: its schema may have been restored alone.
 */
#include "postgres.h"

#include "access/table.h"
#include "admin/check_source.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "write/differences.h"

static void
report(FunctionCallInfo fcinfo, Oid relid, const char *problem,
	   const char *detail)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum values[] = {ObjectIdGetDatum(relid), CStringGetTextDatum(problem),
					  (Datum) 0, CStringGetTextDatum(detail)};
	bool nulls[] = {false, false, true, false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static char *
repair_advice(Oid source)
{
	return psprintf("Run SELECT scd2_repair(%s).",
					quote_literal_cstr(scd2_qualified_name(source)));
}

static void
check_trigger(FunctionCallInfo fcinfo, const Scd2Table *table, Oid source,
			  Relation heap, bool truncate)
{
	const Trigger *trigger = scd2_find_forward_trigger(heap, truncate);
	bool missing = trigger == NULL;

	if (missing || (trigger->tgenabled != TRIGGER_FIRES_ALWAYS &&
					(scd2_forwards_always(&table->settings) ||
					 trigger->tgenabled != TRIGGER_FIRES_ON_ORIGIN)))
		report(fcinfo, table->relid,
			   missing ? "missing trigger" : "disabled trigger",
			   psprintf("The trigger on \"%s\" that %s is %s.  %s",
						RelationGetRelationName(heap),
						truncate ? "closes versions at TRUNCATE" :
								   "feeds the destination",
						missing ? "missing" : "disabled",
						repair_advice(source)));
}

static void
check_triggers(FunctionCallInfo fcinfo, const Scd2Table *table, Oid source)
{
	ListCell *cell;

	foreach(cell, scd2_live_heaps(source, AccessShareLock))
	{
		Relation heap = table_open(lfirst_oid(cell), AccessShareLock);

		check_trigger(fcinfo, table, source, heap, false);
		check_trigger(fcinfo, table, source, heap, true);
		table_close(heap, NoLock);
	}
}

/* As the owner.  Whoever may read the destination will see these keys there. */
static void
check_rows(FunctionCallInfo fcinfo, const Scd2Table *table,
		   const Scd2Pair *pair)
{
	List *key = NIL;
	Scd2SavedRole saved;

	for (int i = 0; i < table->nkeys; i++)
	{
		AttrNumber attnum = table->keys[i].attnum;

		key = lappend(key, psprintf("%s, c%d",
									quote_literal_cstr(
										scd2_column_name(table, attnum)),
									attnum));
	}
	scd2_enter_role(table->owner, &saved);
	scd2_return_rows(
		fcinfo,
		psprintf(
			"SELECT '%u'::regclass, 'unrecorded change',"
			" jsonb_build_object(%s), format('The source has %%s.  %%s',"
			" CASE WHEN NOT in_source THEN 'no row for this active version'"
			" WHEN in_destination THEN 'other values than the active version'"
			" ELSE 'a row that has no active version' END, %s) FROM (%s) x"
			" ORDER BY 3",
			table->relid, scd2_concat(key, ", "),
			quote_literal_cstr(repair_advice(pair->source)),
			scd2_differences_sql(pair, table)));
	scd2_leave_role(&saved);
}

void
scd2_check_source(FunctionCallInfo fcinfo, const Scd2Table *table,
				  bool may_read)
{
	const Scd2Pair *pair = scd2_pair_of(table);
	Oid source = pair != NULL ? pair->source : scd2_lost_source(table->relid);
	Oid successor = scd2_swapped_in(table->relid);

	if (OidIsValid(successor) && successor != source)
		report(
			fcinfo, table->relid, "history left behind",
			psprintf(
				"%s has taken the place of its source, and is not recorded.  Run SELECT scd2_enable(%s, destination => %s), or rename the destination.",
				scd2_qualified_name(successor),
				quote_literal_cstr(scd2_qualified_name(successor)),
				quote_literal_cstr(
					get_namespace_name(get_rel_namespace(table->relid)))));
	if (OidIsValid(source))
		check_triggers(fcinfo, table, source);
	if (pair == NULL)
		return;

	if (!OidIsValid(pair->key_index))
		report(
			fcinfo, table->relid, "not recording",
			psprintf("Its source has lost its key.  Make (%s) unique and NOT "
					 "NULL again, or call scd2_enable() with another key.",
					 scd2_quoted_names(scd2_key_columns(table))));
	else if (table->settings.stopped)
		report(fcinfo, table->relid, "not recording",
			   psprintf("It could not follow a change to its source.  %s",
						repair_advice(source)));
	else if (pair->damage != NULL)
		report(fcinfo, table->relid, "needs repair",
			   psprintf("%s  %s", pair->damage, repair_advice(source)));
	else if (may_read)
		check_rows(fcinfo, table, pair);
}

bool
scd2_check_lone_source(FunctionCallInfo fcinfo, Oid relid)
{
	const Scd2Pair *pair;

	LockRelationOid(relid, AccessShareLock);
	pair = scd2_is_source(relid) ? scd2_pair_lookup(relid) : NULL;
	if (pair == NULL || OidIsValid(pair->destination))
		return false;
	report(
		fcinfo, relid, "missing destination",
		psprintf("%s is missing, or is another table's.  Restore it, or call "
				 "scd2_enable() with \"destination\" to start a history, or "
				 "scd2_disable() to keep none.",
				 pair->named));
	return true;
}

Oid
scd2_table_to_check(Oid relid)
{
	Oid destination;
	Scd2Link link;

	if (scd2_link_of_table(relid, &link))
		return relid;
	destination = scd2_is_source(relid) ? scd2_destination_of(relid) :
										  scd2_lost_destination(relid);
	return OidIsValid(destination) ? destination : relid;
}
