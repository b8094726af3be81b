/*
 * support.c
 *		Putting a typed reader's query in the place of its call.
 *
 * The planner sees nothing inside a C function, so a filter on as_of(NULL::t)
 * would be applied after the whole table had been read.  It does simplify the
 * calls in FROM just before it inlines SQL functions and pulls up subqueries.
 * At that moment we exchange the call's range table entry for a subquery, and
 * the planner carries on as if it had inlined the call itself.  It finishes
 * with the old entry, which we leave intact and nothing refers to any more.
 *
 * Redirecting the call to <t>_as_of() would be shorter, but the table's owner
 * can replace that function, and every reader would then run the owner's code.
 * Here nothing is found by a name that a user controls.
 *
 * An exchange any later in planning would be unsafe.  So whether a call is
 * exchanged never depends on its arguments, which planning goes on changing:
 * it is exchanged the first time we are asked, or never.
 *
 * The subquery is parsed and rewritten as the current role, which locks both
 * heaps and applies row security.  The executor checks the grants.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "plan/null_tests.h"
#include "plan/row_type.h"
#include "plan/support.h"
#include "plan/travel/rewrite.h"
#include "plan/travel/setting.h"
#include "read/as_of.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "util/names.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(scd2_as_of_support);
PG_FUNCTION_INFO_V1(scd2_current_view_support);
PG_FUNCTION_INFO_V1(scd2_between_support);

/* The state of bind_args(). */
typedef struct Binding
{
	List *args;
	int depth;
	Query *query; /* the innermost one */
} Binding;

const char *const scd2_reader_names[] = {"as_of",		  "current_view",
										 "transitions",	  "scd2_between",
										 "scd2_series",	  "scd2_diff",
										 "scd2_collapse", "scd2_join",
										 "scd2_changes",  NULL};

/*
 * Raise an error unless each Var still has its column's type.  A statement may
 * have been parsed before a schema change and planned after it.  A function
 * scan would notice; a flattened subquery would not.
 */
static void
check_columns(const List *references, const Scd2RowType *type)
{
	ListCell *cell;

	foreach(cell, references)
	{
		Var *var = lfirst(cell);

		if (var->varattno > type->desc->natts ||
			(var->varattno > 0 &&
			 TupleDescAttr(type->desc, var->varattno - 1)->atttypid !=
				 var->vartype))
			ereport(
				ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("columns of table \"%s\" changed after the statement "
					   "was parsed",
					   type->table->name),
				errhint("Run the statement again."));
	}
}

/*
 * Return the columns that the subquery has to read.  As with the table itself,
 * a role needs rights only to those that it uses.
 */
static Bitmapset *
used_columns(const List *references, const Scd2RowType *type)
{
	Bitmapset *used = NULL;
	ListCell *cell;

	if (pg_class_aclcheck(type->table->relid, GetUserId(), ACL_SELECT) ==
		ACLCHECK_OK)
		return type->columns;
	foreach(cell, references)
	{
		AttrNumber field = ((Var *) lfirst(cell))->varattno;

		if (field <= 0)
			return type->columns;
		used = bms_add_member(used, type->attnums[field - 1]);
	}
	return bms_int_members(used, type->columns);
}

/* The call's arguments after the first, in the order of its declaration. */
static List *
time_arguments(const FuncExpr *call)
{
	HeapTuple proc = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
	List *args;

	if (!HeapTupleIsValid(proc))
		elog(ERROR, "cache lookup failed for function %u", call->funcid);
	args = expand_function_arguments(call->args, false, call->funcresulttype,
									 proc);
	ReleaseSysCache(proc);
	return list_copy_tail(args, 1);
}

/*
 * The reader's query, with $1 and $2 for the times.  It uses each of them more
 * than once, so one that is volatile or costly is computed beforehand.
 */
static char *
reader_sql(Scd2RowType *type, Scd2ReaderQuery query, List *times,
		   Bitmapset *columns)
{
	Scd2ReaderCall call = {type, columns,
						   .lateral = contain_vars_of_level((Node *) times, 0)};
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach(cell, times)
	{
		int n = foreach_current_index(cell) + 1;

		call.times[n - 1] = psprintf("$%d", n);
		if (contain_volatile_functions(lfirst(cell)) ||
			contain_subplans(lfirst(cell)))
		{
			appendStringInfo(&sql, "%s time_%d AS MATERIALIZED (SELECT $%d) ",
							 sql.len == 0 ? "WITH" : ",", n, n);
			call.times[n - 1] = psprintf("(TABLE time_%d)", n);
		}
	}
	appendStringInfoString(&sql, query(&call));
	return sql.data;
}

/* Drop an error's position, which would be shown in the user's text. */
static void
hide_error_position(void *arg)
{
	errposition(0);
}

/* Replace parameters by expressions that belong to the enclosing statement. */
static Node *
bind_args(Node *node, Binding *binding)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
	{
		Binding inner = {binding->args, binding->depth + 1, (Query *) node};

		return (Node *) query_tree_mutator(inner.query, bind_args, &inner,
										   QTW_DONT_COPY_QUERY);
	}
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN)
	{
		Node *arg = copyObjectImpl(
			list_nth(binding->args, ((Param *) node)->paramid - 1));

		IncrementVarSublevelsUp(arg, binding->depth, 0);
		if (contain_subplans(arg))
			binding->query->hasSubLinks = true;
		return arg;
	}
	return expression_tree_mutator(node, bind_args, binding);
}

Query *
scd2_parse_subquery(PlannerInfo *root, const char *sql, List *args)
{
	Oid *types = palloc(list_length(args) * sizeof(Oid));
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = hide_error_position};
	Binding binding = {args};
	List *queries;

	for (int i = 0; i < list_length(args); i++)
		types[i] = exprType(list_nth(args, i));
	error_context_stack = &callback;
	queries =
		pg_analyze_and_rewrite_fixedparams(linitial_node(RawStmt,
														 pg_parse_query(sql)),
										   sql, types, list_length(args), NULL);
	error_context_stack = callback.previous;

	if (scd2_travelling)
		scd2_travel_rewrite(linitial(queries), args != NIL, root->glob);
	return (Query *) bind_args(linitial(queries), &binding);
}

/*
 * Give the subquery's columns the types of the row type's fields.  A cast in
 * its SQL would test a domain's present constraints on the values of the past.
 */
static void
relabel_columns(Query *subquery, TupleDesc desc)
{
	ListCell *cell;

	foreach(cell, subquery->targetList)
	{
		TargetEntry *column = lfirst(cell);
		Form_pg_attribute field = TupleDescAttr(desc, column->resno - 1);

		if (field->attisdropped)
			continue;
		if (!IsA(column->expr, Var))
			column->expr = (Expr *) makeNullConst(field->atttypid,
												  field->atttypmod,
												  field->attcollation);
		else if (exprType((Node *) column->expr) != field->atttypid)
			column->expr =
				(Expr *) makeRelabelType(column->expr, field->atttypid,
										 field->atttypmod, field->attcollation,
										 COERCE_IMPLICIT_CAST);
	}
}

/*
 * Correct what the planner concluded from the call alone: the plan now depends
 * on the role, and on whether the row policies are parallel safe.
 */
static void
record_dependencies(PlannerInfo *root, Oid funcid, Query *subquery)
{
	PlannerGlobal *glob = root->glob;
	char hazard;

	glob->dependsOnRole = true;
	if (!subquery->hasRowSecurity)
		return;

	hazard = max_parallel_hazard(subquery);
	if (hazard == PROPARALLEL_SAFE)
		return;
	if (glob->maxParallelHazard != PROPARALLEL_UNSAFE)
		glob->maxParallelHazard = hazard;
	if (hazard == PROPARALLEL_UNSAFE)
	{
		glob->parallelModeOK = false;

		/* A subquery may have been given workers already: see parallel.c. */
		record_plan_function_dependency(root, funcid);
	}
}

/* The call that an entry consists of, if it is a plain one of this function. */
static FuncExpr *
plain_call(const RangeTblEntry *entry, Oid funcid)
{
	Node *call;

	if (entry->rtekind != RTE_FUNCTION || entry->funcordinality ||
		list_length(entry->functions) != 1)
		return NULL;
	call = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
	if (!IsA(call, FuncExpr) || ((FuncExpr *) call)->funcid != funcid)
		return NULL;
	return (FuncExpr *) call;
}

/*
 * Add to an entry the names of the row type's newer columns.  A view's entry
 * has only those of its day, and a whole row would get NULL for the others.
 */
static void
name_added_columns(RangeTblEntry *entry, TupleDesc desc)
{
	Alias *eref = entry->eref;

	for (int i = list_length(eref->colnames); i < desc->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(desc, i)->attname);

		eref->colnames = lappend(eref->colnames, makeString(pstrdup(name)));
	}
}

/* Return a subquery entry to take the place of a reader's call. */
static RangeTblEntry *
subquery_entry(PlannerInfo *root, int rtindex, const FuncExpr *call,
			   Scd2ReaderQuery query)
{
	Scd2RowType *type = scd2_open_row_type(call->funcresulttype);
	List *times = time_arguments(call);
	RangeTblEntry *entry = copyObject(
		list_nth_node(RangeTblEntry, root->parse->rtable, rtindex - 1));
	List *references = scd2_references_to(root->parse, rtindex);
	char *sql;

	check_columns(references, type);
	scd2_protect_null_tests(root->parse);
	sql = reader_sql(type, query, times, used_columns(references, type));

	/* Like the planner, keep "functions": whole-row references consult it. */
	entry->rtekind = RTE_SUBQUERY;
	entry->subquery = scd2_parse_subquery(root, sql, times);
	relabel_columns(entry->subquery, type->desc);
	name_added_columns(entry, type->desc);
	root->glob->relationOids =
		lappend_oid(root->glob->relationOids,
					get_typ_typrelid(call->funcresulttype));
	record_dependencies(root, call->funcid, entry->subquery);
	return entry;
}

/* Answer a support request by exchanging each plain call of that reader. */
static void
inline_reader(Node *request, Scd2ReaderQuery query)
{
	PlannerInfo *root;
	Oid funcid;
	ListCell *cell;

	if (!IsA(request, SupportRequestSimplify))
		return;
	root = ((SupportRequestSimplify *) request)->root;
	funcid = ((SupportRequestSimplify *) request)->fcall->funcid;
	if (root == NULL || root->parse == NULL)
		return;

	/* A call that is left alone raises these errors when it runs. */
	if (object_aclcheck(ProcedureRelationId, funcid, GetUserId(),
						ACL_EXECUTE) != ACLCHECK_OK)
		return;

	/* The request does not say which entry it is about, so do them all. */
	foreach(cell, root->parse->rtable)
	{
		FuncExpr *call = plain_call(lfirst_node(RangeTblEntry, cell), funcid);

		if (call != NULL && OidIsValid(get_typ_typrelid(call->funcresulttype)))
			lfirst(cell) = subquery_entry(root, foreach_current_index(cell) + 1,
										  call, query);
	}
}

Datum
scd2_as_of_support(PG_FUNCTION_ARGS)
{
	inline_reader((Node *) PG_GETARG_POINTER(0), scd2_as_of_query);
	PG_RETURN_POINTER(NULL);
}

Datum
scd2_current_view_support(PG_FUNCTION_ARGS)
{
	inline_reader((Node *) PG_GETARG_POINTER(0), scd2_current_view_query);
	PG_RETURN_POINTER(NULL);
}

Datum
scd2_between_support(PG_FUNCTION_ARGS)
{
	inline_reader((Node *) PG_GETARG_POINTER(0), scd2_between_query);
	PG_RETURN_POINTER(NULL);
}

void
scd2_reparse_readers(void)
{
	Relation catalog = table_open(ProcedureRelationId, AccessShareLock);
	Oid schema = scd2_extension_schema();

	for (const char *const *name = scd2_reader_names; *name != NULL; name++)
	{
		CatCList *procs = SearchSysCacheList1(PROCNAMEARGSNSP,
											  CStringGetDatum(*name));

		for (int j = 0; j < procs->n_members; j++)
		{
			HeapTuple tuple = &procs->members[j]->tuple;
			Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(tuple);

			if (proc->pronamespace == schema && proc->pronargs > 0 &&
				proc->proargtypes.values[0] == ANYELEMENTOID)
				CacheInvalidateHeapTuple(catalog, tuple, NULL);
		}
		ReleaseSysCacheList(procs);
	}
	table_close(catalog, AccessShareLock);
}
