/*
 * heap.c
 *		Writing rows beneath the executor.
 *
 * No right or constraint is checked, but for the uniqueness of inserted rows,
 * and no trigger fires but those that capture.c chooses.  The caller holds
 * RowExclusiveLock on the heap and its indexes, and calls in a short-lived
 * memory context.  Nothing stays open between calls, so there is nothing to
 * close when a statement ends.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/index.h"
#include "compat.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "storage/freespace.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/snapmgr.h"
#include "write/capture.h"
#include "write/heap.h"

/* Lock a heap's indexes, and return an Scd2Index for each. */
List *
scd2_describe_indexes(Relation heap)
{
	List *oids = RelationGetIndexList(heap);
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, oids)
	{
		Relation rel = index_open(lfirst_oid(cell), RowExclusiveLock);
		Scd2Index *index = palloc(sizeof(Scd2Index));

		index->oid = lfirst_oid(cell);
		index->info = BuildIndexInfo(rel);
		indexes = lappend(indexes, index);
		index_close(rel, NoLock);
	}
	return indexes;
}

void
scd2_lock_indexes(const List *indexes)
{
	ListCell *cell;

	foreach(cell, indexes)
		LockRelationOid(((Scd2Index *) lfirst(cell))->oid, RowExclusiveLock);
}

TupleTableSlot *
scd2_new_row(TupleDesc desc)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(desc, &TTSOpsHeapTuple);

	memset(row->tts_isnull, true, desc->natts * sizeof(bool));
	return ExecStoreVirtualTuple(row);
}

TupleTableSlot *
scd2_copy_row(TupleDesc desc, TupleTableSlot *source)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(desc, &TTSOpsHeapTuple);

	Assert(desc->natts == source->tts_tupleDescriptor->natts);
	slot_getallattrs(source);
	memcpy(row->tts_values, source->tts_values, desc->natts * sizeof(Datum));
	memcpy(row->tts_isnull, source->tts_isnull, desc->natts * sizeof(bool));
	return ExecStoreVirtualTuple(row);
}

bool
scd2_overwrite(HeapTuple tuple, const TupleTableSlot *stored,
			   const TupleTableSlot *row)
{
	TupleDesc desc = row->tts_tupleDescriptor;
	char *data = (char *) tuple->t_data + tuple->t_data->t_hoff;
	uintptr_t offset = 0;

	if (HeapTupleHeaderGetNatts(tuple->t_data) != desc->natts ||
		memcmp(stored->tts_isnull, row->tts_isnull, desc->natts) != 0)
		return false;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (row->tts_isnull[i])
			continue;
		offset = att_align_pointer(offset, attr->attalign, attr->attlen,
								   data + offset);
		if (row->tts_values[i] != stored->tts_values[i])
		{
			if (!attr->attbyval)
				return false;
			store_att_byval(data + offset, row->tts_values[i], attr->attlen);
		}
		offset = att_addlength_pointer(offset, attr->attlen, data + offset);
	}
	return true;
}

/*
 * Insert a row into one index, if the index is ready and its predicate holds.
 */
static void
add_entry(Relation heap, Relation rel, const Scd2Index *index,
		  TupleTableSlot *row, IndexUniqueCheck check)
{
	/* The executor and the index leave state in this, so work on a copy. */
	IndexInfo info = *index->info;
	EState *estate = NULL;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	if (!rel->rd_index->indisready)
		return;

	info.ii_Context = CurrentMemoryContext;
	if (info.ii_Expressions != NIL || info.ii_Predicate != NIL)
	{
		estate = CreateExecutorState();
		GetPerTupleExprContext(estate)->ecxt_scantuple = row;
	}
	if (info.ii_Predicate == NIL ||
		ExecQual(ExecPrepareQual(info.ii_Predicate, estate),
				 GetPerTupleExprContext(estate)))
	{
		FormIndexDatum(&info, row, estate, values, nulls);
		index_insert(rel, values, nulls, &row->tts_tid, heap,
					 info.ii_Unique ? check : UNIQUE_CHECK_NO, false, &info);
		index_insert_cleanup(rel, &info);
	}
	if (estate != NULL)
		FreeExecutorState(estate);
}

void
scd2_index_row(Relation heap, const Scd2Index *index, TupleTableSlot *row)
{
	Relation rel = index_open(index->oid, NoLock);

	add_entry(heap, rel, index, row, UNIQUE_CHECK_YES);
	index_close(rel, NoLock);
}

static void
insert_row(Relation heap, const List *indexes, HeapTuple tuple,
		   TupleTableSlot *row, int options)
{
	ListCell *cell;

	heap_insert(heap, tuple, GetCurrentCommandId(true), options, NULL);
	row->tts_tid = tuple->t_self;
	foreach(cell, indexes)
		scd2_index_row(heap, lfirst(cell), row);
	scd2_capture(heap, NULL, row);
}

void
scd2_insert_row(Relation heap, const List *indexes, HeapTuple tuple,
				TupleTableSlot *row)
{
	insert_row(heap, indexes, tuple, row, 0);
}

Size
scd2_room_on_page(Relation heap, BlockNumber block)
{
	Buffer buffer = ReadBuffer(heap, block);
	Page page = BufferGetPage(buffer);
	Size room;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	room = PageIsNew(page) ? MaxHeapTupleSize : PageGetHeapFreeSpace(page);
	UnlockReleaseBuffer(buffer);
	return room;
}

Size
scd2_room_needed(Relation heap, Size size)
{
	return Min(MaxHeapTupleSize,
			   MAXALIGN(size) +
				   RelationGetTargetPageFreeSpace(heap,
												  HEAP_DEFAULT_FILLFACTOR));
}

/*
 * Keep the heap's target page if it has this much room, else choose one that is
 * at least a quarter empty.  Return its room, or 0 if the heap must grow.
 */
static Size
choose_roomy_page(Relation heap, Size needed)
{
	Size wanted = Max(needed, BLCKSZ / 4);
	BlockNumber block = RelationGetTargetBlock(heap);
	Size room = 0;

	if (block == InvalidBlockNumber)
		block = GetPageWithFreeSpace(heap, wanted);
	while (block != InvalidBlockNumber &&
		   (room = scd2_room_on_page(heap, block)) < needed)
		block = RecordAndGetPageWithFreeSpace(heap, block, room, wanted);
	RelationSetTargetBlock(heap, block);
	return block != InvalidBlockNumber ? room : 0;
}

/*
 * Insert a row, but not into the scrap of room at the end of an old page.  One
 * recent version there would have the page's whole block range read for every
 * later instant.  *room, 0 at first, is what the last call left on its page.
 */
void
scd2_append_row(Relation heap, const List *indexes, HeapTuple tuple,
				TupleTableSlot *row, Size *room)
{
	Size needed = scd2_room_needed(heap, Min(tuple->t_len, TOAST_TUPLE_TARGET));
	Size taken = MAXALIGN(tuple->t_len) + sizeof(ItemIdData);
	bool may_search;

	if (*room < needed)
		*room = choose_roomy_page(heap, needed);

	/*
	 * A row that stays large after TOAST may need another page, but no scrap
	 * fits it.
	 */
	may_search = *room > 0 && tuple->t_len > TOAST_TUPLE_TARGET;
	*room -= Min(*room, taken);
	insert_row(heap, indexes, tuple, row,
			   may_search ? 0 : HEAP_INSERT_SKIP_FSM);
}

CommandId
scd2_written_in(TupleTableSlot *stored)
{
	HeapTupleHeader header =
		ExecFetchSlotHeapTuple(stored, false, NULL)->t_data;

	/* COPY FREEZE writes rows that no longer claim to be ours. */
	return HeapTupleHeaderXminFrozen(header) ? GetCurrentCommandId(false) :
											   HeapTupleHeaderGetCmin(header);
}

CommandId
scd2_removed_in(TupleTableSlot *stored)
{
	return HeapTupleHeaderGetCmax(
		ExecFetchSlotHeapTuple(stored, false, NULL)->t_data);
}

/* Is this stored row still the latest, neither updated nor deleted since? */
bool
scd2_is_current(Relation live, TupleTableSlot *row)
{
	uint16 infomask =
		ExecFetchSlotHeapTuple(row, false, NULL)->t_data->t_infomask;
	TupleTableSlot *slot;
	bool current;

	if ((infomask & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(infomask))
		return true;

	slot = table_slot_create(live, NULL);
	current = table_tuple_fetch_row_version(live, &row->tts_tid, SnapshotSelf,
											slot);
	ExecDropSingleTupleTableSlot(slot);
	return current;
}

/* Start a new command if this one wrote the row, which it could not change. */
static void
make_changeable(TupleTableSlot *stored)
{
	HeapTupleHeader header =
		ExecFetchSlotHeapTuple(stored, false, NULL)->t_data;

	if (TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(header)) &&
		HeapTupleHeaderGetCmin(header) >= GetCurrentCommandId(false))
		CommandCounterIncrement();
}

/*
 * Update a stored row to "row", and return the command that wrote it.
 *
 * Uniqueness is not checked: no key changes, and a check could wait for a
 * transaction that is waiting for this one.
 */
CommandId
scd2_replace_row(Relation heap, const List *indexes, TupleTableSlot *stored,
				 TupleTableSlot *row)
{
	Scd2IndexWork work;
	CommandId command;
	ListCell *cell;

	make_changeable(stored);
	command = GetCurrentCommandId(true);
	work = scd2_simple_update(heap, &stored->tts_tid, row);

	foreach(cell, work == SCD2_INDEX_NONE ? NIL : indexes)
	{
		const Scd2Index *index = lfirst(cell);
		Relation rel = index_open(index->oid, NoLock);

		if (work == SCD2_INDEX_ALL || scd2_index_summarizes(rel))
			add_entry(heap, rel, index, row, UNIQUE_CHECK_NO);
		index_close(rel, NoLock);
	}
	scd2_capture(heap, &stored->tts_tid, row);
	return command;
}

/* Does any of these indexes read a column in which the two rows differ? */
static bool
changes_an_index(const List *indexes, const TupleTableSlot *stored,
				 const TupleTableSlot *row)
{
	Bitmapset *read = NULL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		const IndexInfo *info = ((Scd2Index *) lfirst(cell))->info;

		for (int i = 0; i < info->ii_NumIndexAttrs; i++)
			if (info->ii_IndexAttrNumbers[i] > 0)
				read = bms_add_member(read,
									  info->ii_IndexAttrNumbers[i] -
										  FirstLowInvalidHeapAttributeNumber);
		pull_varattnos((Node *) info->ii_Expressions, 1, &read);
		pull_varattnos((Node *) info->ii_Predicate, 1, &read);
	}

	/* Attribute 0 is the whole row. */
	for (int i = 0; i <= row->tts_tupleDescriptor->natts; i++)
	{
		if ((i == 0 || row->tts_values[i - 1] != stored->tts_values[i - 1]) &&
			bms_is_member(i - FirstLowInvalidHeapAttributeNumber, read))
			return true;
	}
	return false;
}

/*
 * Change a row where it lies, without a new row version.  Return false, having
 * done nothing, if an index, a trigger or logical decoding would have to know.
 *
 * The row must be this transaction's own, with nothing left to do but commit:
 * nobody else can see it, and no rollback to a savepoint can want it back.
 */
bool
scd2_patch_row(Relation heap, const List *indexes, TupleTableSlot *stored,
			   TupleTableSlot *row)
{
	HeapTupleData tuple = {0};
	GenericXLogState *change;
	Buffer buffer;
	Page page;
	bool patched;

	if (RelationIsLogicallyLogged(heap) || scd2_is_captured(heap) ||
		changes_an_index(indexes, stored, row))
		return false;

	buffer = ReadBuffer(heap, ItemPointerGetBlockNumber(&stored->tts_tid));
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	change = GenericXLogStart(heap);
	page = GenericXLogRegisterBuffer(change, buffer, 0);
	tuple.t_data = (HeapTupleHeader) PageGetItem(
		page,
		PageGetItemId(page, ItemPointerGetOffsetNumber(&stored->tts_tid)));

	patched = scd2_overwrite(&tuple, stored, row);
	if (patched)
		GenericXLogFinish(change);
	else
		GenericXLogAbort(change);
	UnlockReleaseBuffer(buffer);
	return patched;
}

/*
 * Delete a row.  It is no failure if another transaction got there first.
 * Unless told to wait, leave the row to one that is deleting or has locked it.
 */
static bool
delete_row(Relation heap, TupleTableSlot *stored, bool wait)
{
	TM_FailureData failure;
	TM_Result result;

	make_changeable(stored);
	result = table_tuple_delete(heap, &stored->tts_tid,
								GetCurrentCommandId(true), InvalidSnapshot,
								InvalidSnapshot, wait, &failure, false);
	if (result == TM_Ok)
		scd2_capture(heap, &stored->tts_tid, NULL);
	else if (result == TM_Invisible || result == TM_SelfModified)
		elog(ERROR, "could not delete a version from \"%s\": result %d",
			 RelationGetRelationName(heap), result);
	return result == TM_Ok;
}

void
scd2_delete_row(Relation heap, TupleTableSlot *stored)
{
	delete_row(heap, stored, true);
}

/*
 * The same, for a row that may as well stay if another transaction has it.
 * Return whether it went.
 */
bool
scd2_discard_row(Relation heap, TupleTableSlot *stored)
{
	return delete_row(heap, stored, false);
}
