/*
 * drop.h
 *		The start of DROP: saving, or accounting for, the versions in its way.
 */
#ifndef SCD2_DDL_DROP_H
#define SCD2_DDL_DROP_H

#include "ddl/change.h"

extern List *scd2_begin_drop(const DropStmt *stmt);
extern List *scd2_begin_drop_owned(const DropOwnedStmt *stmt);

#endif /* SCD2_DDL_DROP_H */
