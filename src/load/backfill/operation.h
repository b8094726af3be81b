/*
 * operation.h
 *		The column by which a source says that a row stands for a delete.
 */
#ifndef SCD2_LOAD_BACKFILL_OPERATION_H
#define SCD2_LOAD_BACKFILL_OPERATION_H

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
 * A column that the table lacks, and whose name says that it marks deleted
 * rows; with "words", also one that is named as operations are.  0 if none is.
 */
extern AttrNumber scd2_likely_operation(const Scd2Source *source, bool words);

#endif /* SCD2_LOAD_BACKFILL_OPERATION_H */
