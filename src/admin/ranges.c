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
#include "access/brin_revmap.h"
#include "access/brin_tuple.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/transam.h"
#include "admin/query.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "admin/ranges.h"
#include "compat.h"
#include "table/recognize.h"

/* How many ranges are summarized in one transaction. */
#define RANGES_PER_COMMIT 64

#define MAX_PAUSES 20
#define PAUSE_USECS 50000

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

/* Fill in a range from its entry in the index. */
static void
read_summary(BrinDesc *desc, BrinTuple *entry, Scd2Range *range)
{
	BrinMemTuple *summary = brin_deform_tuple(desc, entry, NULL);
	const BrinValues *ends = &summary->bt_columns[0];
	const BrinValues *starts = &summary->bt_columns[1];

	range->summarized = !summary->bt_placeholder;
	range->empty = ends->bv_allnulls || starts->bv_allnulls;
	if (!range->empty)
	{
		range->min_end = DatumGetTimestampTz(ends->bv_values[0]);
		range->max_end = DatumGetTimestampTz(ends->bv_values[1]);
		range->min_start = DatumGetTimestampTz(starts->bv_values[0]);
		range->max_start = DatumGetTimestampTz(starts->bv_values[1]);
	}
	MemoryContextDelete(summary->bt_context);
	pfree(summary);
}

static void
read_all_summaries(Relation index, BlockNumber nblocks, Scd2Summaries *all)
{
	BrinDesc *desc = brin_build_desc(index);
	BrinRevmap *map = brinRevmapInitialize(index, &all->pages);
	Buffer buffer = InvalidBuffer;

	all->count = (int) (((uint64) nblocks + all->pages - 1) / all->pages);
	all->ranges = palloc_extended(all->count * sizeof(Scd2Range),
								  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (int i = 0; i < all->count; i++)
	{
		Scd2Range *range = &all->ranges[i];
		OffsetNumber offset;
		BrinTuple *entry;

		CHECK_FOR_INTERRUPTS();
		range->first = i * all->pages;
		entry = brinGetTupleForHeapBlock(map, range->first, &buffer, &offset,
										 NULL, BUFFER_LOCK_SHARE);
		if (entry != NULL)
		{
			read_summary(desc, entry, range);
			LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
		}
	}
	if (BufferIsValid(buffer))
		ReleaseBuffer(buffer);
	brinRevmapTerminate(map);
	brin_free_desc(desc);
}

/* Return the summary of every range, in the order of the archive. */
Scd2Summaries
scd2_read_summaries(const Scd2Table *table)
{
	Relation archive = table_open(table->link.archive, AccessShareLock);
	Relation index = open_end_index(table, archive);
	Scd2Summaries all = {.file = scd2_file_number(archive)};

	if (index != NULL)
	{
		if (scd2_keeps_time_bounds(table, index))
			read_all_summaries(index, RelationGetNumberOfBlocks(archive), &all);
		index_close(index, NoLock);
	}
	table_close(archive, NoLock);
	return all;
}

/* Does this page, which is locked, still hold a row that was deleted? */
static bool
has_deleted_rows(Page page)
{
	for (int i = FirstOffsetNumber; i <= PageGetMaxOffsetNumber(page); i++)
	{
		ItemId item = PageGetItemId(page, i);
		HeapTupleHeader row;

		if (!ItemIdIsNormal(item))
			continue;
		row = (HeapTupleHeader) PageGetItem(page, item);
		if (!(row->t_infomask & HEAP_XMAX_INVALID) &&
			!HEAP_XMAX_IS_LOCKED_ONLY(row->t_infomask) &&
			TransactionIdDidCommit(HeapTupleHeaderGetUpdateXid(row)))
			return true;
	}
	return false;
}

/* Remove a page's deleted rows.  Return false if a snapshot still needs one. */
static bool
remove_deleted_rows(Relation archive, BlockNumber block)
{
	Buffer buffer = ReadBuffer(archive, block);
	Page page = BufferGetPage(buffer);
	bool left;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	left = has_deleted_rows(page);
	if (left)
	{
		/* This hint has the page pruned however much room it has. */
		PageSetFull(page);
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
		heap_page_prune_opt(archive, buffer);
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		left = has_deleted_rows(page);
	}
	UnlockReleaseBuffer(buffer);
	return !left;
}

/*
 * Make a range's summary as narrow as its rows allow.  Return false, and leave
 * it as it is, while the range has deleted rows that cannot be removed yet.
 *
 * A new summary ignores rows that are dead here, though a query on a standby
 * may still see them, and would silently lose them.  Removing them first makes
 * the standby wait for that query or cancel it, as after any vacuum.
 */
static bool
summarize_range(const Scd2Table *table, BlockNumber first)
{
	Relation archive = table_open(table->link.archive,
								  ShareUpdateExclusiveLock);
	Relation index = open_end_index(table, archive);
	bool clean = true;

	if (index != NULL)
	{
		Datum oid = ObjectIdGetDatum(RelationGetRelid(index));
		BlockNumber end = Min(RelationGetNumberOfBlocks(archive),
							  first + BrinGetPagesPerRange(index));

		for (BlockNumber block = first; clean && block < end; block++)
			clean = remove_deleted_rows(archive, block);
		if (clean && first < end)
		{
			DirectFunctionCall2(brin_desummarize_range, oid,
								Int64GetDatum(first));
			DirectFunctionCall2(brin_summarize_range, oid,
								Int64GetDatum(first));
		}
		index_close(index, NoLock);
	}
	table_close(archive, NoLock);
	return clean;
}

/*
 * Summarize anew the ranges that begin at these blocks, committing as it goes.
 * Transactions that still see deleted rows get a moment to end; a range that
 * they hold up for longer is left for the next run.
 */
void
scd2_summarize_ranges(Oid relid, const List *firsts)
{
	Scd2Table *table = NULL;
	int pauses = 0;

	for (int i = 0; i < list_length(firsts);)
	{
		if (table == NULL)
		{
			scd2_procedure_commit();
			table = scd2_reopen(relid, AccessShareLock);
			if (table == NULL)
				return;
		}
		if (!summarize_range(table, list_nth_oid(firsts, i)) &&
			pauses++ < MAX_PAUSES)
		{
			pg_usleep(PAUSE_USECS);
			table = NULL;
		}
		else if (++i % RANGES_PER_COMMIT == 0)
			table = NULL;
	}
}
