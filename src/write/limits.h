/*
 * limits.h
 *		Refusing a row that could never be put into the archive.
 */
#ifndef SCD2_WRITE_LIMITS_H
#define SCD2_WRITE_LIMITS_H

#include "executor/tuptable.h"
#include "table/table.h"

extern void scd2_check_fits(const Scd2Table *table, TupleTableSlot *stored);
extern void scd2_check_rows_fit(const Scd2Table *table, bool keys);

#endif /* SCD2_WRITE_LIMITS_H */
