/*
 * parallel.c
 *		Keeping row policies that are not parallel safe out of parallel mode.
 *
 * The readers and each table's <t>_as_of are labelled PARALLEL SAFE, and the
 * planner trusts the labels before it has seen what they read.  Yet a table's
 * row policy may call anything.  So a parallel plan that calls a reader is
 * checked as it starts to run, and runs without workers if need be.
 *
 * A plan lists the functions that it calls or has inlined, but only by their
 * hash values.  The check therefore goes from the policies to the functions.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_policy.h"
#include "compat.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "plan/parallel.h"
#include "plan/support.h"
#include "table/settings.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

/* Does the plan call a function of this name in this schema? */
static bool
plan_calls(const PlannedStmt *plan, Oid schema, const char *name)
{
	CatCList *procs = SearchSysCacheList1(PROCNAMEARGSNSP,
										  CStringGetDatum(name));
	bool found = false;

	for (int i = 0; i < procs->n_members; i++)
	{
		Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(&procs->members[i]->tuple);
		uint32 hash = GetSysCacheHashValue1(PROCOID,
											ObjectIdGetDatum(proc->oid));
		ListCell *cell;

		foreach(cell, plan->invalItems)
		{
			const PlanInvalItem *item = lfirst(cell);

			found |= proc->pronamespace == schema && item->cacheId == PROCOID &&
					 item->hashValue == hash;
		}
	}
	ReleaseSysCacheList(procs);
	return found;
}

/* Does it call one of the extension's readers, which may read any table? */
static bool
calls_any_reader(const PlannedStmt *plan)
{
	for (const char *const *name = scd2_reader_names; *name != NULL; name++)
	{
		if (plan_calls(plan, scd2_extension_schema(), *name))
			return true;
	}
	return false;
}

static bool
calls_own_as_of(const PlannedStmt *plan, Oid relid)
{
	char *name = get_rel_name(relid);

	return name != NULL &&
		   plan_calls(plan, get_rel_namespace(relid),
					  scd2_derived_name(name, SCD2_AS_OF_SUFFIX));
}

/* Is a row of pg_policy for a condition that may run in a worker? */
static bool
is_parallel_safe_policy(HeapTuple tuple, TupleDesc desc)
{
	bool isnull;
	Datum stored = heap_getattr(tuple, Anum_pg_policy_polqual, desc, &isnull);
	Query *query = makeNode(Query);

	if (!isnull)
		query->havingQual = stringToNode(TextDatumGetCString(stored));
	return max_parallel_hazard(query) == PROPARALLEL_SAFE;
}

bool
scd2_must_run_alone(const PlannedStmt *plan)
{
	bool reads_any = calls_any_reader(plan);
	Relation catalog = table_open(PolicyRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0,
										  NULL);
	bool found = false;
	HeapTuple tuple;

	while (!found && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Oid relid = ((Form_pg_policy) GETSTRUCT(tuple))->polrelid;
		Scd2Link link;

		found = (reads_any || calls_own_as_of(plan, relid)) &&
				check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED &&
				scd2_link_of_table(relid, &link) &&
				!is_parallel_safe_policy(tuple, RelationGetDescr(catalog));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}
