/*
 * replaced.h
 *		The versions that corrections and restated extracts have replaced.
 *
 * They are kept as JSON, in a side table that is made when it is first needed,
 * so that a mistaken correction can be put right in its turn.  Whatever removes
 * values from history must remove them here too.
 *
 * These act as the table's owner, so the caller must have checked that it may.
 * All that run a statement, but the first, do nothing if there is no such side
 * table.
 */
#ifndef SCD2_SCHEMA_REPLACED_H
#define SCD2_SCHEMA_REPLACED_H

#include "table/match.h"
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
 * For erasure: a condition that the kept version "r" has a field's value in
 * this column, and a query for the keys "v" of those that meet a condition.
 * The query is NULL if none is kept.
 */
extern char *scd2_replaced_match_sql(const Scd2Field *field,
									 Form_pg_attribute column, bool retired);
extern char *scd2_replaced_keys_sql(const Scd2Table *table,
									const char *condition);

/*
 * Remove the versions whose key "v" meets a condition.  Returns the starts of
 * the loads that replaced them, as the text of an array, or NULL for none.
 */
extern char *scd2_erase_replaced(const Scd2Table *table,
								 const Scd2SqlOptions *options,
								 const char *condition);

/* Remove those that ended by this time; the side table. */
extern void scd2_prune_replaced(const Scd2Table *table, TimestampTz horizon);
extern void scd2_drop_replaced(Oid relid);

/* Follow the archive, when a column's values go, are copied, or are renamed. */
extern void scd2_drop_in_replaced(Oid relid, const char *column);
extern void scd2_copy_in_replaced(Oid relid, const char *from, const char *to);
extern void scd2_rename_in_replaced(Oid relid, const char *from,
									const char *to);

/*
 * Convert a key column by an expression over the archive's columns, before the
 * archive is converted.  "path" is the search_path that it needs, or NULL.
 */
extern void scd2_retype_replaced_key(const Scd2Link *link, const char *column,
									 const char *path, const char *type,
									 const char *using);

#endif /* SCD2_SCHEMA_REPLACED_H */
