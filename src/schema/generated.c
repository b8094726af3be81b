/*
 * generated.c
 *		Finding and dropping the views and functions generated for a table.
 *
 * They are found by name.  What tells them from a user's object of that name
 * is the table's owner, and an alias in their queries, which a dump preserves.
 * Finding them takes no lock.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "rewrite/rewriteSupport.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "table/shards.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

/* The alias, as it stands in a stored query tree. */
#define STORED_ALIAS ":aliasname " SCD2_GENERATED_ALIAS " "

/* The alias that only the body of an emptied function has. */
#define EMPTIED_ALIAS "scd2_emptied"

static const char *const view_suffixes[] = {SCD2_CURRENT_SUFFIX,
											SCD2_HISTORY_SUFFIX,
											SCD2_FIVETRAN_SUFFIX,
											SCD2_DBT_SUFFIX};

/* A table that was dropped meanwhile gives a name that finds nothing. */
char *
scd2_generated_name(Oid relid, const char *suffix)
{
	char *table = get_rel_name(relid);

	return table != NULL ? scd2_derived_name(table, suffix) : "";
}

char *
scd2_generated_sql(Oid relid, const char *suffix)
{
	char *schema = get_namespace_name(get_rel_namespace(relid));

	return quote_qualified_identifier(schema,
									  scd2_generated_name(relid, suffix));
}

void
scd2_check_name_free(Oid schema, const char *name)
{
	if (OidIsValid(get_relname_relid(name, schema)))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists", name),
				errdetail("History mode needs that name."),
				errhint("Rename or drop %s.",
						quote_qualified_identifier(get_namespace_name(schema),
												   name)));
}

/* Does a view's query contain SCD2_GENERATED_ALIAS? */
static bool
has_alias(Oid view)
{
	HeapTuple rule = SearchSysCache2(RULERELNAME, ObjectIdGetDatum(view),
									 CStringGetDatum(ViewSelectRuleName));
	bool isnull;
	char *query;

	if (!HeapTupleIsValid(rule))
		return false;
	query = TextDatumGetCString(
		SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &isnull));
	ReleaseSysCache(rule);
	return strstr(query, STORED_ALIAS) != NULL;
}

Oid
scd2_generated_view(Oid relid, const char *suffix)
{
	Oid view = get_relname_relid(scd2_generated_name(relid, suffix),
								 get_rel_namespace(relid));

	if (!OidIsValid(view) || get_rel_relkind(view) != RELKIND_VIEW ||
		scd2_relation_owner(view) != scd2_relation_owner(relid) ||
		!has_alias(view))
		return InvalidOid;
	return view;
}

List *
scd2_generated_views(Oid relid)
{
	List *views = NIL;

	for (int i = 0; i < (int) lengthof(view_suffixes); i++)
	{
		Oid view = scd2_generated_view(relid, view_suffixes[i]);

		if (OidIsValid(view))
			views = lappend_oid(views, view);
	}
	return views;
}

bool
scd2_link_of_view(Oid relid, Scd2Link *link)
{
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_VIEW || !has_alias(relid))
		return false;
	foreach(cell, scd2_catalog("SELECT DISTINCT refobjid FROM pg_rewrite r"
							   " JOIN pg_depend ON classid = r.tableoid"
							   " AND objid = r.oid AND refclassid = %u"
							   " WHERE ev_class = %u",
							   RelationRelationId, relid))
	{
		Oid table = atooid(lfirst(cell));

		if ((scd2_link_of_table(table, link) ||
			 scd2_link_of_shards(table, link)) &&
			list_member_oid(scd2_generated_views(link->live), relid))
			return true;
	}
	return false;
}

List *
scd2_as_of_functions(Oid relid, const char *condition)
{
	return scd2_catalog(
		"SELECT oid FROM (SELECT oid, pronargs, proargtypes, prosqlbody, proowner = %u"
		" AND coalesce(strpos(prosqlbody::text, '" STORED_ALIAS "') > 0, false)"
		" AS ours FROM pg_proc WHERE proname = %s AND pronamespace = %u) p"
		" WHERE %s ORDER BY pronargs",
		scd2_relation_owner(relid),
		quote_literal_cstr(scd2_generated_name(relid, SCD2_AS_OF_SUFFIX)),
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
	List *objects = NIL;
	ListCell *cell;

	foreach(cell, scd2_generated_views(relid))
		objects = add_object(objects, RelationRelationId, lfirst_oid(cell));
	foreach(cell, scd2_as_of_functions(relid, "ours"))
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

List *
scd2_users_of(Oid classid, Oid objectid, AttrNumber attnum)
{
	return scd2_catalog(
		"SELECT DISTINCT coalesce('view ' || ev_class::regclass,"
		" pg_describe_object(classid, objid, 0)) FROM pg_depend"
		" LEFT JOIN pg_rewrite r ON classid = r.tableoid AND objid = r.oid"
		" WHERE refclassid = %u AND refobjid = %u AND %d IN (0, refobjsubid)"
		" AND deptype = 'n' AND ev_class IS DISTINCT FROM refobjid ORDER BY 1",
		classid, objectid, attnum);
}

/* Refuse to drop an object that users' own depend on, and name those. */
static void
check_unused(Oid relid, const ObjectAddress *object)
{
	List *users = scd2_users_of(object->classId, object->objectId, 0);

	if (users != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"cannot change table \"%s\" while other objects depend on %s",
				get_rel_name(relid), getObjectDescription(object, false)),
			errdetail("It has to be dropped, and is used by: %s.",
					  scd2_concat(users, ", ")),
			errhint("Drop those first, and create them again afterwards."));
}

static void
drop_object(Oid relid, Oid classid, Oid objectid, DropBehavior behavior)
{
	ObjectAddress object;

	ObjectAddressSet(object, classid, objectid);
	if (behavior == DROP_RESTRICT)
		check_unused(relid, &object);
	performDeletion(&object, behavior, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

static void
drop_views(Oid relid, DropBehavior behavior)
{
	ListCell *cell;

	foreach(cell, scd2_generated_views(relid))
		drop_object(relid, RelationRelationId, lfirst_oid(cell), behavior);
}

/* Drop those that meet a condition of scd2_as_of_functions(). */
static void
drop_functions(Oid relid, const char *condition, DropBehavior behavior)
{
	ListCell *cell;

	foreach(cell, scd2_as_of_functions(relid, condition))
		drop_object(relid, ProcedureRelationId, atooid(lfirst(cell)), behavior);
}

void
scd2_drop_objects(Oid relid, DropBehavior behavior)
{
	drop_views(relid, behavior);
	drop_functions(relid, "ours", behavior);
}

/*
 * The functions are emptied, not dropped.  Their callers do not lock them, so
 * one that is waiting for the table would be left with a dangling OID.
 */
void
scd2_empty_functions(Oid relid)
{
	char *type = scd2_qualified_name(relid);
	ListCell *cell;

	foreach(cell, scd2_as_of_functions(relid, "ours"))
		scd2_create_beside(
			relid,
			"CREATE OR REPLACE FUNCTION %s(%s) RETURNS SETOF %s BEGIN ATOMIC"
			" SELECT " EMPTIED_ALIAS " FROM ONLY %s " EMPTIED_ALIAS
			", (SELECT) " SCD2_GENERATED_ALIAS " WHERE false; END",
			scd2_generated_sql(relid, SCD2_AS_OF_SUFFIX),
			(char *) linitial(
				scd2_catalog("SELECT pg_get_function_arguments(%s)",
							 (char *) lfirst(cell))),
			type, type);
}

void
scd2_release_objects(Oid relid, DropBehavior behavior)
{
	drop_views(relid, behavior);
	scd2_empty_functions(relid);
}

void
scd2_drop_emptied_functions(Oid relid)
{
	drop_functions(
		relid,
		"ours AND strpos(prosqlbody::text, ':aliasname " EMPTIED_ALIAS
		" ') > 0",
		DROP_RESTRICT);
}

void
scd2_drop_view(Oid relid, const char *suffix)
{
	Oid view = scd2_generated_view(relid, suffix);

	if (OidIsValid(view))
		drop_object(relid, RelationRelationId, view, DROP_RESTRICT);
}
