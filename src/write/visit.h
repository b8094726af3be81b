/*
 * visit.h
 *		Visiting the rows of a heap that the visitor may change.
 */
#ifndef SCD2_WRITE_VISIT_H
#define SCD2_WRITE_VISIT_H

#include "write/journal.h"

/* Called in a memory context that is reset after each row. */
typedef void (*Scd2Visitor)(TupleTableSlot *stored, void *arg);

/* The rows that this transaction wrote; a replaced row may be seen again. */
extern void scd2_visit_own_rows(Relation heap, Scd2Pages *pages,
								Scd2Visitor visit, void *arg);

/* Every row, once.  The caller has locked other writers out. */
extern void scd2_visit_rows(Relation heap, Scd2Visitor visit, void *arg);

#endif /* SCD2_WRITE_VISIT_H */
