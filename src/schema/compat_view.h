/*
 * compat_view.h
 *		A table's history as Fivetran or dbt would show it.
 */
#ifndef SCD2_SCHEMA_COMPAT_VIEW_H
#define SCD2_SCHEMA_COMPAT_VIEW_H

#include "table/table.h"

/* The queries behind <t>_fivetran and <t>_dbt. */
extern char *scd2_fivetran_view_query(const Scd2Table *table);
extern char *scd2_dbt_view_query(const Scd2Table *table);

/* Has <t>_dbt a row for each delete, and the column that says so? */
extern bool scd2_dbt_shows_deletes(const Scd2Settings *settings);

#endif /* SCD2_SCHEMA_COMPAT_VIEW_H */
