/*
 * check_versions.h
 *		The part of scd2_check() that reads a table's versions.
 */
#ifndef SCD2_ADMIN_CHECK_VERSIONS_H
#define SCD2_ADMIN_CHECK_VERSIONS_H

#include "table/table.h"

/* Append a row to scd2_check()'s result for each version that is at fault. */
extern void scd2_check_versions(FunctionCallInfo fcinfo,
								const Scd2Table *table);

#endif /* SCD2_ADMIN_CHECK_VERSIONS_H */
