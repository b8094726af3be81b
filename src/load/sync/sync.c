/*
 * sync.c
 *		scd2_sync(): record how a source differs from a history-mode table.
 *
 * Locks: the load's claim, then ExclusiveLock on the target, so that
 * what was compared is what gets written over.  Readers wait only if the
 * schema changes.  A dry run takes neither, and writes nothing at all.
 *
 * Role: everything runs as the caller, who must own the target, and under the
 * caller's search_path, which users' triggers may need.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "compat.h"
#include "load/call.h"
#include "load/sync/sync.h"
#include "miscadmin.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"
#include "write/write.h"

enum
{
	ARG_TARGET,
	ARG_SOURCE,
	ARG_KEY,
	ARG_UPDATED_AT,
	ARG_CHECK_COLUMNS,
	ARG_HARD_DELETES,
	ARG_AT,
	ARG_MAX_DELETE_RATIO,
	ARG_ON_SCHEMA_CHANGE,
	ARG_DRY_RUN,
	ARG_ON_ERROR,
};

static const char *const hard_deletes_words[] = {"invalidate", "ignore",
												 "new_record", NULL};
static const char *const schema_change_words[] = {"follow", "fail", "ignore",
												  NULL};

static char *
joined(const List *phrases)
{
	StringInfo text = makeStringInfo();
	ListCell *cell;

	foreach(cell, phrases)
		appendStringInfo(text, "%s%s", text->len > 0 ? "; " : "",
						 (const char *) lfirst(cell));
	return text->data;
}

static void
add_message(Scd2Load *load, char *phrase)
{
	load->message = load->message ? psprintf("%s; %s", load->message, phrase) :
									phrase;
}

/*
 * To a snapshot from before a table was rewritten or truncated, it is empty,
 * and every row of the source would look new.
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
open_target(Scd2Sync *sync, Oid relid)
{
	sync->table = sync->dry_run ?
					  scd2_table_open_owned(relid, AccessShareLock) :
					  scd2_load_lock(relid);
	require_visible_heaps(sync->table);

	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot sync table \"%s\" while row security may hide "
					   "its rows",
					   sync->table->name),
				errhint("Load as a role with BYPASSRLS, or use ALTER TABLE NO "
						"FORCE ROW LEVEL SECURITY."));
}

static char *
column_type_sql(const Scd2SyncColumn *column)
{
	return psprintf("%s%s",
					scd2_qualified_type(column->type.oid, column->type.typmod),
					scd2_collate_clause(column->collation));
}

static Oid
create_target(const Scd2Sync *sync)
{
	const Scd2Load *load = sync->load;
	char *name =
		quote_qualified_identifier(get_namespace_name_or_temp(load->schema),
								   load->name);
	StringInfo list = makeStringInfo();
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);

		appendStringInfo(list, "%s%s %s", list->len > 0 ? ", " : "",
						 quote_identifier(column->name),
						 column_type_sql(column));
	}
	if (sync->key != NIL)
		appendStringInfo(list, ", PRIMARY KEY (%s)",
						 scd2_quoted_names(scd2_sync_names(sync->key)));
	scd2_sql("CREATE TABLE %s (%s)", name, list->data);

	scd2_sql("SELECT %s(%s::pg_catalog.regclass, protect => true%s)",
			 scd2_extension_object("scd2_enable"), quote_literal_cstr(name),
			 sync->updated_at == NULL ?
				 "" :
				 psprintf(", updated_at => %s::pg_catalog.name",
						  quote_literal_cstr(sync->updated_at->name)));
	return get_relname_relid(load->name, load->schema);
}

/* One statement, so that the table is rewritten once at most. */
static bool
alter_target(const Scd2Sync *sync)
{
	StringInfo list = makeStringInfo();
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);

		if (column->attnum == 0 || column->widened)
			appendStringInfo(list, "%s%s COLUMN %s %s%s",
							 list->len > 0 ? ", " : "",
							 column->widened ? "ALTER" : "ADD",
							 quote_identifier(column->name),
							 column->widened ? "TYPE " : "",
							 column_type_sql(column));
	}
	if (list->len > 0)
		scd2_sql("ALTER TABLE %s %s", scd2_qualified_name(sync->table->relid),
				 list->data);
	return list->len > 0;
}

/* Make the target fit the source.  Returns the changes to report. */
static List *
prepare_target(Scd2Sync *sync)
{
	Oid relid = sync->load->relid;
	List *changes;

	if (OidIsValid(relid))
		open_target(sync, relid);
	scd2_load_progress(sync->load, "preparing the table", -1);
	scd2_sync_match_columns(sync);
	changes = sync->schema_changes;

	if (changes != NIL && sync->on_schema_change == SCD2_SCHEMA_FAIL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("source \"%s\" does not have the columns of table \"%s\"",
				   sync->source->name, sync->table->name),
			errdetail("Differences: %s.", joined(changes)),
			errhint("Alter the table, or pass on_schema_change => "
					"'follow'."));
	if (!OidIsValid(relid))
		add_message(sync->load, "the table is new");
	if (sync->dry_run)
		return changes;

	if (!OidIsValid(relid))
		relid = create_target(sync);
	else if (!alter_target(sync))
		return changes;
	open_target(sync, relid);
	scd2_sync_match_columns(sync);
	return changes;
}

/* Why the load's deletes look like an accident, or NULL. */
static char *
suspect_deletes(const Scd2Sync *sync)
{
	const Scd2Diff *diff = &sync->diff;

	if (diff->counts.deleted == 0 || sync->max_delete_ratio == 1)
		return NULL;
	if (diff->source_rows == 0)
		return psprintf("source \"%s\" is empty", sync->source->name);
	if (sync->max_delete_ratio >= 0 &&
		(double) diff->counts.deleted / (double) diff->target_rows >
			sync->max_delete_ratio)
		return psprintf("source \"%s\" lacks more rows than max_delete_ratio "
						"allows",
						sync->source->name);
	return NULL;
}

/* A dry run is how one learns the counts, so it reports and goes on. */
static void
guard_deletes(Scd2Sync *sync)
{
	char *reason = suspect_deletes(sync);

	if (reason == NULL)
		return;
	if (!sync->dry_run)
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

static void
keep_dbt_view(const Scd2Table *table)
{
	const char *word = hard_deletes_words[SCD2_DELETES_NEW_RECORD];

	if (table->settings.dbt_view == NULL ||
		strcmp(table->settings.dbt_view, word) != 0)
		scd2_sql("SELECT %s('%u'::pg_catalog.regclass, 'dbt'::pg_catalog.text,"
				 " '%s'::pg_catalog.text)",
				 scd2_extension_object("scd2_compat_view"), table->relid, word);
}

static void
run_sync(void *arg)
{
	Scd2Sync *sync = arg;
	Scd2Load *load = sync->load;
	Scd2Diff *diff = &sync->diff;
	List *schema_changes = prepare_target(sync);
	ListCell *cell;

	scd2_sync_compare(sync);
	foreach(cell, schema_changes)
	{
		scd2_load_warn(load, SCD2_WARN_SCHEMA_CHANGE, lfirst(cell));
		add_message(load, lfirst(cell));
	}
	guard_deletes(sync);

	if (!sync->dry_run)
	{
		scd2_sync_write(sync);
		if (sync->hard_deletes == SCD2_DELETES_NEW_RECORD)
			keep_dbt_view(sync->table);
		if (diff->counts.skipped > 0)
			ereport(WARNING,
					errmsg_plural("load of table \"%s\" skipped %lld row",
								  "load of table \"%s\" skipped %lld rows",
								  diff->counts.skipped, load->name,
								  (long long) diff->counts.skipped),
					errhint("See scd2_audit_warning."));
	}
	load->rows = diff->counts.inserted + diff->counts.updated +
				 diff->counts.deleted;
	load->counts = diff->counts;
	scd2_sync_release(diff);
}

/* A name that is not on the search path is made where CREATE TABLE would. */
static Scd2Load *
begin_load(text *target)
{
	RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(target));
	Oid relid = RangeVarGetRelid(name, NoLock, true);

	if (OidIsValid(relid))
		return scd2_load_begin("sync", relid);
	return scd2_load_begin_by_name("sync", RangeVarGetCreationNamespace(name),
								   name->relname);
}

static List *
columns_arg(FunctionCallInfo fcinfo, int argno, const char *option)
{
	if (PG_ARGISNULL(argno))
		return NIL;
	return scd2_written_names(fcinfo, argno, PG_GETARG_OID(ARG_SOURCE), option);
}

static double
ratio_arg(FunctionCallInfo fcinfo)
{
	double ratio;

	if (PG_ARGISNULL(ARG_MAX_DELETE_RATIO))
		return -1;
	ratio = PG_GETARG_FLOAT8(ARG_MAX_DELETE_RATIO);
	if (isnan(ratio) || ratio < 0 || ratio > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"max_delete_ratio\" must be between 0 and 1"));
	return ratio;
}

static void
read_request(FunctionCallInfo fcinfo, Scd2Sync *sync)
{
	scd2_require_arg(fcinfo, ARG_TARGET, "target");
	scd2_require_arg(fcinfo, ARG_SOURCE, "source");
	scd2_require_arg(fcinfo, ARG_DRY_RUN, "dry_run");

	sync->source_relid = PG_GETARG_OID(ARG_SOURCE);
	sync->written_key = columns_arg(fcinfo, ARG_KEY, "key");
	sync->written_check = columns_arg(fcinfo, ARG_CHECK_COLUMNS,
									  "check_columns");
	if (!PG_ARGISNULL(ARG_UPDATED_AT))
		sync->written_updated_at = NameStr(*PG_GETARG_NAME(ARG_UPDATED_AT));
	sync->hard_deletes = scd2_word_arg(fcinfo, ARG_HARD_DELETES, "hard_deletes",
									   hard_deletes_words);
	sync->max_delete_ratio = ratio_arg(fcinfo);
	sync->on_schema_change = scd2_word_arg(fcinfo, ARG_ON_SCHEMA_CHANGE,
										   "on_schema_change",
										   schema_change_words);
	sync->dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);

	sync->at = DT_NOBEGIN;
	if (!PG_ARGISNULL(ARG_AT))
	{
		sync->at = PG_GETARG_TIMESTAMPTZ(ARG_AT);
		scd2_check_time(sync->at);
	}
}

PG_FUNCTION_INFO_V1(scd2_sync);

Datum
scd2_sync(PG_FUNCTION_ARGS)
{
	Scd2Sync *sync = palloc0(sizeof(Scd2Sync));
	bool log_errors = scd2_logs_errors(fcinfo, ARG_ON_ERROR);

	read_request(fcinfo, sync);
	if (!sync->dry_run)
		PreventCommandIfReadOnly("scd2_sync()");
	sync->load = begin_load(PG_GETARG_TEXT_PP(ARG_TARGET));

	if (sync->dry_run || scd2_load_claim(sync->load, false))
		scd2_load_run(sync->load, run_sync, sync, log_errors);
	if (!sync->dry_run)
		scd2_load_finish(sync->load);
	return scd2_load_result(fcinfo, sync->load);
}
