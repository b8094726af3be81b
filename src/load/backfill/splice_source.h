/*
 * splice_source.h
 *		Reading the caller's relation into rows of the table's types.
 */
#ifndef SCD2_LOAD_BACKFILL_SPLICE_SOURCE_H
#define SCD2_LOAD_BACKFILL_SPLICE_SOURCE_H

#include "load/backfill/splice.h"
#include "load/source.h"

typedef struct Scd2Reader
{
	Scd2Splice *splice;
	Scd2Source *source;
	List *columns; /* private to splice_source.c */
	int nextras;
	Scd2SqlCursor *cursor;
	TupleTableSlot *row; /* the current one; it begins with the extras */

	/* The caller may set this before converting a row. */
	const char *placeholder; /* a value that stands for "as it was", or NULL */
} Scd2Reader;

/* An extra: the time in the column that an option names. */
extern char *scd2_time_extra(Scd2Load *load, Scd2Source *source,
							 const char *name, const char *option);

/*
 * Start reading a source, as the caller, and give the splice its columns.  The
 * extras are SQL expressions on the source's row "s".
 */
extern Scd2Reader *scd2_reader_start(Scd2Splice *splice, Scd2Source *source,
									 const List *extras);

/* Move to the next row, past those of erased keys; false at the end. */
extern bool scd2_reader_next(Scd2Reader *reader);

/* Is the key of the current row NULL in all its columns? */
extern bool scd2_reader_lacks_key(const Scd2Reader *reader);

/*
 * Put the current row, or only its key and actor, into a row of the splice,
 * which is valid until the next is read.  Returns the columns that held the
 * placeholder, and are left NULL.
 */
extern List *scd2_reader_convert(Scd2Reader *reader, TupleTableSlot *row,
								 bool key_only);

#endif /* SCD2_LOAD_BACKFILL_SPLICE_SOURCE_H */
