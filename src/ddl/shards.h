/*
 * shards.h
 *		Following a user's command on a sharded table; see table/shards.h.
 */
#ifndef SCD2_DDL_SHARDS_H
#define SCD2_DDL_SHARDS_H

#include "nodes/nodes.h"

/* Called at the start and at the end of every command. */
extern void scd2_begin_shards(const Node *command);
extern void scd2_finish_shards(const Node *command);

#endif /* SCD2_DDL_SHARDS_H */
