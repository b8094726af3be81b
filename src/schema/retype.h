/*
 * retype.h
 *		Converting closed versions to a column's new type.
 */
#ifndef SCD2_SCHEMA_RETYPE_H
#define SCD2_SCHEMA_RETYPE_H

#include "nodes/parsenodes.h"
#include "table/table.h"

typedef struct Scd2Retype
{
	char *column;
	Node *using; /* as the user wrote it, or NULL */
	bool is_key;
	bool may_merge_keys; /* set by scd2_retype_columns() */
} Scd2Retype;

extern void scd2_retype_columns(const Scd2Link *link, const List *retypes);
extern void scd2_check_merged_keys(const Scd2Table *table, const List *retypes);
extern bool scd2_can_cast(Oid from, Oid to);

#endif /* SCD2_SCHEMA_RETYPE_H */
