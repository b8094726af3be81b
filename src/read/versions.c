/*
 * versions.c
 *		The version scan: each key's versions, in order of time.
 *
 * One query sorts them, and two are in memory at a time.  Values are copied as
 * they come, so a TOASTed one is fetched only if a reader looks at it.
 */
#include "postgres.h"

#include "read/versions.h"
#include "table/row.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

char *
scd2_version_query(const Scd2Table *table, const Bitmapset *columns,
				   const List *extra, const char *condition, const List *order)
{
	char *names = scd2_columns_sql("v", scd2_column_names(table, columns));

	return psprintf("SELECT %s FROM %s v WHERE %s ORDER BY %s, v.%s",
					scd2_concat(lcons(names, list_copy(extra)), ", "),
					scd2_versions_sql(table, columns), condition,
					order != NIL ? scd2_concat(order, ", ") :
								   scd2_key_sql(table, "v"),
					scd2_sys_sql(table, SCD2_START));
}

char *
scd2_overlaps_sql(const Scd2Table *table)
{
	return psprintf("%s AND %s", scd2_time_test(table, SCD2_END, ">", "$1"),
					scd2_time_test(table, SCD2_START, "<", "$2"));
}

Scd2VersionScan *
scd2_begin_versions(Scd2Table *table, const Bitmapset *columns,
					Scd2NeighborCallback callback, void *arg)
{
	Scd2VersionScan *scan = palloc0(sizeof(Scd2VersionScan));
	TupleDesc desc = CreateTupleDescCopy(table->desc);
	int attnum = -1;

	scan->table = table;
	scan->callback = callback;
	scan->arg = arg;
	scan->attrs = palloc(bms_num_members(columns) * sizeof(Form_pg_attribute));
	while ((attnum = bms_next_member(columns, attnum)) >= 0)
		scan->attrs[scan->ncolumns++] = TupleDescAttr(desc, attnum - 1);

	for (size_t i = 0; i < lengthof(scan->versions); i++)
	{
		Scd2Version *version = &scan->versions[i];

		version->row = ExecStoreAllNullTuple(
			MakeSingleTupleTableSlot(desc, &TTSOpsVirtual));
		version->context = AllocSetContextCreate(CurrentMemoryContext,
												 "scd2 version",
												 ALLOCSET_DEFAULT_SIZES);
	}
	return scan;
}

static inline TimestampTz
row_time(const Scd2Table *table, const TupleTableSlot *row,
		 Scd2SysColumn column)
{
	return DatumGetTimestampTz(row->tts_values[table->sys[column] - 1]);
}

Scd2Version *
scd2_keep_version(Scd2VersionScan *scan, TupleTableSlot *row)
{
	Scd2Version *version = &scan->versions[scan->last == &scan->versions[0]];
	TupleTableSlot *kept = version->row;
	MemoryContext old = MemoryContextSwitchTo(version->context);

	MemoryContextReset(version->context);
	for (int i = 0; i < scan->ncolumns; i++)
	{
		Form_pg_attribute attr = scan->attrs[i];
		Datum value = row->tts_values[i];

		if (!attr->attbyval && !row->tts_isnull[i])
			value = datumCopy(value, false, attr->attlen);
		kept->tts_values[attr->attnum - 1] = value;
		kept->tts_isnull[attr->attnum - 1] = row->tts_isnull[i];
	}
	MemoryContextSwitchTo(old);

	version->start = row_time(scan->table, kept, SCD2_START);
	version->end = row_time(scan->table, kept, SCD2_END);
	version->flag = !scan->flagged ||
					(!row->tts_isnull[scan->ncolumns] &&
					 DatumGetBool(row->tts_values[scan->ncolumns]));
	version->value = (Datum) 0;
	return version;
}

void
scd2_add_version(TupleTableSlot *row, void *arg)
{
	Scd2VersionScan *scan = arg;
	Scd2Version *version = scd2_keep_version(scan, row);

	if (scan->last != NULL &&
		!scd2_same_key(scan->table, scan->last->row, version->row))
		scd2_end_versions(scan);
	scan->callback(scan->last, version, scan->arg);
	scan->last = version;
}

void
scd2_end_versions(Scd2VersionScan *scan)
{
	if (scan->last != NULL)
		scan->callback(scan->last, NULL, scan->arg);
	scan->last = NULL;
}

void
scd2_scan_versions(Scd2Table *table, const Bitmapset *columns,
				   const char *condition, TimestampTz first, TimestampTz second,
				   Scd2NeighborCallback callback, void *arg)
{
	Scd2VersionScan *scan = scd2_begin_versions(table, columns, callback, arg);
	Scd2SqlOptions options = scd2_two_times(first, second);

	scd2_execute_each(&options,
					  scd2_version_query(table, columns, NIL, condition, NIL),
					  scd2_add_version, scan);
	scd2_end_versions(scan);
}

Datum
scd2_version_value(Scd2RowType *type, Scd2Version *version)
{
	if (version->value == (Datum) 0)
	{
		MemoryContext old = MemoryContextSwitchTo(version->context);

		version->value = scd2_row_value(type, version->row);
		MemoryContextSwitchTo(old);
	}
	return version->value;
}
