/*
 * versions.h
 *		Which relations hold the versions of a table's rows.
 */
#ifndef SCD2_TABLE_VERSIONS_H
#define SCD2_TABLE_VERSIONS_H

#include "table/destination.h"

typedef struct Scd2Versions
{
	/* The history-mode table: the relation itself, or its destination. */
	const Scd2Table *table;
	const Scd2Pair *pair; /* NULL unless the relation is in a source */

	/*
	 * The OIDs of the relations that hold the versions between them, the one
	 * with the active rows first.  Each has the table's columns, by name.  A
	 * partitioned one stands for its partitions; any other, for itself alone.
	 */
	List *relations;

	/* They also hold the versions of other partitions' rows. */
	bool of_partition;
} Scd2Versions;

/*
 * Fill in *versions for a relation that the caller has locked, and return true.
 * Return false if it has no history.  A history that is damaged is an error.
 */
extern bool scd2_find_versions(Oid relid, Scd2Versions *versions);

#endif /* SCD2_TABLE_VERSIONS_H */
