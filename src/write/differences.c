/*
 * differences.c
 *		Comparing a destination with its source, and recording the differences.
 *
 * The query needs the owner's rights and the pinned search_path.
 */
#include "postgres.h"

#include "access/xact.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "write/differences.h"
#include "write/target.h"
#include "write/write.h"

/* What a column of the destination should hold, given a source row "s". */
static char *
wanted_value_sql(const Scd2Pair *pair, const Scd2Table *table, int i)
{
	Form_pg_attribute attr = TupleDescAttr(table->desc, i);

	if (attr->attisdropped)
		return "NULL";
	return psprintf("%s::%s",
					pair->source_attnum[i] == 0 || table->omitted[i] ?
						"NULL" :
						psprintf("s.%s",
								 quote_identifier(NameStr(attr->attname))),
					scd2_qualified_type(attr->atttypid, attr->atttypmod));
}

char *
scd2_differences_sql(const Scd2Pair *pair, const Scd2Table *table)
{
	List *key = scd2_key_columns(table);
	const char *first = quote_identifier(linitial(key));
	List *outputs = NIL;
	List *wanted = NIL;

	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);
		char *name = NameStr(attr->attname);
		char *value = wanted_value_sql(pair, table, i);

		if (!attr->attisdropped && !scd2_is_sys_name(&table->settings, name))
			wanted = lappend(wanted, value);
		if (scd2_has_name(key, name))
			value = psprintf("COALESCE(%s, d.%s)", value,
							 quote_identifier(name));
		outputs = lappend(outputs, psprintf("%s AS c%d", value, i + 1));
	}
	return psprintf("SELECT %s, num_nulls(s.%s) = 0 AS in_source,"
					" num_nulls(d.%s) = 0 AS in_destination"
					" FROM %s s FULL JOIN %s d ON %s"
					" WHERE record_image_ne(ROW(%s), ROW(%s))",
					scd2_concat(outputs, ", "), first, first,
					scd2_rows_sql(pair->source), scd2_live_sql(table),
					scd2_same_key_sql(table, "s", "d"),
					scd2_concat(wanted, ", "),
					scd2_columns_sql("d", scd2_user_columns(table)));
}

static void
record_difference(TupleTableSlot *difference, void *arg)
{
	const Scd2Target *target = arg;
	TupleDesc desc = target->writer->table->desc;
	TupleTableSlot *row = scd2_new_row(desc);

	for (int i = 1; i <= desc->natts; i++)
		scd2_copy_value(row, difference, (AttrNumber) i);
	scd2_set_row(target, row,
				 DatumGetBool(difference->tts_values[desc->natts]));
}

uint64
scd2_record_differences(Oid source)
{
	Scd2SqlOptions options = {.snapshot = SCD2_LATEST_SNAPSHOT};
	Scd2SavedRole saved;
	Scd2Target target;
	Scd2SqlCursor *cursor;
	TupleTableSlot *difference;
	MemoryContext context;
	uint64 count = 0;

	if (!scd2_open_target(source, &target))
		return 0;

	context = AllocSetContextCreate(CurrentMemoryContext, "scd2 row",
									ALLOCSET_DEFAULT_SIZES);
	scd2_enter_role(target.writer->table->owner, &saved);
	scd2_begin_override(target.writer->table, NULL, DT_NOBEGIN);
	cursor =
		scd2_sql_open(&options,
					  scd2_differences_sql(target.pair, target.writer->table));
	for (; (difference = scd2_sql_next(cursor)) != NULL; count++)
	{
		MemoryContext old = MemoryContextSwitchTo(context);

		record_difference(difference, &target);
		MemoryContextSwitchTo(old);
		MemoryContextReset(context);
	}
	scd2_sql_close(cursor);
	scd2_end_override();
	scd2_leave_role(&saved);

	MemoryContextDelete(context);
	scd2_close_target(&target);
	CommandCounterIncrement();
	return count;
}

void
scd2_require_no_differences(const Scd2Table *table)
{
	const Scd2Pair *pair = scd2_pair_of(table);
	Scd2SqlOptions options = {.snapshot = SCD2_LATEST_SNAPSHOT,
							  .role = table->owner};

	if (pair != NULL &&
		scd2_execute(&options, psprintf("%s LIMIT 1",
										scd2_differences_sql(pair, table))) > 0)
		scd2_refuse_unrecorded(pair->source);
}
