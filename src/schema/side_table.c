/*
 * side_table.c
 *		Making a side table, and giving it to another table.
 *
 * table/side_table.c says what one is, and finds it again.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "schema/command.h"
#include "schema/side_table.h"
#include "table/side_table.h"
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

/* Create the trigger that makes a table the side table of another. */
static void
link_to(Oid live, const char *side_table, const char *kind)
{
	scd2_create_beside(live,
					   "CREATE CONSTRAINT TRIGGER scd2_companion_link"
					   " AFTER INSERT OR UPDATE OR DELETE ON %s FROM %s"
					   " FOR EACH ROW EXECUTE FUNCTION %s(%s)",
					   side_table, scd2_qualified_name(live),
					   scd2_extension_object(SCD2_SIDE_TABLE_GUARD),
					   quote_literal_cstr(kind));
}

/* A free name, in the table's schema, for its side table of a kind. */
static char *
choose_name(Oid live, const char *kind)
{
	return ChooseRelationName(get_rel_name(live), NULL,
							  psprintf("scd2_%s", kind),
							  get_rel_namespace(live), false);
}

Oid
scd2_make_side_table(const Scd2Table *table, const char *kind,
					 const char *definition, const char *comment)
{
	Oid live = table->link.live;
	Oid schema = get_rel_namespace(live);
	const char *guard = scd2_extension_object(SCD2_SIDE_TABLE_GUARD);
	char *name = choose_name(live, kind);
	char *qualified = quote_qualified_identifier(get_namespace_name(schema),
												 name);
	Oid relid;

	scd2_create_beside(live, "CREATE TABLE %s (%s)", qualified, definition);
	scd2_hand_over(live, psprintf("TABLE %s", qualified), comment);
	link_to(live, qualified, kind);
	scd2_create_beside(
		live,
		"CREATE TRIGGER scd2_companion_truncate BEFORE TRUNCATE ON %s"
		" EXECUTE FUNCTION %s()",
		qualified, guard);

	relid = get_relname_relid(name, schema);
	revoke_from_others(relid);
	return relid;
}

void
scd2_move_side_tables(Oid from, Oid to)
{
	ListCell *cell;

	foreach(cell, scd2_side_tables(from))
	{
		Oid relid = lfirst_oid(cell);
		List *trigger = scd2_catalog(
			"SELECT unnest(ARRAY[quote_ident(tgname), split_part(encode(tgargs, 'escape'), chr(92), 1)])"
			" FROM pg_trigger WHERE tgrelid = %u AND tgconstrrelid = %u",
			relid, from);
		char *name;

		scd2_ddl_on(relid, "DROP TRIGGER %s ON %s", (char *) linitial(trigger),
					scd2_qualified_name(relid));
		name = choose_name(to, lsecond(trigger));
		if (strcmp(name, get_rel_name(relid)) != 0)
			scd2_create_beside(relid, "ALTER TABLE %s RENAME TO %s",
							   scd2_qualified_name(relid),
							   quote_identifier(name));
		if (get_rel_namespace(relid) != get_rel_namespace(to))
			scd2_create_beside(to, "ALTER TABLE %s SET SCHEMA %s",
							   scd2_qualified_name(relid),
							   quote_identifier(
								   get_namespace_name(get_rel_namespace(to))));
		link_to(to, scd2_qualified_name(relid), lsecond(trigger));
	}
}
