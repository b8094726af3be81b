/*
 * write_back.c
 *		Carrying an edit of a destination's active rows back to its source.
 *
 * An edit of history sets windows, so it must write to the destination.  When
 * it ends, the source's rows for the keys that it touched are made the same, by
 * one ordinary statement: as the current role, with the source's triggers and
 * constraints.  A destination that was out of step must not overwrite what the
 * application wrote, so those keys have to have agreed, and no other is read.
 *
 * In the SQL, "e" is an edited row, "d" the destination's and "s" the source's.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "write/heap.h"
#include "write/unrecorded.h"
#include "write/write_back.h"

#define EDITED "scd2_edited"
#define FORMER "scd2_former"

struct Scd2WriteBack
{
	const Scd2Table *table;
	Tuplestorestate *rows;
	Tuplestorestate *former; /* the rows that the edit replaced, whole */
	bool *has_value;		 /* by attnum - 1: did any written row have one? */

	/* For the statement: the source's columns, and SQL for their new values. */
	char *source;
	List *inserted;
	List *insert_values;
	List *updated;
	List *update_values;
	List *old_values;

	/* For the check that follows it: the recorded columns of "d" and "s". */
	List *wanted;
	List *found;
};

/* It is the destination's stamp trigger that notes the edited rows. */
static void
require_recording(const Scd2Table *table)
{
	Relation rel = table_open(table->link.live, AccessShareLock);

	if (!scd2_is_recording(rel))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot edit destination %s while its triggers are off",
					   scd2_qualified_name(table->link.live)),
				errdetail("The change would not reach its source."),
				errhint(
					"Reset session_replication_role, or enable the triggers."));
	table_close(rel, NoLock);
}

Scd2WriteBack *
scd2_begin_write_back(const Scd2Table *table)
{
	Scd2WriteBack *back = palloc0(sizeof(Scd2WriteBack));

	require_recording(table);
	back->table = table;
	back->former = tuplestore_begin_heap(false, false, work_mem);
	back->rows = tuplestore_begin_heap(false, false, work_mem);
	back->has_value = palloc0(table->desc->natts * sizeof(bool));
	return back;
}

/* Of a written row, only the key and the omitted values need to be kept. */
void
scd2_note_edited_row(Scd2WriteBack *back, TupleTableSlot *row, bool written)
{
	const Scd2Table *table = back->table;
	int natts = table->desc->natts;
	bool *nulls = palloc(natts * sizeof(bool));

	slot_getallattrs(row);
	if (!written)
		tuplestore_putvalues(back->former, table->desc, row->tts_values,
							 row->tts_isnull);
	for (int i = 0; i < natts; i++)
	{
		nulls[i] = !table->omitted[i] || row->tts_isnull[i];
		back->has_value[i] |= written && !row->tts_isnull[i];
	}
	for (int i = 0; i < table->nkeys; i++)
		nulls[table->keys[i].attnum - 1] =
			row->tts_isnull[table->keys[i].attnum - 1];
	tuplestore_putvalues(back->rows, table->desc, row->tts_values, nulls);

	for (int i = 0; written && i < natts; i++)
		row->tts_isnull[i] |= table->omitted[i];
}

/*
 * Decide how one column of the source is written.  An omitted one that no
 * edited row gave a value keeps its value or gets its default.
 */
static void
plan_column(Scd2WriteBack *back, Form_pg_attribute attr, int i)
{
	const Scd2Table *table = back->table;
	const char *name = quote_identifier(NameStr(attr->attname));
	char *value = psprintf("%s.%s", table->omitted[i] ? "e" : "d", name);
	char *old =
		psprintf("s.%s::%s", name,
				 scd2_qualified_type(TupleDescAttr(table->desc, i)->atttypid,
									 attr->atttypmod));

	if (attr->attgenerated || (table->omitted[i] && !back->has_value[i]))
		return;
	back->inserted = lappend(back->inserted, NameStr(attr->attname));
	back->insert_values = lappend(back->insert_values, value);

	if (table->omitted[i])
		value = psprintf("COALESCE(%s, %s)", value, old);
	else
	{
		back->wanted = lappend(back->wanted, value);
		back->found = lappend(back->found, old);
	}
	if (attr->attidentity == ATTRIBUTE_IDENTITY_ALWAYS)
		return;
	back->updated = lappend(back->updated, NameStr(attr->attname));
	back->update_values = lappend(back->update_values, value);
	back->old_values = lappend(back->old_values, old);
}

/*
 * One row for each edited key, with omitted values if any of its rows had them.
 */
static char *
edited_sql(const Scd2WriteBack *back)
{
	char *key = scd2_quoted_names(scd2_key_columns(back->table));

	return psprintf("SELECT DISTINCT ON (%s) * FROM " EDITED
					" ORDER BY %s, pg_catalog.num_nulls(%s)",
					key, key,
					scd2_quoted_names(
						lappend(list_copy(back->table->settings.omit),
								linitial(scd2_key_columns(back->table)))));
}

/* FROM and WHERE for the rows "s" that must go, with "keyword" before "e". */
static char *
surplus_sql(const Scd2WriteBack *back, const char *keyword)
{
	const Scd2Table *table = back->table;

	return psprintf("FROM %s s %s e WHERE %s AND NOT EXISTS"
					" (SELECT FROM %s d WHERE %s)",
					back->source, keyword, scd2_same_key_sql(table, "s", "e"),
					scd2_live_sql(table), scd2_same_key_sql(table, "d", "e"));
}

/* The same for the rows "d" that the source lacks. */
static char *
missing_sql(const Scd2WriteBack *back)
{
	const Scd2Table *table = back->table;

	return psprintf("FROM e, %s d WHERE %s AND NOT EXISTS"
					" (SELECT FROM %s s WHERE %s)",
					scd2_live_sql(table), scd2_same_key_sql(table, "d", "e"),
					back->source, scd2_same_key_sql(table, "s", "e"));
}

static char *
update_sql(const Scd2WriteBack *back)
{
	const Scd2Table *table = back->table;
	char *values = scd2_concat(back->update_values, ", ");

	if (back->updated == NIL)
		return "SELECT";
	return psprintf(
		"UPDATE %s s SET (%s) = ROW(%s) FROM e, %s d WHERE %s AND %s"
		" AND pg_catalog.record_image_ne(ROW(%s), ROW(%s))"
		" AND (SELECT pg_catalog.count(*) FROM deleted) IS NOT NULL"
		" RETURNING 1",
		back->source, scd2_quoted_names(back->updated), values,
		scd2_live_sql(table), scd2_same_key_sql(table, "d", "e"),
		scd2_same_key_sql(table, "s", "e"), scd2_concat(back->old_values, ", "),
		values);
}

/*
 * One statement, so that foreign keys between the source's own rows are checked
 * when all is done.  Unique values must be given up before they are taken, so
 * each step waits for the counts of those before it.
 */
static char *
write_sql(const Scd2WriteBack *back, Oid source)
{
	char *insert = "SELECT";

	if (back->inserted != NIL)
		insert =
			psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s"
					 " %s AND (SELECT pg_catalog.count(*) FROM (TABLE deleted"
					 " UNION ALL SELECT 1 FROM updated) u) IS NOT NULL",
					 scd2_qualified_name(source),
					 scd2_quoted_names(back->inserted),
					 scd2_concat(back->insert_values, ", "), missing_sql(back));
	return psprintf("WITH e AS (%s), deleted AS (DELETE %s RETURNING 1),"
					" updated AS (%s) %s",
					edited_sql(back), surplus_sql(back, "USING"),
					update_sql(back), insert);
}

/*
 * Raise an error if the source has a change that was never recorded, in a row
 * that is about to be written.  Here "d" is a row before the edit, and "n"
 * after.
 */
static void
require_in_step(const Scd2WriteBack *back, const Scd2SqlOptions *options,
				Oid source)
{
	const Scd2Table *table = back->table;
	char *changed =
		psprintf("SELECT FROM " FORMER " d JOIN %s n ON %s LEFT JOIN %s s ON %s"
				 " WHERE pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
				 scd2_live_sql(table), scd2_same_key_sql(table, "n", "d"),
				 back->source, scd2_same_key_sql(table, "s", "d"),
				 scd2_concat(back->found, ", "),
				 scd2_concat(back->wanted, ", "));

	/* Not a join: neither set has an index, and a nested loop would crawl. */
	char *added = psprintf("SELECT FROM (SELECT %s FROM " EDITED
						   " e EXCEPT SELECT %s FROM " FORMER " d) e (%s)"
						   " JOIN %s s ON %s",
						   scd2_key_sql(table, "e"), scd2_key_sql(table, "d"),
						   scd2_quoted_names(scd2_key_columns(table)),
						   back->source, scd2_same_key_sql(table, "s", "e"));

	if (scd2_execute(
			options,
			psprintf(
				"SELECT FROM (%s UNION ALL %s) v HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 0",
				changed, added)) > 0)
		scd2_refuse_unrecorded(source);
}

/* Raise an error unless the two tables now agree in every edited key. */
static void
require_taken(const Scd2WriteBack *back, const Scd2SqlOptions *options,
			  Oid source)
{
	const Scd2Table *table = back->table;

	if (scd2_execute(
			options,
			psprintf(
				"WITH e AS (%s) SELECT %s UNION ALL SELECT %s UNION ALL"
				" SELECT FROM e, %s d, %s s WHERE %s AND %s"
				" AND pg_catalog.record_image_ne(ROW(%s), ROW(%s)) LIMIT 1",
				edited_sql(back), surplus_sql(back, ","), missing_sql(back),
				scd2_live_sql(table), back->source,
				scd2_same_key_sql(table, "d", "e"),
				scd2_same_key_sql(table, "s", "e"),
				scd2_concat(back->found, ", "),
				scd2_concat(back->wanted, ", "))) > 0)
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("table \"%s\" did not take a change to its active rows",
				   get_rel_name(source)),
			errdetail(
				"One of its triggers, rules or policies skipped a row, or a column that is GENERATED ALWAYS AS IDENTITY would change."));
}

static void
write_rows(Scd2WriteBack *back)
{
	const Scd2Table *table = back->table;
	Oid source = scd2_written_table(table);
	const Scd2Pair *pair = scd2_pair_of(table);
	Scd2SqlOptions options = {.snapshot = SCD2_LATEST_SNAPSHOT, .no_jit = true};
	int level;

	back->source = scd2_rows_sql(source);
	for (int i = 0; i < table->desc->natts; i++)
	{
		if (pair->source_attnum[i] > 0)
			plan_column(back,
						TupleDescAttr(pair->desc, pair->source_attnum[i] - 1),
						i);
	}
	scd2_add_table(&options, EDITED, back->rows, table->desc);
	scd2_add_table(&options, FORMER, back->former, table->desc);

	/*
	 * Every table here is reached by its key.  One whose statistics say that it
	 * is empty would otherwise be scanned for each row, as it grows.
	 */
	level = NewGUCNestLevel();
	scd2_set_for_now("enable_seqscan", "off");
	require_in_step(back, &options, source);
	(void) scd2_execute(&options, write_sql(back, source));
	require_taken(back, &options, source);
	AtEOXact_GUC(true, level);
}

/* A destination without a source can still have its past put right. */
void
scd2_write_back(Scd2WriteBack *back)
{
	if (tuplestore_tuple_count(back->rows) > 0 &&
		scd2_pair_of(back->table) != NULL)
		write_rows(back);
	tuplestore_end(back->rows);
	tuplestore_end(back->former);
}

/* The archive's attribute number for a column of the source, or 0. */
static AttrNumber
archive_attnum(const Scd2Table *table, const Scd2Pair *pair, int i)
{
	AttrNumber attnum = pair->destination_attnum[i];

	return attnum > 0 && !table->omitted[attnum - 1] ?
			   table->archive_attnum[attnum - 1] :
			   InvalidAttrNumber;
}

void
scd2_generate_as_source(const Scd2Table *table, TupleTableSlot *row)
{
	const Scd2Pair *pair = table->settings.generated != NIL ?
							   scd2_pair_of(table) :
							   NULL;
	TupleTableSlot *inputs;
	ExprContext *econtext;
	Relation source;

	if (pair == NULL)
		return;
	inputs = scd2_new_row(pair->desc);
	for (int i = 0; i < pair->desc->natts; i++)
	{
		if (archive_attnum(table, pair, i) > 0)
			inputs->tts_values[i] = slot_getattr(row,
												 archive_attnum(table, pair, i),
												 &inputs->tts_isnull[i]);
	}

	econtext = CreateStandaloneExprContext();
	econtext->ecxt_scantuple = inputs;
	source = table_open(pair->source, NoLock);
	for (int i = 0; i < pair->desc->natts; i++)
	{
		AttrNumber attnum = archive_attnum(table, pair, i);
		Expr *expr;

		if (attnum == InvalidAttrNumber ||
			!TupleDescAttr(pair->desc, i)->attgenerated)
			continue;
		expr = expression_planner((Expr *) build_column_default(source, i + 1));
		row->tts_values[attnum - 1] =
			ExecEvalExpr(ExecInitExpr(expr, NULL), econtext,
						 &row->tts_isnull[attnum - 1]);
	}
	table_close(source, NoLock);
}
