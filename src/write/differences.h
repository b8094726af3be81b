/*
 * differences.h
 *		Comparing a destination with its source, and recording the differences.
 */
#ifndef SCD2_WRITE_DIFFERENCES_H
#define SCD2_WRITE_DIFFERENCES_H

#include "table/destination.h"

/*
 * Make the active rows equal to the source's, as of now, whatever an updated_at
 * column says.  Returns how many differed.  The caller has locked writers out.
 */
extern uint64 scd2_record_differences(Oid source);

/*
 * A query for the keys in which a source and its destination differ.  Its
 * columns are the destination's, as they should be, with the names c1, c2 and
 * so on, and then the booleans in_source and in_destination.
 */
extern char *scd2_differences_sql(const Scd2Pair *pair, const Scd2Table *table);

/* Raise an error if this is a destination that differs from its source. */
extern void scd2_require_no_differences(const Scd2Table *table);

#endif /* SCD2_WRITE_DIFFERENCES_H */
