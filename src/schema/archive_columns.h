/*
 * archive_columns.h
 *		Making the archive's columns match the table's.
 */
#ifndef SCD2_SCHEMA_ARCHIVE_COLUMNS_H
#define SCD2_SCHEMA_ARCHIVE_COLUMNS_H

#include "table/table.h"

extern void scd2_mirror_columns(const Scd2Link *link);
extern char *scd2_retire_column(const Scd2Link *link, const char *column);

/* Give a column of the archive the storage and compression of the table's. */
extern void scd2_copy_storage(const Scd2Link *link, const char *column);

#endif /* SCD2_SCHEMA_ARCHIVE_COLUMNS_H */
