/*
 * apply.c
 *		scd2_apply(): reading a change feed.
 *
 * The caller owns the table.  splice.c states the locks and snapshots, and
 * fold.c decides what the changes mean for history.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "load/backfill/fold.h"
#include "load/backfill/kept.h"
#include "load/backfill/operation.h"
#include "load/backfill/position.h"
#include "load/backfill/splice_source.h"
#include "load/backfill/truncate.h"
#include "load/call.h"
#include "util/arguments.h"
#include "util/names.h"
#include "write/write.h"

/* What Debezium sends for a value that the log did not have. */
#define DEBEZIUM_PLACEHOLDER "__debezium_unavailable_value"

enum
{
	ARG_TABLE,
	ARG_CHANGES,
	ARG_AT_COLUMN,
	ARG_OP_COLUMN,
	ARG_ORDER_COLUMN,
	ARG_ON_CONFLICT,
	ARG_ON_ERROR,
	ARG_UNCHANGED,
	ARG_PARTIAL,
	ARG_TRUST,
	ARG_TIME_ZONE,
};

/* What the source's query returns ahead of the table's columns. */
enum
{
	EXTRA_TIME = 1,
	EXTRA_OPERATION,
	EXTRA_ORDER, /* one for each of its columns; then the suspects */
};

typedef struct Apply
{
	Scd2Load *load;
	Oid changes;
	const char *at_column; /* these three may be NULL */
	const char *op_column;
	const char *unchanged;
	List *order_columns;
	bool skip_conflicts;
	bool partial;
	bool trust_order;

	/* While the feed is read. */
	Scd2Splice *splice;
	Scd2Reader *reader;
	TupleTableSlot *change;
	List *lacking;	   /* the columns that a partial feed does not have */
	List *required;	   /* the names of those that a full one must have */
	List *suspects;	   /* see operation.h */
	Scd2RowSort *held; /* with trust_order */
	int64 before_images;
} Apply;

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
	return scd2_time_extra(apply->load, source, name, "at_column");
}

/* Refuse a column that may be the operation, if there is one. */
static void
refuse_suspect(const Scd2Source *source, const char *name)
{
	if (name != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("relation \"%s\" has a column \"%s\", but op_column is "
					   "not given",
					   source->name, name),
				errhint("Pass op_column => %s, or load from a view without "
						"that column.",
						quote_literal_cstr(name)));
}

/*
 * SQL for a row's operation.  To take deletes for updates by oversight would
 * falsify history.  So without op_column, a few names are refused at once, and
 * other suspects as soon as they mark a row.
 */
static char *
operation_sql(Apply *apply, Scd2Source *source)
{
	ListCell *cell;

	if (apply->op_column != NULL)
		return scd2_operation_sql(source,
								  scd2_source_named(source, apply->op_column,
													"op_column"));
	apply->suspects = scd2_suspect_columns(source, true);
	foreach(cell, apply->suspects)
	{
		char *name = scd2_source_column_name(source, lfirst_int(cell));

		if (pg_strcasecmp(name, "op") == 0 ||
			pg_strcasecmp(name, "operation") == 0 ||
			pg_strcasecmp(name, "_fivetran_deleted") == 0)
			refuse_suspect(source, name);
	}
	return "'u'::pg_catalog.text";
}

/*
 * Decide about the columns that the feed lacks.  A partial feed keeps them.  A
 * full one must have those that make versions, if it has more than deletes.
 */
static void
plan_missing(Apply *apply)
{
	Scd2Splice *splice = apply->splice;
	const Scd2Table *table = splice->table;

	if (apply->partial)
	{
		apply->lacking = splice->missing;
		scd2_splice_give(splice, scd2_table_attnums(splice));
	}
	for (int i = 0; i < table->ncompared; i++)
		if (list_member_int(splice->missing, table->compared[i]) &&
			!list_member_int(splice->former, table->compared[i]))
			apply->required =
				lappend(apply->required,
						scd2_column_name(table, table->compared[i]));
}

static Datum
required_extra(const Scd2Reader *reader, AttrNumber extra, const char *option)
{
	if (!scd2_row_has(reader->row, extra))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a change in relation \"%s\" has a null value in its %s",
					   reader->source->name, option));
	return reader->row->tts_values[extra - 1];
}

/* Return the current row's operation, and set its time. */
static Scd2Operation
read_operation(const Scd2Reader *reader, TimestampTz *time)
{
	char *word = TextDatumGetCString(
		required_extra(reader, EXTRA_OPERATION, "op_column"));
	Scd2Operation operation =
		scd2_parse_operation(word, !scd2_reader_lacks_key(reader));

	if (operation == SCD2_OP_UNKNOWN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unrecognized operation \"%s\" in relation \"%s\"", word,
					   reader->source->name),
				errhint("Valid operations are \"insert\", \"update\", "
						"\"upsert\", \"delete\" and \"truncate\", their "
						"initials, a boolean, or the time of a delete."));
	*time = DatumGetTimestampTz(
		operation == SCD2_OP_DELETE_THEN ?
			DirectFunctionCall3(timestamptz_in, CStringGetDatum(word),
								ObjectIdGetDatum(InvalidOid),
								Int32GetDatum(-1)) :
			required_extra(reader, EXTRA_TIME, "at_column"));
	scd2_check_time(*time);
	return operation;
}

/* Read an insert or an update, and note which columns keep their values. */
static void
read_values(Apply *apply)
{
	Scd2Splice *splice = apply->splice;
	const char *source = apply->reader->source->name;
	List *kept;

	if (apply->required != NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("relation \"%s\" lacks columns of table \"%s\": %s",
					   source, splice->table->name,
					   scd2_quoted_names(apply->required)),
				errdetail("An insert or update must carry every column that "
						  "makes versions."),
				errhint("Pass partial => true if they keep their values, or "
						"load from a view that adds them."));

	kept = scd2_reader_convert(apply->reader, apply->change, false);
	if (kept != NIL && apply->unchanged == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("column \"%s\" of relation \"%s\" holds a placeholder",
					   scd2_row_column_name(splice, linitial_int(kept)),
					   source),
				errdetail("Debezium sends it for a large value that did not "
						  "change."),
				errhint("Pass unchanged => '%s'.", DEBEZIUM_PLACEHOLDER));
	scd2_set_kept(splice, apply->change, list_concat(kept, apply->lacking));
}

/* Hand the change that has been read to the splice. */
static void
add_change(Apply *apply, Scd2Operation operation, TimestampTz time)
{
	Scd2Splice *splice = apply->splice;
	Scd2ChangeKind kind = operation == SCD2_OP_VALUES ? SCD2_CHANGE_VALUES :
														SCD2_CHANGE_ABSENT;

	if (time <= splice->table->settings.horizon)
	{
		splice->pruned++;
		scd2_warn_of_row(splice,
						 operation == SCD2_OP_TRUNCATE ? NULL : apply->change,
						 "the change lies in history that was pruned");
	}
	else if (operation == SCD2_OP_TRUNCATE)
		scd2_splice_note(splice, SCD2_WORK_TRUNCATE, apply->change, time);
	else if (apply->trust_order)
		scd2_hold_change(splice, apply->held, apply->change, kind, time);
	else
		scd2_add_change(splice, apply->change, kind, time, SCD2_OPEN_END);
}

static void
read_change(Apply *apply)
{
	Scd2Reader *reader = apply->reader;
	TimestampTz time;
	Scd2Operation operation;

	refuse_suspect(reader->source,
				   scd2_marking_suspect(reader->source, apply->suspects,
										reader->row,
										EXTRA_ORDER +
											list_length(apply->order_columns)));
	operation = read_operation(reader, &time);
	if (operation == SCD2_OP_BEFORE_IMAGE)
	{
		apply->before_images++;
		return;
	}
	if (operation == SCD2_OP_TRUNCATE)
		ExecStoreAllNullTuple(apply->change);
	else if (operation == SCD2_OP_VALUES)
		read_values(apply);
	else
		(void) scd2_reader_convert(reader, apply->change, true);

	if (apply->order_columns != NIL)
		scd2_row_set(apply->change, scd2_field(apply->splice, SCD2_FIELD_ORDER),
					 scd2_read_position(reader->source, reader->row,
										EXTRA_ORDER,
										list_length(apply->order_columns)));
	add_change(apply, operation, time);
}

/* Read the whole feed into the splice. */
static void
read_feed(Apply *apply)
{
	Scd2Splice *splice = apply->splice;
	Scd2Source *source = scd2_source_open(apply->changes, splice->table);
	List *extras = list_make1(time_sql(apply, source));

	extras = lappend(extras, operation_sql(apply, source));
	extras = list_concat(extras,
						 scd2_position_sql(source, apply->order_columns));
	extras = list_concat(extras, scd2_suspects_sql(source, apply->suspects));
	apply->reader = scd2_reader_start(splice, source, extras);
	apply->reader->placeholder = apply->unchanged ? apply->unchanged :
													DEBEZIUM_PLACEHOLDER;
	apply->change = scd2_splice_row(splice);
	apply->held = apply->trust_order ? scd2_sort_begin(splice, true) : NULL;
	plan_missing(apply);

	while (scd2_reader_next(apply->reader))
	{
		MemoryContext old =
			MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);

		read_change(apply);
		MemoryContextSwitchTo(old);
	}
	if (apply->trust_order)
		scd2_add_held_changes(splice, apply->held);
	scd2_add_truncates(splice);
}

static void
run_apply(void *arg)
{
	Apply *apply = arg;
	Scd2Splice *splice = apply->splice = scd2_splice_begin(apply->load);
	Scd2FoldRules rules = {.skip_conflicts = apply->skip_conflicts,
						   .ordered = apply->order_columns != NIL,
						   .dated_by_order = apply->trust_order,
						   .warn_if_unknown = !apply->partial};
	Scd2LoadCounts counts;

	read_feed(apply);
	counts = scd2_fold_changes(splice, &rules);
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
	counts.unchanged += apply->before_images;
	apply->load->counts = counts;
	scd2_splice_end(splice);
}

static Apply
read_arguments(FunctionCallInfo fcinfo)
{
	static const char *const conflict_words[] = {"raise", "skip", NULL};
	static const char *const trust_words[] = {"time", "order", NULL};
	Apply apply = {0};

	scd2_require_arg(fcinfo, ARG_TABLE, "tbl");
	scd2_require_arg(fcinfo, ARG_CHANGES, "changes");
	apply.changes = PG_GETARG_OID(ARG_CHANGES);
	apply.at_column = scd2_name_arg(fcinfo, ARG_AT_COLUMN);
	apply.op_column = scd2_name_arg(fcinfo, ARG_OP_COLUMN);
	if (scd2_has_arg(fcinfo, ARG_ORDER_COLUMN))
		apply.order_columns = scd2_written_names(fcinfo, ARG_ORDER_COLUMN,
												 apply.changes, "order_column");
	apply.skip_conflicts = scd2_word_arg(fcinfo, ARG_ON_CONFLICT, "on_conflict",
										 conflict_words) != 0;
	if (scd2_has_arg(fcinfo, ARG_UNCHANGED))
		apply.unchanged = text_to_cstring(PG_GETARG_TEXT_PP(ARG_UNCHANGED));
	apply.partial = scd2_has_arg(fcinfo, ARG_PARTIAL) &&
					PG_GETARG_BOOL(ARG_PARTIAL);
	apply.trust_order = scd2_word_arg(fcinfo, ARG_TRUST, "trust",
									  trust_words) != 0;
	if (apply.trust_order && apply.order_columns == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("trust => 'order' needs order_column"),
				errhint("Name the column that holds the position in the log."));
	return apply;
}

/*
 * A feed is often emptied once it has been applied, so this waits for another
 * load instead of giving way to it.
 */
Datum
scd2_apply(PG_FUNCTION_ARGS)
{
	bool log_errors = scd2_logs_errors(fcinfo, ARG_ON_ERROR);
	Apply apply = read_arguments(fcinfo);

	PreventCommandIfReadOnly("scd2_apply()");
	apply.load = scd2_load_begin("apply", PG_GETARG_OID(ARG_TABLE));
	apply.load->time_zone = scd2_time_zone_arg(fcinfo, ARG_TIME_ZONE);
	(void) scd2_load_claim(apply.load, true);
	scd2_load_run(apply.load, run_apply, &apply, log_errors);
	scd2_load_finish(apply.load);
	return scd2_load_result(fcinfo, apply.load);
}
