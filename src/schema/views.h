/*
 * views.h
 *		The views and functions generated for each table.
 */
#ifndef SCD2_SCHEMA_VIEWS_H
#define SCD2_SCHEMA_VIEWS_H

#include "catalog/objectaddress.h"
#include "nodes/parsenodes.h"
#include "table/table.h"

/* The names that a table's generated views and functions take. */
#define SCD2_ARCHIVE_SUFFIX "_scd2_archive"
#define SCD2_CURRENT_SUFFIX "_current"
#define SCD2_HISTORY_SUFFIX "_history"
#define SCD2_FIVETRAN_SUFFIX "_fivetran"
#define SCD2_DBT_SUFFIX "_dbt"
#define SCD2_AS_OF_SUFFIX "_as_of"

/*
 * Make the views that the settings ask for, and the functions, or bring them
 * up to date.  A name that something else holds is an error.
 */
extern void scd2_generate_objects(const Scd2Table *table);

/* The generated view with this suffix, or InvalidOid. */
extern Oid scd2_generated_view(Oid relid, const char *suffix);

/* Could this be the name of a generated view? */
extern bool scd2_has_view_suffix(const char *name);

/* All of a table's generated objects, as a list of ObjectAddress. */
extern List *scd2_generated_objects(Oid relid);

/* The suffix in the name of one of those. */
extern const char *scd2_suffix_of(const ObjectAddress *object);

/* Drop them all; return their grants, to be restored once they are back. */
extern List *scd2_drop_objects(Oid relid, DropBehavior behavior);
extern List *scd2_drop_view(Oid relid, const char *suffix);
extern void scd2_restore_grants(const List *grants);

/* Rename a column in each of the views that has it. */
extern void scd2_rename_in_views(Oid relid, const char *from, const char *to);

/*
 * compat_view.c: the queries behind <t>_fivetran and <t>_dbt.  A column added
 * to the table must come last, or the view could not be replaced in place.
 */
extern char *scd2_fivetran_view_query(const Scd2Table *table);
extern char *scd2_dbt_view_query(const Scd2Table *table);

#endif /* SCD2_SCHEMA_VIEWS_H */
