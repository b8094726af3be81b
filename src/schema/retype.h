/*
 * retype.h
 *		Converting closed versions to a column's new type.
 */
#ifndef SCD2_SCHEMA_RETYPE_H
#define SCD2_SCHEMA_RETYPE_H

#include "schema/conversion.h"
#include "table/table.h"

extern void scd2_retype_columns(const Scd2Link *link, const List *retypes);
extern void scd2_check_merged_keys(const Scd2Table *table, const List *retypes);

#endif /* SCD2_SCHEMA_RETYPE_H */
