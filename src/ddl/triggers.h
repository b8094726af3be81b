/*
 * triggers.h
 *		Commands on triggers, as far as they touch those of scd2.
 */
#ifndef SCD2_DDL_TRIGGERS_H
#define SCD2_DDL_TRIGGERS_H

#include "ddl/change.h"

extern void scd2_begin_drop_trigger(const DropStmt *stmt);

/* After the trigger of this name has been created, or given the name. */
extern void scd2_finish_trigger(const RangeVar *target, const char *name);

#endif /* SCD2_DDL_TRIGGERS_H */
