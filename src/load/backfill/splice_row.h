/*
 * splice_row.h
 *		Reading, comparing and changing the rows of a splice.
 */
#ifndef SCD2_LOAD_BACKFILL_SPLICE_ROW_H
#define SCD2_LOAD_BACKFILL_SPLICE_ROW_H

#include "load/backfill/splice.h"
#include "utils/timestamp.h"

/* The columns of the table, and those of its table of remembered events. */
extern List *scd2_table_attnums(const Scd2Splice *splice);
extern List *scd2_event_attnums(const Scd2Splice *splice);

/* A draft that shares the row's values, good until the next one is made. */
extern TupleTableSlot *scd2_borrow_row(Scd2Splice *splice, TupleTableSlot *row);

/* Store a changed draft back in its row, which then owns the values. */
extern void scd2_give_back(TupleTableSlot *draft, TupleTableSlot *row);

/* Copy some columns, one field, or one system column into another row. */
extern void scd2_take_columns(Scd2Splice *splice, TupleTableSlot *row,
							  TupleTableSlot *from, const List *columns);
extern void scd2_take_field(Scd2Splice *splice, TupleTableSlot *row,
							TupleTableSlot *from, Scd2RowField field);
extern void scd2_take_sys(Scd2Splice *splice, TupleTableSlot *row,
						  Scd2SysColumn column, TupleTableSlot *from,
						  Scd2SysColumn from_column);

/* Are the values the same bytes?  True of an absent system column. */
extern bool scd2_same_column(const Scd2Splice *splice, TupleTableSlot *a,
							 TupleTableSlot *b, AttrNumber attnum);
extern bool scd2_same_columns(const Scd2Splice *splice, TupleTableSlot *a,
							  TupleTableSlot *b, const List *columns);

/* Compare the orders of two rows; 0 unless both have one. */
extern int scd2_compare_orders(const Scd2Splice *splice, TupleTableSlot *a,
							   TupleTableSlot *b);

/* Set a column of a draft to its default, or to NULL if it has none. */
extern void scd2_set_default(Scd2Splice *splice, TupleTableSlot *draft,
							 AttrNumber attnum);

/*
 * Give an incoming row the missing columns: the donor's if that is not empty,
 * else constant defaults.
 */
extern void scd2_fill_missing(Scd2Splice *splice, TupleTableSlot *row,
							  TupleTableSlot *donor);

/* Compute a row's generated columns. */
extern void scd2_generate_columns(Scd2Splice *splice, TupleTableSlot *row);

/* "Key (a)=(1)", or "A key" for a role that may not see it. */
extern char *scd2_key_phrase(const Scd2Splice *splice, TupleTableSlot *row);

/* Note a skipped row in scd2_audit_warning; NULL for one without a key. */
extern void scd2_warn_of_row(Scd2Splice *splice, TupleTableSlot *row,
							 const char *message);

/* Is the column there and not NULL?  Is it also true? */
static inline bool
scd2_row_has(TupleTableSlot *row, AttrNumber attnum)
{
	return attnum != 0 && !row->tts_isnull[attnum - 1];
}

static inline bool
scd2_row_flag(TupleTableSlot *row, AttrNumber attnum)
{
	return scd2_row_has(row, attnum) &&
		   DatumGetBool(row->tts_values[attnum - 1]);
}

/* Let a draft share one value of another row. */
static inline void
scd2_row_share(TupleTableSlot *draft, TupleTableSlot *from, AttrNumber attnum)
{
	draft->tts_values[attnum - 1] = from->tts_values[attnum - 1];
	draft->tts_isnull[attnum - 1] = from->tts_isnull[attnum - 1];
}

static inline bool
scd2_row_has_field(const Scd2Splice *splice, TupleTableSlot *row,
				   Scd2RowField field)
{
	return scd2_row_has(row, scd2_field(splice, field));
}

static inline Datum
scd2_row_field(const Scd2Splice *splice, TupleTableSlot *row,
			   Scd2RowField field)
{
	return row->tts_values[scd2_field(splice, field) - 1];
}

static inline void
scd2_row_clear_field(const Scd2Splice *splice, TupleTableSlot *row,
					 Scd2RowField field)
{
	row->tts_isnull[scd2_field(splice, field) - 1] = true;
}

static inline Scd2RowKind
scd2_row_kind(const Scd2Splice *splice, TupleTableSlot *row)
{
	return DatumGetInt32(scd2_row_field(splice, row, SCD2_FIELD_KIND));
}

static inline TimestampTz
scd2_row_time(const Scd2Splice *splice, TupleTableSlot *row)
{
	return DatumGetTimestampTz(scd2_row_field(splice, row, SCD2_FIELD_TIME));
}

static inline TimestampTz
scd2_row_start(const Scd2Splice *splice, TupleTableSlot *row)
{
	return DatumGetTimestampTz(
		row->tts_values[splice->table->sys[SCD2_START] - 1]);
}

static inline TimestampTz
scd2_row_end(const Scd2Splice *splice, TupleTableSlot *row)
{
	return DatumGetTimestampTz(
		row->tts_values[splice->table->sys[SCD2_END] - 1]);
}

static inline bool
scd2_row_is_open(const Scd2Splice *splice, TupleTableSlot *row)
{
	return scd2_row_end(splice, row) == SCD2_OPEN_END;
}

static inline void
scd2_row_set_time(const Scd2Splice *splice, TupleTableSlot *row,
				  Scd2SysColumn column, TimestampTz time)
{
	scd2_row_set(row, splice->table->sys[column], TimestampTzGetDatum(time));
}

#endif /* SCD2_LOAD_BACKFILL_SPLICE_ROW_H */
