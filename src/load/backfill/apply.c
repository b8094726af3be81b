/*
 * apply.c
 *		scd2_apply(): reading a change feed.
 *
 * The caller owns the table.  splice.c states the locks and snapshots, and
 * apply_fold.c decides what the events mean.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"

#include "load/backfill/apply.h"
#include "load/call.h"
#include "util/names.h"
#include "write/write.h"

/* What the source's query returns ahead of the table's columns. */
enum
{
	EXTRA_TIME = 1,
	EXTRA_OPERATION,
	EXTRA_ORDER,
};

typedef struct Apply
{
	Scd2Load *load;
	Oid changes;
	const char *at_column; /* these three may be NULL */
	const char *op_column;
	const char *order_column;
	bool skip_conflicts;
} Apply;

/* Inserts and updates are one thing here: the key then had these values. */
static const char *const upsert_words[] = {
	"insert",  "update",  "upsert", "create", "read", "snapshot", "inserted",
	"updated", "created", "i",		"u",	  "c",	  "r",		  NULL,
};
static const char *const delete_words[] = {"delete", "deleted", "d", NULL};

PG_FUNCTION_INFO_V1(scd2_apply);

static char *
time_sql(const Apply *apply, Scd2Source *source)
{
	const Scd2Table *table = source->table;
	const char *name = apply->at_column ? apply->at_column :
										  table->settings.updated_at;

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("changes to table \"%s\" need a time", table->name),
				errhint("Name the column that holds it with at_column."));
	return scd2_source_time(source, name, "at_column");
}

/* Taking deletes for updates by oversight would falsify history. */
static void
require_no_operations(const Scd2Source *source)
{
	static const char *const usual_names[] = {"op", "operation",
											  "_fivetran_deleted"};
	List *own = scd2_user_columns(source->table);

	for (size_t i = 0; i < lengthof(usual_names); i++)
	{
		if (scd2_source_find(source, usual_names[i]) != 0 &&
			!scd2_has_name(own, usual_names[i]))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("relation \"%s\" has a column \"%s\", but op_column "
						   "is not given",
						   source->name, usual_names[i]),
					errhint("Pass op_column => '%s', or load from a view "
							"without that column.",
							usual_names[i]));
	}
}

static char *
operation_sql(const Apply *apply, Scd2Source *source)
{
	Oid type;
	char *column;

	if (apply->op_column == NULL)
	{
		require_no_operations(source);
		return "'u'::pg_catalog.text";
	}
	column = scd2_source_column(source, apply->op_column, "op_column", &type);
	if (type == BOOLOID)
		return psprintf("CASE WHEN %s THEN 'd' ELSE 'u' END", column);
	return psprintf("%s::pg_catalog.text", column);
}

static char *
order_sql(const Apply *apply, Scd2Source *source)
{
	Oid type;
	char *column;

	if (apply->order_column == NULL)
		return "NULL::pg_catalog.numeric";
	column = scd2_source_column(source, apply->order_column, "order_column",
								&type);
	if (type == LSNOID)
		return psprintf("%s OPERATOR(pg_catalog.-) '0/0'::pg_catalog.pg_lsn",
						column);
	if (TypeCategory(type) != TYPCATEGORY_NUMERIC &&
		TypeCategory(type) != TYPCATEGORY_STRING)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of relation \"%s\" cannot order changes",
					   apply->order_column, source->name),
				errdetail("Its type is %s, not a number or pg_lsn.",
						  format_type_be(type)));
	return psprintf("%s::pg_catalog.numeric", column);
}

static Datum
required_extra(const Scd2Reader *reader, AttrNumber extra, const char *option)
{
	if (!scd2_row_has(reader->cursor.row, extra))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a change in relation \"%s\" has a null value in its %s",
					   reader->source->name, option));
	return reader->cursor.row->tts_values[extra - 1];
}

static bool
is_among(const char *word, const char *const *words)
{
	while (*words != NULL && pg_strcasecmp(word, *words) != 0)
		words++;
	return *words != NULL;
}

static bool
is_delete(const Scd2Reader *reader)
{
	char *word = TextDatumGetCString(
		required_extra(reader, EXTRA_OPERATION, "op_column"));
	bool result = is_among(word, delete_words);

	if (!result && !is_among(word, upsert_words))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unrecognized operation \"%s\" in relation \"%s\"", word,
					   reader->source->name),
				errhint("Valid operations are \"insert\", \"update\", "
						"\"upsert\" and \"delete\", and their initials."));
	pfree(word);
	return result;
}

/* A value borrowed from a neighbour would depend on the order of arrival. */
static void
require_compared_columns(const Scd2Reader *reader)
{
	const Scd2Table *table = reader->splice->table;
	List *absent = NIL;

	for (int i = 0; i < table->ncompared; i++)
		if (list_member_int(reader->splice->missing, table->compared[i]))
			absent = lappend(absent,
							 scd2_column_name(table, table->compared[i]));
	if (absent != NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("relation \"%s\" lacks columns of table \"%s\": %s",
					   reader->source->name, table->name,
					   scd2_quoted_names(absent)),
				errdetail("An insert or update must carry every column that "
						  "makes versions."),
				errhint("Load from a view that adds them, or name them in "
						"scd2_enable()'s option ignore."));
}

static void
add_event(Scd2Splice *splice, TupleTableSlot *event, TimestampTz time)
{
	if (time <= splice->table->settings.horizon)
	{
		splice->pruned++;
		scd2_warn_of_row(splice, event,
						 "the change lies in history that was pruned");
		return;
	}
	scd2_splice_sort(splice, event, SCD2_ROW_INCOMING, time);
	scd2_splice_note(splice, SCD2_WORK_TOUCHED, event, time);
}

static void
read_events(const Apply *apply, Scd2Reader *reader)
{
	Scd2Splice *splice = reader->splice;
	AttrNumber opened_by = splice->table->sys[SCD2_OPENED_BY];
	Datum actor = CStringGetTextDatum(scd2_current_actor());
	TupleTableSlot *event = scd2_splice_row(splice);
	bool columns_checked = false;

	while (scd2_reader_next(reader) != NULL)
	{
		TimestampTz time = DatumGetTimestampTz(
			required_extra(reader, EXTRA_TIME, "at_column"));
		bool deletes = is_delete(reader);

		scd2_check_time(time);
		if (!deletes && !columns_checked)
			require_compared_columns(reader);
		columns_checked |= !deletes;

		scd2_reader_convert(reader, event, deletes);
		scd2_row_set_time(splice, event, SCD2_END,
						  deletes ? time : SCD2_OPEN_END);
		if (!scd2_row_has(event, opened_by))
			scd2_row_set(event, opened_by, actor);
		if (apply->order_column != NULL)
			scd2_row_set(event, scd2_field(splice, SCD2_FIELD_ORDER),
						 required_extra(reader, EXTRA_ORDER, "order_column"));
		add_event(splice, event, time);
	}
}

static void
run_apply(void *arg)
{
	Apply *apply = arg;
	Scd2Splice *splice = scd2_splice_begin(apply->load, true);
	Scd2Source *source = scd2_source_open(apply->changes, splice->table);
	List *extras = list_make1(time_sql(apply, source));
	Scd2LoadCounts counts;

	extras = lappend(extras, operation_sql(apply, source));
	extras = lappend(extras, order_sql(apply, source));
	read_events(apply, scd2_reader_start(splice, source, extras));

	scd2_splice_add_history(splice, true, scd2_row_end);
	counts = scd2_fold_feed(splice, apply->skip_conflicts);
	scd2_splice_write(splice);

	if (counts.skipped > 0)
		ereport(WARNING,
				errmsg_plural("skipped %lld change that contradicts the "
							  "history of \"%s\"",
							  "skipped %lld changes that contradict the "
							  "history of \"%s\"",
							  counts.skipped, (long long) counts.skipped,
							  splice->table->name),
				errhint("The keys are listed in scd2_audit_warning."));
	counts.skipped += splice->erased + splice->pruned;
	apply->load->counts = counts;
	scd2_splice_end(splice);
}

/*
 * A feed is often emptied once it has been applied, so this waits for another
 * load instead of giving way to it.
 */
Datum
scd2_apply(PG_FUNCTION_ARGS)
{
	static const char *const conflict_words[] = {"raise", "skip", NULL};
	Apply apply = {0};
	bool log_errors = scd2_logs_errors(fcinfo, 6);

	scd2_require_arg(fcinfo, 0, "tbl");
	scd2_require_arg(fcinfo, 1, "changes");
	apply.changes = PG_GETARG_OID(1);
	apply.at_column = scd2_name_arg(fcinfo, 2);
	apply.op_column = scd2_name_arg(fcinfo, 3);
	apply.order_column = scd2_name_arg(fcinfo, 4);
	apply.skip_conflicts = scd2_word_arg(fcinfo, 5, "on_conflict",
										 conflict_words) != 0;

	PreventCommandIfReadOnly("scd2_apply()");
	apply.load = scd2_load_begin("apply", PG_GETARG_OID(0));
	(void) scd2_load_claim(apply.load, true);
	scd2_load_run(apply.load, run_apply, &apply, log_errors);
	scd2_load_finish(apply.load);
	return scd2_load_result(fcinfo, apply.load);
}
