/*
 * destination.c
 *		Starting and resuming a history that is kept in a destination.
 *
 * A new destination is a copy of the source that is then put in history mode
 * like any table.  One that exists is brought into step by comparison, whether
 * its source was rebuilt, swapped, or written to while nothing was recording.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "enable/advice.h"
#include "enable/destination.h"
#include "enable/disable.h"
#include "enable/eligible.h"
#include "enable/in_place.h"
#include "enable/reconfigure.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/destination_columns.h"
#include "schema/lock.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "tcop/utility.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "write/differences.h"
#include "write/write.h"

Oid
scd2_lock_source(Oid relid)
{
	Oid source = scd2_source_or_self(relid);

	PreventCommandIfReadOnly("ALTER TABLE");
	scd2_require_owner(source);
	LockRelationOid(source, ShareRowExclusiveLock);
	scd2_require_owner(source);
	(void) scd2_live_heaps(source, ShareRowExclusiveLock);
	return source;
}

void
scd2_check_destination_name(Oid source, const char *schema)
{
	const char *detail = NULL;

	if (schema[0] == '\0')
		detail = "A schema's name cannot be empty.";
	else if (IsReservedName(schema) ||
			 strcmp(schema, "information_schema") == 0 ||
			 strcmp(schema, "scd2_private") == 0)
		detail = "That name is reserved.";
	else if (get_namespace_oid(schema, true) == get_rel_namespace(source))
		detail = "That is the table's own schema.";

	if (detail != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("schema \"%s\" cannot be the destination of table \"%s\"",
				   schema, get_rel_name(source)),
			errdetail_internal("%s", detail),
			errhint("Name another schema, such as 'history'."));
}

/*
 * Has this table taken the place of a destination's source?  A table of the
 * same name in an unrelated schema has not.
 */
static bool
takes_place(Oid source, const Scd2Table *table, Oid old_source)
{
	Oid schema = get_rel_namespace(source);

	return get_rel_namespace(old_source) == schema ||
		   get_namespace_oid(table->settings.enabled_in, true) == schema;
}

/*
 * Raise an error unless the relation is a history that the source may resume.
 */
static void
check_resumable(Oid source, Oid relid)
{
	Oid owner = scd2_relation_owner(source);
	Oid old_source = scd2_source_of(relid);
	const Scd2Table *table;
	const char *detail = NULL;

	LockRelationOid(relid, AccessShareLock);
	table = scd2_table_lookup(relid);
	if (table == NULL || !scd2_is_destination(table))
		detail = "It is not a destination.";
	else if (OidIsValid(old_source) && !takes_place(source, table, old_source))
		detail = psprintf("It holds the history of %s.",
						  scd2_qualified_name(old_source));
	else if (table->owner != owner)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("table \"%s\" and its history, %s, have different owners",
				   get_rel_name(source), scd2_qualified_name(relid)),
			errhint("Run ALTER TABLE %s OWNER TO %s, or choose another "
					"destination.",
					scd2_qualified_name(source),
					quote_identifier(GetUserNameFromId(table->owner, false))));

	if (detail != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation %s already exists",
					   scd2_qualified_name(relid)),
				errdetail_internal("%s", detail),
				errhint("Rename it, or choose another destination."));
}

/* The destination that the source has or would resume, or InvalidOid. */
static Oid
find_destination(Oid source, const char *schema)
{
	Oid destination = scd2_destination_of(source);

	if (schema == NULL)
		return scd2_table_open_damaged(source, AccessShareLock)->relid;

	if (OidIsValid(destination))
	{
		if (get_namespace_oid(schema, true) != get_rel_namespace(destination))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("table \"%s\" already keeps its history in %s",
						   get_rel_name(source),
						   scd2_qualified_name(destination)),
					errhint("To move it, run ALTER TABLE %s SET SCHEMA %s.",
							scd2_qualified_name(destination),
							quote_identifier(schema)));
		LockRelationOid(destination, AccessShareLock);
		return destination;
	}

	scd2_check_destination_name(source, schema);
	destination = get_relname_relid(get_rel_name(source),
									get_namespace_oid(schema, true));
	if (OidIsValid(destination))
		check_resumable(source, destination);
	return destination;
}

Scd2Settings
scd2_destination_settings(Oid source, const char *schema)
{
	Oid destination;

	if (scd2_table_lookup(source) != NULL && scd2_root_of(source) == source)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" is in history mode itself",
					   get_rel_name(source)),
				errhint("Leave out \"destination\"."));
	if (!scd2_is_source(source))
		scd2_check_recordable(source, ShareRowExclusiveLock);
	destination = find_destination(source, schema);
	if (!OidIsValid(destination))
		return scd2_default_settings();
	return scd2_table_open(destination, NoLock)->settings;
}

static bool
has_key(Oid source, const List *key)
{
	Relation rel = table_open(source, NoLock);
	bool deferrable;
	Oid index = scd2_find_source_key(rel, key, &deferrable);

	table_close(rel, NoLock);
	return OidIsValid(index);
}

/* The key that was asked for, else the history's, else the primary key. */
static List *
choose_key(Oid source, Oid destination, const Scd2Options *options)
{
	List *key = options->key_given ? options->key : scd2_primary_key_of(source);

	if (!options->key_given && OidIsValid(destination))
	{
		List *had = scd2_key_columns(scd2_table_open(destination, NoLock));

		if (key == NIL || has_key(source, had))
			key = had;
	}
	if (key != NIL && has_key(source, key))
		return key;

	if (options->key_given && key != NIL)
		scd2_check_key(source, key);
	ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
			errmsg("table \"%s\" needs a key to have a destination",
				   get_rel_name(source)),
			errdetail(
				"Nothing else would tell which row a version belongs to."),
			errhint("Add a primary key, or name unique NOT NULL columns with "
					"\"key\"."));
}

/* What the source keeps from its readers, the destination does not. */
static void
warn_of_rights(Oid source, Oid destination)
{
	List *limits = scd2_catalog(
		"SELECT 'row security' FROM pg_class WHERE oid = %u AND relrowsecurity"
		" UNION ALL (SELECT 'column grants' FROM pg_attribute"
		" WHERE attrelid = %u AND attacl IS NOT NULL AND NOT attisdropped LIMIT 1)",
		source, source);

	if (limits != NIL)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("table \"%s\" has %s, which its history does not follow",
					   get_rel_name(source), scd2_concat(limits, " and ")),
				errdetail("Whoever may read %s sees every row and column.",
						  scd2_qualified_name(destination)),
				errhint("Give it policies or column grants of its own, or use "
						"\"omit\"."));
}

/* Only the source knows which columns are generated from omitted ones. */
static void
check_options(Oid source, const Scd2Options *options)
{
	Scd2Settings settings = options->settings;

	/* The layout is the destination's, which is never partitioned. */
	settings.split = true;
	scd2_check_settings(source, &settings, options->key);
}

static Oid
create_destination(Oid source, const char *schema_name, Scd2Options *options)
{
	Scd2Settings *settings = &options->settings;
	Oid destination;

	check_options(source, options);
	destination = scd2_copy_source(
		source, scd2_prepare_schema(schema_name, scd2_relation_owner(source)),
		settings, options->key);
	settings->enabled_in = get_namespace_name(get_rel_namespace(source));
	scd2_enable_in_place(destination, options);
	scd2_attach_source(source, destination);

	if (!options->quiet)
		ereport(NOTICE,
				errmsg("the history of table \"%s\" is kept in %s",
					   get_rel_name(source), scd2_qualified_name(destination)));
	warn_of_rights(source, destination);
	return destination;
}

/* Make the source the destination's, in place of any other. */
static void
take_over(Oid source, Oid destination)
{
	Oid old_source = scd2_source_of(destination);

	if (OidIsValid(old_source) && old_source != source)
	{
		scd2_lock_history(old_source, SCD2_LOCK_PARTITIONS);
		scd2_drop_source_triggers(old_source);
		ereport(NOTICE,
				errmsg("the history of table \"%s\" is no longer recorded",
					   get_rel_name(old_source)),
				errdetail("Table \"%s\" has taken its place.",
						  get_rel_name(source)));
	}
	scd2_attach_source(source, destination);
}

/*
 * Record the differences, and go on recording if that had stopped.  If there
 * were any, the destination may have been empty while its source was not.
 */
static void
catch_up(Oid source, Oid destination)
{
	Scd2Link link = scd2_table_open(destination, NoLock)->link;
	Scd2Settings settings;
	uint64 count;

	if (scd2_read_settings(&link).stopped)
		scd2_set_stopped(destination, false);
	count = scd2_record_differences(source);
	if (count == 0)
		return;

	settings = scd2_read_settings(&link);
	settings.resumed = scd2_current_time(destination);
	scd2_write_settings(&link, &settings);
	ereport(NOTICE, errmsg_plural(
						"recorded %llu difference between table \"%s\" and %s",
						"recorded %llu differences between table \"%s\" and %s",
						count, (unsigned long long) count, get_rel_name(source),
						scd2_qualified_name(destination)));
}

/* Carry the options over to the destination, as its names are now. */
static void
reconfigure(Oid source, Oid destination, Scd2Options *options, bool resumes)
{
	const Scd2Table *table = scd2_table_open(destination, NoLock);
	Scd2Settings *settings = &options->settings;

	check_options(source, options);
	settings->source_schema = table->settings.source_schema;
	settings->source_name = table->settings.source_name;
	if (resumes)
		settings->enabled_in = get_namespace_name(get_rel_namespace(source));
	scd2_lock_history(destination, SCD2_LOCK_READERS | SCD2_LOCK_HEAPS);
	scd2_enable_again(table, options);
	scd2_attach_source(source, destination);
}

/*
 * The columns that the options name must exist before the options apply, and an
 * omitted one must be known before any value is copied.
 */
static void
resume_destination(Oid source, Oid destination, Scd2Options *options)
{
	Scd2Settings before = scd2_table_open(destination, NoLock)->settings;
	Scd2Settings *settings = &options->settings;
	bool resumes = scd2_destination_of(source) != destination;
	Scd2Settings after;

	take_over(source, destination);
	(void) scd2_follow_source(source, &(Scd2Migration){0});

	/* Following may have changed these two.  An option given wins. */
	after = scd2_table_open(destination, NoLock)->settings;
	if (settings->track == before.track)
		settings->track = after.track;
	if (settings->updated_at == before.updated_at)
		settings->updated_at = after.updated_at;
	reconfigure(source, destination, options, resumes);

	if (resumes && !options->quiet)
		ereport(NOTICE,
				errmsg("the history of table \"%s\" resumes in %s",
					   get_rel_name(source), scd2_qualified_name(destination)));
	catch_up(source, destination);
}

/*
 * Drop a history that has another key, and forget what the settings say of it.
 */
static void
start_afresh(Oid source, Oid destination, Scd2Options *options)
{
	Scd2Settings *settings = &options->settings;
	Scd2Settings defaults = scd2_default_settings();

	if (!options->drop_history)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("table \"%s\" does not have the key of its history, %s",
				   get_rel_name(source), scd2_qualified_name(destination)),
			errdetail("Versions cannot be carried over to another key."),
			errhint("To keep them, run scd2_disable() if need be, and rename "
					"%s.  To discard them, add drop_history => true.",
					scd2_qualified_name(destination)));
	take_over(source, destination);
	scd2_drop_destination(destination);
	settings->horizon = defaults.horizon;
	settings->resumed = defaults.resumed;
	settings->source_schema = settings->source_name = NULL;
	settings->stopped = false;
}

Oid
scd2_enable_destination(Oid source, const char *schema, Scd2Options *options)
{
	Oid destination = find_destination(source, schema);

	options->key = choose_key(source, destination, options);
	options->key_given = true;
	if (OidIsValid(destination))
	{
		const Scd2Table *table = scd2_table_open(destination, NoLock);

		if (scd2_same_names(options->key, scd2_key_columns(table)))
		{
			resume_destination(source, destination, options);
			return destination;
		}
		schema = get_namespace_name(get_rel_namespace(destination));
		start_afresh(source, destination, options);
	}
	return create_destination(source, schema, options);
}

void
scd2_repair_source(Oid source)
{
	const Scd2Table *table = scd2_table_open(source, AccessShareLock);
	List *key = scd2_key_columns(table);

	if (!has_key(source, key))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" does not have the key of its history, %s",
					   get_rel_name(source), scd2_qualified_name(table->relid)),
				errhint("Make (%s) unique and NOT NULL again, or call "
						"scd2_enable() with another key.",
						scd2_quoted_names(key)));
	scd2_attach_source(source, table->relid);
	scd2_follow_source_owner(source, table->relid);
	(void) scd2_follow_source(source, &(Scd2Migration){0});
	catch_up(source, table->relid);
}
