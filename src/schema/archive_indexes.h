/*
 * archive_indexes.h
 *		Telling which of a table's indexes its archive lacks.
 */
#ifndef SCD2_SCHEMA_ARCHIVE_INDEXES_H
#define SCD2_SCHEMA_ARCHIVE_INDEXES_H

#include "table/table.h"

/*
 * Give a NOTICE with the statements that add them: for one index of the table,
 * or with InvalidOid for all.  It says nothing if the archive lacks none.
 */
extern void scd2_notice_archive_indexes(const Scd2Link *link, Oid index);

#endif /* SCD2_SCHEMA_ARCHIVE_INDEXES_H */
