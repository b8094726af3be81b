/*
 * side_table.h
 *		Private tables that scd2 keeps beside a history-mode table.
 *
 * Each has a kind, such as "erased", and a table has at most one of a kind.
 */
#ifndef SCD2_TABLE_SIDE_TABLE_H
#define SCD2_TABLE_SIDE_TABLE_H

#include "table/table.h"

/* The function of the trigger that ties a side table to its table. */
#define SCD2_SIDE_TABLE_GUARD "scd2_guard_companion"

/* These read the catalogs and take no lock. */
extern Oid scd2_side_table(Oid relid, const char *kind);
extern List *scd2_side_tables(Oid relid);

#endif /* SCD2_TABLE_SIDE_TABLE_H */
