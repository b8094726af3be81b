/*
 * locks.h
 *		Every advisory lock that scd2 takes.
 *
 * An advisory lock's tag has two 32-bit keys and a 16-bit kind.  The functions
 * of SQL, such as pg_advisory_lock(), use kinds 1 and 2, so users can neither
 * take these locks nor block them.  Each is held to the end of the transaction.
 */
#ifndef SCD2_UTIL_LOCKS_H
#define SCD2_UTIL_LOCKS_H

#include "storage/lock.h"

/*
 * Add new kinds at the end: a prepared transaction keeps its locks through a
 * restart, and so through a change of library.
 */
typedef enum Scd2LockKind
{
	/* The start of a prepared writer: its upper half, its lower half. */
	SCD2_LOCK_WATERMARK = 0x5CD2,

	/* A load into a table that is yet to be made: schema, hash of the name. */
	SCD2_LOCK_LOAD_BY_NAME,

	/* A load: the table, 0. */
	SCD2_LOCK_LOAD,

	/*
	 * The table's archive, 0.  Whatever copies old values (ShareLock) takes
	 * turns with an erasure (ExclusiveLock), or it could write back values that
	 * it read before they were erased.
	 */
	SCD2_LOCK_PAST,

	/*
	 * The table's archive, 0.  A prune (ShareLock) takes turns with a batch of
	 * moves (ExclusiveLock), or it would miss the versions that moved.
	 */
	SCD2_LOCK_MOVE,
} Scd2LockKind;

/* Take a lock.  The second returns false where the first would wait. */
extern void scd2_lock(Scd2LockKind kind, uint32 key1, uint32 key2,
					  LOCKMODE mode);
extern bool scd2_try_lock(Scd2LockKind kind, uint32 key1, uint32 key2,
						  LOCKMODE mode);

/* Is this a lock of that kind, in this database?  Its keys are fields 2, 3. */
extern bool scd2_lock_is(const LOCKTAG *tag, Scd2LockKind kind);

#endif /* SCD2_UTIL_LOCKS_H */
