/*
 * destination_retype.c
 *		Converting a destination's column to its source's new type.
 *
 * Every version gets the conversion that the source got, USING clause
 * included.  That happens in place only if it loses nothing and no user's view
 * is in the way.  Otherwise the old column is retired, with its values and its
 * users, and a new one takes its name.  The new one holds the converted past,
 * with NULL for a value that cannot be converted.
 *
 * The user's expression is parsed as the user, and evaluated as the owner.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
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
#include "schema/replaced.h"
#include "schema/view_retype.h"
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
	const char *path;		/* the search_path for the expression, or NULL */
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
	Scd2Conversion conversion;
} Filling;

void
scd2_rename_in_destination(const Scd2Link *link, const char *from,
						   const char *to)
{
	scd2_rename_column(link->live, from, to);
	scd2_rename_column(link->archive, from, to);
	scd2_rename_in_views(link->live, from, to);
}

/* Act as the owner, under the search_path that the expression needs. */
static void
enter_owner(const Conversion *c, Scd2SavedRole *saved)
{
	scd2_enter_role(scd2_relation_owner(c->link->live), saved);
	scd2_set_for_now("datestyle", "ISO");
	scd2_set_for_now("extra_float_digits", "1");
	if (c->path != NULL)
		scd2_set_for_now("search_path", c->path);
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

/*
 * Parse the conversion for one heap, as the user, and prepare it as the owner.
 */
static Scd2Conversion
conversion_for(const Conversion *c, Oid heap)
{
	Relation rel = table_open(heap, NoLock);
	Scd2Retype retype = *c->retype;
	int32 typmod = c->to->atttypmod;
	Oid type = getBaseTypeAndTypmod(c->to->atttypid, &typmod);
	Scd2Conversion conversion;
	Scd2SavedRole saved;

	/* The expression could make something of an omitted column's NULLs. */
	if (scd2_has_name(scd2_read_settings(c->link).omit, retype.column))
		retype.using = NULL;
	conversion = scd2_parse_conversion(rel, c->source, &retype, type, typmod);
	table_close(rel, NoLock);

	conversion.expr = cast(conversion.expr, type, typmod);
	enter_owner(c, &saved);
	scd2_prepare_conversion(&conversion);
	scd2_leave_role(&saved);
	return conversion;
}

static char *
deparse(const Conversion *c, Node *expr)
{
	Scd2SavedRole saved;
	char *sql;

	enter_owner(c, &saved);
	sql = deparse_expression(expr, deparse_context_for("v", c->link->live),
							 false, false);
	scd2_leave_role(&saved);
	return sql;
}

/*
 * Is a condition true of any version?  One query is far faster than a try a
 * row.
 */
static bool
any_version(const Conversion *c, const char *condition)
{
	Scd2SavedRole saved;
	uint64 found;

	enter_owner(c, &saved);
	found = scd2_sql(
		"SELECT FROM ONLY %s v WHERE %s UNION ALL SELECT FROM ONLY %s v WHERE %s LIMIT 1",
		scd2_qualified_name(c->link->live), condition,
		scd2_qualified_name(c->link->archive), condition);
	scd2_leave_role(&saved);
	return found > 0;
}

/*
 * Set "repeatable", and if no value would be lost, "exact" and "using". Numbers
 * may change their scale; anything else must come back as the same bytes.
 */
static void
try_exact(void *arg)
{
	Conversion *c = arg;
	Scd2Conversion conversion = conversion_for(c, c->link->live);
	char *back = deparse(c, cast(conversion.expr, c->from->atttypid,
								 c->from->atttypmod));
	const char *column = quote_identifier(c->retype->column);
	char *differs = c->from->atttypid == NUMERICOID ?
						psprintf("%s IS DISTINCT FROM (%s)", column, back) :
						psprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
								 column, back);

	c->repeatable = !contain_volatile_functions(conversion.expr);
	c->exact = c->repeatable &&
			   (conversion.always_exact || !any_version(c, differs));
	if (c->exact)
		c->using = deparse(c, conversion.expr);
}

/* Set "using" if every value converts.  The condition is never true. */
static void
try_inexact(void *arg)
{
	Conversion *c = arg;
	char *using = deparse(c, conversion_for(c, c->link->live).expr);

	if (!any_version(c, psprintf("pg_catalog.num_nulls(%s)" SQL_GT "1", using)))
		c->using = using;
}

/*
 * The users' objects that depend on a column, in either heap or in a generated
 * view, or on a generated function that takes the column's type.  "output" is
 * SQL over an object's class "c" and its OID "o".
 */
static List *
users_of(const Scd2Link *link, const char *column, const char *output)
{
	bool is_key = scd2_has_name(scd2_primary_key_of(link->archive), column);
	List *ours =
		list_make2(psprintf("(%u, %u)", RelationRelationId, link->live),
				   psprintf("(%u, %u)", RelationRelationId, link->archive));
	ListCell *cell;

	foreach(cell, scd2_generated_objects(link->live))
	{
		const ObjectAddress *object = lfirst(cell);

		ours = lappend(ours,
					   psprintf("(%u, %u)", object->classId, object->objectId));
	}
	return scd2_catalog(
		"WITH ours AS (SELECT c::oid, o::oid FROM (VALUES %s) v (c, o))"
		" SELECT %s FROM (SELECT DISTINCT c, o FROM pg_depend"
		" LEFT JOIN pg_rewrite r ON classid = r.tableoid AND objid = r.oid"
		" LEFT JOIN pg_policy p ON classid = p.tableoid AND objid = p.oid,"
		" LATERAL (SELECT CASE WHEN r.oid IS NULL THEN classid ELSE %u END,"
		" coalesce(ev_class, objid)) u (c, o)"
		" WHERE deptype = 'n' AND (c, o) NOT IN (TABLE ours)"
		" AND polrelid IS DISTINCT FROM %u AND classid <> 'pg_constraint'::regclass"
		" AND (refclassid, refobjid) IN (TABLE ours)"
		" AND CASE refclassid WHEN 'pg_proc'::regclass THEN %s ELSE refobjsubid ="
		" (SELECT attnum FROM pg_attribute WHERE attrelid = refobjid AND attname = %s)"
		" END) users ORDER BY pg_describe_object(c, o, 0) COLLATE \"C\"",
		scd2_concat(ours, ", "), output, RelationRelationId, link->archive,
		is_key ? "true" : "false", quote_literal_cstr(column));
}

static Form_pg_attribute
column_of(Oid relid, const char *name)
{
	return TupleDescAttr(scd2_columns_of(relid), get_attnum(relid, name) - 1);
}

static Conversion *
plan_conversion(Oid source, const Scd2Link *link, Scd2Retype *retype,
				const char *path)
{
	Conversion *c = palloc0(sizeof(Conversion));

	*c = (Conversion){source,
					  link,
					  retype,
					  path,
					  column_of(link->live, retype->column),
					  column_of(source, retype->column)};
	c->users = users_of(link, retype->column, "pg_describe_object(c, o, 0)");
	(void) scd2_attempt(try_exact, c);
	if (c->repeatable && !c->exact)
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
alter_both(const Scd2Link *link, const char *path, const char *action)
{
	scd2_alter_on_path(link->live, path, action);
	scd2_alter_on_path(link->archive, path, action);
}

static void
fill_row(TupleTableSlot *stored, void *arg)
{
	Filling *filling = arg;
	Scd2Conversion *conversion = &filling->conversion;
	TupleTableSlot *row;

	if (!scd2_converts(conversion, stored))
		return;
	row = scd2_copy_row(RelationGetDescr(filling->heap), stored);
	row->tts_values[filling->attnum - 1] =
		ExecEvalExpr(conversion->forward, conversion->econtext,
					 &row->tts_isnull[filling->attnum - 1]);
	(void) scd2_replace_row(filling->heap, filling->indexes, stored, row);
	ExecDropSingleTupleTableSlot(row);
}

/* Give a retired column's successor those values that do convert. */
static void
fill_by_row(const Conversion *c, Oid heap)
{
	Filling filling = {.heap = table_open(heap, NoLock),
					   .attnum = get_attnum(heap, c->retired),
					   .conversion = conversion_for(c, heap)};
	Scd2SavedRole saved;

	enter_owner(c, &saved);
	filling.indexes = scd2_describe_indexes(filling.heap);
	scd2_visit_rows(filling.heap, fill_row, &filling);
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
	{
		scd2_begin_view_retype(c->link->live, column);
		scd2_empty_functions(c->link->live);
	}
	else
	{
		column = c->retired = scd2_retired_name(c->link, column);
		alter_both(c->link, NULL,
				   psprintf("ADD COLUMN %s %s", quote_identifier(column),
							type));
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
	if (c->retype->is_key)
		scd2_retype_replaced_key(c->link, c->retype->column, c->path,
								 scd2_base_type_sql(c->to->atttypid,
													c->to->atttypmod),
								 c->using);
	if (c->retype->is_key && c->retired == NULL)
		scd2_retype_feed_table(c->link->live, c->path, action);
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
	scd2_copy_in_replaced(link->live, c->retired, column);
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
	char *path = scd2_conversion_path(retypes);
	List *conversions = NIL;
	List *actions = NIL;
	List *retired = NIL;
	ListCell *cell;

	scd2_prepare_rewrite(scd2_table_open(link->live, NoLock));
	scd2_drop_policies(link);
	foreach(cell, retypes)
		conversions = lappend(conversions, plan_conversion(source, link,
														   lfirst(cell), path));
	foreach(cell, conversions)
	{
		char *action = prepare_conversion(lfirst(cell));

		if (action != NULL)
			actions = lappend(actions, action);
	}
	if (actions != NIL)
		alter_both(link, path, scd2_concat(actions, ", "));

	foreach(cell, conversions)
	{
		const Conversion *c = lfirst(cell);

		if (c->retired != NULL)
			retired = lappend(retired, lfirst(cell));
		else
			scd2_finish_view_retype(link->live, c->retype->column);
	}
	foreach(cell, retired)
		finish_retirement(lfirst(cell));
	scd2_check_merged_keys(scd2_table_open(link->live, NoLock), retypes);
	foreach(cell, retired)
		warn_of_retirement(lfirst(cell));
	return retired != NIL;
}

/* Drop what uses a column, as the user's CASCADE would have. */
static void
drop_users(const Scd2Link *link, const char *column)
{
	List *oids = users_of(link, column, "unnest(ARRAY[c, o])");
	ObjectAddresses *users = new_object_addresses();

	for (int i = 0; i < list_length(oids); i += 2)
	{
		ObjectAddress user = {atooid(list_nth(oids, i)),
							  atooid(list_nth(oids, i + 1)), 0};

		add_exact_object_address(&user, users);
		ereport(NOTICE, errmsg("drop cascades to %s",
							   getObjectDescription(&user, false)));
	}
	performMultipleDeletions(users, DROP_CASCADE, 0);
	CommandCounterIncrement();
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
	if (behavior == DROP_CASCADE)
		drop_users(&link, column);
	scd2_begin_view_retype(destination, column);
	scd2_empty_functions(destination);
	scd2_drop_policies(&link);
	scd2_detach_archive(&link);
	alter_both(&link, NULL, action);
	scd2_finish_view_retype(destination, column);
	if (scd2_has_name(scd2_primary_key_of(link.archive), column))
		scd2_retype_feed_table(destination, NULL, action);
	scd2_follow_table(&link);
	scd2_generate_objects(scd2_table_open(destination, NoLock));
}
