/*
 * move_out.c
 *		Moving a table's history out to a destination.
 *
 * No version is closed or opened.  The active rows are copied with their
 * system columns, and the copy takes over all else: the archive, the settings,
 * the side tables, the load log and the views.  The table then gets its old
 * shape back, and becomes the copy's source.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "enable/destination.h"
#include "enable/disable.h"
#include "enable/move_out.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/generated.h"
#include "schema/grants.h"
#include "schema/load_log.h"
#include "schema/repair.h"
#include "schema/side_table.h"
#include "schema/triggers.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/write.h"

void
scd2_check_movable(Oid relid, const char *schema)
{
	const Scd2Table *table = scd2_table_open(relid, NoLock);

	scd2_check_destination_name(relid, schema);
	if (table->settings.keyless)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("table \"%s\" needs a key to have a destination",
					   table->name),
				errdetail("Its history tells rows apart by a system column."),
				errhint("Leave out \"destination\"."));
	scd2_check_name_free(get_namespace_oid(schema, true), table->name);
}

/* Copy the active rows to a new table in the schema, and return that. */
static Oid
copy_table(const Scd2Table *table, Oid schema)
{
	Oid copy = scd2_copy_source(table->relid, schema, &table->settings,
								scd2_key_columns(table));

	foreach_sys_column(column, 0)
	{
		const char *value = scd2_sys_columns[column].default_sql;

		if (table->sys[column] && value != NULL)
			scd2_alter(copy, "ALTER %s SET DEFAULT %s",
					   scd2_sys_sql(table, column), value);
	}
	return copy;
}

/* Whoever could read the history still can, unless a policy had a say. */
static void
copy_grants(Oid relid, Oid copy)
{
	if (scd2_has_row_security(relid))
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg(
				"the history of table \"%s\" has lost its grants and policies",
				get_rel_name(relid)),
			errdetail("A destination has rights of its own."),
			errhint("Give %s policies before you grant it.",
					scd2_qualified_name(copy)));
	else
		scd2_ddl_for_each(
			copy,
			"SELECT format('GRANT SELECT %%s ON %%s TO %%s', c.name, %u::regclass,"
			" CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)"
			" FROM (SELECT NULL, relacl FROM pg_class WHERE oid = %u UNION ALL"
			" SELECT format('(%%I)', attname), attacl FROM pg_attribute"
			" WHERE attrelid = %u AND attgenerated <> 'v' AND attnum > 0 AND NOT attisdropped)"
			" c (name, acl), aclexplode(acl) WHERE privilege_type = 'SELECT'",
			copy, relid, relid);
}

/*
 * Can the generated views be pointed at the copy, so that users' views on them
 * survive?  Not if a column changes type or goes, and not if they relied on row
 * security to hide rows from those views' readers.
 */
static bool
can_keep_views(const Scd2Table *table)
{
	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);

		if (attr->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL ||
			get_typtype(attr->atttypid) == TYPTYPE_DOMAIN)
			return false;
	}
	return !scd2_has_row_security(table->relid);
}

/* As the current user, who has CREATE on the schema. */
static void
move_relation(Oid relid, Oid schema)
{
	scd2_check_name_free(schema, get_rel_name(relid));
	scd2_utility("ALTER TABLE %s SET SCHEMA %s", scd2_qualified_name(relid),
				 quote_identifier(get_namespace_name(schema)));
}

/* Give the copy everything of the table's history but its active rows. */
static void
hand_over_history(const Scd2Table *table, Oid copy)
{
	Oid schema = get_rel_namespace(copy);
	Scd2Settings settings = table->settings;
	Scd2Link link;
	ListCell *cell;

	if (can_keep_views(table))
	{
		foreach(cell, scd2_generated_views(table->relid))
			move_relation(lfirst_oid(cell), schema);
	}
	scd2_drop_objects(table->relid, DROP_RESTRICT);
	scd2_drop_triggers(&table->link);
	scd2_detach_archive(&table->link);
	move_relation(table->link.archive, schema);
	scd2_move_side_tables(table->relid, copy);
	scd2_move_load_log(table->relid, copy);

	settings.enabled_in = get_namespace_name(get_rel_namespace(table->relid));
	settings.former_names = settings.was_only = settings.was_no_inherit = NIL;
	link = scd2_create_link(copy, table->link.archive, &settings);
	scd2_complete_table(&link);
}

static bool
has_history_in_place(Oid relid)
{
	Scd2Link link;

	return scd2_link_of_table(relid, &link) &&
		   scd2_read_settings(&link).enabled_in == NULL;
}

void
scd2_move_out(Oid relid, const char *schema)
{
	const Scd2Table *table;
	Oid copy;

	if (!has_history_in_place(relid))
		return;
	scd2_lock_owned(relid);
	if (!has_history_in_place(relid))
		return;

	scd2_check_movable(relid, schema);
	table = scd2_table_open(relid, NoLock);
	scd2_restamp_early(table);

	copy = copy_table(table, scd2_prepare_schema(schema, table->owner));
	copy_grants(relid, copy);
	hand_over_history(table, copy);
	scd2_restore_shape(relid, table->settings, DROP_RESTRICT);
	scd2_attach_source(relid, copy);
	scd2_ddl_on(copy, "ANALYZE %s", scd2_qualified_name(copy));

	ereport(NOTICE,
			errmsg("the history of table \"%s\" has moved to %s", table->name,
				   scd2_qualified_name(copy)),
			errdetail("Its views and functions are now in schema \"%s\".",
					  schema));
}
