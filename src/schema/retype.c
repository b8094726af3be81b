/*
 * retype.c
 *		Converting closed versions to a column's new type.
 *
 * The archive gets the conversion that the table got, USING clause included.
 * It is rehearsed first.  If any value fails to convert, or does not convert
 * back to what it was, the old values are also kept in a retired column, and
 * those that failed read as NULL.
 *
 * The user's expression is parsed as the user and evaluated as the table's
 * owner, both under the user's search_path, which the functions that it calls
 * may need.  That lends nothing: only an owner can have written it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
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
#include "schema/column.h"
#include "schema/command.h"
#include "schema/feed_events.h"
#include "schema/policies.h"
#include "schema/retype.h"
#include "table/row.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"
#include "write/visit.h"

typedef struct Conversion
{
	const Scd2Retype *retype;
	FormData_pg_attribute from;
	Oid type;
	int32 typmod;
	Oid collation;
	bool omitted; /* so NULL must stay NULL */
	Node *expr;	  /* before the final cast */

	ExprContext *econtext;
	ExprState *forward;
	ExprState *round_trip;
	bool lossy;
	StringInfoData failed; /* TIDs, as the inside of an array literal */
} Conversion;

bool
scd2_can_cast(Oid from, Oid to)
{
	return can_coerce_type(1, &from, &to, COERCION_EXPLICIT);
}

static Node *
parse_expression(const Scd2Link *link, Relation archive, const Conversion *c)
{
	ParseState *pstate = make_parsestate(NULL);
	Node *expr;

	if (c->retype->using == NULL)
		return (Node *) makeVar(1, c->from.attnum, c->from.atttypid,
								c->from.atttypmod, c->from.attcollation, 0);

	addNSItemToQuery(pstate,
					 addRangeTableEntryForRelation(
						 pstate, archive, AccessShareLock,
						 makeAlias(get_rel_name(link->live), NIL), false, true),
					 false, true, true);
	expr = transformExpr(pstate, c->retype->using,
						 EXPR_KIND_ALTER_COL_TRANSFORM);
	assign_expr_collations(pstate, expr);
	return expr;
}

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

/* False if the value is at fault; any other error is passed on. */
static bool
try_evaluate(Conversion *c, ExprState *expr, Datum *value, bool *isnull)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	volatile bool succeeded = true;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		*value = ExecEvalExpr(expr, c->econtext, isnull);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData *error;
		int category;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();

		category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
		if (category != ERRCODE_DATA_EXCEPTION &&
			category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION &&
			category != ERRCODE_PLPGSQL_ERROR)
			ReThrowError(error);
		succeeded = false;
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return succeeded;
}

static void
rehearse_row(TupleTableSlot *stored, void *arg)
{
	Conversion *c = arg;
	bool was_null;
	Datum was = slot_getattr(stored, c->from.attnum, &was_null);
	Datum value;
	bool isnull;

	if (was_null && c->omitted)
		return;
	c->econtext->ecxt_scantuple = stored;
	if (!c->lossy && try_evaluate(c, c->round_trip, &value, &isnull) &&
		scd2_same_image(&c->from, was, was_null, value, isnull))
		return;

	c->lossy = true;
	if (!try_evaluate(c, c->forward, &value, &isnull))
		appendStringInfo(&c->failed, "%s\"(%u,%u)\"", c->failed.len ? "," : "",
						 ItemPointerGetBlockNumber(&stored->tts_tid),
						 ItemPointerGetOffsetNumber(&stored->tts_tid));
}

static bool
is_relabelling(Expr *expr, AttrNumber attnum)
{
	while (IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	return IsA(expr, Var) && ((Var *) expr)->varattno == attnum;
}

static void
rehearse(Relation archive, Conversion *c)
{
	Node *forward = cast(c->expr, c->type, c->typmod, COERCION_ASSIGNMENT);

	if (forward == NULL)
		forward = c->expr = cast_somehow(c->expr, c->type, c->typmod);

	c->econtext = CreateStandaloneExprContext();
	c->forward = prepare(forward);
	c->round_trip = prepare(
		cast_somehow(copyObject(forward), c->from.atttypid, c->from.atttypmod));
	if (!is_relabelling(c->forward->expr, c->from.attnum))
		scd2_visit_rows(archive, rehearse_row, c);
	FreeExprContext(c->econtext, true);
}

static void
refuse_key(const Scd2Link *link, const char *column, const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot change the type of key column \"%s\" of table \"%s\"",
			   column, get_rel_name(link->live)),
		errdetail_internal("%s", detail),
		errhint(
			"Write a USING clause that gives every old key a new one of its "
			"own, from that column alone."));
}

/* A conversion that gives another answer each time says nothing of the past. */
static void
check_repeatable(const Scd2Link *link, Conversion *c)
{
	Bitmapset *inputs = NULL;

	pull_varattnos(c->expr, 1, &inputs);
	if (c->retype->is_key &&
		(contain_volatile_functions(c->expr) ||
		 !bms_equal(inputs,
					bms_make_singleton(c->from.attnum -
									   FirstLowInvalidHeapAttributeNumber))))
		refuse_key(link, c->retype->column,
				   "Closed versions would no longer match their rows.");
	if (contain_volatile_functions(c->expr))
		c->expr = (Node *) makeNullConst(c->type, c->typmod, c->collation);
}

/*
 * Adds the retired column, and returns the action that fills it.  Until then
 * it holds just the values that do not convert, to flag their rows.
 */
static char *
keep_old_values(const Scd2Link *link, const Conversion *c, char **using)
{
	const char *column = quote_identifier(c->retype->column);
	char *name = scd2_retired_name(link, c->retype->column);
	const char *retired = quote_identifier(name);
	char *type = scd2_base_type_sql(c->from.atttypid, c->from.atttypmod);

	scd2_alter(link->archive, "ADD COLUMN %s %s", retired, type);
	if (!c->retype->is_key)
		scd2_alter(link->archive, "ALTER %s DROP NOT NULL", column);
	if (c->failed.len > 0)
	{
		if (c->retype->is_key)
			refuse_key(link, c->retype->column,
					   "The key of a closed version cannot be converted.");
		scd2_require_nullable(
			link->live, c->retype->column,
			"Write a USING clause that converts the values of closed versions too.");
		scd2_unguarded(
			link->archive,
			"UPDATE ONLY %s SET %s = %s WHERE ctid = ANY ('{%s}'::tid[])",
			scd2_qualified_name(link->archive), retired, column,
			c->failed.data);
		*using =
			psprintf("CASE WHEN pg_catalog.num_nulls(%s)::boolean THEN %s END",
					 retired, *using);
	}
	ereport(NOTICE,
			errmsg("closed versions keep their old values of \"%s\" in column "
				   "\"%s\" of \"%s\"",
				   c->retype->column, name, get_rel_name(link->archive)),
			errdetail("Not all of them convert exactly."));
	return psprintf(", ALTER %s TYPE %s USING %s", retired, type, column);
}

static char *
retype_action(const Conversion *c, const char *using)
{
	return psprintf("ALTER %s TYPE %s%s USING %s",
					quote_identifier(c->retype->column),
					scd2_qualified_type(c->type, c->typmod),
					scd2_collate_clause(c->collation), using);
}

static bool
keeps_equality(const Conversion *c)
{
	return c->collation == c->from.attcollation &&
		   lookup_type_cache(c->type, TYPECACHE_BTREE_OPFAMILY)->btree_opf ==
			   lookup_type_cache(c->from.atttypid, TYPECACHE_BTREE_OPFAMILY)
				   ->btree_opf;
}

/* The actions for one column, or NULL if scd2_mirror_columns() must do. */
static char *
plan_conversion(const Scd2Link *link, Scd2Retype *retype, const char *path)
{
	AttrNumber from = get_attnum(link->archive, retype->column);
	AttrNumber to = get_attnum(link->live, retype->column);
	Conversion c = {.retype = retype};
	Relation archive;
	Scd2SavedRole saved;
	char *using;
	char *keep = "";

	if (from <= 0 || to <= 0 || get_attgenerated(link->archive, from))
		return NULL;

	archive = table_open(link->archive, NoLock);
	c.from = *TupleDescAttr(RelationGetDescr(archive), from - 1);
	get_atttypetypmodcoll(link->live, to, &c.type, &c.typmod, &c.collation);
	initStringInfo(&c.failed);
	c.omitted = scd2_has_name(scd2_read_settings(link).omit, retype->column);
	c.expr = parse_expression(link, archive, &c);
	check_repeatable(link, &c);

	scd2_enter_role(archive->rd_rel->relowner, &saved);
	if (path != NULL)
		scd2_set_for_now("search_path", path);
	rehearse(archive, &c);
	using =
		deparse_expression(c.expr,
						   deparse_context_for(RelationGetRelationName(archive),
											   link->archive),
						   false, false);
	scd2_leave_role(&saved);
	table_close(archive, NoLock);

	if (c.omitted && retype->using != NULL)
		using = psprintf(
			"CASE WHEN pg_catalog.num_nonnulls(%s)::boolean THEN %s END",
			quote_identifier(retype->column), using);
	if (retype->is_key)
	{
		retype->may_merge_keys = c.lossy || !keeps_equality(&c);
		scd2_retype_feed_table(link->live, path, retype_action(&c, using));
	}
	if (c.lossy)
		keep = keep_old_values(link, &c, &using);
	return psprintf("%s%s", retype_action(&c, using), keep);
}

/* With "$user" resolved, if the user wrote any expression; else NULL. */
static char *
path_for(const List *retypes)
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

/* In one command, since each expression may read the others' old values. */
void
scd2_retype_columns(const Scd2Link *link, const List *retypes)
{
	char *path = path_for(retypes);
	StringInfoData actions;
	ListCell *cell;

	initStringInfo(&actions);
	foreach(cell, retypes)
	{
		char *action = plan_conversion(link, lfirst(cell), path);

		if (action != NULL)
			appendStringInfo(&actions, "%s%s", actions.len ? ", " : "", action);
	}
	if (actions.len > 0)
	{
		scd2_drop_policies(link);
		scd2_alter_on_path(link->archive, path, actions.data);
	}
}

/* The table's own index finds only those merged keys that are both active. */
void
scd2_check_merged_keys(const Scd2Table *table, const List *retypes)
{
	const char *start = scd2_sys_sql(table, SCD2_START);
	const char *column = NULL;
	ListCell *cell;

	foreach(cell, retypes)
	{
		const Scd2Retype *retype = lfirst(cell);

		if (retype->may_merge_keys)
			column = retype->column;
	}
	if (column != NULL &&
		scd2_query(
			table->owner,
			"SELECT 1 FROM (SELECT %s > lead(%s) OVER (PARTITION BY %s ORDER BY %s)"
			" AS overlapping FROM (%s) v) w WHERE overlapping LIMIT 1",
			scd2_sys_sql(table, SCD2_END), start,
			scd2_quoted_names(scd2_key_columns(table)), start,
			scd2_history_sql(table)) != NIL)
		refuse_key(&table->link, column,
				   "Two keys that existed at the same time would become one.");
}
