/*
 * side_table.c
 *		Private tables that scd2 keeps beside a history-mode table.
 *
 * A side table is an ordinary table with the same schema and owner, so that a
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

/* Is this kind a trigger's one argument?  NULL stands for any kind. */
static bool
names_kind(HeapTuple trigger, TupleDesc desc, const char *kind)
{
	bool isnull;
	bytea *args = DatumGetByteaPP(
		heap_getattr(trigger, Anum_pg_trigger_tgargs, desc, &isnull));

	return ((Form_pg_trigger) GETSTRUCT(trigger))->tgnargs == 1 &&
		   (kind == NULL || strcmp(VARDATA_ANY(args), kind) == 0);
}

/* Return the side table that this trigger links to the table, or InvalidOid. */
static Oid
linked_side_table(Oid trigger, Oid relid, const char *kind)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	Oid guard = scd2_extension_function(SCD2_SIDE_TABLE_GUARD);
	Oid side = InvalidOid;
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
			side = form->tgrelid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return side;
}

/*
 * Return a table's side tables, of one kind or, given NULL, of all.  Anyone can
 * declare a trigger FROM a table, so the owners must agree.
 */
static List *
find_side_tables(Oid relid, const char *kind)
{
	List *triggers = scd2_dependent_triggers(RelationRelationId, relid);
	Oid owner = scd2_relation_owner(relid);
	List *found = NIL;
	ListCell *cell;

	foreach(cell, triggers)
	{
		Oid side = linked_side_table(lfirst_oid(cell), relid, kind);

		if (OidIsValid(side) && scd2_relation_owner(side) == owner)
			found = list_append_unique_oid(found, side);
	}
	return found;
}

Oid
scd2_side_table(Oid relid, const char *kind)
{
	List *found = find_side_tables(relid, kind);

	return found == NIL ? InvalidOid : linitial_oid(found);
}

List *
scd2_side_tables(Oid relid)
{
	return find_side_tables(relid, NULL);
}

/*
 * The triggers of a side table: refuse every write but its owner's, whatever a
 * grant on all of a schema's tables has allowed.
 */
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
