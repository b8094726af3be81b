/*
 * maintain.c
 *		scd2_maintain(): pruning and reordering each of the caller's tables.
 *
 * It commits as it goes, so after each commit a table is locked and looked up
 * again, and is passed over if it has gone.
 */
#include "postgres.h"

#include "admin/prune.h"
#include "admin/reorder.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "table/table.h"
#include "tcop/utility.h"
#include "util/arguments.h"
#include "util/sql.h"
#include "utils/acl.h"
#include "utils/memutils.h"

/* The OID of the table given, or those of all that the current role owns. */
static List *
tables_to_maintain(FunctionCallInfo fcinfo)
{
	List *relids = NIL;
	ListCell *cell;

	if (!PG_ARGISNULL(0))
		return list_make1_oid(
			scd2_table_open_owned(PG_GETARG_OID(0), AccessShareLock)->relid);

	foreach(cell, scd2_all_links())
	{
		Oid relid = ((Scd2Link *) lfirst(cell))->live;

		if (scd2_relation_owner(relid) != InvalidOid &&
			has_privs_of_role(GetUserId(), scd2_relation_owner(relid)))
			relids = lappend_oid(relids, relid);
	}
	list_sort(relids, list_oid_cmp);
	list_deduplicate_oid(relids);
	return relids;
}

PG_FUNCTION_INFO_V1(scd2_maintain);

/* CALL scd2_maintain(tbl, batch_size) */
Datum
scd2_maintain(PG_FUNCTION_ARGS)
{
	CallContext *call = (CallContext *) fcinfo->context;
	MemoryContext per_table;
	List *relids;
	ListCell *cell;

	scd2_require_arg(fcinfo, 1, "batch_size");
	if (PG_GETARG_INT32(1) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("batch_size must be at least 1"));
	if (call == NULL || !IsA(call, CallContext) || call->atomic)
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("scd2_maintain() cannot run inside a transaction block"),
				errdetail("It commits as it goes."),
				errhint("Send the CALL by itself, or use scd2_prune()."));
	PreventCommandIfReadOnly("scd2_maintain()");

	scd2_procedure_begin();
	relids = tables_to_maintain(fcinfo);
	per_table = AllocSetContextCreate(CurrentMemoryContext, "scd2 maintain",
									  ALLOCSET_DEFAULT_SIZES);
	foreach(cell, relids)
	{
		MemoryContext old = MemoryContextSwitchTo(per_table);

		if (scd2_apply_retention(lfirst_oid(cell), PG_GETARG_INT32(1)))
			scd2_reorder(lfirst_oid(cell), PG_GETARG_INT32(1));
		scd2_procedure_commit();
		MemoryContextSwitchTo(old);
		MemoryContextReset(per_table);
	}
	scd2_procedure_end();
	PG_RETURN_VOID();
}
