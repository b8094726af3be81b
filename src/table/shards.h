/*
 * shards.h
 *		Finding the history of a sharded table.
 *
 * A sharded table is a partitioned table whose partitions are postgres_fdw
 * tables, each in history mode on its own server.  Nothing is recorded here.
 * Its <t>_history is a table that is partitioned in the same way, over each
 * shard's <t>_history.
 *
 * In its link, "live" is the sharded table and "archive" is <t>_history.
 */
#ifndef SCD2_TABLE_SHARDS_H
#define SCD2_TABLE_SHARDS_H

#include "table/settings.h"

#define SCD2_SHARDS_FUNCTION "scd2_guard_shards"

/*
 * These read the catalogs and take no lock.  The first takes the sharded table
 * or its <t>_history.  The list is of Scd2Link.
 */
extern bool scd2_link_of_shards(Oid relid, Scd2Link *link);
extern List *scd2_all_shard_links(void);

/*
 * The name of a function for the earlier of two times: postgres_fdw sends no
 * LEAST.
 */
#define scd2_earlier_sql(table)                                                \
	((table)->sharded ? "pg_catalog.timestamptz_smaller" : "LEAST")

/* "shard on server ...", for a message about one of the foreign tables. */
extern char *scd2_shard_description(Oid partition);

#endif /* SCD2_TABLE_SHARDS_H */
