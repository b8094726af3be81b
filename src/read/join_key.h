/*
 * join_key.h
 *		How the columns of one table refer to the key of another.
 */
#ifndef SCD2_READ_JOIN_KEY_H
#define SCD2_READ_JOIN_KEY_H

#include "table/table.h"
#include "utils/sortsupport.h"

/*
 * Each side has an SQL expression on "v" for each column of the right table's
 * key.  The two have the same type and collation, so both sides sort alike.
 */
typedef struct Scd2JoinKey
{
	List *left;
	List *right;
	int ncolumns;
	Oid types[INDEX_MAX_KEYS];
	SortSupportData order[INDEX_MAX_KEYS];
} Scd2JoinKey;

/*
 * The names of the columns of "left" that its one foreign key to the key of
 * "right" has, in that key's order.  It is an error if there is not just one.
 */
extern List *scd2_foreign_key_columns(const Scd2Table *left,
									  const Scd2Table *right);

/* Pair these columns of "left" with the key of "right", or raise an error. */
extern Scd2JoinKey *scd2_join_key(const Scd2Table *left, const List *names,
								  const Scd2Table *right);

/* Compare the values of two such keys, which have no NULLs. */
extern int scd2_compare_join_keys(Scd2JoinKey *key, const Datum *a,
								  const Datum *b);

#endif /* SCD2_READ_JOIN_KEY_H */
