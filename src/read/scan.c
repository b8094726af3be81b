/*
 * scan.c
 *		What all readers share: finding the table, and reading its versions.
 *
 * Both heaps are read by one SQL query, as the calling role and with the
 * calling statement's snapshot.  Grants and row security therefore apply with
 * no help from us, and a version on its way to the archive is seen exactly
 * once.  Nothing is written and no lock is above AccessShareLock, so readers
 * work on a standby and in a parallel worker.
 *
 * Rows are handed on one at a time, and results go to a tuplestore, so memory
 * is bounded by work_mem.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "read/scan.h"
#include "util/names.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

Scd2Table *
scd2_typed_table_arg(FunctionCallInfo fcinfo)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("type %s is not the row type of a table",
					   format_type_be(type)),
				errhint("Write the first argument as NULL::table_name."));
	return scd2_table_open(relid, AccessShareLock);
}

Scd2Table *
scd2_named_table_arg(FunctionCallInfo fcinfo)
{
	Datum tbl = PG_GETARG_DATUM(0);

	scd2_require_arg(fcinfo, 0, "tbl");
	if (get_fn_expr_argtype(fcinfo->flinfo, 0) == TEXTOID)
		tbl = DirectFunctionCall1(text_regclass, tbl);
	return scd2_table_open(DatumGetObjectId(tbl), AccessShareLock);
}

ReturnSetInfo *
scd2_begin_result(FunctionCallInfo fcinfo)
{
	InitMaterializedSRF(fcinfo, 0);
	return (ReturnSetInfo *) fcinfo->resultinfo;
}

Bitmapset *
scd2_column_set(const Scd2Table *table, const List *names)
{
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach(cell, names)
		columns = bms_add_member(columns,
								 get_attnum(table->relid, lfirst(cell)));
	return columns;
}

Bitmapset *
scd2_every_column(const Scd2Table *table)
{
	return scd2_column_set(table, scd2_all_columns(table));
}

Bitmapset *
scd2_window_columns(const Scd2Table *table)
{
	Bitmapset *columns = scd2_column_set(table, scd2_key_columns(table));

	columns = bms_add_member(columns, table->sys[SCD2_START]);
	return bms_add_member(columns, table->sys[SCD2_END]);
}

static List *
column_names(const Scd2Table *table, const Bitmapset *columns)
{
	List *names = NIL;
	int attnum = -1;

	while ((attnum = bms_next_member(columns, attnum)) >= 0)
		names = lappend(names, scd2_column_name(table, attnum));
	return names;
}

/* The executor checks too, but does not say which columns a reader needs. */
void
scd2_require_columns(const Scd2Table *table, const Bitmapset *columns)
{
	Bitmapset *denied = NULL;
	int attnum = -1;

	if (pg_class_aclcheck(table->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return;

	while ((attnum = bms_next_member(columns, attnum)) >= 0)
	{
		if (pg_attribute_aclcheck(table->relid, attnum, GetUserId(),
								  ACL_SELECT) != ACLCHECK_OK)
			denied = bms_add_member(denied, attnum);
	}
	if (!bms_is_empty(denied))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", table->name),
				errdetail("This call needs the SELECT privilege on (%s).",
						  scd2_quoted_names(column_names(table, denied))));
}

static char *
select_from(const Scd2Table *table, const Bitmapset *columns,
			const char *source)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		appendStringInfoString(&sql, attnum == 1 ? "SELECT " : ", ");
		if (bms_is_member(attnum, columns))
			appendStringInfo(&sql, "v.%s",
							 quote_identifier(scd2_column_name(table, attnum)));
		else if (TupleDescAttr(table->desc, attnum - 1)->attisdropped)
			appendStringInfoString(&sql, "NULL::pg_catalog.int4");
		else /* of the column's type, yet not checked against its domain */
			appendStringInfo(&sql, "(NULL::%s).%s",
							 scd2_qualified_name(table->relid),
							 quote_identifier(scd2_column_name(table, attnum)));
	}
	appendStringInfo(&sql, " FROM %s v", source);
	return sql.data;
}

/* Unlike scd2_history_sql(), this needs no right to the other columns. */
char *
scd2_versions_sql(const Scd2Table *table, const Bitmapset *columns)
{
	char *names = scd2_quoted_names(column_names(table, columns));

	return psprintf("(SELECT %s FROM %s UNION ALL SELECT %s FROM %s)", names,
					scd2_live_sql(table), names,
					scd2_qualified_name(table->link.archive));
}

char *
scd2_select_versions(const Scd2Table *table, const Bitmapset *columns)
{
	return select_from(table, columns, scd2_versions_sql(table, columns));
}

char *
scd2_select_active(const Scd2Table *table, const Bitmapset *columns)
{
	return select_from(table, columns, scd2_live_sql(table));
}

char *
scd2_time_test(const Scd2Table *table, Scd2SysColumn column, const char *op,
			   const char *time)
{
	return psprintf("(v.%s OPERATOR(pg_catalog.%s) %s)",
					scd2_sys_sql(table, column), op, time);
}

void
scd2_scan(const char *sql, const NullableDatum *times, int ntimes,
		  Scd2RowCallback callback, void *arg)
{
	Scd2SqlOptions options = {0};

	for (int i = 0; i < ntimes; i++)
		scd2_add_param(&options, TIMESTAMPTZOID, times[i].value,
					   times[i].isnull);
	scd2_execute_each(&options, sql, callback, arg);
}

void
scd2_scan_period(const char *sql, TimestampTz first, TimestampTz second,
				 Scd2RowCallback callback, void *arg)
{
	NullableDatum times[] = {{TimestampTzGetDatum(first)},
							 {TimestampTzGetDatum(second)}};

	scd2_scan(sql, times, lengthof(times), callback, arg);
}

TupleDesc
scd2_row_type(const Scd2Table *table)
{
	return lookup_rowtype_tupdesc_copy(get_rel_type_id(table->relid), -1);
}

Datum
scd2_row_value(TupleDesc type, TupleTableSlot *row)
{
	return HeapTupleGetDatum(
		heap_form_tuple(type, row->tts_values, row->tts_isnull));
}
