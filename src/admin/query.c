/*
 * query.c
 *		What the operator's functions share in building and running queries.
 *
 * Queries run as the current role, under the calling statement's snapshot.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "executor/tstoreReceiver.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "admin/query.h"
#include "compat.h"
#include "util/names.h"

void
scd2_return_rows(FunctionCallInfo fcinfo, const char *sql)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	SPIExecuteOptions options = {.read_only = true};

	options.dest = CreateDestReceiver(DestTuplestore);
	SetTuplestoreDestReceiverParams(
		options.dest, result->setResult, CurrentMemoryContext, false,
		result->setDesc, "query does not match the function's result type");

	SPI_connect();
	if (SPI_execute_extended(sql, &options) < 0)
		elog(ERROR, "could not execute \"%s\"", sql);
	SPI_finish();
	options.dest->rDestroy(options.dest);
}

bool
scd2_may_read_all(Oid relid)
{
	if (object_ownercheck(RelationRelationId, relid, GetUserId()))
		return true;
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

void
scd2_require_read_all(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	if (!scd2_may_read_all(relid))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", name),
				errdetail("This needs the right to read every row and "
						  "column."));
}

void
scd2_lock_past(const Scd2Table *table, LOCKMODE lockmode)
{
	LockDatabaseObject(RelationRelationId, table->link.archive, 0, lockmode);
}

char *
scd2_archive_sql(const Scd2Table *table)
{
	return psprintf("ONLY %s", scd2_qualified_name(table->link.archive));
}

char *
scd2_join(const List *parts, const char *separator)
{
	StringInfoData joined;
	ListCell *cell;

	initStringInfo(&joined);
	foreach(cell, parts)
	{
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(&joined, separator);
		appendStringInfoString(&joined, lfirst(cell));
	}
	return joined.data;
}

char *
scd2_columns_sql(const char *alias, const List *names)
{
	List *parts = NIL;
	ListCell *cell;

	foreach(cell, names)
		parts = lappend(parts, psprintf("%s.%s", alias,
										quote_identifier(lfirst(cell))));
	return scd2_join(parts, ", ");
}

char *
scd2_differ_sql(const char *left_alias, const char *right_alias,
				const List *names)
{
	return psprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
					scd2_columns_sql(left_alias, names),
					scd2_columns_sql(right_alias, names));
}

char *
scd2_key_json_sql(const Scd2Table *table, const char *alias)
{
	List *parts = NIL;
	ListCell *cell;

	foreach(cell, scd2_key_columns(table))
		parts = lappend(parts,
						psprintf("%s, %s.%s", quote_literal_cstr(lfirst(cell)),
								 alias, quote_identifier(lfirst(cell))));
	return psprintf("pg_catalog.jsonb_build_object(%s)",
					scd2_join(parts, ", "));
}

Form_pg_attribute
scd2_live_column(const Scd2Table *table, const char *name)
{
	return TupleDescAttr(table->desc, get_attnum(table->relid, name) - 1);
}
