/*
 * shards.h
 *		Making the readers of a sharded table; see table/shards.h.
 *
 * The caller has checked that the current user may change the table.
 */
#ifndef SCD2_SCHEMA_SHARDS_H
#define SCD2_SCHEMA_SHARDS_H

#include "nodes/parsenodes.h"
#include "table/shards.h"

/* A table's foreign partitions, as OIDs. */
extern List *scd2_foreign_partitions(Oid relid);

/* Raise an error unless every partition that holds rows is of postgres_fdw. */
extern void scd2_check_shards(Oid relid);

/* The schema and the name that a foreign table has on its server. */
extern void scd2_remote_name(Oid partition, char **schema, char **name);

/* Make the readers, or bring them into step with the table and the settings. */
extern void scd2_make_shard_readers(Oid relid, const Scd2Settings *settings);

extern void scd2_drop_shard_readers(const Scd2Link *link,
									DropBehavior behavior);

#endif /* SCD2_SCHEMA_SHARDS_H */
