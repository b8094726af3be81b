/*
 * triggers.h
 *		Creating and dropping the triggers, and the archive's BRIN index.
 */
#ifndef SCD2_SCHEMA_TRIGGERS_H
#define SCD2_SCHEMA_TRIGGERS_H

#include "table/table.h"

extern Scd2Link scd2_create_link(Oid live, Oid archive,
								 const Scd2Settings *settings);
extern void scd2_create_triggers(const Scd2Link *link,
								 const Scd2Settings *settings);
extern void scd2_create_heap_triggers(Oid heap, const Scd2Settings *settings);
extern void scd2_drop_partition_triggers(Oid relid);
extern void scd2_drop_triggers(const Scd2Link *link);
extern void scd2_notice_disabled_triggers(Oid relid);
extern void scd2_notice_dropped_trigger(Oid relid, const char *name);
extern void scd2_keep_replica_triggers(Oid relid, const Scd2Link *link);
extern bool scd2_stamp_is_overtaken(Oid relid);
extern void scd2_keep_stamp_last(Oid live);

#endif /* SCD2_SCHEMA_TRIGGERS_H */
