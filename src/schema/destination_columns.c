/*
 * destination_columns.c
 *		Making a destination's columns follow its source's.
 *
 * A destination never loses a column.  One that the source has dropped stays,
 * and one whose name is needed for something else is retired: renamed in the
 * table, its archive and its views alike, so that users' views on it survive.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "schema/archive.h"
#include "schema/archive_columns.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/destination_columns.h"
#include "schema/destination_retype.h"
#include "schema/lock.h"
#include "schema/repair.h"
#include "schema/views.h"
#include "table/recognize.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

typedef struct Follow
{
	Oid source;
	Scd2Link link;
	Scd2Settings settings;
	const Scd2Migration *migration;
	bool reshaped; /* the archive is detached */
	bool rows_differ;
} Follow;

/* Call before the first change, so that most commands leave the readers be. */
static void
begin_reshape(Follow *follow)
{
	if (follow->reshaped)
		return;
	scd2_lock_history(follow->link.live, SCD2_LOCK_HEAPS);
	scd2_detach_archive(&follow->link);
	follow->reshaped = true;
}

static bool
is_key(const Follow *follow, const char *name)
{
	return scd2_has_name(scd2_primary_key_of(follow->link.archive), name);
}

/* Retire whatever column has this name, even if only the archive has it. */
static void
free_name(Follow *follow, const char *name)
{
	char *retired = scd2_retired_name(&follow->link, name);

	begin_reshape(follow);
	if (get_attnum(follow->link.live, name) <= 0)
	{
		scd2_retire_column(&follow->link, name);
		return;
	}
	scd2_rename_in_destination(&follow->link, name, retired);
	ereport(NOTICE,
			errmsg("column \"%s\" of %s is now called \"%s\"", name,
				   scd2_qualified_name(follow->link.live), retired),
			errdetail("Table \"%s\" has a new column of that name.",
					  get_rel_name(follow->source)));
}

/* A list of names with one renamed.  "to" stays in it only if "keep" is set. */
static List *
rename_in_list(const List *names, const char *from, char *to, bool keep)
{
	List *result = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		char *name = strcmp(lfirst(cell), from) == 0 ? to : lfirst(cell);

		if (!scd2_has_name(result, name) && (keep || strcmp(name, to) != 0))
			result = lappend(result, name);
	}
	return result;
}

/*
 * A column that takes the name of a dropped one also takes its place in the
 * settings, since it is most likely that one's replacement.
 */
static void
follow_rename(Follow *follow, const char *from, char *to)
{
	Scd2Settings *settings = &follow->settings;
	bool key = is_key(follow, from);

	/* Where the name cannot be had, it is as if the column had been dropped. */
	follow->rows_differ = get_attnum(follow->link.live, from) <= 0 ||
						  scd2_is_sys_name(settings, from) ||
						  scd2_is_sys_name(settings, to) || is_key(follow, to);
	if (follow->rows_differ)
		return;

	free_name(follow, to);
	scd2_rename_in_destination(&follow->link, from, to);
	settings->ignore = rename_in_list(settings->ignore, from, to, !key);
	settings->omit = rename_in_list(settings->omit, from, to, !key);
	settings->track = rename_in_list(settings->track, from, to, true);
	if (settings->updated_at != NULL && strcmp(settings->updated_at, from) == 0)
		settings->updated_at = to;
}

/* The value that ADD COLUMN gave to existing rows, as SQL; or NULL. */
static char *
added_value(Oid source, const char *name)
{
	List *heaps = scd2_live_heaps(source, NoLock);
	List *value = NIL;

	if (heaps != NIL)
		value = scd2_catalog(
			"SELECT quote_literal(array_to_string(attmissingval, ''))"
			" FROM pg_attribute WHERE attrelid = %u AND attname = %s"
			" AND atthasmissing",
			linitial_oid(heaps), quote_literal_cstr(name));
	return value != NIL ? linitial(value) : NULL;
}

static bool
has_constant_default(Form_pg_attribute attr)
{
	Relation rel = table_open(attr->attrelid, NoLock);
	Node *value = build_column_default(rel, attr->attnum);

	table_close(rel, NoLock);
	return value == NULL || !contain_mutable_functions(value);
}

/* Give a heap's rows a value in a new column, without rewriting them. */
static void
add_to_heap(Oid heap, Form_pg_attribute attr, const char *value)
{
	const char *name = quote_identifier(NameStr(attr->attname));

	scd2_alter(heap, "ADD COLUMN %s %s DEFAULT %s", name,
			   scd2_carried_type_sql(attr), value != NULL ? value : "NULL");
	scd2_alter(heap, "ALTER %s DROP DEFAULT", name);
}

/*
 * As in any history-mode table, closed versions show a default only if it would
 * have been the same at any time.
 */
static void
add_column(Follow *follow, Form_pg_attribute attr)
{
	const char *name = NameStr(attr->attname);
	char *value = NULL;

	if (!scd2_has_name(follow->migration->added, name))
		follow->rows_differ = true;
	else if (!scd2_has_name(follow->settings.omit, name))
		value = added_value(follow->source, name);

	free_name(follow, name);
	add_to_heap(follow->link.live, attr, value);
	add_to_heap(follow->link.archive, attr,
				has_constant_default(attr) ? value : NULL);
}

static Scd2Retype *
find_retype(const Scd2Migration *migration, const char *name)
{
	ListCell *cell;

	foreach(cell, migration->retypes)
	{
		if (strcmp(((Scd2Retype *) lfirst(cell))->column, name) == 0)
			return lfirst(cell);
	}
	return NULL;
}

/* Add the column if need be.  Returns the change of type it needs, or NULL. */
static Scd2Retype *
follow_column(Follow *follow, Form_pg_attribute attr)
{
	char *name = NameStr(attr->attname);
	bool added = scd2_has_name(follow->migration->added, name);
	Scd2Retype *retype = find_retype(follow->migration, name);
	AttrNumber attnum = get_attnum(follow->link.live, name);
	bool same_type =
		attnum > 0 &&
		scd2_carries_type(
			TupleDescAttr(scd2_table_lookup(follow->link.live)->desc,
						  attnum - 1),
			attr);

	if (attnum <= 0 || (added && !same_type && !is_key(follow, name)))
	{
		add_column(follow, attr);
		return NULL;
	}
	follow->rows_differ |= added;
	if (same_type && (retype == NULL || retype->using == NULL))
		return NULL;

	if (retype == NULL)
		retype = palloc0(sizeof(Scd2Retype));
	retype->column = name;
	retype->is_key = is_key(follow, name);
	return retype;
}

static void
follow_columns(Follow *follow)
{
	TupleDesc desc = scd2_columns_of(follow->source);
	List *retypes = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		Scd2Retype *retype = NULL;

		if (scd2_is_carried(&follow->settings, attr))
			retype = follow_column(follow, attr);
		else if (!attr->attisdropped && !attr->attgenerated)
			ereport(
				WARNING, errcode(ERRCODE_WARNING),
				errmsg("column \"%s\" of table \"%s\" is not recorded",
					   NameStr(attr->attname), get_rel_name(follow->source)),
				errdetail("A system column of its history has that name."),
				errhint(
					"Rename it, or call scd2_enable() with another \"prefix\"."));
		if (retype != NULL)
			retypes = lappend(retypes, retype);
	}
	if (retypes == NIL)
		return;

	begin_reshape(follow);
	scd2_write_settings(&follow->link, &follow->settings);
	follow->rows_differ |= scd2_retype_destination(follow->source,
												   &follow->link, retypes);
	follow->settings = scd2_read_settings(&follow->link);
}

/* Stop dating versions by a column that is gone, or is no longer a time. */
static void
follow_updated_at(Follow *follow)
{
	char *name = follow->settings.updated_at;
	Oid type;

	if (name == NULL)
		return;
	type = get_atttype(follow->source, get_attnum(follow->source, name));
	type = OidIsValid(type) ? getBaseType(type) : type;
	if (type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID)
		return;

	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("column \"%s\" no longer dates the versions of table \"%s\"",
				   name, get_rel_name(follow->source)),
			errdetail("They will start at the time of their transaction."));
	follow->settings.updated_at = NULL;
	scd2_write_settings(&follow->link, &follow->settings);
}

bool
scd2_follow_source(Oid source, const Scd2Migration *migration)
{
	const Scd2Table *table = scd2_table_open(source, AccessShareLock);
	Follow follow = {source, table->link, table->settings, migration};

	if (migration->renamed_from != NULL)
		follow_rename(&follow, migration->renamed_from, migration->renamed_to);
	else
		scd2_drop_stale_collations(table, source);
	follow_columns(&follow);
	follow_updated_at(&follow);

	if (follow.reshaped)
	{
		scd2_write_settings(&follow.link, &follow.settings);
		scd2_follow_table(&follow.link);
		scd2_generate_objects(scd2_table_open(follow.link.live, NoLock));
	}
	scd2_note_generated(source, follow.link.live);
	return follow.rows_differ;
}
