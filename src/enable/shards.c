/*
 * shards.c
 *		scd2_enable() for a sharded table.
 *
 * The settings are the shards' own.  Each is asked for its row of scd2_tables,
 * through a foreign table that lasts for that one query.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "enable/shards.h"
#include "foreign/foreign.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "schema/shards.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define PROBE_SUFFIX "_scd2_probe"

bool
scd2_is_sharded(Oid relid)
{
	Scd2Link link;

	return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
		   (scd2_link_of_shards(relid, &link) ||
			scd2_foreign_partitions(relid) != NIL);
}

static void
name_shard(void *description)
{
	errcontext("%s", (char *) description);
}

/*
 * Return the settings that readers need of a shard, each as name=value, with
 * the beginning last.  Return NIL if it is not in history mode.
 */
static List *
ask_shard(Oid relid, Oid partition, const char *remote)
{
	ErrorContextCallback context = {error_context_stack, name_shard,
									scd2_shard_description(partition)};
	char *probe = scd2_generated_sql(relid, PROBE_SUFFIX);
	char *server =
		GetForeignServer(GetForeignTable(partition)->serverid)->servername;
	List *settings;

	error_context_stack = &context;
	scd2_create_beside(
		relid,
		"CREATE FOREIGN TABLE %s (tbl text, source text, key text[], ignore text[], track text[], omit text[],"
		" updated_at text, prefix text, mode text, deleted_column boolean, actor boolean, beginning timestamptz)"
		" SERVER %s OPTIONS (schema_name %s, table_name 'scd2_tables')",
		probe, quote_identifier(server),
		quote_literal_cstr(get_namespace_name(scd2_extension_schema())));
	scd2_hand_over(relid, psprintf("FOREIGN TABLE %s", probe), NULL);

	/* Over there the names are of type regclass, so compare them here. */
	settings = scd2_catalog(
		"WITH tables AS MATERIALIZED (TABLE %s)"
		" SELECT name || '=' || value FROM tables, LATERAL (VALUES"
		" ('shard_key', key), ('ignore', ignore), ('track', track), ('omit', omit), ('split', '{true}'),"
		" ('updated_at', ARRAY[updated_at]), ('prefix', ARRAY[prefix]),"
		" ('soft_delete', ARRAY[(mode = 'soft_delete')::text]),"
		" ('keyless', ARRAY[(key = ARRAY[prefix || '_id'])::text]),"
		" ('deleted_column', ARRAY[deleted_column::text]), ('actor', ARRAY[actor::text]),"
		" ('shard_schema', CASE WHEN source IS NOT NULL THEN (parse_ident(tbl))[:1] END),"
		" ('beginning', ARRAY[coalesce(beginning, '-infinity')::text])) s (name, list), unnest(list) value"
		" WHERE parse_ident(coalesce(source, tbl)) = parse_ident(%s)",
		probe, quote_literal_cstr(remote));
	scd2_ddl_on(relid, "DROP FOREIGN TABLE %s", probe);
	error_context_stack = context.previous;
	return settings;
}

/* The same, with an error in place of NIL. */
static List *
settings_of_shard(Oid relid, Oid partition)
{
	char *schema;
	char *name;
	char *remote;
	List *settings;

	scd2_remote_name(partition, &schema, &name);
	remote = quote_qualified_identifier(schema, name);
	settings = ask_shard(relid, partition, remote);
	if (settings == NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s of table \"%s\" is not in history mode",
				   scd2_shard_description(partition), get_rel_name(relid)),
			errhint(
				"On that server, run SELECT scd2_enable(%s, layout => 'split').",
				quote_literal_cstr(remote)));
	return settings;
}

/*
 * The settings on which all shards agree, and the latest of their beginnings.
 */
static Scd2Settings
common_settings(Oid relid, const List *partitions)
{
	Scd2Settings settings = scd2_default_settings();
	char *first = NULL;
	ListCell *cell;

	foreach(cell, partitions)
	{
		List *given = settings_of_shard(relid, lfirst_oid(cell));
		TimestampTz beginning = settings.beginning;
		char *shown = scd2_concat(list_delete_last(list_copy(given)), ", ");

		settings = scd2_parse_settings(given);
		settings.beginning = Max(settings.beginning, beginning);
		if (first == NULL)
			first = shown;
		else if (strcmp(shown, first) != 0)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("shards of table \"%s\" keep history in different ways",
					   get_rel_name(relid)),
				errdetail("The %s has %s.  The %s has %s.",
						  scd2_shard_description(linitial_oid(partitions)),
						  first, scd2_shard_description(lfirst_oid(cell)),
						  shown),
				errhint("Call scd2_enable() with the same options on each."));
	}
	return settings;
}

void
scd2_enable_shards(FunctionCallInfo fcinfo, Oid relid)
{
	Scd2Settings settings;
	Scd2Link link;
	List *partitions;

	for (int i = 1; i < PG_NARGS(); i++)
	{
		if (!PG_ARGISNULL(i))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("sharded table \"%s\" takes no options",
					   get_rel_name(relid)),
				errhint(
					"Give them to scd2_enable() on each shard, then call it here with the table alone."));
	}
	if (scd2_link_of_shards(relid, &link))
		relid = link.live;
	scd2_lock_owned(relid);
	if (get_rel_relispartition(relid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a partition", get_rel_name(relid)),
				errhint("Name %s instead.",
						scd2_qualified_name(scd2_root_of(relid))));

	scd2_check_shards(relid);
	partitions = scd2_foreign_partitions(relid);
	settings = partitions != NIL ? common_settings(relid, partitions) :
								   scd2_read_settings(&link);
	scd2_make_shard_readers(relid, &settings);
	ereport(NOTICE,
			errmsg_plural("table \"%s\" reads the history of %d shard",
						  "table \"%s\" reads the history of %d shards",
						  list_length(partitions), get_rel_name(relid),
						  list_length(partitions)),
			errdetail("Every version is in \"%s\".",
					  scd2_generated_name(relid, SCD2_HISTORY_SUFFIX)));
}

bool
scd2_disable_shards(Oid relid, bool drop_history)
{
	Scd2Link link;

	if (!scd2_link_of_shards(relid, &link))
		return false;
	if (drop_history)
		scd2_refuse_sharded(relid);
	scd2_drop_shard_readers(&link, DROP_RESTRICT);
	ereport(NOTICE,
			errmsg("table \"%s\" no longer reads the history of its shards",
				   get_rel_name(link.live)),
			errdetail("They go on recording."));
	return true;
}
