/*
 * splice.c
 *		Beginning and ending a splice, and reading and sorting its rows.
 *
 * Locks: the table is held against writers, row lockers, pruning and erasure,
 * but no reader.  No lock stops a function in the source from altering the
 * table under us, so the table is also kept open.
 *
 * Snapshot: history is read with the latest snapshot at every isolation
 * level, since a version that we could not see would be overlapped.
 *
 * Role: history is read as the table's owner, so that forced row security
 * hides none of it.
 *
 * Memory: the sorts and the noted work spill to disk; nothing is kept by key.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "compat.h"
#include "load/backfill/splice.h"
#include "schema/feed_events.h"
#include "table/destination.h"
#include "write/write.h"

#define STEPS_BETWEEN_REPORTS 4096

/* The key, and at most four more. */
#define MAX_SORT_KEYS (INDEX_MAX_KEYS + 4)

const char *const scd2_work_names[SCD2_NUM_WORK] = {
	[SCD2_WORK_TOUCHED] = "scd2_touched",
	[SCD2_WORK_TRUNCATE] = "scd2_truncate",
	[SCD2_WORK_REPLACED] = "scd2_replaced",
	[SCD2_WORK_UNARCHIVE] = "scd2_unarchive",
	[SCD2_WORK_ARCHIVE] = "scd2_archive",
	[SCD2_WORK_MOVE] = "scd2_move",
	[SCD2_WORK_DELETE] = "scd2_delete",
	[SCD2_WORK_UPDATE] = "scd2_update",
	[SCD2_WORK_INSERT] = "scd2_insert",
	[SCD2_WORK_FORGET] = "scd2_forget",
	[SCD2_WORK_REMEMBER] = "scd2_remember",
	[SCD2_WORK_FORGET_BEFORE] = "scd2_forget_before",
};

static const struct
{
	const char *name;
	Oid type;
} fields[SCD2_NUM_FIELDS] = {
	[SCD2_FIELD_KIND] = {"_scd2_feed_kind", INT4OID},
	[SCD2_FIELD_TIME] = {SCD2_FEED_TIME, TIMESTAMPTZOID},
	[SCD2_FIELD_ORDER] = {SCD2_FEED_ORDER, NUMERICOID},
	[SCD2_FIELD_KEPT] = {SCD2_FEED_KEPT, JSONBOID},
	[SCD2_FIELD_CHANGE] = {"_scd2_feed_change", INT4OID},
	[SCD2_FIELD_HEAP] = {"_scd2_feed_heap", OIDOID},
	[SCD2_FIELD_TID] = {"_scd2_feed_tid", TIDOID},
};

/* What scd2_splice_read() needs for each row. */
typedef struct Reading
{
	Scd2Splice *splice;
	const List *columns;
	TupleTableSlot *row;
	Scd2RowCallback callback;
	void *arg;
} Reading;

/* Give a column of desc the name and type of another, and no constraint. */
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

/* The archive's columns that the table does not have. */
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

/* Fill in desc and the list of retired columns. */
static void
describe_rows(Scd2Splice *splice)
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
}

/* Fill in keys and key_desc, and let rows sort and group as the key does. */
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
		TupleDescInitEntryCollation(splice->desc, attnum,
									table->keys[i].collation);
	}
	BlessTupleDesc(splice->key_desc);
}

/* Make an expression on a source's row one on its destination's. */
static Node *
on_destination(Node *node, void *arg)
{
	Scd2Splice *splice = arg;
	Var *var;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, on_destination, splice);
	var = copyObject((Var *) node);
	if (var->varattno > 0)
	{
		var->varattno =
			scd2_pair_of(splice->table)->destination_attnum[var->varattno - 1];
		var->vartype = TupleDescAttr(splice->desc, var->varattno - 1)->atttypid;
	}
	return (Node *) var;
}

/* Compile a column's default or generation expression, from this relation. */
static void
prepare_default(Scd2Splice *splice, AttrNumber attnum, Relation rel,
				AttrNumber rel_attnum)
{
	Node *expr = build_column_default(rel, rel_attnum);
	Oid type = TupleDescAttr(splice->desc, attnum - 1)->atttypid;

	if (TupleDescAttr(rel->rd_att, rel_attnum - 1)->attgenerated &&
		!list_member_int(splice->keys, attnum))
		splice->generated = lappend_int(splice->generated, attnum);
	if (TupleDescAttr(rel->rd_att, rel_attnum - 1)->attidentity ==
		ATTRIBUTE_IDENTITY_ALWAYS)
		splice->identities = lappend_int(splice->identities, attnum);

	/* Nothing later would check a NULL against a domain. */
	if (expr == NULL && get_typtype(type) == TYPTYPE_DOMAIN &&
		!splice->table->omitted[attnum - 1])
		expr = coerce_to_domain((Node *) makeNullConst(getBaseType(type), -1,
													   InvalidOid),
								InvalidOid, -1, type, COERCION_IMPLICIT,
								COERCE_IMPLICIT_CAST, -1, false);
	if (expr == NULL)
		return;
	expr = (Node *) expression_planner((Expr *) expr);
	if (rel != splice->in_use)
		expr = on_destination(expr, splice);
	splice->constant[attnum - 1] = !contain_mutable_functions(expr);
	splice->defaults[attnum - 1] = ExecInitExpr((Expr *) expr, NULL);
}

/* A destination has no defaults or generated columns, so take its source's. */
static void
prepare_defaults(Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	const Scd2Pair *pair = scd2_pair_of(table);
	Relation rel = pair ? table_open(pair->source, NoLock) : splice->in_use;
	ListCell *cell;

	if (pair != NULL)
		scd2_require_matched(pair);
	splice->defaults = palloc0(table->desc->natts * sizeof(ExprState *));
	splice->constant = palloc0(table->desc->natts * sizeof(bool));
	foreach(cell, scd2_user_columns(table))
	{
		AttrNumber attnum = scd2_live_column(table, lfirst(cell))->attnum;
		AttrNumber rel_attnum = pair ? pair->source_attnum[attnum - 1] : attnum;

		if (rel_attnum == 0)
			splice->former = lappend_int(splice->former, attnum);
		else
			prepare_default(splice, attnum, rel, rel_attnum);
	}
	if (pair != NULL)
		table_close(rel, NoLock);
}

/* Make the empty sets of work, and the options by which SQL can read them. */
static void
prepare_work(Scd2Splice *splice)
{
	splice->sql.snapshot = SCD2_LATEST_SNAPSHOT;
	for (int work = 0; work < SCD2_NUM_WORK; work++)
	{
		splice->work[work] = tuplestore_begin_heap(false, false,
												   Max(work_mem / 4, 64));
		scd2_add_table(&splice->sql, scd2_work_names[work], splice->work[work],
					   splice->desc);
	}
}

/* Lock the table, and return it with windows that can be built on. */
static Scd2Table *
lock_table(Oid relid)
{
	Scd2Table *table = scd2_load_lock(relid);

	LockRelationOid(table->link.archive, ShareRowExclusiveLock);

	/* Until it is restamped, what this transaction wrote may even overlap. */
	scd2_restamp_early(table);

	/* A prune that we waited for has moved the horizon. */
	table = scd2_table_open(relid, NoLock);
	scd2_follow_feed_table(table);
	return table;
}

Scd2Splice *
scd2_splice_begin(Scd2Load *load)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext,
												  "scd2 splice",
												  ALLOCSET_DEFAULT_SIZES);
	Scd2Splice *splice;

	MemoryContextSwitchTo(context);
	splice = palloc0(sizeof(Scd2Splice));
	splice->context = context;
	splice->load = load;
	splice->table = lock_table(load->relid);
	splice->in_use = table_open(splice->table->relid, NoLock);
	splice->econtext = CreateStandaloneExprContext();

	describe_rows(splice);
	describe_key(splice);
	prepare_defaults(splice);
	prepare_work(splice);
	splice->remembered = scd2_feed_value_columns(splice->table);
	splice->has_kept = scd2_feed_has_kept(splice->table);
	splice->scratch = scd2_splice_row(splice);
	splice->rows = scd2_sort_begin(splice, false);
	return splice;
}

void
scd2_splice_give(Scd2Splice *splice, const List *columns)
{
	const Scd2Table *table = splice->table;

	splice->given = splice->missing = NIL;
	for (AttrNumber attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, attnum - 1);
		List **set = &splice->missing;

		if (list_member_int(splice->keys, attnum))
			set = &splice->given;
		else if (attr->attisdropped ||
				 list_member_int(splice->generated, attnum) ||
				 scd2_is_sys_name(&table->settings, NameStr(attr->attname)))
			continue;
		else if (list_member_int(columns, attnum))
			set = &splice->given;
		*set = lappend_int(*set, attnum);
	}
	splice->updated = splice->given;
}

static void
warn_of_skipped(const Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;

	scd2_load_skip_erased(splice->load, splice->erased);
	if (splice->erased > 0)
		ereport(WARNING,
				errmsg_plural("skipped %lld row of a key erased from \"%s\"",
							  "skipped %lld rows of keys erased from \"%s\"",
							  splice->erased, (long long) splice->erased,
							  table->name));
	if (splice->pruned > 0)
		ereport(WARNING,
				errmsg_plural(
					"skipped %lld row in the pruned history of \"%s\"",
					"skipped %lld rows in the pruned history of \"%s\"",
					splice->pruned, (long long) splice->pruned, table->name),
				errdetail("History up to %s has been pruned.",
						  timestamptz_to_str(table->settings.horizon)),
				errhint("The keys are listed in scd2_audit_warning."));
}

void
scd2_splice_end(Scd2Splice *splice)
{
	MemoryContext context = splice->context;
	ListCell *cell;

	warn_of_skipped(splice);
	if (splice->in_use != NULL)
		table_close(splice->in_use, NoLock);
	for (int work = 0; work < SCD2_NUM_WORK; work++)
		tuplestore_end(splice->work[work]);
	foreach(cell, splice->sorts)
		tuplesort_end(lfirst(cell));
	FreeExprContext(splice->econtext, true);
	MemoryContextSwitchTo(MemoryContextGetParent(context));
	MemoryContextDelete(context);
}

TupleTableSlot *
scd2_splice_row(const Scd2Splice *splice)
{
	return MakeSingleTupleTableSlot(splice->desc, &TTSOpsVirtual);
}

void
scd2_splice_step(Scd2Splice *splice, const char *phase)
{
	CHECK_FOR_INTERRUPTS();
	ResetExprContext(splice->econtext);

	if (splice->load->phase != phase)
		splice->steps = 0;
	if (splice->steps % STEPS_BETWEEN_REPORTS == 0)
		scd2_load_progress(splice->load, phase, splice->steps);
	splice->steps++;
}

/* Put a query's row into the splice's shape, and hand it on. */
static void
receive_row(TupleTableSlot *found, void *arg)
{
	Reading *reading = arg;
	ListCell *cell;

	scd2_splice_step(reading->splice, "reading history");
	ExecStoreAllNullTuple(reading->row);
	foreach(cell, reading->columns)
	{
		if (!found->tts_isnull[foreach_current_index(cell)])
			scd2_row_set(reading->row, lfirst_int(cell),
						 found->tts_values[foreach_current_index(cell)]);
	}
	reading->callback(reading->row, reading->arg);
}

void
scd2_splice_read(Scd2Splice *splice, const char *sql, const List *columns,
				 Scd2RowCallback callback, void *arg)
{
	Reading reading = {splice, columns, scd2_splice_row(splice), callback, arg};
	Scd2SqlOptions options = splice->sql;

	/* SCD2_LATEST_SNAPSHOT would hold the whole result in memory. */
	options.snapshot = SCD2_CALLERS_SNAPSHOT;
	options.role = splice->table->owner;
	options.no_jit = true;
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	scd2_execute_each(&options, sql, receive_row, &reading);
	PopActiveSnapshot();
}

char *
scd2_splice_select_list(const Scd2Splice *splice, const List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, columns)
	{
		const char *name = scd2_row_column_name(splice, lfirst_int(cell));

		if (lfirst_int(cell) == scd2_field(splice, SCD2_FIELD_HEAP))
			name = "tableoid";
		else if (lfirst_int(cell) == scd2_field(splice, SCD2_FIELD_TID))
			name = "ctid";
		names = lappend(names, pstrdup(name));
	}
	return scd2_columns_sql("v", names);
}

Scd2RowSort *
scd2_sort_begin(Scd2Splice *splice, bool by_order)
{
	Scd2RowSort *sort = palloc0(sizeof(Scd2RowSort));
	AttrNumber order = scd2_field(splice, SCD2_FIELD_ORDER);
	AttrNumber columns[MAX_SORT_KEYS];
	Oid operators[MAX_SORT_KEYS];
	Oid collations[MAX_SORT_KEYS];
	bool nulls_first[MAX_SORT_KEYS] = {0};
	int n;

	for (n = 0; n < splice->table->nkeys; n++)
		columns[n] = splice->table->keys[n].attnum;
	if (by_order)
		columns[n++] = order;
	columns[n++] = scd2_field(splice, SCD2_FIELD_TIME);
	columns[n++] = scd2_field(splice, SCD2_FIELD_KIND);
	if (!by_order)
		columns[n++] = order;
	columns[n++] = splice->table->sys[SCD2_END];

	for (int i = 0; i < n; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(splice->desc, columns[i] - 1);
		TypeCacheEntry *type = lookup_type_cache(attr->atttypid,
												 TYPECACHE_LT_OPR |
													 TYPECACHE_GT_OPR);

		operators[i] = columns[i] == order && !by_order ? type->gt_opr :
														  type->lt_opr;
		collations[i] = attr->attcollation;
	}
	sort->state = tuplesort_begin_heap(splice->desc, n, columns, operators,
									   collations, nulls_first, work_mem, NULL,
									   TUPLESORT_NONE);
	sort->slot = MakeSingleTupleTableSlot(splice->desc, &TTSOpsMinimalTuple);
	splice->sorts = lappend(splice->sorts, sort->state);
	return sort;
}

void
scd2_sort_add(Scd2Splice *splice, Scd2RowSort *sort, TupleTableSlot *row,
			  Scd2RowKind kind, TimestampTz time)
{
	scd2_row_set(row, scd2_field(splice, SCD2_FIELD_KIND), Int32GetDatum(kind));
	scd2_row_set(row, scd2_field(splice, SCD2_FIELD_TIME),
				 TimestampTzGetDatum(time));
	tuplesort_puttupleslot(sort->state, row);
}

void
scd2_sort_finish(Scd2Splice *splice, Scd2RowSort *sort)
{
	tuplesort_performsort(sort->state);
	scd2_sort_advance(splice, sort);
}

void
scd2_sort_advance(Scd2Splice *splice, Scd2RowSort *sort)
{
	sort->head = NULL;
	if (!tuplesort_gettupleslot(sort->state, true, false, sort->slot, NULL))
		return;
	scd2_splice_step(splice, "placing rows");
	slot_getallattrs(sort->slot);
	sort->head = sort->slot;
}
