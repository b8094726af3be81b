/*
 * audit.c
 *		One load: its claim on the target, its progress and its log entry.
 *
 * Locks: a claim is an advisory lock, in a key space that SQL cannot reach,
 * held to the end of the transaction.  It is on the table's OID, or on its
 * name while there is no table.
 *
 * Role: users have no right on the log.  Its statements run as its owner,
 * and nothing else does.
 *
 * Memory: warnings wait in the context that began the load, so that the log
 * gets one row, at the end.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "compat.h"
#include "load/audit.h"
#include "table/table.h"
#include "util/locks.h"
#include "util/names.h"
#include "util/sql.h"

#define LOG_SCHEMA "scd2_private"
#define LOG_TABLE "audit_log"
#define LOG_LOADED_INDEX "audit_log_loaded"
#define DUMP_TABLE "scd2_audit_dump"

static int progress_interval = 10000;

void
scd2_audit_init(void)
{
	DefineCustomIntVariable(
		"scd2.progress_interval",
		"Sets the time between progress reports of a long load.",
		"0 reports every step; -1 turns the reports off.", &progress_interval,
		10000, -1, INT_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
}

const char *
scd2_load_status_name(Scd2LoadStatus status)
{
	static const char *const names[] = {"Ok", "Rescheduled", "Failed"};

	return names[status];
}

static Oid
log_relation(const char *name)
{
	Oid relid = get_relname_relid(name, get_namespace_oid(LOG_SCHEMA, true));

	if (!OidIsValid(relid))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation \"%s.%s\" of extension \"scd2\" does not exist",
				   LOG_SCHEMA, name),
			errhint("If it was renamed, give it its name back."));
	return relid;
}

/* Run a statement as the log's owner.  The arguments are texts, or NULL. */
static void
write_log(const char *sql, int nargs, const char *const *args)
{
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT,
							  .role =
								  scd2_relation_owner(log_relation(LOG_TABLE))};

	for (int i = 0; i < nargs; i++)
		scd2_add_param(&options, TEXTOID,
					   args[i] ? CStringGetTextDatum(args[i]) : (Datum) 0,
					   args[i] == NULL);
	scd2_execute(&options, sql);
}

static Scd2Load *
new_load(const char *operation, Oid schema, const char *name)
{
	Scd2Load *load = palloc0(sizeof(Scd2Load));

	load->operation = operation;
	load->schema = schema;
	load->name = pstrdup(name);
	load->start = load->reported = GetCurrentTimestamp();
	load->phase = "starting";
	load->context = CurrentMemoryContext;
	return load;
}

Scd2Load *
scd2_load_begin(const char *operation, Oid relid)
{
	char *name = get_rel_name(relid);
	Scd2Load *load;

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	scd2_require_owner(relid);
	load = new_load(operation, get_rel_namespace(relid), name);
	load->relid = relid;
	return load;
}

Scd2Load *
scd2_load_begin_by_name(const char *operation, Oid schema, const char *name)
{
	Oid relid = get_relname_relid(name, schema);
	AclResult result;

	if (OidIsValid(relid))
		return scd2_load_begin(operation, relid);

	result = object_aclcheck(NamespaceRelationId, schema, GetUserId(),
							 ACL_CREATE);
	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_SCHEMA, get_namespace_name(schema));
	return new_load(operation, schema, name);
}

static bool
take_claim(Scd2LockKind kind, uint32 key1, uint32 key2, bool wait)
{
	if (!wait)
		return scd2_try_lock(kind, key1, key2, ExclusiveLock);
	scd2_lock(kind, key1, key2, ExclusiveLock);
	return true;
}

/* The load that held the name before us may have made the table. */
static bool
claim_target(Scd2Load *load, bool wait)
{
	if (!OidIsValid(load->relid))
	{
		uint32 hash = hash_bytes((const unsigned char *) load->name,
								 strlen(load->name));

		if (!take_claim(SCD2_LOCK_LOAD_BY_NAME, load->schema, hash, wait))
			return false;
		load->relid = get_relname_relid(load->name, load->schema);
		if (!OidIsValid(load->relid))
			return true;
		scd2_require_owner(load->relid);
	}
	return take_claim(SCD2_LOCK_LOAD, load->relid, 0, wait);
}

/*
 * Has a load committed that this transaction's snapshot cannot see?  Working
 * from that snapshot would apply its changes a second time.
 *
 * Loads hold the claim when they draw their id, so the last one decides.
 * SnapshotSelf takes no predicate lock, so loads of different tables do not
 * conflict through the log.
 */
static bool
missed_a_load(Oid relid)
{
	Relation log;
	Relation index;
	ScanKeyData key;
	IndexScanDesc scan;
	TupleTableSlot *slot;
	bool missed = false;

	if (!IsolationUsesXactSnapshot() || !OidIsValid(relid))
		return false;

	log = table_open(log_relation(LOG_TABLE), AccessShareLock);
	index = index_open(log_relation(LOG_LOADED_INDEX), AccessShareLock);
	slot = table_slot_create(log, NULL);
	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = index_beginscan(log, index, SnapshotSelf, NULL, 1, 0);
	index_rescan(scan, &key, 1, NULL, 0);
	if (index_getnext_slot(scan, BackwardScanDirection, slot))
	{
		CommandCounterIncrement();
		missed = !table_tuple_satisfies_snapshot(log, slot,
												 GetTransactionSnapshot());
	}
	index_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	index_close(index, AccessShareLock);
	table_close(log, AccessShareLock);
	return missed;
}

bool
scd2_load_claim(Scd2Load *load, bool wait)
{
	if (!claim_target(load, wait))
		load->message = psprintf("another load holds table \"%s\"", load->name);
	else if (missed_a_load(load->relid))
		load->message = psprintf(
			"another load of table \"%s\" ended after this transaction began",
			load->name);
	else
		return true;

	if (wait)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg_internal("%s", load->message),
				errhint("Retry the transaction."));
	load->status = SCD2_LOAD_RESCHEDULED;
	return false;
}

void
scd2_load_clear_warnings(Scd2Load *load)
{
	load->warnings = NIL;
	load->unlisted_warnings = 0;
}

/* Nothing of a failed load remains, so neither do its warnings. */
static void
record_failure(Scd2Load *load, const ErrorData *error)
{
	load->status = SCD2_LOAD_FAILED;
	load->rows = 0;
	load->counts = (Scd2LoadCounts){0};
	scd2_load_clear_warnings(load);
	load->message = error->detail ?
						psprintf("%s: %s", error->message, error->detail) :
						error->message;
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("load of table \"%s\" failed: %s", load->name,
				   error->message),
			error->detail ? errdetail_internal("%s", error->detail) : 0,
			error->hint ? errhint("%s", error->hint) : 0);
}

static void
run_and_catch(Scd2Load *load, void (*work)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		work(arg);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	if (error)
		record_failure(load, error);
}

void
scd2_load_run(Scd2Load *load, void (*work)(void *arg), void *arg,
			  bool log_errors)
{
	if (log_errors)
		run_and_catch(load, work, arg);
	else
		work(arg);

	if (load->status != SCD2_LOAD_OK)
		return;
	load->phase = "done";
	if (!OidIsValid(load->relid))
		load->relid = get_relname_relid(load->name, load->schema);
}

void
scd2_load_progress(Scd2Load *load, const char *phase, int64 rows)
{
	TimestampTz now = GetCurrentTimestamp();
	char *report;

	load->phase = phase;
	if (progress_interval < 0 ||
		(progress_interval > 0 &&
		 !TimestampDifferenceExceeds(load->reported, now, progress_interval)))
		return;
	load->reported = now;

	report = psprintf("%s of \"%s\": %s%s", load->operation, load->name, phase,
					  rows < 0 ? "" : psprintf(" (%lld)", (long long) rows));
	ereport(NOTICE, errmsg_internal("%s", report), errhidecontext(true));

	/* For those who watch a scheduled load from another session. */
	pgstat_report_activity(STATE_RUNNING,
						   psprintf("/* %s */ %.1000s", report,
									debug_query_string ? debug_query_string :
														 ""));
}

static void
add_warning(Scd2Load *load, Scd2WarningKind kind, const char *key,
			const char *message)
{
	MemoryContext old = MemoryContextSwitchTo(load->context);
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfo(&json, "{\"kind\": \"%s\", \"key\": %s, \"message\": ",
					 kind == SCD2_WARN_SKIPPED_ROW ? "skipped_row" :
													 "schema_change",
					 key ? key : "null");
	escape_json(&json, message);
	appendStringInfoChar(&json, '}');
	load->warnings = lappend(load->warnings, json.data);
	MemoryContextSwitchTo(old);
}

void
scd2_load_warn(Scd2Load *load, Scd2WarningKind kind, const char *message)
{
	add_warning(load, kind, NULL, message);
}

static char *
key_json(TupleDesc desc, Datum *key)
{
	bool nulls[INDEX_MAX_KEYS] = {false};
	Datum row = heap_copy_tuple_as_datum(heap_form_tuple(desc, key, nulls),
										 desc);

	return TextDatumGetCString(DirectFunctionCall1(row_to_json, row));
}

void
scd2_load_skip(Scd2Load *load, TupleDesc desc, Datum *key, const char *message)
{
	if (list_length(load->warnings) >= SCD2_MAX_WARNINGS)
		load->unlisted_warnings++;
	else
		add_warning(load, SCD2_WARN_SKIPPED_ROW,
					key ? key_json(desc, key) : NULL, message);
}

void
scd2_load_skip_erased(Scd2Load *load, int64 rows)
{
	if (rows > 0)
		scd2_load_warn(load, SCD2_WARN_SKIPPED_ROW,
					   psprintf("rows whose key was erased: %lld",
								(long long) rows));
}

static char *
json_array(const List *items)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	appendStringInfoChar(&json, '[');
	foreach(cell, items)
		appendStringInfo(&json, "%s%s", foreach_current_index(cell) ? "," : "",
						 (const char *) lfirst(cell));
	appendStringInfoChar(&json, ']');
	return json.data;
}

/* The loads of one transaction share an id. */
static const char *
update_id(void)
{
	static FullTransactionId drawn_by;
	static pg_uuid_t id;

	if (!FullTransactionIdEquals(drawn_by, GetTopFullTransactionId()))
	{
		id = *DatumGetUUIDP(OidFunctionCall0(F_GEN_RANDOM_UUID));
		drawn_by = GetTopFullTransactionId();
	}
	return DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(&id)));
}

static void
insert_entry(const Scd2Load *load)
{
	Oid owner = OidIsValid(load->relid) ? scd2_relation_owner(load->relid) :
										  GetUserId();
	const char *args[] = {
		update_id(),
		psprintf("%u", load->relid),
		psprintf("%u", get_rel_type_id(load->relid)),
		psprintf("%u", owner),
		get_namespace_name(load->schema),
		load->name,
		load->operation,
		psprintf("%lld", (long long) load->rows),
		scd2_load_status_name(load->status),
		load->phase,
		load->message,
		json_array(load->warnings),
	};

	write_log(psprintf("INSERT INTO " LOG_SCHEMA "." LOG_TABLE
					   " (update_id, relid, reltype, owner,"
					   " schema, \"table\", operation, update_started, start,"
					   " done, rows, status, progress, message, warnings)"
					   " VALUES ($1::uuid, $2::oid, $3::oid, $4::oid, $5, $6,"
					   " $7, now(), %s, clock_timestamp(), $8::int8, $9, $10,"
					   " $11, $12::jsonb)",
					   scd2_time_literal(load->start)),
			  lengthof(args), args);
}

void
scd2_load_finish(Scd2Load *load)
{
	if (load->unlisted_warnings > 0)
		scd2_load_warn(load, SCD2_WARN_SKIPPED_ROW,
					   psprintf("further skipped rows, not listed: %lld",
								(long long) load->unlisted_warnings));
	if (load->status == SCD2_LOAD_OK)
		load->phase = "done";
	insert_entry(load);

	if (load->reported != load->start && debug_query_string)
		pgstat_report_activity(STATE_RUNNING, debug_query_string);
}

void
scd2_audit_forget(Oid relid, const List *keys)
{
	const char *args[] = {psprintf("%u", relid), json_array(keys)};

	write_log("SELECT " LOG_SCHEMA ".audit_forget($1::oid, $2::jsonb)",
			  lengthof(args), args);
}

PG_FUNCTION_INFO_V1(scd2_audit_restore_rest);

/* This follows every ALTER TABLE, so it runs no SQL for other tables. */
Datum
scd2_audit_restore_rest(PG_FUNCTION_ARGS)
{
	Node *command = scd2_event_command(fcinfo, "ddl_command_end");

	if (IsA(command, AlterTableStmt) &&
		strcmp(((AlterTableStmt *) command)->relation->relname, DUMP_TABLE) ==
			0)
		write_log("SELECT " LOG_SCHEMA ".audit_file_stranded()", 0, NULL);
	PG_RETURN_VOID();
}
