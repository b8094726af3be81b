/*
 * position.c
 *		The position of a change in its log, and dating changes by it.
 *
 * A position is stored as one numeric.  Its first column is the whole part,
 * and each further column takes twenty decimal places, which hold any 64-bit
 * number.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "load/backfill/fold.h"
#include "load/backfill/position.h"
#include "load/backfill/splice_history.h"
#include "table/row.h"

#define MAX_COLUMNS 16
#define PLACES 20
#define ROOM (USECS_PER_SEC / 1000)
#define DIGITS "0123456789"

List *
scd2_position_sql(Scd2Source *source, const List *names)
{
	List *parts = NIL;
	ListCell *cell;

	if (list_length(names) > MAX_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("order_column can name at most %d columns",
					   MAX_COLUMNS));
	foreach(cell, names)
	{
		Oid type;
		char *column = scd2_source_column(source, lfirst(cell), "order_column",
										  &type);

		if (type != LSNOID && TypeCategory(type) != TYPCATEGORY_NUMERIC &&
			TypeCategory(type) != TYPCATEGORY_STRING)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("column \"%s\" of relation \"%s\" cannot order "
						   "changes",
						   (char *) lfirst(cell), source->name),
					errdetail("Its type is %s, not a number or pg_lsn.",
							  format_type_be(type)));
		parts = lappend(parts,
						psprintf("%s::pg_catalog.%s", column,
								 TypeCategory(type) == TYPCATEGORY_NUMERIC ?
									 "numeric" :
									 "text"));
	}
	return parts;
}

static Datum
spelled_number(const char *text)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(text),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

/* The number in text such as "17", "0/16B3748" or "mysql-bin.000003". */
static Datum
parse_part(const char *text)
{
	const char *dot = strrchr(text, '.');

	if (strchr(text, '/') != NULL && dot == NULL)
		return DirectFunctionCall2(pg_lsn_mi,
								   DirectFunctionCall1(pg_lsn_in,
													   CStringGetDatum(text)),
								   Int64GetDatum(0));
	if (dot != NULL && text + strspn(text, " +-" DIGITS) < dot &&
		dot[1] != '\0' && dot[1 + strspn(dot + 1, DIGITS)] == '\0')
		return spelled_number(dot + 1);
	return spelled_number(text);
}

/* One column of a position, as a number. */
static Datum
read_part(const Scd2Source *source, TupleTableSlot *row, AttrNumber attnum)
{
	Datum value = row->tts_values[attnum - 1];

	if (!scd2_row_has(row, attnum))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a change in relation \"%s\" has a null value in its %s",
					   source->name, "order_column"));
	if (TupleDescAttr(row->tts_tupleDescriptor, attnum - 1)->atttypid ==
		TEXTOID)
		return parse_part(TextDatumGetCString(value));
	return value;
}

/* The digits of one column among several, which must fit its places. */
static char *
part_digits(const Scd2Source *source, Datum part)
{
	char *digits = numeric_normalize(DatumGetNumeric(part));

	if (strlen(digits) > PLACES || digits[strspn(digits, DIGITS)] != '\0')
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s in relation \"%s\" cannot be part of a position",
					   digits, source->name),
				errdetail("Where order_column names several columns, each "
						  "must hold a whole number, not negative, of at "
						  "most %d digits.",
						  PLACES));
	return digits;
}

Datum
scd2_read_position(const Scd2Source *source, TupleTableSlot *row,
				   AttrNumber first, int count)
{
	StringInfoData text;

	if (count == 1)
		return read_part(source, row, first);

	initStringInfo(&text);
	for (int i = 0; i < count; i++)
	{
		char *digits = part_digits(source, read_part(source, row,
													 (AttrNumber) (first + i)));

		if (i == 1)
			appendStringInfoChar(&text, '.');
		for (size_t length = strlen(digits); length < PLACES; length++)
			appendStringInfoChar(&text, '0');
		appendStringInfoString(&text, digits);
	}
	return spelled_number(text.data);
}

void
scd2_hold_change(Scd2Splice *splice, Scd2RowSort *held, TupleTableSlot *row,
				 Scd2ChangeKind kind, TimestampTz time)
{
	scd2_row_set(row, scd2_field(splice, SCD2_FIELD_CHANGE),
				 Int32GetDatum(kind));
	scd2_row_set_time(splice, row, SCD2_END, SCD2_OPEN_END);
	scd2_sort_add(splice, held, row, SCD2_ROW_CHANGE, time);
	scd2_splice_note(splice, SCD2_WORK_TOUCHED, row, time);
}

/* The next remembered event if it is of the same key as the row, else NULL. */
static TupleTableSlot *
event_of_key(Scd2Splice *splice, Scd2RowSort *events, TupleTableSlot *row)
{
	if (events->head == NULL ||
		!scd2_same_key(splice->table, events->head, row))
		return NULL;
	return events->head;
}

/*
 * The time for a change whose predecessors in this batch reach up to "reached".
 *
 * One that is dated before a predecessor follows it by a microsecond, so that
 * both make versions.  What is stored never moves: a change that repeats a
 * position gets that event's time, and one that is dated after a remembered
 * successor goes just before it, with room for others to follow.
 */
static TimestampTz
agreeing_time(Scd2Splice *splice, Scd2RowSort *events, TupleTableSlot *change,
			  TimestampTz reached)
{
	TimestampTz time = scd2_row_time(splice, change);
	TimestampTz next;
	TupleTableSlot *event;

	while ((event = event_of_key(splice, events, change)) != NULL &&
		   scd2_compare_orders(splice, event, change) < 0)
	{
		reached = Max(reached, scd2_row_time(splice, event));
		scd2_sort_advance(splice, events);
	}
	if (time < reached)
		time = reached + 1;
	if (event == NULL)
		return time;

	next = scd2_row_time(splice, event);
	if (scd2_compare_orders(splice, event, change) == 0)
		return next;
	if (time > next)
		time = Max(reached + 1, next - ROOM);
	return Min(time, next);
}

/* Add the held changes of one key.  "change" is room for each in turn. */
static void
add_key(Scd2Splice *splice, Scd2RowSort *held, Scd2RowSort *events,
		TupleTableSlot *change)
{
	TimestampTz time = DT_NOBEGIN;
	bool repeated = false;

	for (;;)
	{
		ExecCopySlot(change, held->head);
		if (!repeated)
			time = agreeing_time(splice, events, change, time);
		scd2_add_change(splice, change, scd2_change_kind(splice, change), time,
						SCD2_OPEN_END);

		scd2_sort_advance(splice, held);
		if (held->head == NULL ||
			!scd2_same_key(splice->table, change, held->head))
			break;
		repeated = scd2_compare_orders(splice, change, held->head) == 0;
	}
	while (event_of_key(splice, events, change) != NULL)
		scd2_sort_advance(splice, events);
}

void
scd2_add_held_changes(Scd2Splice *splice, Scd2RowSort *held)
{
	Scd2RowSort *events = scd2_sort_begin(splice, true);
	TupleTableSlot *change = scd2_splice_row(splice);
	MemoryContext old;

	scd2_read_events(splice, SCD2_REACH_ORDERED, events);
	tuplestore_clear(splice->work[SCD2_WORK_TOUCHED]);
	scd2_sort_finish(splice, events);
	scd2_sort_finish(splice, held);

	old = MemoryContextSwitchTo(splice->econtext->ecxt_per_tuple_memory);
	while (held->head != NULL)
		add_key(splice, held, events, change);
	MemoryContextSwitchTo(old);
}
