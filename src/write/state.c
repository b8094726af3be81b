/*
 * state.c
 *		The instant and whatever else of the write path a savepoint can undo.
 *
 * A stack in TopTransactionContext.  A subtransaction copies the state when
 * it first changes it; the copy replaces its parent's on commit and is
 * dropped on abort.
 */
#include "postgres.h"

#include "access/xact.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "write/state.h"

uint64 scd2_epoch = 1;

static Scd2State *top = NULL;

bool
scd2_state_in_use(void)
{
	return top != NULL;
}

/*
 * Return the time at which the instant starts.  In the worker that copies a
 * table for a subscription, now() is when the process started, and the
 * watermark may have passed that before the transaction began.
 */
static TimestampTz
first_instant(void)
{
	if (IsLogicalWorker() && OidIsValid(MyLogicalRepWorker->relid))
		return GetCurrentTimestamp();
	return GetCurrentTransactionStartTimestamp();
}

/* Return the state, to be read.  The first call of a transaction makes it. */
const Scd2State *
scd2_state(void)
{
	if (top == NULL)
	{
		top = MemoryContextAllocZero(TopTransactionContext, sizeof(Scd2State));
		top->instant = first_instant();
		top->subxact = TopSubTransactionId;
	}
	return top;
}

/* Return the current subtransaction's own copy of the state. */
Scd2State *
scd2_state_to_change(void)
{
	SubTransactionId subxact = GetCurrentSubTransactionId();
	MemoryContext old;
	Scd2State *copy;
	ListCell *cell;

	if (scd2_state()->subxact == subxact)
		return top;

	old = MemoryContextSwitchTo(TopTransactionContext);
	copy = palloc(sizeof(Scd2State));
	*copy = *top;
	copy->subxact = subxact;
	copy->outer = top;
	copy->scoped = NIL;
	foreach(cell, top->scoped)
	{
		Scd2ScopedInstant *scoped = palloc(sizeof(Scd2ScopedInstant));

		*scoped = *(Scd2ScopedInstant *) lfirst(cell);
		copy->scoped = lappend(copy->scoped, scoped);
	}
	MemoryContextSwitchTo(old);
	return top = copy;
}

/* Hand a subtransaction's copy to its parent, or drop it if it failed. */
void
scd2_state_end_subxact(SubTransactionId subxact, SubTransactionId parent,
					   bool commit)
{
	Scd2State *spent;

	if (!commit)
		scd2_epoch++;
	if (top == NULL || top->subxact != subxact)
		return;

	if (commit)
	{
		top->subxact = parent;
		spent = top->outer;
		if (spent->subxact != parent)
			return;
		top->outer = spent->outer;
	}
	else
	{
		spent = top;
		top = spent->outer;
	}
	list_free_deep(spent->scoped);
	pfree(spent);
}

void
scd2_state_end_xact(void)
{
	scd2_epoch++;
	top = NULL;
}
