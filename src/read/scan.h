/*
 * scan.h
 *		What all readers share: finding the table, and reading its versions.
 *
 * A set of columns is a Bitmapset of the table's attribute numbers.  In SQL, a
 * version is called "v".
 */
#ifndef SCD2_READ_SCAN_H
#define SCD2_READ_SCAN_H

#include "nodes/execnodes.h"
#include "table/table.h"
#include "util/sql.h"

/* No version starts later, and every active one is true at it. */
#define SCD2_LAST_INSTANT (SCD2_OPEN_END - 1)

/*
 * The row type in which a typed reader returns a table's versions: the table's
 * own or, if the table is a destination, perhaps its source's.
 */
typedef struct Scd2RowType
{
	Scd2Table *table;
	TupleDesc desc;
	AttrNumber *attnums; /* the table's column for each field, or 0 */
	Bitmapset *columns;	 /* the same as a set */
	Datum *values;		 /* room for one row */
	bool *nulls;
} Scd2RowType;

/* Lock and return the table that an argument NULL::t, or a name, stands for. */
extern Scd2RowType *scd2_typed_table_arg(FunctionCallInfo fcinfo, int argno);
extern Scd2RowType *scd2_open_row_type(Oid type);
extern Scd2Table *scd2_named_table_arg(FunctionCallInfo fcinfo);

/* Like scd2_table_open() with AccessShareLock, but NULL in place of errors. */
extern Scd2Table *scd2_try_table(Oid relid);

/* Match a row type to a table that is open already. */
extern Scd2RowType *scd2_row_type(Scd2Table *table, Oid type);

/* Return a row of the table's shape as a value of the type. */
extern Datum scd2_row_value(Scd2RowType *type, const TupleTableSlot *row);

/* Set up a reader's result, a tuplestore.  Lock the table first. */
extern ReturnSetInfo *scd2_begin_result(FunctionCallInfo fcinfo);
extern void scd2_put_row(ReturnSetInfo *result, Datum *values, bool *nulls);

extern Bitmapset *scd2_column_set(const Scd2Table *table, const List *names);
extern List *scd2_column_names(const Scd2Table *table,
							   const Bitmapset *columns);

/* These columns, and the key, the start and the end. */
extern Bitmapset *scd2_with_window(const Scd2Table *table,
								   const Bitmapset *columns);

/*
 * May the current role read these columns?  The error lists those it may not.
 */
extern bool scd2_may_read_columns(const Scd2Table *table,
								  const Bitmapset *columns);
extern void scd2_require_columns(const Scd2Table *table,
								 const Bitmapset *columns);

/* A FROM item that has these columns of every version. */
extern char *scd2_versions_sql(const Scd2Table *table,
							   const Bitmapset *columns);

/*
 * SELECT ... FROM ... v, to which WHERE may be added: all versions, or the
 * active ones.  The result has a column for each field of the type, which is a
 * NULL of type int4 unless it is one of "columns".
 */
extern char *scd2_select_versions(const Scd2RowType *type,
								  const Bitmapset *columns);
extern char *scd2_select_active(const Scd2RowType *type,
								const Bitmapset *columns);

/* A comparison of v's start or end with an SQL expression. */
extern char *scd2_time_test(const Scd2Table *table, Scd2SysColumn column,
							const char *op, const char *time);

/* Options for a query that has these times as $1 and $2. */
extern Scd2SqlOptions scd2_two_times(TimestampTz first, TimestampTz second);

#endif /* SCD2_READ_SCAN_H */
