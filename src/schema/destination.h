/*
 * destination.h
 *		Making a destination's table and its source's triggers.
 */
#ifndef SCD2_SCHEMA_DESTINATION_H
#define SCD2_SCHEMA_DESTINATION_H

#include "table/destination.h"

/* Make a schema if it is missing, and let a role use it.  Returns it. */
extern Oid scd2_prepare_schema(const char *name, Oid owner);

/*
 * Make a plain table, named after the source, with its columns, its key and a
 * copy of its rows.  The caller has locked the source's writers out.
 */
extern Oid scd2_copy_source(Oid source, Oid schema,
							const Scd2Settings *settings, const List *key);

/* The type and collation that a source's column has in its destination. */
extern char *scd2_carried_type_sql(Form_pg_attribute attr);

/* Store which columns the source generates, so that they are not compared. */
extern void scd2_note_generated(Oid source, Oid destination);

/*
 * Record what a command has changed in a source's rows.  Here a generated
 * column makes a version by itself, since its expression may be another.
 */
extern void scd2_record_migration(Oid source, Oid destination);

/* Give a source its triggers, or enable them, and tie it to a destination. */
extern void scd2_attach_source(Oid source, Oid destination);

/* Do the same for the TRUNCATE trigger of one partition. */
extern void scd2_admit_source_heap(Oid heap, bool always);

/* Enable a source's or partition's row or TRUNCATE trigger, if it has one. */
extern void scd2_enable_source_trigger(Oid relid, bool truncate, bool always);

/* Drop a source's triggers, or those left on a detached partition. */
extern void scd2_drop_source_triggers(Oid relid);

/* Make a destination name no source. */
extern void scd2_forget_source(Oid destination);

/* Store whether a destination has stopped recording. */
extern void scd2_set_stopped(Oid destination, bool stopped);

/* Give a destination, and all that belongs to it, its source's owner. */
extern void scd2_follow_source_owner(Oid source, Oid destination);

#endif /* SCD2_SCHEMA_DESTINATION_H */
