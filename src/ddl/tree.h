/*
 * tree.h
 *		Partitions that come and go, and inheritance that must not.
 */
#ifndef SCD2_DDL_TREE_H
#define SCD2_DDL_TREE_H

#include "table/table.h"

extern void scd2_close_tree(Oid relid, bool deleted);

#endif /* SCD2_DDL_TREE_H */
