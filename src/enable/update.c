/*
 * update.c
 *		The part of ALTER EXTENSION scd2 UPDATE that reaches users' tables.
 *
 * It locks each table's generated views, and stops the table's writers but not
 * its readers.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "commands/trigger.h"
#include "schema/archive.h"
#include "schema/lock.h"
#include "schema/triggers.h"
#include "schema/views.h"
#include "storage/lmgr.h"

/* A table that needs repair is left for that, which does the same. */
static void
regenerate(Oid relid)
{
	Scd2Table *table;
	char mode;

	scd2_lock_views(relid);
	LockRelationOid(relid, ShareRowExclusiveLock);
	table = scd2_table_lookup(relid);
	if (table != NULL &&
		scd2_trigger_name(relid, SCD2_RECORD_TRIGGER, &mode) != NULL &&
		mode != TRIGGER_DISABLED)
	{
		scd2_keep_watching(relid);
		scd2_keep_watching(table->link.archive);
	}
	if (table != NULL && table->damage == NULL)
		scd2_follow_key_collation(table);
	if (table != NULL && table->damage == NULL &&
		OidIsValid(scd2_generated_view(relid, SCD2_CURRENT_SUFFIX)) &&
		OidIsValid(scd2_generated_view(relid, SCD2_HISTORY_SUFFIX)))
		scd2_generate_objects(table);
}

PG_FUNCTION_INFO_V1(scd2_regenerate_all);

/* Replace every table's generated objects in place, with this release's. */
Datum
scd2_regenerate_all(PG_FUNCTION_ARGS)
{
	bool was_creating = creating_extension;

	PG_TRY();
	{
		ListCell *cell;

		/* Or they, and their grants, would count as the extension's own. */
		creating_extension = false;
		foreach(cell, scd2_all_links())
			regenerate(((Scd2Link *) lfirst(cell))->live);
	}
	PG_FINALLY();
	{
		creating_extension = was_creating;
	}
	PG_END_TRY();
	PG_RETURN_VOID();
}
