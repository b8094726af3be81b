/*
 * query.c
 *		The query that sets each source row beside its active version.
 *
 * It is one join, "s" to "t", so the source is read once and the planner picks
 * the method.  It filters nothing: diff.c compares the values, which SQL
 * could not do for every type.
 *
 * Both sides give their columns the target's names.  Their own fields borrow
 * the names of system columns, which no loaded column can have.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "lib/stringinfo.h"
#include "load/erased.h"
#include "load/sync/sync.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#define PRESENT SCD2_ACTIVE
#define IMAGE SCD2_END
#define OCCURRENCE SCD2_SYNCED

static const char *
field(const Scd2Sync *sync, Scd2SysColumn column)
{
	return quote_identifier(scd2_sys_name(&sync->settings, column));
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
	if (column->source_name == NULL)
		return null_of(column);
	return scd2_conversion_sql(value_of("r", column->source_name),
							   column->source_type, column->type);
}

static char *
target_value(const Scd2Sync *sync, const Scd2SyncColumn *column)
{
	if (column->attnum == 0)
		return null_of(column);
	return psprintf("%s::%s", value_of("r", column->name),
					scd2_qualified_type(column->type.oid, column->type.typmod));
}

typedef char *(*ValueMaker)(const Scd2Sync *sync, const Scd2SyncColumn *column);

/* One side of the join.  "first" leads its select list. */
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
 * Without a key, the n-th copy of a row in the source is its n-th copy in the
 * target.  Rows are grouped by their bytes, which works for every type: a
 * window partitions by the equality of the operator that it is ordered by.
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

/* Unlike scd2_same_key_sql(), this holds for a key that has yet to widen. */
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

		appendStringInfo(sql, "%s%s::%s %s %s::%s", sql->len > 0 ? " AND " : "",
						 value_of(left, column->name), type,
						 scd2_qualified_operator(equals),
						 value_of(right, column->name), type);
	}
	return sql->data;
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

	target = side(sync, psprintf("r.%s", start), target_value,
				  scd2_live_sql(sync->table));
	if (sync->settings.keyless)
	{
		source = numbered(sync, source, "");
		target = numbered(sync, target, psprintf(", %s", start));
	}
	return psprintf("(%s) s %s JOIN (%s) t ON %s", source,
					sync->hard_deletes == SCD2_DELETES_IGNORE ? "LEFT" : "FULL",
					target,
					sync->settings.keyless ?
						same_copy_sql(sync) :
						scd2_sync_same_key_sql(sync, "s", "t"));
}

static char *
last_end_sql(const Scd2Sync *sync)
{
	const char *start = field(sync, SCD2_START);

	return psprintf("CASE WHEN t.%s IS NULL THEN (SELECT a.%s FROM %s a"
					" WHERE %s ORDER BY a.%s DESC LIMIT 1) END",
					start, field(sync, SCD2_END),
					scd2_qualified_name(sync->table->link.archive),
					scd2_sync_same_key_sql(sync, "a", "s"), start);
}

static char *
updated_at_sql(const Scd2Sync *sync, const char *alias)
{
	return psprintf("%s::pg_catalog.timestamptz",
					value_of(alias, sync->updated_at->name));
}

static void
append_fields(StringInfo sql, const Scd2Sync *sync, bool count_target)
{
	const char *fields[SCD2_NUM_DIFF_FIELDS] = {NULL};

	fields[SCD2_DIFF_IN_SOURCE] = psprintf("s.%s", field(sync, PRESENT));
	if (sync->updated_at != NULL)
		fields[SCD2_DIFF_NEW_UPDATED_AT] = updated_at_sql(sync, "s");
	if (sync->table != NULL)
	{
		fields[SCD2_DIFF_START] = psprintf("t.%s", field(sync, SCD2_START));
		fields[SCD2_DIFF_ERASED] = scd2_erased_sql(sync->table, "s");
	}
	if (sync->table != NULL && sync->updated_at != NULL)
	{
		fields[SCD2_DIFF_OLD_UPDATED_AT] = updated_at_sql(sync, "t");
		fields[SCD2_DIFF_LAST_END] = last_end_sql(sync);
	}
	if (count_target)
		fields[SCD2_DIFF_TARGET_ROWS] =
			psprintf("(SELECT pg_catalog.count(*) FROM %s)",
					 scd2_live_sql(sync->table));

	for (int i = 0; i < SCD2_NUM_DIFF_FIELDS; i++)
		appendStringInfo(sql, "%s%s", i > 0 ? ", " : "",
						 fields[i] ? fields[i] : "NULL");
}

bool
scd2_sync_query_packs(const Scd2Sync *sync)
{
	return SCD2_NUM_DIFF_FIELDS + 2 * list_length(sync->columns) >
		   MaxTupleAttributeNumber;
}

/* Values that nothing looks at need not be carried through the join. */
static char *
old_values(const Scd2Sync *sync)
{
	StringInfo list = makeStringInfo();
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		bool wanted = column->spared || column->checked || column->refreshed;

		appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "",
						 wanted && sync->table ? value_of("t", column->name) :
												 null_of(column));
	}
	return scd2_sync_query_packs(sync) ? psprintf("ROW(%s)", list->data) :
										 list->data;
}

char *
scd2_sync_query(const Scd2Sync *sync, bool count_target)
{
	StringInfo sql = makeStringInfo();
	ListCell *cell;

	appendStringInfoString(sql, "SELECT ");
	append_fields(sql, sync, count_target);
	foreach(cell, scd2_sync_names(sync->columns))
		appendStringInfo(sql, ", %s", value_of("s", lfirst(cell)));
	appendStringInfo(sql, ", %s FROM %s", old_values(sync), from_clause(sync));
	return sql->data;
}
