/*
 * shards.h
 *		scd2_enable() for a sharded table; see table/shards.h.
 */
#ifndef SCD2_ENABLE_SHARDS_H
#define SCD2_ENABLE_SHARDS_H

#include "fmgr.h"

/* Does the table have foreign partitions, or readers over some? */
extern bool scd2_is_sharded(Oid relid);

/* Make or renew its readers.  The call may have no argument but the table. */
extern void scd2_enable_shards(FunctionCallInfo fcinfo, Oid relid);

/* Drop its readers and return true; return false if it has none. */
extern bool scd2_disable_shards(Oid relid, bool drop_history);

#endif /* SCD2_ENABLE_SHARDS_H */
