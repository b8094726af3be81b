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

/* Make a range's summary as narrow as its rows allow.  Owners only. */
extern void scd2_summarize_again(const Scd2Table *table, BlockNumber first);

#endif /* SCD2_ADMIN_RANGES_H */
