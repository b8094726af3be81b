/*
 * splice_history.c
 *		Reading stored versions and remembered events into a splice.
 *
 * A change leaves alone the versions that ended before it and those that start
 * after its end, so its cost need not grow with their number.  The exception is
 * soft-delete mode, where it may displace the one version there is.
 *
 * Versions are looked up by key, unless the changes are so many for the size of
 * a heap that one pass over it costs less.
 *
 * In the SQL, "v" is a stored row and "t" a touched key.
 */
#include "postgres.h"

#include "load/backfill/splice_history.h"
#include "load/backfill/splice_row.h"
#include "schema/feed_events.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/guc.h"

/* The columns of "t" besides the key; see touched_sql(). */
#define SINCE "_scd2_since"
#define UNTIL "_scd2_until"
#define FIRST_START "_scd2_first_start"

/* Scanning a page costs about as much as looking up this many keys. */
#define LOOKUPS_PER_PAGE 3

/* Where the rows of one query go. */
typedef struct Target
{
	Scd2Splice *splice;
	Scd2RowSort *sort;
	Scd2RowKind kind;
	Scd2Position position;
} Target;

/*
 * A query for each touched key, with its earliest time, its latest end, and the
 * start of the last closed version before that time, from which the archive's
 * index can be read.  Keys that are looked up in order share its pages.
 */
static char *
touched_sql(const Scd2Splice *splice, bool in_order)
{
	const Scd2Table *table = splice->table;
	const char *start = scd2_sys_sql(table, SCD2_START);
	char *keys = scd2_quoted_names(scd2_key_columns(table));

	return psprintf("SELECT n.*, coalesce((SELECT max(v.%s) FROM %s v"
					" WHERE %s AND v.%s < n." SINCE "), n." SINCE ")"
					" AS " FIRST_START " FROM (SELECT %s,"
					" min(" SCD2_FEED_TIME ") AS " SINCE ", max(%s) AS " UNTIL
					" FROM %s GROUP BY %s%s) n",
					start, scd2_archive_sql(table),
					scd2_same_key_sql(table, "v", "n"), start, keys,
					scd2_sys_sql(table, SCD2_END),
					scd2_work_names[SCD2_WORK_TOUCHED], keys,
					in_order ? psprintf(" ORDER BY %s", keys) : "");
}

static void
add_row(TupleTableSlot *row, void *arg)
{
	Target *target = arg;

	scd2_sort_add(target->splice, target->sort, row, target->kind,
				  target->position(target->splice, row));
}

/*
 * Read a relation: all of it, or the touched keys' rows that are wanted, which
 * "scan" finds in one pass.  The planner cannot choose that, since it has no
 * statistics on the touched keys and takes them to be few.
 */
static void
read_relation(Target *target, const char *relation, const List *columns,
			  Scd2Reach reach, const char *wanted, bool scan)
{
	Scd2Splice *splice = target->splice;
	char *sql = psprintf("SELECT %s FROM %s v",
						 scd2_splice_select_list(splice, columns), relation);
	int level = NewGUCNestLevel();

	if (reach != SCD2_REACH_ALL)
		sql = psprintf("%s JOIN (%s) t ON %s AND %s", sql,
					   touched_sql(splice, !scan),
					   scd2_same_key_sql(splice->table, "v", "t"), wanted);
	if (scan)
		scd2_set_for_now("enable_nestloop", "off");
	scd2_splice_read(splice, sql, columns, add_row, target);
	AtEOXact_GUC(true, level);
}

static bool
is_worth_scanning(const Scd2Splice *splice, Oid relid)
{
	return scd2_count_pages(relid) * LOOKUPS_PER_PAGE <=
		   tuplestore_tuple_count(splice->work[SCD2_WORK_TOUCHED]);
}

void
scd2_read_versions(Scd2Splice *splice, Scd2Reach reach, Scd2Position position)
{
	const Scd2Table *table = splice->table;
	const char *start = scd2_sys_sql(table, SCD2_START);
	Target target = {splice, splice->rows, SCD2_ROW_STORED, position};
	List *columns = scd2_table_attnums(splice);
	List *place = list_make2_int(scd2_field(splice, SCD2_FIELD_HEAP),
								 scd2_field(splice, SCD2_FIELD_TID));
	char *active = psprintf("v.%s <= t." UNTIL, start);
	char *closed = psprintf("%s AND v.%s >= t." SINCE, active,
							scd2_sys_sql(table, SCD2_END));
	bool scan_archive = is_worth_scanning(splice, table->link.archive);

	/* This bound excludes no more than the end does, but the index has it. */
	if (!scan_archive)
		closed = psprintf("%s AND v.%s >= t." FIRST_START, closed, start);
	if (table->settings.soft_delete)
		active = closed = "true";
	read_relation(&target, scd2_live_sql(table),
				  list_concat_copy(columns, place), reach, active,
				  is_worth_scanning(splice, table->link.live));
	read_relation(&target, scd2_archive_sql(table),
				  list_concat_copy(columns, splice->retired), reach, closed,
				  scan_archive);
}

/* The condition on the events "v" that a reach takes in. */
static char *
wanted_events_sql(const Scd2Table *table, Scd2Reach reach, const char *events)
{
	/* The end of a displaced version becomes an event, and may be one. */
	char *since = table->settings.soft_delete ? "t." FIRST_START : "t." SINCE;

	if (reach == SCD2_REACH_ORDERED)
		return "v." SCD2_FEED_ORDER " IS NOT NULL";
	if (reach == SCD2_REACH_PREVIOUS)
		since = psprintf("coalesce((SELECT max(p." SCD2_FEED_TIME ") FROM %s p"
						 " WHERE %s AND p." SCD2_FEED_TIME " < %s"
						 " AND p." SCD2_FEED_ORDER " IS NOT NULL), %s)",
						 events, scd2_same_key_sql(table, "p", "t"), since,
						 since);
	return psprintf("v." SCD2_FEED_TIME " BETWEEN %s AND t." UNTIL, since);
}

void
scd2_read_events(Scd2Splice *splice, Scd2Reach reach, Scd2RowSort *sort)
{
	Oid relid = scd2_feed_table(splice->table->link.live);
	Target target = {splice, sort, SCD2_ROW_REMEMBERED, scd2_row_time};
	List *columns = scd2_event_attnums(splice);
	char *events;

	if (!OidIsValid(relid))
		return;
	if (!scd2_feed_has_kept(splice->table))
		columns = list_delete_int(columns, scd2_field(splice, SCD2_FIELD_KEPT));
	events = scd2_qualified_name(relid);
	read_relation(&target, events, columns, reach,
				  wanted_events_sql(splice->table, reach, events), false);
}
