/*
 * ranges.c
 *		The archive's block ranges, as its BRIN index sees them.
 *
 * A BRIN summary only ever widens.  Once pruned space is reused, its range
 * would claim to hold everything from the pruned versions to the newest, and
 * in time every range would match every query.
 *
 * Nothing here takes more than ShareUpdateExclusiveLock on the archive.  A
 * missing index is no error: every range then has to be read.
 */
#include "postgres.h"

#include "access/brin.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "admin/ranges.h"
#include "compat.h"
#include "table/recognize.h"

/*
 * Open the archive's BRIN index on the end column.  Return NULL if it is
 * missing, invalid or not as scd2 made it.
 */
static Relation
open_end_index(const Scd2Table *table, Relation archive)
{
	Oid oid = scd2_find_end_index(archive);
	Relation index;

	if (!OidIsValid(oid))
		return NULL;
	index = index_open(oid, AccessShareLock);
	if (index->rd_rel->relam == BRIN_AM_OID && index->rd_index->indisvalid &&
		index->rd_index->indkey.values[0] ==
			table->archive_attnum[table->sys[SCD2_END] - 1] &&
		get_opfamily_member(index->rd_opfamily[0], TIMESTAMPTZOID,
							TIMESTAMPTZOID,
							BTLessEqualStrategyNumber) != InvalidOid)
		return index;
	index_close(index, AccessShareLock);
	return NULL;
}

/* Add the range that holds a block. Blocks must come in order. */
static void
add_block(Scd2Ranges *ranges, BlockNumber block)
{
	BlockNumber first = block - block % ranges->pages;

	if (ranges->count == 0 || ranges->first[ranges->count - 1] != first)
		ranges->first[ranges->count++] = first;
}

/* Add the ranges whose summaries allow a version that ended by this time. */
static void
add_matching_blocks(Scd2Ranges *ranges, Relation index, TimestampTz time,
					BlockNumber nblocks)
{
	TIDBitmap *bitmap = tbm_create(maintenance_work_mem * (Size) 1024, NULL);
	IndexScanDesc scan = index_beginscan_bitmap(index, GetActiveSnapshot(),
												NULL, 1);
	TBMPrivateIterator *iterator;
	ScanKeyData key;
	BlockNumber block;

	ScanKeyEntryInitialize(&key, 0, 1, BTLessEqualStrategyNumber,
						   TIMESTAMPTZOID, InvalidOid, F_TIMESTAMPTZ_LE,
						   TimestampTzGetDatum(time));
	index_rescan(scan, &key, 1, NULL, 0);
	index_getbitmap(scan, bitmap);
	index_endscan(scan);

	iterator = tbm_begin_private_iterate(bitmap);
	while ((block = scd2_next_bitmap_block(iterator)) < nblocks)
		add_block(ranges, block);
	tbm_end_private_iterate(iterator);
	tbm_free(bitmap);
}

Scd2Ranges
scd2_ranges_ended_by(const Scd2Table *table, TimestampTz time)
{
	Relation archive = table_open(table->link.archive, AccessShareLock);
	Relation index = open_end_index(table, archive);
	BlockNumber nblocks = RelationGetNumberOfBlocks(archive);
	Scd2Ranges ranges = {.pages = BRIN_DEFAULT_PAGES_PER_RANGE};

	if (index != NULL)
		ranges.pages = BrinGetPagesPerRange(index);
	ranges.first = palloc((nblocks / ranges.pages + 1) * sizeof(BlockNumber));

	if (index != NULL)
	{
		add_matching_blocks(&ranges, index, time, nblocks);
		index_close(index, NoLock);
	}
	else
	{
		for (uint64 block = 0; block < nblocks; block += ranges.pages)
			add_block(&ranges, (BlockNumber) block);
	}
	table_close(archive, NoLock);
	return ranges;
}

void
scd2_summarize_again(const Scd2Table *table, BlockNumber first)
{
	Relation archive = table_open(table->link.archive,
								  ShareUpdateExclusiveLock);
	Relation index = open_end_index(table, archive);

	if (index != NULL)
	{
		Datum oid = ObjectIdGetDatum(RelationGetRelid(index));

		DirectFunctionCall2(brin_desummarize_range, oid, Int64GetDatum(first));
		DirectFunctionCall2(brin_summarize_range, oid, Int64GetDatum(first));
		index_close(index, NoLock);
	}
	table_close(archive, NoLock);
}
