/*
 * operation.h
 *		The column by which a source says that a row stands for a delete.
 */
#ifndef SCD2_LOAD_BACKFILL_OPERATION_H
#define SCD2_LOAD_BACKFILL_OPERATION_H

#include "executor/tuptable.h"
#include "load/source.h"

typedef enum Scd2Operation
{
	SCD2_OP_UNKNOWN,
	SCD2_OP_VALUES, /* an insert or an update */
	SCD2_OP_DELETE,
	SCD2_OP_DELETE_THEN, /* the column holds the time of the delete */
	SCD2_OP_TRUNCATE,
	SCD2_OP_BEFORE_IMAGE,
} Scd2Operation;

/*
 * SQL for the text of an operation column of the source's row "s".  It is NULL
 * only where the column should hold a word and does not.
 */
extern char *scd2_operation_sql(Scd2Source *source, AttrNumber attnum);

/* What that text means, in a row that has a key or has none. */
extern Scd2Operation scd2_parse_operation(const char *text, bool has_key);

/*
 * For a load that was given no such column.  The suspects are the columns that
 * it would leave out and whose names say that they mark deleted rows; for a
 * feed, also those named as operations are.  The query selects their SQL, from
 * "first" on.  The last function returns the name of one that makes a row
 * anything but an insert or an update, or NULL.
 */
extern List *scd2_suspect_columns(const Scd2Source *source, bool feed);
extern List *scd2_suspects_sql(const Scd2Source *source, const List *suspects);
extern char *scd2_marking_suspect(const Scd2Source *source,
								  const List *suspects, TupleTableSlot *row,
								  AttrNumber first);

#endif /* SCD2_LOAD_BACKFILL_OPERATION_H */
