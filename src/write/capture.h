/*
 * capture.h
 *		Showing a write beneath the executor to triggers that capture changes.
 */
#ifndef SCD2_WRITE_CAPTURE_H
#define SCD2_WRITE_CAPTURE_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

extern bool scd2_is_captured(Relation heap);
extern void scd2_capture(Relation heap, ItemPointer old, TupleTableSlot *row);

#endif /* SCD2_WRITE_CAPTURE_H */
