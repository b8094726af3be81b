/*
 * destination_retype.c
 *		Converting a destination's column to its source's new type.
 *
 * Every version gets the conversion that the source got, USING clause included.
 * That happens in place only if it loses nothing and no user's view is in the
 * way.  Otherwise the old column is retired, with its values and its users, and
 * a new one takes its name.  The new one holds the converted past, with NULL
 *for a value that cannot be converted.
 *
 * The user's expression is parsed as the user, and evaluated as the owner.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "schema/archive.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/destination_retype.h"
#include "schema/feed_events.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "schema/policies.h"
#include "schema/repair.h"
#include "schema/views.h"
#include "table/recognize.h"
#include "util/attempt.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "write/heap.h"
#include "write/visit.h"
#include "write/write.h"

typedef struct Conversion
{
	Oid source;
	const Scd2Link *link;
	Scd2Retype *retype;
	Form_pg_attribute from; /* the destination's column */
	Form_pg_attribute to;	/* the source's */

	char *using;	 /* SQL for the new value; NULL if some version has none */
	bool repeatable; /* would the same value always convert alike? */
	bool exact;		 /* does every value convert back to what it was? */
	List *users;	 /* descriptions of what keeps the column from changing */
	char *retired;	 /* the old column's new name, if it is retired */
} Conversion;

/* For filling a heap's new column a row at a time. */
typedef struct Filling
{
	Relation heap;
	List *indexes;
	AttrNumber attnum;
	ExprState *expr;
	ExprContext *econtext;
	Datum value;
	bool isnull;
} Filling;

void
scd2_rename_in_destination(const Scd2Link *link, const char *from,
						   const char *to)
{
	scd2_rename_column(link->live, from, to);
	scd2_rename_column(link->archive, from, to);
	scd2_rename_in_views(link->live, from, to);
}

/* The USING clause or else the old value, over the columns of one heap. */
static Node *
parse_using(const Conversion *c, ParseState *pstate, Oid heap)
{
	const char *column = c->retype->column;
	Relation rel = table_open(heap, NoLock);
	Node *expr = (Node *) makeVar(1, get_attnum(heap, column),
								  c->from->atttypid, c->from->atttypmod,
								  c->from->attcollation, 0);

	addNSItemToQuery(pstate,
					 addRangeTableEntryForRelation(
						 pstate, rel, AccessShareLock,
						 makeAlias(get_rel_name(c->source), NIL), false, true),
					 false, true, true);

	/* The expression could make something of an omitted column's NULLs. */
	if (c->retype->using != NULL &&
		!scd2_has_name(scd2_read_settings(c->link).omit, column))
		expr = transformExpr(pstate, copyObject(c->retype->using),
							 EXPR_KIND_ALTER_COL_TRANSFORM);
	table_close(rel, NoLock);
	return expr;
}

/* Cast as ALTER TABLE would if there is such a cast, else through text. */
static Node *
cast(Node *expr, Oid type, int32 typmod)
{
	Node *result = coerce_to_target_type(NULL, expr, exprType(expr), type,
										 typmod, COERCION_EXPLICIT,
										 COERCE_EXPLICIT_CAST, -1);

	return result != NULL ? result :
							cast(cast(expr, TEXTOID, -1), type, typmod);
}

/* The SQL of an expression, for the pinned search_path. */
static char *
deparse(const Conversion *c, Node *expr)
{
	Scd2SavedRole saved;
	char *sql;

	scd2_enter_role(scd2_relation_owner(c->link->live), &saved);
	scd2_set_for_now("datestyle", "ISO");
	scd2_set_for_now("extra_float_digits", "1");
	sql = deparse_expression(expr, deparse_context_for("v", c->link->live),
							 false, false);
	scd2_leave_role(&saved);
	return sql;
}

static bool
is_relabelling(const Conversion *c, Node *expr)
{
	Scd2SavedRole saved;

	scd2_enter_role(scd2_relation_owner(c->link->live), &saved);
	expr = (Node *) expression_planner((Expr *) expr);
	scd2_leave_role(&saved);
	while (IsA(expr, RelabelType))
		expr = (Node *) ((RelabelType *) expr)->arg;
	return IsA(expr, Var) && ((Var *) expr)->varattno == c->from->attnum;
}

/* Is an expression true of any version? */
static bool
any_version(const Conversion *c, const char *condition)
{
	Oid heaps[] = {c->link->live, c->link->archive};

	for (size_t i = 0; i < lengthof(heaps); i++)
	{
		if (scd2_query(scd2_relation_owner(heaps[i]),
					   "SELECT 1 FROM ONLY %s v WHERE %s LIMIT 1",
					   scd2_qualified_name(heaps[i]), condition) != NIL)
			return true;
	}
	return false;
}

static Node *
converted_value(const Conversion *c, Oid heap)
{
	ParseState *pstate = make_parsestate(NULL);
	int32 typmod = c->to->atttypmod;
	Oid type = getBaseTypeAndTypmod(c->to->atttypid, &typmod);
	Node *expr = cast(parse_using(c, pstate, heap), type, typmod);

	assign_expr_collations(pstate, expr);
	return expr;
}

/*
 * Set "exact" and "using" if no value would be lost.  Numbers may change their
 * scale; anything else must come back as the same bytes.
 */
static void
try_exact(void *arg)
{
	Conversion *c = arg;
	const char *column = quote_identifier(c->retype->column);
	Node *expr = converted_value(c, c->link->live);
	char *back = deparse(c, cast(expr, c->from->atttypid, c->from->atttypmod));

	if (contain_volatile_functions(expr))
		return;
	c->exact = is_relabelling(c, expr) ||
			   !any_version(c, psprintf(c->from->atttypid == NUMERICOID ?
											"%s IS DISTINCT FROM (%s)" :
											"record_image_ne(ROW(%s), ROW(%s))",
										column, back));
	if (c->exact)
		c->using = deparse(c, expr);
}

/* Set "repeatable" and, if every value converts, "using". */
static void
try_inexact(void *arg)
{
	Conversion *c = arg;
	Node *expr = converted_value(c, c->link->live);
	char *using = deparse(c, expr);

	c->repeatable = !contain_volatile_functions(expr);
	if (c->repeatable && !any_version(c, psprintf("num_nulls(%s) > 1", using)))
		c->using = using;
}

/*
 * The users' objects that depend on a column, or on a generated object that
 * would have to be dropped: a view, or a function that takes the column's type.
 */
static List *
users_of(const Conversion *c)
{
	const Scd2Link *link = c->link;
	List *ours = list_make1("(0, 0)");
	ListCell *cell;

	foreach(cell, scd2_generated_objects(link->live))
	{
		const ObjectAddress *object = lfirst(cell);

		ours = lappend(ours,
					   psprintf("(%u, %u)", object->classId, object->objectId));
	}
	return scd2_catalog(
		"WITH ours AS (SELECT c::oid, o::oid FROM (VALUES %s) v (c, o))"
		" SELECT DISTINCT pg_describe_object(c, o, 0) FROM pg_depend"
		" LEFT JOIN pg_rewrite r ON classid = r.tableoid AND objid = r.oid"
		" LEFT JOIN pg_policy p ON classid = p.tableoid AND objid = p.oid,"
		" LATERAL (SELECT CASE WHEN r.oid IS NULL THEN classid ELSE %u END,"
		" coalesce(ev_class, objid)) u (c, o)"
		" WHERE deptype = 'n' AND (c, o) NOT IN (TABLE ours)"
		" AND polrelid IS DISTINCT FROM %u AND classid <> 'pg_constraint'::regclass"
		" AND ((refclassid, refobjid) IN (TABLE ours)"
		" AND (refclassid <> 'pg_proc'::regclass OR %s) OR refclassid = %u"
		" AND (refobjid, refobjsubid) IN ((%u, %d), (%u, %d))) ORDER BY 1",
		scd2_concat(ours, ", "), RelationRelationId, link->archive,
		c->retype->is_key ? "true" : "false", RelationRelationId, link->live,
		c->from->attnum, link->archive,
		get_attnum(link->archive, c->retype->column));
}

static Form_pg_attribute
column_of(Oid relid, const char *name)
{
	return TupleDescAttr(scd2_columns_of(relid), get_attnum(relid, name) - 1);
}

static Conversion *
plan_conversion(Oid source, const Scd2Link *link, Scd2Retype *retype)
{
	Conversion *c = palloc0(sizeof(Conversion));

	*c = (Conversion){source, link, retype,
					  column_of(link->live, retype->column),
					  column_of(source, retype->column)};
	c->users = users_of(c);
	(void) scd2_attempt(try_exact, c);
	if (!c->exact)
		(void) scd2_attempt(try_inexact, c);

	if (retype->is_key && c->using == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("past values of key column \"%s\" cannot be converted "
					   "to type %s",
					   retype->column, format_type_be(c->to->atttypid)));
	retype->may_merge_keys = retype->is_key && !c->exact;
	return c;
}

static void
alter_both(const Scd2Link *link, const char *action)
{
	scd2_alter_on_path(link->live, NULL, action);
	scd2_alter_on_path(link->archive, NULL, action);
}

static void
evaluate(void *arg)
{
	Filling *filling = arg;

	filling->value = ExecEvalExpr(filling->expr, filling->econtext,
								  &filling->isnull);
}

static void
fill_row(TupleTableSlot *stored, void *arg)
{
	Filling *filling = arg;
	TupleTableSlot *row;

	filling->econtext->ecxt_scantuple = stored;
	if (scd2_attempt(evaluate, filling) != NULL || filling->isnull)
		return;
	row = scd2_copy_row(RelationGetDescr(filling->heap), stored);
	scd2_assign(row, filling->attnum, filling->value);
	(void) scd2_replace_row(filling->heap, filling->indexes, stored, row);
	ExecDropSingleTupleTableSlot(row);
}

/* Give a retired column's successor those values that do convert. */
static void
fill_by_row(const Conversion *c, Oid heap)
{
	Node *expr = converted_value(c, heap);
	Filling filling = {.heap = table_open(heap, NoLock),
					   .attnum = get_attnum(heap, c->retired)};
	Scd2SavedRole saved;

	scd2_enter_role(scd2_relation_owner(heap), &saved);
	filling.indexes = scd2_describe_indexes(filling.heap);
	filling.expr = ExecInitExpr(expression_planner((Expr *) expr), NULL);
	filling.econtext = CreateStandaloneExprContext();
	scd2_visit_rows(filling.heap, fill_row, &filling);
	FreeExprContext(filling.econtext, true);
	scd2_leave_role(&saved);
	table_close(filling.heap, NoLock);
}

/*
 * Return the action that converts a column.  For one that is to be retired, add
 * its successor now, under the retired name, for that action to fill.
 */
static char *
prepare_conversion(Conversion *c)
{
	const char *column = c->retype->column;
	char *type = scd2_carried_type_sql(c->to);
	char *action;

	if (c->exact && c->users == NIL)
		scd2_release_objects(c->link->live, DROP_RESTRICT);
	else
	{
		column = c->retired = scd2_retired_name(c->link, column);
		alter_both(c->link, psprintf("ADD COLUMN %s %s",
									 quote_identifier(column), type));
	}
	if (c->using == NULL && c->repeatable)
	{
		fill_by_row(c, c->link->live);
		fill_by_row(c, c->link->archive);
	}
	if (c->using == NULL)
		return NULL;

	action = psprintf("ALTER %s TYPE %s USING %s", quote_identifier(column),
					  type, c->using);
	if (c->retype->is_key && c->retired == NULL)
		scd2_retype_feed_table(c->link->live, NULL, action);
	return action;
}

/* Move a heap's primary key from a retired column to its successor. */
static void
move_key(Oid heap, const Conversion *c)
{
	List *key = scd2_primary_key_of(heap);
	ListCell *cell;

	foreach(cell, key)
	{
		if (strcmp(lfirst(cell), c->retired) == 0)
			lfirst(cell) = c->retype->column;
	}
	scd2_ddl_for_each(heap,
					  "SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I',"
					  " conrelid::regclass, conname) FROM pg_constraint"
					  " WHERE conrelid = %u AND contype = 'p'",
					  heap);
	scd2_alter(heap, "ALTER %s DROP NOT NULL", quote_identifier(c->retired));
	scd2_alter(heap, "ALTER %s SET NOT NULL",
			   quote_identifier(c->retype->column));
	scd2_create_beside(heap, "ALTER TABLE %s ADD PRIMARY KEY (%s)",
					   scd2_qualified_name(heap), scd2_quoted_names(key));
}

/* The function that takes a key of the old type gives up its name. */
static void
retire_key_function(const Conversion *c)
{
	Oid live = c->link->live;
	ListCell *cell;

	foreach(cell, scd2_as_of_functions(live, "ours AND pronargs > 1"))
	{
		ObjectAddress function = {ProcedureRelationId, atooid(lfirst(cell)), 0};

		if (scd2_catalog("SELECT 1 FROM pg_depend WHERE refclassid = %u"
						 " AND refobjid = %u",
						 function.classId, function.objectId) == NIL)
			performDeletion(&function, DROP_RESTRICT,
							PERFORM_DELETION_INTERNAL);
		else
			scd2_create_beside(live, "ALTER FUNCTION %s RENAME TO %s",
							   getObjectIdentity(&function, false),
							   quote_identifier(scd2_derived_name(
								   psprintf("%s_%s", get_rel_name(live),
											c->retired),
								   SCD2_AS_OF_SUFFIX)));
	}
}

static void
warn_of_retirement(const Conversion *c)
{
	char *reason = "Some of its values cannot be converted.";

	if (c->using != NULL && !c->exact)
		reason = "Not all of its values convert exactly.";
	if (c->users != NIL)
		reason = psprintf(
			"These are in the way, and go on reading the old column, which is NULL from now on: %s.",
			scd2_concat(c->users, ", "));
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("%s keeps the old values of \"%s\" in column \"%s\"",
				   scd2_qualified_name(c->link->live), c->retype->column,
				   c->retired),
			errdetail_internal("%s", reason),
			c->users != NIL ?
				errhint("Create them again, to use the new column.") :
				0);
}

/* Swap the names of the old column and its successor. */
static void
finish_retirement(const Conversion *c)
{
	const Scd2Link *link = c->link;
	const char *column = c->retype->column;
	char *spare = scd2_retired_name(link, column);
	Scd2Settings settings = scd2_read_settings(link);

	/* It is keyed by the old values, and holds nothing that is history. */
	if (c->retype->is_key)
		scd2_drop_feed_table(link->live);

	scd2_rename_in_destination(link, c->retired, spare);
	scd2_rename_in_destination(link, column, c->retired);
	scd2_rename_in_destination(link, spare, column);
	if (c->retype->is_key)
	{
		move_key(link->live, c);
		move_key(link->archive, c);
		retire_key_function(c);
	}

	/* Or emptying it would overwrite the active versions' values. */
	if (settings.track != NIL &&
		(c->retype->is_key || scd2_has_name(settings.track, column)))
	{
		settings.track = lappend(settings.track, c->retired);
		scd2_write_settings(link, &settings);
	}
}

/* In one command, since each expression may read the others' old values. */
bool
scd2_retype_destination(Oid source, const Scd2Link *link, const List *retypes)
{
	List *conversions = NIL;
	List *actions = NIL;
	List *retired = NIL;
	ListCell *cell;

	scd2_prepare_rewrite(scd2_table_open(link->live, NoLock));
	scd2_drop_policies(link);
	foreach(cell, retypes)
		conversions = lappend(conversions,
							  plan_conversion(source, link, lfirst(cell)));
	foreach(cell, conversions)
	{
		char *action = prepare_conversion(lfirst(cell));

		if (action != NULL)
			actions = lappend(actions, action);
	}
	if (actions != NIL)
		alter_both(link, scd2_concat(actions, ", "));

	foreach(cell, conversions)
	{
		if (((Conversion *) lfirst(cell))->retired != NULL)
			retired = lappend(retired, lfirst(cell));
	}
	foreach(cell, retired)
		finish_retirement(lfirst(cell));
	scd2_check_merged_keys(scd2_table_open(link->live, NoLock), retypes);
	foreach(cell, retired)
		warn_of_retirement(lfirst(cell));
	return retired != NIL;
}

void
scd2_keep_as_text(Oid destination, const char *column, DropBehavior behavior)
{
	const char *name = quote_identifier(column);
	char *action = psprintf("ALTER %s TYPE text USING %s::text", name, name);
	Scd2Link link;

	scd2_lock_history(destination, SCD2_LOCK_HEAPS);
	link = scd2_table_open(destination, NoLock)->link;
	scd2_prepare_rewrite(scd2_table_open(destination, NoLock));
	scd2_release_objects(destination, behavior);
	scd2_drop_policies(&link);
	scd2_detach_archive(&link);
	alter_both(&link, action);
	if (scd2_has_name(scd2_primary_key_of(link.archive), column))
		scd2_retype_feed_table(destination, NULL, action);
	scd2_follow_table(&link);
	scd2_generate_objects(scd2_table_open(destination, NoLock));
}
