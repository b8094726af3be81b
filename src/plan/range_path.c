/*
 * range_path.c
 *		Offering the planner a scan for the range join.
 *
 *		ON h.id = f.id AND f.at >= h._scd2_start AND f.at < h._scd2_end
 *
 * The planner does not know that a key's windows never overlap, so its own
 * plans read and discard most of the key's versions for each fact.  The scan in
 * range_scan.c knows when to stop.
 *
 * An inline table, <t>_history, as_of() and travel all reach the planner as an
 * append relation of the active rows and the archive.  The scan is offered
 * wherever the conditions on such a relation fix the key, give the start an
 * upper bound and give the end a lower bound.  It tests the other conditions,
 * and the row policies, on each row that it reads.
 */
#include "postgres.h"

#include <math.h>

#include "access/attmap.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "plan/range_path.h"
#include "plan/range_scan.h"
#include "table/recognize.h"
#include "table/table.h"
#include "util/sql.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/spccache.h"

#define STRATEGY(number) (1 << (number))
#define EQUAL STRATEGY(BTEqualStrategyNumber)
#define UPPER_BOUND                                                            \
	(STRATEGY(BTLessStrategyNumber) | STRATEGY(BTLessEqualStrategyNumber))
#define LOWER_BOUND                                                            \
	(STRATEGY(BTGreaterStrategyNumber) | STRATEGY(BTGreaterEqualStrategyNumber))

/* An append relation of all the versions of a table. */
typedef struct History
{
	PlannerInfo *root;
	RelOptInfo *live;
	RelOptInfo *archive;
	const Scd2Table *table;
	IndexOptInfo *index; /* the archive's primary key */
} History;

typedef struct RangePath
{
	CustomPath custom;
	Cost saved_in_order; /* on each run, if the keys come in order */
} RangePath;

/*
 * What is left of the cost of a descent when its pages are in the CPU's cache.
 */
#define WARM_DESCENT 0.25

static bool enabled = true;

static Oid
oid_of(const History *history, const RelOptInfo *rel)
{
	return history->root->simple_rte_array[rel->relid]->relid;
}

/*
 * Does each column of the parent come from the same column of both children?
 * Then a condition on the parent means the same for both.  A user's own UNION
 * ALL might pair them in any way.
 */
static bool
columns_correspond(const History *history)
{
	AppendRelInfo **members = history->root->append_rel_array;
	int live = (int) history->live->relid;
	int archive = (int) history->archive->relid;
	AttrMap map = {history->table->archive_attnum, history->table->desc->natts};
	bool whole_row;
	Node *columns = map_variable_attnos((Node *) members[live]->translated_vars,
										live, 0, &map, InvalidOid, &whole_row);

	ChangeVarNodes(columns, live, archive, 0);
	return !whole_row && equal(columns, members[archive]->translated_vars);
}

/*
 * Is a child an ordinary scan of a table, and one that can return rows?  An
 * inline table without ONLY is not: it would bring the archive in again.
 */
static bool
is_plain_scan(const PlannerInfo *root, RelOptInfo *rel)
{
	const RangeTblEntry *entry = root->simple_rte_array[rel->relid];

	return rel->rtekind == RTE_RELATION && !IS_DUMMY_REL(rel) &&
		   entry->tablesample == NULL &&
		   (!entry->inh || entry->relkind == RELKIND_PARTITIONED_TABLE);
}

/* Fill in the table and its index, if these are a table and its archive. */
static bool
find_table(History *history)
{
	Relation live = table_open(oid_of(history, history->live), NoLock);
	Trigger *link = scd2_find_trigger(live, SCD2_RECORD_TRIGGER);
	bool linked = link != NULL &&
				  link->tgconstrrelid == oid_of(history, history->archive);
	ListCell *cell;

	table_close(live, NoLock);
	if (linked)
		history->table = scd2_table_lookup(oid_of(history, history->live));

	/* In soft_delete mode a key's windows can overlap until COMMIT. */
	if (history->table == NULL || history->table->damage != NULL ||
		history->table->settings.soft_delete ||
		history->table->link.archive != oid_of(history, history->archive))
		return false;

	foreach(cell, history->archive->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (index->indexoid == history->table->archive_key_index)
			history->index = index;
	}
	return history->index != NULL;
}

/* Fill in *history, and return whether the relation is one. */
static bool
recognize(PlannerInfo *root, RelOptInfo *rel, History *history)
{
	List *children = NIL;
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *member = lfirst(cell);

		if (member->parent_relid == rel->relid)
			children = lappend(children,
							   root->simple_rel_array[member->child_relid]);
	}
	if (list_length(children) != 2)
		return false;

	*history = (History){root, linitial(children), lsecond(children)};
	return is_plain_scan(root, history->live) &&
		   is_plain_scan(root, history->archive) && find_table(history) &&
		   columns_correspond(history);
}

/*
 * Can the scan do the archive's part?  Its rows have no system columns, and a
 * condition that gates the whole scan would shut out the active rows as well.
 */
static bool
can_scan_archive(const RelOptInfo *archive, const List *clauses)
{
	Bitmapset *columns = NULL;
	ListCell *cell;
	int first;

	pull_varattnos((Node *) archive->reltarget->exprs, archive->relid,
				   &columns);
	foreach(cell, clauses)
	{
		const RestrictInfo *clause = lfirst(cell);

		if (clause->pseudoconstant)
			return false;
		pull_varattnos((Node *) clause->clause, archive->relid, &columns);
	}
	first = bms_next_member(columns, -1);
	return first < 0 || first + FirstLowInvalidHeapAttributeNumber >= 0;
}

/* A bare column of the archive, apart from relabelling; else NULL. */
static Var *
as_column(const History *history, Node *node, AttrNumber attnum)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	if (IsA(node, Var) &&
		((Var *) node)->varno == (int) history->archive->relid &&
		((Var *) node)->varattno == attnum)
		return (Var *) node;
	return NULL;
}

/* Rewrite a clause as "column op value", if it has that form; else NULL. */
static OpExpr *
as_comparison(const History *history, const RestrictInfo *clause,
			  AttrNumber attnum)
{
	const OpExpr *test = (OpExpr *) clause->clause;

	if (!IsA(test, OpExpr) || list_length(test->args) != 2)
		return NULL;

	for (int side = 0; side < 2; side++)
	{
		Var *column = as_column(history, list_nth(test->args, side), attnum);
		Node *value = list_nth(test->args, 1 - side);
		Relids others = side == 0 ? clause->right_relids : clause->left_relids;

		if (column != NULL &&
			!bms_is_member((int) history->archive->relid, others) &&
			!contain_volatile_functions(value) && !contain_subplans(value))
			return (OpExpr *) make_opclause(side == 0 ?
												test->opno :
												get_commutator(test->opno),
											BOOLOID, false, (Expr *) column,
											(Expr *) value, InvalidOid,
											test->inputcollid);
	}
	return NULL;
}

/*
 * Find a clause that compares a column of the archive in one of some ways, as
 * a column of the index would.  It is evaluated before the row policies, so
 * must be safe to; and it must bind the active rows too, so may not be one of
 * the archive's own policies.
 */
static OpExpr *
find_comparison(const History *history, const List *clauses, AttrNumber attnum,
				int index_column, int strategies)
{
	const RangeTblEntry *entry = planner_rt_fetch(history->archive->relid,
												  history->root);
	Oid family = history->index->opfamily[index_column];
	Oid collation = history->index->indexcollations[index_column];
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *clause = lfirst(cell);
		OpExpr *test = as_comparison(history, clause, attnum);

		if (test != NULL &&
			(STRATEGY(get_op_opfamily_strategy(test->opno, family)) &
			 strategies) &&
			(!OidIsValid(collation) || collation == test->inputcollid) &&
			(int) clause->security_level >= list_length(entry->securityQuals) &&
			restriction_is_securely_promotable(clause, history->archive))
			return test;
	}
	return NULL;
}

/* The comparisons that the scan needs, in its order; NIL if one is missing. */
static List *
find_comparisons(const History *history, const List *clauses)
{
	const Scd2Table *table = history->table;
	const int *indexed = history->index->indexkeys;
	int start = table->nkeys;
	List *tests = NIL;

	for (int i = 0; i < table->nkeys; i++)
		tests = lappend(tests, find_comparison(history, clauses, indexed[i], i,
											   EQUAL));
	tests = lappend(tests, find_comparison(history, clauses, indexed[start],
										   start, UPPER_BOUND));
	tests =
		lappend(tests,
				find_comparison(history, clauses,
								table->archive_attnum[table->sys[SCD2_END] - 1],
								start, LOWER_BOUND));
	return list_member_ptr(tests, NULL) ? NIL : tests;
}

/* The cheapest scan of the active rows that takes just these parameters. */
static Path *
active_rows_path(const History *history, Relids outer)
{
	Path *best = NULL;
	ListCell *cell;

	foreach(cell, history->live->pathlist)
	{
		Path *path = lfirst(cell);

		if (!bms_is_subset(PATH_REQ_OUTER(path), outer))
			continue;
		if (!bms_equal(PATH_REQ_OUTER(path), outer))
			path = reparameterize_path(history->root, path, outer, 1.0);
		if (path != NULL &&
			(best == NULL || compare_path_costs(path, best, TOTAL_COST) < 0))
			best = path;
	}
	return best;
}

/* How often the scan will run: as the planner does, go by the fewest rows. */
static double
count_loops(const PlannerInfo *root, Relids outer)
{
	double loops = 0;
	int relid = -1;

	while ((relid = bms_next_member(outer, relid)) >= 0)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];

		if (rel != NULL && (loops == 0 || rel->rows < loops))
			loops = rel->rows;
	}
	return Max(loops, 1);
}

/* How many closed versions one run reads: one, unless it is for a period. */
static double
count_versions(const History *history, List *tests)
{
	const OpExpr *start = list_nth(tests, history->table->nkeys);
	const OpExpr *end = llast(tests);

	if (equal(lsecond(start->args), lsecond(end->args)))
		return 1;
	return clamp_row_est(history->archive->tuples *
						 clauselist_selectivity(history->root, tests,
												(int) history->archive->relid,
												JOIN_INNER, NULL));
}

/*
 * Estimate one run.  Pages are charged as for an index scan that is repeated,
 * and the active rows by their share of all versions.  In order of key, the
 * index's pages are charged as a bitmap scan's are: the more, the cheaper.
 */
static void
estimate(const History *history, RangePath *scan, List *clauses, List *tests)
{
	PlannerInfo *root = history->root;
	const RelOptInfo *archive = history->archive;
	const IndexOptInfo *index = history->index;
	const Path *active = linitial(scan->custom.custom_paths);
	Path *path = &scan->custom.path;
	double loops = count_loops(root, PATH_REQ_OUTER(path));
	double versions = count_versions(history, tests);
	double active_share = history->live->rows /
						  (history->live->rows + archive->rows);
	double leaves = index_pages_fetched(loops, index->pages, index->pages,
										root);
	double pages = index_pages_fetched(loops * versions, archive->pages,
									   index->pages, root);
	double density = Min(leaves / Max(index->pages, 1), 1.0);
	Cost descent = cpu_operator_cost * list_length(tests) *
				   ceil(log2(index->tuples + 2));
	double random_cost;
	double sequential_cost;
	QualCost filter;

	get_tablespace_page_costs(archive->reltablespace, &random_cost,
							  &sequential_cost);
	cost_qual_eval(&filter, clauses, root);

	path->rows = versions;
	path->startup_cost = filter.startup + descent;
	path->total_cost =
		path->startup_cost + (leaves + pages) * random_cost / loops +
		versions * (cpu_index_tuple_cost + cpu_tuple_cost + filter.per_tuple) +
		active_share * active->total_cost;
	scan->saved_in_order = sqrt(density) *
						   ((1 - WARM_DESCENT) * descent +
							leaves * (random_cost - sequential_cost) / loops);
}

/* Does the index scan enforce a clause?  The last comparison is not its own. */
static bool
is_enforced(const Expr *clause, const List *tests)
{
	const OpExpr *op = (const OpExpr *) clause;

	for (int i = 0; is_opclause(op) && i < list_length(tests) - 1; i++)
	{
		const OpExpr *test = list_nth(tests, i);

		if (op->inputcollid != test->inputcollid)
			continue;
		if (op->opno == test->opno && equal(op->args, test->args))
			return true;
		if (op->opno == get_commutator(test->opno) &&
			equal(op->args,
				  list_make2(lsecond(test->args), linitial(test->args))))
			return true;
	}
	return false;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
		  List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	List *tests = linitial(path->custom_private);
	ListCell *cell;

	foreach(cell, clauses)
	{
		Expr *clause = lfirst_node(RestrictInfo, cell)->clause;

		if (!is_enforced(clause, tests))
			plan->scan.plan.qual = lappend(plan->scan.plan.qual, clause);
	}
	plan->scan.plan.targetlist = targets;
	plan->scan.scanrelid = rel->relid;
	plan->custom_plans = children;
	plan->custom_exprs = tests;
	plan->custom_private = lsecond(path->custom_private);
	plan->methods = &scd2_range_scan_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = SCD2_RANGE_SCAN_NAME,
	.PlanCustomPath = make_plan,
};

/* Offer the scan with one set of parameters, or with none. */
static void
add_range_path(const History *history, RelOptInfo *rel, ParamPathInfo *params)
{
	RelOptInfo *archive = history->archive;
	Relids outer = params != NULL ? params->ppi_req_outer : NULL;
	List *clauses = list_concat_copy(archive->baserestrictinfo,
									 params != NULL ? params->ppi_clauses :
													  NIL);
	List *tests = find_comparisons(history, clauses);
	Path *active = tests != NIL ? active_rows_path(history, outer) : NULL;
	RangePath *range;
	CustomPath *scan;
	AppendPath *append;

	if (active == NULL || !can_scan_archive(archive, clauses))
		return;

	range = (RangePath *) newNode(sizeof(RangePath), T_CustomPath);
	scan = &range->custom;
	scan->path.pathtype = T_CustomScan;
	scan->path.parent = archive;
	scan->path.pathtarget = archive->reltarget;
	scan->path.param_info = params;
	scan->path.parallel_safe = archive->consider_parallel &&
							   active->parallel_safe;
	scan->custom_paths = list_make1(active);
	scan->custom_private = list_make2(tests,
									  list_make1_oid(history->index->indexoid));
	scan->methods = &path_methods;
	estimate(history, range, clauses, tests);

	/*
	 * An Append of one path gives it the parent's columns, and then vanishes.
	 */
	append = create_append_path(history->root, rel, list_make1(scan), NIL, NIL,
								outer, 0, false, -1);
	add_path(rel, &append->path);
}

/* The archive's own index scans have found the useful sets of parameters. */
void
scd2_add_range_paths(PlannerInfo *root, RelOptInfo *rel)
{
	History history;
	ListCell *cell;

	/* scd2's own queries check for overlaps, and run in the middle of edits. */
	if (!enabled || !enable_indexscan || scd2_in_own_sql() ||
		root->rowMarks != NIL || IS_DUMMY_REL(rel) ||
		!recognize(root, rel, &history))
		return;

	if (bms_is_empty(rel->lateral_relids))
		add_range_path(&history, rel, NULL);
	foreach(cell, history.archive->ppilist)
		add_range_path(&history, rel, lfirst(cell));
}

Path *
scd2_range_path_in_key_order(const Path *path)
{
	const AppendPath *append = (const AppendPath *) path;
	const RangePath *range;
	AppendPath *copy;

	if (!IsA(path, AppendPath) || list_length(append->subpaths) != 1)
		return NULL;
	range = linitial(append->subpaths);
	if (!IsA(range, CustomPath) || range->custom.methods != &path_methods)
		return NULL;

	copy = palloc(sizeof(AppendPath));
	*copy = *append;
	copy->path.total_cost -= range->saved_in_order;
	copy->path.startup_cost = Min(path->startup_cost, copy->path.total_cost);
	return &copy->path;
}

void
scd2_range_path_init(void)
{
	DefineCustomBoolVariable("scd2.enable_range_join",
							 "Lets the planner look up the version that was "
							 "true at an instant.",
							 NULL, &enabled, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
	RegisterCustomScanMethods(&scd2_range_scan_methods);
}
