/*
 * grants.h
 *		Giving the archive the table's grants for reading.
 */
#ifndef SCD2_SCHEMA_GRANTS_H
#define SCD2_SCHEMA_GRANTS_H

#include "table/table.h"

/* These need no lock. */
extern void scd2_lock_grants(const Scd2Link *link);
extern void scd2_lock_view_grants(Oid view);
extern void scd2_mirror_grants(const Scd2Link *link);
extern bool scd2_grants_in_step(const Scd2Link *link);

#endif /* SCD2_SCHEMA_GRANTS_H */
