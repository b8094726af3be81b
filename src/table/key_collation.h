/*
 * key_collation.h
 *		Keys that a unique index compares more loosely than their columns do.
 *
 * With UNIQUE (name COLLATE case_insensitive), 'Ann' and 'ANN' are one key.  A
 * primary key cannot name a collation, so the archive then has a second index
 * on the key and the start.  While both indexes exist, Scd2Table has that one
 * and its collations.
 *
 * For a destination, the unique index is its source's.  The destination has a
 * copy that is not unique, and so refuses nothing if the source's is dropped.
 * All three indexes must exist.
 */
#ifndef SCD2_TABLE_KEY_COLLATION_H
#define SCD2_TABLE_KEY_COLLATION_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/*
 * The OIDs of such an index's collations, in the key's order; NIL if none is.
 */
extern List *scd2_loose_collations(Relation live, const List *key);

/*
 * The index that has those collations, or InvalidOid: an archive's or, if
 * "start" is NULL, a destination's.
 */
extern Oid scd2_find_collated_index(Relation rel, const List *key,
									const char *start, const List *collations);

/* For each such index of a destination, the list of its collations. */
extern List *scd2_copied_collations(Relation destination, const List *key);

/* A table's unique index with those collations, or InvalidOid. */
extern Oid scd2_find_unique_under(Oid relid, const List *key,
								  const List *collations);

#endif /* SCD2_TABLE_KEY_COLLATION_H */
