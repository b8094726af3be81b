/*
 * log.c
 *		Reading and writing the table behind scd2_audit.
 *
 * Role: users have no right on the log.  Its statements run as its owner, and
 * are given only text.
 *
 * Snapshot: the log is read through its indexes with SnapshotSelf, which sees
 * all that has committed and takes no predicate lock.  So serializable loads of
 * different tables do not conflict through the log.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "load/log.h"
#include "util/arguments.h"
#include "util/names.h"
#include "util/sql.h"

#define LOG_SCHEMA "scd2_private"
#define LOG_TABLE "audit_log"
#define DUMP_TABLE "scd2_audit_dump"

/* The good loads of a table, by id; the extracts of an archive, by time. */
#define LOADS_INDEX "audit_log_loaded"
#define EXTRACTS_INDEX "audit_log_extracts"

typedef struct LogScan
{
	Relation log;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *entry;
} LogScan;

PG_FUNCTION_INFO_V1(scd2_audit_restore_rest);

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

/* False until ALTER EXTENSION UPDATE has added the columns of release 1.1.0. */
static bool
is_up_to_date(void)
{
	return get_attnum(log_relation(LOG_TABLE), "at") > 0;
}

/* Run a statement as the log's owner, with a list of texts or NULLs for $n. */
static void
execute(const char *sql, const List *args)
{
	Oid owner = scd2_relation_owner(log_relation(LOG_TABLE));
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT, .role = owner};
	ListCell *cell;

	foreach(cell, args)
		scd2_add_param(&options, TEXTOID,
					   lfirst(cell) ? CStringGetTextDatum(lfirst(cell)) : 0,
					   lfirst(cell) == NULL);
	scd2_execute(&options, sql);
}

void
scd2_log_insert(const Scd2LogValue *values, int count)
{
	Oid log = log_relation(LOG_TABLE);
	List *columns = NIL;
	List *params = NIL;
	List *args = NIL;

	for (int i = 0; i < count; i++)
	{
		AttrNumber attnum = get_attnum(log, values[i].column);

		if (attnum == InvalidAttrNumber)
			continue;
		columns = lappend(columns, unconstify(char *, values[i].column));
		args = lappend(args, unconstify(char *, values[i].value));
		params = lappend(params,
						 psprintf("$%d::%s", list_length(args),
								  scd2_qualified_type(get_atttype(log, attnum),
													  -1)));
	}
	execute(psprintf("INSERT INTO " LOG_SCHEMA "." LOG_TABLE
					 " (%s) VALUES (%s)",
					 scd2_quoted_names(columns), scd2_concat(params, ", ")),
			args);
}

/* Scan an index for an OID and, if "after" is given, for later times only. */
static LogScan
begin_scan(const char *index, Oid oid, const TimestampTz *after)
{
	LogScan s;
	ScanKeyData keys[2];
	int nkeys = 0;

	ScanKeyInit(&keys[nkeys++], 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(oid));
	if (after != NULL)
		ScanKeyInit(&keys[nkeys++], 2, BTGreaterStrategyNumber,
					F_TIMESTAMPTZ_GT, TimestampTzGetDatum(*after));
	s.log = table_open(log_relation(LOG_TABLE), AccessShareLock);
	s.index = index_open(log_relation(index), AccessShareLock);
	s.entry = table_slot_create(s.log, NULL);
	s.scan = index_beginscan(s.log, s.index, SnapshotSelf, NULL, nkeys, 0);
	index_rescan(s.scan, keys, nkeys, NULL, 0);
	return s;
}

static bool
next_entry(LogScan *s, ScanDirection direction)
{
	return index_getnext_slot(s->scan, direction, s->entry);
}

/* Fetch a column of the current entry.  Return false if it is NULL. */
static bool
get_value(LogScan *s, const char *column, Datum *value)
{
	AttrNumber attnum = get_attnum(RelationGetRelid(s->log), column);
	bool isnull;

	if (attnum == InvalidAttrNumber)
		elog(ERROR, "the load log has no column \"%s\"", column);
	*value = slot_getattr(s->entry, attnum, &isnull);
	return !isnull;
}

/* Did this transaction write the current entry? */
static bool
is_own(LogScan *s)
{
	Datum value;

	return get_value(s, "update_started", &value) &&
		   DatumGetTimestampTz(value) == GetCurrentTransactionStartTimestamp();
}

static void
end_scan(LogScan *s)
{
	index_endscan(s->scan);
	ExecDropSingleTupleTableSlot(s->entry);
	index_close(s->index, AccessShareLock);
	table_close(s->log, AccessShareLock);
}

/* A load draws its id while it keeps others out, so the last one decides. */
bool
scd2_log_missed_a_load(Oid relid)
{
	LogScan s;
	bool missed = false;

	if (!IsolationUsesXactSnapshot() || !OidIsValid(relid))
		return false;

	s = begin_scan(LOADS_INDEX, relid, NULL);
	if (next_entry(&s, BackwardScanDirection))
	{
		CommandCounterIncrement();
		missed = !table_tuple_satisfies_snapshot(s.log, s.entry,
												 GetTransactionSnapshot());
	}
	end_scan(&s);
	return missed;
}

static Scd2Extract *
read_extract(LogScan *s)
{
	Scd2Extract *extract = palloc0(sizeof(Scd2Extract));
	Datum value;

	if (get_value(s, "id", &value))
		extract->id = DatumGetInt64(value);
	if (get_value(s, "at", &value))
		extract->at = DatumGetTimestampTz(value);
	extract->own = is_own(s);
	if (get_value(s, "partial", &value))
		extract->partial = DatumGetBool(value);
	if (get_value(s, "match", &value))
		extract->match = DatumGetJsonbPCopy(value);
	return extract;
}

/* Extracts are filed by archive, so those of a dropped history do not count. */
List *
scd2_log_extracts_after(const Scd2Table *table, TimestampTz time)
{
	List *extracts = NIL;
	LogScan s;

	if (!is_up_to_date())
		return NIL;
	s = begin_scan(EXTRACTS_INDEX, table->link.archive, &time);
	while (next_entry(&s, ForwardScanDirection))
		extracts = lappend(extracts, read_extract(&s));
	end_scan(&s);
	return extracts;
}

/* Such entries all come before the first that has a time. */
TimestampTz
scd2_log_undated_after(Oid relid, TimestampTz time)
{
	TimestampTz found = DT_NOEND;
	Datum value;
	LogScan s;

	if (!is_up_to_date())
		return found;
	s = begin_scan(LOADS_INDEX, relid, NULL);
	while (next_entry(&s, ForwardScanDirection) && !get_value(&s, "at", &value))
	{
		if (get_value(&s, "operation", &value) &&
			strcmp(TextDatumGetCString(value), "sync") == 0 &&
			get_value(&s, "update_started", &value) &&
			DatumGetTimestampTz(value) > time)
			found = Min(found, DatumGetTimestampTz(value));
	}
	end_scan(&s);
	return found;
}

/* Did a sync make the table, and log no time? */
static bool
made_by_undated_sync(Oid relid)
{
	LogScan s = begin_scan(LOADS_INDEX, relid, NULL);
	Datum value;
	bool made = next_entry(&s, ForwardScanDirection) &&
				!(is_up_to_date() && get_value(&s, "at", &value)) &&
				get_value(&s, "message", &value) &&
				strncmp(TextDatumGetCString(value), SCD2_NEW_TABLE_MESSAGE,
						strlen(SCD2_NEW_TABLE_MESSAGE)) == 0;

	end_scan(&s);
	return made;
}

TimestampTz
scd2_log_beginning(const Scd2Table *table)
{
	Scd2SqlOptions options = {.snapshot = SCD2_LATEST_SNAPSHOT,
							  .role = table->owner};

	if (!TIMESTAMP_IS_NOBEGIN(table->settings.beginning) ||
		!made_by_undated_sync(table->link.live))
		return table->settings.beginning;
	return scd2_execute_time(&options,
							 psprintf("SELECT min(%s) FROM (%s) v",
									  scd2_sys_sql(table, SCD2_START),
									  scd2_history_sql(table)),
							 DT_NOBEGIN);
}

bool
scd2_log_has(Oid relid, const char *operation)
{
	LogScan s = begin_scan(LOADS_INDEX, relid, NULL);
	bool found = false;
	Datum value;

	while (!found && next_entry(&s, BackwardScanDirection))
		found = get_value(&s, "operation", &value) &&
				strcmp(TextDatumGetCString(value), operation) == 0;
	end_scan(&s);
	return found;
}

bool
scd2_log_find_own(Oid relid, TimestampTz start, ItemPointer entry)
{
	bool found = false;
	Datum value;
	LogScan s;

	if (!is_up_to_date())
		return false;
	s = begin_scan(LOADS_INDEX, relid, NULL);
	while (!found && next_entry(&s, BackwardScanDirection) && is_own(&s))
	{
		found = get_value(&s, "start", &value) &&
				DatumGetTimestampTz(value) == start;
		*entry = s.entry->tts_tid;
	}
	end_scan(&s);
	return found;
}

/* Fetching one's own row by its address takes no predicate lock. */
void
scd2_log_set_time(ItemPointer entry, TimestampTz at)
{
	int guc_level = NewGUCNestLevel();

	scd2_set_for_now("enable_seqscan", "off");
	execute("UPDATE " LOG_SCHEMA "." LOG_TABLE
			" SET at = $1::timestamptz WHERE ctid = $2::tid",
			list_make2(scd2_time_text(at),
					   DatumGetCString(DirectFunctionCall1(
						   tidout, PointerGetDatum(entry)))));
	AtEOXact_GUC(true, guc_level);
}

char *
scd2_log_last_time_zone(Oid relid)
{
	char *zone = NULL;
	Datum value;
	LogScan s;

	if (!is_up_to_date())
		return NULL;
	s = begin_scan(LOADS_INDEX, relid, NULL);
	while (zone == NULL && next_entry(&s, BackwardScanDirection))
		if (get_value(&s, "time_zone", &value))
			zone = TextDatumGetCString(value);
	end_scan(&s);
	return zone;
}

void
scd2_log_forget(Oid relid, const List *keys)
{
	execute("SELECT " LOG_SCHEMA ".audit_forget($1::oid, $2::jsonb)",
			list_make2(psprintf("%u", relid),
					   psprintf("[%s]", scd2_concat(keys, ","))));
}

/* A correction's match names the person; an extract's names a whole part. */
void
scd2_log_forget_reasons(Oid relid, const char *starts)
{
	if (is_up_to_date())
		execute("UPDATE " LOG_SCHEMA "." LOG_TABLE
				" SET reason = 'removed by scd2_erase', match = NULL"
				" WHERE relid = $1::oid AND status = 'Ok' AND at IS NULL"
				" AND start = ANY ($2::timestamptz[])",
				list_make2(psprintf("%u", relid), unconstify(char *, starts)));
}

/*
 * The event trigger that files the entries which a restore has left in the dump
 * table.  It follows every ALTER TABLE, so it runs no SQL for other tables.
 */
Datum
scd2_audit_restore_rest(PG_FUNCTION_ARGS)
{
	Node *command = scd2_event_command(fcinfo, "ddl_command_end");

	if (IsA(command, AlterTableStmt) &&
		strcmp(((AlterTableStmt *) command)->relation->relname, DUMP_TABLE) ==
			0)
		execute("SELECT " LOG_SCHEMA ".audit_file_stranded()", NIL);
	PG_RETURN_VOID();
}
