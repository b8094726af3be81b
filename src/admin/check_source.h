/*
 * check_source.h
 *		The part of scd2_check() that compares a destination with its source.
 *
 * Each function appends a row to scd2_check()'s result for each problem.
 */
#ifndef SCD2_ADMIN_CHECK_SOURCE_H
#define SCD2_ADMIN_CHECK_SOURCE_H

#include "table/destination.h"

/* A table's destination if it has one, else the table.  It takes no lock. */
extern Oid scd2_table_to_check(Oid relid);

/* For any sound table.  The rows are compared only if "may_read" is set. */
extern void scd2_check_source(FunctionCallInfo fcinfo, const Scd2Table *table,
							  bool may_read);

/*
 * Lock a table, and return whether it is a source that has lost its
 * destination.
 */
extern bool scd2_check_lone_source(FunctionCallInfo fcinfo, Oid relid);

#endif /* SCD2_ADMIN_CHECK_SOURCE_H */
