/*
 * redate.c
 *		Corrections that move a version's start or end.
 *
 * The change that made the boundary is taken back, and applied again at its
 * true time, as a feed would have delivered it.  So if the key changed between
 * the two times, the moved version ends up before or after that change.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "admin/query.h"
#include "admin/redate.h"
#include "load/backfill/fold.h"
#include "schema/feed_events.h"
#include "util/names.h"
#include "write/write.h"

#define SEVERAL "has several versions that match"

typedef struct Redating
{
	Scd2Splice *splice;
	bool moves_start; /* else the end, which is a delete */
	TimestampTz time;
} Redating;

static bool
moves_start(const Scd2Correction *correction)
{
	const Scd2Table *table = correction->table;

	return scd2_live_column(table, linitial(correction->columns))->attnum ==
		   table->sys[SCD2_START];
}

static void
store_time(TupleTableSlot *row, void *time)
{
	if (row->tts_isnull[0])
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a start or an end cannot be moved to null"));
	*(TimestampTz *) time = DatumGetTimestampTz(row->tts_values[0]);
}

/* A condition: another version "o" of the key of "v" meets a condition. */
static char *
other_version_sql(const Scd2Table *table, const char *condition)
{
	const char *start = scd2_sys_sql(table, SCD2_START);

	return psprintf("EXISTS (SELECT FROM (%s) o WHERE %s AND o.%s <> v.%s"
					" AND (%s))",
					scd2_history_sql(table), scd2_same_key_sql(table, "o", "v"),
					start, start, condition);
}

/* SQL for a sentence on why "v" cannot be moved, or NULL if it can. */
static char *
obstacle_sql(const Scd2Correction *correction, TimestampTz time)
{
	const Scd2Table *table = correction->table;
	const char *start = scd2_sys_sql(table, SCD2_START);
	const char *end = scd2_sys_sql(table, SCD2_END);
	char *at = scd2_time_literal(time);
	StringInfo sql = makeStringInfo();

	appendStringInfo(sql,
					 "CASE WHEN count(*) OVER (PARTITION BY %s) > 1"
					 " THEN '" SEVERAL "'",
					 scd2_key_sql(table, "v"));
	if (moves_start(correction))
		appendStringInfo(sql, " WHEN %s >= v.%s", at, end);
	else
		appendStringInfo(sql,
						 " WHEN v.%s THEN 'has not been deleted'"
						 " WHEN %s THEN 'was updated, not deleted, at that end'"
						 " WHEN %s <= v.%s",
						 scd2_sys_sql(table, SCD2_ACTIVE),
						 other_version_sql(table,
										   psprintf("o.%s = v.%s", start, end)),
						 at, start);
	appendStringInfo(sql,
					 " THEN 'would have a version that ends before it starts'"
					 " WHEN %s THEN 'has another change at that time'",
					 other_version_sql(table, psprintf("%s IN (o.%s, o.%s)", at,
													   start, end)));
	if (!TIMESTAMP_IS_NOBEGIN(table->settings.horizon))
		appendStringInfo(sql,
						 " WHEN least(%s, v.%s) <= %s"
						 " THEN 'would change in history that has been pruned'",
						 at, moves_start(correction) ? start : end,
						 scd2_time_literal(table->settings.horizon));
	return psprintf("%s END", sql->data);
}

TimestampTz
scd2_check_redating(const Scd2Correction *correction)
{
	const Scd2Table *table = correction->table;
	Scd2SqlOptions options = {0};
	TimestampTz time = 0;
	List *rows;
	char **row;

	scd2_add_correction_params(correction, &options);
	scd2_execute_each(&options,
					  psprintf("SELECT %s",
							   (char *) linitial(correction->values)),
					  store_time, &time);
	scd2_check_time(time);

	rows = scd2_correction_rows(
		correction,
		psprintf("SELECT * FROM (SELECT %s, %s FROM %s) v (key, obstacle)"
				 " WHERE obstacle IS NOT NULL LIMIT 1",
				 scd2_key_json_sql(table, "v"), obstacle_sql(correction, time),
				 scd2_corrected_versions_sql(correction)));
	if (rows == NIL)
		return time;

	row = linitial(rows);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot move \"%s\" of table \"%s\" to %s",
				   (char *) linitial(correction->columns), table->name,
				   scd2_time_text(time)),
			errdetail("Key %s %s.", row[0], row[1]),
			strcmp(row[1], SEVERAL) == 0 ?
				errhint("Pick one by giving its \"%s\" in \"match\".",
						scd2_sys_name(&table->settings, SCD2_START)) :
				0);
}

/* Add the two changes that move one version's boundary. */
static void
move_boundary(TupleTableSlot *version, void *arg)
{
	Redating *redating = arg;
	Scd2Splice *splice = redating->splice;
	TimestampTz start = scd2_row_start(splice, version);
	TimestampTz was = redating->moves_start ? start :
											  scd2_row_end(splice, version);

	scd2_splice_note(splice, SCD2_WORK_REPLACED, version, start);
	if (!redating->moves_start)
		scd2_take_sys(splice, version, SCD2_OPENED_BY, version, SCD2_CLOSED_BY);
	scd2_add_change(splice, version, SCD2_CHANGE_RETRACTED, was, SCD2_OPEN_END);
	scd2_add_change(splice, version,
					redating->moves_start ? SCD2_CHANGE_VALUES :
											SCD2_CHANGE_ABSENT,
					redating->time, SCD2_OPEN_END);
}

/*
 * Move the wrong versions of one heap, with what is remembered of each event.
 */
static void
move_in_heap(const Scd2Correction *correction, Redating *redating,
			 const char *heap, List *columns)
{
	Scd2Splice *splice = redating->splice;
	const Scd2Table *table = splice->table;
	Oid feed = scd2_feed_table(table->link.live);
	char *list = scd2_splice_select_list(splice, columns);
	char *event = "";

	if (OidIsValid(feed))
	{
		list = psprintf("%s, e." SCD2_FEED_ORDER ", %s", list,
						splice->has_kept ? "e." SCD2_FEED_KEPT : "NULL::jsonb");
		columns = lappend_int(columns, scd2_field(splice, SCD2_FIELD_ORDER));
		columns = lappend_int(columns, scd2_field(splice, SCD2_FIELD_KEPT));
		event = psprintf("LEFT JOIN %s e ON %s AND e." SCD2_FEED_TIME " = v.%s",
						 scd2_qualified_name(feed),
						 scd2_same_key_sql(table, "e", "v"),
						 quote_identifier(linitial(correction->columns)));
	}
	scd2_splice_read(splice,
					 psprintf("SELECT %s FROM %s v %s WHERE %s AND NOT %s",
							  list, heap, event,
							  scd2_wrong_version_sql(correction),
							  scd2_erased_version_sql(correction)),
					 columns, move_boundary, redating);
}

void
scd2_redate(const Scd2Correction *correction, Scd2Splice *splice,
			TimestampTz time)
{
	const Scd2Table *table = splice->table;
	Redating redating = {splice, moves_start(correction), time};
	List *recorded = NIL;
	ListCell *cell;

	foreach(cell, scd2_table_attnums(splice))
		if (!table->omitted[lfirst_int(cell) - 1])
			recorded = lappend_int(recorded, lfirst_int(cell));
	scd2_splice_give(splice, recorded);

	move_in_heap(correction, &redating, scd2_live_sql(table),
				 list_copy(recorded));
	move_in_heap(correction, &redating, scd2_archive_sql(table),
				 list_concat_copy(recorded, splice->retired));
	(void) scd2_fold_changes(splice, &(Scd2FoldRules){0});
}
