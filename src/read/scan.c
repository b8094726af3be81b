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
#include "storage/lmgr.h"
#include "table/destination.h"
#include "util/arguments.h"
#include "util/names.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

/* Return the table's column for a field of its source's row type, or 0. */
static AttrNumber
column_for_field(const Scd2Table *table, Form_pg_attribute field)
{
	AttrNumber attnum;

	if (!scd2_is_carried(&table->settings, field))
		return InvalidAttrNumber;
	attnum = get_attnum(table->relid, NameStr(field->attname));
	if (attnum <= 0 || attnum > table->desc->natts ||
		!scd2_carries_type(TupleDescAttr(table->desc, attnum - 1), field))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("history of table \"%s\" has no column that matches \"%s\"",
				   table->name, NameStr(field->attname)),
			errhint(
				"Read it as NULL::%s, or ask its owner to run scd2_repair().",
				scd2_qualified_name(table->relid)));
	return attnum;
}

Scd2RowType *
scd2_row_type(Scd2Table *table, Oid type)
{
	Scd2RowType *result = palloc0(sizeof(Scd2RowType));
	TupleDesc desc = lookup_rowtype_tupdesc_copy(type, -1);
	bool is_own = get_typ_typrelid(type) == table->relid;

	result->table = table;
	result->desc = desc;
	result->attnums = palloc0(desc->natts * sizeof(AttrNumber));
	result->values = palloc(desc->natts * sizeof(Datum));
	result->nulls = palloc(desc->natts * sizeof(bool));
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(desc, i);

		if (field->attisdropped)
			continue;
		result->attnums[i] = is_own ? field->attnum :
									  column_for_field(table, field);
		if (result->attnums[i] != InvalidAttrNumber)
			result->columns = bms_add_member(result->columns,
											 result->attnums[i]);
	}
	return result;
}

Scd2RowType *
scd2_open_row_type(Oid type)
{
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("type %s is not the row type of a table",
					   format_type_be(type)),
				errhint("Write the first argument as NULL::table_name."));
	return scd2_row_type(scd2_table_open_readable(relid), type);
}

Scd2RowType *
scd2_typed_table_arg(FunctionCallInfo fcinfo, int argno)
{
	return scd2_open_row_type(get_fn_expr_argtype(fcinfo->flinfo, argno));
}

Scd2Table *
scd2_named_table_arg(FunctionCallInfo fcinfo)
{
	Datum tbl = PG_GETARG_DATUM(0);

	scd2_require_arg(fcinfo, 0, "tbl");
	if (get_fn_expr_argtype(fcinfo->flinfo, 0) == TEXTOID)
		tbl = DirectFunctionCall1(text_regclass, tbl);
	return scd2_table_open_readable(DatumGetObjectId(tbl));
}

Scd2Table *
scd2_try_table(Oid relid)
{
	Scd2Table *table;
	char relkind;

	if (!OidIsValid(relid))
		return NULL;
	LockRelationOid(relid, AccessShareLock);
	relkind = get_rel_relkind(relid);
	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE)
		return NULL;

	table = scd2_table_lookup(relid);
	if (table == NULL && OidIsValid(scd2_destination_of(relid)))
		return scd2_try_table(scd2_destination_of(relid));
	if (table == NULL)
		return scd2_sharded_table(relid);
	if (table->link.live != relid || table->damage != NULL)
		return NULL;
	return table;
}

Datum
scd2_row_value(Scd2RowType *type, const TupleTableSlot *row)
{
	for (int i = 0; i < type->desc->natts; i++)
	{
		int column = type->attnums[i] - 1;

		type->nulls[i] = column < 0 || row->tts_isnull[column];
		type->values[i] = type->nulls[i] ? (Datum) 0 : row->tts_values[column];
	}
	return HeapTupleGetDatum(
		heap_form_tuple(type->desc, type->values, type->nulls));
}

ReturnSetInfo *
scd2_begin_result(FunctionCallInfo fcinfo)
{
	InitMaterializedSRF(fcinfo, 0);
	return (ReturnSetInfo *) fcinfo->resultinfo;
}

void
scd2_put_row(ReturnSetInfo *result, Datum *values, bool *nulls)
{
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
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
scd2_with_window(const Scd2Table *table, const Bitmapset *columns)
{
	Bitmapset *result = scd2_column_set(table, scd2_key_columns(table));

	result = bms_add_member(result, table->sys[SCD2_START]);
	result = bms_add_member(result, table->sys[SCD2_END]);
	return bms_add_members(result, columns);
}

List *
scd2_column_names(const Scd2Table *table, const Bitmapset *columns)
{
	List *names = NIL;
	int attnum = -1;

	while ((attnum = bms_next_member(columns, attnum)) >= 0)
		names = lappend(names, scd2_column_name(table, attnum));
	return names;
}

/* Return those of the columns that the current role may not read. */
static Bitmapset *
denied_columns(const Scd2Table *table, const Bitmapset *columns)
{
	Bitmapset *denied = NULL;
	int attnum = -1;

	if (pg_class_aclcheck(table->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return NULL;

	while ((attnum = bms_next_member(columns, attnum)) >= 0)
	{
		if (pg_attribute_aclcheck(table->relid, attnum, GetUserId(),
								  ACL_SELECT) != ACLCHECK_OK)
			denied = bms_add_member(denied, attnum);
	}
	return denied;
}

bool
scd2_may_read_columns(const Scd2Table *table, const Bitmapset *columns)
{
	return denied_columns(table, columns) == NULL;
}

/* The executor checks too, but does not say which columns a reader needs. */
void
scd2_require_columns(const Scd2Table *table, const Bitmapset *columns)
{
	Bitmapset *denied = denied_columns(table, columns);

	if (denied != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", table->name),
				errdetail("This call needs the SELECT privilege on (%s).",
						  scd2_quoted_names(scd2_column_names(table, denied))),
				scd2_is_destination(table) ?
					errhint("The rights to this history are those on %s.",
							scd2_qualified_name(table->relid)) :
					0);
}

/* Return a SELECT of the type's fields from this FROM item. */
static char *
select_from(const Scd2RowType *type, const Bitmapset *columns, const char *from)
{
	List *fields = NIL;

	for (int i = 0; i < type->desc->natts; i++)
	{
		AttrNumber attnum = type->attnums[i];

		fields = lappend(fields,
						 bms_is_member(attnum, columns) ?
							 psprintf("v.%s", quote_identifier(scd2_column_name(
												  type->table, attnum))) :
							 "NULL::pg_catalog.int4");
	}
	return psprintf("SELECT %s FROM %s v", scd2_concat(fields, ", "), from);
}

/* Unlike scd2_history_sql(), this needs no right to the other columns. */
char *
scd2_versions_sql(const Scd2Table *table, const Bitmapset *columns)
{
	char *names = scd2_quoted_names(scd2_column_names(table, columns));

	if (table->sharded)
		return scd2_qualified_name(table->relid);
	return psprintf("(SELECT %s FROM %s UNION ALL SELECT %s FROM %s)", names,
					scd2_live_sql(table), names,
					scd2_qualified_name(table->link.archive));
}

char *
scd2_select_versions(const Scd2RowType *type, const Bitmapset *columns)
{
	return select_from(type, columns, scd2_versions_sql(type->table, columns));
}

char *
scd2_select_active(const Scd2RowType *type, const Bitmapset *columns)
{
	return select_from(type, columns, scd2_live_sql(type->table));
}

char *
scd2_time_test(const Scd2Table *table, Scd2SysColumn column, const char *op,
			   const char *time)
{
	return psprintf("(v.%s OPERATOR(pg_catalog.%s) %s)",
					scd2_sys_sql(table, column), op, time);
}

Scd2SqlOptions
scd2_two_times(TimestampTz first, TimestampTz second)
{
	Scd2SqlOptions options = {0};

	scd2_add_param(&options, TIMESTAMPTZOID, TimestampTzGetDatum(first), false);
	scd2_add_param(&options, TIMESTAMPTZOID, TimestampTzGetDatum(second),
				   false);
	return options;
}
