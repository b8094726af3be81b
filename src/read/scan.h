/*
 * scan.h
 *		What all readers share: finding the table, and reading its versions.
 *
 * A set of columns is a Bitmapset of attribute numbers.
 */
#ifndef SCD2_READ_SCAN_H
#define SCD2_READ_SCAN_H

#include "executor/tuptable.h"
#include "nodes/bitmapset.h"
#include "plan/support.h"
#include "table/table.h"
#include "util/sql.h"

/* No version starts later, and every active one is true at it. */
#define SCD2_LAST_INSTANT (SCD2_OPEN_END - 1)

/* The table that a reader's first argument stands for, locked. */
extern Scd2Table *scd2_typed_table_arg(FunctionCallInfo fcinfo);
extern Scd2Table *scd2_named_table_arg(FunctionCallInfo fcinfo);

/* Set up a reader's result, a tuplestore.  Lock the table first. */
extern struct ReturnSetInfo *scd2_begin_result(FunctionCallInfo fcinfo);

extern Bitmapset *scd2_every_column(const Scd2Table *table);
extern Bitmapset *scd2_column_set(const Scd2Table *table, const List *names);

/* The key, the start and the end. */
extern Bitmapset *scd2_window_columns(const Scd2Table *table);

/* Raises an error, which lists them, unless the role may read these. */
extern void scd2_require_columns(const Scd2Table *table,
								 const Bitmapset *columns);

/* A FROM item that has these columns of every version. */
extern char *scd2_versions_sql(const Scd2Table *table,
							   const Bitmapset *columns);

/*
 * SELECT ... FROM ... v, to which WHERE may be added: all versions, or the
 * active ones.  The result has the table's shape, with NULL for each column
 * that is not in the set.
 */
extern char *scd2_select_versions(const Scd2Table *table,
								  const Bitmapset *columns);
extern char *scd2_select_active(const Scd2Table *table,
								const Bitmapset *columns);

/* A comparison of v's start or end with an SQL expression. */
extern char *scd2_time_test(const Scd2Table *table, Scd2SysColumn column,
							const char *op, const char *time);

/*
 * Run a query with the times as $1 and $2, and pass on each row, deformed.
 * What the callback allocates is freed before the next row.
 */
extern void scd2_scan(const char *sql, const NullableDatum *times, int ntimes,
					  Scd2RowCallback callback, void *arg);

/* The same for a query that uses both times, neither of them NULL. */
extern void scd2_scan_period(const char *sql, TimestampTz first,
							 TimestampTz second, Scd2RowCallback callback,
							 void *arg);

/* The descriptor of the table's row type, and a row as a value of it. */
extern TupleDesc scd2_row_type(const Scd2Table *table);
extern Datum scd2_row_value(TupleDesc type, TupleTableSlot *row);

static inline TimestampTz
scd2_row_time(const Scd2Table *table, const TupleTableSlot *row,
			  Scd2SysColumn column)
{
	return DatumGetInt64(row->tts_values[table->sys[column] - 1]);
}

#endif /* SCD2_READ_SCAN_H */
