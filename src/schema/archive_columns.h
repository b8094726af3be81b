/*
 * archive_columns.h
 *		Making the archive's columns match the table's.
 */
#ifndef SCD2_SCHEMA_ARCHIVE_COLUMNS_H
#define SCD2_SCHEMA_ARCHIVE_COLUMNS_H

#include "table/table.h"

extern void scd2_mirror_columns(const Scd2Link *link);
extern char *scd2_retired_name(const Scd2Link *link, const char *column);
extern char *scd2_retire_column(const Scd2Link *link, const char *column);
extern char *scd2_base_type_sql(Oid type, int32 typmod);
extern void scd2_rename_column(Oid relid, const char *from, const char *to);

#endif /* SCD2_SCHEMA_ARCHIVE_COLUMNS_H */
