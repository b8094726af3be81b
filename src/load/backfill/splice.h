/*
 * splice.h
 *		Putting versions into the middle of a history.
 *
 * scd2_apply() and scd2_import() work alike.  They sort the caller's rows
 * together with the stored ones by key and time, walk through them once to
 * say what must change, and then write it all with a few statements.
 */
#ifndef SCD2_BACKFILL_SPLICE_H
#define SCD2_BACKFILL_SPLICE_H

#include "executor/spi.h"
#include "load/audit.h"
#include "load/source.h"
#include "nodes/execnodes.h"
#include "table/table.h"
#include "utils/timestamp.h"
#include "utils/tuplesort.h"

/* At one position, rows sort in this order. */
typedef enum Scd2RowKind
{
	SCD2_ROW_INCOMING, /* from the caller */
	SCD2_ROW_STORED,   /* a version, active or closed */
	SCD2_ROW_MARK,	   /* see ddl/feed_events.h */
} Scd2RowKind;

/*
 * Every row here has one shape: the table's columns under their own numbers,
 * then the archive's retired columns, then these fields.
 */
typedef enum Scd2Field
{
	SCD2_FIELD_KIND,
	SCD2_FIELD_TIME,  /* where the row sorts */
	SCD2_FIELD_ORDER, /* numeric; breaks ties in a feed */
	SCD2_FIELD_HEAP,  /* these two locate an active row */
	SCD2_FIELD_TID,
} Scd2Field;

#define SCD2_NUM_FIELDS (SCD2_FIELD_TID + 1)

/* The work that has been noted, a set of rows for each kind. */
typedef enum Scd2Work
{
	SCD2_WORK_TOUCHED, /* the keys and times of incoming rows */
	SCD2_WORK_UNARCHIVE,
	SCD2_WORK_ARCHIVE,
	SCD2_WORK_MOVE, /* active rows that change in system columns only */
	SCD2_WORK_DELETE,
	SCD2_WORK_UPDATE,
	SCD2_WORK_INSERT,
	SCD2_WORK_UNMARK,
	SCD2_WORK_MARK,
} Scd2Work;

#define SCD2_NUM_WORK (SCD2_WORK_MARK + 1)

/* A set of columns is an integer List of attribute numbers in desc. */
typedef struct Scd2Splice
{
	Scd2Load *load;
	Scd2Table *table;
	Relation in_use; /* keeps this session's DDL off it until the writing */
	TupleDesc desc;
	TupleDesc key_desc; /* of the key alone, for warnings */

	List *keys;
	List *given;	 /* the user columns that the source has, keys included */
	List *missing;	 /* those it lacks; neither set has generated ones */
	List *generated; /* again without keys */
	List *retired;
	List *marked; /* the values that a mark keeps */

	ExprState **defaults;  /* by attnum - 1; also generation expressions */
	bool *constant;		   /* by attnum - 1: the default is */
	ExprContext *econtext; /* its memory is reset for each row read */
	TupleTableSlot *scratch;

	Tuplesortstate *sort;
	TupleTableSlot *sorted;
	Tuplestorestate *work[SCD2_NUM_WORK];
	int64 steps; /* in this phase, for progress reports */

	int64 erased; /* the rows skipped, by reason */
	int64 pruned;
} Scd2Splice;

/* A query being read a row at a time. */
typedef struct Scd2Cursor
{
	Portal portal;
	SPITupleTable *batch;
	uint64 next;
	TupleTableSlot *row;
} Scd2Cursor;

/* A source being read into rows of the table's types. */
typedef struct Scd2Reader
{
	Scd2Splice *splice;
	Scd2Source *source;
	List *columns; /* of Scd2SourceColumn, private to splice_source.c */
	int nextras;
	Scd2Cursor cursor;
} Scd2Reader;

/* splice.c */

/*
 * Lock the table against writers and connect to SPI.  What is allocated from
 * here on is freed by scd2_splice_end().
 */
extern Scd2Splice *scd2_splice_begin(Scd2Load *load, bool newest_first);
extern void scd2_splice_end(Scd2Splice *splice);

extern Scd2Cursor scd2_cursor_open(const char *sql, bool latest);
extern TupleTableSlot *scd2_cursor_next(Scd2Cursor *cursor);

/* Read the next row into these columns of a blank one; false at the end. */
extern bool scd2_cursor_read(Scd2Cursor *cursor, TupleTableSlot *row,
							 const List *columns);

/* Count a row towards the progress report, and answer a cancel. */
extern void scd2_splice_step(Scd2Splice *splice, const char *phase);

extern void scd2_splice_sort(Scd2Splice *splice, TupleTableSlot *row,
							 Scd2RowKind kind, TimestampTz time);

/*
 * Add stored versions, at the time that position() gives, and marks: all of
 * them, or those that the touched keys and times can affect.  Then sort.
 */
extern void scd2_splice_add_history(Scd2Splice *splice, bool touched_only,
									TimestampTz (*position)(const Scd2Splice *,
															TupleTableSlot *));

/* The next sorted row, valid until the next call; or NULL. */
extern TupleTableSlot *scd2_splice_next(Scd2Splice *splice);

/* splice_row.c */

extern void scd2_describe_rows(Scd2Splice *splice);
extern TupleTableSlot *scd2_splice_row(const Scd2Splice *splice);
extern void scd2_blank_row(TupleTableSlot *row);

/* The columns of a mark: its key, actor, time, order and kept values. */
extern List *scd2_mark_columns(const Scd2Splice *splice);

/* A draft that shares the row's values, good until the next one is made. */
extern TupleTableSlot *scd2_borrow_row(Scd2Splice *splice, TupleTableSlot *row);

/* Copy some columns, or one system column, into a row that owns its values. */
extern void scd2_take_columns(Scd2Splice *splice, TupleTableSlot *row,
							  TupleTableSlot *from, const List *columns);
extern void scd2_take_sys(Scd2Splice *splice, TupleTableSlot *row,
						  Scd2SysColumn column, TupleTableSlot *from,
						  Scd2SysColumn from_column);
extern bool scd2_same_column(const Scd2Splice *splice, TupleTableSlot *a,
							 TupleTableSlot *b, AttrNumber attnum);
extern bool scd2_same_columns(const Scd2Splice *splice, TupleTableSlot *a,
							  TupleTableSlot *b, const List *columns);

/*
 * Give an incoming row the columns that its source lacks: the donor's if
 * that is not empty, else constant defaults; and compute generated ones.
 */
extern void scd2_complete_row(Scd2Splice *splice, TupleTableSlot *row,
							  TupleTableSlot *donor);
extern void scd2_set_default(Scd2Splice *splice, TupleTableSlot *row,
							 AttrNumber attnum);

/* "Key (a)=(1)", or "A key" for a role that may not see it. */
extern char *scd2_key_phrase(const Scd2Splice *splice, TupleTableSlot *row);

/* Note a row in scd2_audit_warning. */
extern void scd2_warn_of_row(Scd2Splice *splice, TupleTableSlot *row,
							 const char *message);

/* splice_source.c */

/*
 * Start reading a source, as the caller.  Rows of erased keys are counted and
 * passed over.  A row from scd2_reader_next() begins with the extras, a list of
 * SQL expressions.
 */
extern Scd2Reader *scd2_reader_start(Scd2Splice *splice, Scd2Source *source,
									 const List *extras);
extern TupleTableSlot *scd2_reader_next(Scd2Reader *reader);

/* The current row in the table's types, valid until the next one is read. */
extern void scd2_reader_convert(Scd2Reader *reader, TupleTableSlot *row,
								bool key_only);

/* splice_write.c */

extern void scd2_splice_note(Scd2Splice *splice, Scd2Work work,
							 TupleTableSlot *row, TimestampTz time);

/* Note that a closed version is added; or that the active one is replaced. */
extern void scd2_splice_archive(Scd2Splice *splice, TupleTableSlot *row);
extern void scd2_splice_activate(Scd2Splice *splice, TupleTableSlot *old,
								 TupleTableSlot *row);

/* Make a set of rows visible to SQL, and return its name. */
extern const char *scd2_splice_expose(Scd2Splice *splice, Scd2Work work);
extern void scd2_splice_write(Scd2Splice *splice);

/* Rows are virtual slots, so their values can be read and set in place. */

static inline AttrNumber
scd2_field(const Scd2Splice *splice, Scd2Field field)
{
	return splice->desc->natts - SCD2_NUM_FIELDS + field + 1;
}

static inline const char *
scd2_row_column_name(const Scd2Splice *splice, AttrNumber attnum)
{
	return NameStr(TupleDescAttr(splice->desc, attnum - 1)->attname);
}

/* These three accept 0, the number of an absent system column. */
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

static inline void
scd2_row_set(TupleTableSlot *row, AttrNumber attnum, Datum value)
{
	if (attnum == 0)
		return;
	row->tts_values[attnum - 1] = value;
	row->tts_isnull[attnum - 1] = false;
}

static inline Datum
scd2_row_field(const Scd2Splice *splice, TupleTableSlot *row, Scd2Field field)
{
	return row->tts_values[scd2_field(splice, field) - 1];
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

#endif /* SCD2_BACKFILL_SPLICE_H */
