/*
 * truncate.c
 *		A feed's truncate events, which say that every key is absent.
 *
 * A truncate is a delete of each key that history has at its time.  It is also
 * a delete of any key for which an earlier change arrives later, so it is
 * remembered, and repeated for the keys that each load touches.
 */
#include "postgres.h"

#include "load/backfill/fold.h"
#include "load/backfill/truncate.h"
#include "load/erased.h"
#include "schema/feed_events.h"
#include "util/names.h"

/* A query for the keys that the new truncates find, each with their time. */
static char *
present_keys_sql(const Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	char *erased = scd2_erased_sql(table, "v");

	return psprintf("SELECT %s, n." SCD2_FEED_TIME " FROM %s n, (%s) v"
					" WHERE n." SCD2_FEED_TIME " >= v.%s"
					" AND n." SCD2_FEED_TIME " < v.%s AND NOT %s",
					scd2_splice_select_list(splice, splice->keys),
					scd2_work_names[SCD2_WORK_TRUNCATE],
					scd2_history_sql(table), scd2_sys_sql(table, SCD2_START),
					scd2_sys_sql(table, SCD2_END), erased ? erased : "false");
}

static void
touch_key(TupleTableSlot *row, void *splice)
{
	scd2_splice_note(splice, SCD2_WORK_TOUCHED, row,
					 scd2_row_time(splice, row));
}

/*
 * A query for each touched key, with each truncate from its earliest time on.
 */
static char *
deletes_sql(const Scd2Splice *splice, Oid truncates)
{
	char *keys = scd2_splice_select_list(splice, splice->keys);

	/* All are read first, since each delete touches its key again. */
	return psprintf("WITH v AS MATERIALIZED (SELECT %s,"
					" min(" SCD2_FEED_TIME ") AS " SCD2_FEED_TIME
					" FROM %s v GROUP BY %s)"
					" SELECT %s, x." SCD2_FEED_TIME ", x." SCD2_FEED_ORDER
					" FROM v JOIN %s x"
					" ON x." SCD2_FEED_TIME " >= v." SCD2_FEED_TIME,
					keys, scd2_work_names[SCD2_WORK_TOUCHED], keys, keys,
					scd2_qualified_name(truncates));
}

static void
add_delete(TupleTableSlot *row, void *splice)
{
	scd2_add_change(splice, row, SCD2_CHANGE_TRUNCATED,
					scd2_row_time(splice, row), SCD2_OPEN_END);
}

void
scd2_add_truncates(Scd2Splice *splice)
{
	List *columns = lappend_int(list_copy(splice->keys),
								scd2_field(splice, SCD2_FIELD_TIME));
	Oid truncates;

	if (tuplestore_tuple_count(splice->work[SCD2_WORK_TRUNCATE]) > 0)
	{
		scd2_remember_truncates(splice->table, &splice->sql,
								scd2_work_names[SCD2_WORK_TRUNCATE]);
		scd2_splice_read(splice, present_keys_sql(splice), columns, touch_key,
						 splice);
	}
	truncates = scd2_truncates_table(splice->table->link.live);
	if (OidIsValid(truncates))
		scd2_splice_read(splice, deletes_sql(splice, truncates),
						 lappend_int(columns,
									 scd2_field(splice, SCD2_FIELD_ORDER)),
						 add_delete, splice);
}
