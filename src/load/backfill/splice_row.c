/*
 * splice_row.c
 *		Reading, comparing and changing the rows of a splice.
 *
 * Memory: a row that was copied owns its values.  One that was set in place
 * borrows them, and must be copied or written before the next row is read.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/builtins.h"

#include "compat.h"
#include "load/backfill/splice_row.h"
#include "table/row.h"

List *
scd2_table_attnums(const Scd2Splice *splice)
{
	TupleDesc desc = splice->table->desc;
	List *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
		if (!TupleDescAttr(desc, i)->attisdropped)
			columns = lappend_int(columns, i + 1);
	return columns;
}

List *
scd2_event_attnums(const Scd2Splice *splice)
{
	List *columns = list_concat_copy(splice->keys, splice->remembered);

	if (splice->table->sys[SCD2_OPENED_BY] != 0)
		columns = lappend_int(columns, splice->table->sys[SCD2_OPENED_BY]);
	if (splice->has_kept)
		columns = lappend_int(columns, scd2_field(splice, SCD2_FIELD_KEPT));
	columns = lappend_int(columns, scd2_field(splice, SCD2_FIELD_TIME));
	return lappend_int(columns, scd2_field(splice, SCD2_FIELD_ORDER));
}

TupleTableSlot *
scd2_borrow_row(Scd2Splice *splice, TupleTableSlot *row)
{
	TupleTableSlot *draft = ExecClearTuple(splice->scratch);
	int natts = splice->desc->natts;

	memcpy(draft->tts_values, row->tts_values, natts * sizeof(Datum));
	memcpy(draft->tts_isnull, row->tts_isnull, natts * sizeof(bool));
	return ExecStoreVirtualTuple(draft);
}

/* The copy frees the row's old values, so the draft needs its own first. */
void
scd2_give_back(TupleTableSlot *draft, TupleTableSlot *row)
{
	ExecMaterializeSlot(draft);
	ExecCopySlot(row, draft);
}

void
scd2_take_columns(Scd2Splice *splice, TupleTableSlot *row, TupleTableSlot *from,
				  const List *columns)
{
	TupleTableSlot *draft;
	ListCell *cell;

	if (columns == NIL)
		return;
	draft = scd2_borrow_row(splice, row);
	foreach(cell, columns)
		scd2_row_share(draft, from, lfirst_int(cell));
	scd2_give_back(draft, row);
}

/* Copy one value, unless it is NULL on both sides. */
static void
take_value(Scd2Splice *splice, TupleTableSlot *row, AttrNumber attnum,
		   TupleTableSlot *from, AttrNumber from_attnum)
{
	TupleTableSlot *draft;

	if (!scd2_row_has(row, attnum) && !scd2_row_has(from, from_attnum))
		return;
	draft = scd2_borrow_row(splice, row);
	draft->tts_values[attnum - 1] = from->tts_values[from_attnum - 1];
	draft->tts_isnull[attnum - 1] = from->tts_isnull[from_attnum - 1];
	scd2_give_back(draft, row);
}

void
scd2_take_field(Scd2Splice *splice, TupleTableSlot *row, TupleTableSlot *from,
				Scd2RowField field)
{
	take_value(splice, row, scd2_field(splice, field), from,
			   scd2_field(splice, field));
}

void
scd2_take_sys(Scd2Splice *splice, TupleTableSlot *row, Scd2SysColumn column,
			  TupleTableSlot *from, Scd2SysColumn from_column)
{
	const AttrNumber *sys = splice->table->sys;

	take_value(splice, row, sys[column], from, sys[from_column]);
}

bool
scd2_same_column(const Scd2Splice *splice, TupleTableSlot *a, TupleTableSlot *b,
				 AttrNumber attnum)
{
	int i = attnum - 1;

	return attnum == 0 || scd2_same_image(TupleDescAttr(splice->desc, i),
										  a->tts_values[i], a->tts_isnull[i],
										  b->tts_values[i], b->tts_isnull[i]);
}

bool
scd2_same_columns(const Scd2Splice *splice, TupleTableSlot *a,
				  TupleTableSlot *b, const List *columns)
{
	ListCell *cell;

	foreach(cell, columns)
		if (!scd2_same_column(splice, a, b, lfirst_int(cell)))
			return false;
	return true;
}

int
scd2_compare_orders(const Scd2Splice *splice, TupleTableSlot *a,
					TupleTableSlot *b)
{
	if (!scd2_row_has_field(splice, a, SCD2_FIELD_ORDER) ||
		!scd2_row_has_field(splice, b, SCD2_FIELD_ORDER))
		return 0;
	return DatumGetInt32(
		DirectFunctionCall2(numeric_cmp,
							scd2_row_field(splice, a, SCD2_FIELD_ORDER),
							scd2_row_field(splice, b, SCD2_FIELD_ORDER)));
}

void
scd2_set_default(Scd2Splice *splice, TupleTableSlot *draft, AttrNumber attnum)
{
	int i = attnum - 1;

	draft->tts_isnull[i] = true;
	if (splice->defaults[i] == NULL)
		return;
	splice->econtext->ecxt_scantuple = draft;
	draft->tts_values[i] = ExecEvalExprSwitchContext(splice->defaults[i],
													 splice->econtext,
													 &draft->tts_isnull[i]);
}

void
scd2_fill_missing(Scd2Splice *splice, TupleTableSlot *row,
				  TupleTableSlot *donor)
{
	if (!TupIsNull(donor))
		scd2_take_columns(splice, row, donor, splice->missing);
	else if (splice->missing != NIL)
	{
		TupleTableSlot *draft = scd2_borrow_row(splice, row);
		ListCell *cell;

		foreach(cell, splice->missing)
			if (splice->constant[lfirst_int(cell) - 1])
				scd2_set_default(splice, draft, lfirst_int(cell));
		scd2_give_back(draft, row);
	}
}

void
scd2_generate_columns(Scd2Splice *splice, TupleTableSlot *row)
{
	TupleTableSlot *draft;
	ListCell *cell;

	if (splice->generated == NIL)
		return;
	draft = scd2_borrow_row(splice, row);
	draft->tts_tableOid = splice->table->relid;
	foreach(cell, splice->generated)
		scd2_set_default(splice, draft, lfirst_int(cell));
	scd2_give_back(draft, row);
}

char *
scd2_key_phrase(const Scd2Splice *splice, TupleTableSlot *row)
{
	char *key = scd2_describe_key(splice->table, row);

	return key ? psprintf("Key %s", key) : pstrdup("A key");
}

void
scd2_warn_of_row(Scd2Splice *splice, TupleTableSlot *row, const char *message)
{
	MemoryContext old =
		MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);
	bool visible = row != NULL && scd2_may_see_keys(splice->table);
	Datum key[INDEX_MAX_KEYS];

	for (int i = 0; visible && i < splice->table->nkeys; i++)
		key[i] = row->tts_values[splice->table->keys[i].attnum - 1];
	scd2_load_skip(splice->load, splice->key_desc, visible ? key : NULL,
				   message);
	MemoryContextSwitchTo(old);
}
