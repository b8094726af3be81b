/*
 * destination.h
 *		Starting and resuming a history that is kept in a destination.
 */
#ifndef SCD2_ENABLE_DESTINATION_H
#define SCD2_ENABLE_DESTINATION_H

#include "enable/options.h"
#include "table/destination.h"

/*
 * Check that the current role owns a table, and lock its writers out but not
 * its readers.  Given a destination that has a source, return that instead.
 */
extern Oid scd2_lock_source(Oid relid);

/* Raise an error unless a schema of this name can take the table's history. */
extern void scd2_check_destination_name(Oid source, const char *schema);

/*
 * The rest take a locked source and the destination's schema, which may be NULL
 * for a source that has a destination.  The first returns the settings on which
 * options are to build: those of the history that would be resumed, or the
 * defaults.  The second returns the destination.
 */
extern Scd2Settings scd2_destination_settings(Oid source, const char *schema);
extern Oid scd2_enable_destination(Oid source, const char *schema,
								   Scd2Options *options);

/* Put back a source's triggers, and record what its destination has missed. */
extern void scd2_repair_source(Oid source);

#endif /* SCD2_ENABLE_DESTINATION_H */
