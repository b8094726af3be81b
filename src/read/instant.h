/*
 * instant.h
 *		Warning of a question that a table's history cannot answer.
 */
#ifndef SCD2_READ_INSTANT_H
#define SCD2_READ_INSTANT_H

#include "table/table.h"

/* Warn, once a statement, if the table's state at that time is not known. */
extern void scd2_warn_if_unknown(const Scd2Table *table, TimestampTz at);

/*
 * The same for the argument "since".  If it is NULL, the question is about
 * whatever is known, and only a table that keeps no past at all warns.
 */
extern void scd2_warn_of_since(const Scd2Table *table, NullableDatum since);

#endif /* SCD2_READ_INSTANT_H */
