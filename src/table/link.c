/*
 * link.c
 *		Finding the trigger that ties a table to its archive.
 *
 * There is no registry.  The record trigger is a constraint trigger declared
 * FROM the archive, and pg_depend leads to it from the archive and from the
 * trigger function.  Nothing here takes a lock on a user's relation.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "table/recognize.h"
#include "table/table.h"
#include "util/depend.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

Oid
scd2_relation_owner(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* Return the root of a partition's tree, or else the relation itself. */
Oid
scd2_root_of(Oid relid)
{
	List *ancestors;

	if (!get_rel_relispartition(relid))
		return relid;
	ancestors = get_partition_ancestors(relid);
	return ancestors == NIL ? relid : llast_oid(ancestors);
}

/* Append the links among the triggers that have this value in this column. */
static List *
add_links(List *links, Oid index, AttrNumber column, Oid value)
{
	Oid function = scd2_trigger_function(SCD2_RECORD_TRIGGER);
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(value));
	scan = systable_beginscan(catalog, index, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_trigger form = (Form_pg_trigger) GETSTRUCT(tuple);
		Scd2Link *link;

		if (form->tgfoid != function || !OidIsValid(form->tgconstrrelid) ||
			OidIsValid(form->tgparentid))
			continue;
		link = palloc(sizeof(Scd2Link));
		link->trigger = form->oid;
		link->live = form->tgrelid;
		link->archive = form->tgconstrrelid;
		links = lappend(links, link);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return links;
}

List *
scd2_dependent_triggers(Oid classid, Oid objectid)
{
	List *triggers = NIL;
	ListCell *cell;

	foreach(cell, scd2_dependents_of(classid, objectid))
	{
		const ObjectAddress *object = lfirst(cell);

		if (object->classId == TriggerRelationId)
			triggers = lappend_oid(triggers, object->objectId);
	}
	return triggers;
}

/* Return the links among the triggers that depend on an object. */
static List *
links_depending_on(Oid classid, Oid objectid)
{
	List *triggers = scd2_dependent_triggers(classid, objectid);
	List *links = NIL;
	ListCell *cell;

	foreach(cell, triggers)
		links = add_links(links, TriggerOidIndexId, Anum_pg_trigger_oid,
						  lfirst_oid(cell));
	return links;
}

/*
 * Find the oldest of some links, of those to this archive if one is given.  The
 * oldest wins so that a trigger added by hand cannot take a table over.
 */
static bool
oldest_link(List *links, Oid archive, Scd2Link *result)
{
	const Scd2Link *oldest = NULL;
	ListCell *cell;

	foreach(cell, links)
	{
		const Scd2Link *link = lfirst(cell);

		if ((!OidIsValid(archive) || link->archive == archive) &&
			(oldest == NULL || link->trigger < oldest->trigger))
			oldest = link;
	}
	if (oldest != NULL)
		*result = *oldest;
	return oldest != NULL;
}

bool
scd2_may_have_triggers(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	bool result;

	if (!HeapTupleIsValid(tuple))
		return false;
	result = ((Form_pg_class) GETSTRUCT(tuple))->relhastriggers;
	ReleaseSysCache(tuple);
	return result;
}

bool
scd2_link_of_table(Oid relid, Scd2Link *link)
{
	return scd2_may_have_triggers(relid) &&
		   oldest_link(add_links(NIL, TriggerRelidNameIndexId,
								 Anum_pg_trigger_tgrelid, relid),
					   InvalidOid, link);
}

bool
scd2_link_of_archive(Oid relid, Scd2Link *link)
{
	return oldest_link(links_depending_on(RelationRelationId, relid), relid,
					   link);
}

List *
scd2_all_links(void)
{
	return links_depending_on(ProcedureRelationId,
							  scd2_trigger_function(SCD2_RECORD_TRIGGER));
}
