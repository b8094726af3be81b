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

/* After a table has got this name, or been created: warn if that is a swap. */
extern void scd2_finish_move(char *schema, char *name);
extern void scd2_finish_new_table(const RangeVar *table);

#endif /* SCD2_DDL_RENAME_H */
