/*
 * command.h
 *		Running scd2's own DDL, as the owner of the table that it is for.
 *
 * Each macro takes a format and its arguments, as psprintf() does.
 */
#ifndef SCD2_SCHEMA_COMMAND_H
#define SCD2_SCHEMA_COMMAND_H

#include "miscadmin.h"
#include "table/table.h"
#include "util/names.h"

/* Run a command that changes a relation, or one of its triggers or grants. */
#define scd2_ddl_on(relid, ...) scd2_run_ddl_on(relid, psprintf(__VA_ARGS__))
extern void scd2_run_ddl_on(Oid relid, const char *sql);

/* The same for ALTER TABLE, given what follows the table's name. */
#define scd2_alter(relid, ...)                                                 \
	scd2_ddl_on(relid, "ALTER TABLE %s %s", scd2_qualified_name(relid),        \
				psprintf(__VA_ARGS__))

/*
 * Run a command that creates an object in a relation's schema.  Follow it with
 * scd2_hand_over(), unless the object is an index.
 */
#define scd2_create_beside(relid, ...)                                         \
	scd2_run_create_beside(relid, psprintf(__VA_ARGS__))
extern void scd2_run_create_beside(Oid relid, const char *sql);
extern void scd2_hand_over(Oid relid, const char *object, const char *comment);

/* ALTER TABLE, for an expression that needs the user's search_path. */
extern void scd2_alter_on_path(Oid relid, const char *path, const char *action);

/* Run on a relation each of the commands that a query of the catalogs gives. */
#define scd2_ddl_for_each(relid, ...)                                          \
	scd2_run_each(relid, scd2_catalog(__VA_ARGS__))
extern void scd2_run_each(Oid relid, const List *commands);

/*
 * Run a statement as a role, or a query of the catalogs as the current one,
 * with the latest snapshot.  Return the first column as strings, without NULLs.
 */
#define scd2_query(role, ...) scd2_run_query(role, psprintf(__VA_ARGS__))
#define scd2_catalog(...) scd2_query(GetUserId(), __VA_ARGS__)
extern List *scd2_run_query(Oid role, const char *query);

/* SQL for a regular expression that matches the name in a catalog's column. */
#define SCD2_NAME_PATTERN(column)                                              \
	"regexp_replace(" column "::text COLLATE \"default\","                     \
	" $$\\W$$, $$\\\\\\&$$, 'g')"

/* DML on a heap that no one else can see, as its owner, triggers off. */
#define scd2_unguarded(archive, ...)                                           \
	scd2_run_unguarded(archive, psprintf(__VA_ARGS__))
extern void scd2_run_unguarded(Oid archive, const char *sql);

#endif /* SCD2_SCHEMA_COMMAND_H */
