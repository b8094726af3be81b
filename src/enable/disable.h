/*
 * disable.h
 *		scd2_disable(): giving a table its old shape back.
 */
#ifndef SCD2_ENABLE_DISABLE_H
#define SCD2_ENABLE_DISABLE_H

#include "nodes/parsenodes.h"
#include "table/table.h"

extern void scd2_refuse_if_protected(const Scd2Link *link);
extern void scd2_restore_shape(Oid relid, Scd2Settings had,
							   DropBehavior behavior);
extern void scd2_refuse_if_source_protected(Oid source);
extern void scd2_disable_table(Oid relid, bool drop_history,
							   DropBehavior behavior);

/* Close every window of a source's destination, and let the source go. */
extern void scd2_disable_source(Oid source, bool drop_history);

/* Drop a destination with all its history, unless that is protected. */
extern void scd2_drop_destination(Oid destination);

#endif /* SCD2_ENABLE_DISABLE_H */
