/*
 * transaction.c
 *		The write path's settings, and what it does when a transaction ends.
 *
 * Restamping runs after the deferred triggers.  Journals and state live in the
 * transaction's memory, so when it ends they need only be forgotten.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"
#include "write/deferrable.h"
#include "write/state.h"
#include "write/write.h"
#include "write/writer.h"

typedef enum StampMode
{
	STAMP_TRANSACTION,
	STAMP_COMMIT,
} StampMode;

static const struct config_enum_entry stamp_modes[] = {
	{"transaction", STAMP_TRANSACTION, false},
	{"commit", STAMP_COMMIT, false},
	{NULL, 0, false},
};

static int stamp_mode = STAMP_TRANSACTION;

static void
before_commit(void)
{
	scd2_forward_put_off_keys();
	if (scd2_journals == NIL)
	{
		scd2_warn_of_idle_time();
		return;
	}
	if (stamp_mode == STAMP_COMMIT)
		scd2_move_instant_to_clock();
	scd2_restamp_all();
}

static void
on_xact_event(XactEvent event, void *arg)
{
	switch (event)
	{
		case XACT_EVENT_PRE_COMMIT:
			before_commit();
			break;
		case XACT_EVENT_PRE_PREPARE:
			before_commit();
			if (scd2_state_in_use())
				scd2_hold_watermark();
			break;
		case XACT_EVENT_PARALLEL_PRE_COMMIT:
			break;
		default:
			scd2_journals = NIL;
			scd2_forget_put_off_keys();
			scd2_state_end_xact();
			break;
	}
}

static void
on_subxact_event(SubXactEvent event, SubTransactionId subxact,
				 SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_COMMIT_SUB || event == SUBXACT_EVENT_ABORT_SUB)
		scd2_state_end_subxact(subxact, parent,
							   event == SUBXACT_EVENT_COMMIT_SUB);
}

void
scd2_write_init(void)
{
	DefineCustomEnumVariable(
		"scd2.stamp", "Sets the time that a transaction's versions get.",
		"Either the start of the transaction, moved later only when a key "
		"requires it, or the clock at commit.",
		&stamp_mode, STAMP_TRANSACTION, stamp_modes, PGC_USERSET, 0, NULL, NULL,
		NULL);
	DefineCustomStringVariable(
		"scd2.actor", "Sets who is recorded as opening and closing versions.",
		"If empty, the session user is recorded.", &scd2_actor, "", PGC_USERSET,
		0, NULL, NULL, NULL);

	RegisterXactCallback(on_xact_event, NULL);
	RegisterSubXactCallback(on_subxact_event, NULL);
}
