/*
 * retired.h
 *		Archive columns that keep the values of dropped or retyped columns.
 */
#ifndef SCD2_ADMIN_RETIRED_H
#define SCD2_ADMIN_RETIRED_H

#include "table/table.h"

/* All of them, as a list of Form_pg_attribute. */
extern List *scd2_retired_columns(const Scd2Table *table);

/* Those that have this name, or had it before they were retired. */
extern List *scd2_retired_named(const Scd2Table *table, const char *name);

#endif /* SCD2_ADMIN_RETIRED_H */
