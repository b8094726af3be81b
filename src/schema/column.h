/*
 * column.h
 *		Small jobs on one column, of a table or of what follows it.
 */
#ifndef SCD2_SCHEMA_COLUMN_H
#define SCD2_SCHEMA_COLUMN_H

#include "table/table.h"

extern TupleDesc scd2_columns_of(Oid relid);
extern char *scd2_base_type_sql(Oid type, int32 typmod);
extern void scd2_rename_column(Oid relid, const char *from, const char *to);
extern bool scd2_is_retired_name(const char *name);
extern char *scd2_retired_name(const Scd2Link *link, const char *column);
extern void scd2_require_nullable(Oid relid, const char *column,
								  const char *hint);

#endif /* SCD2_SCHEMA_COLUMN_H */
