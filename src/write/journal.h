/*
 * journal.h
 *		What this transaction has written to one table.
 */
#ifndef SCD2_WRITE_JOURNAL_H
#define SCD2_WRITE_JOURNAL_H

#include "storage/block.h"
#include "utils/relcache.h"
#include "write/clock.h"

/* The pages of one heap that may hold rows with a mark. */
typedef struct Scd2Pages
{
	Oid heap;
	Oid file;  /* the heap's file when the first was noted */
	bool all;  /* any page may */
	int count; /* blocks are in no order, and may repeat */
	int capacity;
	BlockNumber *blocks;
} Scd2Pages;

/* Errs on the safe side, so a failed subtransaction has nothing to undo. */
typedef struct Scd2Journal
{
	Scd2Link link;
	TimestampTz began;		   /* a row synced before this has no mark */
	TimestampTz first_instant; /* the earliest stamped; or infinity */
	bool used_supplied;		   /* some boundary has a supplied time */
	bool closed_any;
	CommandId last_open; /* the latest command to bring a key in; or invalid */
	bool needs_join;	 /* some key's versions are left for restamp.c */
	List *pages;		 /* of Scd2Pages */
	List *parents; /* OIDs: the ancestors of partitions that were closed */

	/* See probe.c. */
	int probes; /* since a row was last signed */
	CommandId probing;
	struct Scd2GreatestKey *greatest;
} Scd2Journal;

/* The journals of this transaction. */
extern List *scd2_journals;

/* NULL if nothing has been written, unless asked to create it. */
extern Scd2Journal *scd2_journal(const Scd2Table *table, bool create);

/* The synced time for a row that is being written with this boundary. */
extern TimestampTz scd2_synced_time(Scd2Journal *journal,
									Scd2Boundary boundary);

/* The mark in a synced time, were the row this transaction's. */
extern Scd2Origin scd2_apparent_origin(const Scd2Journal *journal,
									   TimestampTz synced);

/* The boundary in one column of a stored row, with its mark. */
extern Scd2Boundary scd2_boundary_of(const Scd2Journal *journal,
									 TupleTableSlot *row, AttrNumber boundary,
									 AttrNumber synced);

extern Scd2Pages *scd2_pages_of(Scd2Journal *journal, Relation heap);
extern void scd2_note_page(Scd2Pages *pages, BlockNumber block);

/* A sorted copy of the blocks to visit. */
extern BlockNumber *scd2_list_pages(Scd2Pages *pages, Relation heap,
									BlockNumber *count);

#endif /* SCD2_WRITE_JOURNAL_H */
