/*
 * relocate.h
 *		Following a table's name, schema and owner.
 */
#ifndef SCD2_SCHEMA_RELOCATE_H
#define SCD2_SCHEMA_RELOCATE_H

#include "table/table.h"

extern void scd2_relocate(const Scd2Link *link, const List *objects,
						  const char *old_name);

#endif /* SCD2_SCHEMA_RELOCATE_H */
