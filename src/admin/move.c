/*
 * move.c
 *		Moving closed versions to block ranges of their own.
 *
 * A move is a delete and an insert of the same bytes in one transaction, so
 * every snapshot sees the version exactly once, and a crash undoes the batch.
 * Writers and readers take no lock that a batch holds.  Whatever edits closed
 * versions would miss one that moved under it, so it takes turns with batches.
 *
 * Where a version lands matters only for speed.  Ranges are filled page by page
 * and kept out of the free space map meanwhile, so that writers stay away.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "admin/move.h"
#include "catalog/pg_publication.h"
#include "compat.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "storage/bufmgr.h"
#include "storage/freespace.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "table/recognize.h"
#include "util/locks.h"
#include "util/role.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "write/heap.h"
#include "write/unrecorded.h"

static bool
is_published(Relation archive)
{
	PublicationDesc published;

	RelationBuildPublicationDesc(archive, &published);
	return published.pubactions.pubinsert || published.pubactions.pubdelete;
}

/*
 * Return a sentence on who would take a move for a change of history, or NULL
 * if nobody would.  The caller has locked the table.
 */
const char *
scd2_why_not_movable(const Scd2Table *table)
{
	Relation archive = table_open(table->link.archive, AccessShareLock);
	const char *reason = NULL;

	if (archive->trigdesc != NULL &&
		(archive->trigdesc->trig_insert_after_row ||
		 archive->trigdesc->trig_delete_after_row))
		reason = "A trigger or a foreign key watches its archive.";
	else if (is_published(archive))
		reason = "Its archive is published.";
	else if (scd2_is_subscribed_copy(&table->link))
		reason = "A subscription writes to its archive.";
	table_close(archive, NoLock);
	return reason;
}

/* Do the pages from "first" up to "end" hold no row, alive or dead? */
static bool
is_vacant(Relation archive, BlockNumber first, BlockNumber end)
{
	bool vacant = true;

	for (BlockNumber block = first; vacant && block < end; block++)
	{
		Buffer buffer = ReadBuffer(archive, block);
		Page page = BufferGetPage(buffer);

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		for (int i = FirstOffsetNumber; i <= PageGetMaxOffsetNumber(page); i++)
			vacant &= !ItemIdHasStorage(PageGetItemId(page, i));
		UnlockReleaseBuffer(buffer);
	}
	return vacant;
}

/* Tell the free space map that each of these pages has so much room. */
static void
record_room(Relation archive, BlockNumber first, BlockNumber end, Size room)
{
	for (BlockNumber block = first; block < end; block++)
		RecordPageWithFreeSpace(archive, block, room);
	FreeSpaceMapVacuumRange(archive, first, end);
}

/*
 * Make the archive long enough for the range that is being filled, and one page
 * longer: a writer who finds no room elsewhere tries the last page.
 */
static void
extend_past(Relation archive, BlockNumber end)
{
	LockRelationForExtension(archive, ExclusiveLock);
	for (BlockNumber size = RelationGetNumberOfBlocks(archive); size <= end;
		 size++)
		ReleaseBuffer(ReadBuffer(archive, P_NEW));
	UnlockRelationForExtension(archive, ExclusiveLock);
}

/* Return the first block of an empty range, at the archive's end if need be. */
static BlockNumber
find_vacant_range(Relation archive, Scd2Mover *mover)
{
	BlockNumber size = RelationGetNumberOfBlocks(archive);
	BlockNumber first;

	while (mover->vacant != NIL)
	{
		first = llast_oid(mover->vacant);
		mover->vacant = list_delete_last(mover->vacant);
		if (first + mover->pages < size &&
			is_vacant(archive, first, first + mover->pages))
			return first;
	}

	first = size - size % mover->pages;
	if (is_vacant(archive, first, size))
		return first;

	/* Writers have begun the last range, so they get the rest of it. */
	first += mover->pages;
	extend_past(archive, first);
	record_room(archive, size, first, MaxHeapTupleSize);
	return first;
}

/* Make the page that is to take the next version the archive's target. */
static void
choose_page(Relation archive, Scd2Mover *mover, Size size,
			MemoryContext lasting)
{
	for (;; mover->block++)
	{
		if (mover->block >= mover->end)
		{
			MemoryContext old = MemoryContextSwitchTo(lasting);

			mover->block = find_vacant_range(archive, mover);
			mover->end = mover->block + mover->pages;
			mover->filled = lappend_oid(mover->filled, mover->block);
			MemoryContextSwitchTo(old);
			extend_past(archive, mover->end);
			record_room(archive, mover->block, mover->end, 0);
		}
		if (scd2_room_on_page(archive, mover->block) >=
			scd2_room_needed(archive, size))
			break;
	}
	RelationSetTargetBlock(archive, mover->block);
}

/*
 * Move whatever version is at this place now, which is harmless even if it is
 * not the one that was meant.  One that another transaction has locked stays.
 */
static void
move_version(Relation archive, const List *indexes, Scd2Mover *mover,
			 ItemPointerData tid, MemoryContext lasting)
{
	TupleTableSlot *stored = table_slot_create(archive, NULL);

	if (table_tuple_fetch_row_version(archive, &tid, GetActiveSnapshot(),
									  stored))
	{
		HeapTuple copy = ExecCopySlotHeapTuple(stored);

		if (scd2_discard_row(archive, stored))
		{
			choose_page(archive, mover, copy->t_len, lasting);
			scd2_insert_row(archive, indexes, copy, stored);
		}
	}
	ExecDropSingleTupleTableSlot(stored);
}

/*
 * The end index's predicate is always true, and costly to prepare for each row.
 */
static List *
describe_indexes(Relation archive)
{
	List *indexes = scd2_describe_indexes(archive);
	Oid end_index = scd2_find_end_index(archive);
	ListCell *cell;

	foreach(cell, indexes)
	{
		Scd2Index *index = lfirst(cell);

		if (index->oid == end_index)
			index->info->ii_Predicate = NIL;
	}
	return indexes;
}

/* Move each of a batch's versions, in a memory context of its own. */
static void
move_all(Relation archive, Scd2Mover *mover, const Scd2Placed *versions,
		 int count)
{
	MemoryContext lasting = CurrentMemoryContext;
	MemoryContext per_row = AllocSetContextCreate(TopTransactionContext,
												  "scd2 move",
												  ALLOCSET_DEFAULT_SIZES);
	BlockNumber size = RelationGetNumberOfBlocks(archive);
	List *indexes;

	MemoryContextSwitchTo(TopTransactionContext);
	indexes = describe_indexes(archive);

	/* A vacuum may have cut off empty pages since the last batch. */
	if (mover->end >= size)
		extend_past(archive, mover->end);

	MemoryContextSwitchTo(per_row);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (ItemPointerGetBlockNumber(&versions[i].tid) < size)
			move_version(archive, indexes, mover, versions[i].tid, lasting);
		MemoryContextReset(per_row);
	}
	MemoryContextSwitchTo(lasting);

	/* This session's own later writes do not belong there. */
	RelationSetTargetBlock(archive, InvalidBlockNumber);
}

/*
 * Move one batch of versions, in the order given.  Return false, having moved
 * none, if the archive is being edited, is watched or has been rewritten.
 *
 * The caller holds RowExclusiveLock on the table, which keeps loads out, and
 * commits next.  An erasure or a prune is not waited for, since it might come
 * to wait for that lock.
 */
bool
scd2_move_versions(const Scd2Table *table, Scd2Mover *mover,
				   const Scd2Placed *versions, int count)
{
	Relation archive = table_open(table->link.archive, RowExclusiveLock);
	bool movable =
		scd2_file_number(archive) == mover->file &&
		scd2_why_not_movable(table) == NULL &&
		scd2_try_lock(SCD2_LOCK_PAST, table->link.archive, 0, ShareLock) &&
		scd2_try_lock(SCD2_LOCK_MOVE, table->link.archive, 0, ExclusiveLock);

	if (movable)
	{
		Scd2SavedRole saved;

		/* An index may call the owner's functions. */
		scd2_enter_role(table->owner, &saved);
		move_all(archive, mover, versions, count);
		scd2_leave_role(&saved);
	}
	table_close(archive, NoLock);
	return movable;
}
