/*
 * restamp.c
 *		Putting a transaction's versions in their final form, before it commits.
 *
 * Nearly always there is nothing to do.  If the instant moved, rows stamped
 * before the move are restamped.  If record.c asked for a join, each of
 * the transaction's versions is also joined up with the one before it.
 *
 * This runs after the last deferred trigger, which is what makes it safe to
 * replace live rows behind their backs.  It changes only rows that no other
 * transaction can see yet, so it cannot wait or deadlock.  It acts as each
 * heap's owner, since index expressions may be evaluated.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "compat.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "table/row.h"
#include "util/sql.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "write/state.h"
#include "write/visit.h"
#include "write/write.h"
#include "write/writer.h"

typedef enum Occasion
{
	AT_COMMIT,
	MIDWAY,	 /* triggers may still be queued */
	LEAVING, /* the live rows are about to lose their system columns */
} Occasion;

typedef struct Restamping
{
	Scd2Writer *writer;
	Occasion occasion;
	TimestampTz instant; /* the final one */
	bool join;			 /* or only restamp */
	bool changed;		 /* did joining change the archive? */
	Relation live;
	List *live_indexes;
	bool replaceable; /* is no trigger queued for the live heap? */
} Restamping;

/* Remove a key's closed versions that start at or before a time. */
static void
remove_earlier_versions(Scd2Writer *writer, TupleTableSlot *key,
						TimestampTz latest_start)
{
	Scd2Closed closed;

	while (scd2_find_closed(writer, key, latest_start, &closed))
	{
		scd2_remove_closed(writer, &closed);
		if (TIMESTAMP_IS_NOBEGIN(closed.start))
			break;
		latest_start = closed.start - 1;
	}
}

/* Return the end of a version that we closed, given its successor's start. */
static Scd2Boundary
final_end(const Restamping *work, const Scd2Closed *previous, Scd2Boundary next)
{
	TimestampTz end = previous->end.time;

	if (previous->end.origin == SCD2_AT_INSTANT)
	{
		if (next.origin == SCD2_AT_INSTANT || work->writer->table->updated_at)
			return next;
		end = Min(Max(end, work->instant), next.time);
	}
	else if (work->writer->table->updated_at)
		end = Min(end, next.time);
	return (Scd2Boundary){end, SCD2_AT_SUPPLIED};
}

/*
 * Join a version to its predecessor, if this transaction closed that.  Returns
 * true, having removed the predecessor, if the two are one version.
 */
static bool
join_versions(Restamping *work, const Scd2Closed *previous, TupleTableSlot *row,
			  Scd2Boundary start)
{
	Scd2Writer *writer = work->writer;
	Scd2Boundary end;

	if (previous->end.origin == SCD2_CARRIED)
		return false;

	end = final_end(work, previous, start);
	if (end.time == start.time && scd2_can_resume(writer, previous, row))
	{
		scd2_remove_closed(writer, previous);
		work->changed = true;
		return true;
	}
	if (end.time > start.time || end.time <= previous->start)
		scd2_too_early(writer->table, row, start.time,
					   Max(end.time, previous->start));
	work->changed |= scd2_set_end(writer, previous, end,
								  end.time != start.time);
	return false;
}

/* Join a version that this transaction closed to the one before it. */
static void
join_closed_row(TupleTableSlot *stored, void *arg)
{
	Restamping *work = arg;
	const Scd2Table *table = work->writer->table;
	Scd2Closed closed;
	Scd2Closed previous;
	TupleTableSlot *row;

	scd2_read_closed(work->writer, stored, &closed);
	if (closed.end.origin == SCD2_CARRIED || TIMESTAMP_IS_NOBEGIN(closed.start))
		return;
	if (table->settings.soft_delete)
		remove_earlier_versions(work->writer, closed.row, closed.start - 1);
	if (!scd2_find_closed(work->writer, closed.row, closed.start - 1,
						  &previous) ||
		!join_versions(work, &previous, closed.row,
					   (Scd2Boundary){closed.start, SCD2_AT_SUPPLIED}))
		return;

	row = scd2_copy_row(table->archive_desc, closed.stored);
	foreach_sys_column(column, SCD2_SYS_OF_START)
		scd2_copy_value(row, previous.stored, scd2_archive_sys(table, column));
	scd2_replace_closed(work->writer, &closed, row);
}

/* Move an end that was stamped at the instant to the final instant. */
static void
restamp_closed_row(TupleTableSlot *stored, void *arg)
{
	Restamping *work = arg;
	Scd2Closed closed;

	scd2_read_closed(work->writer, stored, &closed);
	if (closed.end.origin == SCD2_AT_INSTANT && closed.end.time < work->instant)
		scd2_set_end(work->writer, &closed,
					 (Scd2Boundary){work->instant, SCD2_AT_INSTANT},
					 scd2_was_deleted(work->writer, &closed));
}

/*
 * Join an active row to its key's last closed version, which is left in
 * *previous.  Return true if the row resumes that version; otherwise *start is
 * its final start.
 */
static bool
join_live_row(Restamping *work, TupleTableSlot *stored, Scd2Boundary *start,
			  Scd2Closed *previous)
{
	Scd2Writer *writer = work->writer;
	bool found = scd2_find_closed(writer, stored, DT_NOEND, previous);
	bool resumes;

	/* What it resumed may be a version that this transaction opened. */
	if (found && start->origin == SCD2_RESUMED &&
		previous->start == start->time)
	{
		scd2_remove_closed(writer, previous);
		found = scd2_find_closed(writer, stored, DT_NOEND, previous);
	}
	if (!found)
		return false;

	/* A start that meets a supplied end stays with it. */
	if (start->origin == SCD2_RESUMED ||
		(previous->end.origin == SCD2_AT_SUPPLIED &&
		 previous->end.time == scd2_start_of(writer, stored).time))
		*start = (Scd2Boundary){scd2_start_of(writer, stored).time,
								SCD2_AT_SUPPLIED};
	else if (start->origin == SCD2_AT_INSTANT &&
			 previous->end.time > work->instant)
		*start = scd2_start_after(writer, stored, *start, previous);
	resumes = join_versions(work, previous, stored, *start);
	if (writer->table->settings.soft_delete)
		remove_earlier_versions(writer, stored, DT_NOEND);
	return resumes;
}

/*
 * Raise an error if triggers are queued for the live heap.  A foreign key check
 * would skip a row that had been replaced.
 */
static void
require_replaceable(Restamping *work)
{
	if (!work->replaceable &&
		AfterTriggerPendingOnRel(RelationGetRelid(work->live)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot edit the history of table \"%s\" because it has "
					   "pending trigger events",
					   work->writer->table->name),
				errhint("Commit the earlier changes, or run SET CONSTRAINTS "
						"ALL IMMEDIATE first."));
	work->replaceable = true;
}

/* Give an active row that this transaction stamped its final start. */
static void
restamp_live_row(TupleTableSlot *stored, void *arg)
{
	Restamping *work = arg;
	Scd2Boundary stamped = scd2_start_of(work->writer, stored);
	Scd2Boundary start = stamped;
	Scd2Closed previous;
	TupleTableSlot *row;
	bool resumes;

	if (start.origin == SCD2_CARRIED)
		return;
	start = scd2_effective(work->writer->table, start);
	resumes = work->join && join_live_row(work, stored, &start, &previous);
	if (!resumes && start.time == stamped.time)
		return;

	require_replaceable(work);
	row = scd2_copy_row(work->writer->table->desc, stored);
	if (resumes)
		scd2_stamp_resumed(work->writer, row, &previous);
	else
		scd2_stamp_start(work->writer, row, start);

	/*
	 * An update could conflict with a serializable reader of the same heap or
	 * index page, where the user's own write did not.
	 */
	if (work->occasion == AT_COMMIT && IsolationIsSerializable() &&
		scd2_patch_row(work->live, work->live_indexes, stored, row))
		return;
	scd2_replace_active(work->writer, work->live, work->live_indexes, stored,
						row);
}

/*
 * Lock a relation for writing without waiting, and return whether that worked.
 *
 * If it does not, we no longer hold the lock, so whatever we wrote there was
 * rolled back.  TRUNCATE and DDL hold only the strongest lock, and before
 * PostgreSQL 17 a request for another is refused if anybody is waiting.
 */
static bool
lock_at_once(Oid relid)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	return LockHeldByMe(&tag, AccessExclusiveLock, false) ||
		   ConditionalLockRelationOid(relid, RowExclusiveLock);
}

/* Is the relation still part of the journal's table?  If so it is locked. */
static bool
still_written(const Scd2Journal *journal, Oid heap)
{
	Scd2Table *table;

	if (!lock_at_once(heap) ||
		!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(heap)))
		return false;
	table = scd2_table_lookup(heap);
	return table != NULL && table->link.trigger == journal->link.trigger;
}

/* Restamp this transaction's rows in one live heap, as its owner. */
static void
restamp_live_heap(Restamping *work, Oid heap)
{
	work->live = table_open(heap, NoLock);
	if (work->live->rd_rel->relkind == RELKIND_RELATION)
	{
		Scd2SavedRole saved;

		/* A partition's owner, who wrote its indexes, may be somebody else. */
		scd2_enter_role(work->live->rd_rel->relowner, &saved);
		work->writer = scd2_writer(work->live);
		work->live_indexes = scd2_describe_indexes(work->live);
		work->replaceable = work->occasion == AT_COMMIT;
		scd2_visit_own_rows(work->live, work->writer->live_pages,
							restamp_live_row, work);
		scd2_leave_role(&saved);
	}
	table_close(work->live, NoLock);
}

/*
 * Put one table's versions in their final form: join the closed ones, then join
 * and restamp the active ones, then restamp the closed ones.
 */
static void
restamp_table(Scd2Writer *writer, Occasion occasion)
{
	Scd2Journal *journal = writer->journal;
	Relation archive = table_open(journal->link.archive, NoLock);
	Restamping work = {.writer = writer,
					   .occasion = occasion,
					   .instant = scd2_instant(writer->table)};
	bool moved = journal->first_instant < work.instant;
	ListCell *cell;

	/* A supplied time may rest on a boundary that is about to move. */
	work.join = journal->needs_join || (moved && journal->used_supplied);

	/* Joining moves rows, perhaps to a page already visited. */
	for (work.changed = work.join; work.changed;)
	{
		work.changed = false;
		scd2_visit_own_rows(archive, writer->archive_pages, join_closed_row,
							&work);
	}

	foreach(cell, journal->pages)
	{
		Oid heap = ((Scd2Pages *) lfirst(cell))->heap;

		if (occasion != LEAVING && (moved || work.join) &&
			still_written(journal, heap))
			restamp_live_heap(&work, heap);
	}

	work.writer = writer;
	if (moved)
		scd2_visit_own_rows(archive, writer->archive_pages, restamp_closed_row,
							&work);
	table_close(archive, NoLock);
}

/* The same, as the owner, for the table that this relation belongs to. */
static void
restamp_as_owner(Oid relid, Occasion occasion)
{
	Relation live = table_open(relid, AccessShareLock);
	Scd2Writer *writer = scd2_writer(live);
	Scd2SavedRole saved;

	scd2_enter_role(writer->table->owner, &saved);
	PushActiveSnapshot(GetTransactionSnapshot());
	restamp_table(writer, occasion);
	PopActiveSnapshot();
	scd2_leave_role(&saved);
	table_close(live, NoLock);
	CommandCounterIncrement();
}

void
scd2_restamp_archive(const Scd2Table *table)
{
	restamp_as_owner(table->link.live, LEAVING);
}

/* Might anything that is in this journal have to change before commit? */
static bool
needs_restamping(const Scd2Journal *journal)
{
	const Scd2State *state = scd2_state();

	return journal->needs_join || journal->first_instant < state->instant ||
		   state->scoped != NIL;
}

/*
 * Return a relation through which to reach the journal's table, or InvalidOid
 * if nothing is left to restamp.  A partition is preferred to its parent: a
 * direct write does not lock the parent, and DDL that has may be waiting for
 * this transaction.
 */
static Oid
relation_to_restamp(const Scd2Journal *journal)
{
	ListCell *cell;

	if (!lock_at_once(journal->link.archive))
		return InvalidOid;
	foreach(cell, journal->pages)
	{
		Oid heap = ((Scd2Pages *) lfirst(cell))->heap;

		if (still_written(journal, heap))
			return heap;
	}

	/*
	 * Each partition that was written has since been detached or dropped.  That
	 * locked its parent, which need not be the root.
	 */
	foreach(cell, journal->parents)
	{
		if (still_written(journal, lfirst_oid(cell)))
			return lfirst_oid(cell);
	}
	return still_written(journal, journal->link.live) ? journal->link.live :
														InvalidOid;
}

bool
scd2_has_queued_triggers(const Scd2Table *table)
{
	List *heaps = scd2_live_heaps(table->link.live, NoLock);
	ListCell *cell;

	foreach(cell, heaps)
		if (AfterTriggerPendingOnRel(lfirst_oid(cell)))
			return true;
	return false;
}

void
scd2_restamp_early(const Scd2Table *table)
{
	Scd2Journal *journal = scd2_journal(table, false);

	if (journal != NULL && needs_restamping(journal))
		restamp_as_owner(table->link.live, MIDWAY);
}

/* Restamp every table that needs it, as the transaction commits or prepares. */
void
scd2_restamp_all(void)
{
	ListCell *cell;

	foreach(cell, scd2_journals)
	{
		Scd2Journal *journal = lfirst(cell);
		Oid relid = needs_restamping(journal) ? relation_to_restamp(journal) :
												InvalidOid;

		if (OidIsValid(relid))
			restamp_as_owner(relid, AT_COMMIT);
	}
}
