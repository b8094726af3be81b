/*
 * row_type.c
 *		Queries on a function that returns the rows of a history-mode table.
 *
 * The parser takes such a function's columns from the table's row type without
 * locking the table.  The planner then reads the function's body, and only
 * afterwards waits for the table.  If an ALTER TABLE commits meanwhile, both
 * are out of date.  So we wait first, and check what the parser saw.
 */
#include "postgres.h"

#include "compat.h"
#include "nodes/nodeFuncs.h"
#include "plan/row_type.h"
#include "storage/lmgr.h"
#include "table/settings.h"
#include "utils/lsyscache.h"

/* One function in a FROM clause, and how deep in subqueries a walk is. */
typedef struct Call
{
	Oid relid;
	int varno;
	Index depth;
	int columns;
} Call;

/* Raise an error if a Var of this call no longer has its column's type. */
static bool
check_vars(Node *node, void *arg)
{
	Call *call = arg;
	Var *var = (Var *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		call->depth++;
		query_tree_walker((Query *) node, check_vars, call,
						  QTW_IGNORE_JOINALIASES);
		call->depth--;
		return false;
	}
	if (IsA(node, Var) && var->varlevelsup == call->depth &&
		var->varno == call->varno && var->varattno > 0 &&
		var->varattno <= call->columns &&
		get_atttype(call->relid, var->varattno) != var->vartype)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg(
				"could not serialize access due to concurrent change of table \"%s\"",
				get_rel_name(call->relid)),
			errdetail(
				"A column that the query reads was dropped or given another type."),
			errhint("Run the query again."));
	return expression_tree_walker(node, check_vars, call);
}

static void
lock_row_type(Query *query, int varno, const RangeTblEntry *rte)
{
	const RangeTblFunction *function = linitial(rte->functions);
	Call call = {.relid = get_typ_typrelid(exprType(function->funcexpr)),
				 .varno = varno,
				 .columns = function->funccolcount};
	Scd2Link link;

	if (!OidIsValid(call.relid) || !scd2_link_of_table(call.relid, &link))
		return;
	LockRelationOid(call.relid, AccessShareLock);
	query_tree_walker(query, check_vars, &call, QTW_IGNORE_JOINALIASES);
}

static bool
visit_sublinks(Node *node, void *arg)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, visit_sublinks, arg);
	scd2_lock_row_types((Query *) node);
	return false;
}

/* Lock each such table that a query or its subqueries read, before planning. */
void
scd2_lock_row_types(Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_FUNCTION)
			lock_row_type(query, foreach_current_index(cell) + 1, rte);
		else if (rte->rtekind == RTE_SUBQUERY)
			scd2_lock_row_types(rte->subquery);
	}
	if (query->hasSubLinks || query->cteList != NIL)
		query_tree_walker(query, visit_sublinks, NULL,
						  QTW_IGNORE_RT_SUBQUERIES);
}
