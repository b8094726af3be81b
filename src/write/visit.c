/*
 * visit.c
 *		Visiting the rows of a heap that the visitor may change.
 *
 * Neither way of visiting takes a predicate lock, and no page is locked while
 * the visitor runs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "write/visit.h"

static MemoryContext
row_context(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "scd2 row",
								 ALLOCSET_DEFAULT_SIZES);
}

/* Call the visitor for one row, and then free what it allocated. */
static void
visit_in(MemoryContext context, Scd2Visitor visit, TupleTableSlot *stored,
		 void *arg)
{
	MemoryContext old = MemoryContextSwitchTo(context);

	CHECK_FOR_INTERRUPTS();
	visit(stored, arg);
	MemoryContextSwitchTo(old);
	MemoryContextReset(context);
}

/* List the rows on a page that have our xmin, and return their number. */
static int
own_offsets(Relation heap, BlockNumber block, OffsetNumber *offsets)
{
	Buffer buffer = ReadBuffer(heap, block);
	Page page = BufferGetPage(buffer);
	int count = 0;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (OffsetNumber offset = FirstOffsetNumber;
		 offset <= PageGetMaxOffsetNumber(page); offset++)
	{
		ItemId item = PageGetItemId(page, offset);

		if (ItemIdIsNormal(item) &&
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(
				(HeapTupleHeader) PageGetItem(page, item))))
			offsets[count++] = offset;
	}
	UnlockReleaseBuffer(buffer);
	return count;
}

void
scd2_visit_own_rows(Relation heap, Scd2Pages *pages, Scd2Visitor visit,
					void *arg)
{
	MemoryContext context = row_context();
	TupleTableSlot *stored = table_slot_create(heap, NULL);
	BlockNumber nblocks;
	BlockNumber *blocks = scd2_list_pages(pages, heap, &nblocks);

	for (BlockNumber i = 0; i < nblocks; i++)
	{
		OffsetNumber offsets[MaxOffsetNumber];
		int count = own_offsets(heap, blocks[i], offsets);

		CHECK_FOR_INTERRUPTS();
		for (int j = 0; j < count; j++)
		{
			ItemPointerData tid;

			ItemPointerSet(&tid, blocks[i], offsets[j]);
			if (table_tuple_fetch_row_version(heap, &tid, SnapshotSelf, stored))
				visit_in(context, visit, stored, arg);
		}
	}
	pfree(blocks);
	ExecDropSingleTupleTableSlot(stored);
	MemoryContextDelete(context);
}

void
scd2_visit_rows(Relation heap, Scd2Visitor visit, void *arg)
{
	MemoryContext context = row_context();
	TupleTableSlot *stored = table_slot_create(heap, NULL);
	TableScanDesc scan;

	CommandCounterIncrement();
	PushCopiedSnapshot(GetLatestSnapshot());

	/*
	 * A scan under the snapshot itself would take a predicate lock, and fail
	 * serializable transactions over a read that the user never made.
	 */
	scan = table_beginscan(heap, SnapshotAny, 0, NULL);
	while (table_scan_getnextslot(scan, ForwardScanDirection, stored))
	{
		if (table_tuple_satisfies_snapshot(heap, stored, GetActiveSnapshot()))
			visit_in(context, visit, stored, arg);
	}
	table_endscan(scan);
	PopActiveSnapshot();

	ExecDropSingleTupleTableSlot(stored);
	MemoryContextDelete(context);
	CommandCounterIncrement();
}
