/*
 * repair.c
 *		scd2_repair(): putting back what a history-mode table has lost.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "enable/destination.h"
#include "enable/eligible.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "schema/relocate.h"
#include "schema/repair.h"
#include "schema/system_columns.h"
#include "schema/triggers.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "util/arguments.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "write/write.h"

/*
 * Work out the settings from the system columns of a table that has no archive.
 * Returns false if it has no such columns.
 */
static bool
infer_from_live(Oid live, Scd2Settings *settings)
{
	List *prefix = scd2_catalog(
		"SELECT left(s.attname, -6) FROM pg_attribute s JOIN pg_attribute y"
		" ON y.attrelid = s.attrelid AND y.attname = left(s.attname, -6) || '_synced'"
		" WHERE s.attrelid = %u AND s.attname ~ '._start$' ORDER BY s.attnum DESC",
		live);

	if (prefix == NIL)
		return false;
	*settings = scd2_default_settings();
	settings->prefix = linitial(prefix);
	scd2_infer_optional_columns(live, settings);
	settings->beginning = scd2_current_time(live);
	return true;
}

static bool
has_stamp_trigger(Oid relid)
{
	Relation rel = relation_open(relid, NoLock);
	bool found = scd2_find_trigger(rel, SCD2_STAMP_TRIGGER) != NULL;

	relation_close(rel, NoLock);
	return found;
}

/*
 * Make the link again, for a table that has lost it or was restored without its
 * archive.  The settings were in the link, so only those that show in the
 * columns come back.
 */
static void
relink(Oid live)
{
	Oid archive = scd2_detached_archive(live);
	Scd2Settings settings;
	List *key;

	if (OidIsValid(archive) && scd2_infer_settings(archive, &settings, &key))
	{
		/* Nothing says when the link went, so any change may be missing. */
		settings.unrecorded_to = GetCurrentTimestamp();
	}
	else
	{
		if (!infer_from_live(live, &settings))
			return;
		scd2_check_eligible(live);
		archive = scd2_create_archive(live, &settings,
									  scd2_presumed_key(live, &settings));
	}
	settings.split = !has_superclass(archive);
	scd2_create_link(live, archive, &settings);
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("the history settings of table \"%s\" were lost",
				   get_rel_name(live)),
			errdetail("It now has the %s layout, and records every column.",
					  settings.split ? "split" : "inline"),
			errhint("Call scd2_enable() with the settings that it had."));
}

/*
 * Has <t>_history a column that the table lacks?  It must then be dropped, as a
 * view can only gain columns in place.
 */
static bool
views_are_stale(Oid relid)
{
	return scd2_catalog(
			   "SELECT attname FROM (SELECT attname, atttypid, atttypmod"
			   " FROM pg_attribute WHERE attrelid = %u EXCEPT"
			   " SELECT attname, atttypid, atttypmod"
			   " FROM pg_attribute WHERE attrelid = %u) x",
			   scd2_generated_view(relid, SCD2_HISTORY_SUFFIX), relid) != NIL;
}

/*
 * Put back the link, the archive's columns, keys, triggers, views and grants.
 */
static void
repair_table(Oid relid)
{
	Scd2Link link;

	scd2_lock_owned(relid);
	if (!scd2_link_of_table(relid, &link) && scd2_root_of(relid) == relid &&
		has_stamp_trigger(relid))
		relink(relid);

	link = scd2_table_open_damaged(relid, NoLock)->link;
	scd2_require_same_owner(&link);
	scd2_lock_history(link.live, SCD2_LOCK_HEAPS);
	scd2_relocate(&link, NIL, NULL);

	if (views_are_stale(relid))
		scd2_drop_objects(relid, DROP_RESTRICT);
	scd2_complete_table(&link);
}

/*
 * Given either table of a pair, lock and return the source, with its row
 * trigger put back if need be.  InvalidOid for any other table.
 */
static Oid
find_source(Oid relid)
{
	Oid source = scd2_source_or_self(relid);
	Oid destination;

	if (scd2_is_source(source))
		return scd2_lock_source(source);

	source = scd2_lost_source(relid);
	destination = OidIsValid(source) ? relid : scd2_lost_destination(relid);
	if (!OidIsValid(destination))
		return InvalidOid;
	source = scd2_lock_source(OidIsValid(source) ? source : relid);
	scd2_check_recordable(source, ShareRowExclusiveLock);
	LockRelationOid(destination, AccessShareLock);
	scd2_attach_source(source, destination);
	return source;
}

PG_FUNCTION_INFO_V1(scd2_repair);

Datum
scd2_repair(PG_FUNCTION_ARGS)
{
	Oid source;

	scd2_require_arg(fcinfo, 0, "tbl");
	source = find_source(PG_GETARG_OID(0));
	if (OidIsValid(source))
	{
		repair_table(scd2_table_open_damaged(source, NoLock)->relid);
		scd2_repair_source(source);
	}
	else
		repair_table(PG_GETARG_OID(0));
	PG_RETURN_VOID();
}
