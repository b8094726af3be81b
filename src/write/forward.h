/*
 * forward.h
 *		Copying a source's rows to its destination, many at a time.
 *
 * The caller has locked the source against writers.  Each change is dated as an
 * ordinary write would be now, an updated_at column aside.
 */
#ifndef SCD2_WRITE_FORWARD_H
#define SCD2_WRITE_FORWARD_H

#include "table/destination.h"

/* Record the rows of a partition as having come or gone. */
extern void scd2_forward_heap(Oid source, Oid heap, bool present);

/* Close the window of every active row of a destination. */
extern void scd2_empty_destination(Oid destination, bool deleted);

/* Make the active rows equal to the source's.  Returns how many differed. */
extern uint64 scd2_record_differences(Oid source);

/*
 * A query for the keys in which a source and its destination differ.  Its
 * columns are the destination's, as they should be, with the names c1, c2 and
 * so on, and then the booleans in_source and in_destination.
 */
extern char *scd2_differences_sql(const Scd2Pair *pair, const Scd2Table *table);

#endif /* SCD2_WRITE_FORWARD_H */
