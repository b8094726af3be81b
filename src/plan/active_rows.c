/*
 * active_rows.c
 *		Keeping closed versions out of statements that write an inline table.
 *
 * A statement that writes or locks an inline table sees only its active rows,
 * in its subqueries too.  The archive is hidden only where it is reached by
 * inheritance, so the past can still be read by name.
 *
 * scd2_hide_archive_from_writes() alone keeps that rule, even in the statement
 * that loads the library.  But by then the archive has been locked and half
 * planned, which costs more than a one-row UPDATE does, so
 * scd2_plan_targets_alone() deals with the common case beforehand.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "compat.h"
#include "optimizer/paths.h"
#include "plan/active_rows.h"
#include "table/recognize.h"

/*
 * Does a range table write or row-lock the relation?  The parser asks for a
 * stronger lock on those.
 */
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

/* A tree walker: does any query in the tree write or row-lock *relid? */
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
 * Does any level of the statement being planned write or row-lock the relation?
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

/* The archive of a locked table; InvalidOid if it is not in history mode. */
static Oid
archive_of(Oid relid)
{
	Relation live = table_open(relid, NoLock);
	Trigger *link = scd2_find_trigger(live, SCD2_RECORD_TRIGGER);
	Oid archive = link != NULL ? link->tgconstrrelid : InvalidOid;

	table_close(live, NoLock);
	return archive;
}

void
scd2_hide_archive_from_writes(PlannerInfo *root, Oid relid, RelOptInfo *rel)
{
	const AppendRelInfo *member;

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

/* ONLY loses nothing else: such a table can have no child but its archive. */
void
scd2_plan_targets_alone(Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_RELATION && rte->inh &&
			rte->rellockmode != AccessShareLock &&
			rte->relkind == RELKIND_RELATION && has_subclass(rte->relid) &&
			OidIsValid(archive_of(rte->relid)))
			rte->inh = false;
	}
}
