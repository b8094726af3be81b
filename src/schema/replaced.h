/*
 * replaced.h
 *		The versions that corrections and restated extracts have replaced.
 *
 * They are kept as JSON, in a side table that is made when it is first needed,
 * so that a mistaken correction can be put right in its turn.  Whatever removes
 * values from history must remove them here too.
 *
 * These act as the table's owner, so the caller must have checked that it may.
 * All but the first do nothing if there is no such side table.
 */
#ifndef SCD2_SCHEMA_REPLACED_H
#define SCD2_SCHEMA_REPLACED_H

#include "table/table.h"
#include "util/sql.h"

/*
 * Keep these versions, for the load that started at this time.  They have the
 * archive's columns by name, and may have others.  The caller holds at least
 * ShareUpdateExclusiveLock on the table.
 */
extern void scd2_keep_replaced(const Scd2Table *table, TimestampTz load_start,
							   Tuplestorestate *versions, TupleDesc desc);

/*
 * For erasure: a query for the keys of the kept versions that have the values
 * in "match", which must be its parameter $1.  NULL if none is kept.
 */
extern char *scd2_replaced_keys_sql(const Scd2Table *table);

/*
 * Remove the versions whose key "v" meets a condition.  Returns the starts of
 * the loads that replaced them, as the text of an array, or NULL for none.
 */
extern char *scd2_erase_replaced(const Scd2Table *table,
								 const Scd2SqlOptions *options,
								 const char *condition);

/* Remove those that ended by this time; one column of all; the side table. */
extern void scd2_prune_replaced(const Scd2Table *table, TimestampTz horizon);
extern void scd2_omit_from_replaced(const Scd2Table *table, const char *column);
extern void scd2_drop_replaced(Oid relid);

#endif /* SCD2_SCHEMA_REPLACED_H */
