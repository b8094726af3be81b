/*
 * sql.h
 *		Running generated SQL, and changing role to do so.
 */
#ifndef SCD2_UTIL_SQL_H
#define SCD2_UTIL_SQL_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

/* What scd2_leave_role() puts back. */
typedef struct Scd2SavedRole
{
	Oid user;
	int security_context;
	int guc_level;
} Scd2SavedRole;

/*
 * Act as a role in a restricted operation, with search_path pinned to
 * pg_catalog and with FORCE ROW LEVEL SECURITY lifted from its own tables.
 * An error undoes this without help.
 */
extern void scd2_enter_role(Oid role, Scd2SavedRole *saved);
extern void scd2_leave_role(const Scd2SavedRole *saved);

/*
 * Run one statement as the current role.  These are for maintenance done
 * under a lock, so they use the latest snapshot at every isolation level.
 * They return the row count; the first column as a list of C strings, NULLs
 * left out; and the first of those strings, or NULL.
 */
extern uint64 scd2_sql(const char *fmt, ...) pg_attribute_printf(1, 2);
extern List *scd2_sql_list(const char *fmt, ...) pg_attribute_printf(1, 2);
extern char *scd2_sql_text(const char *fmt, ...) pg_attribute_printf(1, 2);

/* Run one DDL command as the current role, unseen by event triggers. */
#define scd2_utility(...) scd2_run_utility(psprintf(__VA_ARGS__))
extern void scd2_run_utility(const char *sql);

/* A literal, with its cast, that means the same under any setting. */
extern char *scd2_time_literal(TimestampTz time);
extern char *scd2_time_text(TimestampTz time);

#endif /* SCD2_UTIL_SQL_H */
