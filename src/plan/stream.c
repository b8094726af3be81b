/*
 * stream.c
 *		Planning transitions() so that it streams.
 *
 * A function in FROM computes all its rows, with all their columns, before the
 * first is used.  So the function scan of a call is replaced by the node in
 * stream_node.c, over a plan for the function's own query.  A LIMIT then stops
 * that query, and it reads only the columns that the statement uses.
 *
 * The function itself runs wherever this file declines: for arguments that are
 * not known when the statement starts, and for a call that it would refuse.
 *
 * The query is parsed and rewritten as the current role, which locks both heaps
 * and applies row security.  The executor checks the grants.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "plan/stream.h"
#include "plan/stream_node.h"
#include "plan/support.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

PG_FUNCTION_INFO_V1(scd2_transitions_support);

/* A time is computed for each version, so it may cost so many operators. */
#define MAX_TIME_COST 10

/* The items of a path's custom_private. */
enum
{
	PATH_QUERY_PATH,
	PATH_ARGUMENTS,
	PATH_NODE_PRIVATE,
};

/* What a statement uses of one call's result. */
typedef struct Usage
{
	Index rtindex;
	Index depth;
	uint32 outputs;	   /* a bit for each column */
	Bitmapset *fields; /* of old_row and new_row */
	bool whole_rows;   /* is either used as a whole? */
	bool whole_result; /* is the call's own row? */
} Usage;

static bool
is_column_of_call(const Node *node, const Usage *usage)
{
	return IsA(node, Var) &&
		   (Index) ((const Var *) node)->varno == usage->rtindex &&
		   ((const Var *) node)->varlevelsup == usage->depth;
}

/* Note a use of a column, or of one field of it; 0 means as a whole. */
static void
note_use(Usage *usage, const Var *var, AttrNumber field)
{
	int output = var->varattno - 1;

	if (output < 0)
	{
		usage->whole_result = true;
		return;
	}
	usage->outputs |= 1 << output;
	if (field != InvalidAttrNumber)
		usage->fields = bms_add_member(usage->fields, field);
	else if (output == SCD2_TYPED_OLD_ROW || output == SCD2_TYPED_NEW_ROW)
		usage->whole_rows = true;
}

/* Walk an expression or a subquery, and note each use of the call's result. */
static bool
find_uses(Node *node, Usage *usage)
{
	FieldSelect *select = (FieldSelect *) node;

	if (node == NULL)
		return false;
	if (is_column_of_call(node, usage))
		note_use(usage, (Var *) node, InvalidAttrNumber);
	else if (IsA(node, FieldSelect) &&
			 is_column_of_call((Node *) select->arg, usage))
		note_use(usage, (Var *) select->arg, select->fieldnum);
	else if (IsA(node, Query))
	{
		usage->depth++;
		query_tree_walker((Query *) node, find_uses, usage,
						  QTW_IGNORE_JOINALIASES);
		usage->depth--;
	}
	else
		expression_tree_walker(node, find_uses, usage);
	return false;
}

/* By now, references through a join have been replaced by direct ones. */
static Usage
usage_of(PlannerInfo *root, Index rtindex)
{
	Usage usage = {rtindex};

	query_tree_walker(root->parse, find_uses, &usage, QTW_IGNORE_JOINALIASES);
	find_uses((Node *) root->append_rel_list, &usage);
	return usage;
}

/* Does an expression depend on a row, or on a subquery? */
static bool
depends_on_rows(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, SubPlan) ||
		(IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN))
		return true;
	return expression_tree_walker(node, depends_on_rows, context);
}

/* Is a time cheap, and the same throughout the statement? */
static bool
is_fixed_time(PlannerInfo *root, Node *time)
{
	QualCost cost;

	if (depends_on_rows(time, NULL) || contain_volatile_functions(time))
		return false;
	cost_qual_eval_node(&cost, time, root);
	return cost.per_tuple <= MAX_TIME_COST * cpu_operator_cost;
}

static bool
is_null(const Node *node)
{
	return IsA(node, Const) && ((const Const *) node)->constisnull;
}

/* Return the relation that a constant first argument names, or InvalidOid. */
static Oid
named_relation(const Const *tbl)
{
	if (tbl->constisnull)
		return InvalidOid;
	if (tbl->consttype == REGCLASSOID)
		return DatumGetObjectId(tbl->constvalue);
	return RangeVarGetRelid(makeRangeVarFromNameList(textToQualifiedNameList(
								DatumGetTextPP(tbl->constvalue))),
							NoLock, true);
}

/*
 * Fill in a call from the function's arguments, which end with since, until and
 * match.  Return false if it cannot be planned.
 */
static bool
read_arguments(PlannerInfo *root, List *args, Scd2TransitionsCall *call)
{
	int since = list_length(args) - 3;
	bool typed = since == 1;
	Const *tbl = linitial(args);
	Const *col = typed ? NULL : lsecond(args);
	Const *match = llast(args);
	Oid relid;

	if (!IsA(tbl, Const) || !IsA(match, Const) ||
		(!typed && !IsA(col, Const)) ||
		!is_fixed_time(root, list_nth(args, since)) ||
		!is_fixed_time(root, list_nth(args, since + 1)))
		return false;

	relid = typed ? get_typ_typrelid(tbl->consttype) : named_relation(tbl);
	call->table = scd2_try_table(relid);
	if (call->table == NULL)
		return false;
	root->glob->relationOids = lappend_oid(root->glob->relationOids, relid);

	call->type = typed ? scd2_row_type(call->table, tbl->consttype) : NULL;
	call->since.isnull = is_null(list_nth(args, since));
	call->until.isnull = is_null(list_nth(args, since + 1));
	call->match = match->constisnull ? NULL : DatumGetJsonbP(match->constvalue);
	scd2_choose_columns(call, typed || col->constisnull ?
								  NULL :
								  TextDatumGetCString(col->constvalue));
	return scd2_may_read_columns(call->table, call->columns);
}

/*
 * The share of its rows that the statement is expected to fetch from a
 * relation, or their number.  As for any subquery, a LIMIT says nothing of that
 * if the rows are first joined, grouped or sorted.
 */
static double
fraction_fetched(PlannerInfo *root)
{
	if (root->parse->hasAggs || root->parse->groupClause ||
		root->parse->groupingSets || root->parse->hasWindowFuncs ||
		root->parse->distinctClause || root->parse->sortClause ||
		bms_membership(root->all_baserels) == BMS_MULTIPLE)
		return 0.0;
	return root->tuple_fraction;
}

/*
 * Return the plan of the call's query under a SubqueryScan.  That makes the
 * planner finish it with rel->subroot, and is then removed as trivial.
 */
static Plan *
query_plan(RelOptInfo *rel, Path *path)
{
	SubqueryScan *scan = makeNode(SubqueryScan);
	Plan *plan = &scan->scan.plan;
	ListCell *cell;

	scan->scan.scanrelid = rel->relid;
	scan->subplan = create_plan(rel->subroot, path);
	plan->parallel_safe = scan->subplan->parallel_safe;
	foreach(cell, scan->subplan->targetlist)
	{
		TargetEntry *column = flatCopyTargetEntry(lfirst(cell));

		column->expr = (Expr *) makeVarFromTargetEntry((int) rel->relid,
													   column);
		plan->targetlist = lappend(plan->targetlist, column);
	}
	return plan;
}

/* A target list that has each column of the function's result. */
static List *
result_columns(PlannerInfo *root, RelOptInfo *rel)
{
	RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
	TupleDesc desc = get_expr_result_tupdesc(
		linitial_node(RangeTblFunction, entry->functions)->funcexpr, false);
	List *columns = NIL;

	for (AttrNumber attnum = 1; attnum <= desc->natts; attnum++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, attnum - 1);
		Var *var = makeVar((int) rel->relid, attnum, attr->atttypid,
						   attr->atttypmod, attr->attcollation, 0);

		columns = lappend(columns,
						  makeTargetEntry((Expr *) var, attnum, NULL, false));
	}
	return columns;
}

static Plan *
create_stream_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
				   List *targetlist, List *clauses, List *children)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->scan.plan.targetlist = targetlist;
	scan->scan.plan.qual = extract_actual_clauses(clauses, false);
	scan->flags = path->flags;
	scan->custom_plans = list_make1(
		query_plan(rel, list_nth(path->custom_private, PATH_QUERY_PATH)));
	scan->custom_exprs = list_nth(path->custom_private, PATH_ARGUMENTS);
	scan->custom_private = list_nth(path->custom_private, PATH_NODE_PRIVATE);
	scan->custom_scan_tlist = result_columns(root, rel);
	scan->methods = &scd2_stream_methods;
	return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {"scd2 transitions",
											   create_stream_plan};

/* Offer the node over one of the paths of the call's query. */
static void
add_stream_path(RelOptInfo *rel, Path *query, List *args, List *private)
{
	CustomPath *stream = makeNode(CustomPath);
	Path *path = &stream->path;

	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->parallel_safe = rel->consider_parallel && query->parallel_safe;
	path->rows = rel->rows;
	path->startup_cost = query->startup_cost + rel->baserestrictcost.startup;
	path->total_cost = query->total_cost + rel->baserestrictcost.startup +
					   query->rows *
						   (cpu_tuple_cost + rel->baserestrictcost.per_tuple);
	stream->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	stream->custom_private = list_make3(query, args, private);
	stream->methods = &path_methods;
	add_path(rel, path);
}

/* Plan the call's query, and put the node in the place of the function scan. */
static void
replace_paths(PlannerInfo *root, RelOptInfo *rel,
			  const Scd2TransitionsCall *call, List *args)
{
	Query *query = scd2_parse_subquery(root, scd2_transitions_sql(call), args);
	RelOptInfo *versions;
	ListCell *cell;

	/* The rest of the statement may have been given workers already. */
	if (query->hasRowSecurity && max_parallel_hazard(query) != PROPARALLEL_SAFE)
		return;

	/*
	 * Not as scd2's own SQL: the planner calls the user's functions for its
	 * estimates, and they would keep plans that do not travel.
	 */
	rel->subroot = subquery_planner(root->glob, query, root, false,
									fraction_fetched(root), NULL);
	versions = fetch_upper_rel(rel->subroot, UPPERREL_FINAL, NULL);

	/* About one change for each version. */
	rel->tuples = versions->cheapest_total_path->rows;
	set_baserel_size_estimates(root, rel);
	rel->pathlist = NIL;
	foreach(cell, versions->pathlist)
		add_stream_path(rel, lfirst(cell), args, scd2_stream_private(call));
}

/* Return the call of transitions() that an entry consists of, or NULL. */
static FuncExpr *
transitions_call(const RangeTblEntry *entry)
{
	FuncExpr *call;
	Oid support;

	if (entry->funcordinality || list_length(entry->functions) != 1)
		return NULL;
	call = (FuncExpr *) linitial_node(RangeTblFunction, entry->functions)
			   ->funcexpr;
	if (!IsA(call, FuncExpr) || call->funcid < FirstNormalObjectId)
		return NULL;
	support = get_func_support(call->funcid);
	if (!OidIsValid(support) ||
		support != scd2_extension_function("scd2_transitions_support"))
		return NULL;
	return call;
}

void
scd2_stream_transitions(PlannerInfo *root, RelOptInfo *rel,
						const RangeTblEntry *entry)
{
	FuncExpr *function = transitions_call(entry);
	Scd2TransitionsCall call = {0};
	Usage usage;
	List *args;

	if (function == NULL || rel->reloptkind != RELOPT_BASEREL ||
		IS_DUMMY_REL(rel) || !bms_is_empty(rel->lateral_relids) ||
		root->rowMarks != NIL ||
		object_aclcheck(ProcedureRelationId, function->funcid, GetUserId(),
						ACL_EXECUTE) != ACLCHECK_OK)
		return;

	root->glob->dependsOnRole = true;
	record_plan_function_dependency(root, function->funcid);
	usage = usage_of(root, rel->relid);
	if (usage.whole_result || !read_arguments(root, function->args, &call))
		return;

	call.unused = ~usage.outputs & ((1 << SCD2_NAMED_OUTPUTS) - 1);
	if (call.type != NULL && !usage.whole_rows)
		scd2_narrow_columns(&call, usage.fields);

	/* "match" has the type scd2_match, which is jsonb by another name. */
	args = copyObjectImpl(
		list_copy_tail(function->args, list_length(function->args) - 3));
	llast_node(Const, args)->consttype = JSONBOID;
	replace_paths(root, rel, &call, args);
}

void
scd2_stream_init(void)
{
	RegisterCustomScanMethods(&scd2_stream_methods);
}

/*
 * The support function of transitions() answers no request.  It tells the hook
 * which functions are ours, and calling it loads this library in time.
 */
Datum
scd2_transitions_support(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(NULL);
}
