/*
 * hook.c
 *		The planner's and the executor's hooks.
 *
 * Every statement of a connection passes through these, so each hands over to
 * another file only after a cheap test.  They also run where the extension is
 * not installed, and may be put in place in the middle of a statement.
 *
 * scd2's own statements do not travel, but a user's function that they call
 * does, since its plans may be used again elsewhere.  So the flag that tells
 * them apart is cleared while a travelling connection plans or runs one.
 */
#include "postgres.h"

#include "compat.h"
#include "executor/executor.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "plan/active_rows.h"
#include "plan/end_index.h"
#include "plan/hook.h"
#include "plan/loader.h"
#include "plan/parallel.h"
#include "plan/range_join.h"
#include "plan/range_path.h"
#include "plan/row_type.h"
#include "plan/shard_errors.h"
#include "plan/stream.h"
#include "plan/travel/check.h"
#include "plan/travel/past.h"
#include "plan/travel/rewrite.h"
#include "plan/travel/setting.h"
#include "plan/travel/utility.h"
#include "tcop/utility.h"
#include "util/sql.h"

static planner_hook_type next_planner;
static get_relation_info_hook_type next_relation_info;
static get_relation_stats_hook_type next_statistics;
static set_rel_pathlist_hook_type next_pathlist;
static set_join_pathlist_hook_type next_join_pathlist;
static ExecutorStart_hook_type next_executor_start;
static ExecutorRun_hook_type next_executor_run;
static ProcessUtility_hook_type next_utility;

static PlannedStmt *
plan_travelling(Query *query, const char *text, int options,
				ParamListInfo params)
{
	PlannerGlobal glob = {.type = T_PlannerGlobal, .boundParams = params};
	bool own = scd2_in_own_sql();
	PlannedStmt *plan;

	scd2_set_in_own_sql(false);
	scd2_travel_rewrite(query, own, &glob);
	plan = next_planner(query, text, options, params);
	scd2_set_in_own_sql(own);

	plan->relationOids = list_concat(plan->relationOids, glob.relationOids);
	plan->invalItems = list_concat(plan->invalItems, glob.invalItems);
	plan->dependsOnRole |= glob.dependsOnRole;
	return plan;
}

static PlannedStmt *
on_plan(Query *query, const char *text, int options, ParamListInfo params)
{
	scd2_lock_row_types(query);
	if (scd2_travelling)
		return plan_travelling(query, text, options, params);
	scd2_plan_targets_alone(query);
	return next_planner(query, text, options, params);
}

static void
on_relation_info(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	if (next_relation_info != NULL)
		next_relation_info(root, relid, inhparent, rel);
	scd2_hide_archive_from_writes(root, relid, rel);
	scd2_cost_end_index(rel);
}

static bool
on_statistics(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum,
			  VariableStatData *statistics)
{
	if (scd2_travelling && scd2_past_statistics(rte, attnum, statistics))
		return true;
	return next_statistics != NULL &&
		   next_statistics(root, rte, attnum, statistics);
}

static void
on_pathlist(PlannerInfo *root, RelOptInfo *rel, Index rtindex,
			RangeTblEntry *rte)
{
	if (rte->rtekind == RTE_FUNCTION)
		scd2_stream_transitions(root, rel, rte);
	else if (rte->inh && rte->relkind != RELKIND_PARTITIONED_TABLE)
		scd2_add_range_paths(root, rel);
	if (next_pathlist != NULL)
		next_pathlist(root, rel, rtindex, rte);
}

static void
on_join_pathlist(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
				 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	if (root->append_rel_list != NIL)
		scd2_add_sorted_loops(root, rel, outer, inner, type, extra);
	if (next_join_pathlist != NULL)
		next_join_pathlist(root, rel, outer, inner, type, extra);
}

/* A worker's share of a plan has lost its labels, but the leader checked it. */
static void
on_executor_start(QueryDesc *desc, int flags)
{
	if (scd2_has_travelled && desc->dest->mydest != DestTupleQueue)
		scd2_travel_check(desc->plannedstmt);
	next_executor_start(desc, flags);
}

/* Change a copy of the plan, since it may be a cached one. */
static void
forbid_workers(QueryDesc *desc)
{
	PlannedStmt *copy = MemoryContextAlloc(GetMemoryChunkContext(desc),
										   sizeof(PlannedStmt));

	*copy = *desc->plannedstmt;
	copy->parallelModeNeeded = false;
	desc->plannedstmt = copy;
}

static void
on_executor_run(QueryDesc *desc, ScanDirection direction,
				uint64 count SCD2_MORE_RUN_PARAMETERS)
{
	const PlannedStmt *plan = desc->plannedstmt;
	bool own = scd2_travelling && scd2_in_own_sql();

	if (plan->parallelModeNeeded && plan->invalItems != NIL &&
		scd2_must_run_alone(plan))
		forbid_workers(desc);

	if (own)
		scd2_set_in_own_sql(false);
	scd2_name_failing_shards(desc);
	next_executor_run(desc, direction, count SCD2_MORE_RUN_ARGUMENTS);
	if (own)
		scd2_set_in_own_sql(true);
}

/* The server's subcommands are parts of a command that was allowed. */
static void
on_utility(PlannedStmt *command, const char *text, bool read_only_tree,
		   ProcessUtilityContext context, ParamListInfo params,
		   QueryEnvironment *environment, DestReceiver *dest,
		   QueryCompletion *completion)
{
	if (scd2_travelling &&
		(context != PROCESS_UTILITY_SUBCOMMAND || scd2_in_own_sql()))
		command = scd2_travel_utility(command);
	next_utility(command, text, read_only_tree, context, params, environment,
				 dest, completion);
}

void
scd2_plan_init(void)
{
	next_planner = planner_hook ? planner_hook : standard_planner;
	planner_hook = on_plan;
	next_relation_info = get_relation_info_hook;
	get_relation_info_hook = on_relation_info;
	next_statistics = get_relation_stats_hook;
	get_relation_stats_hook = on_statistics;
	next_pathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = on_pathlist;
	next_join_pathlist = set_join_pathlist_hook;
	set_join_pathlist_hook = on_join_pathlist;
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook :
											   standard_ExecutorStart;
	ExecutorStart_hook = on_executor_start;
	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook :
										   standard_ExecutorRun;
	ExecutorRun_hook = on_executor_run;
	next_utility = ProcessUtility_hook ? ProcessUtility_hook :
										 standard_ProcessUtility;
	ProcessUtility_hook = on_utility;

	scd2_loader_init();
	scd2_range_path_init();
	scd2_stream_init();
	scd2_travel_setting_init();
}
