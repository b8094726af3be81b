/*
 * grants.h
 *		Giving the archive and the generated views the table's grants.
 */
#ifndef SCD2_SCHEMA_GRANTS_H
#define SCD2_SCHEMA_GRANTS_H

#include "table/table.h"

/* These need no lock. */
extern void scd2_lock_grants(const Scd2Link *link);
extern void scd2_mirror_grants(const Scd2Link *link);
extern bool scd2_grants_in_step(const Scd2Link *link);
extern bool scd2_views_fit_row_security(Oid relid);
extern bool scd2_is_invoker(Oid view);
extern bool scd2_has_row_security(Oid relid);

#endif /* SCD2_SCHEMA_GRANTS_H */
