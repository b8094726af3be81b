/*
 * query.c
 *		The query that sets each source row beside the target's version.
 *
 * That is the active version or, for a load that restates, the one that held at
 * the load's time.  The query is one join, "s" to "t", so the source is read
 * once and the planner picks the method.  It filters nothing: diff.c compares
 * the values, which SQL could not do for every type.
 *
 * Both sides give their columns the target's names.  Their own fields borrow
 * the names of system columns, which no loaded column can have.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#include "load/erased.h"
#include "load/sync/sync.h"
#include "table/match.h"
#include "util/names.h"

#define PRESENT SCD2_ACTIVE
#define IMAGE SCD2_END /* of a keyless table, which is never restated */
#define OCCURRENCE SCD2_SYNCED

static const char *
field(const Scd2Sync *sync, Scd2SysColumn column)
{
	return scd2_quoted_sys_name(&sync->settings, column);
}

static char *
value_of(const char *alias, const char *name)
{
	return psprintf("%s.%s", alias, quote_identifier(name));
}

static char *
null_of(const Scd2SyncColumn *column)
{
	return psprintf("NULL::%s",
					scd2_qualified_type(column->type.oid, column->type.typmod));
}

static char *
source_value(const Scd2Sync *sync, const Scd2SyncColumn *column)
{
	if (column->from == 0)
		return null_of(column);
	return scd2_conversion_sql(
		value_of("r", scd2_source_column_name(sync->source, column->from)),
		column->source_type, column->type);
}

/* A destination does not hold its omitted columns, so ask its source. */
static char *
target_value(const Scd2Sync *sync, const Scd2SyncColumn *column)
{
	char *value = value_of("r", column->name);

	if (column->attnum == 0)
		return null_of(column);
	if (sync->pair != NULL && sync->table->omitted[column->attnum - 1])
		value = psprintf("(SELECT %s FROM %s w WHERE %s)",
						 value_of("w", column->name),
						 scd2_written_sql(sync->table),
						 scd2_same_key_sql(sync->table, "w", "r"));
	return psprintf("%s::%s", value,
					scd2_qualified_type(column->type.oid, column->type.typmod));
}

typedef char *(*ValueMaker)(const Scd2Sync *sync, const Scd2SyncColumn *column);

/* One side of the join.  Its select list begins with "first". */
static char *
side(const Scd2Sync *sync, const char *first, ValueMaker value,
	 const char *from)
{
	StringInfo list = makeStringInfo();
	StringInfo image = makeStringInfo();
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);

		appendStringInfo(list, ", %s%s AS %s", value(sync, column),
						 column->key ? scd2_collate_clause(column->collation) :
									   "",
						 quote_identifier(column->name));
		if (column->checked)
			appendStringInfo(image, "%s%s", image->len > 0 ? ", " : "",
							 value(sync, column));
	}
	if (sync->settings.keyless)
		appendStringInfo(list, ", ROW(%s) AS %s", image->data,
						 field(sync, IMAGE));
	return psprintf("SELECT %s%s FROM %s r", first, list->data, from);
}

/*
 * Number the copies of each row.  Without a key, the n-th copy of a row in the
 * source is its n-th copy in the target.  Rows are grouped by their bytes,
 * which works for every type: a window partitions by the equality of the
 * operator that it is ordered by.
 */
static char *
numbered(const Scd2Sync *sync, const char *rows, const char *oldest_first)
{
	return psprintf("SELECT *, pg_catalog.row_number() OVER (PARTITION BY %s"
					" ORDER BY %s USING OPERATOR(pg_catalog.*<)%s) AS %s"
					" FROM (%s) r",
					field(sync, IMAGE), field(sync, IMAGE), oldest_first,
					field(sync, OCCURRENCE), rows);
}

static char *
same_copy_sql(const Scd2Sync *sync)
{
	return psprintf("s.%s OPERATOR(pg_catalog.*=) t.%s"
					" AND s.%s OPERATOR(pg_catalog.=) t.%s",
					field(sync, IMAGE), field(sync, IMAGE),
					field(sync, OCCURRENCE), field(sync, OCCURRENCE));
}

/* As scd2_same_key_sql(), but also for a key that has yet to be widened. */
char *
scd2_sync_same_key_sql(const Scd2Sync *sync, const char *left,
					   const char *right)
{
	StringInfo sql = makeStringInfo();
	ListCell *cell;

	foreach(cell, sync->key)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		const char *type = scd2_qualified_type(column->type.oid, -1);
		Oid equals =
			lookup_type_cache(column->type.oid, TYPECACHE_EQ_OPR)->eq_opr;

		appendStringInfo(sql, "%s%s::%s %s %s::%s%s",
						 sql->len > 0 ? " AND " : "",
						 value_of(left, column->name), type,
						 scd2_qualified_operator(equals),
						 value_of(right, column->name), type,
						 scd2_collate_clause(column->collation));
	}
	return sql->data;
}

/* The target's versions that the source is compared with, as a FROM item. */
static char *
compared_versions(const Scd2Sync *sync)
{
	char *time = scd2_time_literal(sync->time);

	if (!sync->restating)
		return scd2_live_sql(sync->table);
	return psprintf("(SELECT * FROM (%s) v WHERE %s" SQL_LE "%s AND %s" SQL_GT
					"%s)",
					scd2_history_sql(sync->table), field(sync, SCD2_START),
					time, field(sync, SCD2_END), time);
}

static char *
from_clause(const Scd2Sync *sync)
{
	const char *start = field(sync, SCD2_START);
	char *source = side(sync, psprintf("true AS %s", field(sync, PRESENT)),
						source_value, sync->source_sql);
	char *target;

	if (sync->table == NULL)
		return psprintf("(%s) s", source);

	target = side(sync,
				  sync->restating ?
					  psprintf("r.%s, r.%s", start, field(sync, SCD2_END)) :
					  psprintf("r.%s", start),
				  target_value, compared_versions(sync));
	if (sync->settings.keyless)
	{
		source = numbered(sync, source, "");
		target = numbered(sync, target, psprintf(", %s", start));
	}
	return psprintf("(%s) s %s JOIN (%s) t ON %s", source,
					sync->request.hard_deletes == SCD2_DELETES_IGNORE ? "LEFT" :
																		"FULL",
					target,
					sync->settings.keyless ?
						same_copy_sql(sync) :
						scd2_sync_same_key_sql(sync, "s", "t"));
}

/* For a key that the target lacks, when it last left. */
static char *
last_end_sql(const Scd2Sync *sync)
{
	const char *start = field(sync, SCD2_START);

	return psprintf("CASE WHEN t.%s IS NULL THEN (SELECT a.%s FROM %s a"
					" WHERE %s%s ORDER BY a.%s DESC LIMIT 1) END",
					start, field(sync, SCD2_END), scd2_archive_sql(sync->table),
					scd2_sync_same_key_sql(sync, "a", "s"),
					sync->restating ? psprintf(" AND a.%s" SQL_LE "%s", start,
											   scd2_time_literal(sync->time)) :
									  "",
					start);
}

/*
 * Has the key changed at or after the load's time?  The subquery is no EXISTS,
 * which the planner might answer by hashing the whole history.
 */
static char *
changed_since_sql(const Scd2Sync *sync)
{
	const char *start = field(sync, SCD2_START);
	const char *end = field(sync, SCD2_END);
	char *time = scd2_time_literal(sync->time);

	return psprintf("CASE WHEN t.%s IS NULL THEN (SELECT true FROM (%s) v"
					" WHERE %s AND v.%s" SQL_GE "%s LIMIT 1)"
					" ELSE t.%s" SQL_EQ "%s OR t.%s" SQL_LT "%s END",
					start, scd2_history_sql(sync->table),
					scd2_sync_same_key_sql(sync, "v", "s"), end, time, start,
					time, end, scd2_time_literal(SCD2_OPEN_END));
}

/* A condition: the row has the values of a match. */
static char *
match_sql(const Scd2Sync *sync, Jsonb *match, const char *alias,
		  Scd2SqlOptions *options)
{
	(void) scd2_add_param(options, JSONBOID, JsonbPGetDatum(match),
						  match == NULL);
	return scd2_match_sql(sync->table, match, list_length(options->params),
						  alias, false);
}

/*
 * The position of the first later extract that covers the key.  It does if it
 * saw the target's row, and also if it would have seen the source's.
 */
static char *
later_extract_sql(const Scd2Sync *sync, Scd2SqlOptions *options)
{
	List *cases = NIL;
	ListCell *cell;

	foreach(cell, sync->later)
	{
		Jsonb *match = ((Scd2Extract *) lfirst(cell))->match;
		char *in_source = match_sql(sync, match, "s", options);

		cases = lappend(
			cases,
			psprintf("WHEN s.%s AND %s OR t.%s IS NOT NULL AND %s THEN %d",
					 field(sync, PRESENT), in_source, field(sync, SCD2_START),
					 match_sql(sync, match, "t", options),
					 foreach_current_index(cell)));
	}
	return psprintf("CASE %s END", scd2_concat(cases, " "));
}

static char *
updated_at_sql(const Scd2Sync *sync, const char *alias)
{
	return psprintf("%s::pg_catalog.timestamptz",
					value_of(alias, sync->updated_at->name));
}

/* The expressions for Scd2DiffField, as a list. */
static List *
fields_sql(const Scd2Sync *sync, bool count_target, Scd2SqlOptions *options)
{
	char *fields[SCD2_NUM_DIFF_FIELDS] = {NULL};
	List *list = NIL;

	fields[SCD2_DIFF_IN_SOURCE] = psprintf("s.%s", field(sync, PRESENT));
	if (sync->updated_at != NULL)
		fields[SCD2_DIFF_NEW_UPDATED_AT] = updated_at_sql(sync, "s");
	if (sync->table != NULL)
	{
		fields[SCD2_DIFF_START] = psprintf("t.%s", field(sync, SCD2_START));
		fields[SCD2_DIFF_ERASED] = scd2_erased_sql(sync->table, "s");
	}
	if (sync->table != NULL && sync->updated_at != NULL)
		fields[SCD2_DIFF_OLD_UPDATED_AT] = updated_at_sql(sync, "t");
	if (sync->table != NULL && !sync->settings.keyless &&
		(sync->updated_at != NULL || (sync->supplied && !sync->restating)))
		fields[SCD2_DIFF_LAST_END] = last_end_sql(sync);
	if (sync->table != NULL && sync->request.match != NULL)
		fields[SCD2_DIFF_OUTSIDE] =
			psprintf("(%s) IS NOT TRUE",
					 match_sql(sync, sync->request.match, "t", options));
	if (sync->later != NIL)
		fields[SCD2_DIFF_LATER_EXTRACT] = later_extract_sql(sync, options);
	if (sync->restating && sync->until == SCD2_OPEN_END)
		fields[SCD2_DIFF_CHANGED_SINCE] = changed_since_sql(sync);
	if (count_target)
		fields[SCD2_DIFF_TARGET_ROWS] =
			psprintf("(SELECT pg_catalog.count(*) FROM %s r)",
					 compared_versions(sync));

	for (int i = 0; i < SCD2_NUM_DIFF_FIELDS; i++)
		list = lappend(list, fields[i] ? fields[i] : "NULL");
	return list;
}

/* Do the target's values come as one record? */
bool
scd2_sync_query_packs(const Scd2Sync *sync)
{
	return SCD2_NUM_DIFF_FIELDS + 2 * list_length(sync->columns) >
		   MaxTupleAttributeNumber;
}

static char *
old_values_sql(const Scd2Sync *sync)
{
	List *values = NIL;
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);

		values = lappend(values, sync->table ? value_of("t", column->name) :
											   null_of(column));
	}
	if (scd2_sync_query_packs(sync))
		return psprintf("ROW(%s)", scd2_concat(values, ", "));
	return scd2_concat(values, ", ");
}

char *
scd2_sync_query(const Scd2Sync *sync, bool count_target,
				Scd2SqlOptions *options)
{
	return psprintf("SELECT %s, %s, %s FROM %s",
					scd2_concat(fields_sql(sync, count_target, options), ", "),
					scd2_columns_sql("s", scd2_sync_names(sync->columns)),
					old_values_sql(sync), from_clause(sync));
}

/* It returns a row if a version that the load covers has a value there. */
char *
scd2_sync_has_values_query(const Scd2Sync *sync, const Scd2SyncColumn *column,
						   Scd2SqlOptions *options)
{
	return psprintf("SELECT FROM %s r WHERE pg_catalog.num_nonnulls(%s)" SQL_GT
					"0 AND %s LIMIT 1",
					compared_versions(sync), value_of("r", column->name),
					match_sql(sync, sync->request.match, "r", options));
}
