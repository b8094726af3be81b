/*
 * watermark.c
 *		The instant before which no open transaction can still write.
 *
 * A transaction's instant is never earlier than its start.  With no shared
 * memory of our own, the starts come from the status that each backend reports
 * and, for prepared transactions, from the lock table.  The order of reading
 * is what makes the answer safe:
 *
 * 1. the clock, so that whatever starts later needs no attention;
 * 2. what each backend is waiting for;
 * 3. what each backend has reported;
 * 4. the locks, which a transaction takes before it leaves its backend.
 *
 * Every doubt is resolved towards an earlier answer.  No right is checked.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "compat.h"
#include "miscadmin.h"
#include "util/locks.h"
#include "utils/backend_status.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"
#include "write/writer.h"

#define WAIT_CLASS_MASK 0xFF000000U
#define MAX_LOOKS 50
#define PAUSE_USECS 1000

typedef struct Backend
{
	int pid;
	PGPROC *proc;
	bool parked; /* waiting for work, so it has not read the clock for any */
	bool in_transaction;
	bool untracked;
	bool certain;	   /* would another look tell no more? */
	TimestampTz floor; /* it can write nothing before this */
} Backend;

/*
 * Keep the watermark at this transaction's start after PREPARE, by a lock whose
 * tag is that time.  The lock outlives the session and a restart.
 */
void
scd2_hold_watermark(void)
{
	uint64 start = (uint64) GetCurrentTransactionStartTimestamp();

	scd2_lock(SCD2_LOCK_WATERMARK, (uint32) (start >> 32), (uint32) start,
			  ShareLock);
}

/* Return the earliest start of a prepared writer, or infinity. */
static TimestampTz
oldest_prepared(void)
{
	TimestampTz oldest = DT_NOEND;
	LockData *locks;

	if (max_prepared_xacts == 0)
		return oldest;

	locks = GetLockStatusData();
	for (int i = 0; i < locks->nelements; i++)
	{
		const LOCKTAG *tag = &locks->locks[i].locktag;
		uint64 start = (uint64) tag->locktag_field2 << 32 | tag->locktag_field3;

		if (scd2_lock_is(tag, SCD2_LOCK_WATERMARK))
			oldest = Min(oldest, (TimestampTz) start);
	}
	pfree(locks->locks);
	return oldest;
}

static List *
backends_of_database(void)
{
	List *backends = NIL;

	for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
	{
		PGPROC *proc = &ProcGlobal->allProcs[i];
		Backend *backend;

		if (proc->pid == 0 || proc->databaseId != MyDatabaseId)
			continue;
		backend = palloc0(sizeof(Backend));
		backend->pid = proc->pid;
		backend->proc = proc;
		backends = lappend(backends, backend);
	}
	return backends;
}

/* Note from its PGPROC whether a backend is idle, and is in a transaction. */
static void
peek_at(Backend *backend)
{
	const volatile PGPROC *proc = backend->proc;
	uint32 wait = proc->wait_event_info & WAIT_CLASS_MASK;

	backend->parked = wait == PG_WAIT_CLIENT || wait == PG_WAIT_ACTIVITY ||
					  wait == PG_WAIT_EXTENSION || wait == PG_WAIT_TIMEOUT;
	backend->in_transaction = scd2_local_xid_of(proc) !=
							  InvalidLocalTransactionId;
}

/*
 * Return what a backend has reported; NULL if it has gone, is still connecting,
 * or is of a kind that writes no history.
 */
static const PgBackendStatus *
status_of(const Backend *backend)
{
	int count = pgstat_fetch_stat_numbackends();

	for (int i = 1; i <= count; i++)
	{
		const PgBackendStatus *status =
			&pgstat_get_local_beentry_by_index(i)->backendStatus;

		if (status->st_procpid == backend->pid &&
			status->st_backendType != B_AUTOVAC_WORKER &&
			status->st_backendType != B_WAL_SENDER)
			return status;
	}
	return NULL;
}

static bool
is_running(const PgBackendStatus *status)
{
	return status->st_state == STATE_RUNNING &&
		   status->st_activity_start_timestamp != 0;
}

/* Work out the earliest time that a backend can still write, and how surely. */
static void
judge(Backend *backend, const PgBackendStatus *status)
{
	backend->certain = true;
	backend->floor = DT_NOEND;
	if (status == NULL)
		return;

	if (status->st_state == STATE_DISABLED)
	{
		backend->untracked = true;
		backend->floor = status->st_proc_start_timestamp;
	}
	else if (status->st_xact_start_timestamp != 0)
		backend->floor = status->st_xact_start_timestamp;
	else if (backend->in_transaction)
	{
		/* It is just starting or ending, or began while it was untracked. */
		backend->certain = false;
		backend->floor = status->st_proc_start_timestamp;
	}
	else if (!is_running(status) && !backend->parked)
	{
		/* It may have read the clock for a statement, and not said so yet. */
		backend->certain = false;
		backend->floor = Max(status->st_state_start_timestamp,
							 status->st_proc_start_timestamp);
	}

	/* Each transaction in a query string starts when the string did. */
	if (is_running(status))
		backend->floor = Min(backend->floor,
							 status->st_activity_start_timestamp);
}

/* Judge each backend, and return those that are worth another look. */
static List *
look_at(List *backends, TimestampTz now)
{
	List *doubtful = NIL;
	ListCell *cell;

	foreach(cell, backends)
		peek_at(lfirst(cell));
	pg_memory_barrier();

	pgstat_clear_backend_activity_snapshot();
	foreach(cell, backends)
	{
		Backend *backend = lfirst(cell);

		judge(backend, status_of(backend));
		if (!backend->certain && backend->floor < now)
			doubtful = lappend(doubtful, backend);
	}
	pgstat_clear_backend_activity_snapshot();
	return doubtful;
}

/* Return the earliest time that any backend can still write, or "now". */
static TimestampTz
oldest_open(TimestampTz now)
{
	List *backends = backends_of_database();
	List *doubtful = look_at(backends, now);
	TimestampTz oldest = now;
	int untracked = 0;
	ListCell *cell;

	for (int looks = 1; doubtful != NIL && looks < MAX_LOOKS; looks++)
	{
		CHECK_FOR_INTERRUPTS();
		pg_usleep(PAUSE_USECS);
		doubtful = look_at(doubtful, now);
	}

	foreach(cell, backends)
	{
		const Backend *backend = lfirst(cell);

		oldest = Min(oldest, backend->floor);
		untracked += backend->untracked;
	}
	if (untracked > 0)
		ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the watermark is held back by a session that has "
					   "\"track_activities\" off"),
				errdetail("Such a session counts as one transaction, open "
						  "since it connected."),
				errhint("Turn \"track_activities\" on."));
	return oldest;
}

PG_FUNCTION_INFO_V1(scd2_watermark);

/* scd2_watermark() -> timestamptz */
Datum
scd2_watermark(PG_FUNCTION_ARGS)
{
	TimestampTz open;
	TimestampTz prepared;

	if (RecoveryInProgress())
	{
		ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a standby cannot know the watermark"),
				errhint("On the primary, call scd2_watermark() and then "
						"pg_current_wal_insert_lsn(). That watermark holds "
						"here once pg_last_wal_replay_lsn() has reached that "
						"position."));
		PG_RETURN_TIMESTAMPTZ(DT_NOBEGIN);
	}

	open = GetCurrentTimestamp();
	pg_memory_barrier();
	open = oldest_open(open);
	prepared = oldest_prepared();
	PG_RETURN_TIMESTAMPTZ(Min(open, prepared));
}
