/*
 * views.c
 *		The views and functions generated for each table.
 *
 * They are found by name.  What tells them from a user's object of that name
 * is the table's owner, and an alias in their queries, which a dump preserves.
 * Their queries are stored parsed, so no search_path can redirect them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "enable/eligible.h"
#include "miscadmin.h"
#include "plan/support.h"
#include "schema/archive_columns.h"
#include "schema/command.h"
#include "schema/dependents.h"
#include "schema/feed_events.h"
#include "schema/grants.h"
#include "schema/views.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#define MARKER "scd2_generated"
#define HAS_MARKER(tree) "strpos(" tree "::text, ':aliasname " MARKER " ') > 0"

static const char *const view_suffixes[] = {SCD2_CURRENT_SUFFIX,
											SCD2_HISTORY_SUFFIX,
											SCD2_FIVETRAN_SUFFIX,
											SCD2_DBT_SUFFIX};

bool
scd2_has_view_suffix(const char *name)
{
	const char *suffix = strrchr(name, '_');

	for (int i = 0; suffix != NULL && i < (int) lengthof(view_suffixes); i++)
	{
		if (strcmp(suffix, view_suffixes[i]) == 0)
			return true;
	}
	return false;
}

static char *
object_name(Oid relid, const char *suffix)
{
	return scd2_derived_name(get_rel_name(relid), suffix);
}

static char *
qualified_object_name(Oid relid, const char *suffix)
{
	return quote_qualified_identifier(get_namespace_name(
										  get_rel_namespace(relid)),
									  object_name(relid, suffix));
}

Oid
scd2_generated_view(Oid relid, const char *suffix)
{
	Oid view = get_relname_relid(object_name(relid, suffix),
								 get_rel_namespace(relid));

	if (!OidIsValid(view) || get_rel_relkind(view) != RELKIND_VIEW ||
		scd2_relation_owner(view) != scd2_relation_owner(relid) ||
		scd2_query(SCD2_SYSTEM_ROLE,
				   "SELECT 1 FROM pg_rewrite WHERE ev_class = %u"
				   " AND " HAS_MARKER("ev_action"),
				   view) == NIL)
		return InvalidOid;
	return view;
}

/* The functions that have the name and meet a condition. */
static List *
functions_where(Oid relid, const char *condition)
{
	return scd2_query(
		SCD2_SYSTEM_ROLE,
		"SELECT oid FROM (SELECT oid, pronargs, proargtypes, proowner = %u"
		" AND coalesce(" HAS_MARKER(
			"prosqlbody") ", false) AS ours FROM pg_proc"
						  " WHERE proname = %s AND pronamespace = %u) p WHERE %s ORDER BY pronargs",
		scd2_relation_owner(relid),
		quote_literal_cstr(object_name(relid, SCD2_AS_OF_SUFFIX)),
		get_rel_namespace(relid), condition);
}

static List *
add_object(List *objects, Oid classid, Oid objectid)
{
	ObjectAddress *object = palloc(sizeof(ObjectAddress));

	ObjectAddressSet(*object, classid, objectid);
	return lappend(objects, object);
}

List *
scd2_generated_objects(Oid relid)
{
	List *functions = functions_where(relid, "ours");
	List *objects = NIL;
	ListCell *cell;

	for (int i = 0; i < (int) lengthof(view_suffixes); i++)
	{
		Oid view = scd2_generated_view(relid, view_suffixes[i]);

		if (OidIsValid(view))
			objects = add_object(objects, RelationRelationId, view);
	}
	foreach(cell, functions)
		objects = add_object(objects, ProcedureRelationId,
							 atooid(lfirst(cell)));
	return objects;
}

const char *
scd2_suffix_of(const ObjectAddress *object)
{
	if (object->classId == ProcedureRelationId)
		return SCD2_AS_OF_SUFFIX;
	return strrchr(get_rel_name(object->objectId), '_');
}

static void
hand_over(const Scd2Table *table, const char *object, const char *comment)
{
	scd2_ddl(SCD2_SYSTEM_ROLE, "ALTER %s OWNER TO %s", object,
			 quote_identifier(GetUserNameFromId(table->owner, false)));
	scd2_ddl(SCD2_SYSTEM_ROLE, "COMMENT ON %s IS %s", object,
			 quote_literal_cstr(comment));
}

static void
generate_view(const Scd2Table *table, const char *suffix, const char *query,
			  const char *comment)
{
	Oid live = table->link.live;
	char *name = qualified_object_name(live, suffix);
	bool is_new = !OidIsValid(scd2_generated_view(live, suffix));

	if (is_new)
		scd2_check_name_free(get_rel_namespace(live),
							 object_name(live, suffix));
	scd2_ddl(SCD2_SYSTEM_ROLE,
			 "CREATE OR REPLACE VIEW %s WITH (security_invoker = true) AS %s",
			 name, query);
	if (is_new)
		hand_over(table, psprintf("VIEW %s", name), comment);
}

static char *
marked(const char *query)
{
	return psprintf("SELECT * FROM (%s) " MARKER, query);
}

static void
check_function_free(Oid live, const char *types)
{
	List *taken =
		functions_where(live,
						psprintf("NOT ours AND proargtypes = '%s'", types));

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

/* "at" equals $1.  Without the LEAST, 'infinity' would find no active row. */
static char *
true_at_instant(const Scd2Table *table, const char *source, const char *at)
{
	return psprintf("SELECT * FROM (%s) " MARKER
					" WHERE %s <= %s AND %s > LEAST($1, %s)",
					source, scd2_sys_sql(table, SCD2_START), at,
					scd2_sys_sql(table, SCD2_END),
					scd2_time_literal(SCD2_OPEN_END - 1));
}

/* Plain SQL, neither strict nor volatile, so that the planner inlines it. */
static void
generate_function(const Scd2Table *table, int nkeys, const char *query,
				  const char *comment)
{
	Oid live = table->link.live;
	StringInfoData signature;
	StringInfoData types;
	bool is_new = functions_where(live, psprintf("ours AND pronargs = %d",
												 nkeys + 1)) == NIL;

	initStringInfo(&signature);
	initStringInfo(&types);
	appendStringInfo(&signature, "%s(at timestamptz",
					 qualified_object_name(live, SCD2_AS_OF_SUFFIX));
	appendStringInfo(&types, "%u", TIMESTAMPTZOID);
	for (int i = 0; i < nkeys; i++)
	{
		Oid type =
			TupleDescAttr(table->desc, table->keys[i].attnum - 1)->atttypid;

		/*
		 * Beside a named argument, the server deparses an unnamed one as "",
		 * and the dump does not restore.  The column's name will not do, since
		 * an argument cannot follow a rename.
		 */
		appendStringInfo(&signature, ", key%d %s", i + 1,
						 scd2_qualified_type(type, -1));
		appendStringInfo(&types, " %u", type);
	}
	appendStringInfoChar(&signature, ')');
	if (is_new)
		check_function_free(live, types.data);

	scd2_ddl(SCD2_SYSTEM_ROLE,
			 "CREATE OR REPLACE FUNCTION %s RETURNS SETOF %s"
			 " LANGUAGE sql STABLE PARALLEL SAFE BEGIN ATOMIC %s; END",
			 signature.data, scd2_qualified_name(live), query);
	if (is_new)
		hand_over(table, psprintf("FUNCTION %s", signature.data), comment);
}

static char *
whole_table_query(const Scd2Table *table)
{
	return psprintf("%s AND %s",
					true_at_instant(table, scd2_history_sql(table),
									warning_call(table, "scd2_noted_instant")),
					warning_call(table, "scd2_note_instant"));
}

/*
 * Two versions of a key may be true at $1: the last closed one to start by
 * then, and the active one, which is not looked for if that one is.  So it
 * takes one or two index descents, however many versions the key has.  The
 * warning goes with the first, which is made for every fact of a join.
 */
static char *
one_key_query(const Scd2Table *table)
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

		scd2_append_operator(&where,
							 quote_identifier(scd2_column_name(table, attnum)),
							 type, table->keys[i].eq_operator,
							 psprintf("$%d", i + 2), type);
		appendStringInfoString(&where, " AND ");
	}
	appendStringInfo(&where, "%s <= $1", start);

	closed = psprintf("SELECT %s FROM ONLY %s WHERE %s AND %s"
					  " ORDER BY %s DESC LIMIT 1",
					  columns, scd2_qualified_name(table->link.archive),
					  where.data, warning_call(table, "scd2_note_instant"),
					  start);
	return psprintf("%s UNION ALL SELECT %s FROM %s WHERE %s LIMIT 1",
					true_at_instant(table, closed, "$1"), columns,
					scd2_live_sql(table), where.data);
}

void
scd2_generate_objects(const Scd2Table *table)
{
	generate_view(table, SCD2_CURRENT_SUFFIX,
				  psprintf("SELECT %s FROM %s " MARKER,
						   scd2_quoted_names(scd2_user_columns(table)),
						   scd2_live_sql(table)),
				  "the active rows, without system columns");
	generate_view(table, SCD2_HISTORY_SUFFIX, marked(scd2_history_sql(table)),
				  "every version");
	if (table->settings.fivetran_view)
		generate_view(table, SCD2_FIVETRAN_SUFFIX,
					  marked(scd2_fivetran_view_query(table)),
					  "every version, as Fivetran's history mode shows it");
	if (table->settings.dbt_view != NULL)
		generate_view(table, SCD2_DBT_SUFFIX,
					  marked(scd2_dbt_view_query(table)),
					  "every version, as a dbt snapshot shows it");

	generate_function(table, 0, whole_table_query(table),
					  "the rows that were true at an instant");
	generate_function(table, table->nkeys, one_key_query(table),
					  "the row of one key that was true at an instant");
	scd2_mirror_grants(&table->link);
	scd2_reparse_readers();
	scd2_follow_feed_table(table);
}

/* A function is named by its arity, since its key's type may change. */
static char *
later_identity(const ObjectAddress *object)
{
	if (object->classId == RelationRelationId)
		return quote_literal_cstr(
			psprintf("TABLE %s", scd2_qualified_name(object->objectId)));
	return psprintf(
		"(SELECT 'FUNCTION ' || oid::regprocedure FROM pg_proc"
		" WHERE proname = %s AND pronamespace = %u AND pronargs = %d"
		" AND " HAS_MARKER("prosqlbody") ")",
		quote_literal_cstr(get_func_name(object->objectId)),
		get_func_namespace(object->objectId), get_func_nargs(object->objectId));
}

/* Queries which, once the object is made again, return its GRANT commands. */
static List *
save_grants(const ObjectAddress *object)
{
	bool is_view = object->classId == RelationRelationId;

	return scd2_query(
		SCD2_SYSTEM_ROLE,
		"SELECT format('SELECT %%L || %%s || %%L', 'GRANT ' || privilege_type"
		" || ' ON ', %s, ' TO ' || CASE grantee WHEN 0 THEN 'PUBLIC'"
		" ELSE grantee::regrole::text END"
		" || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END)"
		" FROM %s, aclexplode(%s) WHERE oid = %u AND grantee <> %s",
		quote_literal_cstr(later_identity(object)),
		is_view ? "pg_class" : "pg_proc", is_view ? "relacl" : "proacl",
		object->objectId, is_view ? "relowner" : "proowner");
}

static void
check_unused(Oid relid, const ObjectAddress *object)
{
	List *users = scd2_query(
		SCD2_SYSTEM_ROLE,
		"SELECT DISTINCT coalesce('view ' || ev_class::regclass,"
		" pg_describe_object(classid, objid, 0)) FROM pg_depend"
		" LEFT JOIN pg_rewrite r ON classid = r.tableoid AND objid = r.oid"
		" WHERE refclassid = %u AND refobjid = %u AND deptype = 'n'"
		" AND ev_class IS DISTINCT FROM refobjid ORDER BY 1",
		object->classId, object->objectId);

	if (users != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"cannot change table \"%s\" while other objects depend on %s",
				get_rel_name(relid), getObjectDescription(object, false)),
			errdetail("It has to be dropped, and is used by: %s.",
					  scd2_join_descriptions(users)),
			errhint("Drop those first, and create them again afterwards."));
}

List *
scd2_drop_objects(Oid relid, DropBehavior behavior)
{
	List *objects = scd2_generated_objects(relid);
	List *grants = NIL;
	ListCell *cell;

	foreach(cell, objects)
	{
		if (behavior == DROP_RESTRICT)
			check_unused(relid, lfirst(cell));
		grants = list_concat(grants, save_grants(lfirst(cell)));
		performDeletion(lfirst(cell), behavior, PERFORM_DELETION_INTERNAL);
	}
	return grants;
}

List *
scd2_drop_view(Oid relid, const char *suffix)
{
	ObjectAddress view;
	List *grants;

	ObjectAddressSet(view, RelationRelationId,
					 scd2_generated_view(relid, suffix));
	if (!OidIsValid(view.objectId))
		return NIL;
	grants = save_grants(&view);
	performDeletion(&view, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	return grants;
}

void
scd2_restore_grants(const List *grants)
{
	ListCell *cell;

	foreach(cell, grants)
		scd2_run_generated(SCD2_SYSTEM_ROLE, lfirst(cell));
}

void
scd2_rename_in_views(Oid relid, const char *from, const char *to)
{
	for (int i = 0; i < (int) lengthof(view_suffixes); i++)
	{
		Oid view = scd2_generated_view(relid, view_suffixes[i]);

		if (OidIsValid(view))
			scd2_rename_column(view, from, to);
	}
	scd2_rename_in_feed_table(relid, from, to);
}
