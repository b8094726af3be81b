/*
 * shard_errors.h
 *		Naming the shard from which an error came.
 */
#ifndef SCD2_PLAN_SHARD_ERRORS_H
#define SCD2_PLAN_SHARD_ERRORS_H

#include "executor/execdesc.h"

/* Call before a query runs.  It does nothing unless the query reads shards. */
extern void scd2_name_failing_shards(QueryDesc *desc);

#endif /* SCD2_PLAN_SHARD_ERRORS_H */
