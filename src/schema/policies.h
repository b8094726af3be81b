/*
 * policies.h
 *		Giving the archive the table's row security.
 */
#ifndef SCD2_SCHEMA_POLICIES_H
#define SCD2_SCHEMA_POLICIES_H

#include "table/table.h"

extern void scd2_mirror_policies(const Scd2Link *link);
extern void scd2_drop_policies(const Scd2Link *link);
extern bool scd2_policies_in_step(const Scd2Link *link); /* needs any lock */

#endif /* SCD2_SCHEMA_POLICIES_H */
