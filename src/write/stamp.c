/*
 * stamp.c
 *		Giving a row its system columns, before it is written.
 *
 * The row may never be written (ON CONFLICT DO NOTHING), or may be written to
 * another partition and stamped again, so nothing here changes the archive.
 * All that record.c needs to know goes into the row.
 */
#include "postgres.h"

#include "table/row.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"
#include "write/writer.h"

/*
 * Make a row active from this start, whatever its writer put in those columns.
 */
void
scd2_stamp_start(Scd2Writer *writer, TupleTableSlot *row, Scd2Boundary start)
{
	const AttrNumber *sys = writer->table->sys;

	scd2_assign(row, sys[SCD2_START], TimestampTzGetDatum(start.time));
	scd2_assign(row, sys[SCD2_END], TimestampTzGetDatum(SCD2_OPEN_END));
	scd2_assign(row, sys[SCD2_ACTIVE], BoolGetDatum(true));
	scd2_assign(row, sys[SCD2_SYNCED],
				TimestampTzGetDatum(scd2_synced_time(writer->journal, start)));
	if (sys[SCD2_DELETED])
		scd2_assign(row, sys[SCD2_DELETED], BoolGetDatum(false));
	if (sys[SCD2_CLOSED_BY])
		row->tts_isnull[sys[SCD2_CLOSED_BY] - 1] = true;
}

/* Stamp a row as the same version as another, whose start is given. */
static void
stamp_same_version(Scd2Writer *writer, TupleTableSlot *row,
				   TupleTableSlot *other, Scd2Boundary start)
{
	scd2_copy_value(row, other, writer->table->sys[SCD2_INDEX]);
	scd2_copy_value(row, other, writer->table->sys[SCD2_OPENED_BY]);
	scd2_stamp_start(writer, row, start);
}

/* Stamp a row as a version that this transaction had closed, active again. */
void
scd2_stamp_resumed(Scd2Writer *writer, TupleTableSlot *row,
				   const Scd2Closed *closed)
{
	stamp_same_version(writer, row, closed->row,
					   (Scd2Boundary){closed->start, SCD2_RESUMED,
									  closed->end.postdated});
}

/* Stamp a row as a new version.  "index" numbers it, in a keyless table. */
static void
stamp_new_version(Scd2Writer *writer, TupleTableSlot *row, Scd2Boundary start,
				  int64 index)
{
	const AttrNumber *sys = writer->table->sys;

	if (sys[SCD2_INDEX])
		scd2_assign(row, sys[SCD2_INDEX], Int64GetDatum(index));
	scd2_assign_actor(row, sys[SCD2_OPENED_BY]);
	scd2_stamp_start(writer, row, start);
}

/* Stamp the copy of a live row as the next version of its key. */
void
scd2_stamp_successor(Scd2Writer *writer, TupleTableSlot *row,
					 Scd2Boundary start)
{
	AttrNumber index = writer->table->sys[SCD2_INDEX];

	stamp_new_version(writer, row, start,
					  index ? DatumGetInt64(row->tts_values[index - 1]) + 1 :
							  0);
}

/*
 * Stamp a row that is not a plain successor of the live row it replaces.  If
 * it undoes what this transaction did to its key, it resumes the old version.
 */
static void
stamp_or_resume(Scd2Writer *writer, TupleTableSlot *row, Scd2Boundary start,
				int64 index)
{
	Scd2Closed previous;

	if (writer->journal->closed_any &&
		scd2_find_closed(writer, row, DT_NOEND, &previous) &&
		scd2_succession(writer, &previous, start) == SCD2_FOLLOWS_ON)
	{
		if (scd2_can_resume(writer, &previous, row))
		{
			scd2_stamp_resumed(writer, row, &previous);
			return;
		}

		/* Leave no gap for this transaction to see, if the instant moved. */
		if (start.origin == SCD2_AT_INSTANT &&
			previous.end.origin == start.origin)
			start = previous.end;
	}
	stamp_new_version(writer, row, start, index);
}

/* Return a random UUID, as text, to identify a row of a keyless table. */
static Datum
new_row_id(void)
{
	Datum uuid = OidFunctionCall0(F_GEN_RANDOM_UUID);

	return CStringGetTextDatum(
		DatumGetCString(DirectFunctionCall1(uuid_out, uuid)));
}

void
scd2_stamp_insert(Scd2Writer *writer, TupleTableSlot *row)
{
	const Scd2Table *table = writer->table;

	if (table->sys[SCD2_ID])
		scd2_assign(row, table->sys[SCD2_ID], new_row_id());
	stamp_or_resume(writer, row, scd2_time_of_change(table, row), 1);
}

/*
 * Put the old synced time back if the update changes no column, so that
 * triggers find OLD and NEW alike.  That cannot be done if it would give the
 * row an origin.
 */
static void
keep_synced(Scd2Writer *writer, TupleTableSlot *row, TupleTableSlot *old,
			Scd2Boundary start)
{
	TupleDesc desc = writer->table->desc;
	int synced = writer->table->sys[SCD2_SYNCED] - 1;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		if (i != synced && !attr->attisdropped && !attr->attgenerated &&
			!scd2_same_image(attr, old->tts_values[i], old->tts_isnull[i],
							 row->tts_values[i], row->tts_isnull[i]))
			return;
	}
	if (!old->tts_isnull[synced] &&
		scd2_apparent_origin(writer->journal,
							 DatumGetTimestampTz(old->tts_values[synced])) ==
			start.origin)
		row->tts_values[synced] = old->tts_values[synced];
}

/*
 * Stamp an updated row.  It stays the same version if no tracked column
 * changes, amends one that this transaction opened at the same time, and
 * otherwise starts a new one.
 */
void
scd2_stamp_update(Scd2Writer *writer, TupleTableSlot *old, TupleTableSlot *row)
{
	Scd2Table *table = writer->table;
	Scd2Boundary start = scd2_start_of(writer, old);
	AttrNumber index_column = table->sys[SCD2_INDEX];
	int64 index = index_column ?
					  DatumGetInt64(old->tts_values[index_column - 1]) :
					  0;
	Scd2Boundary change;
	bool same_key;

	scd2_copy_value(row, old, table->sys[SCD2_ID]);
	same_key = scd2_same_key(table, old, row);
	if (same_key && scd2_same_version(table, old, row))
	{
		stamp_same_version(writer, row, old, start);
		keep_synced(writer, row, old, start);
		return;
	}

	change = scd2_time_of_change(table, row);
	if (scd2_opened_at(writer, start, change))
	{
		/* A boundary that was once supplied stays where it is. */
		if (same_key && change.origin == SCD2_AT_INSTANT)
			change = start;
		stamp_or_resume(writer, row, change, index);
		return;
	}

	change = scd2_pass_boundary(table, old, change,
								scd2_effective(table, start));
	if (same_key)
		stamp_new_version(writer, row, change, index + 1);
	else
		stamp_or_resume(writer, row, scd2_time_of_change(table, row), index);
}
