/*
 * writer.h
 *		The write path's view of one live heap and its archive.
 */
#ifndef SCD2_WRITE_WRITER_H
#define SCD2_WRITE_WRITER_H

#include "write/heap.h"
#include "write/journal.h"

/* What the end index has been told of one page of the archive. */
typedef struct Scd2Summary
{
	BlockNumber block;
	TimestampTz end;
	TimestampTz min_start;
	TimestampTz max_start;
} Scd2Summary;

typedef struct Scd2Writer
{
	Scd2Table *table;
	List *archive_indexes; /* all of them, as Scd2Index */
	List *row_indexes;	   /* all but end_index */
	Scd2Index *end_index;  /* or NULL */
	bool computes_generated;
	bool same_columns; /* do both heaps lay out a row alike? */

	/* The rest is good, and the locks are held, while the epoch lasts. */
	uint64 epoch;
	Scd2Journal *journal;
	Scd2Pages *live_pages;
	Scd2Pages *archive_pages;
	Scd2Summary indexed;
} Scd2Writer;

/* A version read from the archive. */
typedef struct Scd2Closed
{
	TupleTableSlot *stored; /* as the archive has it */
	TupleTableSlot *row;	/* in the shape of the live heap */
	TimestampTz start;
	Scd2Boundary end;
} Scd2Closed;

/* How a version's start relates to the end of the version before. */
typedef enum Scd2Succession
{
	SCD2_TOO_EARLY,
	SCD2_FOLLOWS_ON, /* this transaction closed that one, at the same time */
	SCD2_AFTER_GAP,
} Scd2Succession;

/* writer.c */
extern char *scd2_actor;
extern Scd2Writer *scd2_writer(Relation live);
extern void scd2_replace_active(Scd2Writer *writer, Relation live,
								const List *indexes, TupleTableSlot *stored,
								TupleTableSlot *row);
extern void scd2_assign_actor(TupleTableSlot *row, AttrNumber attnum);
extern Scd2Succession scd2_succession(const Scd2Writer *writer,
									  const Scd2Closed *previous,
									  Scd2Boundary start);
extern Scd2Boundary scd2_start_after(const Scd2Writer *writer,
									 TupleTableSlot *row, Scd2Boundary start,
									 const Scd2Closed *previous);
extern bool scd2_is_idle_update(const Scd2Writer *writer, TupleTableSlot *old,
								TupleTableSlot *row);
extern bool scd2_can_resume(const Scd2Writer *writer, const Scd2Closed *closed,
							TupleTableSlot *row);
extern bool scd2_opened_at(const Scd2Writer *writer, Scd2Boundary start,
						   Scd2Boundary change);

static inline Scd2Boundary
scd2_start_of(const Scd2Writer *writer, TupleTableSlot *stored)
{
	return scd2_boundary_of(writer->journal, stored,
							writer->table->sys[SCD2_START],
							writer->table->sys[SCD2_SYNCED]);
}

static inline AttrNumber
scd2_archive_sys(const Scd2Table *table, Scd2SysColumn column)
{
	AttrNumber attnum = table->sys[column];

	return attnum > 0 ? table->archive_attnum[attnum - 1] : attnum;
}

/* archive.c */
extern TupleTableSlot *scd2_archived_values(const Scd2Table *table,
											TupleTableSlot *row);
extern void scd2_archive_row(Scd2Writer *writer, TupleTableSlot *row,
							 TimestampTz start, Scd2Boundary end, bool deleted);
extern bool scd2_find_closed(Scd2Writer *writer, TupleTableSlot *key,
							 TimestampTz latest_start, Scd2Closed *closed);
extern void scd2_read_closed(Scd2Writer *writer, TupleTableSlot *stored,
							 Scd2Closed *closed);
extern void scd2_replace_closed(Scd2Writer *writer, const Scd2Closed *closed,
								TupleTableSlot *row);
extern bool scd2_set_end(Scd2Writer *writer, const Scd2Closed *closed,
						 Scd2Boundary end, bool deleted);
extern bool scd2_was_deleted(const Scd2Writer *writer,
							 const Scd2Closed *closed);
extern void scd2_remove_closed(Scd2Writer *writer, const Scd2Closed *closed);

/* probe.c */
extern bool scd2_may_have_history(Scd2Writer *writer, TupleTableSlot *stored);

/* stamp.c: these assign the system columns of a row from scd2_copy_row(). */
extern void scd2_stamp_insert(Scd2Writer *writer, TupleTableSlot *row);
extern void scd2_stamp_update(Scd2Writer *writer, TupleTableSlot *old,
							  TupleTableSlot *row);
extern void scd2_stamp_start(Scd2Writer *writer, TupleTableSlot *row,
							 Scd2Boundary start);
extern void scd2_stamp_successor(Scd2Writer *writer, TupleTableSlot *row,
								 Scd2Boundary start);
extern void scd2_stamp_resumed(Scd2Writer *writer, TupleTableSlot *row,
							   const Scd2Closed *closed);

/* record.c: these take rows as they are stored. */
extern Scd2Boundary scd2_note_row(Scd2Writer *writer, TupleTableSlot *row);
extern void scd2_record_insert(Scd2Writer *writer, Relation live,
							   TupleTableSlot *row);
extern void scd2_record_update(Scd2Writer *writer, Relation live,
							   TupleTableSlot *old, TupleTableSlot *row);
extern void scd2_record_delete(Scd2Writer *writer, TupleTableSlot *old);
extern void scd2_close_version(Scd2Writer *writer, TupleTableSlot *old,
							   Scd2Boundary end, bool deleted);

/* edit.c */
extern bool scd2_editing_live(const Scd2Table *table);
extern void scd2_stamp_edit(Scd2Journal *journal, TupleTableSlot *old,
							TupleTableSlot *row, AttrNumber boundary,
							AttrNumber synced);

/*
 * From a trigger: refuse a write to a destination unless it is part of an edit,
 * whose rows are noted for the source.  Either row may be NULL.
 */
extern void scd2_guard_destination(const Scd2Table *table, TupleTableSlot *old,
								   TupleTableSlot *row);
extern const Scd2Link *scd2_editing_archive(Oid archive);

/* restamp.c */
extern void scd2_restamp_all(void);

/* watermark.c */
extern void scd2_hold_watermark(void);

#endif /* SCD2_WRITE_WRITER_H */
