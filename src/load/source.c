/*
 * source.c
 *		The relation that a load reads, and which of its columns goes where.
 *
 * Locks: the source is held in AccessShareLock until the transaction ends.
 *
 * Rights: none is checked here.  The query that reads the source does that.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "load/source.h"
#include "table/destination.h"
#include "util/arguments.h"
#include "util/names.h"

/* ASCII goes first, so that "ID" is "id" in Turkish too. */
static List *
lower_names(const List *names)
{
	List *lowered = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		char *name = asc_tolower(lfirst(cell), strlen(lfirst(cell)));

		lowered = lappend(lowered, str_tolower(name, strlen(name),
											   DEFAULT_COLLATION_OID));
	}
	return lowered;
}

static void
report_ambiguous(const char *name, const char *origin)
{
	ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("column \"%s\" is ambiguous in %s", name, origin),
			errdetail("Several columns could stand for it."),
			errhint("Spell the names as the table does, with a view if need "
					"be."));
}

/*
 * Add to "pairs" each wanted name that is still free and equals a free offered
 * name.  "taken" says which offered names are not free.
 */
static void
pair_equal_names(const List *wanted, const List *offered, int *pairs,
				 bool *taken, const char *origin)
{
	int count = list_length(offered);
	bool *taken_before = memcpy(palloc(count), taken, count);

	for (int w = 0; w < list_length(wanted); w++)
	{
		if (pairs[w] != 0)
			continue;
		for (int o = 0; o < count; o++)
		{
			if (taken_before[o] ||
				strcmp(list_nth(wanted, w), list_nth(offered, o)) != 0)
				continue;
			if (pairs[w] != 0 || taken[o])
				report_ambiguous(list_nth(wanted, w), origin);
			pairs[w] = o + 1;
			taken[o] = true;
		}
	}
}

int *
scd2_pair_names(const List *wanted, const List *offered, const char *origin)
{
	int *pairs = palloc0(list_length(wanted) * sizeof(int));
	bool *taken = palloc0(list_length(offered) * sizeof(bool));

	pair_equal_names(wanted, offered, pairs, taken, origin);
	pair_equal_names(lower_names(wanted), lower_names(offered), pairs, taken,
					 origin);
	return pairs;
}

/* For each name, the number of the source's column that it stands for, or 0. */
static int *
pair_with_source(const Scd2Source *source, const List *names)
{
	List *offered = NIL;

	/* No column has the empty name. */
	for (AttrNumber attnum = 1; attnum <= source->desc->natts; attnum++)
		offered = lappend(offered,
						  scd2_source_attribute(source, attnum)->attisdropped ?
							  "" :
							  scd2_source_column_name(source, attnum));
	return scd2_pair_names(names, offered,
						   psprintf("relation \"%s\"", source->name));
}

static void
find_suppliers(Scd2Source *source)
{
	const Scd2Table *table = source->table;
	List *names = scd2_user_columns(table);
	int *pairs = pair_with_source(source, names);
	ListCell *cell;

	source->supplier = palloc0(table->desc->natts * sizeof(AttrNumber));
	foreach(cell, names)
		source->supplier[get_attnum(table->relid, lfirst(cell)) - 1] =
			(AttrNumber) pairs[foreach_current_index(cell)];
}

Scd2Source *
scd2_source_open(Oid relid, const Scd2Table *table)
{
	Scd2Source *source = palloc0(sizeof(Scd2Source));
	Relation rel = try_relation_open(relid, AccessShareLock);
	char relkind;

	if (rel == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	relkind = rel->rd_rel->relkind;
	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE &&
		relkind != RELKIND_VIEW && relkind != RELKIND_MATVIEW &&
		relkind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot load from \"%s\"", RelationGetRelationName(rel)),
				errhint("The source must be a table, a view, a materialized "
						"view or a foreign table."));

	source->relid = relid;
	source->name = pstrdup(RelationGetRelationName(rel));
	source->desc = CreateTupleDescCopy(RelationGetDescr(rel));
	source->table = table;
	relation_close(rel, NoLock);
	if (table != NULL)
		find_suppliers(source);
	return source;
}

AttrNumber
scd2_source_find(const Scd2Source *source, const char *name)
{
	const Scd2Table *table = source->table;

	if (name[0] == '\0')
		return 0;
	if (table != NULL && scd2_has_name(scd2_user_columns(table), name))
		return source->supplier[get_attnum(table->relid, name) - 1];
	return (AttrNumber) pair_with_source(source, list_make1(pstrdup(name)))[0];
}

AttrNumber
scd2_source_named(const Scd2Source *source, const char *name,
				  const char *option)
{
	AttrNumber attnum = scd2_source_find(source, name);

	if (attnum == 0)
		attnum = scd2_source_find(source, scd2_fold_name(name));
	if (attnum == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", name,
					   source->name),
				errhint("Name the right column with %s.", option));
	return attnum;
}

static Oid
base_type(const Scd2Source *source, AttrNumber attnum)
{
	return getBaseType(scd2_source_attribute(source, attnum)->atttypid);
}

char *
scd2_source_use(Scd2Source *source, AttrNumber attnum)
{
	source->used = bms_add_member(source->used, attnum);
	return psprintf("s.%s",
					quote_identifier(scd2_source_column_name(source, attnum)));
}

char *
scd2_source_column(Scd2Source *source, const char *name, const char *option,
				   Oid *type)
{
	AttrNumber attnum = scd2_source_named(source, name, option);

	*type = base_type(source, attnum);
	return scd2_source_use(source, attnum);
}

/* A view of the source in which a count of milliseconds has become a time. */
static char *
epoch_view_sql(const Scd2Source *source, AttrNumber time_column)
{
	StringInfo list = makeStringInfo();

	for (AttrNumber attnum = 1; attnum <= source->desc->natts; attnum++)
	{
		const char *name =
			quote_identifier(scd2_source_column_name(source, attnum));

		if (scd2_source_attribute(source, attnum)->attisdropped)
			continue;
		if (list->len > 0)
			appendStringInfoString(list, ", ");
		if (attnum == time_column)
			appendStringInfo(list, "to_timestamp(%s / 1000.0) AS ", name);
		appendStringInfoString(list, name);
	}
	return psprintf("CREATE TEMP VIEW %s AS SELECT %s FROM %s",
					quote_identifier(scd2_derived_name(source->name, "_dated")),
					list->data,
					DatumGetCString(
						DirectFunctionCall1(regclassout,
											ObjectIdGetDatum(source->relid))));
}

/* A number does not say its unit, so it is refused. */
void
scd2_source_require_time(const Scd2Source *source, AttrNumber attnum)
{
	Oid type = base_type(source, attnum);

	if (type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID ||
		TypeCategory(type) == TYPCATEGORY_STRING)
		return;
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" of relation \"%s\" does not hold times",
				   scd2_source_column_name(source, attnum), source->name),
			errdetail("Its type is %s.", format_type_be(type)),
			TypeCategory(type) == TYPCATEGORY_NUMERIC ?
				errhint("If it counts milliseconds since 1970, load from this "
						"view: %s;",
						epoch_view_sql(source, attnum)) :
				errhint("Load from a view that converts it."));
}

char *
scd2_source_time(Scd2Source *source, const char *name, const char *option)
{
	AttrNumber attnum = scd2_source_named(source, name, option);

	scd2_source_require_time(source, attnum);
	return psprintf("%s::pg_catalog.timestamptz",
					scd2_source_use(source, attnum));
}

List *
scd2_source_missing(const Scd2Source *source)
{
	const Scd2Table *table = source->table;
	const Scd2Pair *pair = scd2_pair_of(table);
	List *missing = NIL;
	ListCell *cell;

	foreach(cell, scd2_user_columns(table))
	{
		int i = get_attnum(table->relid, lfirst(cell)) - 1;
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);

		/* A destination also has the columns that its source has dropped. */
		if (pair != NULL && pair->source_attnum[i] == 0)
			continue;
		if (pair != NULL)
			attr = TupleDescAttr(pair->desc, pair->source_attnum[i] - 1);
		if (source->supplier[i] == 0 && !attr->attgenerated &&
			!attr->attidentity &&
			!scd2_has_name(table->settings.ignore, lfirst(cell)))
			missing = lappend(missing, lfirst(cell));
	}
	return missing;
}

void
scd2_source_report_missing(const Scd2Source *source, Scd2Load *load)
{
	List *missing = scd2_source_missing(source);
	char *message;

	if (missing == NIL)
		return;
	message = psprintf("relation \"%s\" lacks columns of table \"%s\": %s",
					   source->name, source->table->name,
					   scd2_quoted_names(missing));
	ereport(WARNING, errmsg_internal("%s", message),
			errhint("If it has them under other names, load from a view that "
					"renames them."));
	scd2_load_warn(load, SCD2_WARN_SCHEMA_CHANGE, message);
}

/* Is this one of the columns that scd2, Fivetran or dbt add to a table? */
static bool
is_bookkeeping(const Scd2Table *table, const char *name)
{
	const char *const prefixes[] = {table->settings.prefix, SCD2_DEFAULT_PREFIX,
									"_fivetran", "dbt"};

	for (size_t i = 0; i < lengthof(prefixes); i++)
	{
		size_t length = strlen(prefixes[i]);

		if (pg_strncasecmp(name, prefixes[i], length) == 0 &&
			name[length] == '_')
			return true;
	}
	return false;
}

void
scd2_source_report_unused(const Scd2Source *source, Scd2Load *load)
{
	List *unused = NIL;
	char *message;

	for (AttrNumber attnum = 1; attnum <= source->desc->natts; attnum++)
	{
		char *name = scd2_source_column_name(source, attnum);

		if (!scd2_source_attribute(source, attnum)->attisdropped &&
			!bms_is_member(attnum, source->used) &&
			!is_bookkeeping(source->table, name))
			unused = lappend(unused, name);
	}
	if (unused == NIL)
		return;
	message = psprintf("columns of \"%s\" that table \"%s\" lacks are not "
					   "loaded: %s",
					   source->name, source->table->name,
					   scd2_quoted_names(unused));
	ereport(NOTICE, errmsg_internal("%s", message));
	scd2_load_warn(load, SCD2_WARN_SCHEMA_CHANGE, message);
}
