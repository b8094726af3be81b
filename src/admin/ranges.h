/*
 * ranges.h
 *		The archive's block ranges, as its BRIN index sees them.
 */
#ifndef SCD2_ADMIN_RANGES_H
#define SCD2_ADMIN_RANGES_H

#include "storage/block.h"
#include "table/table.h"

typedef struct Scd2Ranges
{
	BlockNumber pages; /* in each range */
	int count;
	BlockNumber *first; /* each range's first block, in order */
} Scd2Ranges;

/* The ranges that may hold a version that ended by this time. */
extern Scd2Ranges scd2_ranges_ended_by(const Scd2Table *table,
									   TimestampTz time);

/* What the index says of one range. */
typedef struct Scd2Range
{
	BlockNumber first;
	bool summarized; /* if not, the rest means nothing */
	bool empty;		 /* if so, the bounds mean nothing */
	TimestampTz min_start;
	TimestampTz max_start;
	TimestampTz min_end;
	TimestampTz max_end;
} Scd2Range;

typedef struct Scd2Summaries
{
	Oid file;		   /* the archive's */
	BlockNumber pages; /* in each range */
	int count;		   /* 0 if the index is not as scd2 made it */
	Scd2Range *ranges;
} Scd2Summaries;

extern Scd2Summaries scd2_read_summaries(const Scd2Table *table);
extern void scd2_summarize_ranges(Oid relid, const List *firsts);

#endif /* SCD2_ADMIN_RANGES_H */
