/*
 * record.c
 *		Bringing the archive up to date, after a row is written.
 *
 * Events do not always arrive in the order they happened: a user's trigger can
 * change a row again, and have that recorded, while the first event is still
 * queued.  So each event is judged by the origins in its own two rows, and
 * never archives less than it must.  Where an event can tell that it came
 * late, it leaves the joining up of the key's versions to restamp.c.
 *
 * The live row is never changed here.  A foreign key check that is still
 * queued for it would take the change to be somebody else's to check.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "table/row.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/limits.h"
#include "write/writer.h"

/* Raise the error for a row whose system columns do not fit what was done. */
static void
not_stamped(const Scd2Writer *writer)
{
	ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("a row of table \"%s\" was changed after it was stamped",
				   writer->table->name),
			errdetail("A BEFORE trigger runs later than scd2's own."),
			errhint("Run scd2_repair() on the table, or give that trigger a "
					"name that sorts earlier."));
}

/* Find the closed version of a key that has exactly this start. */
static bool
find_version(Scd2Writer *writer, TupleTableSlot *key, TimestampTz start,
			 Scd2Closed *closed)
{
	return scd2_find_closed(writer, key, start, closed) &&
		   closed->start == start;
}

/*
 * Deal with the delete of a version that was opened at the same time, and so
 * was never true: the version that it replaced now ends in a delete.
 */
static void
cancel_version(Scd2Writer *writer, TupleTableSlot *old, Scd2Boundary start)
{
	Scd2Closed previous;

	if (writer->table->sys[SCD2_DELETED] && writer->journal->closed_any &&
		scd2_find_closed(writer, old, DT_NOEND, &previous) &&
		scd2_succession(writer, &previous, start) == SCD2_FOLLOWS_ON)
		scd2_set_end(writer, &previous, previous.end, true);
}

/*
 * End the version in a live row.  It goes into the archive, unless this
 * transaction opened it at that same time.
 */
void
scd2_close_version(Scd2Writer *writer, TupleTableSlot *old, Scd2Boundary end,
				   bool deleted)
{
	Scd2Boundary start = scd2_start_of(writer, old);
	Scd2Closed copy;

	if (scd2_opened_at(writer, start, end))
	{
		if (deleted)
			cancel_version(writer, old, start);
		return;
	}

	start = scd2_effective(writer->table, start);

	/* Until commit, such a row does not show that it starts in the future. */
	if (start.origin == SCD2_AT_INSTANT && writer->journal->passed_postdated &&
		scd2_find_closed(writer, old, DT_NOEND, &copy))
		start = scd2_start_after(writer, old, start, &copy);
	end = scd2_pass_boundary(writer->table, old, end, start);

	/* The event that resumed this version may not have arrived yet. */
	if (start.origin == SCD2_RESUMED &&
		find_version(writer, old, start.time, &copy))
	{
		if (copy.end.time > end.time && copy.end.origin == end.origin)
			return;
		scd2_remove_closed(writer, &copy);
	}
	scd2_archive_row(writer, old, start.time, end, deleted);
}

/*
 * Close the version of a key that was deleted or changed.  If a later command
 * has brought the key back already, its versions are joined at commit.
 */
static void
close_key(Scd2Writer *writer, TupleTableSlot *old, Scd2Boundary end)
{
	Scd2Journal *journal = writer->journal;

	if (journal->last_open != InvalidCommandId &&
		journal->last_open >= scd2_removed_in(old))
		journal->needs_join = true;
	scd2_close_version(writer, old, end, true);
}

/* Remove the archive's copy of a version that is active again. */
static void
resume_version(Scd2Writer *writer, Relation live, TupleTableSlot *row,
			   Scd2Boundary start)
{
	Scd2Closed copy;

	if (!scd2_is_current(live, row))
		writer->journal->needs_join = true;
	else if (find_version(writer, row, start.time, &copy))
		scd2_remove_closed(writer, &copy);
}

/*
 * Make the version that this transaction closed by a delete meet the row that
 * has brought its key back.  If they are alike, they become one at commit.
 */
static void
follow_on(Scd2Writer *writer, const Scd2Closed *previous, TupleTableSlot *row,
		  Scd2Boundary start)
{
	if (scd2_can_resume(writer, previous, row))
		writer->journal->needs_join = true;
	else if (start.origin == SCD2_AT_INSTANT)
		scd2_set_end(writer, previous, previous->end, false);
	else
		scd2_set_end(writer, previous,
					 scd2_pass_boundary(writer->table, row, start,
										(Scd2Boundary){previous->start}),
					 false);
}

/*
 * See that a row which brings a key in starts after the key's last version.
 *
 * The unique index has by now waited for whoever was deleting this key, so that
 * version is there to be found.
 */
static void
open_key(Scd2Writer *writer, Relation live, TupleTableSlot *row,
		 Scd2Boundary start)
{
	bool current = scd2_is_current(live, row);
	Scd2Succession succession;
	Scd2Closed previous;
	bool found = scd2_find_closed(writer, row, DT_NOEND, &previous);

	/* Later events may have archived this very row, and its successors. */
	while (!current && found && previous.end.origin != SCD2_CARRIED)
	{
		writer->journal->needs_join = true;
		found = !TIMESTAMP_IS_NOBEGIN(previous.start) &&
				scd2_find_closed(writer, row, previous.start - 1, &previous);
	}
	if (!found)
		return;

	succession = scd2_succession(writer, &previous, start);
	if (succession == SCD2_FOLLOWS_ON)
		follow_on(writer, &previous, row, start);
	else if (succession == SCD2_TOO_EARLY && start.origin != SCD2_AT_INSTANT)
		scd2_too_early(writer->table, row, start.time,
					   scd2_effective(writer->table, previous.end).time);

	/*
	 * This may move the instant.  If only this row must move, it does at
	 * commit.
	 */
	if (start.origin == SCD2_AT_INSTANT && !start.postdated)
	{
		start = scd2_start_after(writer, row, start, &previous);
		if (start.postdated)
		{
			scd2_warn_of_future(writer->journal, start.time);
			writer->journal->needs_join = true;
			writer->journal->passed_postdated = true;
		}
	}

	/* The deleted row goes at commit, if the key is still here by then. */
	if (writer->table->settings.soft_delete)
		writer->journal->needs_join = true;
}

/*
 * Check that a newly written row fits, enter it in the journal, and return its
 * start.
 */
Scd2Boundary
scd2_note_row(Scd2Writer *writer, TupleTableSlot *row)
{
	Scd2Boundary start;

	scd2_check_fits(writer->table, row);
	scd2_note_command(writer->journal, scd2_written_in(row));
	start = scd2_start_of(writer, row);
	if (start.origin != SCD2_CARRIED)
		scd2_note_page(writer->live_pages,
					   ItemPointerGetBlockNumber(&row->tts_tid));
	return start;
}

void
scd2_record_insert(Scd2Writer *writer, Relation live, TupleTableSlot *row)
{
	Scd2Journal *journal = writer->journal;
	Scd2Boundary start = scd2_note_row(writer, row);
	CommandId command = scd2_written_in(row);

	if (start.origin == SCD2_CARRIED)
		not_stamped(writer);
	if (journal->last_open == InvalidCommandId || journal->last_open < command)
		journal->last_open = command;

	if (start.origin == SCD2_RESUMED)
		resume_version(writer, live, row, start);
	else if (scd2_may_have_history(writer, row))
		open_key(writer, live, row, start);
}

void
scd2_record_delete(Scd2Writer *writer, TupleTableSlot *old)
{
	close_key(writer, old, scd2_time_of_change(writer->table, NULL));
}

/*
 * Record an update.  The stamp has left its decision in the new row's origin: a
 * new version, the same one, or an earlier one resumed.
 */
void
scd2_record_update(Scd2Writer *writer, Relation live, TupleTableSlot *old,
				   TupleTableSlot *row)
{
	Scd2Table *table = writer->table;
	Scd2Boundary old_start;
	Scd2Boundary start;

	if (!scd2_same_key(table, old, row))
	{
		close_key(writer, old, scd2_time_of_change(table, row));
		scd2_record_insert(writer, live, row);
		return;
	}

	old_start = scd2_start_of(writer, old);
	start = scd2_note_row(writer, row);
	if (start.origin == SCD2_AT_INSTANT || start.origin == SCD2_AT_SUPPLIED)
	{
		bool current;

		if (scd2_opened_at(writer, old_start, start))
			return;

		/* If the row is gone, restamp.c will find no successor to say so. */
		current = scd2_is_current(live, row);
		writer->journal->needs_join |= !current;
		scd2_close_version(writer, old, start, !current);
		return;
	}

	/* The stamp says that there is no new version.  Do not take its word. */
	if (start.time == old_start.time && start.origin == old_start.origin ?
			!scd2_same_version(table, old, row) :
			start.origin == SCD2_CARRIED)
		not_stamped(writer);
	if (start.origin == SCD2_RESUMED)
		resume_version(writer, live, row, start);
}
