/*
 * unrecorded.c
 *		Changes that are made while recording is off.
 *
 * Tools turn triggers off, with ALTER TABLE or session_replication_role, and
 * that cannot be refused: restores need it.  So only the stamp trigger obeys.
 * The record and truncate triggers always fire, and where the stamp does not,
 * they come here in place of recording.  A change that loses a version is then
 * refused if the table is protected, and otherwise noted in its settings for
 * scd2_check() to report.  So it is with an archive's guards.
 *
 * An INSERT loses nothing.  The row either brings its window along, as in a
 * restore, or starts now, by the defaults of the system columns.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "table/row.h"
#include "util/arguments.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "write/unrecorded.h"
#include "write/write.h"

/* Would a trigger in this state fire, in this session? */
static bool
fires(char state)
{
	return state == TRIGGER_FIRES_ALWAYS ||
		   state ==
			   (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA ?
					TRIGGER_FIRES_ON_REPLICA :
					TRIGGER_FIRES_ON_ORIGIN);
}

/*
 * This runs for every row, so the stamp is looked up only if some trigger is
 * off.  One that is missing makes the write fail later, with advice.
 */
bool
scd2_is_recording(Relation live)
{
	const TriggerDesc *all = live->trigdesc;

	for (int i = 0; all != NULL && i < all->numtriggers; i++)
	{
		if (!fires(all->triggers[i].tgenabled))
		{
			Trigger *stamp = scd2_find_trigger(live, SCD2_STAMP_TRIGGER);

			return stamp == NULL || fires(stamp->tgenabled);
		}
	}
	return true;
}

bool
scd2_heap_is_empty(Oid relid)
{
	Relation heap = table_open(relid, NoLock);
	TupleTableSlot *slot = table_slot_create(heap, NULL);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(heap, snapshot, 0, NULL);
	bool found = table_scan_getnextslot(scan, ForwardScanDirection, slot);

	ExecDropSingleTupleTableSlot(slot);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(heap, NoLock);
	return !found;
}

bool
scd2_is_subscribed_copy(const Scd2Link *link)
{
	CatCList *list = SearchSysCacheList1(SUBSCRIPTIONRELMAP,
										 ObjectIdGetDatum(link->archive));
	bool subscribed = list->n_members > 0;

	ReleaseSysCacheList(list);
	return subscribed;
}

/* Read the settings in order to change them. */
static Scd2Settings
lock_settings(const Scd2Link *link)
{
	LockRelationOid(link->live, ShareUpdateExclusiveLock);
	return scd2_read_settings(link);
}

void
scd2_note_unrecorded(const Scd2Link *link, TimestampTz from, TimestampTz to)
{
	Scd2Settings settings = lock_settings(link);

	if (TIMESTAMP_IS_NOBEGIN(settings.unrecorded_to) ||
		from < settings.unrecorded_from)
		settings.unrecorded_from = from;
	settings.unrecorded_to = Max(settings.unrecorded_to, to);
	scd2_write_settings(link, &settings);
}

/*
 * Make the noted period cover this transaction.  Return whether it did not.
 *
 * The lock on the settings is held until commit.  So that writers do not queue
 * for it, the period is extended to the end of the minute, and only its first
 * change waits.
 */
static bool
cover_now(const Scd2Table *table)
{
	TimestampTz now = GetCurrentTransactionStartTimestamp();
	TimestampTz noted = table->settings.unrecorded_to;

	if (now <= noted || (!TIMESTAMP_IS_NOBEGIN(noted) &&
						 !ConditionalLockRelationOid(table->link.live,
													 ShareUpdateExclusiveLock)))
		return false;

	scd2_note_unrecorded(&table->link, now,
						 (now / USECS_PER_MINUTE + 1) * USECS_PER_MINUTE);
	return true;
}

/* Would this change have closed a version? */
static bool
loses_version(Scd2Table *table, TriggerData *data)
{
	if (TRIGGER_FIRED_BY_TRUNCATE(data->tg_event))
	{
		/* If the archive has just gone too, history begins here anyway. */
		return table->settings.beginning !=
				   GetCurrentTransactionStartTimestamp() &&
			   !scd2_heap_is_empty(table->relid);
	}
	return TRIGGER_FIRED_BY_DELETE(data->tg_event) || table->damage != NULL ||
		   !scd2_same_key(table, data->tg_trigslot, data->tg_newslot) ||
		   !scd2_same_version(table, data->tg_trigslot, data->tg_newslot);
}

/* Refuse the change of a protected table, and warn of any other. */
static void
report_change(const Scd2Table *table)
{
	char *name = quote_literal_cstr(scd2_qualified_name(table->link.live));
	bool replica = SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA &&
				   !table->settings.on_replica;

	ereport(
		table->settings.protect ? ERROR : WARNING,
		errcode(table->settings.protect ?
					ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE :
					ERRCODE_WARNING),
		table->settings.protect ?
			errmsg(
				"cannot change protected table \"%s\" while its history is not recorded",
				table->name) :
			errmsg("changes to table \"%s\" are not being recorded",
				   table->name),
		replica ? errdetail("session_replication_role is \"replica\".") :
				  errdetail("Its triggers are disabled."),
		replica ?
			errhint(
				"To record such changes, run SELECT scd2_enable(%s, on_replica => true).",
				name) :
			errhint("To enable them, run SELECT scd2_repair(%s).", name));
}

void
scd2_unrecorded_change(FunctionCallInfo fcinfo)
{
	TriggerData *data = (TriggerData *) fcinfo->context;
	Scd2Table *table;
	bool news;

	/* fn_extra lasts for a statement, and one report of each is enough. */
	if (TRIGGER_FIRED_BY_INSERT(data->tg_event) ||
		fcinfo->flinfo->fn_extra != NULL)
		return;

	table = scd2_table_lookup(RelationGetRelid(data->tg_relation));
	if (table == NULL || scd2_is_subscribed_copy(&table->link) ||
		!loses_version(table, data))
		return;

	/* To an apply worker, every row is a statement. */
	news = table->settings.protect || cover_now(table);
	if (news || !IsLogicalWorker())
		report_change(table);
	fcinfo->flinfo->fn_extra = fcinfo->flinfo;
}

void
scd2_set_unguarded(const Scd2Link *link, bool unguarded)
{
	Scd2Settings settings;

	if (scd2_read_settings(link).unguarded == unguarded)
		return;
	settings = lock_settings(link);
	settings.unguarded = unguarded;
	scd2_write_settings(link, &settings);
}

/* Warn of a user's own UPDATE, DELETE or TRUNCATE of an archive. */
static void
warn_of_discarding(const Scd2Link *link, const char *detail)
{
	ereport(
		WARNING, errcode(ERRCODE_WARNING),
		errmsg("closed versions of table \"%s\" are being discarded",
			   get_rel_name(link->live)),
		errdetail_internal("%s", detail),
		errhint(
			"To have this refused, run SELECT scd2_enable(%s, protect => true).",
			quote_literal_cstr(scd2_qualified_name(link->live))));
}

/*
 * The row guard is really disabled only where no event trigger saw that done,
 * as under release 1.0.0.
 */
bool
scd2_accept_archive_truncate(Relation archive)
{
	Trigger *guard = scd2_find_trigger(archive, SCD2_GUARD_TRIGGER);
	bool disabled = guard != NULL && guard->tgenabled == TRIGGER_DISABLED;
	Scd2Settings settings;
	Scd2Link link;

	if (!scd2_link_of_archive(RelationGetRelid(archive), &link))
		return disabled;
	if (!disabled && !scd2_read_settings(&link).unguarded)
		return false;
	if (scd2_heap_is_empty(link.archive))
		return true;

	settings = lock_settings(&link);
	if (settings.protect)
		return false;

	settings.beginning = GetCurrentTransactionStartTimestamp();
	settings.unrecorded_from = settings.unrecorded_to = DT_NOBEGIN;
	scd2_write_settings(&link, &settings);
	warn_of_discarding(&link, "Its history now begins with this transaction.");
	return true;
}

/*
 * Decide on a statement's writes of one kind to an archive, and note any loss.
 *
 * Replica mode is how an archive is replicated, restored and mended by hand.
 * But tools that empty every table use it too, so a DELETE is looked at.
 */
static bool
accept_archive_event(Oid archive, TriggerEvent event)
{
	bool replica = SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA;
	Scd2Link link = {.archive = archive};
	Scd2Settings settings;

	if (replica &&
		(!TRIGGER_FIRED_BY_DELETE(event) || scd2_is_subscribed_copy(&link)))
		return true;
	if (!scd2_link_of_archive(archive, &link))
		return replica;

	settings = scd2_read_settings(&link);
	if (!replica && !settings.unguarded)
		return false;
	if (TRIGGER_FIRED_BY_INSERT(event))
		return true;
	if (settings.protect)
		return false;

	scd2_note_unrecorded(&link, DT_NOBEGIN, GetCurrentTimestamp());
	warn_of_discarding(&link, replica ?
								  "session_replication_role is \"replica\"." :
								  "Its archive's triggers are disabled.");
	return true;
}

/* fn_extra holds the events that this statement has had accepted. */
bool
scd2_accept_archive_write(FunctionCallInfo fcinfo)
{
	TriggerData *data = (TriggerData *) fcinfo->context;
	FmgrInfo *flinfo = fcinfo->flinfo;
	bool *accepted;

	if (flinfo->fn_extra == NULL)
		flinfo->fn_extra =
			MemoryContextAllocZero(flinfo->fn_mcxt,
								   (TRIGGER_EVENT_OPMASK + 1) * sizeof(bool));
	accepted = (bool *) flinfo->fn_extra +
			   (data->tg_event & TRIGGER_EVENT_OPMASK);
	if (!*accepted)
		*accepted = accept_archive_event(RelationGetRelid(data->tg_relation),
										 data->tg_event);
	return *accepted;
}

PG_FUNCTION_INFO_V1(scd2_acknowledge);

/* Forget what scd2_check() reports but nothing can mend. */
Datum
scd2_acknowledge(PG_FUNCTION_ARGS)
{
	const Scd2Table *table;
	Scd2Settings settings;

	scd2_require_arg(fcinfo, 0, "tbl");
	PreventCommandIfReadOnly("scd2_acknowledge()");
	table = scd2_table_open_owned(PG_GETARG_OID(0), ShareUpdateExclusiveLock);

	settings = lock_settings(&table->link);
	settings.unrecorded_from = settings.unrecorded_to = DT_NOBEGIN;
	settings.former_names = NIL;
	scd2_write_settings(&table->link, &settings);
	PG_RETURN_VOID();
}
