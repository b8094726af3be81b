/*
 * destination_retype.h
 *		Converting a destination's column to its source's new type.
 */
#ifndef SCD2_SCHEMA_DESTINATION_RETYPE_H
#define SCD2_SCHEMA_DESTINATION_RETYPE_H

#include "schema/retype.h"

/* Turn a column whose type is about to be dropped into text. */
extern void scd2_keep_as_text(Oid destination, const char *column,
							  DropBehavior behavior);

/*
 * For the other two the caller has locked the destination exclusively and
 * detached its archive, and afterwards calls scd2_follow_table() and
 * scd2_generate_objects().
 */

/* Rename a column in the table, its archive and its views. */
extern void scd2_rename_in_destination(const Scd2Link *link, const char *from,
									   const char *to);

/* Takes a list of Scd2Retype.  Returns whether any old column was retired. */
extern bool scd2_retype_destination(Oid source, const Scd2Link *link,
									const List *retypes);

#endif /* SCD2_SCHEMA_DESTINATION_RETYPE_H */
