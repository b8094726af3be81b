/*
 * disable.c
 *		scd2_disable(): giving a table its old shape back.
 *
 * The archive stays behind as an ordinary table that holds every version, the
 * last ones closed at this time.
 */
#include "postgres.h"

#include "enable/disable.h"
#include "enable/shards.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/constraints.h"
#include "schema/dependents.h"
#include "schema/destination.h"
#include "schema/feed_events.h"
#include "schema/generated.h"
#include "schema/repair.h"
#include "schema/replaced.h"
#include "schema/system_columns.h"
#include "schema/triggers.h"
#include "util/arguments.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/forward.h"
#include "write/write.h"

void
scd2_refuse_if_protected(const Scd2Link *link)
{
	if (scd2_read_settings(link).protect)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("the history of table \"%s\" is protected",
				   get_rel_name(link->live)),
			errhint("To let it go, first run SELECT scd2_enable(%s, protect => "
					"false).",
					quote_literal_cstr(scd2_qualified_name(link->live))));
}

/* Take the system columns off a table, and undo what being inline changed. */
void
scd2_restore_shape(Oid relid, Scd2Settings had, DropBehavior behavior)
{
	scd2_drop_sys_columns(relid, &had, NULL, behavior);
	if (had.split)
		return;
	scd2_restore_constraints(relid, &had);
	scd2_restore_readers(relid, &had);
}

/*
 * Take a table out of history mode.  Its versions are closed and stay in the
 * archive, unless drop_history is set.  "behavior" is for users' objects that
 * depend on the views or the system columns.
 */
void
scd2_disable_table(Oid relid, bool drop_history, DropBehavior behavior)
{
	Scd2Table *table = scd2_table_open_damaged(relid, NoLock);
	Scd2Link link = table->link;

	scd2_require_same_owner(&link);
	scd2_lock_history(link.live, SCD2_LOCK_HEAPS);
	if (drop_history)
		scd2_refuse_if_protected(&link);
	else
	{
		scd2_close_tree(relid, false);
		scd2_restamp_archive(table);
	}

	scd2_drop_objects(relid, behavior);
	scd2_drop_feed_table(relid);
	scd2_drop_triggers(&link);
	scd2_detach_archive(&link);
	scd2_note_horizon(link.archive, table->settings.horizon);
	scd2_restore_shape(relid, table->settings, behavior);

	if (drop_history)
	{
		scd2_drop_replaced(relid);
		scd2_drop_archive(link.archive, behavior);
	}
	else
		ereport(NOTICE,
				errmsg("table \"%s\" has left history mode", table->name),
				errdetail("Its versions stay in \"%s\".",
						  get_rel_name(link.archive)));
}

void
scd2_refuse_if_source_protected(Oid source)
{
	Scd2Link link;

	if (scd2_link_of_table(scd2_destination_of(source), &link))
		scd2_refuse_if_protected(&link);
}

void
scd2_drop_destination(Oid destination)
{
	scd2_lock_history(destination, SCD2_LOCK_HEAPS);
	scd2_disable_table(destination, true, DROP_RESTRICT);
	scd2_ddl_on(destination, "DROP TABLE %s", scd2_qualified_name(destination));
}

/* The destination stays in history mode, with no active row. */
void
scd2_disable_source(Oid source, bool drop_history)
{
	Oid destination = scd2_destination_of(source);

	scd2_drop_source_triggers(source);
	if (!OidIsValid(destination))
		return;
	if (drop_history)
	{
		scd2_drop_destination(destination);
		return;
	}
	scd2_empty_destination(destination, false);
	scd2_forget_source(destination);
	ereport(NOTICE,
			errmsg("table \"%s\" has left history mode", get_rel_name(source)),
			errdetail("Its versions stay in %s.",
					  scd2_qualified_name(destination)));
}

PG_FUNCTION_INFO_V1(scd2_disable);

Datum
scd2_disable(PG_FUNCTION_ARGS)
{
	Oid relid;
	bool drop_history;

	scd2_require_arg(fcinfo, 0, "tbl");
	scd2_require_arg(fcinfo, 1, "drop_history");
	relid = scd2_source_or_self(PG_GETARG_OID(0));
	drop_history = PG_GETARG_BOOL(1);

	scd2_lock_owned(relid);
	if (scd2_disable_shards(relid, drop_history))
		PG_RETURN_VOID();
	if (scd2_is_source(relid))
		scd2_disable_source(relid, drop_history);
	else if (drop_history &&
			 scd2_is_destination(scd2_table_open_damaged(relid, NoLock)))
		scd2_drop_destination(relid);
	else
		scd2_disable_table(relid, drop_history, DROP_RESTRICT);
	PG_RETURN_VOID();
}
