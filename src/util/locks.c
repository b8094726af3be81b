/*
 * locks.c
 *		Taking the advisory locks that locks.h lists.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "util/locks.h"
#include "utils/inval.h"

static bool
acquire(Scd2LockKind kind, uint32 key1, uint32 key2, LOCKMODE mode, bool wait)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, key1, key2, kind);
	if (LockAcquire(&tag, mode, false, !wait) == LOCKACQUIRE_NOT_AVAIL)
		return false;

	/* The previous holder may have changed the catalogs. */
	AcceptInvalidationMessages();
	return true;
}

void
scd2_lock(Scd2LockKind kind, uint32 key1, uint32 key2, LOCKMODE mode)
{
	(void) acquire(kind, key1, key2, mode, true);
}

bool
scd2_try_lock(Scd2LockKind kind, uint32 key1, uint32 key2, LOCKMODE mode)
{
	return acquire(kind, key1, key2, mode, false);
}

bool
scd2_lock_is(const LOCKTAG *tag, Scd2LockKind kind)
{
	return tag->locktag_type == LOCKTAG_ADVISORY &&
		   tag->locktag_field1 == MyDatabaseId && tag->locktag_field4 == kind;
}
