/*
 * journal.c
 *		What this transaction has written to one table.
 *
 * To record a net effect, a trigger must know whether this transaction opened
 * the version before it.  The row's xmin does not say, because an update that
 * changes nothing also sets it.  Nor does its start, because another
 * transaction may have used the same time.  A set of keys would say, but it
 * grows with the rows written, must follow savepoints, and is filled too late
 * when a user's trigger changes a row before our AFTER trigger has seen it.
 *
 * So the row says it itself.  The two lowest bits of its synced time hold an
 * Scd2Origin.  MVCC then does the bookkeeping, and once a transaction has
 * committed its origins are just noise in the microseconds.
 *
 * That noise must never be believed, yet a row can get our xmin and keep
 * another transaction's bits: in a table rewrite, or in an UPDATE with triggers
 * off.  So an origin counts only if xmin is ours and cmin is a command in which
 * scd2 stamped rows of this table.  The clock has no part in that.
 *
 * A rewrite also gives our own rows a new cmin.  After one, every command since
 * our first counts, and scd2_prepare_rewrite() has cleared the bits of others'
 * rows.  To spare it most of them, a row synced before "least_synced" has no
 * origin.  Any value would do for that bound, since our own rows are kept above
 * it; the clock merely suggests a good one.
 *
 * All that is kept in memory, in TopTransactionContext, is a few flags, a bit
 * for each command, and the numbers of the pages written to.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "compat.h"
#include "lib/qunique.h"
#include "storage/bufmgr.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/journal.h"

#define ORIGIN_MASK INT64CONST(3)
#define INITIAL_PAGES 8

List *scd2_journals = NIL;

/*
 * Return the table's journal.  If nothing has been written yet, make one or
 * return NULL, as "create" says.
 */
Scd2Journal *
scd2_journal(const Scd2Table *table, bool create)
{
	Scd2Journal *journal;
	MemoryContext old;
	ListCell *cell;

	/* A table that is disabled and enabled again starts a new one. */
	foreach(cell, scd2_journals)
	{
		journal = lfirst(cell);
		if (journal->link.trigger == table->link.trigger)
			return journal;
	}
	if (!create)
		return NULL;

	old = MemoryContextSwitchTo(TopTransactionContext);
	journal = palloc0(sizeof(Scd2Journal));
	journal->link = table->link;
	journal->least_synced = GetCurrentTimestamp() & ~ORIGIN_MASK;
	journal->first_command = InvalidCommandId;
	journal->first_instant = DT_NOEND;
	journal->last_open = InvalidCommandId;
	scd2_journals = lappend(scd2_journals, journal);
	MemoryContextSwitchTo(old);
	return journal;
}

/* Warn, once for each table and transaction, of a change dated far ahead. */
void
scd2_warn_of_future(Scd2Journal *journal, TimestampTz time)
{
	if (journal->warned_of_future ||
		time <= GetCurrentTimestamp() + SCD2_FAR_FUTURE)
		return;
	journal->warned_of_future = true;
	ereport(
		WARNING, errcode(ERRCODE_WARNING),
		errmsg("a change to table \"%s\" is dated in the future",
			   get_rel_name(journal->link.live)),
		errdetail(
			"Until that date, every later change to the same key is dated just after it."),
		errhint(
			"SELECT * FROM scd2_check(%s) lists such keys, and scd2_correct() puts a wrong date right.",
			quote_literal_cstr(scd2_qualified_name(journal->link.live))));
}

/*
 * Return the synced time for a row that is being written with this boundary:
 * the clock, with the boundary's origin in its lowest bits.
 *
 * A boundary later than its row's synced time is known to be postdated.  So if
 * any other is ahead of the clock, which was set back, the synced time is too.
 */
TimestampTz
scd2_synced_time(Scd2Journal *journal, Scd2Boundary boundary)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz synced = now - ((now - boundary.origin) & ORIGIN_MASK);

	journal->probes = 0;
	if (boundary.origin == SCD2_AT_INSTANT)
		journal->first_instant = Min(journal->first_instant, boundary.time);
	else if (boundary.origin == SCD2_AT_SUPPLIED)
		journal->used_supplied = true;

	if (boundary.time > synced)
	{
		if (boundary.origin != SCD2_AT_SUPPLIED && !boundary.postdated)
			synced = boundary.time +
					 ((boundary.origin - boundary.time) & ORIGIN_MASK);
		else if (boundary.origin == SCD2_AT_SUPPLIED ||
				 boundary.origin == SCD2_AT_INSTANT)
			scd2_warn_of_future(journal, boundary.time);
	}
	return Max(synced, journal->least_synced + boundary.origin);
}

/* Note that rows which this command writes to the table are stamped. */
void
scd2_note_command(Scd2Journal *journal, CommandId command)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

	journal->commands = bms_add_member(journal->commands, (int) command);
	journal->first_command = Min(journal->first_command, command);
	MemoryContextSwitchTo(old);
}

/*
 * The same for the statement that fired a BEFORE trigger.  The executor writes
 * as the command of its snapshot, and logical replication as the current one;
 * a user's trigger may have made the two differ.
 */
void
scd2_note_statement(Scd2Journal *journal)
{
	CommandId command = GetActiveSnapshot()->curcid;

	scd2_note_command(journal, command);
	if (GetCurrentCommandId(false) != command)
		scd2_note_command(journal, GetCurrentCommandId(false));
}

/* Return the origin that a synced time would give a row that we stamped. */
Scd2Origin
scd2_apparent_origin(const Scd2Journal *journal, TimestampTz synced)
{
	return synced < journal->least_synced ? SCD2_CARRIED :
											(Scd2Origin) (synced & ORIGIN_MASK);
}

/* Did scd2 stamp this row, in this transaction? */
static bool
stamped_by_us(const Scd2Journal *journal, HeapTupleHeader header)
{
	CommandId command;

	if (!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(header)))
		return false;

	/* A row from COPY FREEZE does not keep its cmin. */
	if (HeapTupleHeaderXminFrozen(header))
		return true;

	command = HeapTupleHeaderGetCmin(header);
	return bms_is_member((int) command, journal->commands) ||
		   (journal->rewritten && command >= journal->first_command);
}

/* Return the boundary in one column of a stored row, with its origin. */
Scd2Boundary
scd2_boundary_of(const Scd2Journal *journal, TupleTableSlot *row,
				 AttrNumber boundary, AttrNumber synced)
{
	HeapTuple tuple = ExecFetchSlotHeapTuple(row, false, NULL);
	Scd2Boundary result;
	TimestampTz written;

	slot_getallattrs(row);
	result.time = DatumGetTimestampTz(row->tts_values[boundary - 1]);
	written = DatumGetTimestampTz(row->tts_values[synced - 1]);
	result.postdated = result.time > written &&
					   result.time - written > SCD2_CLOCK_SKEW;
	result.origin = scd2_apparent_origin(journal, written);
	if (result.origin != SCD2_CARRIED && !stamped_by_us(journal, tuple->t_data))
		result.origin = SCD2_CARRIED;
	return result;
}

/* Return the journal's pages of one heap, adding an empty set if need be. */
Scd2Pages *
scd2_pages_of(Scd2Journal *journal, Relation heap)
{
	Scd2Pages *pages;
	MemoryContext old;
	ListCell *cell;

	foreach(cell, journal->pages)
	{
		pages = lfirst(cell);
		if (pages->heap == RelationGetRelid(heap))
		{
			/* A rewrite moves rows, and may yet be rolled back. */
			if (pages->file != scd2_file_number(heap))
				pages->all = journal->rewritten = true;
			return pages;
		}
	}

	old = MemoryContextSwitchTo(TopTransactionContext);
	pages = palloc0(sizeof(Scd2Pages));
	pages->heap = RelationGetRelid(heap);
	pages->file = scd2_file_number(heap);
	pages->capacity = INITIAL_PAGES;
	pages->blocks = palloc(INITIAL_PAGES * sizeof(BlockNumber));
	journal->pages = lappend(journal->pages, pages);
	MemoryContextSwitchTo(old);
	return pages;
}

static int
compare_blocks(const void *a, const void *b)
{
	BlockNumber x = *(const BlockNumber *) a;
	BlockNumber y = *(const BlockNumber *) b;

	return (x > y) - (x < y);
}

/* Sort the block numbers, and drop repeats. */
static void
sort_pages(Scd2Pages *pages)
{
	qsort(pages->blocks, pages->count, sizeof(BlockNumber), compare_blocks);
	pages->count = (int) qunique(pages->blocks, pages->count,
								 sizeof(BlockNumber), compare_blocks);
}

/* Past this many, reading the whole heap is the lesser evil. */
#define MAX_PAGES (8 * 1024 * 1024)

/* Add a page to the set.  When it is full, repeats go before it grows. */
void
scd2_note_page(Scd2Pages *pages, BlockNumber block)
{
	if (pages->all ||
		(pages->count > 0 && pages->blocks[pages->count - 1] == block))
		return;

	if (pages->count == pages->capacity)
	{
		sort_pages(pages);
		if (pages->count > MAX_PAGES / 2)
		{
			pages->all = true;
			return;
		}
		if (pages->count > pages->capacity / 2)
		{
			pages->blocks = repalloc(pages->blocks,
									 sizeof(BlockNumber) * 2 * pages->capacity);
			pages->capacity *= 2;
		}
	}
	pages->blocks[pages->count++] = block;
}

/* Return the pages to visit, in order, and their number in *count. */
BlockNumber *
scd2_list_pages(Scd2Pages *pages, Relation heap, BlockNumber *count)
{
	BlockNumber size = RelationGetNumberOfBlocks(heap);
	BlockNumber limit;
	BlockNumber *blocks;

	sort_pages(pages);
	limit = pages->all ? size : (BlockNumber) pages->count;
	blocks = MemoryContextAllocHuge(CurrentMemoryContext,
									limit * sizeof(BlockNumber));
	for (*count = 0; *count < limit; (*count)++)
	{
		blocks[*count] = pages->all ? *count : pages->blocks[*count];

		/* TRUNCATE may have shortened the heap in place. */
		if (blocks[*count] >= size)
			break;
	}
	return blocks;
}
