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

/* Rename a column in each of the views that has it, and in the feed table. */
extern void scd2_rename_in_views(Oid relid, const char *from, const char *to);

#endif /* SCD2_SCHEMA_VIEWS_H */
