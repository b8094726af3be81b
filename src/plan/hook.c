/*
 * hook.c
 *		The planner's and the executor's hooks.
 *
 * Every statement of a connection passes through these, so each hands over to
 * another file only after a cheap test.  They also run where the extension is
 * not installed, and may be put in place in the middle of a statement.
 */
#include "postgres.h"

#include "compat.h"
#include "executor/executor.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "plan/active_rows.h"
#include "plan/hook.h"
#include "plan/loader.h"
#include "plan/parallel.h"
#include "plan/row_type.h"

static planner_hook_type next_planner;
static get_relation_info_hook_type next_relation_info;
static ExecutorRun_hook_type next_executor_run;

static PlannedStmt *
on_plan(Query *query, const char *text, int options, ParamListInfo params)
{
	scd2_lock_row_types(query);
	scd2_plan_targets_alone(query);
	return next_planner(query, text, options, params);
}

static void
on_relation_info(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	if (next_relation_info != NULL)
		next_relation_info(root, relid, inhparent, rel);
	scd2_hide_archive_from_writes(root, relid, rel);
}

static void
on_executor_run(QueryDesc *desc, ScanDirection direction,
				uint64 count SCD2_MORE_RUN_PARAMETERS)
{
	PlannedStmt *plan = desc->plannedstmt;

	if (plan->parallelModeNeeded && plan->invalItems != NIL &&
		scd2_must_run_alone(plan))
	{
		/* Change a copy, since the plan may be a cached one. */
		desc->plannedstmt = MemoryContextAlloc(GetMemoryChunkContext(desc),
											   sizeof(PlannedStmt));
		*desc->plannedstmt = *plan;
		desc->plannedstmt->parallelModeNeeded = false;
	}
	next_executor_run(desc, direction, count SCD2_MORE_RUN_ARGUMENTS);
}

void
scd2_plan_init(void)
{
	next_planner = planner_hook ? planner_hook : standard_planner;
	planner_hook = on_plan;
	next_relation_info = get_relation_info_hook;
	get_relation_info_hook = on_relation_info;
	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook :
										   standard_ExecutorRun;
	ExecutorRun_hook = on_executor_run;

	scd2_loader_init();
}
