/*
 * source_drop.h
 *		The start of a DROP that reaches a source or a destination.
 */
#ifndef SCD2_DDL_SOURCE_DROP_H
#define SCD2_DDL_SOURCE_DROP_H

#include "ddl/drop_set.h"

/*
 * Returns a list of Scd2Change.  The columns that it saves leave the set's
 * list. "drops_tables" says whether the tables in the set can really go.
 */
extern List *scd2_begin_source_drop(Scd2DropSet *drop_set, bool cascades,
									bool drops_tables);

#endif /* SCD2_DDL_SOURCE_DROP_H */
