/*
 * old_dump.c
 *		Restoring the load log from a dump that release 1.0.0 made.
 *
 * Such a dump copies the log into scd2_audit_dump, in the extension's schema.
 * An ordinary table there would be taken for the application's by migration
 * tools, which try to drop it.  A view would lose the rows if the restore
 * switches triggers off.  So it is a foreign table, whose wrapper passes each
 * row on to today's dump table, with the caller's rights.
 */
#include "postgres.h"

#include "foreign/fdwapi.h"
#include "optimizer/paths.h"
#include "util/sql.h"
#include "utils/rel.h"

/* The table reads as empty, so no scan is ever planned. */
static void
plan_no_rows(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	mark_dummy_rel(rel);
}

static TupleTableSlot *
pass_on(EState *estate, ResultRelInfo *target, TupleTableSlot *row,
		TupleTableSlot *planned)
{
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT};

	scd2_add_param(&options, RelationGetForm(target->ri_RelationDesc)->reltype,
				   ExecFetchSlotHeapTupleDatum(row), false);
	scd2_execute(&options,
				 "INSERT INTO scd2_private.scd2_audit_dump SELECT ($1).*");
	return row;
}

PG_FUNCTION_INFO_V1(scd2_old_dump_handler);

Datum
scd2_old_dump_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = plan_no_rows;
	routine->ExecForeignInsert = pass_on;
	PG_RETURN_POINTER(routine);
}
