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

#endif /* SCD2_WRITE_FORWARD_H */
