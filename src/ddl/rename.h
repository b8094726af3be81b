/*
 * rename.h
 *		RENAME and SET SCHEMA, of a table or a part of one.
 */
#ifndef SCD2_DDL_RENAME_H
#define SCD2_DDL_RENAME_H

#include "ddl/change.h"

extern List *scd2_begin_rename(const RenameStmt *stmt);

/* Before a table gets a new name or a new schema. */
extern List *scd2_begin_move(const RangeVar *target);

#endif /* SCD2_DDL_RENAME_H */
