/*
 * hook.c
 *		A statement that writes or locks an inline table sees only its active
 *		rows.
 *
 * The archive is emptied only where it is reached by inheritance, so the past
 * can still be read by name.  There is no need to preload the library: the
 * planner folds the predicate of the archive's BRIN index, a call of
 * scd2_loaded(), just before it calls this hook for the archive.
 *
 * That is enough to keep the rule, but by then the archive has been locked and
 * half planned, which costs more than a one-row UPDATE does.  So once the
 * library is loaded, a second hook reads the statement's own targets as ONLY.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "compat.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "plan/hook.h"
#include "table/recognize.h"

static get_relation_info_hook_type next_hook = NULL;
static planner_hook_type next_planner = NULL;

/* The parser asks for a stronger lock on whatever is written or row-locked. */
static bool
range_table_locks(const List *rtable, Oid relid)
{
	ListCell *cell;

	foreach(cell, rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_RELATION && rte->relid == relid &&
			rte->rellockmode != AccessShareLock)
			return true;
	}
	return false;
}

static bool
query_locks(Node *node, void *relid)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return range_table_locks(((Query *) node)->rtable, *(Oid *) relid) ||
			   query_tree_walker((Query *) node, query_locks, relid, 0);
	return expression_tree_walker(node, query_locks, relid);
}

/*
 * A sublink that has been planned is no longer in its level's query, but has
 * left a planner state of its own behind.
 */
static bool
statement_locks(const PlannerInfo *root, Oid relid)
{
	ListCell *cell;

	foreach(cell, root->glob->subroots)
	{
		const PlannerInfo *subroot = lfirst(cell);

		if (subroot != NULL && query_locks((Node *) subroot->parse, &relid))
			return true;
	}
	for (; root != NULL; root = root->parent_root)
	{
		if (query_locks((Node *) root->parse, &relid))
			return true;
	}
	return false;
}

/* InvalidOid unless the table, which is locked, is in history mode. */
static Oid
archive_of(Oid relid)
{
	Relation live = table_open(relid, NoLock);
	Trigger *link = scd2_find_trigger(live, SCD2_RECORD_TRIGGER);
	Oid archive = link != NULL ? link->tgconstrrelid : InvalidOid;

	table_close(live, NoLock);
	return archive;
}

static void
hide_archive_from_writes(PlannerInfo *root, Oid relid, bool inhparent,
						 RelOptInfo *rel)
{
	const AppendRelInfo *member;

	if (next_hook != NULL)
		next_hook(root, relid, inhparent, rel);

	if (rel->reloptkind != RELOPT_OTHER_MEMBER_REL)
		return;
	member = root->append_rel_array[rel->relid];
	if (OidIsValid(member->parent_reloid) && member->parent_reloid != relid &&
		root->simple_rte_array[member->parent_relid]->relkind ==
			RELKIND_RELATION &&
		archive_of(member->parent_reloid) == relid &&
		statement_locks(root, member->parent_reloid))
		mark_dummy_rel(rel);
}

/* A history-mode table can have no child but its archive. */
static PlannedStmt *
plan_targets_alone(Query *parse, const char *text, int options,
				   ParamListInfo params)
{
	ListCell *cell;

	foreach(cell, parse->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_RELATION && rte->inh &&
			rte->rellockmode != AccessShareLock &&
			rte->relkind == RELKIND_RELATION && has_subclass(rte->relid) &&
			OidIsValid(archive_of(rte->relid)))
			rte->inh = false;
	}
	return next_planner(parse, text, options, params);
}

void
scd2_plan_init(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_targets_alone;
	next_hook = get_relation_info_hook;
	get_relation_info_hook = hide_archive_from_writes;
}

PG_FUNCTION_INFO_V1(scd2_loaded);

Datum
scd2_loaded(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(true);
}
