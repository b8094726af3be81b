/*
 * splice.c
 *		Sorting incoming rows together with a table's history.
 *
 * Locks: both heaps are held in ShareRowExclusiveLock, which stops writers,
 * pruning and erasure but no reader.  No lock stops a function in the source
 * from altering the table under us, so the table is also kept open.
 *
 * Snapshot: history is read with the latest snapshot at every isolation
 * level, since a version that we could not see would be overlapped.
 *
 * Role: history is read as the table's owner, so that forced row security
 * hides none of it.
 *
 * Memory: the sort and the noted work spill to disk; nothing is kept by key.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "load/backfill/splice.h"
#include "schema/feed_events.h"
#include "util/names.h"
#include "util/sql.h"
#include "write/write.h"

#define FETCH_ROWS 200
#define STEPS_BETWEEN_REPORTS 4096

#define FIRST_START "_scd2_feed_from"

#define NUM_SORT_FIELDS 4
#define MAX_SORT_KEYS (INDEX_MAX_KEYS + NUM_SORT_FIELDS)

static Tuplesortstate *
begin_sort(const Scd2Splice *splice, bool newest_first)
{
	const Scd2Table *table = splice->table;
	AttrNumber columns[MAX_SORT_KEYS];
	Oid operators[MAX_SORT_KEYS];
	Oid collations[MAX_SORT_KEYS];
	bool nulls_first[MAX_SORT_KEYS] = {0};
	int n;

	for (n = 0; n < table->nkeys; n++)
		columns[n] = table->keys[n].attnum;
	columns[n++] = scd2_field(splice, SCD2_FIELD_TIME);
	columns[n++] = scd2_field(splice, SCD2_FIELD_KIND);
	columns[n++] = scd2_field(splice, SCD2_FIELD_ORDER);
	columns[n++] = table->sys[SCD2_END];

	for (int i = 0; i < n; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(splice->desc, columns[i] - 1);
		TypeCacheEntry *type = lookup_type_cache(attr->atttypid,
												 TYPECACHE_LT_OPR |
													 TYPECACHE_GT_OPR);

		operators[i] = newest_first && i >= table->nkeys ? type->gt_opr :
														   type->lt_opr;
		collations[i] = attr->attcollation;
	}
	return tuplesort_begin_heap(splice->desc, n, columns, operators, collations,
								nulls_first, work_mem, NULL, TUPLESORT_NONE);
}

static Scd2Table *
lock_table(Oid relid)
{
	Scd2Table *table = scd2_table_open_owned(relid, ShareRowExclusiveLock);

	LockRelationOid(table->link.archive, ShareRowExclusiveLock);

	/* Until it is settled, what this transaction wrote may even overlap. */
	scd2_restamp_early(table);

	/* A prune that we waited for has moved the horizon. */
	table = scd2_table_open(relid, NoLock);
	scd2_follow_feed_table(table);
	return table;
}

Scd2Splice *
scd2_splice_begin(Scd2Load *load, bool newest_first)
{
	Scd2Splice *splice;

	SPI_connect();
	splice = palloc0(sizeof(Scd2Splice));
	splice->load = load;
	splice->table = lock_table(load->relid);
	splice->in_use = table_open(load->relid, NoLock);
	splice->econtext = CreateStandaloneExprContext();
	scd2_describe_rows(splice);
	splice->scratch = scd2_splice_row(splice);
	splice->sorted = MakeSingleTupleTableSlot(splice->desc,
											  &TTSOpsMinimalTuple);
	splice->sort = begin_sort(splice, newest_first);
	for (int work = 0; work < SCD2_NUM_WORK; work++)
		splice->work[work] = tuplestore_begin_heap(false, false,
												   Max(work_mem / 4, 64));
	return splice;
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
	warn_of_skipped(splice);
	for (int work = 0; work < SCD2_NUM_WORK; work++)
		tuplestore_end(splice->work[work]);
	tuplesort_end(splice->sort);
	FreeExprContext(splice->econtext, true);
	SPI_finish();
}

Scd2Cursor
scd2_cursor_open(const char *sql, bool latest)
{
	Scd2Cursor cursor = {0};

	/* A read-only cursor takes the active snapshot as its own. */
	if (latest)
	{
		CommandCounterIncrement();
		PushActiveSnapshot(GetLatestSnapshot());
	}
	cursor.portal = SPI_cursor_open_with_args(NULL, sql, 0, NULL, NULL, NULL,
											  latest, CURSOR_OPT_NO_SCROLL);
	if (latest)
		PopActiveSnapshot();

	/* The source may call functions, and those could close it. */
	PinPortal(cursor.portal);
	cursor.row =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(cursor.portal->tupDesc),
								 &TTSOpsHeapTuple);
	return cursor;
}

/* Closes the cursor when it returns NULL. */
TupleTableSlot *
scd2_cursor_next(Scd2Cursor *cursor)
{
	if (cursor->batch == NULL || cursor->next == cursor->batch->numvals)
	{
		SPI_freetuptable(cursor->batch);
		SPI_cursor_fetch(cursor->portal, true, FETCH_ROWS);
		cursor->batch = SPI_tuptable;
		cursor->next = 0;
	}
	if (cursor->batch->numvals == 0)
	{
		SPI_freetuptable(cursor->batch);
		UnpinPortal(cursor->portal);
		SPI_cursor_close(cursor->portal);
		return NULL;
	}
	ExecStoreHeapTuple(cursor->batch->vals[cursor->next++], cursor->row, false);
	slot_getallattrs(cursor->row);
	return cursor->row;
}

bool
scd2_cursor_read(Scd2Cursor *cursor, TupleTableSlot *row, const List *columns)
{
	TupleTableSlot *found = scd2_cursor_next(cursor);
	ListCell *cell;

	if (found == NULL)
		return false;
	scd2_blank_row(row);
	foreach(cell, columns)
	{
		if (!found->tts_isnull[foreach_current_index(cell)])
			scd2_row_set(row, lfirst_int(cell),
						 found->tts_values[foreach_current_index(cell)]);
	}
	return true;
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

void
scd2_splice_sort(Scd2Splice *splice, TupleTableSlot *row, Scd2RowKind kind,
				 TimestampTz time)
{
	scd2_row_set(row, scd2_field(splice, SCD2_FIELD_KIND), Int32GetDatum(kind));
	scd2_row_set(row, scd2_field(splice, SCD2_FIELD_TIME),
				 TimestampTzGetDatum(time));
	tuplesort_puttupleslot(splice->sort, row);
}

/* One of the three places where history is kept. */
typedef struct Store
{
	Scd2RowKind kind;
	const char *relation;
	List *columns;
	const char *wanted; /* which rows "v" a touched key "t" can affect */
} Store;

static const char *
stored_name(const Scd2Splice *splice, AttrNumber attnum)
{
	if (attnum == scd2_field(splice, SCD2_FIELD_HEAP))
		return "tableoid";
	if (attnum == scd2_field(splice, SCD2_FIELD_TID))
		return "ctid";
	return quote_identifier(scd2_row_column_name(splice, attnum));
}

static char *
store_query(const Scd2Splice *splice, const Store *store, const char *touched)
{
	StringInfo sql = makeStringInfo();
	ListCell *cell;

	foreach(cell, store->columns)
		appendStringInfo(sql, "%s v.%s", sql->len == 0 ? "SELECT" : ",",
						 stored_name(splice, lfirst_int(cell)));
	appendStringInfo(sql, " FROM %s v", store->relation);
	if (touched != NULL)
		appendStringInfo(sql, " JOIN (%s) t ON %s AND %s", touched,
						 scd2_same_key_sql(splice->table, "v", "t"),
						 store->wanted);
	return sql->data;
}

static void
read_store(Scd2Splice *splice, const Store *store, const char *touched,
		   TimestampTz (*position)(const Scd2Splice *, TupleTableSlot *))
{
	Scd2Cursor cursor = scd2_cursor_open(store_query(splice, store, touched),
										 true);
	TupleTableSlot *row = scd2_splice_row(splice);

	while (scd2_cursor_read(&cursor, row, store->columns))
	{
		scd2_splice_step(splice, "reading history");
		scd2_splice_sort(splice, row, store->kind, position(splice, row));
	}
}

static List *
table_columns(const Scd2Table *table)
{
	List *columns = NIL;

	for (int i = 0; i < table->desc->natts; i++)
		if (!TupleDescAttr(table->desc, i)->attisdropped)
			columns = lappend_int(columns, i + 1);
	return columns;
}

static Store
live_store(const Scd2Splice *splice)
{
	List *place = list_make2_int(scd2_field(splice, SCD2_FIELD_HEAP),
								 scd2_field(splice, SCD2_FIELD_TID));

	return (Store){SCD2_ROW_STORED, scd2_live_sql(splice->table),
				   list_concat(table_columns(splice->table), place), "true"};
}

/*
 * A change leaves alone the versions that ended before it, so its cost need
 * not grow with their number.  The exception is soft-delete mode, where it
 * may displace the one version there is.
 */
static Store
archive_store(const Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	char *wanted = psprintf("v.%s >= t." SCD2_FEED_TIME
							" AND v.%s >= t." FIRST_START,
							scd2_sys_sql(table, SCD2_END),
							scd2_sys_sql(table, SCD2_START));

	return (
		Store){SCD2_ROW_STORED,
			   psprintf("ONLY %s", scd2_qualified_name(table->link.archive)),
			   list_concat(table_columns(table), splice->retired),
			   table->settings.soft_delete ? "true" : wanted};
}

/* The end of a displaced version becomes a mark, and may have one already. */
static Store
mark_store(const Scd2Splice *splice, Oid marks)
{
	return (Store){SCD2_ROW_MARK, scd2_qualified_name(marks),
				   scd2_mark_columns(splice),
				   splice->table->settings.soft_delete ?
					   "v." SCD2_FEED_TIME " >= t." FIRST_START :
					   "v." SCD2_FEED_TIME " >= t." SCD2_FEED_TIME};
}

/*
 * Each touched key once, with its earliest time and the start of the last
 * closed version before that, from which the archive's index can be read.
 */
static char *
touched_query(Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	const char *start = scd2_sys_sql(table, SCD2_START);
	char *keys = scd2_quoted_names(scd2_key_columns(table));

	return psprintf("SELECT %s, min(" SCD2_FEED_TIME ") AS " SCD2_FEED_TIME ","
					" coalesce((SELECT max(v.%s) FROM ONLY %s v WHERE %s"
					" AND v.%s < min(n." SCD2_FEED_TIME
					")), min(" SCD2_FEED_TIME "))"
					" AS " FIRST_START " FROM %s n GROUP BY %s",
					keys, start, scd2_qualified_name(table->link.archive),
					scd2_same_key_sql(table, "v", "n"), start,
					scd2_splice_expose(splice, SCD2_WORK_TOUCHED), keys);
}

void
scd2_splice_add_history(Scd2Splice *splice, bool touched_only,
						TimestampTz (*position)(const Scd2Splice *,
												TupleTableSlot *))
{
	char *touched = touched_only ? touched_query(splice) : NULL;
	Oid marks = scd2_feed_table(splice->table->link.live);
	Scd2SavedRole saved;
	Store store;

	scd2_enter_role(splice->table->owner, &saved);
	store = live_store(splice);
	read_store(splice, &store, touched, position);
	store = archive_store(splice);
	read_store(splice, &store, touched, position);
	if (OidIsValid(marks))
	{
		store = mark_store(splice, marks);
		read_store(splice, &store, touched, scd2_row_time);
	}
	scd2_leave_role(&saved);

	scd2_load_progress(splice->load, "sorting", -1);
	tuplesort_performsort(splice->sort);
}

TupleTableSlot *
scd2_splice_next(Scd2Splice *splice)
{
	if (!tuplesort_gettupleslot(splice->sort, true, false, splice->sorted,
								NULL))
		return NULL;
	scd2_splice_step(splice, "placing rows");
	slot_getallattrs(splice->sorted);
	return splice->sorted;
}
