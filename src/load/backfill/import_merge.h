/*
 * import_merge.h
 *		Fitting imported versions around the ones that a table has.
 */
#ifndef SCD2_LOAD_BACKFILL_IMPORT_MERGE_H
#define SCD2_LOAD_BACKFILL_IMPORT_MERGE_H

#include "load/backfill/splice.h"

typedef struct Scd2Import
{
	/* The source's conventions. */
	const char *source_name;
	int64 gap;			  /* a superseded version ends this much early */
	bool lacks_active;	  /* it has closed versions only, as a history table */
	AttrNumber own_start; /* the table's copy of its start column, or 0 */

	/* The outcome. */
	int64 imported;
	int64 joined;
	int64 unchanged;
	int64 vanished;		  /* open in the source, but not in the table */
	TimestampTz earliest; /* of the starts that were added or moved */
} Scd2Import;

/* Read the table's history, and note how the splice's rows fit into it. */
extern void scd2_merge_import(Scd2Splice *splice, Scd2Import *import);

#endif /* SCD2_LOAD_BACKFILL_IMPORT_MERGE_H */
