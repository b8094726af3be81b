/*
 * side_table.c
 *		Private tables that scd2 keeps beside a history-mode table.
 *
 * A companion is an ordinary table with the same schema and owner, so that a
 * dump of the schema carries it.  A constraint trigger on it, declared FROM
 * the live table, links the two, names the kind, and keeps other roles from
 * writing.  Creating that trigger takes no lock that would stop a writer.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "table/side_table.h"
#include "util/names.h"

PG_FUNCTION_INFO_V1(scd2_guard_companion);

static bool
names_kind(HeapTuple trigger, TupleDesc desc, const char *kind)
{
	bool isnull;
	bytea *args = DatumGetByteaPP(
		heap_getattr(trigger, Anum_pg_trigger_tgargs, desc, &isnull));

	return ((Form_pg_trigger) GETSTRUCT(trigger))->tgnargs == 1 &&
		   (kind == NULL || strcmp(VARDATA_ANY(args), kind) == 0);
}

/* The companion that this trigger links to the table, or InvalidOid. */
static Oid
linked_side_table(Oid trigger, Oid relid, const char *kind)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	Oid guard = scd2_extension_function(SCD2_SIDE_TABLE_GUARD);
	Oid companion = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(trigger));
	scan = systable_beginscan(catalog, TriggerOidIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
	{
		Form_pg_trigger form = (Form_pg_trigger) GETSTRUCT(tuple);

		if (form->tgfoid == guard && form->tgconstrrelid == relid &&
			names_kind(tuple, RelationGetDescr(catalog), kind))
			companion = form->tgrelid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return companion;
}

/* Anyone can declare a trigger FROM a table, so the owners must agree. */
static List *
find_side_tables(Oid relid, const char *kind)
{
	List *triggers = scd2_dependent_triggers(RelationRelationId, relid);
	Oid owner = scd2_relation_owner(relid);
	List *companions = NIL;
	ListCell *cell;

	foreach(cell, triggers)
	{
		Oid companion = linked_side_table(lfirst_oid(cell), relid, kind);

		if (OidIsValid(companion) && scd2_relation_owner(companion) == owner)
			companions = list_append_unique_oid(companions, companion);
	}
	return companions;
}

Oid
scd2_side_table(Oid relid, const char *kind)
{
	List *companions = find_side_tables(relid, kind);

	return companions == NIL ? InvalidOid : linitial_oid(companions);
}

List *
scd2_side_tables(Oid relid)
{
	return find_side_tables(relid, NULL);
}

/* A grant on all of a schema's tables must not let anyone edit a companion. */
Datum
scd2_guard_companion(PG_FUNCTION_ARGS)
{
	Relation rel;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("function \"%s\" was not called by trigger manager",
					   SCD2_SIDE_TABLE_GUARD));

	rel = ((TriggerData *) fcinfo->context)->tg_relation;
	if (!object_ownercheck(RelationRelationId, RelationGetRelid(rel),
						   GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE,
					   RelationGetRelationName(rel));
	return PointerGetDatum(NULL);
}
