/*
 * alter.h
 *		The start of ALTER TABLE, in all its forms.
 */
#ifndef SCD2_DDL_ALTER_H
#define SCD2_DDL_ALTER_H

#include "ddl/change.h"

extern List *scd2_begin_alter(AlterTableStmt *stmt);

#endif /* SCD2_DDL_ALTER_H */
