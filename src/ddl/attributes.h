/*
 * attributes.h
 *		Saving history when a row type that it stores loses an attribute.
 */
#ifndef SCD2_DDL_ATTRIBUTES_H
#define SCD2_DDL_ATTRIBUTES_H

#include "ddl/change.h"

/* Does any archive store this relation's row type, on its own or in another? */
extern bool scd2_row_type_is_archived(Oid relid);

/*
 * Call before a composite type or a table loses a column.  Returns the list of
 * Scd2Change, with what that adds.
 */
extern List *scd2_begin_drop_attribute(Oid relid, List *changes);

/* The same for ALTER TYPE or ALTER TABLE, if it drops one. */
extern List *scd2_begin_alter_row_type(const AlterTableStmt *stmt,
									   List *changes);

#endif /* SCD2_DDL_ATTRIBUTES_H */
