/*
 * conversion.c
 *		Trying a column's change of type on rows, without changing them.
 *
 * The user's expression is parsed as the user and evaluated as the table's
 * owner, both under the user's search_path, which the functions that it calls
 * may need.  That lends nothing: only an owner can have written it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "schema/conversion.h"
#include "table/row.h"
#include "util/attempt.h"
#include "util/names.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/* An expression to evaluate, and its result. */
typedef struct Evaluation
{
	ExprState *expr;
	ExprContext *econtext;
	Datum value;
	bool isnull;
} Evaluation;

bool
scd2_can_cast(Oid from, Oid to)
{
	return can_coerce_type(1, &from, &to, COERCION_EXPLICIT);
}

/* "$user" is resolved here, since the role is about to change. */
char *
scd2_conversion_path(const List *retypes)
{
	bool written = false;
	List *names = NIL;
	List *schemas;
	ListCell *cell;

	foreach(cell, retypes)
		written |= ((Scd2Retype *) lfirst(cell))->using != NULL;
	if (!written)
		return NULL;

	schemas = fetch_search_path(true);
	foreach(cell, schemas)
	{
		char *name = get_namespace_name_or_temp(lfirst_oid(cell));

		if (name != NULL)
			names = lappend(names, name);
	}
	return scd2_quoted_names(names);
}

Scd2Conversion
scd2_parse_conversion(Relation heap, Oid live, const Scd2Retype *retype,
					  Oid type, int32 typmod)
{
	AttrNumber attnum = get_attnum(RelationGetRelid(heap), retype->column);
	Scd2Conversion c = {*TupleDescAttr(RelationGetDescr(heap), attnum - 1),
						type, typmod};
	ParseState *pstate = make_parsestate(NULL);

	if (retype->using == NULL)
	{
		c.expr = (Node *) makeVar(1, attnum, c.from.atttypid, c.from.atttypmod,
								  c.from.attcollation, 0);
		return c;
	}

	addNSItemToQuery(pstate,
					 addRangeTableEntryForRelation(
						 pstate, heap, AccessShareLock,
						 makeAlias(get_rel_name(live), NIL), false, true),
					 false, true, true);
	c.expr = transformExpr(pstate, copyObject(retype->using),
						   EXPR_KIND_ALTER_COL_TRANSFORM);
	assign_expr_collations(pstate, c.expr);
	return c;
}

/* An expression cast to a type; NULL if there is no such cast. */
static Node *
cast(Node *expr, Oid type, int32 typmod, CoercionContext context)
{
	return coerce_to_target_type(NULL, expr, exprType(expr), type, typmod,
								 context, COERCE_EXPLICIT_CAST, -1);
}

/* By a cast where there is one, else through text. */
static Node *
cast_somehow(Node *expr, Oid type, int32 typmod)
{
	Node *result = cast(expr, type, typmod, COERCION_EXPLICIT);

	if (result == NULL)
		result = cast(cast(expr, TEXTOID, -1, COERCION_EXPLICIT), type, typmod,
					  COERCION_EXPLICIT);
	return result;
}

static ExprState *
prepare(Node *expr)
{
	assign_expr_collations(make_parsestate(NULL), expr);
	return ExecInitExpr(expression_planner((Expr *) expr), NULL);
}

/* Is this a cast of an integer to a wider one, or to numeric of any size? */
static bool
widens(const Expr *expr)
{
	const FuncExpr *call = (const FuncExpr *) expr;

	return IsA(expr, FuncExpr) &&
		   (call->funcid == F_INT4_INT2 || call->funcid == F_INT8_INT2 ||
			call->funcid == F_INT8_INT4 || call->funcid == F_NUMERIC_INT2 ||
			call->funcid == F_NUMERIC_INT4 || call->funcid == F_NUMERIC_INT8);
}

/* Is this the column itself, at most relabelled or widened? */
static bool
keeps_every_value(const Expr *expr, AttrNumber attnum)
{
	while (IsA(expr, RelabelType) || widens(expr))
		expr = IsA(expr, RelabelType) ?
				   ((const RelabelType *) expr)->arg :
				   linitial(((const FuncExpr *) expr)->args);
	return IsA(expr, Var) && ((const Var *) expr)->varattno == attnum;
}

void
scd2_prepare_conversion(Scd2Conversion *c)
{
	Node *forward = cast(c->expr, c->type, c->typmod, COERCION_ASSIGNMENT);

	if (forward == NULL)
		forward = c->expr = cast_somehow(c->expr, c->type, c->typmod);

	c->econtext = CreateStandaloneExprContext();
	c->forward = prepare(forward);
	c->round_trip = prepare(
		cast_somehow(copyObject(forward), c->from.atttypid, c->from.atttypmod));
	c->always_exact = keeps_every_value(c->forward->expr, c->from.attnum);
}

static void
evaluate(void *arg)
{
	Evaluation *e = arg;

	e->value = ExecEvalExpr(e->expr, e->econtext, &e->isnull);
}

/* Return false if the row's value is at fault.  Any other error is raised. */
static bool
try_evaluate(Evaluation *e, TupleTableSlot *row)
{
	ErrorData *error;
	int category;

	e->econtext->ecxt_scantuple = row;
	error = scd2_attempt(evaluate, e);
	if (error == NULL)
		return true;

	category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
	if (category != ERRCODE_DATA_EXCEPTION &&
		category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION &&
		category != ERRCODE_PLPGSQL_ERROR)
		ReThrowError(error);
	return false;
}

bool
scd2_converts(Scd2Conversion *c, TupleTableSlot *row)
{
	Evaluation e = {c->forward, c->econtext};

	return try_evaluate(&e, row);
}

bool
scd2_converts_exactly(Scd2Conversion *c, TupleTableSlot *row)
{
	Evaluation e = {c->round_trip, c->econtext};
	bool was_null;
	Datum was = slot_getattr(row, c->from.attnum, &was_null);

	return try_evaluate(&e, row) &&
		   scd2_same_image(&c->from, was, was_null, e.value, e.isnull);
}
