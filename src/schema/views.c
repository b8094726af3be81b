/*
 * views.c
 *		Making the views and functions of a table.
 *
 * Their queries are stored parsed, so no search_path can redirect them.  Each
 * contains the alias by which generated.c knows it.  The caller holds the locks
 * of scd2_lock_history().
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "plan/support.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/compat_view.h"
#include "schema/feed_events.h"
#include "schema/grants.h"
#include "schema/replaced.h"
#include "schema/views.h"
#include "table/shards.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

/* Create one view, or replace its query. */
static void
generate_view(const Scd2Table *table, const char *suffix, const char *query,
			  const char *comment)
{
	Oid live = table->link.live;
	char *name = scd2_generated_sql(live, suffix);
	bool is_new = !OidIsValid(scd2_generated_view(live, suffix));

	if (is_new)
		scd2_check_name_free(get_rel_namespace(live),
							 scd2_generated_name(live, suffix));
	scd2_create_beside(live, "CREATE OR REPLACE VIEW %s%s AS %s", name,
					   scd2_has_row_security(live) ?
						   " WITH (security_invoker = true)" :
						   "",
					   query);
	if (is_new)
		scd2_hand_over(live, psprintf("VIEW %s", name), comment);
}

/* Wrap a query so that it has the alias of a generated object. */
static char *
with_alias(const char *query)
{
	return psprintf("SELECT * FROM (%s) " SCD2_GENERATED_ALIAS, query);
}

/* Refuse if a user's function has the name and these argument types. */
static void
check_function_free(Oid live, const char *types)
{
	List *taken =
		scd2_as_of_functions(live, psprintf("NOT ours AND proargtypes = '%s'",
											types));

	if (taken != NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_FUNCTION),
				errmsg("function %s already exists",
					   format_procedure(atooid(linitial(taken)))),
				errdetail("History mode needs that name."),
				errhint("Rename or drop the function."));
}

/* A call of one of the functions that warn if history does not reach $1. */
static char *
warning_call(const Scd2Table *table, const char *function)
{
	return psprintf("%s(%s::regclass, $1)", scd2_extension_object(function),
					quote_literal_cstr(scd2_qualified_name(table->link.live)));
}

/*
 * SQL for the versions in "source" that were true at $1, of which "at" is
 * another spelling.  Without the LEAST, 'infinity' would find no active row.
 */
static char *
true_at_instant(const Scd2Table *table, const char *source, const char *at)
{
	return psprintf("SELECT * FROM (%s) " SCD2_GENERATED_ALIAS
					" WHERE %s <= %s AND %s > %s($1, %s)",
					source, scd2_sys_sql(table, SCD2_START), at,
					scd2_sys_sql(table, SCD2_END), scd2_earlier_sql(table),
					scd2_time_literal(SCD2_OPEN_END - 1));
}

/* The key's types, in a list of OIDs. */
static List *
key_types(const Scd2Table *table)
{
	List *types = NIL;

	for (int i = 0; i < table->nkeys; i++)
		types = lappend_oid(
			types,
			TupleDescAttr(table->desc, table->keys[i].attnum - 1)->atttypid);
	return types;
}

/*
 * The same with float8 for each integer that is narrower than bigint.
 *
 * A call with a bigint finds no function that takes an integer, as that cast is
 * not implicit.  But an overload for bigint would make calls with a literal or
 * an untyped parameter ambiguous.  float8 is the preferred numeric type, so the
 * parser picks it for all of those, and it holds any integer exactly.
 */
static List *
wide_key_types(const Scd2Table *table)
{
	List *types = key_types(table);
	ListCell *cell;

	foreach(cell, types)
	{
		Oid base = getBaseType(lfirst_oid(cell));

		if (base == INT2OID || base == INT4OID)
			lfirst_oid(cell) = FLOAT8OID;
	}
	return types;
}

/* The value of proargtypes for <t>_as_of with these key arguments. */
static char *
argument_vector(const List *types)
{
	List *oids = list_make1(psprintf("%u", TIMESTAMPTZOID));
	ListCell *cell;

	foreach(cell, types)
		oids = lappend(oids, psprintf("%u", lfirst_oid(cell)));
	return scd2_concat(oids, " ");
}

/*
 * Create <t>_as_of with key arguments of these types, or replace its query.  It
 * is plain SQL, neither strict nor volatile, so that the planner inlines it.
 */
static void
generate_function(const Scd2Table *table, const List *types, const char *query,
				  const char *comment)
{
	Oid live = table->link.live;
	char *vector = argument_vector(types);
	bool is_new = scd2_as_of_functions(live,
									   psprintf("ours AND proargtypes = '%s'",
												vector)) == NIL;
	StringInfoData signature;
	ListCell *cell;

	if (is_new)
		check_function_free(live, vector);

	/*
	 * Beside a named argument, the server deparses an unnamed one as "", and
	 * the dump does not restore.  The column's name will not do, since an
	 * argument cannot follow a rename.
	 */
	initStringInfo(&signature);
	appendStringInfo(&signature, "%s(at timestamptz",
					 scd2_generated_sql(live, SCD2_AS_OF_SUFFIX));
	foreach(cell, types)
		appendStringInfo(&signature, ", key%d %s",
						 foreach_current_index(cell) + 1,
						 scd2_qualified_type(lfirst_oid(cell), -1));
	appendStringInfoChar(&signature, ')');

	scd2_create_beside(
		live,
		"CREATE OR REPLACE FUNCTION %s RETURNS SETOF %s"
		" LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC %s; END",
		signature.data, scd2_qualified_name(table->relid), query);
	if (is_new)
		scd2_hand_over(live, psprintf("FUNCTION %s", signature.data), comment);
}

/* The query of <t>_as_of(at). */
static char *
whole_table_query(const Scd2Table *table)
{
	return psprintf("%s AND %s",
					true_at_instant(table, scd2_history_sql(table),
									warning_call(table, "scd2_noted_instant")),
					warning_call(table, "scd2_note_instant"));
}

/*
 * SQL for a float8 parameter as an integer type; NULL if it is no such value.
 */
static char *
narrowed(const char *param, Oid type)
{
	int max = type == INT2OID ? PG_INT16_MAX : PG_INT32_MAX;

	return psprintf(
		"CASE WHEN %s >= %d AND %s <= %d AND %s = trunc(%s) THEN %s::%s END",
		param, -max - 1, param, max, param, param, param, format_type_be(type));
}

/*
 * The query of <t>_as_of(at, key), for key arguments of these types.
 *
 * Two versions of a key may be true at $1: the last closed one to start by
 * then, and the active one, which is not looked for if that one is.  So it
 * takes one or two index descents, however many versions the key has.  The
 * warning goes with the first, which is made for every fact of a join.
 */
static char *
one_key_query(const Scd2Table *table, const List *types)
{
	char *columns = scd2_quoted_names(scd2_all_columns(table));
	const char *start = scd2_sys_sql(table, SCD2_START);
	StringInfoData where;
	char *closed;

	initStringInfo(&where);
	for (int i = 0; i < table->nkeys; i++)
	{
		AttrNumber attnum = table->keys[i].attnum;
		Oid type = TupleDescAttr(table->desc, attnum - 1)->atttypid;
		char *value = psprintf("$%d", i + 2);
		Oid value_type = type;

		if (list_nth_oid(types, i) != type)
		{
			value_type = getBaseType(type);
			value = narrowed(value, value_type);
		}
		scd2_append_operator(&where,
							 quote_identifier(scd2_column_name(table, attnum)),
							 type, table->keys[i].eq_operator, value,
							 value_type);
		appendStringInfoString(&where, " AND ");
	}
	appendStringInfo(&where, "%s <= $1", start);

	if (table->sharded)
		return psprintf("%s AND %s", whole_table_query(table), where.data);

	closed = psprintf("SELECT %s FROM ONLY %s WHERE %s AND %s"
					  " ORDER BY %s DESC LIMIT 1",
					  columns, scd2_qualified_name(table->link.archive),
					  where.data, warning_call(table, "scd2_note_instant"),
					  start);
	return psprintf("%s UNION ALL SELECT %s FROM %s WHERE %s LIMIT 1",
					true_at_instant(table, closed, "$1"), columns,
					scd2_live_sql(table), where.data);
}

/*
 * Generate the overload for wider key types, if there are any, unless one that
 * meets a condition of scd2_as_of_functions() exists.
 */
static void
generate_wide_function(const Scd2Table *table, const char *unless)
{
	List *types = wide_key_types(table);

	if (!equal(types, key_types(table)) &&
		scd2_as_of_functions(table->link.live,
							 psprintf("proargtypes = '%s' AND %s",
									  argument_vector(types), unless)) == NIL)
		generate_function(
			table, types, one_key_query(table, types),
			"the same as for the key's own types, given any kind of number");
}

bool
scd2_has_functions(const Scd2Table *table)
{
	char *by_key = table->damage != NULL ?
					   "ours AND pronargs > 1" :
					   psprintf("ours AND proargtypes = '%s'",
								argument_vector(key_types(table)));

	return scd2_as_of_functions(table->link.live, "ours AND pronargs = 1") !=
			   NIL &&
		   scd2_as_of_functions(table->link.live, by_key) != NIL;
}

void
scd2_add_newer_objects(Oid relid)
{
	Scd2Table *table = scd2_table_lookup(relid);

	if (table != NULL && table->damage == NULL &&
		scd2_as_of_functions(relid, "ours") != NIL)
		generate_wide_function(table, "true");
}

void
scd2_generate_objects(const Scd2Table *table)
{
	generate_view(table, SCD2_CURRENT_SUFFIX,
				  psprintf("SELECT %s FROM %s " SCD2_GENERATED_ALIAS,
						   scd2_quoted_names(scd2_user_columns(table)),
						   scd2_live_sql(table)),
				  "the active rows, without system columns");
	if (!table->sharded)
		generate_view(table, SCD2_HISTORY_SUFFIX,
					  with_alias(scd2_history_sql(table)), "every version");
	if (table->settings.fivetran_view)
		generate_view(table, SCD2_FIVETRAN_SUFFIX,
					  with_alias(scd2_fivetran_view_query(table)),
					  "every version, as Fivetran's history mode shows it");
	if (table->settings.dbt_view != NULL)
		generate_view(table, SCD2_DBT_SUFFIX,
					  with_alias(scd2_dbt_view_query(table)),
					  "every version, as a dbt snapshot shows it");

	generate_function(table, NIL, whole_table_query(table),
					  "the rows that were true at an instant");
	generate_function(table, key_types(table),
					  one_key_query(table, key_types(table)),
					  "the row of one key that was true at an instant");
	generate_wide_function(table, "NOT ours");
	scd2_drop_emptied_functions(table->link.live);
	scd2_mirror_grants(&table->link);
	scd2_reparse_readers();
	scd2_follow_feed_table(table);
}

void
scd2_rename_in_views(Oid relid, const char *from, const char *to)
{
	ListCell *cell;

	foreach(cell, scd2_generated_views(relid))
		scd2_rename_column(lfirst_oid(cell), from, to);
	scd2_rename_in_feed_table(relid, from, to);
	scd2_rename_in_replaced(relid, from, to);
}
