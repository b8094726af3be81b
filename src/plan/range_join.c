/*
 * range_join.c
 *		Sorting the facts of a range join by key.
 *
 * Facts come in order of time, so each descent of the archive's key lands on a
 * cold page, and waiting for memory is most of the join's cost.  In order of
 * key they pass through the index once.  The planner never sorts for the sake
 * of a nested loop, so the path is offered here.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "plan/range_join.h"
#include "plan/range_path.h"

typedef struct RangeJoin
{
	PlannerInfo *root;
	RelOptInfo *rel;
	JoinType type;
	JoinPathExtraData *extra;
} RangeJoin;

/*
 * A nested loop over some facts, put in order of the columns that it equates.
 */
static Path *
sorted_loop(const RangeJoin *join, Path *facts, Path *scan)
{
	PlannerInfo *root = join->root;
	List *order = select_outer_pathkeys_for_merge(root,
												  join->extra->mergeclause_list,
												  join->rel);
	JoinCostWorkspace costs;

	if (!pathkeys_contained_in(order, facts->pathkeys))
		facts = (Path *) create_sort_path(root, facts->parent, facts, order,
										  -1.0);

	initial_cost_nestloop(root, &costs, join->type, facts, scan, join->extra);
	return (Path *) create_nestloop_path(
		root, join->rel, join->type, &costs, join->extra, facts, scan,
		join->extra->restrictlist,
		build_join_pathkeys(root, join->rel, join->type, facts->pathkeys),
		NULL);
}

void
scd2_add_sorted_loops(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
					  RelOptInfo *inner, JoinType type,
					  JoinPathExtraData *extra)
{
	RangeJoin join = {root, rel, type, extra};
	ListCell *cell;

	if (inner->reloptkind != RELOPT_BASEREL || extra->mergeclause_list == NIL ||
		outer->cheapest_total_path->param_info != NULL ||
		(type != JOIN_INNER && type != JOIN_LEFT && type != JOIN_SEMI &&
		 type != JOIN_ANTI))
		return;

	foreach(cell, inner->pathlist)
	{
		Path *scan = scd2_range_path_in_key_order(lfirst(cell));

		if (scan == NULL || scan->param_info == NULL ||
			!bms_is_subset(PATH_REQ_OUTER(scan), outer->relids))
			continue;
		add_path(rel, sorted_loop(&join, outer->cheapest_total_path, scan));
		if (rel->consider_parallel && scan->parallel_safe &&
			outer->partial_pathlist != NIL)
			add_partial_path(rel, sorted_loop(&join,
											  linitial(outer->partial_pathlist),
											  scan));
	}
}
