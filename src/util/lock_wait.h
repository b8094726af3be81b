/*
 * lock_wait.h
 *		Waiting for a lock, and being the first to notice a deadlock.
 */
#ifndef SCD2_UTIL_LOCK_WAIT_H
#define SCD2_UTIL_LOCK_WAIT_H

#include "storage/lockdefs.h"

/*
 * LockRelationOid(), except that the error for a deadlock is raised here, and
 * not in another process of the cycle.  That one is first only if its own check
 * comes within moments of the cycle closing.
 */
extern void scd2_lock_watchfully(Oid relid, LOCKMODE mode);

#endif /* SCD2_UTIL_LOCK_WAIT_H */
