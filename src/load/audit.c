/*
 * audit.c
 *		One load: its claim on the target, its progress and its log entry.
 *
 * Locks: a claim is an advisory lock that keeps other loads off a table until
 * the end of the transaction.  It is on the table's OID, or on its name while
 * there is no table.
 *
 * Memory: warnings wait in the context that began the load, so that the log
 * gets one row, at the end.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "util/attempt.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "compat.h"
#include "load/audit.h"
#include "load/log.h"
#include "schema/archive.h"
#include "table/destination.h"
#include "table/recognize.h"
#include "util/locks.h"
#include "util/names.h"
#include "util/sql.h"
#include "write/write.h"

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

static Scd2Load *
new_load(const char *operation, Oid schema, const char *name)
{
	Scd2Load *load = palloc0(sizeof(Scd2Load));

	load->operation = operation;
	load->schema = schema;
	load->name = pstrdup(name);
	load->start = load->reported = GetCurrentTimestamp();
	load->at = DT_NOBEGIN;
	load->phase = "starting";
	load->context = CurrentMemoryContext;
	return load;
}

Scd2Load *
scd2_load_begin(const char *operation, Oid relid)
{
	Oid destination;
	Scd2Load *load;

	scd2_require_owner(relid);
	destination = scd2_destination_of(relid);
	if (OidIsValid(destination))
		relid = destination;
	load = new_load(operation, get_rel_namespace(relid), get_rel_name(relid));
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

/*
 * Claim the table or, while there is none, its name.  The load that held the
 * name before us may have made the table.
 */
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

bool
scd2_load_claim(Scd2Load *load, bool wait)
{
	if (!claim_target(load, wait))
		load->message = psprintf("another load holds table \"%s\"", load->name);
	else if (scd2_log_missed_a_load(load->relid))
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

/*
 * ShareRowExclusiveLock would let in a transaction that only locks rows.  The
 * load would then wait for one of those rows, and that transaction for the
 * table as soon as it wrote.
 */
Scd2Table *
scd2_load_lock(Oid relid)
{
	Oid source = scd2_source_of(relid);
	Oid written = OidIsValid(source) ? source : relid;

	scd2_require_owner(relid);
	LockRelationOid(written, ExclusiveLock);
	(void) scd2_live_heaps(written, ExclusiveLock);
	scd2_follow_key_collation(scd2_table_open_owned(relid, ExclusiveLock));
	return scd2_table_open(relid, NoLock);
}

void
scd2_load_clear_warnings(Scd2Load *load)
{
	load->warnings = NIL;
	load->unlisted_warnings = 0;
}

/*
 * Note an error that was caught, and repeat it as a WARNING.  Nothing of a
 * failed load remains, so neither do its counts and warnings.
 */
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

/* Do the work in a subtransaction, which an error undoes. */
static void
run_and_catch(Scd2Load *load, void (*work)(void *arg), void *arg)
{
	ErrorData *error = scd2_catch(work, arg);

	if (error && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	if (error)
		record_failure(load, error);
}

/* Make the load's time zone, or else its table's, the session's for now. */
static void
enter_time_zone(Scd2Load *load)
{
	Scd2Link link;

	if (load->time_zone == NULL && scd2_link_of_table(load->relid, &link))
		load->time_zone = scd2_read_settings(&link).time_zone;
	if (load->time_zone != NULL)
		scd2_set_for_now("TimeZone", load->time_zone);
}

/* Do two zones have the same offset now, and in the opposite season? */
static bool
zones_agree(pg_tz *a, pg_tz *b)
{
	pg_time_t now = timestamptz_to_time_t(GetCurrentTimestamp());
	pg_time_t times[] = {now, now - SECS_PER_YEAR / 2};

	for (size_t i = 0; i < lengthof(times); i++)
	{
		/* pg_localtime() reuses its result. */
		long offset = pg_localtime(&times[i], a)->tm_gmtoff;

		if (pg_localtime(&times[i], b)->tm_gmtoff != offset)
			return false;
	}
	return true;
}

void
scd2_load_note_time_zone(Scd2Load *load)
{
	char *last = load->time_zone || !OidIsValid(load->relid) ?
					 NULL :
					 scd2_log_last_time_zone(load->relid);
	pg_tz *last_zone = last ? pg_tzset(last) : NULL;

	load->zone_used = pg_get_timezone_name(session_timezone);
	if (last_zone != NULL && !zones_agree(last_zone, session_timezone))
		ereport(
			WARNING,
			errmsg(
				"load of table \"%s\" reads times in time zone \"%s\", but the last one used \"%s\"",
				load->name, load->zone_used, last),
			errdetail(
				"A time without a zone is read in the session's, so versions may start hours too early or too late."),
			errhint(
				"Store the source's zone with the table: SELECT scd2_enable(%s, time_zone => %s);",
				quote_literal_cstr(scd2_qualified_name(load->relid)),
				quote_literal_cstr(last)));
}

void
scd2_load_run(Scd2Load *load, void (*work)(void *arg), void *arg,
			  bool log_errors)
{
	int guc_level = NewGUCNestLevel();

	enter_time_zone(load);
	if (log_errors)
		run_and_catch(load, work, arg);
	else
		work(arg);
	AtEOXact_GUC(true, guc_level);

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

/* Add an element to the entry's warnings.  The key is JSON, or NULL. */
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

/* A UUID, as text, that the loads of one transaction share. */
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

static char *
oid_text(Oid oid)
{
	return psprintf("%u", oid);
}

static void
insert_entry(const Scd2Load *load)
{
	Oid owner = OidIsValid(load->relid) ? scd2_relation_owner(load->relid) :
										  GetUserId();
	Scd2Link link;
	bool linked = scd2_link_of_table(load->relid, &link);
	const Scd2LogValue values[] = {
		{"update_id", update_id()},
		{"relid", oid_text(load->relid)},
		{"reltype", oid_text(get_rel_type_id(load->relid))},
		{"owner", oid_text(owner)},
		{"schema", get_namespace_name(load->schema)},
		{"table", load->name},
		{"operation", load->operation},
		{"update_started",
		 scd2_time_text(GetCurrentTransactionStartTimestamp())},
		{"start", scd2_time_text(load->start)},
		{"done", scd2_time_text(GetCurrentTimestamp())},
		{"rows", psprintf("%lld", (long long) load->rows)},
		{"status", scd2_load_status_name(load->status)},
		{"progress", load->phase},
		{"message", load->message},
		{"warnings", psprintf("[%s]", scd2_concat(load->warnings, ","))},
		{"archive", linked ? oid_text(link.archive) : NULL},
		{"at",
		 TIMESTAMP_IS_NOBEGIN(load->at) ? NULL : scd2_time_text(load->at)},
		{"partial", load->partial ? "true" : "false"},
		{"match",
		 load->match ? JsonbToCString(NULL, &load->match->root, 0) : NULL},
		{"time_zone", load->zone_used},
		{"actor", scd2_current_actor()},
		{"reason", load->reason},
	};

	scd2_log_insert(values, lengthof(values));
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
