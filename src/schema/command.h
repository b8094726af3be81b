/*
 * command.h
 *		Running scd2's own DDL.
 */
#ifndef SCD2_SCHEMA_COMMAND_H
#define SCD2_SCHEMA_COMMAND_H

#include "catalog/pg_authid.h"
#include "table/table.h"

/*
 * The role for commands that evaluate nothing a user wrote.  The owner could
 * not run them all: it need not have any right on its table's schema.  Planning
 * a query on a user's table, or scanning it for a constraint, does evaluate.
 */
#define SCD2_SYSTEM_ROLE BOOTSTRAP_SUPERUSERID

#define scd2_ddl(role, ...) scd2_run_ddl(role, psprintf(__VA_ARGS__))

/* ALTER TABLE: as the table's owner, or where nothing is evaluated. */
#define scd2_alter(relid, ...)                                                 \
	scd2_run_alter(scd2_relation_owner(relid), relid, psprintf(__VA_ARGS__))
#define scd2_alter_catalog(relid, ...)                                         \
	scd2_run_alter(SCD2_SYSTEM_ROLE, relid, psprintf(__VA_ARGS__))

extern void scd2_run_ddl(Oid role, const char *sql);
extern void scd2_run_alter(Oid role, Oid relid, const char *action);

/*
 * For an expression that the owner wrote: ALTER TABLE as the owner under this
 * search_path, and the same path until scd2_leave_role().  NULL keeps it
 * pinned.
 */
extern void scd2_alter_on_path(Oid relid, const char *path, const char *action);
extern void scd2_use_search_path(const char *path);

/* A copy of a table's descriptor, since ALTER TABLE wants the table closed. */
extern TupleDesc scd2_columns_of(Oid relid);

/* Run the statements that a query of the catalogs returns. */
extern void scd2_run_generated(Oid role, const char *query);

/* Query the catalogs, or a table as its owner; see scd2_sql_list(). */
#define scd2_query(role, ...) scd2_run_query(role, psprintf(__VA_ARGS__))
extern List *scd2_run_query(Oid role, const char *query);

/* SQL for a regular expression that matches the name in a catalog's column. */
#define SCD2_NAME_PATTERN(column)                                              \
	"regexp_replace(" column "::text COLLATE \"default\","                     \
	" $$\\W$$, $$\\\\\\&$$, 'g')"

/* DML on an archive that no one else can see, as its owner, triggers off. */
#define scd2_unguarded(archive, ...)                                           \
	scd2_run_unguarded(archive, psprintf(__VA_ARGS__))
extern void scd2_run_unguarded(Oid archive, const char *sql);

#endif /* SCD2_SCHEMA_COMMAND_H */
