/*
 * write_back.h
 *		Carrying an edit of a destination's active rows back to its source.
 */
#ifndef SCD2_WRITE_WRITE_BACK_H
#define SCD2_WRITE_WRITE_BACK_H

#include "executor/tuptable.h"
#include "table/destination.h"

typedef struct Scd2WriteBack Scd2WriteBack;

/* It lives in the current memory context, until scd2_write_back(). */
extern Scd2WriteBack *scd2_begin_write_back(const Scd2Table *table);

/*
 * Note a row that the edit writes or, with "written" false, replaces.  A
 * written row loses its omitted values, which only the source is to have.
 */
extern void scd2_note_edited_row(Scd2WriteBack *back, TupleTableSlot *row,
								 bool written);

extern void scd2_write_back(Scd2WriteBack *back);

/*
 * Compute, in an edited row of a destination's archive, the columns that the
 * source generates.  Does nothing for any other table.
 */
extern void scd2_generate_as_source(const Scd2Table *table,
									TupleTableSlot *row);

#endif /* SCD2_WRITE_WRITE_BACK_H */
