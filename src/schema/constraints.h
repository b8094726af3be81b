/*
 * constraints.h
 *		Making the table's constraints bind its active rows only.
 */
#ifndef SCD2_SCHEMA_CONSTRAINTS_H
#define SCD2_SCHEMA_CONSTRAINTS_H

#include "table/table.h"

extern void scd2_mirror_constraints(const Scd2Link *link,
									const Scd2Settings *settings);
extern void scd2_set_not_null_inherit(Oid live, const char *column,
									  bool inherit);
extern void scd2_note_constraints(Oid live, Scd2Settings *settings);
extern void scd2_restore_constraints(Oid live, Scd2Settings *settings);

#endif /* SCD2_SCHEMA_CONSTRAINTS_H */
