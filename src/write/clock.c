/*
 * clock.c
 *		When a change happens: the transaction's instant, or a supplied time.
 *
 * The instant starts as transaction_timestamp() and only moves forward, when a
 * key that is being changed has a later boundary.  Rows stamped before a move
 * are put right by restamp.c.
 *
 * A boundary that is ahead of the clock has one of two causes.  Somebody
 * postdated it: then the change goes just past it, and no other key's time
 * moves.  Or the clock has been set back since: then the boundary is the better
 * clock, and the instant moves, so that the transaction still has only one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "table/row.h"
#include "util/arguments.h"
#include "util/names.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "write/clock.h"
#include "write/state.h"
#include "write/write.h"

/* A clock that seems to have gone back further was wrong before. */
#define MAX_CLOCK_STEP (2 * USECS_PER_DAY)

/* Move the instant of one table, or of one owner's, up to at least this. */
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

/* Return the instant of one table or owner, or -infinity if it has none. */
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

/*
 * Return a table's instant: the transaction's, its owner's or its own,
 * whichever is latest.
 */
static TimestampTz
instant_for(Oid live, Oid owner)
{
	const Scd2State *state = scd2_state();
	TimestampTz instant = state->instant;
	TimestampTz scoped;

	if (state->scoped == NIL)
		return instant;

	/* Copy the owner's to the table, which may yet get another owner. */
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
 * Move the instant past a boundary, unless that is in the future by somebody's
 * choice.  Return whether it moved.
 *
 * An owner can fake a clock that was set back, by writing with triggers off.
 * So that moves the instant only for the same owner's tables.
 */
static bool
move_instant_past(Oid live, Oid owner, Scd2Boundary last)
{
	int64 ahead = last.time - GetCurrentTimestamp();
	Scd2State *state;

	scd2_check_time(last.time + 1);
	if (ahead >= (last.postdated ? SCD2_CLOCK_SKEW : MAX_CLOCK_STEP))
		return false;

	scd2_move_instant_to_clock();
	state = scd2_state_to_change();
	if (ahead < SCD2_CLOCK_SKEW)
		state->instant = Max(state->instant, last.time + 1);
	else
	{
		raise_scoped_instant(state, live, last.time + 1);
		raise_scoped_instant(state, owner, last.time + 1);
	}
	return true;
}

static char *
time_text(TimestampTz time)
{
	return pstrdup(timestamptz_to_str(time));
}

/* Raise the error for a supplied time that is not after its key's last. */
void
scd2_too_early(const Scd2Table *table, TupleTableSlot *row, TimestampTz time,
			   TimestampTz last)
{
	char *key = scd2_describe_key(table, row);

	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("change to table \"%s\" at %s is not later than its key's "
			   "last change, at %s",
			   table->name, time_text(time), time_text(last)),
		key != NULL ? errdetail("The key is %s.", key) : 0,
		last > GetCurrentTimestamp() + SCD2_FAR_FUTURE ?
			errhint(
				"That is in the future.  If it is wrong, SELECT * FROM "
				"scd2_check(%s) shows the call of scd2_correct() that moves it.",
				quote_literal_cstr(scd2_qualified_name(table->link.live))) :
			errhint("Supply a later time, or use scd2_apply() to put a change "
					"into the past."));
}

/*
 * Return a change's time, made later than its key's last boundary.  A supplied
 * time that is not later is an error about the given row.
 */
Scd2Boundary
scd2_pass_boundary(const Scd2Table *table, TupleTableSlot *row,
				   Scd2Boundary change, Scd2Boundary last)
{
	if (change.time > last.time)
		return change;
	if (change.origin != SCD2_AT_INSTANT)
		scd2_too_early(table, row, change.time, last.time);

	if (scd2_instant(table) > last.time ||
		move_instant_past(table->link.live, table->owner, last))
		return (Scd2Boundary){scd2_instant(table), SCD2_AT_INSTANT};
	return (Scd2Boundary){last.time + 1, SCD2_AT_INSTANT, .postdated = true};
}

void
scd2_check_time(TimestampTz time)
{
	if (TIMESTAMP_NOT_FINITE(time) || time >= SCD2_OPEN_END)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a change cannot happen at %s", time_text(time)),
				errhint("Supply a finite time before 9999-12-31."));
}

/* Return the innermost override that is in force for a table, or NULL. */
static const Scd2Override *
override_for(Oid live)
{
	const Scd2Override *override = scd2_state()->override;

	while (override != NULL && override->live != live)
		override = override->outer;
	return override;
}

/*
 * Return the time of a change that no column dates: an override's, a supplied
 * one or the instant.  Raise an error if whoever supplied it had no right to.
 */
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
	{
		scd2_check_time(boundary + 1);
		scd2_move_instant_to_clock();
		raise_scoped_instant(scd2_state_to_change(), relid, boundary + 1);
	}
	return undated_time(relid, owner).time;
}

/* Return the column that dates a table's changes at present, or 0. */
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

/*
 * The instant that a local time stands for in the table's time zone, or else in
 * the session's.  A load has made its own zone the session's.
 */
static TimestampTz
local_time(const Scd2Table *table, Datum timestamp)
{
	const char *name = table->settings.time_zone;
	TimestampTz time = DatumGetTimestamp(timestamp);
	pg_tz *zone;
	struct pg_tm tm;
	fsec_t fsec;

	if (name == NULL || override_for(table->link.live) != NULL ||
		!IS_VALID_TIMESTAMP(time) ||
		timestamp2tm(time, NULL, &tm, &fsec, NULL, NULL) != 0)
		return DatumGetTimestampTz(
			DirectFunctionCall1(timestamp_timestamptz, timestamp));

	zone = pg_tzset(name);
	if (zone == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" of table \"%s\" is not recognized",
					   name, table->name),
				errhint("Give it another with scd2_enable()."));
	return time + DetermineTimeZoneOffset(&tm, zone) * USECS_PER_SEC;
}

/* The time that a column's value stands for.  Only a load can name a text. */
static TimestampTz
column_time(const Scd2Table *table, AttrNumber attnum, Datum value)
{
	Oid type = TupleDescAttr(table->desc, attnum - 1)->atttypid;
	TimestampTz time = 0;

	type = type == TIMESTAMPTZOID ? type : getBaseType(type);
	if (type == TIMESTAMPTZOID)
		time = DatumGetTimestampTz(value);
	else if (type == TIMESTAMPOID)
		time = local_time(table, value);
	else if (type == DATEOID)
		time = local_time(table, DirectFunctionCall1(date_timestamp, value));
	else if (type == TEXTOID || type == VARCHAROID || type == BPCHAROID)
		time = DatumGetTimestampTz(DirectFunctionCall3(
			timestamptz_in, CStringGetDatum(TextDatumGetCString(value)),
			ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	else
		scd2_require_time_column(table->relid, scd2_column_name(table, attnum));
	scd2_check_time(time);
	return time;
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

/*
 * At the end of a transaction that wrote no history, warn if all it did was to
 * supply a time.  Until then, a pipeline might have brought more statements.
 */
void
scd2_warn_of_idle_time(void)
{
	if (scd2_state_in_use() && scd2_state()->supplied_alone)
		ereport(
			WARNING, errcode(ERRCODE_NO_ACTIVE_SQL_TRANSACTION),
			errmsg("scd2_set_time() can only be used in transaction blocks"),
			errdetail("The time holds only until the end of the transaction."),
			errhint(
				"Put BEGIN before the call, and COMMIT after the changes."));
}

PG_FUNCTION_INFO_V1(scd2_set_time);

/*
 * scd2_set_time(ts)
 *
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
		state->supplied_alone = scd2_is_lone_select(fcinfo);
	}
	PG_RETURN_VOID();
}
