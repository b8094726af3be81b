/*
 * hook.c
 *		A statement that writes or locks an inline table sees only its active
 *		rows.
 *
 * The archive is emptied only where it is reached by inheritance, so the past
 * can still be read by name.  There is no need to preload the library: the
 * planner folds the predicate of the archive's BRIN index, a call of
 * scd2_loaded(), just before it calls this hook for the archive.
 */
#include "postgres.h"

#include "access/table.h"
#include "compat.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "plan/hook.h"
#include "table/parts.h"

static get_relation_info_hook_type next_hook = NULL;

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

static bool
is_archive_of(Oid relid, Oid parent)
{
	Relation live = table_open(parent, NoLock);
	Trigger *link = scd2_find_trigger(live, SCD2_RECORD_TRIGGER);
	bool result = link != NULL && link->tgconstrrelid == relid;

	table_close(live, NoLock);
	return result;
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
		is_archive_of(relid, member->parent_reloid) &&
		statement_locks(root, member->parent_reloid))
		mark_dummy_rel(rel);
}

void
scd2_plan_init(void)
{
	next_hook = get_relation_info_hook;
	get_relation_info_hook = hide_archive_from_writes;
}

PG_FUNCTION_INFO_V1(scd2_loaded);

Datum
scd2_loaded(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(true);
}
