/*
 * rewrite.c
 *		Making a query read the past.
 *
 * Just before a query is planned, each table in it that has a history gives way
 * to a subquery of its rows at the instant.  Views have been expanded by then.
 * SQL functions in FROM have not, so they are inlined here, as the planner
 * would do next.  A function that is not inlined has its queries planned, and
 * so rewritten, when it runs.
 *
 * A table that this misses is left without a label, and check.c refuses the
 * plan.  So a mistake here is an error, and never an answer from the present.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "compat.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "plan/null_tests.h"
#include "plan/travel/past.h"
#include "plan/travel/rewrite.h"
#include "plan/travel/setting.h"
#include "util/names.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

typedef struct Rewrite
{
	PlannerGlobal *glob;
	bool names_time; /* the tables here are to be read as they are */
} Rewrite;

static bool rewrite_tree(Node *node, Rewrite *rewrite);

/*
 * Is this the query of <t>_history, <t>_as_of or their kin?  Those select from
 * a subquery with the generated alias, or are a UNION that begins so.  In
 * <t>_current the alias is on the table itself.
 */
static bool
is_generated_history(const Query *query)
{
	ListCell *cell;

	if (query->setOperations != NULL)
		query = linitial_node(RangeTblEntry, query->rtable)->subquery;
	if (query == NULL)
		return false;

	foreach(cell, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_SUBQUERY &&
			strcmp(entry->eref->aliasname, SCD2_GENERATED_ALIAS) == 0)
			return true;
	}
	return false;
}

static bool
calls_sql_function(const RangeTblEntry *entry)
{
	Node *call = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
	HeapTuple proc;
	bool is_sql;

	if (!IsA(call, FuncExpr))
		return false;
	proc = SearchSysCache1(PROCOID,
						   ObjectIdGetDatum(((FuncExpr *) call)->funcid));
	if (!HeapTupleIsValid(proc))
		return false;
	is_sql = ((Form_pg_proc) GETSTRUCT(proc))->prolang == SQLlanguageId;
	ReleaseSysCache(proc);
	return is_sql;
}

/* Turn the SQL functions in FROM into subqueries, where the planner would. */
static void
inline_functions(Query *query, PlannerGlobal *glob)
{
	PlannerInfo root = {.type = T_PlannerInfo, .parse = query, .glob = glob};
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind != RTE_FUNCTION ||
			list_length(entry->functions) != 1 || !calls_sql_function(entry))
			continue;
		entry->functions =
			(List *) eval_const_expressions(&root, (Node *) entry->functions);
		entry->subquery = inline_set_returning_function(&root, entry);
		if (entry->subquery != NULL)
			entry->rtekind = RTE_SUBQUERY;
	}
}

static void
cannot_travel(Oid relid, const char *reason, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("this query cannot read table \"%s\" as it was",
				   get_rel_name(relid)),
			errdetail_internal("%s", reason), errhint("%s", hint));
}

/*
 * The parser lets a query that groups by the primary key show other columns.
 * Is that so here, though the past is unique only in another key?
 */
static bool
relies_on_other_key(const Query *query, Oid relid, const Scd2Table *table)
{
	Bitmapset *primary;
	Oid constraint;

	if (query->constraintDeps == NIL)
		return false;
	primary = get_primary_key_attnos(relid, false, &constraint);
	if (!list_member_oid(query->constraintDeps, constraint))
		return false;

	for (int i = 0; i < table->nkeys; i++)
	{
		AttrNumber attnum =
			get_attnum(relid, scd2_column_name(table, table->keys[i].attnum));

		if (!bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber,
						   primary))
			return true;
	}
	return false;
}

/* Raise an error if the query asks for something that the past lacks. */
static void
check_use(const Query *query, RangeTblEntry *entry,
		  const Scd2Versions *versions)
{
	int first = bms_next_member(
		getRTEPermissionInfo(query->rteperminfos, entry)->selectedCols, -1);

	if (first >= 0 && first + FirstLowInvalidHeapAttributeNumber < 0)
		cannot_travel(
			entry->relid,
			psprintf("History does not keep the system column \"%s\".",
					 get_attname(entry->relid,
								 first + FirstLowInvalidHeapAttributeNumber,
								 false)),
			"Leave that column out.");
	if (entry->tablesample != NULL)
		cannot_travel(entry->relid,
					  "TABLESAMPLE cannot be applied to the past.",
					  "Filter on random() instead.");
	if (relies_on_other_key(query, entry->relid, versions->table))
		cannot_travel(
			entry->relid,
			"It groups by the primary key, but history has another key.",
			"Name every ungrouped column in GROUP BY.");
	if (versions->pair != NULL && entry->inh &&
		entry->relkind == RELKIND_RELATION &&
		find_inheritance_children(entry->relid, NoLock) != NIL)
		cannot_travel(entry->relid,
					  "Its history leaves out the tables that inherit from it.",
					  "Read it with ONLY.");
}

/* A tree walker: does a column of this query level appear, outside sublinks? */
static bool
mentions_column(Node *node, Var *column)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varlevelsup == 0 &&
			   ((Var *) node)->varno == column->varno &&
			   ((Var *) node)->varattno == column->varattno;
	return expression_tree_walker(node, mentions_column, column);
}

/* Whoever tests the start of an inline table's rows expects every version. */
static void
warn_of_window_test(Query *query, int rtindex, const Scd2Versions *versions)
{
	const Scd2Table *table = versions->table;
	Var start = {.varno = rtindex, .varattno = table->sys[SCD2_START]};

	if (versions->pair == NULL && !table->settings.split &&
		rt_fetch(rtindex, query->rtable)->inh &&
		mentions_column((Node *) query->jointree, &start))
		ereport(WARNING,
				errmsg("table \"%s\" shows one version of each key while "
					   "travelling",
					   table->name),
				errhint("To choose among all versions, read %s.",
						scd2_derived_name(table->name, SCD2_HISTORY_SUFFIX)));
}

/* Deal with a relation that a query reads and does not lock. */
static void
rewrite_entry(Query *query, int rtindex, Rewrite *rewrite)
{
	RangeTblEntry *entry = rt_fetch(rtindex, query->rtable);
	Scd2Versions versions;

	/* A partitioned table has no rows of its own at any time. */
	if (rewrite->names_time ||
		(entry->relkind == RELKIND_PARTITIONED_TABLE && !entry->inh))
		scd2_set_travel_label(entry, SCD2_ANY_TIME);
	else if (scd2_find_versions(entry->relid, &versions))
	{
		check_use(query, entry, &versions);
		warn_of_window_test(query, rtindex, &versions);

		/* The policies' whole rows are spelled out as they are moved. */
		if (entry->securityQuals != NIL)
			scd2_protect_null_tests(query);
		scd2_replace_with_past(query, rtindex, &versions);

		/* A destination's row policies have only now been added. */
		if (versions.pair != NULL)
		{
			scd2_travel_rewrite(entry->subquery, true, rewrite->glob);
			rewrite->glob->dependsOnRole = true;
		}
	}
}

/* A tree walker that rewrites each query, the innermost first. */
static bool
rewrite_tree(Node *node, Rewrite *rewrite)
{
	Query *query = (Query *) node;
	Rewrite inner;
	ListCell *cell;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, rewrite_tree, rewrite);

	check_stack_depth();
	inner = *rewrite;
	inner.names_time |= is_generated_history(query);
	inline_functions(query, rewrite->glob);
	query_tree_walker(query, rewrite_tree, &inner, QTW_IGNORE_JOINALIASES);

	foreach(cell, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION && scd2_needs_rights(entry) &&
			entry->rellockmode == AccessShareLock &&
			scd2_travel_label(entry) == NULL)
			rewrite_entry(query, foreach_current_index(cell) + 1, &inner);
	}
	return false;
}

void
scd2_travel_rewrite(Query *query, bool names_time, PlannerGlobal *glob)
{
	rewrite_tree((Node *) query, &(Rewrite){glob, names_time});
	scd2_protect_null_tests(query);
}
