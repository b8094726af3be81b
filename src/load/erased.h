/*
 * erased.h
 *		The record of erased keys, which loads must not bring back.
 */
#ifndef SCD2_LOAD_ERASED_H
#define SCD2_LOAD_ERASED_H

#include "table/table.h"

/*
 * A condition that is true where the row named by "alias" has an erased key,
 * and false elsewhere, for a NULL key too.  NULL if no key was ever erased.
 * The row needs the key's columns, by name, in types that cast to the key's.
 *
 * Ask after locking the table.  The condition sees every committed erasure at
 * any isolation level, and may be run by whoever may insert into the table.
 *
 * A load should count such a row as skipped, keep its key and values out of
 * messages and logs, and not take the key for missing: after an erasure that
 * replaced some columns, the active row is still there and should stay as is.
 */
extern char *scd2_erased_sql(const Scd2Table *table, const char *alias);

/* The record's table, or InvalidOid. */
extern Oid scd2_erased_record(Oid relid);

/*
 * The same, made if need be.  The caller has checked ownership and holds
 * ShareUpdateExclusiveLock on the table.
 */
extern Oid scd2_make_erased_record(const Scd2Table *table);

/*
 * What the record's "digest" column holds for the key of this row.  It goes in
 * a select list, where it may yield more than one row.
 */
extern char *scd2_key_digest_sql(const Scd2Table *table, const char *alias);

#endif /* SCD2_LOAD_ERASED_H */
