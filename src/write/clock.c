/*
 * clock.c
 *		When a change happens: the transaction's instant, or a supplied time.
 *
 * The instant starts as transaction_timestamp() and only moves forward.  Rows
 * stamped before a move are put right by restamp.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "table/row.h"
#include "util/names.h"
#include "utils/acl.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "write/clock.h"
#include "write/state.h"
#include "write/write.h"

/* A boundary this near is put down to the system clock, not to a user. */
#define CLOCK_SKEW USECS_PER_SEC

static void
raise_scoped_instant(Scd2State *state, Oid scope, TimestampTz instant)
{
	MemoryContext old;
	Scd2ScopedInstant *scoped;
	ListCell *cell;

	foreach(cell, state->scoped)
	{
		scoped = lfirst(cell);
		if (scoped->scope == scope)
		{
			scoped->instant = Max(scoped->instant, instant);
			return;
		}
	}
	old = MemoryContextSwitchTo(TopTransactionContext);
	scoped = palloc(sizeof(Scd2ScopedInstant));
	scoped->scope = scope;
	scoped->instant = instant;
	state->scoped = lappend(state->scoped, scoped);
	MemoryContextSwitchTo(old);
}

static TimestampTz
scoped_instant(Oid scope)
{
	ListCell *cell;

	foreach(cell, scd2_state()->scoped)
	{
		const Scd2ScopedInstant *scoped = lfirst(cell);

		if (scoped->scope == scope)
			return scoped->instant;
	}
	return DT_NOBEGIN;
}

static TimestampTz
instant_for(Oid live, Oid owner)
{
	const Scd2State *state = scd2_state();
	TimestampTz instant = state->instant;
	TimestampTz scoped;

	if (state->scoped == NIL)
		return instant;

	/* Once used, the owner's lead must outlast a change of owner. */
	if (scoped_instant(owner) > scoped_instant(live))
		raise_scoped_instant(scd2_state_to_change(), live,
							 scoped_instant(owner));
	scoped = scoped_instant(live);
	return Max(instant, scoped);
}

TimestampTz
scd2_instant(const Scd2Table *table)
{
	return instant_for(table->link.live, table->owner);
}

void
scd2_move_instant_to_clock(void)
{
	Scd2State *state = scd2_state_to_change();
	TimestampTz now = GetCurrentTimestamp();

	state->instant = Max(state->instant, now);
}

/*
 * A boundary far ahead of the clock was supplied by somebody.  It may carry
 * along only the tables that this somebody could have dated anyway, or anyone
 * could forge times in one table by planting a date in another.  So "owner" is
 * InvalidOid where any writer can supply times.
 */
static void
move_instant_past(Oid live, Oid owner, TimestampTz boundary)
{
	Scd2State *state = scd2_state_to_change();

	scd2_check_time(boundary + 1);
	scd2_move_instant_to_clock();
	if (boundary < GetCurrentTimestamp() + CLOCK_SKEW)
		state->instant = Max(state->instant, boundary + 1);
	else
	{
		raise_scoped_instant(state, live, boundary + 1);
		if (OidIsValid(owner))
			raise_scoped_instant(state, owner, boundary + 1);
	}
}

static char *
time_text(TimestampTz time)
{
	return pstrdup(timestamptz_to_str(time));
}

void
scd2_too_early(const Scd2Table *table, TupleTableSlot *row, TimestampTz time,
			   TimestampTz last)
{
	char *key = scd2_describe_key(table, row);

	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("change to table \"%s\" at %s is not later than its key's "
				   "last change, at %s",
				   table->name, time_text(time), time_text(last)),
			key != NULL ? errdetail("The key is %s.", key) : 0,
			errhint("Supply a later time, or use scd2_apply() to put a change "
					"into the past."));
}

Scd2Boundary
scd2_pass_boundary(const Scd2Table *table, TupleTableSlot *row,
				   Scd2Boundary change, TimestampTz last)
{
	if (change.time > last)
		return change;
	if (change.origin != SCD2_AT_INSTANT)
		scd2_too_early(table, row, change.time, last);

	if (scd2_instant(table) <= last)
		move_instant_past(table->link.live,
						  table->updated_at ? InvalidOid : table->owner, last);
	change.time = scd2_instant(table);
	return change;
}

void
scd2_check_time(TimestampTz time)
{
	if (TIMESTAMP_NOT_FINITE(time) || time >= SCD2_OPEN_END)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a change cannot happen at %s", time_text(time)),
				errhint("Supply a finite time before 9999-12-31."));
}

static const Scd2Override *
override_for(Oid live)
{
	const Scd2Override *override = scd2_state()->override;

	while (override != NULL && override->live != live)
		override = override->outer;
	return override;
}

static Scd2Boundary
undated_time(Oid live, Oid owner)
{
	const Scd2State *state = scd2_state();
	const Scd2Override *override = override_for(live);

	if (override != NULL && !TIMESTAMP_IS_NOBEGIN(override->at))
		return (Scd2Boundary){override->at, SCD2_AT_SUPPLIED};
	if (!OidIsValid(state->supplied_by))
		return (Scd2Boundary){instant_for(live, owner), SCD2_AT_INSTANT};

	if (!has_privs_of_role(state->supplied_by, owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of table \"%s\" to set the time of its "
					   "changes",
					   get_rel_name(live)),
				errhint("Call scd2_set_time(NULL) before writing to it."));
	return (Scd2Boundary){state->supplied, SCD2_AT_SUPPLIED};
}

TimestampTz
scd2_current_time(Oid relid)
{
	return undated_time(relid, scd2_relation_owner(relid)).time;
}

TimestampTz
scd2_current_time_after(Oid relid, TimestampTz boundary)
{
	Oid owner = scd2_relation_owner(relid);
	Scd2Boundary now = undated_time(relid, owner);

	if (now.time <= boundary && now.origin == SCD2_AT_INSTANT)
		move_instant_past(relid, InvalidOid, boundary);
	return undated_time(relid, owner).time;
}

static AttrNumber
dating_column(const Scd2Table *table)
{
	const Scd2Override *override = override_for(table->link.live);

	if (override == NULL)
		return table->updated_at;
	if (override->column == NULL)
		return InvalidAttrNumber;
	return get_attnum(table->relid, override->column);
}

bool
scd2_dated_by_column(const Scd2Table *table)
{
	return dating_column(table) > 0;
}

void
scd2_require_time_column(Oid relid, const char *column)
{
	Oid type = getBaseType(get_atttype(relid, get_attnum(relid, column)));

	if (type != TIMESTAMPTZOID && type != TIMESTAMPOID && type != DATEOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of table \"%s\" cannot date versions",
					   column, get_rel_name(relid)),
				errhint(
					"Use a column of type timestamptz, timestamp or date."));
}

static TimestampTz
column_time(const Scd2Table *table, AttrNumber attnum, Datum value)
{
	Oid type = TupleDescAttr(table->desc, attnum - 1)->atttypid;

	switch (type == TIMESTAMPTZOID ? type : getBaseType(type))
	{
		case TIMESTAMPTZOID:
			break;
		case TIMESTAMPOID:
			value = DirectFunctionCall1(timestamp_timestamptz, value);
			break;
		case DATEOID:
			value = DirectFunctionCall1(date_timestamptz, value);
			break;
		default:
			scd2_require_time_column(table->relid,
									 scd2_column_name(table, attnum));
	}
	scd2_check_time(DatumGetTimestampTz(value));
	return DatumGetTimestampTz(value);
}

Scd2Boundary
scd2_time_of_change(const Scd2Table *table, TupleTableSlot *row)
{
	AttrNumber attnum = row != NULL ? dating_column(table) : InvalidAttrNumber;
	Scd2Boundary change;

	if (attnum > 0 && !slot_attisnull(row, attnum))
		return (Scd2Boundary){column_time(table, attnum,
										  row->tts_values[attnum - 1]),
							  SCD2_AT_SUPPLIED};

	change = undated_time(table->link.live, table->owner);
	if (attnum > 0 && change.origin == SCD2_AT_INSTANT &&
		override_for(table->link.live) == NULL)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg("null value in column \"%s\" of table \"%s\" cannot "
					   "date a version",
					   scd2_column_name(table, attnum), table->name),
				errhint("Give the column a value or a default."));
	return change;
}

void
scd2_begin_override(const Scd2Table *table, const char *column, TimestampTz at)
{
	Scd2State *state = scd2_state_to_change();
	Scd2Override *override = MemoryContextAllocZero(TopTransactionContext,
													sizeof(Scd2Override));

	if (!TIMESTAMP_IS_NOBEGIN(at))
		scd2_check_time(at);
	override->live = table->link.live;
	if (column != NULL)
		override->column = MemoryContextStrdup(TopTransactionContext, column);
	override->at = at;
	override->outer = state->override;
	state->override = override;
}

void
scd2_end_override(void)
{
	Scd2State *state = scd2_state_to_change();

	state->override = state->override->outer;
}

PG_FUNCTION_INFO_V1(scd2_set_time);

/*
 * The role is noted here and checked at each write, because a foreign key's
 * cascade or a SECURITY DEFINER function writes as somebody else.
 */
Datum
scd2_set_time(PG_FUNCTION_ARGS)
{
	Scd2State *state = scd2_state_to_change();

	if (PG_ARGISNULL(0))
		state->supplied_by = InvalidOid;
	else
	{
		scd2_check_time(PG_GETARG_TIMESTAMPTZ(0));
		state->supplied = PG_GETARG_TIMESTAMPTZ(0);
		state->supplied_by = GetUserId();
	}
	PG_RETURN_VOID();
}
