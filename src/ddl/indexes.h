/*
 * indexes.h
 *		Commands on the indexes of a history-mode table or its archive.
 */
#ifndef SCD2_DDL_INDEXES_H
#define SCD2_DDL_INDEXES_H

#include "ddl/drop_set.h"
#include "nodes/parsenodes.h"

/* Refuse DROP INDEX if history cannot do without one of those that it names. */
extern void scd2_begin_drop_index(const DropStmt *stmt);

/* The same for an index that another DROP is about to take by CASCADE. */
extern void scd2_keep_needed_index(Oid index, const Scd2DropSet *drop_set);

/* After CREATE INDEX, say how to give the archive the same. */
extern void scd2_finish_index(const IndexStmt *stmt);

#endif /* SCD2_DDL_INDEXES_H */
