/*
 * eligible.h
 *		Whether a table, a key and settings will do for history mode.
 */
#ifndef SCD2_ENABLE_ELIGIBLE_H
#define SCD2_ENABLE_ELIGIBLE_H

#include "table/table.h"

extern void scd2_check_recordable(Oid relid, LOCKMODE lockmode);
extern void scd2_check_eligible(Oid relid);
extern void scd2_check_heap(Oid relid);
extern void scd2_check_expressions(Oid relid);
extern void scd2_check_key(Oid relid, const List *key);
extern void scd2_check_settings(Oid relid, const Scd2Settings *settings,
								const List *key);
extern void scd2_check_omitted(Oid domain);

#endif /* SCD2_ENABLE_ELIGIBLE_H */
