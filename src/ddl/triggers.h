/*
 * triggers.h
 *		Commands on triggers, as far as they touch those of scd2.
 */
#ifndef SCD2_DDL_TRIGGERS_H
#define SCD2_DDL_TRIGGERS_H

#include "ddl/change.h"

/* Refuse to replace one of scd2's triggers. */
extern void scd2_begin_create_trigger(const CreateTrigStmt *stmt);
extern void scd2_finish_create_trigger(const CreateTrigStmt *stmt);
extern void scd2_begin_drop_trigger(const DropStmt *stmt);

/* After the trigger of this name has been created, or given the name. */
extern void scd2_finish_trigger(const RangeVar *target, const char *name);

/* After ALTER TABLE has enabled or disabled triggers. */
extern void scd2_finish_switching(const Scd2Change *change);

#endif /* SCD2_DDL_TRIGGERS_H */
