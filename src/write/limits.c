/*
 * limits.c
 *		Refusing a row that could never be put into the archive.
 *
 * A closed version is a little larger than its row, and its key has the start
 * beside it.  A row just within PostgreSQL's limits could therefore be written,
 * and then neither changed nor deleted.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/nbtree.h"
#include "access/table.h"
#include "compat.h"
#include "storage/bufmgr.h"
#include "table/recognize.h"
#include "table/row.h"
#include "utils/builtins.h"
#include "write/limits.h"
#include "write/visit.h"
#include "write/writer.h"

/* The largest entry that a btree takes: a third of a page, less a heap TID. */
#define MAX_KEY_SIZE                                                           \
	(MAXALIGN_DOWN((BLCKSZ -                                                   \
					MAXALIGN(SizeOfPageHeaderData + 3 * sizeof(ItemIdData)) -  \
					MAXALIGN(sizeof(BTPageOpaqueData))) /                      \
				   3) -                                                        \
	 MAXALIGN(sizeof(ItemPointerData)))

/* A row or key of up to this size is far from either limit. */
#define SURELY_FITS TOAST_TUPLE_THRESHOLD

/* TOAST leaves a value of up to this size in its row. */
#define MAX_UNTOASTED MAXALIGN(TOAST_POINTER_SIZE)

/* No more than this is searched, under a lock, for an unlikely misfit. */
#define MAX_PAGES_SEARCHED 8192

/* Return the offset after a variable-length value, once TOAST has done all. */
static Size
add_varlena(Size offset, Form_pg_attribute attr, Datum value)
{
	if (attr->attstorage == TYPSTORAGE_PLAIN)
		return att_align_nominal(offset, attr->attalign) +
			   (VARATT_IS_EXTERNAL(DatumGetPointer(value)) ?
					toast_raw_datum_size(value) :
					VARSIZE_ANY(DatumGetPointer(value)));
	if (VARSIZE_ANY(DatumGetPointer(value)) > MAX_UNTOASTED)
		return offset + TOAST_POINTER_SIZE;
	return offset + VARSIZE_ANY(DatumGetPointer(value));
}

static Size
header_size(TupleDesc desc, bool has_nulls)
{
	return MAXALIGN(SizeofHeapTupleHeader +
					(has_nulls ? BITMAPLEN(desc->natts) : 0));
}

/* Return the least size in which this closed version can be stored. */
static Size
row_size(const Scd2Table *table, const TupleTableSlot *copy)
{
	TupleDesc desc = table->archive_desc;
	bool has_nulls = false;
	Size size = 0;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (i + 1 == scd2_archive_sys(table, SCD2_CLOSED_BY))
			size += MAX_UNTOASTED;
		else if (copy->tts_isnull[i])
			has_nulls = true;
		else if (attr->attlen > 0)
			size = att_align_nominal(size, attr->attalign) + attr->attlen;
		else
			size = add_varlena(size, attr, copy->tts_values[i]);
	}
	return MAXALIGN(header_size(desc, has_nulls) + size);
}

/* Return the size of this closed version's entry in the primary key. */
static Size
key_size(const Scd2Table *table, const TupleTableSlot *copy)
{
	Relation index = index_open(table->archive_key_index, AccessShareLock);
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	IndexTuple entry;

	for (int i = 0; i < index->rd_index->indnatts; i++)
	{
		values[i] = copy->tts_values[index->rd_index->indkey.values[i] - 1];
		nulls[i] = copy->tts_isnull[index->rd_index->indkey.values[i] - 1];
	}
	entry = index_form_tuple(RelationGetDescr(index), values, nulls);
	index_close(index, NoLock);
	return MAXALIGN(IndexTupleSize(entry));
}

/* Raise an error if this stored row's version could not be closed. */
void
scd2_check_fits(const Scd2Table *table, TupleTableSlot *stored)
{
	HeapTuple tuple = ExecFetchSlotHeapTuple(stored, false, NULL);
	TupleTableSlot *copy;
	Size size;

	if (tuple->t_len <= SURELY_FITS && !HeapTupleHasExternal(tuple) &&
		HeapTupleHeaderGetNatts(tuple->t_data) == table->desc->natts)
		return;

	copy = scd2_archived_values(table, stored);
	size = row_size(table, copy);
	if (size > MaxHeapTupleSize)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a row of table \"%s\" is too big for its history",
				   table->name),
			errdetail(
				"As a closed version it would take %zu bytes, and the most is %zu.",
				size, MaxHeapTupleSize),
			errhint("Move some columns to another table."));

	size = key_size(table, copy);
	if (size > MAX_KEY_SIZE)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a key of table \"%s\" is too long for its history",
				   table->name),
			errdetail(
				"With a version's start it would take %zu bytes in an index, and the most is %zu.",
				size, MAX_KEY_SIZE),
			errhint("Use a shorter key, such as a hash of this one."));
}

/*
 * Return the most that a closed version can take, if TOAST leaves each
 * variable-length value at the given size.
 */
static Size
widest_row(TupleDesc desc, Size varlena_size)
{
	Size size = 0;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (attr->attisdropped)
			continue;
		if (attr->attlen > 0)
			size = att_align_nominal(size, attr->attalign) + attr->attlen;
		else
			size += varlena_size;
	}
	return header_size(desc, true) + size;
}

/* Do the key's types allow a value that is near the limit? */
static bool
key_may_be_long(const Scd2Table *table)
{
	Size size = 0;

	for (int i = 0; i < table->nkeys; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc,
											   table->keys[i].attnum - 1);
		int32 most = attr->attlen > 0 ?
						 attr->attlen :
						 type_maximum_size(attr->atttypid, attr->atttypmod);

		size += most > 0 ? (Size) most : BLCKSZ;
	}
	return size > SURELY_FITS;
}

static void
check_visited_row(TupleTableSlot *stored, void *table)
{
	scd2_check_fits(table, stored);
}

/*
 * Check the rows that a table has, once its archive is made or has new columns.
 * "keys" says that the key is new too.  The caller has locked writers out.
 * Nothing is read unless the columns' types leave room for doubt.
 */
void
scd2_check_rows_fit(const Scd2Table *table, bool keys)
{
	bool likely = widest_row(table->archive_desc, 0) > MaxHeapTupleSize;
	int64 pages = 0;
	ListCell *cell;

	if (widest_row(table->archive_desc, MAX_UNTOASTED) <= MaxHeapTupleSize &&
		!(keys && key_may_be_long(table)))
		return;

	foreach(cell, scd2_live_heaps(table->link.live, AccessShareLock))
	{
		Relation heap = table_open(lfirst_oid(cell), AccessShareLock);

		pages += RelationGetNumberOfBlocks(heap);
		if (likely || pages <= MAX_PAGES_SEARCHED)
			scd2_visit_rows(heap, check_visited_row,
							scd2_table_lookup(lfirst_oid(cell)));
		table_close(heap, NoLock);
	}
}
