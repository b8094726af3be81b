/*
 * undo_plan.c
 *		Working out what undoing a transaction does to one table.
 *
 * In the SQL, "k" is a changed key, "b" its version before the transaction, "a"
 * its version after, "w" a later one and "l" its active row.
 *
 * Role: history is read as the table's owner, so that no policy hides any.
 *
 * Locks: the active rows are locked before they are compared, as an UPDATE or a
 * DELETE would lock them.  A key that has no row cannot be locked, but the
 * unique index stops it from coming back twice.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/queryenvironment.h"

#include "admin/query.h"
#include "admin/undo_plan.h"
#include "table/destination.h"
#include "util/names.h"

/* How many rows an error names for each table. */
#define MAX_NAMED_ROWS 10

static Scd2SqlOptions
as_owner(const Scd2UndoPlan *plan)
{
	Scd2SqlOptions options = *plan->options;

	options.role = plan->table->owner;
	return options;
}

/* A query for the key of each version that starts or ends at this time. */
static char *
boundaries_sql(const Scd2Table *table, TimestampTz at)
{
	char *key = scd2_columns_sql("v", scd2_key_columns(table));
	char *time = scd2_time_literal(at);

	return psprintf("SELECT %s FROM %s v WHERE v.%s = %s"
					" UNION ALL SELECT %s FROM (%s) v WHERE v.%s = %s",
					key, scd2_archive_sql(table), scd2_sys_sql(table, SCD2_END),
					time, key, scd2_history_sql(table),
					scd2_sys_sql(table, SCD2_START), time);
}

bool
scd2_changed_at(const Scd2Table *table, TimestampTz at)
{
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT,
							  .role = table->owner};

	return scd2_execute(&options,
						psprintf("%s LIMIT 1", boundaries_sql(table, at))) > 0;
}

/* Keep the result of a query, which has these columns.  Returns its name. */
static char *
keep_rows(const Scd2UndoPlan *plan, const List *columns, const char *sql,
		  int64 *count)
{
	Scd2SqlOptions options = as_owner(plan);
	TupleDesc desc = CreateTemplateTupleDesc(list_length(columns));
	Tuplestorestate *rows = tuplestore_begin_heap(false, false,
												  Max(work_mem / 4, 64));
	char *name = psprintf("scd2_undo_%d", list_length(plan->options->tables));
	ListCell *cell;

	foreach(cell, columns)
		TupleDescCopyEntry(desc, (AttrNumber) (foreach_current_index(cell) + 1),
						   plan->table->desc,
						   scd2_live_column(plan->table, lfirst(cell))->attnum);
	*count = (int64) scd2_execute_into(&options, sql, rows);
	scd2_add_table(plan->options, name, rows, desc);
	return name;
}

void
scd2_end_undo_plans(Scd2SqlOptions *options)
{
	ListCell *cell;

	foreach(cell, options->tables)
		tuplestore_end(((EphemeralNamedRelation) lfirst(cell))->reldata);
}

/* A FROM item: each key "k", with "b" and "a" where they exist. */
static char *
changes_sql(const Scd2UndoPlan *plan)
{
	const Scd2Table *table = plan->table;
	char *at = scd2_time_literal(plan->at);

	return psprintf("%s k LEFT JOIN %s b ON %s AND b.%s = %s"
					" LEFT JOIN (%s) a ON %s AND a.%s = %s",
					plan->changed, scd2_archive_sql(table),
					scd2_same_key_sql(table, "b", "k"),
					scd2_sys_sql(table, SCD2_END), at, scd2_history_sql(table),
					scd2_same_key_sql(table, "a", "k"),
					scd2_sys_sql(table, SCD2_START), at);
}

/* A condition: the key has no such version. */
static char *
lacks(const Scd2UndoPlan *plan, const char *alias)
{
	return psprintf("%s.%s IS NULL", alias,
					scd2_sys_sql(plan->table, SCD2_START));
}

/* Lock the active rows that the transaction inserted, or those it updated. */
static void
lock_rows(const Scd2UndoPlan *plan, bool inserted)
{
	Scd2SqlOptions options = as_owner(plan);

	scd2_execute(&options,
				 psprintf("SELECT FROM %s l WHERE EXISTS (SELECT FROM %s"
						  " WHERE %s AND %s %s) FOR %s UPDATE OF l",
						  scd2_written_sql(plan->table), changes_sql(plan),
						  scd2_same_key_sql(plan->table, "l", "k"),
						  inserted ? "" : "NOT", lacks(plan, "b"),
						  inserted ? "" : "NO KEY"));
}

Scd2UndoPlan *
scd2_begin_undo_plan(const Scd2Table *table, TimestampTz at,
					 Scd2SqlOptions *options, bool lock)
{
	Scd2UndoPlan *plan = palloc0(sizeof(Scd2UndoPlan));
	List *key = scd2_key_columns(table);
	int64 count;

	plan->table = table;
	plan->at = at;
	plan->columns = scd2_reverted_columns(table);
	plan->options = options;
	plan->changed = keep_rows(plan, key,
							  psprintf("SELECT DISTINCT %s FROM (%s) v",
									   scd2_key_sql(table, "v"),
									   boundaries_sql(table, at)),
							  &count);
	if (lock)
	{
		lock_rows(plan, true);
		lock_rows(plan, false);
	}
	return plan;
}

static char *
differs(const char *left, const char *right, char *column)
{
	return scd2_differ_sql(left, right, list_make1(column));
}

/* A condition: "w" has another value than "a" where the transaction set one. */
static char *
overwritten_sql(const Scd2UndoPlan *plan)
{
	List *tests = list_make1("false");
	ListCell *cell;

	foreach(cell, plan->columns.compared)
		tests = lappend(tests, psprintf("%s AND (%s OR %s)",
										differs("w", "a", lfirst(cell)),
										lacks(plan, "b"),
										differs("b", "a", lfirst(cell))));
	return scd2_concat(tests, " OR ");
}

/*
 * A condition: a later change has touched what the transaction did to the key.
 * It has brought a deleted key back, deleted the row, or set the same column.
 */
static char *
conflict_sql(const Scd2UndoPlan *plan)
{
	const Scd2Table *table = plan->table;
	const char *start = scd2_sys_sql(table, SCD2_START);
	char *history = scd2_history_sql(table);
	char *later = psprintf("SELECT FROM (%s) w WHERE %s AND w.%s >= %s",
						   history, scd2_same_key_sql(table, "w", "k"), start,
						   scd2_time_literal(plan->at));
	char *deleted = psprintf("NOT w.%s AND NOT EXISTS (SELECT FROM (%s) x"
							 " WHERE %s AND x.%s = w.%s)",
							 scd2_sys_sql(table, SCD2_ACTIVE), history,
							 scd2_same_key_sql(table, "x", "w"), start,
							 scd2_sys_sql(table, SCD2_END));

	return psprintf("CASE WHEN %s THEN EXISTS (%s)"
					" WHEN a.%s OR (NOT %s AND NOT %s) THEN false"
					" ELSE EXISTS (%s AND (%s OR %s)) END",
					lacks(plan, "a"), later, scd2_sys_sql(table, SCD2_ACTIVE),
					lacks(plan, "b"),
					scd2_differ_sql("b", "a", plan->columns.compared), later,
					overwritten_sql(plan), deleted);
}

char *
scd2_undo_conflicts(const Scd2UndoPlan *plan)
{
	const Scd2Table *table = plan->table;
	Scd2SqlOptions options = as_owner(plan);
	List *rows = scd2_execute_rows(
		&options, psprintf("SELECT %s, count(*) OVER () FROM %s WHERE %s"
						   " ORDER BY %s LIMIT %d",
						   scd2_key_json_sql(table, "k"), changes_sql(plan),
						   conflict_sql(plan),
						   scd2_columns_sql("k", scd2_key_columns(table)),
						   MAX_NAMED_ROWS));
	List *keys = NIL;
	int64 others;
	ListCell *cell;

	if (rows == NIL)
		return NULL;
	foreach(cell, rows)
		keys = lappend(keys, ((char **) lfirst(cell))[0]);
	others = pg_strtoint64(((char **) linitial(rows))[1]) - list_length(rows);
	if (others > 0)
		keys = lappend(keys, psprintf("and %lld more", (long long) others));
	return psprintf("In table \"%s\": %s.", table->name,
					scd2_concat(keys, ", "));
}

/*
 * SQL for the value that a column of an updated row goes back to.  History does
 * not say when an ignored column changed, so that goes back only if the row has
 * not been written since "b" was archived.  Synced times have flags in their
 * lowest bits.
 */
static char *
reverted_value_sql(const Scd2UndoPlan *plan, char *column)
{
	const char *synced = scd2_sys_sql(plan->table, SCD2_SYNCED);
	const char *name = quote_identifier(column);
	char *reverted = "false";

	if (scd2_has_name(plan->columns.updated, column))
		reverted = scd2_has_name(plan->columns.compared, column) ?
					   differs("b", "a", column) :
					   psprintf("a.%s AND a.%s < b.%s + interval '4 us'",
								scd2_sys_sql(plan->table, SCD2_ACTIVE), synced,
								synced);
	return psprintf("CASE WHEN %s THEN b.%s ELSE l.%s END", reverted, name,
					name);
}

/* The query for the rows of one step, which have these columns. */
static char *
step_sql(const Scd2UndoPlan *plan, Scd2UndoStep step, const List *columns)
{
	const Scd2Table *table = plan->table;
	List *values = NIL;
	ListCell *cell;

	if (step != SCD2_UNDO_UPDATE)
		return psprintf("SELECT %s FROM %s WHERE %s",
						scd2_columns_sql(step == SCD2_UNDO_INSERT ? "b" : "a",
										 columns),
						changes_sql(plan),
						lacks(plan, step == SCD2_UNDO_INSERT ? "a" : "b"));

	foreach(cell, columns)
		values = lappend(values, reverted_value_sql(plan, lfirst(cell)));
	return psprintf("SELECT %s FROM %s JOIN %s l ON %s"
					" WHERE NOT %s AND NOT %s AND %s",
					scd2_concat(values, ", "), changes_sql(plan),
					scd2_live_sql(table), scd2_same_key_sql(table, "l", "k"),
					lacks(plan, "b"), lacks(plan, "a"),
					scd2_differ_sql("b", "a", plan->columns.compared));
}

/* Find the columns to set.  Naming others would fire their triggers. */
static void
choose_updated(Scd2UndoPlan *plan)
{
	Scd2SqlOptions options = as_owner(plan);
	List *tests = NIL;
	char **changes;
	ListCell *cell;

	foreach(cell, plan->columns.updated)
		tests = lappend(tests, psprintf("bool_or(%s)",
										differs("p", "l", lfirst(cell))));
	changes = linitial(
		scd2_execute_rows(&options,
						  psprintf("SELECT %s FROM %s p JOIN %s l ON %s",
								   scd2_concat(tests, ", "),
								   plan->names[SCD2_UNDO_UPDATE],
								   scd2_live_sql(plan->table),
								   scd2_same_key_sql(plan->table, "p", "l"))));
	foreach(cell, plan->columns.updated)
	{
		const char *changed = changes[foreach_current_index(cell)];

		if (changed != NULL && strcmp(changed, "t") == 0)
			plan->updated = lappend(plan->updated, lfirst(cell));
	}
}

void
scd2_finish_undo_plan(Scd2UndoPlan *plan)
{
	List *columns = scd2_user_columns(plan->table);

	if (plan->table->settings.keyless)
		columns = list_concat(columns, scd2_key_columns(plan->table));
	for (int step = 0; step < SCD2_NUM_UNDO_STEPS; step++)
		plan->names[step] = keep_rows(plan, columns,
									  step_sql(plan, step, columns),
									  &plan->counts[step]);
	if (plan->counts[SCD2_UNDO_UPDATE] > 0)
		choose_updated(plan);
	if (plan->updated == NIL)
		plan->counts[SCD2_UNDO_UPDATE] = 0;
}
