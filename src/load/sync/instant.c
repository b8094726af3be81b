/*
 * instant.c
 *		Keeping the logged time of a sync equal to that of its versions.
 *
 * A sync without a supplied time is dated at the transaction's instant, which
 * can move until COMMIT, and the versions with it.  If the log kept the
 * earlier time, an extract restated before it would end too soon, and the
 * values that it replaced would come back for a moment.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "load/sync/sync.h"
#include "write/clock.h"

typedef struct Undated
{
	Oid relid;
	TimestampTz start; /* of the load, which identifies its entry */
	TimestampTz at;
} Undated;

/* This transaction's, in TopTransactionContext; some may be rolled back. */
static List *undated_loads = NIL;

void
scd2_sync_follow_instant(const Scd2Sync *sync)
{
	MemoryContext old;
	Undated *load;

	if (sync->supplied || sync->load->at != scd2_instant(sync->table))
		return;
	old = MemoryContextSwitchTo(TopTransactionContext);
	load = palloc(sizeof(Undated));
	*load = (Undated){sync->table->relid, sync->load->start, sync->load->at};
	undated_loads = lappend(undated_loads, load);
	MemoryContextSwitchTo(old);
}

/* Move a load's time, and the beginning that it set, to the final instant. */
static void
move_to_instant(const Undated *load)
{
	ItemPointerData entry;
	Scd2Link link;
	Scd2Table *table;
	Scd2Settings settings;

	/* An entry that has not been rolled back means that the lock is held. */
	if (!scd2_log_find_own(load->relid, load->start, &entry) ||
		!scd2_link_of_table(load->relid, &link))
		return;
	table = scd2_table_lookup(load->relid);
	if (scd2_instant(table) == load->at)
		return;

	PushActiveSnapshot(GetTransactionSnapshot());
	scd2_log_set_time(&entry, scd2_instant(table));
	settings = table->settings;
	if (settings.beginning == load->at)
	{
		settings.beginning = scd2_instant(table);
		scd2_write_settings(&link, &settings);
	}
	PopActiveSnapshot();
}

static void
on_xact_event(XactEvent event, void *arg)
{
	List *loads = undated_loads;
	ListCell *cell;

	undated_loads = NIL;
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		foreach(cell, loads)
			move_to_instant(lfirst(cell));
}

void
scd2_sync_init(void)
{
	RegisterXactCallback(on_xact_event, NULL);
}
