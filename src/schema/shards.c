/*
 * shards.c
 *		Making the readers of a sharded table.
 *
 * None of them holds data, so the partitions of <t>_history are simply made
 * afresh.  The table itself is kept, for the sake of the views that read it. No
 * shard is contacted.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/shards.h"
#include "schema/views.h"
#include "storage/lmgr.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

List *
scd2_foreign_partitions(Oid relid)
{
	List *foreign = NIL;
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE &&
			get_rel_relispartition(lfirst_oid(cell)))
			foreign = lappend_oid(foreign, lfirst_oid(cell));
	}
	return foreign;
}

void
scd2_check_shards(Oid relid)
{
	List *others = scd2_catalog(
		"SELECT relid FROM pg_partition_tree(%u) WHERE isleaf AND NOT EXISTS ("
		"SELECT FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver"
		" JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw JOIN pg_proc p ON p.oid = fdwhandler"
		" WHERE ftrelid = relid AND prosrc = 'postgres_fdw_handler')",
		relid);

	if (others != NIL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"partition %s of sharded table \"%s\" is not a postgres_fdw table",
				(char *) linitial(others), get_rel_name(relid)),
			errdetail("Its history could not be read with that of the shards."),
			errhint(
				"Reach a table of this server through a foreign table too."));
}

void
scd2_remote_name(Oid partition, char **schema, char **name)
{
	ListCell *cell;

	*schema = get_namespace_name(get_rel_namespace(partition));
	*name = get_rel_name(partition);
	foreach(cell, GetForeignTable(partition)->options)
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, "schema_name") == 0)
			*schema = defGetString(option);
		else if (strcmp(option->defname, "table_name") == 0)
			*name = defGetString(option);
	}
}

/*
 * Return a column's definition.  A domain gives way to its base type, since
 * closed versions need not meet its constraints.
 */
static char *
column_definition(const char *name, Oid type, int32 typmod, Oid collation)
{
	return psprintf("%s %s%s", quote_identifier(name),
					scd2_base_type_sql(type, typmod),
					scd2_collate_clause(collation));
}

static char *
definition_of(Form_pg_attribute attr)
{
	return column_definition(NameStr(attr->attname), attr->atttypid,
							 attr->atttypmod, attr->attcollation);
}

/* The definitions of the columns that <t>_history should have. */
static List *
wanted_columns(Oid relid, const Scd2Settings *settings)
{
	TupleDesc desc = scd2_columns_of(relid);
	List *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (!attr->attisdropped &&
			!scd2_is_sys_name(settings, NameStr(attr->attname)))
			columns = lappend(columns, definition_of(attr));
	}
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		Oid type = scd2_sys_type(column);

		if (scd2_sys_wanted(settings, column))
			columns = lappend(columns,
							  column_definition(scd2_sys_name(settings, column),
												type, -1,
												get_typcollation(type)));
	}
	return columns;
}

static char *
partition_by(Oid relid)
{
	return linitial(
		scd2_catalog("SELECT 'PARTITION BY ' || pg_get_partkeydef(%u)", relid));
}

/*
 * Make <t>_history, with no partition yet.  The planner folds the expression of
 * its statistics object, and so loads the library, which names a shard that
 * fails.
 */
static Scd2Link
create_history(Oid relid, const Scd2Settings *settings)
{
	char *name = scd2_generated_sql(relid, SCD2_HISTORY_SUFFIX);
	List *columns = wanted_columns(relid, settings);
	Scd2Link link;

	scd2_check_name_free(get_rel_namespace(relid),
						 scd2_generated_name(relid, SCD2_HISTORY_SUFFIX));
	scd2_create_beside(relid, "CREATE TABLE %s (%s) %s", name,
					   scd2_concat(columns, ", "), partition_by(relid));
	scd2_hand_over(relid, psprintf("TABLE %s", name),
				   "every version, from every shard");
	scd2_create_beside(relid, "CREATE STATISTICS %s ON (%s()) FROM %s", name,
					   scd2_extension_object("scd2_loaded"), name);
	scd2_hand_over(relid, psprintf("STATISTICS %s", name), NULL);
	scd2_create_beside(
		relid,
		"CREATE TRIGGER scd2_guard_shards BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s"
		" WHEN ('%u'::regclass IS NOT NULL) EXECUTE FUNCTION %s()",
		name, relid, scd2_extension_object(SCD2_SHARDS_FUNCTION));
	if (!scd2_link_of_shards(relid, &link))
		elog(ERROR, "table %s lacks its trigger", name);
	return link;
}

/* A column that was renamed or retyped is dropped, and added again. */
static void
follow_columns(const Scd2Link *link, const Scd2Settings *settings)
{
	List *wanted = wanted_columns(link->live, settings);
	TupleDesc desc = scd2_columns_of(link->archive);
	List *kept = NIL;
	ListCell *cell;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (attr->attisdropped)
			continue;
		if (scd2_has_name(wanted, definition_of(attr)))
			kept = lappend(kept, definition_of(attr));
		else
		{
			scd2_drop_objects(link->live, DROP_RESTRICT);
			scd2_alter(link->archive, "DROP %s",
					   quote_identifier(NameStr(attr->attname)));
		}
	}
	foreach(cell, wanted)
	{
		if (!scd2_has_name(kept, lfirst(cell)))
			scd2_alter(link->archive, "ADD %s", (char *) lfirst(cell));
	}
}

/* The SERVER and OPTIONS clauses that lead to a shard's <t>_history. */
static char *
remote_history(Oid partition, const Scd2Settings *settings)
{
	ForeignTable *table = GetForeignTable(partition);
	List *options = list_make2("updatable 'false'", "truncatable 'false'");
	char *schema;
	char *name;

	scd2_remote_name(partition, &schema, &name);
	options = lappend(options,
					  psprintf("schema_name %s",
							   quote_literal_cstr(settings->shard_schema ?
													  settings->shard_schema :
													  schema)));
	options = lappend(options, psprintf("table_name %s",
										quote_literal_cstr(scd2_derived_name(
											name, SCD2_HISTORY_SUFFIX))));
	options = list_concat(
		options,
		scd2_catalog(
			"SELECT format('%%I %%L', option_name, option_value) FROM pg_foreign_table, pg_options_to_table(ftoptions)"
			" WHERE ftrelid = %u AND option_name <> ALL ('{schema_name,table_name,updatable,truncatable}')",
			partition));
	return psprintf("SERVER %s OPTIONS (%s)",
					quote_identifier(
						GetForeignServer(table->serverid)->servername),
					scd2_concat(options, ", "));
}

/* Give "history" a partition for each that "parent" has, and so on down. */
static void
copy_partitions(Oid relid, Oid parent, const char *history,
				const Scd2Settings *settings)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, find_inheritance_children(parent, AccessShareLock))
	{
		Oid partition = lfirst_oid(cell);
		bool is_leaf = get_rel_relkind(partition) == RELKIND_FOREIGN_TABLE;
		char *name = scd2_generated_sql(partition, SCD2_HISTORY_SUFFIX);
		char *object = psprintf("%sTABLE %s", is_leaf ? "FOREIGN " : "", name);
		char *bound = linitial(scd2_catalog(
			"SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE oid = %u",
			partition));

		scd2_check_name_free(get_rel_namespace(partition),
							 scd2_generated_name(partition,
												 SCD2_HISTORY_SUFFIX));
		scd2_create_beside(relid, "CREATE %s PARTITION OF %s %s %s", object,
						   history, bound,
						   is_leaf ? remote_history(partition, settings) :
									 partition_by(partition));
		scd2_hand_over(relid, object, NULL);
		if (!is_leaf)
			copy_partitions(relid, partition, name, settings);
		else
			scd2_ddl_for_each(
				relid,
				"SELECT format('ALTER %%s ALTER %%I OPTIONS (%%I %%L)', %s, attname, option_name, option_value)"
				" FROM pg_attribute, pg_options_to_table(attfdwoptions) WHERE attrelid = %u AND NOT attisdropped",
				quote_literal_cstr(object), partition);
	}
}

static void
drop_partitions(Oid history)
{
	ListCell *cell;

	foreach(cell, find_inheritance_children(history, AccessExclusiveLock))
	{
		Oid partition = lfirst_oid(cell);

		scd2_ddl_on(history, "DROP %sTABLE %s",
					get_rel_relkind(partition) == RELKIND_FOREIGN_TABLE ?
						"FOREIGN " :
						"",
					scd2_qualified_name(partition));
	}
}

void
scd2_make_shard_readers(Oid relid, const Scd2Settings *settings)
{
	Scd2Link link;

	scd2_check_shards(relid);
	if (scd2_link_of_shards(relid, &link))
	{
		LockRelationOid(link.archive, AccessExclusiveLock);
		drop_partitions(link.archive);
		follow_columns(&link, settings);
	}
	else
		link = create_history(relid, settings);

	scd2_write_settings(&link, settings);
	copy_partitions(relid, relid, scd2_qualified_name(link.archive), settings);
	scd2_generate_objects(scd2_sharded_table(relid));
}

void
scd2_drop_shard_readers(const Scd2Link *link, DropBehavior behavior)
{
	scd2_drop_objects(link->live, behavior);
	scd2_ddl_on(link->archive, "DROP TABLE %s%s",
				scd2_qualified_name(link->archive),
				behavior == DROP_CASCADE ? " CASCADE" : "");
}
