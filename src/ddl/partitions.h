/*
 * partitions.h
 *		Partitions that come and go, and inheritance that must not.
 */
#ifndef SCD2_DDL_PARTITIONS_H
#define SCD2_DDL_PARTITIONS_H

#include "ddl/change.h"

/* Raise an error if this is a history-mode table or an archive. */
extern void scd2_refuse_in_tree(Oid relid);

/* Give a table the system columns, before it becomes a partition. */
extern void scd2_begin_attach(Scd2Change *change, const PartitionCmd *cmd);

/* Close the versions of a partition's rows, before it leaves. */
extern void scd2_begin_detach(Scd2Change *change, const PartitionCmd *cmd);

/* Start or stop recording the partitions that have come or gone. */
extern void scd2_finish_partitions(const Scd2Change *change);

/* After CREATE TABLE: start recording a partition, and refuse another child. */
extern void scd2_finish_create(const CreateStmt *stmt);

#endif /* SCD2_DDL_PARTITIONS_H */
