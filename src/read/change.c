/*
 * change.c
 *		Walking each key's versions in pairs, and saying how two differ.
 *
 * Two versions are in memory at a time.
 *
 * Only a column whose changes make versions is ever reported.  An omitted one
 * is NULL in closed versions.  An ignored one holds whatever it was last set
 * to, at an unknown time, and in the active row may be set again.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "read/change.h"
#include "util/names.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

typedef struct PairScan
{
	Scd2Table *table;
	TupleDesc type;
	Scd2PairCallback callback;
	void *arg;

	/* The two places are used in turn. */
	Scd2Version versions[2];
	MemoryContext contexts[2];
	int turn;
	const Scd2Version *previous;
} PairScan;

static const Scd2Version *
keep_version(PairScan *scan, TupleTableSlot *row)
{
	Scd2Version *version = &scan->versions[scan->turn];
	MemoryContext context = scan->contexts[scan->turn];
	MemoryContext old;

	MemoryContextReset(context);
	old = MemoryContextSwitchTo(context);
	version->value = scd2_row_value(scan->type, row);
	ExecStoreHeapTupleDatum(version->value, version->row);
	MemoryContextSwitchTo(old);

	version->start = scd2_row_time(scan->table, row, SCD2_START);
	version->end = scd2_row_time(scan->table, row, SCD2_END);
	scan->turn = !scan->turn;
	return version;
}

static void
next_version(TupleTableSlot *row, void *arg)
{
	PairScan *scan = arg;
	const Scd2Version *previous = scan->previous;
	const Scd2Version *version = keep_version(scan, row);

	if (previous != NULL &&
		!scd2_same_key(scan->table, previous->row, version->row))
	{
		scan->callback(previous, NULL, scan->arg);
		previous = NULL;
	}
	scan->callback(previous, version, scan->arg);
	scan->previous = version;
}

/* The order of the archive's primary key. */
static char *
ordered_query(const Scd2Table *table, const Bitmapset *columns,
			  const char *condition)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s WHERE %s ORDER BY ",
					 scd2_select_versions(table, columns), condition);
	for (int i = 0; i < table->nkeys; i++)
		appendStringInfo(&sql, "%d, ", table->keys[i].attnum);
	appendStringInfo(&sql, "%d", table->sys[SCD2_START]);
	return sql.data;
}

void
scd2_scan_pairs(Scd2Table *table, const Bitmapset *columns,
				const char *condition, TimestampTz first, TimestampTz second,
				Scd2PairCallback callback, void *arg)
{
	PairScan scan = {table, scd2_row_type(table), callback, arg};

	for (int i = 0; i < 2; i++)
	{
		scan.versions[i].row = MakeSingleTupleTableSlot(scan.type,
														&TTSOpsVirtual);
		scan.contexts[i] = AllocSetContextCreate(CurrentMemoryContext,
												 "scd2 version",
												 ALLOCSET_DEFAULT_SIZES);
	}

	scd2_scan_period(ordered_query(table, columns, condition), first, second,
					 next_version, &scan);
	if (scan.previous != NULL)
		callback(scan.previous, NULL, arg);

	for (int i = 0; i < 2; i++)
	{
		ExecDropSingleTupleTableSlot(scan.versions[i].row);
		MemoryContextDelete(scan.contexts[i]);
	}
}

/* A generated column is not compared, but it changes with those that are. */
static bool
follows_tracked(const Scd2Table *table, Form_pg_attribute attr)
{
	const Scd2Settings *settings = &table->settings;

	return attr->attgenerated && !settings->soft_delete &&
		   settings->track == NIL && !table->omitted[attr->attnum - 1] &&
		   !scd2_has_name(settings->ignore, NameStr(attr->attname));
}

Bitmapset *
scd2_tracked_columns(const Scd2Table *table)
{
	Bitmapset *columns = scd2_column_set(table, scd2_key_columns(table));

	for (int i = 0; i < table->ncompared; i++)
		columns = bms_add_member(columns, table->compared[i]);
	for (int i = 0; i < table->desc->natts; i++)
	{
		if (follows_tracked(table, TupleDescAttr(table->desc, i)))
			columns = bms_add_member(columns, i + 1);
	}
	return bms_int_members(columns,
						   scd2_column_set(table, scd2_user_columns(table)));
}

Scd2Watch
scd2_watch(const Scd2Table *table, const Bitmapset *columns)
{
	int count = bms_num_members(columns);
	Scd2Watch watch = {.attrs = palloc(count * sizeof(Form_pg_attribute)),
					   .names = palloc(count * sizeof(Datum)),
					   .insert = CStringGetTextDatum("insert"),
					   .update = CStringGetTextDatum("update"),
					   .delete = CStringGetTextDatum("delete"),
					   .changed = palloc0(count * sizeof(bool)),
					   .changed_names = construct_empty_array(TEXTOID),
					   .context = CurrentMemoryContext};
	int attnum = -1;

	while ((attnum = bms_next_member(columns, attnum)) >= 0)
	{
		watch.attrs[watch.ncolumns] = TupleDescAttr(table->desc, attnum - 1);
		watch.names[watch.ncolumns++] =
			CStringGetTextDatum(scd2_column_name(table, attnum));
	}
	return watch;
}

Datum
scd2_operation(const Scd2Watch *watch, const Scd2Version *old,
			   const Scd2Version *new)
{
	if (old == NULL)
		return watch->insert;
	return new == NULL ? watch->delete : watch->update;
}

static void
list_changed_names(Scd2Watch *watch)
{
	Datum *names = palloc(watch->ncolumns * sizeof(Datum));
	int count = 0;
	MemoryContext old;

	for (int i = 0; i < watch->ncolumns; i++)
	{
		if (watch->changed[i])
			names[count++] = watch->names[i];
	}

	pfree(watch->changed_names);
	old = MemoryContextSwitchTo(watch->context);
	watch->changed_names = construct_array(names, count, TEXTOID, -1, false,
										   TYPALIGN_INT);
	MemoryContextSwitchTo(old);
}

int
scd2_describe_change(Scd2Watch *watch, const Scd2Version *old,
					 const Scd2Version *new, Datum *values, bool *nulls)
{
	bool as_before = true;
	int count = 0;

	for (int i = 0; i < watch->ncolumns; i++)
	{
		bool changed = scd2_column_changed(watch->attrs[i], old, new);

		as_before &= changed == watch->changed[i];
		watch->changed[i] = changed;
		count += changed;
	}
	if (!as_before)
		list_changed_names(watch);

	values[0] = scd2_operation(watch, old, new);
	values[1] = PointerGetDatum(watch->changed_names);
	values[2] = old == NULL ? (Datum) 0 : old->value;
	values[3] = new == NULL ? (Datum) 0 : new->value;
	nulls[0] = nulls[1] = false;
	nulls[2] = old == NULL;
	nulls[3] = new == NULL;
	return count;
}
