/*
 * triggers.h
 *		Creating and dropping the triggers, and the archive's BRIN index.
 */
#ifndef SCD2_SCHEMA_TRIGGERS_H
#define SCD2_SCHEMA_TRIGGERS_H

#include "table/recognize.h"
#include "table/table.h"

extern Scd2Link scd2_create_link(Oid live, Oid archive,
								 const Scd2Settings *settings);
extern void scd2_create_triggers(const Scd2Link *link,
								 const Scd2Settings *settings);
extern void scd2_create_heap_triggers(Oid heap, const Scd2Settings *settings);
extern void scd2_drop_partition_triggers(Oid relid);
extern void scd2_drop_triggers(const Scd2Link *link);

/* The name of one of scd2's triggers, or NULL; and, if wanted, its mode. */
extern char *scd2_trigger_name(Oid relid, Scd2TriggerKind kind, char *mode);

/* Enable or disable it, if it exists, and not on the relation's partitions. */
extern void scd2_set_trigger_mode(Oid relid, Scd2TriggerKind kind, char mode);

/* A relation and its partitions at every level, parents first. */
extern List *scd2_partition_tree(Oid relid);

/* On all of those, make the triggers fire always that have to. */
extern void scd2_keep_watching(Oid relid);

extern bool scd2_stamp_is_overtaken(Oid relid);
extern void scd2_keep_stamp_last(Oid live);

#endif /* SCD2_SCHEMA_TRIGGERS_H */
