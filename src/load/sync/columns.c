/*
 * columns.c
 *		Pairing the source's columns with the target's, and giving them roles.
 *
 * Nothing here changes the target.  The result describes the target as it
 * will be, so that a dry run can compare without creating or altering it.
 * The caller has locked the target; the source is locked here.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "load/sync/sync.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

List *
scd2_sync_names(const List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, columns)
		names = lappend(names, ((Scd2SyncColumn *) lfirst(cell))->name);
	return names;
}

static char *
type_name(Scd2Type type)
{
	return format_type_with_typemod(type.oid, type.typmod);
}

static void
open_source(Scd2Sync *sync)
{
	sync->source = scd2_source_open(sync->source_relid, sync->table);
	if (sync->table != NULL && sync->source_relid == sync->table->link.live)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot sync table \"%s\" from itself",
					   sync->table->name),
				errhint("The target comes first, then the source."));
}

/* A source in history mode stands for its active rows and its own columns. */
static void
read_source_columns(Scd2Sync *sync)
{
	const Scd2Source *source = sync->source;
	Scd2Table *history = scd2_table_lookup(source->relid);

	sync->source_sql = history && history->link.live == source->relid ?
						   scd2_live_sql(history) :
						   scd2_qualified_name(source->relid);
	sync->columns = NIL;
	for (AttrNumber from = 1; from <= source->desc->natts; from++)
	{
		Form_pg_attribute attr = scd2_source_attribute(source, from);
		char *name = pstrdup(NameStr(attr->attname));
		Scd2SyncColumn *column;

		if (attr->attisdropped || scd2_is_sys_name(&sync->settings, name) ||
			(history && scd2_is_sys_name(&history->settings, name)))
			continue;
		column = palloc0(sizeof(Scd2SyncColumn));
		column->from = from;
		column->name = column->source_name = name;
		column->type = column->source_type = scd2_base_type(attr);
		column->collation = column->source_collation = attr->attcollation;
		sync->columns = lappend(sync->columns, column);
	}
	if (sync->columns == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("source \"%s\" has no columns to load", source->name));
}

static Form_pg_attribute
target_attr(const Scd2Sync *sync, AttrNumber attnum)
{
	return TupleDescAttr(sync->table->desc, attnum - 1);
}

static void
pair_with(const Scd2Sync *sync, Scd2SyncColumn *column, AttrNumber attnum)
{
	Form_pg_attribute attr = target_attr(sync, attnum);

	column->attnum = attnum;
	column->name = pstrdup(NameStr(attr->attname));
	column->type = scd2_base_type(attr);
	column->collation = attr->attcollation;
	column->spared = attr->attidentity == ATTRIBUTE_IDENTITY_ALWAYS;
}

static Scd2SyncColumn *
column_at(const Scd2Sync *sync, AttrNumber attnum)
{
	ListCell *cell;

	foreach(cell, sync->columns)
		if (((Scd2SyncColumn *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);
	return NULL;
}

/* The loaded column that has this number in the source, or NULL. */
static Scd2SyncColumn *
column_from(const Scd2Sync *sync, AttrNumber from)
{
	ListCell *cell;

	foreach(cell, sync->columns)
		if (((Scd2SyncColumn *) lfirst(cell))->from == from)
			return lfirst(cell);
	return NULL;
}

static void
pair_columns(Scd2Sync *sync)
{
	for (AttrNumber attnum = 1; attnum <= sync->table->desc->natts; attnum++)
	{
		Scd2SyncColumn *column =
			column_from(sync, sync->source->supplier[attnum - 1]);

		if (column != NULL)
			pair_with(sync, column, attnum);
	}
}

static void
note_change(Scd2Sync *sync, char *description)
{
	sync->schema_changes = lappend(sync->schema_changes, description);
}

/* A domain is the owner's own rule, so it is never widened. */
static void
fit_type(Scd2Sync *sync, Scd2SyncColumn *column)
{
	Scd2Type wider = scd2_wider_type(column->type, column->source_type);

	if (!scd2_can_convert(column->source_type, column->type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of table \"%s\" is of type %s, but the "
					   "source has %s",
					   column->name, sync->table->name, type_name(column->type),
					   type_name(column->source_type)),
				errhint("Alter the column's type, or load from a view that "
						"casts it."));

	if (sync->on_schema_change == SCD2_SCHEMA_IGNORE ||
		target_attr(sync, column->attnum)->atttypid != column->type.oid ||
		(wider.oid == column->type.oid && wider.typmod == column->type.typmod))
		return;
	note_change(sync,
				psprintf("column \"%s\" widens from %s to %s", column->name,
						 type_name(column->type), type_name(wider)));
	column->type = wider;
	column->widened = true;
}

static void
plan_schema_changes(Scd2Sync *sync)
{
	bool ignore = sync->on_schema_change == SCD2_SCHEMA_IGNORE;
	ListCell *cell;

	foreach(cell, scd2_source_missing(sync->source))
		note_change(
			sync,
			psprintf(
				"column \"%s\" is missing from the source, and keeps its values",
				(char *) lfirst(cell)));
	foreach(cell, sync->columns)
	{
		Scd2SyncColumn *column = lfirst(cell);

		if (column->attnum == 0 ?
				ignore :
				target_attr(sync, column->attnum)->attgenerated != '\0')
			sync->columns = foreach_delete_current(sync->columns, cell);
		else if (column->attnum == 0)
			note_change(sync, psprintf("column \"%s\" of type %s is new",
									   column->name, type_name(column->type)));
		else
			fit_type(sync, column);
	}
}

/* The column that an argument names, in either relation's spelling. */
static Scd2SyncColumn *
named_column(const Scd2Sync *sync, const char *written, const char *option)
{
	Scd2SyncColumn *column =
		column_from(sync, scd2_source_named(sync->source, written, option));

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

static Scd2SyncColumn *
required_column(const Scd2Sync *sync, AttrNumber attnum, const char *role)
{
	Scd2SyncColumn *column = column_at(sync, attnum);

	if (column == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("source \"%s\" has no column \"%s\" to load",
					   sync->source->name,
					   scd2_column_name(sync->table, attnum)),
				errdetail("Table \"%s\" needs it for its %s.",
						  sync->table->name, role));
	return column;
}

static List *
key_of_target(Scd2Sync *sync, const List *given)
{
	const Scd2Table *table = sync->table;
	List *key = NIL;

	if (table->settings.keyless)
	{
		Scd2SyncColumn *id = palloc0(sizeof(Scd2SyncColumn));

		pair_with(sync, id, table->sys[SCD2_ID]);
		sync->columns = lappend(sync->columns, id);
	}
	for (int i = 0; i < table->nkeys; i++)
		key = lappend(key, required_column(sync, table->keys[i].attnum, "key"));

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

/* A new target takes the source's primary key, unless told otherwise. */
static List *
key_of_source(const Scd2Sync *sync, Relation source)
{
	List *names = scd2_sync_names(sync->columns);
	Oid index;
	List *key = scd2_primary_key(source, &index);
	ListCell *cell;

	foreach(cell, key)
		if (!scd2_has_name(names, lfirst(cell)))
			return NIL;
	return named_columns(sync, key, "key");
}

static void
choose_key(Scd2Sync *sync, Relation source)
{
	ListCell *cell;

	sync->key = named_columns(sync, sync->written_key, "key");
	if (sync->table != NULL)
		sync->key = key_of_target(sync, sync->key);
	else if (sync->key == NIL)
		sync->key = key_of_source(sync, source);

	foreach(cell, sync->key)
	{
		Scd2SyncColumn *column = lfirst(cell);

		if (!OidIsValid(
				lookup_type_cache(column->type.oid, TYPECACHE_LT_OPR)->lt_opr))
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("column \"%s\" cannot be a key", column->name),
					errdetail("Type %s has no order.",
							  type_name(column->type)));
		column->key = column->spared = true;
	}
	if (sync->key == NIL)
		sync->settings.keyless = true;
}

static bool
source_is_unique(const Scd2Sync *sync, Relation source)
{
	List *names = NIL;
	ListCell *cell;

	if (sync->settings.keyless ||
		(source->rd_rel->relkind == RELKIND_RELATION &&
		 has_subclass(sync->source->relid)))
		return false;

	/* A conversion could make two keys one. */
	foreach(cell, sync->key)
	{
		const Scd2SyncColumn *column = lfirst(cell);

		if (column->source_type.oid != column->type.oid ||
			column->source_type.typmod != column->type.typmod ||
			column->source_collation != column->collation)
			return false;
		names = lappend(names, column->source_name);
	}
	return OidIsValid(scd2_find_key_index(source, names));
}

static void
choose_updated_at(Scd2Sync *sync)
{
	Oid type;

	sync->updated_at = NULL;
	if (sync->written_updated_at != NULL)
		sync->updated_at = named_column(sync, sync->written_updated_at,
										"updated_at");
	else if (sync->table && sync->table->updated_at && !sync->settings.keyless)
		sync->updated_at = required_column(sync, sync->table->updated_at,
										   "updated_at");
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
	if (type != TIMESTAMPTZOID && type != TIMESTAMPOID && type != DATEOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of table \"%s\" cannot date versions",
					   sync->updated_at->name, sync->load->name),
				errhint(
					"Use a column of type timestamptz, timestamp or date."));
}

/* This goes by the settings, since the column may not exist yet. */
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

/* NIL for every column, which dbt spells 'all'. */
static List *
named_check_columns(const Scd2Sync *sync)
{
	const List *written = sync->written_check;
	bool all = list_length(written) == 1 &&
			   pg_strcasecmp(linitial(written), "all") == 0;
	ListCell *cell;

	foreach(cell, scd2_sync_names(sync->columns))
		all &= pg_strcasecmp(lfirst(cell), "all") != 0;
	return all ? NIL : named_columns(sync, written, "check_columns");
}

static void
choose_checked_columns(Scd2Sync *sync)
{
	List *named = named_check_columns(sync);
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		Scd2SyncColumn *column = lfirst(cell);
		bool tracked = column->key || is_tracked(sync, column->name);

		if (column->source_name == NULL)
			continue;
		column->checked = named ? list_member_ptr(named, column) : tracked;
		column->refreshed = named == NIL && !tracked;
		if (column->checked && !tracked)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("changes to column \"%s\" make no version in table "
						   "\"%s\"",
						   column->name, sync->load->name),
					errhint("Leave it out of \"check_columns\", or change the "
							"table's settings with scd2_enable()."));
	}
}

void
scd2_sync_match_columns(Scd2Sync *sync)
{
	Relation source;

	open_source(sync);
	source = relation_open(sync->source_relid, NoLock);
	sync->settings = sync->table ? sync->table->settings :
								   scd2_default_settings();
	sync->schema_changes = NIL;
	read_source_columns(sync);
	if (sync->table != NULL)
	{
		pair_columns(sync);
		plan_schema_changes(sync);
	}
	choose_key(sync, source);
	choose_updated_at(sync);
	choose_checked_columns(sync);
	sync->source_is_unique = source_is_unique(sync, source);
	relation_close(source, NoLock);
}
