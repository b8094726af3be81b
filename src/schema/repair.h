/*
 * repair.h
 *		Bringing everything that scd2 keeps for a table into step with it.
 */
#ifndef SCD2_SCHEMA_REPAIR_H
#define SCD2_SCHEMA_REPAIR_H

#include "table/table.h"

extern void scd2_lock_owned(Oid relid);
extern void scd2_lock_both(const Scd2Link *link);
extern void scd2_follow_table(const Scd2Link *link);
extern Scd2Table *scd2_complete_table(const Scd2Link *link);

#endif /* SCD2_SCHEMA_REPAIR_H */
