/*
 * readers.h
 *		Warning of a new view that reads every version of an inline table.
 */
#ifndef SCD2_DDL_READERS_H
#define SCD2_DDL_READERS_H

#include "nodes/parsenodes.h"

/*
 * After a view or materialized view has been created or replaced.  "written" is
 * its raw parse tree, or NULL if that is no longer to be had.
 */
extern void scd2_finish_view(const RangeVar *name, Node *written);

#endif /* SCD2_DDL_READERS_H */
