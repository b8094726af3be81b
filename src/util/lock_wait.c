/*
 * lock_wait.c
 *		Waiting for a lock, and being the first to notice a deadlock.
 *
 * The server checks once in each wait, after deadlock_timeout, and whoever
 * finds a cycle gets the error.  A timeout of our own makes it check at once,
 * and again and again.
 *
 * Timeouts are due at a time of day, so ours would stall if the clock were set
 * back, while a process that began to wait after that would check on time.
 * During the wait we therefore follow the server's handler of SIGALRM with our
 * own, which keeps the checks coming whatever the clock says.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/time.h>

#include "storage/lmgr.h"
#include "storage/proc.h"
#include "util/lock_wait.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

/* How often we look for a cycle while another process would look once. */
#define CHECKS_PER_DEADLOCK_TIMEOUT 50

/* The most time between checks, and so the most that we delay any timeout. */
#define MAX_PERIOD_MS 20

static struct sigaction server_action;
static struct itimerval next_alarm;

/*
 * Let the server handle an alarm, then ask for a check and for the next alarm.
 * The server sets its timer again after an alarm that comes early for it.
 */
static void
handle_alarm(SIGNAL_ARGS)
{
	int save_errno = errno;

	server_action.sa_handler(postgres_signal_arg);
	CheckDeadLockAlert();
	(void) setitimer(ITIMER_REAL, &next_alarm, NULL);
	errno = save_errno;
}

void
scd2_lock_watchfully(Oid relid, LOCKMODE mode)
{
	static TimeoutId timeout = MAX_TIMEOUTS;
	int period = Min(Max(DeadlockTimeout / CHECKS_PER_DEADLOCK_TIMEOUT, 1),
					 MAX_PERIOD_MS);
	struct sigaction action;

	if (timeout == MAX_TIMEOUTS)
		timeout = RegisterTimeout(USER_TIMEOUT, CheckDeadLockAlert);
	next_alarm.it_value.tv_usec = period * 1000L;
	(void) sigaction(SIGALRM, NULL, &server_action);
	action = server_action;
	action.sa_handler = handle_alarm;

	(void) sigaction(SIGALRM, &action, NULL);
	enable_timeout_every(timeout,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), 1),
						 period);
	PG_TRY();
	{
		LockRelationOid(relid, mode);
	}
	PG_FINALLY();
	{
		(void) sigaction(SIGALRM, &server_action, NULL);
		disable_timeout(timeout, false);
	}
	PG_END_TRY();
}
