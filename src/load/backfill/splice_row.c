/*
 * splice_row.c
 *		The shape of the rows that a splice works on, and operations on them.
 *
 * Memory: a row that was copied owns its values.  One that was set in place
 * borrows them, and must be copied or written before the next row is read.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "load/backfill/splice.h"
#include "schema/feed_events.h"
#include "table/row.h"
#include "util/names.h"

static const struct
{
	const char *name;
	Oid type;
} fields[SCD2_NUM_FIELDS] = {
	[SCD2_FIELD_KIND] = {"_scd2_feed_kind", INT4OID},
	[SCD2_FIELD_TIME] = {SCD2_FEED_TIME, TIMESTAMPTZOID},
	[SCD2_FIELD_ORDER] = {SCD2_FEED_ORDER, NUMERICOID},
	[SCD2_FIELD_HEAP] = {"_scd2_feed_heap", OIDOID},
	[SCD2_FIELD_TID] = {"_scd2_feed_tid", TIDOID},
};

static void
describe_column(TupleDesc desc, AttrNumber attnum, Form_pg_attribute like)
{
	if (like->attisdropped)
	{
		TupleDescInitEntry(desc, attnum, NameStr(like->attname), BOOLOID, -1,
						   0);
		return;
	}
	TupleDescInitEntry(desc, attnum, NameStr(like->attname), like->atttypid,
					   like->atttypmod, 0);
	TupleDescInitEntryCollation(desc, attnum, like->attcollation);
}

static List *
retired_attributes(const Scd2Table *table)
{
	List *retired = NIL;

	for (int i = 0; i < table->archive_desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->archive_desc, i);

		if (!attr->attisdropped &&
			get_attnum(table->relid, NameStr(attr->attname)) <= 0)
			retired = lappend(retired, attr);
	}
	return retired;
}

static void
prepare_defaults(Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	Relation rel = table_open(table->relid, NoLock);

	splice->defaults = palloc0(table->desc->natts * sizeof(ExprState *));
	splice->constant = palloc0(table->desc->natts * sizeof(bool));
	for (int i = 0; i < table->desc->natts; i++)
	{
		Node *expr;

		if (TupleDescAttr(table->desc, i)->attisdropped ||
			(expr = build_column_default(rel, i + 1)) == NULL)
			continue;
		expr = (Node *) expression_planner((Expr *) expr);
		splice->constant[i] = !contain_mutable_functions(expr);
		splice->defaults[i] = ExecInitExpr((Expr *) expr, NULL);
	}
	table_close(rel, NoLock);
}

static void
describe_key(Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;

	splice->key_desc = CreateTemplateTupleDesc(table->nkeys);
	for (int i = 0; i < table->nkeys; i++)
	{
		AttrNumber attnum = table->keys[i].attnum;

		splice->keys = lappend_int(splice->keys, attnum);
		describe_column(splice->key_desc, i + 1,
						TupleDescAttr(table->desc, attnum - 1));
	}
	BlessTupleDesc(splice->key_desc);
}

void
scd2_describe_rows(Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	List *retired = retired_attributes(table);
	AttrNumber attnum = 0;
	ListCell *cell;

	splice->desc = CreateTemplateTupleDesc(
		table->desc->natts + list_length(retired) + SCD2_NUM_FIELDS);
	for (int i = 0; i < table->desc->natts; i++)
		describe_column(splice->desc, ++attnum, TupleDescAttr(table->desc, i));
	foreach(cell, retired)
	{
		describe_column(splice->desc, ++attnum, lfirst(cell));
		splice->retired = lappend_int(splice->retired, attnum);
	}
	for (int i = 0; i < SCD2_NUM_FIELDS; i++)
		TupleDescInitEntry(splice->desc, ++attnum, fields[i].name,
						   fields[i].type, -1, 0);

	describe_key(splice);
	splice->marked = scd2_feed_value_columns(table);
	prepare_defaults(splice);
}

List *
scd2_mark_columns(const Scd2Splice *splice)
{
	List *columns = list_concat_copy(splice->keys, splice->marked);

	if (splice->table->sys[SCD2_OPENED_BY] != 0)
		columns = lappend_int(columns, splice->table->sys[SCD2_OPENED_BY]);
	columns = lappend_int(columns, scd2_field(splice, SCD2_FIELD_TIME));
	return lappend_int(columns, scd2_field(splice, SCD2_FIELD_ORDER));
}

TupleTableSlot *
scd2_splice_row(const Scd2Splice *splice)
{
	return MakeSingleTupleTableSlot(splice->desc, &TTSOpsVirtual);
}

void
scd2_blank_row(TupleTableSlot *row)
{
	ExecStoreAllNullTuple(row);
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
static void
give_back(TupleTableSlot *draft, TupleTableSlot *row)
{
	ExecMaterializeSlot(draft);
	ExecCopySlot(row, draft);
}

static void
copy_value(TupleTableSlot *to, AttrNumber attnum, TupleTableSlot *from,
		   AttrNumber from_attnum)
{
	to->tts_values[attnum - 1] = from->tts_values[from_attnum - 1];
	to->tts_isnull[attnum - 1] = from->tts_isnull[from_attnum - 1];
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
		copy_value(draft, lfirst_int(cell), from, lfirst_int(cell));
	give_back(draft, row);
}

void
scd2_take_sys(Scd2Splice *splice, TupleTableSlot *row, Scd2SysColumn column,
			  TupleTableSlot *from, Scd2SysColumn from_column)
{
	const AttrNumber *sys = splice->table->sys;
	TupleTableSlot *draft;

	if (sys[column] == 0)
		return;
	draft = scd2_borrow_row(splice, row);
	copy_value(draft, sys[column], from, sys[from_column]);
	give_back(draft, row);
}

/* True of an absent system column. */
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

/* The value is borrowed. */
void
scd2_set_default(Scd2Splice *splice, TupleTableSlot *row, AttrNumber attnum)
{
	int i = attnum - 1;

	if (splice->defaults[i] == NULL)
		return;
	splice->econtext->ecxt_scantuple = row;
	row->tts_values[i] = ExecEvalExprSwitchContext(splice->defaults[i],
												   splice->econtext,
												   &row->tts_isnull[i]);
}

static void
generate_columns(Scd2Splice *splice, TupleTableSlot *row)
{
	TupleTableSlot *draft;
	ListCell *cell;

	if (splice->generated == NIL)
		return;
	draft = scd2_borrow_row(splice, row);
	draft->tts_tableOid = splice->table->relid;
	foreach(cell, splice->generated)
		scd2_set_default(splice, draft, lfirst_int(cell));
	give_back(draft, row);
}

void
scd2_complete_row(Scd2Splice *splice, TupleTableSlot *row,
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
		give_back(draft, row);
	}
	generate_columns(splice, row);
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
	Datum key[INDEX_MAX_KEYS];

	for (int i = 0; i < splice->table->nkeys; i++)
		key[i] = row->tts_values[splice->table->keys[i].attnum - 1];
	scd2_load_skip(splice->load, splice->key_desc,
				   scd2_may_see_keys(splice->table) ? key : NULL, message);
	MemoryContextSwitchTo(old);
}
