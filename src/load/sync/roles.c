/*
 * roles.c
 *		Choosing a sync's key, its updated_at column and its checked columns.
 *
 * Each comes from the call's arguments, else from the table's settings.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "load/sync/sync.h"
#include "table/match.h"
#include "table/recognize.h"
#include "util/names.h"

/* The loaded column that an argument names, in either relation's spelling. */
static Scd2SyncColumn *
named_column(const Scd2Sync *sync, const char *written, const char *option)
{
	AttrNumber from = scd2_source_named(sync->source, written, option);
	Scd2SyncColumn *column = scd2_sync_column_from(sync, from);

	if (column == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" is not loaded",
					   written, sync->source->name),
				errhint("Name another column with %s.", option));
	return column;
}

static List *
named_columns(const Scd2Sync *sync, const List *written, const char *option)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, written)
		columns =
			list_append_unique_ptr(columns,
								   named_column(sync, lfirst(cell), option));
	return columns;
}

/* The loaded column for one that the table needs, for the stated purpose. */
static Scd2SyncColumn *
required_column(const Scd2Sync *sync, const char *name, const char *purpose)
{
	Scd2SyncColumn *column = scd2_sync_column_named(sync, name);

	if (column == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("source \"%s\" has no column \"%s\" to load",
					   sync->source->name, name),
				errdetail("Table \"%s\" needs it for %s.", sync->table->name,
						  purpose),
				errhint("Load from a view that adds it."));
	return column;
}

/* The columns of the table's key, with which any given key must agree. */
static List *
key_of_target(const Scd2Sync *sync, const List *given)
{
	const Scd2Table *table = sync->table;
	List *key = NIL;
	ListCell *cell;

	foreach(cell, scd2_key_columns(table))
		key = lappend(key, required_column(sync, lfirst(cell), "its key"));

	if (given != NIL && (list_length(given) != list_length(key) ||
						 list_difference_ptr(given, key) != NIL))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("(%s) is not the key of table \"%s\"",
					   scd2_quoted_names(scd2_sync_names(given)), table->name),
				table->settings.keyless ?
					errdetail("It has no key.") :
					errdetail("Its key is (%s).",
							  scd2_quoted_names(scd2_sync_names(key))),
				errhint("Leave out argument \"key\"."));
	return key;
}

/* The columns of the source's primary key; NIL unless all are loaded. */
static List *
key_of_source(const Scd2Sync *sync)
{
	List *key = NIL;
	ListCell *cell;

	foreach(cell, scd2_primary_key_of(sync->source->relid))
		key = lappend(key, scd2_sync_column_named(sync, lfirst(cell)));
	return list_member_ptr(key, NULL) ? NIL : key;
}

static void
choose_key(Scd2Sync *sync)
{
	ListCell *cell;

	sync->key = named_columns(sync, sync->request.key, "key");
	if (sync->table != NULL)
		sync->key = key_of_target(sync, sync->key);
	else if (sync->key == NIL)
		sync->key = key_of_source(sync);

	if (list_length(sync->key) >= INDEX_MAX_KEYS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("a key cannot have more than %d columns",
					   INDEX_MAX_KEYS - 1));
	foreach(cell, sync->key)
	{
		Scd2SyncColumn *column = lfirst(cell);

		if (!OidIsValid(
				lookup_type_cache(column->type.oid, TYPECACHE_LT_OPR)->lt_opr))
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("column \"%s\" cannot be a key", column->name),
					errdetail("Type %s has no order.",
							  format_type_be(column->type.oid)));
		column->key = column->set_if_differs = true;
	}
	if (sync->key == NIL)
		sync->settings.keyless = true;
}

/* Does an index of the source prove that no key occurs twice? */
static bool
source_is_unique(const Scd2Sync *sync)
{
	List *names = NIL;
	Relation source;
	bool unique;
	ListCell *cell;

	if (sync->settings.keyless)
		return false;

	/* A conversion could make two keys one. */
	foreach(cell, sync->key)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		Form_pg_attribute attr = scd2_source_attribute(sync->source,
													   column->from);

		if (column->source_type.oid != column->type.oid ||
			column->source_type.typmod != column->type.typmod ||
			attr->attcollation != column->collation)
			return false;
		names = lappend(names, NameStr(attr->attname));
	}

	/* An index does not cover the children of its table. */
	source = relation_open(sync->source->relid, NoLock);
	unique = !(source->rd_rel->relkind == RELKIND_RELATION &&
			   has_subclass(sync->source->relid)) &&
			 OidIsValid(scd2_find_key_index(source, names));
	relation_close(source, NoLock);
	return unique;
}

static void
choose_updated_at(Scd2Sync *sync)
{
	Oid type;

	sync->updated_at = NULL;
	if (sync->request.updated_at != NULL)
		sync->updated_at = named_column(sync, sync->request.updated_at,
										"updated_at");
	else if (sync->settings.updated_at != NULL && !sync->settings.keyless)
		sync->updated_at = required_column(sync, sync->settings.updated_at,
										   "its updated_at");
	else
		return;

	if (sync->settings.keyless)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot sync table \"%s\" by \"updated_at\" without a "
					   "key",
					   sync->load->name),
				errdetail(
					"Without a key, nothing says which row was updated."));
	type = sync->updated_at->type.oid;
	if (type != TIMESTAMPTZOID && type != TIMESTAMPOID && type != DATEOID &&
		TypeCategory(type) != TYPCATEGORY_STRING)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of table \"%s\" cannot date versions",
					   sync->updated_at->name, sync->load->name),
				errhint(
					"Use a column of type timestamptz, timestamp or date."));
}

/*
 * Does a change to this column make a version?  This goes by the settings,
 * since the column may not exist yet.
 */
static bool
is_tracked(const Scd2Sync *sync, const char *name)
{
	const Scd2Settings *settings = &sync->settings;

	if (scd2_has_name(settings->omit, name) ||
		(settings->updated_at && strcmp(settings->updated_at, name) == 0))
		return false;
	if (settings->track != NIL)
		return scd2_has_name(settings->track, name);
	return !scd2_has_name(settings->ignore, name);
}

/* The columns that check_columns names; NIL for all, which dbt spells 'all'. */
static List *
named_check_columns(const Scd2Sync *sync)
{
	const List *written = sync->request.check_columns;

	if (list_length(written) == 1 &&
		pg_strcasecmp(linitial(written), "all") == 0 &&
		scd2_source_find(sync->source, "all") == 0)
		return NIL;
	return named_columns(sync, written, "check_columns");
}

static void
choose_checked_columns(Scd2Sync *sync)
{
	List *named = named_check_columns(sync);
	ListCell *cell;

	sync->checks_all = named == NIL;
	foreach(cell, sync->columns)
	{
		Scd2SyncColumn *column = lfirst(cell);

		if (column->from == 0)
			continue;
		column->tracked = column->key || is_tracked(sync, column->name);
		column->checked = named ? list_member_ptr(named, column) :
								  column->tracked;
		if (column->checked && !column->tracked)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("changes to column \"%s\" make no version in table "
						   "\"%s\"",
						   column->name, sync->load->name),
					errhint("Leave it out of \"check_columns\", or change the "
							"table's settings with scd2_enable()."));
	}
}

/* Without its columns, a new row would land outside the extract's own part. */
static void
require_match_columns(const Scd2Sync *sync)
{
	ListCell *cell;

	if (sync->table != NULL)
		foreach(cell, scd2_match_columns(sync->table, sync->request.match))
			(void) required_column(sync, lfirst(cell), "\"match\"");
}

void
scd2_sync_choose_roles(Scd2Sync *sync)
{
	choose_key(sync);
	choose_updated_at(sync);
	choose_checked_columns(sync);
	require_match_columns(sync);
	sync->source_is_unique = source_is_unique(sync);
}
