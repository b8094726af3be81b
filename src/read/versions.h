/*
 * versions.h
 *		The version scan: each key's versions, in order of time.
 *
 * Throughout, a NULL version stands for "no row".
 */
#ifndef SCD2_READ_VERSIONS_H
#define SCD2_READ_VERSIONS_H

#include "read/scan.h"

typedef struct Scd2Version
{
	TupleTableSlot *row; /* in the table's shape; NULL in columns not read */
	TimestampTz start;
	TimestampTz end;
	bool flag; /* see Scd2VersionScan.flagged */

	Datum value;		   /* what a reader has made of it, or 0 */
	MemoryContext context; /* holds the row's values */
} Scd2Version;

/*
 * For a key with versions a, b and c the callback gets (NULL, a), (a, b),
 * (b, c) and (c, NULL).  Both versions last until the scan gets its next row.
 */
typedef void (*Scd2NeighborCallback)(Scd2Version *earlier, Scd2Version *later,
									 void *arg);

typedef struct Scd2VersionScan
{
	Scd2Table *table;
	int ncolumns;
	Form_pg_attribute *attrs; /* of the columns that are read */
	bool flagged;			  /* the next column is each version's flag */
	Scd2NeighborCallback callback;
	void *arg;

	Scd2Version versions[2]; /* used in turn */
	Scd2Version *last;		 /* or NULL */
} Scd2VersionScan;

/*
 * A query for these columns, which must include scd2_with_window()'s, of the
 * versions that meet a condition.  They are followed by the SQL expressions
 * "extra", which may be NIL.  "order" is such a list too; NIL means the key.
 * The start is always the last sort key.
 */
extern char *scd2_version_query(const Scd2Table *table,
								const Bitmapset *columns, const List *extra,
								const char *condition, const List *order);

/*
 * Take the rows of that query one at a time, with the scan as "arg", and then
 * say that there are no more.  After that the scan may be used again.
 */
extern Scd2VersionScan *scd2_begin_versions(Scd2Table *table,
											const Bitmapset *columns,
											Scd2NeighborCallback callback,
											void *arg);
extern void scd2_add_version(TupleTableSlot *row, void *arg);
extern void scd2_end_versions(Scd2VersionScan *scan);

/* All of the above, for a condition that has these times as $1 and $2. */
extern void scd2_scan_versions(Scd2Table *table, const Bitmapset *columns,
							   const char *condition, TimestampTz first,
							   TimestampTz second,
							   Scd2NeighborCallback callback, void *arg);

/* Only decode a row of the query, for a reader that needs no neighbors. */
extern Scd2Version *scd2_keep_version(Scd2VersionScan *scan,
									  TupleTableSlot *row);

/* A condition: "v" was true at some time from $1 to just before $2. */
extern char *scd2_overlaps_sql(const Scd2Table *table);

/* The version as a value of a row type, which is built once. */
extern Datum scd2_version_value(Scd2RowType *type, Scd2Version *version);

#endif /* SCD2_READ_VERSIONS_H */
