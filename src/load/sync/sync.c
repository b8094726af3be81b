/*
 * sync.c
 *		scd2_sync(): record how a source differs from a history-mode table.
 *
 * Locks: the load's claim, then ExclusiveLock on the target, so that what was
 * compared is what gets written over.  Readers wait only if the schema changes.
 * A dry run takes neither, and writes nothing at all.
 *
 * Role: everything runs as the caller, who must own the target, and under the
 * caller's search_path, which users' triggers may need.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "load/call.h"
#include "load/sync/sync.h"
#include "util/names.h"
#include "write/write.h"

PG_FUNCTION_INFO_V1(scd2_sync);

static void
add_message(Scd2Load *load, char *phrase)
{
	load->message = load->message ? psprintf("%s; %s", load->message, phrase) :
									phrase;
}

/* Why the load's deletes look like an accident, or NULL. */
static char *
suspect_deletes(const Scd2Sync *sync)
{
	const Scd2Diff *diff = &sync->diff;
	double allowed = sync->request.max_delete_ratio;

	if (diff->counts.deleted == 0 || allowed == 1)
		return NULL;
	if (diff->source_rows == 0)
		return psprintf("source \"%s\" is empty", sync->source->name);
	if (allowed >= 0 &&
		(double) diff->counts.deleted / (double) diff->target_rows > allowed)
		return psprintf("source \"%s\" lacks more rows than max_delete_ratio "
						"allows",
						sync->source->name);
	return NULL;
}

/*
 * Refuse a load whose deletes look like an accident.  A dry run is how one
 * learns the counts, so it only gets the status Failed.
 */
static void
guard_deletes(Scd2Sync *sync)
{
	char *reason = suspect_deletes(sync);

	if (reason == NULL)
		return;
	if (!sync->request.dry_run)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg_internal("%s", reason),
				errdetail("The load would delete %lld of the %lld active rows "
						  "of table \"%s\".",
						  (long long) sync->diff.counts.deleted,
						  (long long) sync->diff.target_rows,
						  sync->table->name),
				errhint("Pass max_delete_ratio => 1 to allow it, or "
						"hard_deletes => 'ignore' for a partial extract."));
	sync->load->status = SCD2_LOAD_FAILED;
	add_message(sync->load, reason);
}

/* Make the view in which each delete is a version, unless it is there. */
static void
keep_dbt_view(const Scd2Table *table)
{
	if (table->settings.dbt_view == NULL ||
		strcmp(table->settings.dbt_view, "new_record") != 0)
		scd2_sql("SELECT %s('%u'::pg_catalog.regclass, 'dbt'::pg_catalog.text,"
				 " 'new_record'::pg_catalog.text)",
				 scd2_extension_object("scd2_compat_view"), table->relid);
}

/* Write the differences, and note the extract for the log. */
static void
write_changes(Scd2Sync *sync)
{
	Scd2Load *load = sync->load;
	int64 skipped = sync->diff.counts.skipped;

	scd2_sync_set_beginning(sync);
	scd2_sync_write(sync);
	if (sync->restating)
		scd2_sync_restate(sync);
	if (sync->request.hard_deletes == SCD2_DELETES_NEW_RECORD)
		keep_dbt_view(sync->table);

	load->at = sync->supplied ? sync->time :
								scd2_current_time(sync->table->relid);
	scd2_sync_follow_instant(sync);
	if (skipped > 0)
		ereport(WARNING,
				errmsg_plural("load of table \"%s\" skipped %lld row",
							  "load of table \"%s\" skipped %lld rows", skipped,
							  load->name, (long long) skipped),
				errhint("See scd2_audit_warning."));
}

static void
run_sync(void *arg)
{
	Scd2Sync *sync = arg;
	Scd2Load *load = sync->load;
	Scd2Diff *diff = &sync->diff;
	ListCell *cell;

	if (!OidIsValid(load->relid))
		add_message(load, SCD2_NEW_TABLE_MESSAGE);
	scd2_sync_prepare_target(sync);
	scd2_sync_place(sync);
	scd2_sync_compare(sync);

	foreach(cell, sync->schema_changes)
	{
		scd2_load_warn(load, SCD2_WARN_SCHEMA_CHANGE, lfirst(cell));
		add_message(load, lfirst(cell));
	}
	if (sync->restating && sync->until != SCD2_OPEN_END)
		add_message(load,
					psprintf("restated until %s", scd2_time_text(sync->until)));
	guard_deletes(sync);
	if (!sync->request.dry_run)
		write_changes(sync);

	load->rows = diff->counts.inserted + diff->counts.updated +
				 diff->counts.deleted;
	load->counts = diff->counts;
	scd2_sync_release(diff);
}

/* A name that is not on the search path is made where CREATE TABLE would. */
static Scd2Load *
begin_load(const char *target)
{
	RangeVar *name = makeRangeVarFromNameList(
		textToQualifiedNameList(cstring_to_text(target)));
	Oid relid = RangeVarGetRelid(name, NoLock, true);

	if (OidIsValid(relid))
		return scd2_load_begin("sync", relid);
	return scd2_load_begin_by_name("sync", RangeVarGetCreationNamespace(name),
								   name->relname);
}

Datum
scd2_sync(PG_FUNCTION_ARGS)
{
	Scd2Sync *sync = palloc0(sizeof(Scd2Sync));
	const Scd2SyncRequest *request = &sync->request;
	Scd2Load *load;

	sync->request = scd2_sync_read_request(fcinfo);
	if (!request->dry_run)
		PreventCommandIfReadOnly("scd2_sync()");
	sync->load = load = begin_load(request->target);
	load->time_zone = request->time_zone;
	load->match = request->match;
	load->partial = request->hard_deletes == SCD2_DELETES_IGNORE;

	if (request->dry_run || scd2_load_claim(load, false))
		scd2_load_run(load, run_sync, sync, request->log_errors);
	if (!request->dry_run)
		scd2_load_finish(load);
	return scd2_load_result(fcinfo, load);
}
