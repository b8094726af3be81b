/*
 * query.h
 *		Checks, locks and SQL that several of the administrator's functions use.
 */
#ifndef SCD2_ADMIN_QUERY_H
#define SCD2_ADMIN_QUERY_H

#include "table/table.h"
#include "util/sql.h"

/* Does the current role own the table, or may it read every row and column? */
extern bool scd2_may_read_all(Oid relid);
extern void scd2_require_read_all(Oid relid);

/* Take SCD2_LOCK_PAST, which keeps erasures and copies of old values apart. */
extern void scd2_lock_past(const Scd2Table *table, LOCKMODE lockmode);

/* SQL for the key of the row "alias", as a jsonb object. */
extern char *scd2_key_json_sql(const Scd2Table *table, const char *alias);

extern Scd2Table *scd2_reopen(Oid relid, LOCKMODE lockmode);

#endif /* SCD2_ADMIN_QUERY_H */
