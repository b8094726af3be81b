/*
 * views.h
 *		Making the views and functions of a table.
 */
#ifndef SCD2_SCHEMA_VIEWS_H
#define SCD2_SCHEMA_VIEWS_H

#include "schema/generated.h"

/*
 * Make the views that the settings ask for, and the functions, or bring them
 * up to date.  A name that something else holds is an error.
 */
extern void scd2_generate_objects(const Scd2Table *table);

/* Add only those that release 1.0.0 did not make, and its dumps lack. */
extern void scd2_add_newer_objects(Oid relid);

/* Does <t>_as_of exist, for the whole table and for the key's own types? */
extern bool scd2_has_functions(const Scd2Table *table);

/* Rename a column in each of the views that has it, and in the feed table. */
extern void scd2_rename_in_views(Oid relid, const char *from, const char *to);

#endif /* SCD2_SCHEMA_VIEWS_H */
