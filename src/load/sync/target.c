/*
 * target.c
 *		Locking the table of a sync, and creating or altering it to fit.
 *
 * Where the table is a destination, it is its source that is altered.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "load/sync/sync.h"
#include "schema/lock.h"
#include "table/recognize.h"
#include "util/names.h"

/*
 * Refuse a table that was altered after the transaction's snapshot was taken.
 * If it was rewritten or truncated, the snapshot finds it empty, and every row
 * of the source would look new.
 */
static void
require_visible_heaps(const Scd2Table *table)
{
	ListCell *cell;

	if (!IsolationUsesXactSnapshot())
		return;
	foreach(cell, scd2_live_heaps(table->relid, AccessShareLock))
	{
		HeapTuple tuple =
			SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));
		TransactionId xmin = HeapTupleHeaderGetXmin(tuple->t_data);

		if (!TransactionIdIsCurrentTransactionId(xmin) &&
			XidInMVCCSnapshot(xmin, GetTransactionSnapshot()))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("table \"%s\" was altered after this transaction "
						   "began",
						   table->name),
					errhint("Retry the transaction."));
	}
}

static void
require_no_row_security(Oid relid)
{
	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot sync table \"%s\" while row security may hide "
					   "its rows",
					   get_rel_name(relid)),
				errhint("Load as a role with BYPASSRLS, or use ALTER TABLE NO "
						"FORCE ROW LEVEL SECURITY."));
}

/* Work out what is loaded into this table, or into a new one if it is NULL. */
static void
plan_load(Scd2Sync *sync, Scd2Table *table)
{
	sync->table = table;
	sync->pair = table ? scd2_pair_of(table) : NULL;
	sync->settings = table ? table->settings : scd2_default_settings();
	if (table != NULL)
	{
		require_visible_heaps(table);
		require_no_row_security(table->relid);
		require_no_row_security(scd2_written_table(table));
	}
	scd2_sync_pair_columns(sync);
	scd2_sync_choose_roles(sync);

	if (sync->schema_changes != NIL &&
		sync->request.on_schema_change == SCD2_SCHEMA_FAIL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("source \"%s\" does not have the columns of table \"%s\"",
				   sync->source->name, sync->load->name),
			errdetail("Differences: %s.",
					  scd2_concat(sync->schema_changes, "; ")),
			errhint("Alter the table, or pass on_schema_change => "
					"'follow'."));
}

static char *
column_type_sql(const Scd2Sync *sync, const Scd2SyncColumn *column)
{
	/* A key may be compared under its index's collation, but keeps its own. */
	Oid collation =
		column->widened ?
			TupleDescAttr(sync->table->desc, column->attnum - 1)->attcollation :
			column->collation;

	return psprintf("%s%s",
					scd2_qualified_type(column->type.oid, column->type.typmod),
					scd2_collate_clause(collation));
}

/* Create the table in history mode, and return its OID. */
static Oid
create_target(const Scd2Sync *sync)
{
	const Scd2Load *load = sync->load;
	char *name =
		quote_qualified_identifier(get_namespace_name_or_temp(load->schema),
								   load->name);
	List *elements = NIL;
	List *options = list_make1("protect => true");
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);

		elements = lappend(elements,
						   psprintf("%s %s", quote_identifier(column->name),
									column_type_sql(sync, column)));
	}
	if (sync->key != NIL)
		elements = lappend(elements, psprintf("PRIMARY KEY (%s)",
											  scd2_quoted_names(
												  scd2_sync_names(sync->key))));
	scd2_sql("CREATE TABLE %s (%s)", name, scd2_concat(elements, ", "));

	if (sync->updated_at != NULL)
		options = lappend(options,
						  psprintf("updated_at => %s::pg_catalog.name",
								   quote_literal_cstr(sync->updated_at->name)));
	if (load->time_zone != NULL)
		options = lappend(options,
						  psprintf("time_zone => %s::pg_catalog.text",
								   quote_literal_cstr(load->time_zone)));
	scd2_sql("SELECT %s(%s::pg_catalog.regclass, %s)",
			 scd2_extension_object("scd2_enable"), quote_literal_cstr(name),
			 scd2_concat(options, ", "));
	return get_relname_relid(load->name, load->schema);
}

/* The subcommands of the ALTER TABLE that makes the table fit the source. */
static List *
alterations(const Scd2Sync *sync)
{
	List *actions = NIL;
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);

		if (column->attnum == 0 || column->widened)
			actions = lappend(actions,
							  psprintf("%s COLUMN %s %s%s",
									   column->widened ? "ALTER" : "ADD",
									   quote_identifier(column->name),
									   column->widened ? "TYPE " : "",
									   column_type_sql(sync, column)));
	}
	return actions;
}

/* Open a table as a reader would, but its source first, as DDL locks them. */
static Scd2Table *
open_to_read(Oid relid)
{
	Oid source = scd2_source_of(relid);

	if (OidIsValid(source))
		LockRelationOid(source, AccessShareLock);
	return scd2_table_open_owned(relid, AccessShareLock);
}

/*
 * Lock an existing table and alter it, in one statement so that it is rewritten
 * once at most.  The lock for that is taken first: if we held the load's lock
 * while we waited for a reader, that reader could not go on to write.
 */
static void
fit_target(Scd2Sync *sync, Oid relid)
{
	List *actions;
	List *schema_changes;

	if (alterations(sync) != NIL)
		scd2_lock_owned(scd2_written_table(sync->table));
	plan_load(sync, scd2_load_lock(relid));
	actions = alterations(sync);
	if (actions == NIL)
		return;

	schema_changes = sync->schema_changes;
	scd2_sql("ALTER TABLE %s %s",
			 scd2_qualified_name(scd2_written_table(sync->table)),
			 scd2_concat(actions, ", "));
	plan_load(sync, scd2_table_open(relid, NoLock));
	sync->schema_changes = schema_changes;
}

void
scd2_sync_prepare_target(Scd2Sync *sync)
{
	Oid relid = sync->load->relid;

	scd2_load_progress(sync->load, "preparing the table", -1);
	plan_load(sync, OidIsValid(relid) ? open_to_read(relid) : NULL);
	if (sync->request.dry_run)
		return;
	if (OidIsValid(relid))
		fit_target(sync, relid);
	else
		plan_load(sync, scd2_load_lock(create_target(sync)));
}
