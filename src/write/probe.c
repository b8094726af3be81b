/*
 * probe.c
 *		Sparing a bulk insert the search for each key's last closed version.
 *
 * Most keys that are inserted are new, and greater than any before them.  So
 * once a command has inserted a few rows, the archive's greatest key is read,
 * and a key beyond it needs no search.
 *
 * The answer holds for the rest of that command's rows.  All of them were in
 * the unique index before the first AFTER trigger fired, so whoever else closed
 * a version of their keys had finished.  Only this transaction can still do so.
 * The count starts again whenever it stamps a row for either heap, which also
 * covers a command ID that is used again after ROLLBACK TO.
 */
#include "postgres.h"

#include "access/itup.h"
#include "access/nbtree.h"
#include "access/relscan.h"
#include "access/table.h"
#include "compat.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "write/writer.h"

/* How many searches a command makes before it looks for a way round them. */
#define PATIENCE 8

/* Of a key of several columns, the first will do. */
typedef struct Scd2GreatestKey
{
	MemoryContext context; /* for what the rest point to */
	bool exists;
	Datum value;
	FmgrInfo compare;
} Scd2GreatestKey;

static Scd2GreatestKey *
new_greatest_key(void)
{
	Scd2GreatestKey *key = MemoryContextAllocZero(TopTransactionContext,
												  sizeof(Scd2GreatestKey));

	key->context = AllocSetContextCreate(TopTransactionContext,
										 "scd2 greatest key",
										 ALLOCSET_SMALL_SIZES);
	return key;
}

/*
 * Read the last entry of the archive's key index.  Its row may be dead, which
 * only makes for searches that find nothing.
 */
static void
read_greatest_key(const Scd2Table *table, Scd2GreatestKey *key)
{
	Relation archive = table_open(table->link.archive, NoLock);
	Relation index = index_open(table->archive_key_index, NoLock);
	IndexScanDesc scan = index_beginscan(archive, index, SnapshotSelf, NULL, 0,
										 0);

	MemoryContextReset(key->context);
	scan->xs_want_itup = true;
	index_rescan(scan, NULL, 0, NULL, 0);
	key->exists = index_getnext_tid(scan, BackwardScanDirection) != NULL;
	if (key->exists)
	{
		Form_pg_attribute attr = TupleDescAttr(scan->xs_itupdesc, 0);
		MemoryContext old = MemoryContextSwitchTo(key->context);
		bool isnull;

		key->value = datumCopy(index_getattr(scan->xs_itup, 1,
											 scan->xs_itupdesc, &isnull),
							   attr->attbyval, attr->attlen);
		fmgr_info(index_getprocid(index, 1, BTORDER_PROC), &key->compare);
		MemoryContextSwitchTo(old);
	}
	index_endscan(scan);
	index_close(index, NoLock);
	table_close(archive, NoLock);
}

/* Might the archive have a version of this newly written row's key? */
bool
scd2_may_have_history(Scd2Writer *writer, TupleTableSlot *stored)
{
	Scd2Journal *journal = writer->journal;
	const Scd2KeyColumn *column = &writer->table->keys[0];
	CommandId command = scd2_written_in(stored);
	Scd2GreatestKey *greatest = journal->greatest;
	bool isnull;

	if (journal->probing != command)
		journal->probes = 0;
	journal->probing = command;

	if (journal->probes < PATIENCE)
	{
		journal->probes++;
		return true;
	}
	if (journal->probes == PATIENCE)
	{
		if (greatest == NULL)
			greatest = journal->greatest = new_greatest_key();
		read_greatest_key(writer->table, greatest);
		journal->probes++;
	}
	return greatest->exists &&
		   DatumGetInt32(FunctionCall2Coll(&greatest->compare,
										   column->collation, greatest->value,
										   slot_getattr(stored, column->attnum,
														&isnull))) >= 0;
}
