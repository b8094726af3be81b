/*
 * side_table.h
 *		Making a side table.
 */
#ifndef SCD2_SCHEMA_SIDE_TABLE_H
#define SCD2_SCHEMA_SIDE_TABLE_H

#include "table/side_table.h"

/*
 * Make <table>_scd2_<kind>, with the given column definitions.  The caller
 * has checked ownership and holds ShareUpdateExclusiveLock on the table.
 */
extern Oid scd2_make_side_table(const Scd2Table *table, const char *kind,
								const char *definition, const char *comment);

/* Make one table's side tables those of another, which has the same owner. */
extern void scd2_move_side_tables(Oid from, Oid to);

#endif /* SCD2_SCHEMA_SIDE_TABLE_H */
