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
#include "parser/parsetree.h"
#include "plan/null_tests.h"
#include "plan/row_type.h"
#include "storage/lmgr.h"
#include "table/settings.h"
#include "utils/lsyscache.h"

/* A search of a statement for its references to one call's columns. */
typedef struct Search
{
	Query *statement;
	int rtindex;
	Index depth;
	List *found;
} Search;

static bool find_references(Node *node, Search *search);

/* Collect a Var if it is the call's, or a join's that stands for such Vars. */
static void
visit_var(Var *var, Search *search)
{
	RangeTblEntry *entry = rt_fetch(var->varno, search->statement->rtable);
	Index depth = search->depth;

	if (var->varno == search->rtindex)
		search->found = lappend(search->found, var);
	else if (entry->rtekind == RTE_JOIN)
	{
		search->depth = 0;
		find_references(var->varattno == InvalidAttrNumber ?
							(Node *) entry->joinaliasvars :
							list_nth(entry->joinaliasvars, var->varattno - 1),
						search);
		search->depth = depth;
	}
}

/* A tree walker that visits each Var of the statement's own level. */
static bool
find_references(Node *node, Search *search)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) && ((Var *) node)->varlevelsup == search->depth)
		visit_var((Var *) node, search);
	if (!IsA(node, Query))
		return expression_tree_walker(node, find_references, search);

	search->depth++;
	query_tree_walker((Query *) node, find_references, search,
					  QTW_IGNORE_JOINALIASES);
	search->depth--;
	return false;
}

List *
scd2_references_to(Query *statement, int rtindex)
{
	Search search = {statement, rtindex};

	query_tree_walker(statement, find_references, &search,
					  QTW_IGNORE_JOINALIASES);
	return search.found;
}

/*
 * If a function in FROM returns a history-mode table's rows, lock the table,
 * and raise an error if a column that the query reads has changed meanwhile.
 */
static void
lock_row_type(Query *statement, Query *query, int rtindex,
			  const RangeTblEntry *rte)
{
	const RangeTblFunction *function = linitial(rte->functions);
	Oid relid = get_typ_typrelid(exprType(function->funcexpr));
	Scd2Link link;
	List *references;
	ListCell *cell;

	if (!OidIsValid(relid) || !scd2_link_of_table(relid, &link))
		return;
	LockRelationOid(relid, AccessShareLock);
	scd2_protect_null_tests(statement);

	references = scd2_references_to(query, rtindex);
	foreach(cell, references)
	{
		const Var *var = lfirst(cell);

		if (var->varattno > 0 && var->varattno <= function->funccolcount &&
			get_atttype(relid, var->varattno) != var->vartype)
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("could not serialize access due to concurrent "
						   "change of table \"%s\"",
						   get_rel_name(relid)),
					errdetail("A column that the query reads was dropped or "
							  "given another type."),
					errhint("Run the query again."));
	}
}

/* A tree walker that visits each function in FROM, at every level. */
static bool
visit_calls(Node *node, void *statement)
{
	Query *query = (Query *) node;
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, visit_calls, statement);

	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_FUNCTION)
			lock_row_type(statement, query, foreach_current_index(cell) + 1,
						  rte);
		else if (rte->rtekind == RTE_SUBQUERY)
			visit_calls((Node *) rte->subquery, statement);
	}
	if (query->hasSubLinks || query->cteList != NIL)
		query_tree_walker(query, visit_calls, statement,
						  QTW_IGNORE_RT_SUBQUERIES);
	return false;
}

void
scd2_lock_row_types(Query *query)
{
	visit_calls((Node *) query, query);
}
