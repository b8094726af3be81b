/*
 * shards.c
 *		Finding the history of a sharded table.
 *
 * The link is a statement trigger on <t>_history, with the settings as its
 * arguments.  It cannot be a constraint trigger, which foreign partitions do
 * not allow, so its WHEN clause names the sharded table.  That too follows a
 * rename, survives a dump and shows in pg_depend.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "foreign/foreign.h"
#include "table/shards.h"
#include "table/table.h"
#include "util/names.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/*
 * Fill in a link from the relations that its trigger depends on.  They must
 * have one owner, or anybody could supply the history of another's table.
 */
static bool
read_link(Oid trigger, Scd2Link *link)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	*link = (Scd2Link){.trigger = trigger};
	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(TriggerRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(trigger));
	scan = systable_beginscan(catalog, DependDependerIndexId, true, NULL, 2,
							  keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend form = (Form_pg_depend) GETSTRUCT(tuple);

		if (form->refclassid != RelationRelationId ||
			get_rel_relkind(form->refobjid) != RELKIND_PARTITIONED_TABLE)
			continue;
		if (form->deptype == DEPENDENCY_AUTO)
			link->archive = form->refobjid;
		else
			link->live = form->refobjid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return OidIsValid(link->live) && OidIsValid(link->archive) &&
		   link->live != link->archive &&
		   scd2_relation_owner(link->live) ==
			   scd2_relation_owner(link->archive);
}

List *
scd2_all_shard_links(void)
{
	Oid function = scd2_extension_function(SCD2_SHARDS_FUNCTION);
	List *links = NIL;
	ListCell *cell;

	if (!OidIsValid(function))
		return NIL;
	foreach(cell, scd2_dependent_triggers(ProcedureRelationId, function))
	{
		Scd2Link *link = palloc(sizeof(Scd2Link));

		if (read_link(lfirst_oid(cell), link))
			links = lappend(links, link);
	}
	return links;
}

bool
scd2_link_of_shards(Oid relid, Scd2Link *link)
{
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return false;
	foreach(cell, scd2_all_shard_links())
	{
		*link = *(Scd2Link *) lfirst(cell);
		if (link->live == relid || link->archive == relid)
			return true;
	}
	return false;
}

char *
scd2_shard_description(Oid partition)
{
	return psprintf(
		"shard on server \"%s\"",
		GetForeignServer(GetForeignTable(partition)->serverid)->servername);
}

PG_FUNCTION_INFO_V1(scd2_guard_shards);

/* The link's trigger, which fires before any statement that writes. */
Datum
scd2_guard_shards(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("function \"%s\" was not called by trigger manager",
					   SCD2_SHARDS_FUNCTION));
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot change the versions in \"%s\"",
				   RelationGetRelationName(
					   ((TriggerData *) fcinfo->context)->tg_relation)),
			errhint("Write to the sharded table itself."));
}
