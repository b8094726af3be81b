/*
 * sql.h
 *		Running generated SQL.
 *
 * No call needs a connection to SPI or leaves one open.  Results are allocated
 * in the caller's memory context.
 */
#ifndef SCD2_UTIL_SQL_H
#define SCD2_UTIL_SQL_H

#include "executor/tuptable.h"
#include "fmgr.h"
#include "util/role.h"
#include "util/sqltext.h"
#include "utils/tuplestore.h"

/*
 * Run one statement as the current role, under SCD2_LATEST_SNAPSHOT.  They
 * return the row count; the first column as a list of C strings, NULLs left
 * out; and the first of those strings, or NULL.
 */
extern uint64 scd2_sql(const char *fmt, ...) pg_attribute_printf(1, 2);
extern List *scd2_sql_list(const char *fmt, ...) pg_attribute_printf(1, 2);
extern char *scd2_sql_text(const char *fmt, ...) pg_attribute_printf(1, 2);

/* Run one DDL command as the current role, unseen by event triggers. */
#define scd2_utility(...) scd2_run_utility(psprintf(__VA_ARGS__))
extern void scd2_run_utility(const char *sql);

/* What a statement sees. */
typedef enum Scd2Snapshot
{
	/* What the calling statement sees, as in a STABLE function.  No writes. */
	SCD2_CALLERS_SNAPSHOT,

	/* What the transaction's next statement would, as in a VOLATILE one. */
	SCD2_NEXT_SNAPSHOT,

	/*
	 * All that has committed, at every isolation level: for work done under a
	 * lock.  The whole result is held in memory, unless a cursor reads it.
	 */
	SCD2_LATEST_SNAPSHOT,
} Scd2Snapshot;

/* How to run statements.  Zeroes mean a read-only query as the current role. */
typedef struct Scd2SqlOptions
{
	Scd2Snapshot snapshot;
	Oid role; /* if valid, run inside scd2_enter_role() */
	bool no_jit;
	bool travels;	/* read as a user's query would under scd2_travel() */
	List *params;	/* see scd2_add_param() */
	List *tables;	/* see scd2_add_table() */
	int table_rows; /* if set, the size that the planner is told each has */
} Scd2SqlOptions;

/* Add the next parameter, and return its name: "$1", then "$2". */
extern char *scd2_add_param(Scd2SqlOptions *options, Oid type, Datum value,
							bool isnull);

/* Let statements read a tuplestore as a table, with the rows it has by then. */
extern void scd2_add_table(Scd2SqlOptions *options, const char *name,
						   Tuplestorestate *rows, TupleDesc desc);

/* Gets a deformed row.  What it allocates is freed before the next. */
typedef void (*Scd2RowCallback)(TupleTableSlot *row, void *arg);

/*
 * Run one statement and return its row count.  Its rows are discarded, handed
 * to a callback, or appended to a tuplestore.
 */
extern uint64 scd2_execute(const Scd2SqlOptions *options, const char *sql);
extern uint64 scd2_execute_each(const Scd2SqlOptions *options, const char *sql,
								Scd2RowCallback callback, void *arg);
extern uint64 scd2_execute_into(const Scd2SqlOptions *options, const char *sql,
								Tuplestorestate *rows);

/* Return a statement's rows, each an array of C strings with NULL for NULL. */
extern List *scd2_execute_rows(const Scd2SqlOptions *options, const char *sql);

/* Return the timestamptz that a query gives, or "none" for NULL or no row. */
extern TimestampTz scd2_execute_time(const Scd2SqlOptions *options,
									 const char *sql, TimestampTz none);

/* Append a read-only query's rows to the result of InitMaterializedSRF(). */
extern void scd2_return_rows(FunctionCallInfo fcinfo, const char *sql);

/* A row's values as C strings, with NULL for NULL. */
extern char **scd2_row_strings(TupleTableSlot *row);

/*
 * Read a query a row at a time.  Of the options, only the snapshot and the
 * parameters are allowed.  A row is deformed, and lasts until the next call.
 * After the last row scd2_sql_next() returns NULL, and goes on doing so.  Close
 * every cursor, in the transaction that opened it.
 */
typedef struct Scd2SqlCursor Scd2SqlCursor;

extern Scd2SqlCursor *scd2_sql_open(const Scd2SqlOptions *options,
									const char *sql);
extern TupleTableSlot *scd2_sql_next(Scd2SqlCursor *cursor);
extern void scd2_sql_close(Scd2SqlCursor *cursor);

/*
 * For a procedure that commits as it goes.  Between the first and the last
 * there is an active snapshot, and the memory context survives each commit.
 */
extern void scd2_procedure_begin(void);
extern void scd2_procedure_commit(void);
extern void scd2_procedure_end(void);

/*
 * Is one of scd2's own statements being planned or run?  This includes the
 * statements of any function or trigger that it calls, unless a hook clears the
 * flag around those.  An error needs no cleanup from such a hook.
 */
extern bool scd2_in_own_sql(void);
extern void scd2_set_in_own_sql(bool own);

/* Call a function, during which scd2_in_own_sql() is true. */
extern void scd2_run_as_own(void (*function)(void *), void *arg);

#endif /* SCD2_UTIL_SQL_H */
