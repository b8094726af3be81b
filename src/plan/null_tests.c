/*
 * null_tests.c
 *		Keeping "row IS NOT NULL" right for a table with a dropped column.
 *
 * Where a subquery stands for a table, the planner spells a whole row out as
 * ROW(...), with a NULL for each dropped column.  It then tests that field by
 * field, and finds that no row passes.  The executor skips dropped columns, so
 * the row is hidden from the planner in a COALESCE.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "plan/null_tests.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

static bool
has_dropped_column(Oid type)
{
	TupleDesc desc;
	bool found = false;

	if (!OidIsValid(get_typ_typrelid(type)))
		return false;
	desc = lookup_rowtype_tupdesc(type, -1);
	for (int i = 0; i < desc->natts; i++)
		found |= TupleDescAttr(desc, i)->attisdropped;
	ReleaseTupleDesc(desc);
	return found;
}

static bool
protect(Node *node, void *unused)
{
	NullTest *test = (NullTest *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, protect, NULL, 0);
	if (IsA(node, NullTest) && test->argisrow && IsA(test->arg, Var) &&
		has_dropped_column(((Var *) test->arg)->vartype))
	{
		CoalesceExpr *hidden = makeNode(CoalesceExpr);

		hidden->coalescetype = ((Var *) test->arg)->vartype;
		hidden->args = list_make2(test->arg, copyObject(test->arg));
		hidden->location = -1;
		test->arg = (Expr *) hidden;
	}
	return expression_tree_walker(node, protect, NULL);
}

void
scd2_protect_null_tests(Query *query)
{
	protect((Node *) query, NULL);
}
