/*
 * active_values.h
 *		Saving the values that a schema change would take from active rows.
 */
#ifndef SCD2_SCHEMA_ACTIVE_VALUES_H
#define SCD2_SCHEMA_ACTIVE_VALUES_H

#include "table/settings.h"

/*
 * Call before a command that discards the values of some columns, named in a
 * list, and converts those of others, in a list of Scd2Retype.  The caller has
 * locked every heap, and must call scd2_prepare_rewrite() afterwards.
 */
extern void scd2_save_active_values(const Scd2Link *link, const List *discarded,
									const List *retypes);

#endif /* SCD2_SCHEMA_ACTIVE_VALUES_H */
