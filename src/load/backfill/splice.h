/*
 * splice.h
 *		Putting versions into the middle of a history.
 *
 * A splice sorts incoming rows together with the stored ones by key and time,
 * walks through them once to note what must change, and then writes it all
 * with a few statements.  There are two walks: fold.h takes dated changes, and
 * import_merge.h takes finished versions.
 *
 * This file has the state that those steps share, and the shape of its rows.
 */
#ifndef SCD2_LOAD_BACKFILL_SPLICE_H
#define SCD2_LOAD_BACKFILL_SPLICE_H

#include "load/audit.h"
#include "nodes/execnodes.h"
#include "table/table.h"
#include "util/sql.h"
#include "utils/tuplesort.h"

/* At one key and time, rows sort in this order. */
typedef enum Scd2RowKind
{
	SCD2_ROW_IMPORTED,	 /* an incoming version */
	SCD2_ROW_STORED,	 /* a version, active or closed */
	SCD2_ROW_REMEMBERED, /* an event; see schema/feed_events.h */
	SCD2_ROW_CHANGE,	 /* an incoming change */
} Scd2RowKind;

/*
 * Every row here has one shape: the table's columns under their own numbers,
 * then the archive's retired columns, then these fields.
 */
typedef enum Scd2RowField
{
	SCD2_FIELD_KIND,
	SCD2_FIELD_TIME,   /* where the row sorts */
	SCD2_FIELD_ORDER,  /* numeric: the position of an event in its log */
	SCD2_FIELD_KEPT,   /* jsonb; see kept.h */
	SCD2_FIELD_CHANGE, /* an Scd2Change */
	SCD2_FIELD_HEAP,   /* these two locate an active row */
	SCD2_FIELD_TID,
} Scd2RowField;

#define SCD2_NUM_FIELDS (SCD2_FIELD_TID + 1)

/* The work that has been noted, a set of rows for each kind. */
typedef enum Scd2Work
{
	SCD2_WORK_TOUCHED,	/* the keys, times and ends of incoming changes */
	SCD2_WORK_TRUNCATE, /* the times and orders of incoming truncates */
	SCD2_WORK_REPLACED, /* the stretches of versions that were overruled */
	SCD2_WORK_UNARCHIVE,
	SCD2_WORK_ARCHIVE,
	SCD2_WORK_MOVE, /* active rows that change in system columns only */
	SCD2_WORK_DELETE,
	SCD2_WORK_UPDATE,
	SCD2_WORK_INSERT,
	SCD2_WORK_FORGET, /* these three are about remembered events */
	SCD2_WORK_REMEMBER,
	SCD2_WORK_FORGET_BEFORE,
} Scd2Work;

#define SCD2_NUM_WORK (SCD2_WORK_FORGET_BEFORE + 1)

/* The names by which the splice's SQL reads those sets. */
extern const char *const scd2_work_names[SCD2_NUM_WORK];

/* Rows being sorted by key, then by time or by order. */
typedef struct Scd2RowSort
{
	Tuplesortstate *state;
	TupleTableSlot *slot;
	TupleTableSlot *head; /* the first row not yet used; NULL at the end */
} Scd2RowSort;

/* A set of columns is an integer List of attribute numbers in desc. */
typedef struct Scd2Splice
{
	Scd2Load *load;
	Scd2Table *table;
	Relation in_use; /* keeps this session's DDL off it until the writing */
	TupleDesc desc;
	TupleDesc key_desc; /* of the key alone, for warnings */
	MemoryContext context;

	List *keys;
	List *given;	  /* the user columns that incoming rows have, with keys */
	List *missing;	  /* those they lack; neither set has generated ones */
	List *generated;  /* without keys */
	List *identities; /* those that are GENERATED ALWAYS AS IDENTITY */
	List *updated;	  /* what an UPDATE of an active row sets; at least given */
	List *retired;
	List *former;	  /* those of a destination that its source has dropped */
	List *remembered; /* the values that a remembered event holds */
	bool has_kept;	  /* some event, old or new, may have kept columns */

	ExprState **defaults;  /* by attnum - 1; also generation expressions */
	bool *constant;		   /* by attnum - 1: the default is */
	ExprContext *econtext; /* its memory is reset for each row read */
	TupleTableSlot *scratch;

	Scd2RowSort *rows;
	List *sorts; /* that one and any others */
	Tuplestorestate *work[SCD2_NUM_WORK];
	Scd2SqlOptions sql; /* the latest snapshot, with the work as tables */
	int64 steps;		/* in this phase, for progress reports */

	int64 erased; /* the rows skipped, by reason */
	int64 pruned;
} Scd2Splice;

/*
 * Lock the load's table against writers.  What is allocated from here on is
 * freed by scd2_splice_end(), which also warns of skipped rows.
 */
extern Scd2Splice *scd2_splice_begin(Scd2Load *load);
extern void scd2_splice_end(Scd2Splice *splice);

/* Say which user columns incoming rows have, besides the key. */
extern void scd2_splice_give(Scd2Splice *splice, const List *columns);

/* A new, empty row. */
extern TupleTableSlot *scd2_splice_row(const Scd2Splice *splice);

/* Count a row towards the progress report, and free the last row's memory. */
extern void scd2_splice_step(Scd2Splice *splice, const char *phase);

/*
 * Run a query as the table's owner, with the splice's snapshot, tables and
 * parameters.  Its result goes into these columns of a blank row, which the
 * callback may change but not keep.
 */
extern void scd2_splice_read(Scd2Splice *splice, const char *sql,
							 const List *columns, Scd2RowCallback callback,
							 void *arg);

/* Those columns of the relation "v", as a select list. */
extern char *scd2_splice_select_list(const Scd2Splice *splice,
									 const List *columns);

/*
 * Sorting.  By time, the changes of one instant come highest order first.
 * scd2_sort_finish() and scd2_sort_advance() set the head.
 */
extern Scd2RowSort *scd2_sort_begin(Scd2Splice *splice, bool by_order);
extern void scd2_sort_add(Scd2Splice *splice, Scd2RowSort *sort,
						  TupleTableSlot *row, Scd2RowKind kind,
						  TimestampTz time);
extern void scd2_sort_finish(Scd2Splice *splice, Scd2RowSort *sort);
extern void scd2_sort_advance(Scd2Splice *splice, Scd2RowSort *sort);

static inline AttrNumber
scd2_field(const Scd2Splice *splice, Scd2RowField field)
{
	return splice->desc->natts - SCD2_NUM_FIELDS + field + 1;
}

static inline const char *
scd2_row_column_name(const Scd2Splice *splice, AttrNumber attnum)
{
	return NameStr(TupleDescAttr(splice->desc, attnum - 1)->attname);
}

/*
 * Set a value in place.  Rows are virtual slots, which allows it.  The number
 * may be 0, that of an absent system column.
 */
static inline void
scd2_row_set(TupleTableSlot *row, AttrNumber attnum, Datum value)
{
	if (attnum == 0)
		return;
	row->tts_values[attnum - 1] = value;
	row->tts_isnull[attnum - 1] = false;
}

#endif /* SCD2_LOAD_BACKFILL_SPLICE_H */
