/*
 * audit.h
 *		One load: its claim on the target, its progress and its log entry.
 *
 * A load function goes like this:
 *
 *		load = scd2_load_begin("apply", relid);
 *		if (scd2_load_claim(load, wait))
 *			scd2_load_run(load, do_the_work, state, log_errors);
 *		scd2_load_finish(load);
 */
#ifndef SCD2_LOAD_AUDIT_H
#define SCD2_LOAD_AUDIT_H

#include "table/table.h"
#include "utils/jsonb.h"

/* Past this many warnings in a load, skipped rows are only counted. */
#define SCD2_MAX_WARNINGS 1000

typedef enum Scd2LoadStatus
{
	SCD2_LOAD_OK,
	SCD2_LOAD_RESCHEDULED,
	SCD2_LOAD_FAILED,
} Scd2LoadStatus;

typedef enum Scd2WarningKind
{
	SCD2_WARN_SKIPPED_ROW,
	SCD2_WARN_SCHEMA_CHANGE,
} Scd2WarningKind;

typedef struct Scd2LoadCounts
{
	int64 inserted;
	int64 updated;
	int64 deleted;
	int64 unchanged;
	int64 skipped;
} Scd2LoadCounts;

typedef struct Scd2Load
{
	/* The caller may set this before scd2_load_run(). */
	const char *time_zone; /* or NULL for the table's */

	/* The caller may set these before scd2_load_finish(). */
	Scd2LoadCounts counts; /* for the result */
	int64 rows;			   /* rows_updated_or_inserted */
	char *message;	/* or NULL; unless the load failed, free of row values */
	TimestampTz at; /* of an extract; else -infinity */
	bool partial;	/* the extract says nothing of the keys that it lacks */
	Jsonb *match;	/* the rows that the load is about, or NULL for all */
	const char *reason; /* or NULL */

	/* These are read-only outside audit.c. */
	Scd2LoadStatus status;
	const char *operation;
	Oid relid; /* InvalidOid while the target does not exist */
	Oid schema;
	char *name;
	TimestampTz start;
	TimestampTz reported; /* when progress was last shown */
	const char *phase;
	const char *zone_used; /* see scd2_load_note_time_zone() */
	List *warnings;
	int64 unlisted_warnings;
	MemoryContext context;
} Scd2Load;

extern void scd2_audit_init(void);

/*
 * Start a load of a table, which the current role must own; or of a name,
 * which it must own or be able to create.  The operation is a constant:
 * "sync", "apply", "erase" and so on.  A dry run may leave out the claim.  A
 * load of a source is a load of its destination.
 */
extern Scd2Load *scd2_load_begin(const char *operation, Oid relid);
extern Scd2Load *scd2_load_begin_by_name(const char *operation, Oid schema,
										 const char *name);

/*
 * Keep other loads off the target until the end of the transaction.  Call it
 * before locking the table itself.
 *
 * If another load holds the target, or has committed to it since this
 * transaction's snapshot was taken, the result is false and the status
 * Rescheduled.  With "wait" the result is always true: the first case waits,
 * and the second is a serialization failure.
 */
extern bool scd2_load_claim(Scd2Load *load, bool wait);

/*
 * Open a table that the current role must own, and lock it and its partitions
 * against all but plain readers.  Whoever has locked or written a row is waited
 * for now, before the load holds anything that they could need.
 */
extern Scd2Table *scd2_load_lock(Oid relid);

/*
 * Call work(arg), with TimeZone set to the load's time zone or the table's, if
 * there is one.  With log_errors, an error undoes the work, is repeated as a
 * WARNING, and makes the status Failed.  A cancel is never caught.
 */
extern void scd2_load_run(Scd2Load *load, void (*work)(void *arg), void *arg,
						  bool log_errors);

/*
 * Say that the work dates versions by times that may have no zone.  If that
 * leaves them to the session's zone, and the last load used another, warn.
 */
extern void scd2_load_note_time_zone(Scd2Load *load);

/*
 * Say what the load is doing, as a constant such as "inserting rows", and how
 * many rows it has done, or -1.  This is cheap enough for every batch; the
 * user hears of it once in scd2.progress_interval.
 */
extern void scd2_load_progress(Scd2Load *load, const char *phase, int64 rows);

/*
 * Add a row to scd2_audit_warning.  The message must hold no row values, since
 * only the key is searched when a person is erased.
 */
extern void scd2_load_warn(Scd2Load *load, Scd2WarningKind kind,
						   const char *message);

/*
 * The same for one skipped row.  The descriptor of its key must be blessed;
 * the key is NULL for a role that may not see it.
 */
extern void scd2_load_skip(Scd2Load *load, TupleDesc desc, Datum *key,
						   const char *message);

/* The same for all the rows whose key was erased, if there are any. */
extern void scd2_load_skip_erased(Scd2Load *load, int64 rows);

/* Take back the warnings so far, for work that starts again. */
extern void scd2_load_clear_warnings(Scd2Load *load);

/* Write the log entry.  A dry run leaves this out. */
extern void scd2_load_finish(Scd2Load *load);

extern const char *scd2_load_status_name(Scd2LoadStatus status);

#endif /* SCD2_LOAD_AUDIT_H */
