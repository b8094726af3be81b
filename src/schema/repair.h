/*
 * repair.h
 *		Bringing everything that scd2 keeps for a table into step with it.
 */
#ifndef SCD2_SCHEMA_REPAIR_H
#define SCD2_SCHEMA_REPAIR_H

#include "schema/lock.h"
#include "table/table.h"

extern List *scd2_presumed_key(Oid live, const Scd2Settings *settings);
extern void scd2_follow_table(const Scd2Link *link);
extern Scd2Table *scd2_complete_table(const Scd2Link *link);

#endif /* SCD2_SCHEMA_REPAIR_H */
