/*
 * changes.c
 *		scd2_changes: the changes of many tables, in order of time.
 *
 * The tables are scanned one after another into one sort, which keeps to
 * work_mem.  All are read under the calling statement's snapshot, so a
 * transaction is there whole or not at all.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "miscadmin.h"
#include "read/change.h"
#include "read/json.h"
#include "storage/lmgr.h"
#include "table/shards.h"
#include "util/arguments.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

PG_FUNCTION_INFO_V1(scd2_changes);

enum
{
	ARG_SINCE,
	ARG_UNTIL,
	ARG_TABLES,
};

enum
{
	COL_CHANGED_AT,
	COL_TABLE,
	COL_KEY,
	COL_OPERATION,
	COL_OLD_ROW,
	COL_NEW_ROW,
	COL_ACTOR,
	COL_SEQUENCE, /* only in the sort, which it makes stable */
	NUM_COLUMNS,
};

typedef struct Changes
{
	Tuplesortstate *sort;
	TupleTableSlot *row; /* on its way into the sort */
	int64 sequence;

	/* Of the table being scanned. */
	const Scd2Table *table;
	Scd2Period period;
	Scd2Watch watch;
	Scd2JsonShape *key;
	Scd2JsonShape *data;
} Changes;

/* The user's columns, the window, and who opened and closed each version. */
static Bitmapset *
columns_needed(const Scd2Table *table)
{
	Bitmapset *columns = scd2_column_set(table, scd2_user_columns(table));

	if (table->settings.actor)
	{
		columns = bms_add_member(columns, table->sys[SCD2_OPENED_BY]);
		columns = bms_add_member(columns, table->sys[SCD2_CLOSED_BY]);
	}
	return scd2_with_window(table, columns);
}

/* Fetch who made a change.  Return false if that is not known. */
static bool
actor_of(const Scd2Table *table, const Scd2Version *old, const Scd2Version *new,
		 Datum *actor)
{
	AttrNumber attnum =
		table->sys[new != NULL ? SCD2_OPENED_BY : SCD2_CLOSED_BY];

	return table->settings.actor &&
		   scd2_column_value(TupleDescAttr(table->desc, attnum - 1),
							 new != NULL ? new : old, actor);
}

/*
 * A version as jsonb, which serves as one change's new row and the next's old.
 */
static Datum
version_json(const Changes *changes, Scd2Version *version)
{
	if (version == NULL)
		return (Datum) 0;
	if (version->value == (Datum) 0)
	{
		MemoryContext old = MemoryContextSwitchTo(version->context);

		version->value = scd2_json_object(changes->data, version->row);
		MemoryContextSwitchTo(old);
	}
	return version->value;
}

static void
sort_change(TimestampTz at, Scd2Version *old, Scd2Version *new, void *arg)
{
	Changes *changes = arg;
	TupleTableSlot *row = ExecClearTuple(changes->row);
	Datum *values = row->tts_values;
	bool *nulls = row->tts_isnull;

	if (!scd2_in_period(&changes->period, at))
		return;
	values[COL_CHANGED_AT] = TimestampTzGetDatum(at);
	values[COL_TABLE] = ObjectIdGetDatum(changes->table->relid);
	values[COL_KEY] = scd2_json_object(changes->key, (new ? new : old)->row);
	values[COL_OPERATION] = scd2_operation(&changes->watch, old, new);
	values[COL_OLD_ROW] = version_json(changes, old);
	values[COL_NEW_ROW] = version_json(changes, new);
	values[COL_SEQUENCE] = Int64GetDatum(changes->sequence++);
	memset(nulls, false, NUM_COLUMNS * sizeof(bool));
	nulls[COL_OLD_ROW] = old == NULL;
	nulls[COL_NEW_ROW] = new == NULL;
	nulls[COL_ACTOR] = !actor_of(changes->table, old, new, &values[COL_ACTOR]);
	tuplesort_puttupleslot(changes->sort, ExecStoreVirtualTuple(row));
}

static void
visit_neighbors(Scd2Version *earlier, Scd2Version *later, void *arg)
{
	scd2_report_changes(earlier, later, sort_change, arg);
}

/* Put one table's changes into the sort. */
static void
scan_table(Changes *changes, Scd2Table *table, FunctionCallInfo fcinfo)
{
	Bitmapset *columns = columns_needed(table);

	scd2_require_columns(table, columns);
	changes->table = table;
	changes->period = scd2_period_of_changes(table, fcinfo->args[ARG_SINCE],
											 fcinfo->args[ARG_UNTIL]);
	changes->watch = scd2_watch(table, NULL);
	changes->key = scd2_json_shape(table, scd2_key_columns(table));
	changes->data = scd2_json_shape(table, scd2_user_columns(table));
	scd2_scan_versions(table, columns, scd2_has_boundary_sql(table, "$1", "$2"),
					   changes->period.since, changes->period.until,
					   visit_neighbors, changes);
}

/* Lock the tables that the argument lists, and return each once. */
static List *
listed_tables(const List *listed)
{
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, listed)
		relids = list_append_unique_oid(
			relids, scd2_table_open_readable(lfirst_oid(cell))->relid);
	return relids;
}

/* May the role use the table's schema, and read any of its columns? */
static bool
may_read_any(Oid relid)
{
	Oid schema = get_rel_namespace(relid);
	Oid role = GetUserId();

	return OidIsValid(schema) &&
		   object_aclcheck(NamespaceRelationId, schema, role, ACL_USAGE) ==
			   ACLCHECK_OK &&
		   (pg_class_aclcheck(relid, role, ACL_SELECT) == ACLCHECK_OK ||
			pg_attribute_aclcheck_all(relid, role, ACL_SELECT, ACLMASK_ANY) ==
				ACLCHECK_OK);
}

/*
 * Lock and return the tables that the role may read.  A damaged one is an
 * error, since leaving it out would pass for its having no changes.
 */
static List *
readable_tables(void)
{
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, list_concat(scd2_all_links(), scd2_all_shard_links()))
	{
		Oid relid = ((Scd2Link *) lfirst(cell))->live;
		Scd2Table *table;

		if (!may_read_any(relid))
			continue;
		LockRelationOid(relid, AccessShareLock);

		/* It may have been dropped or disabled while we waited. */
		table = get_rel_name(relid) != NULL ? scd2_table_lookup(relid) : NULL;
		if (table == NULL)
			table = scd2_sharded_table(relid);
		if (table == NULL)
			continue;
		scd2_require_sound(table);
		if (scd2_may_read_columns(table, columns_needed(table)))
			relids = lappend_oid(relids, table->relid);
	}
	list_sort(relids, list_oid_cmp);
	list_deduplicate_oid(relids);
	return relids;
}

/* Start a sort of rows that have the result's columns and a sequence number. */
static void
begin_sort(Changes *changes, TupleDesc result)
{
	TupleDesc desc = CreateTemplateTupleDesc(NUM_COLUMNS);
	AttrNumber keys[] = {COL_CHANGED_AT + 1, COL_SEQUENCE + 1};
	Oid operators[] = {
		lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_LT_OPR)->lt_opr,
		Int8LessOperator};
	Oid collations[lengthof(keys)] = {InvalidOid};
	bool nulls_first[lengthof(keys)] = {false};

	for (AttrNumber attnum = 1; attnum < NUM_COLUMNS; attnum++)
		TupleDescCopyEntry(desc, attnum, result, attnum);
	TupleDescInitEntry(desc, NUM_COLUMNS, NULL, INT8OID, -1, 0);
	changes->row = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	changes->sort = tuplesort_begin_heap(desc, lengthof(keys), keys, operators,
										 collations, nulls_first, work_mem,
										 NULL, TUPLESORT_NONE);
}

static void
return_sorted(Changes *changes, ReturnSetInfo *result)
{
	TupleTableSlot *row =
		MakeSingleTupleTableSlot(changes->row->tts_tupleDescriptor,
								 &TTSOpsMinimalTuple);

	tuplesort_performsort(changes->sort);
	while (tuplesort_gettupleslot(changes->sort, true, false, row, NULL))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(row);
		scd2_put_row(result, row->tts_values, row->tts_isnull);
	}
	tuplesort_end(changes->sort);
}

/* scd2_changes(since, until, tables) -> (changed_at, tbl, key, ...) */
Datum
scd2_changes(PG_FUNCTION_ARGS)
{
	List *relids = PG_ARGISNULL(ARG_TABLES) ?
					   readable_tables() :
					   listed_tables(scd2_tables_arg(fcinfo, ARG_TABLES));
	ReturnSetInfo *result = scd2_begin_result(fcinfo);
	MemoryContext per_table = AllocSetContextCreate(CurrentMemoryContext,
													"scd2 changes",
													ALLOCSET_DEFAULT_SIZES);
	Changes changes = {0};
	ListCell *cell;

	begin_sort(&changes, result->setDesc);
	foreach(cell, relids)
	{
		MemoryContext old = MemoryContextSwitchTo(per_table);

		scan_table(&changes, scd2_table_open_readable(lfirst_oid(cell)),
				   fcinfo);
		MemoryContextSwitchTo(old);
		MemoryContextReset(per_table);
	}
	return_sorted(&changes, result);
	return (Datum) 0;
}
