/*
 * archive.h
 *		Creating, attaching and dropping the archive.
 */
#ifndef SCD2_SCHEMA_ARCHIVE_H
#define SCD2_SCHEMA_ARCHIVE_H

#include "nodes/parsenodes.h"
#include "table/table.h"

/* Also what tells a detached archive from a table that merely has its name. */
#define SCD2_CLOSED_CONSTRAINT "scd2_closed"

extern Oid scd2_create_archive(Oid live, const Scd2Settings *settings,
							   const List *key);
extern void scd2_follow_key_collation(const Scd2Table *table);
extern void scd2_drop_stale_collations(const Scd2Table *table, Oid source);
extern Oid scd2_detached_archive(Oid live);
extern void scd2_add_archive_key(Oid archive, const Scd2Settings *settings,
								 const List *key);
extern void scd2_require_same_owner(const Scd2Link *link);
extern void scd2_note_horizon(Oid archive, TimestampTz horizon);
extern TimestampTz scd2_noted_horizon(Oid archive);
extern void scd2_detach_archive(const Scd2Link *link);
extern void scd2_attach_archive(const Scd2Link *link);
extern void scd2_drop_archive(Oid archive, DropBehavior behavior);
extern void scd2_close_tree(Oid relid, bool deleted);

#endif /* SCD2_SCHEMA_ARCHIVE_H */
