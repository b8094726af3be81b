/*
 * loader.c
 *		Having the planner load the library.
 *
 * The planner's hooks must be in place for a connection's first write to an
 * inline table, yet nobody has to preload the library.  The predicate of the
 * archive's BRIN index calls scd2_loaded(), and the planner folds that call
 * just before it runs get_relation_info_hook for the archive.
 *
 * The planner passes over an index that is invalid, or that is newer than an
 * open transaction and has indcheckxmin set.  src/ddl keeps a valid index on
 * the archive, and this file keeps the flag off it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_index.h"
#include "compat.h"
#include "plan/loader.h"
#include "table/recognize.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(scd2_loaded);

/* What has happened in this transaction. */
static bool predicate_folded = false;
static bool index_changed = false;

/* scd2_loaded() -> true */
Datum
scd2_loaded(PG_FUNCTION_ARGS)
{
	predicate_folded = true;
	PG_RETURN_BOOL(true);
}

static void
note_index_change(Datum arg, int cacheid, uint32 hashvalue)
{
	index_changed = true;
}

/*
 * Clear indcheckxmin on the archives' BRIN indexes that this transaction built.
 *
 * The flag guards an old snapshot against a HOT chain whose members differ in
 * the indexed columns.  BRIN gives no such promise anyway: it leaves the old
 * members out whenever it summarizes a range.
 */
static void
clear_checkxmin(void)
{
	Relation catalog = table_open(IndexRelationId, RowExclusiveLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_index_indcheckxmin, BTEqualStrategyNumber,
				F_BOOLEQ, BoolGetDatum(true));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		if (!TransactionIdIsCurrentTransactionId(
				HeapTupleHeaderGetXmin(tuple->t_data)) ||
			!scd2_has_loader_predicate(tuple))
			continue;
		tuple = heap_copytuple(tuple);
		((Form_pg_index) GETSTRUCT(tuple))->indcheckxmin = false;
		CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	}
	systable_endscan(scan);
	table_close(catalog, RowExclusiveLock);
}

/*
 * Look for the flag before a commit, if the transaction may have set it.
 *
 * Many commands build indexes, and some fire no event trigger.  But making one
 * of ours folds its predicate, and so does rebuilding it in a connection that
 * has not used it yet.  Rebuilding a valid index sets the flag only under
 * old_snapshot_threshold.
 */
static void
before_commit(XactEvent event, void *arg)
{
	if ((event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) &&
		(predicate_folded || scd2_limits_snapshot_age()) &&
		TransactionIdIsValid(GetTopTransactionIdIfAny()))
	{
		CommandCounterIncrement();
		if (index_changed)
		{
			PushActiveSnapshot(GetLatestSnapshot());
			clear_checkxmin();
			PopActiveSnapshot();
		}
	}
	predicate_folded = index_changed = false;
}

void
scd2_loader_init(void)
{
	CacheRegisterSyscacheCallback(INDEXRELID, note_index_change, (Datum) 0);
	RegisterXactCallback(before_commit, NULL);

	/* The plans that the connection has kept were made without the hooks. */
	ResetPlanCache();
}
