/*
 * query.h
 *		What the operator's functions share in building and running queries.
 */
#ifndef SCD2_ADMIN_QUERY_H
#define SCD2_ADMIN_QUERY_H

#include "table/table.h"
#include "util/sql.h"

/* Does the current role own the table, or may it read every row and column? */
extern bool scd2_may_read_all(Oid relid);
extern void scd2_require_read_all(Oid relid);

/*
 * A restore (ShareLock) and an erasure (ExclusiveLock) take turns, or the one
 * could write back values that it read before the other removed them.
 */
extern void scd2_lock_past(const Scd2Table *table, LOCKMODE lockmode);

/* The archive, as a FROM item or a DML target. */
extern char *scd2_archive_sql(const Scd2Table *table);

/* A row's key as a jsonb object. */
extern char *scd2_key_json_sql(const Scd2Table *table, const char *alias);

/* A column of the live table, which must exist. */
extern Form_pg_attribute scd2_live_column(const Scd2Table *table,
										  const char *name);

#endif /* SCD2_ADMIN_QUERY_H */
