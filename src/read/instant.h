/*
 * instant.h
 *		Warning of a question that a table's history cannot answer.
 */
#ifndef SCD2_READ_INSTANT_H
#define SCD2_READ_INSTANT_H

#include "table/table.h"

/* Warn, once a statement, if the table's state at that time is not known. */
extern void scd2_warn_if_unknown(const Scd2Table *table, TimestampTz at);

#endif /* SCD2_READ_INSTANT_H */
