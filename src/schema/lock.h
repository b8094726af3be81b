/*
 * lock.h
 *		Locking a table, and what belongs to it, for a change of schema.
 */
#ifndef SCD2_SCHEMA_LOCK_H
#define SCD2_SCHEMA_LOCK_H

#include "nodes/pg_list.h"

/* What to lock besides a table and its generated views. */
#define SCD2_LOCK_READERS 0x01	   /* the user's views and policies on it */
#define SCD2_LOCK_PARTITIONS 0x02  /* all of them */
#define SCD2_LOCK_ARCHIVE 0x04	   /* and the side tables */
#define SCD2_LOCK_DESTINATION 0x08 /* a source's, and all that goes with it */
#define SCD2_LOCK_HEAPS (SCD2_LOCK_PARTITIONS | SCD2_LOCK_ARCHIVE)

/*
 * Take AccessExclusiveLock on all of those that exist; the table need not be in
 * history mode.  To avoid deadlocks, this must be a command's first lock on any
 * of them, and its scope must cover all that the command goes on to lock.
 */
extern void scd2_lock_history(Oid relid, int scope);

/* The same with the widest scope, after checking that the user is the owner. */
extern void scd2_lock_owned(Oid relid);

/* The same for the generated views alone. */
extern void scd2_lock_views(Oid relid);

/*
 * Lock many tables as one group, before a command on each: some as
 * scd2_lock_owned() does, and sources against their writers only.
 */
extern void scd2_lock_many(const List *tables, const List *sources);

#endif /* SCD2_SCHEMA_LOCK_H */
