/*
 * side_table.h
 *		Private tables that scd2 keeps beside a history-mode table.
 *
 * Each has a kind, such as "erased", and a table has at most one of a kind.
 */
#ifndef SCD2_TABLE_SIDE_TABLE_H
#define SCD2_TABLE_SIDE_TABLE_H

#include "table/table.h"

/* These read the catalogs and take no lock. */
extern Oid scd2_side_table(Oid relid, const char *kind);
extern List *scd2_side_tables(Oid relid);

/*
 * Make <table>_scd2_<kind>, with the given column definitions.  The caller
 * has checked ownership and holds ShareUpdateExclusiveLock on the table.
 */
extern Oid scd2_make_side_table(const Scd2Table *table, const char *kind,
								const char *definition, const char *comment);

#endif /* SCD2_TABLE_SIDE_TABLE_H */
