/*
 * view_retype.h
 *		Changing the type of a column of the generated views, in place.
 */
#ifndef SCD2_SCHEMA_VIEW_RETYPE_H
#define SCD2_SCHEMA_VIEW_RETYPE_H

/*
 * Before a table's column changes type, make its generated views let go of it.
 * It is an error if anything uses that column of theirs.
 */
extern void scd2_begin_view_retype(Oid relid, const char *column);

/* Afterwards give them the new type.  scd2_generate_objects() must follow. */
extern void scd2_finish_view_retype(Oid relid, const char *column);

#endif /* SCD2_SCHEMA_VIEW_RETYPE_H */
