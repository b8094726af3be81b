/*
 * columns.c
 *		Pairing the source's columns with the target's, and fitting their types.
 *
 * Nothing here changes the target.  The result describes the target as it will
 * be, so that a dry run can compare without creating or altering it.  The
 * caller has locked the target; the source is locked here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "load/sync/sync.h"
#include "util/names.h"

List *
scd2_sync_names(const List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, columns)
		names = lappend(names, ((Scd2SyncColumn *) lfirst(cell))->name);
	return names;
}

Scd2SyncColumn *
scd2_sync_column_from(const Scd2Sync *sync, AttrNumber from)
{
	ListCell *cell;

	foreach(cell, sync->columns)
		if (from != 0 && ((Scd2SyncColumn *) lfirst(cell))->from == from)
			return lfirst(cell);
	return NULL;
}

Scd2SyncColumn *
scd2_sync_column_named(const Scd2Sync *sync, const char *name)
{
	ListCell *cell;

	foreach(cell, sync->columns)
		if (strcmp(((Scd2SyncColumn *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

/*
 * A row type for these columns, with room for more after them.  It has no
 * typmods, so that writing a value checks its length.
 */
TupleDesc
scd2_sync_describe(const List *columns, int spare_attributes)
{
	TupleDesc desc =
		CreateTemplateTupleDesc(list_length(columns) + spare_attributes);
	ListCell *cell;

	foreach(cell, columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		AttrNumber attnum = (AttrNumber) (foreach_current_index(cell) + 1);

		TupleDescInitEntry(desc, attnum, column->name, column->type.oid, -1, 0);
		TupleDescInitEntryCollation(desc, attnum, column->collation);
	}
	return desc;
}

static void
open_source(Scd2Sync *sync)
{
	Oid relid = sync->request.source;

	sync->source = scd2_source_open(relid, sync->table);
	if (sync->table != NULL && (relid == sync->table->link.live ||
								relid == scd2_written_table(sync->table)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot sync table \"%s\" from itself",
					   sync->table->name),
				errhint("The target comes first, then the source."));
}

/*
 * List the source's columns, each as if it were new to the target.  A source in
 * history mode stands for its active rows, without its system columns.
 */
static void
list_source_columns(Scd2Sync *sync)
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
		char *name = NameStr(attr->attname);
		Scd2SyncColumn *column;

		if (attr->attisdropped || scd2_is_sys_name(&sync->settings, name) ||
			(history && scd2_is_sys_name(&history->settings, name)))
			continue;
		column = palloc0(sizeof(Scd2SyncColumn));
		column->from = from;
		column->name = name;
		column->type = column->source_type = scd2_base_type(attr);
		column->collation = attr->attcollation;
		sync->columns = lappend(sync->columns, column);
	}
	if (sync->columns == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("source \"%s\" has no columns to load", source->name));
}

/*
 * The column of this name in the table that the rows are written to, or NULL.
 * A destination does not know which are generated, identities or of a domain.
 */
static Form_pg_attribute
written_attr(const Scd2Sync *sync, const char *name)
{
	Oid relid = sync->pair ? sync->pair->relid : sync->table->relid;
	TupleDesc desc = sync->pair ? sync->pair->desc : sync->table->desc;
	AttrNumber attnum = get_attnum(relid, name);

	return attnum > 0 ? TupleDescAttr(desc, attnum - 1) : NULL;
}

/* Give the paired columns the target's names and types. */
static void
take_target_columns(Scd2Sync *sync)
{
	for (int i = 0; i < sync->table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(sync->table->desc, i);
		Scd2SyncColumn *column =
			scd2_sync_column_from(sync, sync->source->supplier[i]);
		Form_pg_attribute written;

		if (column == NULL)
			continue;
		column->name = NameStr(attr->attname);
		written = written_attr(sync, column->name);
		if (written == NULL)
			continue;
		column->attnum = attr->attnum;
		column->type = scd2_base_type(attr);
		column->collation = attr->attcollation;
		for (int k = 0; k < sync->table->nkeys; k++)
			if (sync->table->keys[k].attnum == attr->attnum)
				column->collation = sync->table->keys[k].collation;
		column->set_if_differs = written->attidentity ==
								 ATTRIBUTE_IDENTITY_ALWAYS;
	}
}

/*
 * Check that the source's updated_at holds times, before its type is fitted
 * like any other.  If it is text, a new column for it is a timestamptz.
 */
static void
type_updated_at(Scd2Sync *sync)
{
	const char *name = sync->request.updated_at;
	AttrNumber from = 0;
	Scd2SyncColumn *column;

	if (name != NULL)
		from = scd2_source_named(sync->source, name, "updated_at");
	else if (sync->settings.updated_at != NULL && !sync->settings.keyless)
		from = scd2_source_find(sync->source, sync->settings.updated_at);
	column = scd2_sync_column_from(sync, from);
	if (column == NULL)
		return;

	scd2_source_require_time(sync->source, from);
	if (column->attnum == 0 &&
		TypeCategory(column->type.oid) == TYPCATEGORY_STRING)
	{
		column->type = (Scd2Type){TIMESTAMPTZOID, -1};
		column->collation = InvalidOid;
	}
}

static char *
type_name(Scd2Type type)
{
	return format_type_with_typemod(type.oid, type.typmod);
}

static void
note_change(Scd2Sync *sync, char *description)
{
	sync->schema_changes = lappend(sync->schema_changes, description);
}

/*
 * Check that a column's values can be converted, and plan to widen its type if
 * the source's is wider.  A domain is the owner's own rule, so it stays.
 */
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

	if (sync->request.on_schema_change == SCD2_SCHEMA_IGNORE ||
		written_attr(sync, column->name)->atttypid != column->type.oid ||
		(wider.oid == column->type.oid && wider.typmod == column->type.typmod))
		return;
	note_change(sync,
				psprintf("column \"%s\" widens from %s to %s", column->name,
						 type_name(column->type), type_name(wider)));
	column->type = wider;
	column->widened = true;
}

/*
 * Note how the source's shape differs, and drop the columns not to be loaded.
 */
static void
plan_schema_changes(Scd2Sync *sync)
{
	bool ignore = sync->request.on_schema_change == SCD2_SCHEMA_IGNORE;
	ListCell *cell;

	foreach(cell, scd2_source_missing(sync->source))
		note_change(sync, psprintf("column \"%s\" is missing from the source, "
								   "and keeps its values",
								   (char *) lfirst(cell)));
	foreach(cell, sync->columns)
	{
		Scd2SyncColumn *column = lfirst(cell);
		Form_pg_attribute written = written_attr(sync, column->name);

		if (written != NULL ? written->attgenerated != '\0' : ignore)
			sync->columns = foreach_delete_current(sync->columns, cell);
		else if (column->attnum == 0)
			note_change(sync, psprintf("column \"%s\" of type %s is new",
									   column->name, type_name(column->type)));
		else
			fit_type(sync, column);
	}
}

/* A keyless target's rows are found by their id, so it is carried along. */
static void
add_id_column(Scd2Sync *sync)
{
	Scd2SyncColumn *id = palloc0(sizeof(Scd2SyncColumn));
	Form_pg_attribute attr = TupleDescAttr(sync->table->desc,
										   sync->table->sys[SCD2_ID] - 1);

	id->name = NameStr(attr->attname);
	id->attnum = attr->attnum;
	id->type = scd2_base_type(attr);
	id->collation = attr->attcollation;
	sync->columns = lappend(sync->columns, id);
}

void
scd2_sync_pair_columns(Scd2Sync *sync)
{
	sync->schema_changes = NIL;
	open_source(sync);
	list_source_columns(sync);
	if (sync->table != NULL)
		take_target_columns(sync);
	type_updated_at(sync);
	if (sync->table != NULL)
		plan_schema_changes(sync);
	if (sync->settings.keyless)
		add_id_column(sync);
}
