/*
 * side_table.c
 *		Making a side table.
 *
 * table/side_table.c says what one is, and finds it again.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "schema/command.h"
#include "schema/side_table.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Take away what ALTER DEFAULT PRIVILEGES gave. */
static void
revoke_from_others(Oid relid)
{
	scd2_ddl_for_each(
		relid,
		"SELECT DISTINCT format('REVOKE ALL ON %%s FROM %%s', c.oid::regclass,"
		" CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)"
		" FROM pg_class c, aclexplode(c.relacl) a"
		" WHERE c.oid = %u AND a.grantee <> c.relowner",
		relid);
}

Oid
scd2_make_side_table(const Scd2Table *table, const char *kind,
					 const char *definition, const char *comment)
{
	Oid live = table->link.live;
	Oid schema = get_rel_namespace(live);
	const char *guard = scd2_extension_object(SCD2_SIDE_TABLE_GUARD);
	char *name = ChooseRelationName(table->name, NULL,
									psprintf("scd2_%s", kind), schema, false);
	char *qualified = quote_qualified_identifier(get_namespace_name(schema),
												 name);
	Oid relid;

	scd2_create_beside(live, "CREATE TABLE %s (%s)", qualified, definition);
	scd2_hand_over(live, psprintf("TABLE %s", qualified), comment);
	scd2_create_beside(live,
					   "CREATE CONSTRAINT TRIGGER scd2_companion_link"
					   " AFTER INSERT OR UPDATE OR DELETE ON %s FROM %s"
					   " FOR EACH ROW EXECUTE FUNCTION %s(%s)",
					   qualified, scd2_qualified_name(live), guard,
					   quote_literal_cstr(kind));
	scd2_create_beside(
		live,
		"CREATE TRIGGER scd2_companion_truncate BEFORE TRUNCATE ON %s"
		" EXECUTE FUNCTION %s()",
		qualified, guard);

	relid = get_relname_relid(name, schema);
	revoke_from_others(relid);
	return relid;
}
