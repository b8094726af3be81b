/*
 * write.h
 *		What the write path offers to the layers above it.
 */
#ifndef SCD2_WRITE_H
#define SCD2_WRITE_H

#include "executor/tuptable.h"
#include "table/table.h"

extern void scd2_write_init(void);

/*
 * The time that a change to this table would get now, an updated_at column
 * aside: the supplied time if there is one, else the transaction's instant.
 */
extern TimestampTz scd2_current_time(Oid relid);

/* The same, once the instant has been moved past a boundary if need be. */
extern TimestampTz scd2_current_time_after(Oid relid, TimestampTz boundary);

/* Raises an error unless a version can start at this time. */
extern void scd2_check_time(TimestampTz time);

/* Raises an error unless the column's type can date a version. */
extern void scd2_require_time_column(Oid relid, const char *column);

/*
 * Until scd2_end_override(), or the end of the subtransaction if it fails,
 * date changes to this table by the named column where there is one and it
 * is not NULL, else at "at", else (-infinity) as scd2_current_time() says.
 * The table's own updated_at setting is set aside.  The caller has checked
 * that the current role may supply times.
 */
extern void scd2_begin_override(const Scd2Table *table, const char *column,
								TimestampTz at);
extern void scd2_end_override(void);

/*
 * Between these two calls, the caller's own SQL may edit history.  The
 * archive accepts DML.  With "live" set, DML on the live table also keeps the
 * system columns that it is given (all but the synced time) and records
 * nothing, so the caller answers for every window and must have locked other
 * writers out.  Statements run by users' triggers are not part of the edit.
 * An error ends the edit without help.
 */
extern void scd2_begin_edit(const Scd2Table *table, bool live);
extern void scd2_end_edit(void);

/*
 * Give the active row at this place the start, index and opener that "from",
 * which begins with the table's columns, has.  No trigger fires.  The caller
 * has locked other writers out, has seen that no trigger is queued, and is in
 * a short-lived memory context.
 */
extern void scd2_move_start(const Scd2Table *table, Oid heap, ItemPointer tid,
							TupleTableSlot *from);

/* Who is recorded as opening and closing versions now. */
extern const char *scd2_current_actor(void);

/*
 * Close or open the window of every row in one heap of a table, which the
 * caller has locked against writers.
 */
extern void scd2_close_all(Oid heap, bool deleted);
extern void scd2_open_all(Oid heap);

/*
 * Close the version of each row that "chosen" picks, and let the row go on as a
 * new one with the same values.  Return how many.  That happens now or, with
 * "early", a microsecond after the version's start.  The caller has locked the
 * heap against writers, and acts as its owner.
 */
extern int64 scd2_split_versions(Oid heap,
								 bool (*chosen)(TupleTableSlot *row, void *arg),
								 void *arg, bool early);

/* Call under AccessExclusiveLock before DDL that may rewrite either heap. */
extern void scd2_prepare_rewrite(const Scd2Table *table);

/*
 * Do now what COMMIT would do, so that the table's windows can be built on.
 * It is an error if an active row must change while triggers are queued.
 */
extern void scd2_restamp_early(const Scd2Table *table);

/* The same, for a table whose every version has been closed for good. */
extern void scd2_restamp_archive(const Scd2Table *table);

/*
 * Are AFTER triggers waiting for the table's rows?  A row must then not be
 * replaced beneath the executor: a foreign key's check would pass it over.
 */
extern bool scd2_has_queued_triggers(const Scd2Table *table);

#endif /* SCD2_WRITE_H */
