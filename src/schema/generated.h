/*
 * generated.h
 *		Finding and dropping the views and functions generated for a table.
 */
#ifndef SCD2_SCHEMA_GENERATED_H
#define SCD2_SCHEMA_GENERATED_H

#include "catalog/objectaddress.h"
#include "nodes/parsenodes.h"
#include "table/table.h"
#include "util/names.h"

/* The name, and the quoted and qualified name, of a table's object. */
extern char *scd2_generated_name(Oid relid, const char *suffix);
extern char *scd2_generated_sql(Oid relid, const char *suffix);

/* Raise an error if a relation has a name that history mode needs. */
extern void scd2_check_name_free(Oid schema, const char *name);

/* The generated view with this suffix, or InvalidOid; the OIDs of them all. */
extern Oid scd2_generated_view(Oid relid, const char *suffix);
extern List *scd2_generated_views(Oid relid);

/* Is this a generated view?  If so, fill in its table's link. */
extern bool scd2_link_of_view(Oid relid, Scd2Link *link);

/*
 * The OIDs, as text, of the functions named <t>_as_of that meet an SQL
 * condition on pronargs, proargtypes and "ours", which says that scd2 made it.
 */
extern List *scd2_as_of_functions(Oid relid, const char *condition);

/* All of a table's generated objects, as a list of ObjectAddress. */
extern List *scd2_generated_objects(Oid relid);

/* The suffix in the name of one of those. */
extern const char *scd2_suffix_of(const ObjectAddress *object);

/* Drop all of them, or one view if it exists. */
extern void scd2_drop_objects(Oid relid, DropBehavior behavior);
extern void scd2_drop_view(Oid relid, const char *suffix);

/*
 * Make them stop depending on the table's columns.  scd2_generate_objects()
 * must follow; it drops the functions that it has not filled again.
 */
extern void scd2_release_objects(Oid relid, DropBehavior behavior);
extern void scd2_drop_emptied_functions(Oid relid);

/* The half of scd2_release_objects() that concerns the functions. */
extern void scd2_empty_functions(Oid relid);

/* Descriptions of what uses an object or, unless attnum is 0, that column. */
extern List *scd2_users_of(Oid classid, Oid objectid, AttrNumber attnum);

#endif /* SCD2_SCHEMA_GENERATED_H */
