/*
 * repair.c
 *		Bringing everything that scd2 keeps for a table into step with it.
 *
 * scd2_follow_table() runs after DDL.  It does not put back triggers or
 * indexes: during a restore they are missing only because their turn has not
 * come.  scd2_complete_table() does, for a user who asks.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "enable/eligible.h"
#include "miscadmin.h"
#include "schema/archive.h"
#include "schema/archive_columns.h"
#include "schema/command.h"
#include "schema/constraints.h"
#include "schema/policies.h"
#include "schema/relocate.h"
#include "schema/repair.h"
#include "schema/system_columns.h"
#include "schema/triggers.h"
#include "schema/views.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/write.h"

/* Nobody may queue for this lock on another's table. */
void
scd2_lock_owned(Oid relid)
{
	PreventCommandIfReadOnly("ALTER TABLE");
	scd2_require_owner(relid);
	LockRelationOid(relid, AccessExclusiveLock);
	scd2_require_owner(relid);
}

/* Always the table first, as its writers do. */
void
scd2_lock_both(const Scd2Link *link)
{
	LockRelationOid(link->live, AccessExclusiveLock);
	(void) scd2_live_heaps(link->live, AccessExclusiveLock);
	LockRelationOid(link->archive, AccessExclusiveLock);
}

void
scd2_follow_table(const Scd2Link *link)
{
	Scd2Settings settings = scd2_read_settings(link);

	scd2_detach_archive(link);
	scd2_mirror_columns(link);
	scd2_mirror_constraints(link, &settings);
	if (!settings.split)
		scd2_attach_archive(link);
	scd2_mirror_policies(link);
}

/* With the archive's key gone, the table's own is the only evidence left. */
static List *
presumed_key(Oid live, const Scd2Settings *settings)
{
	List *key = settings->keyless ?
					list_make1(scd2_sys_name(settings, SCD2_ID)) :
					scd2_primary_key_of(live);

	if (key == NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot tell the key of table \"%s\"", get_rel_name(live)),
			errhint("Give the table a primary key, or give its archive one: "
					"the key's columns and then %s.",
					scd2_sys_name(settings, SCD2_START)));
	return key;
}

static void
restore_keys(const Scd2Link *link, const Scd2Settings *settings)
{
	List *key = scd2_primary_key_of(link->archive);
	Relation live;
	bool indexed;

	if (key == NIL)
	{
		ListCell *cell;

		/* As the owner, so that adding the key has nothing left to check. */
		key = presumed_key(link->live, settings);
		foreach(cell, key)
			scd2_alter(link->archive,
					   "ALTER %s SET NOT NULL, ALTER %s SET NOT NULL",
					   quote_identifier(lfirst(cell)),
					   scd2_quoted_sys_name(settings, SCD2_START));
		scd2_add_archive_key(link->archive, settings, key);
	}
	else
		key = list_delete_last(key);

	live = table_open(link->live, NoLock);
	indexed = key == NIL || OidIsValid(scd2_find_key_index(live, key));
	table_close(live, NoLock);
	if (!indexed)
	{
		scd2_ddl(SCD2_SYSTEM_ROLE, "CREATE UNIQUE INDEX ON %s (%s)",
				 scd2_qualified_name(link->live), scd2_quoted_names(key));
		scd2_check_key(link->live, key);
	}
}

Scd2Table *
scd2_complete_table(const Scd2Link *link)
{
	Scd2Settings settings = scd2_read_settings(link);

	scd2_follow_table(link);
	restore_keys(link, &settings);
	scd2_create_triggers(link, &settings);
	scd2_generate_objects(scd2_table_open(link->live, NoLock));
	return scd2_table_open(link->live, NoLock);
}

/* The settings that the system columns of a table without an archive imply. */
static bool
infer_from_live(Oid live, Scd2Settings *settings)
{
	List *prefix = scd2_query(
		SCD2_SYSTEM_ROLE,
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
 * For a table whose link was dropped, or that was restored without its
 * archive.  The settings were in the link, so only what shows can be had back.
 */
static void
relink(Oid live)
{
	Oid archive = scd2_detached_archive(live);
	Scd2Settings settings;
	List *key;

	if (!OidIsValid(archive) || !scd2_infer_settings(archive, &settings, &key))
	{
		if (!infer_from_live(live, &settings))
			return;
		scd2_check_eligible(live);
		archive = scd2_create_archive(live, &settings,
									  presumed_key(live, &settings));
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

/* A view can be given more columns in place, but not other ones. */
static bool
views_are_stale(Oid relid)
{
	return scd2_query(SCD2_SYSTEM_ROLE,
					  "SELECT attname FROM (SELECT attname, atttypid, atttypmod"
					  " FROM pg_attribute WHERE attrelid = %u EXCEPT"
					  " SELECT attname, atttypid, atttypmod"
					  " FROM pg_attribute WHERE attrelid = %u) x",
					  scd2_generated_view(relid, SCD2_HISTORY_SUFFIX),
					  relid) != NIL;
}

PG_FUNCTION_INFO_V1(scd2_repair);

Datum
scd2_repair(PG_FUNCTION_ARGS)
{
	Oid relid;
	Scd2Link link;
	List *grants = NIL;

	scd2_require_arg(fcinfo, 0, "tbl");
	relid = PG_GETARG_OID(0);
	scd2_lock_owned(relid);
	if (!scd2_link_of_table(relid, &link) && scd2_root_of(relid) == relid &&
		has_stamp_trigger(relid))
		relink(relid);

	link = scd2_table_open_damaged(relid, NoLock)->link;
	scd2_require_same_owner(&link);
	scd2_lock_both(&link);
	scd2_relocate(&link, NIL, NULL);

	if (views_are_stale(relid))
		grants = scd2_drop_objects(relid, DROP_RESTRICT);
	scd2_complete_table(&link);
	scd2_restore_grants(grants);
	PG_RETURN_VOID();
}
