/*
 * journal.h
 *		What this transaction has written to one table.
 */
#ifndef SCD2_WRITE_JOURNAL_H
#define SCD2_WRITE_JOURNAL_H

#include "nodes/bitmapset.h"
#include "storage/block.h"
#include "utils/relcache.h"
#include "write/clock.h"

/* The pages of one heap on which this transaction may have set boundaries. */
typedef struct Scd2Pages
{
	Oid heap;
	Oid file;  /* the heap's file when the first page was noted */
	bool all;  /* any page may be one, so "blocks" is not kept up */
	int count; /* blocks are in no order, and may repeat */
	int capacity;
	BlockNumber *blocks;
} Scd2Pages;

/*
 * A journal may say that more was written than was, never less, so a failed
 * subtransaction has nothing to undo in it.
 */
typedef struct Scd2Journal
{
	Scd2Link link;

	/* Which rows have an origin that counts; see journal.c. */
	Bitmapset *commands;	  /* the commands in which scd2 stamped rows */
	CommandId first_command;  /* the least of them */
	bool rewritten;			  /* a heap may have been rewritten since */
	TimestampTz least_synced; /* no row that we stamp is synced earlier */

	/* What restamp.c needs to know. */
	TimestampTz first_instant; /* the earliest stamped; or infinity */
	bool used_supplied;		   /* some boundary has a supplied time */
	bool needs_join; /* some key's versions do not yet meet as they should */
	List *pages;	 /* of Scd2Pages */
	List *parents;	 /* OIDs: the ancestors of partitions that were closed */

	Size archive_room;	   /* see scd2_append_row() */
	bool closed_any;	   /* has a version been put into the archive? */
	bool passed_postdated; /* has a key come back whose history ends in the
							  future? */
	bool warned_of_future;
	CommandId last_open; /* the latest command to bring a key in; or invalid */

	/* See probe.c. */
	int probes; /* since a row was last stamped */
	CommandId probing;
	struct Scd2GreatestKey *greatest;
} Scd2Journal;

/* The journals of this transaction. */
extern List *scd2_journals;

extern Scd2Journal *scd2_journal(const Scd2Table *table, bool create);

/* Writing a boundary's origin into a row, and reading it back. */
extern TimestampTz scd2_synced_time(Scd2Journal *journal,
									Scd2Boundary boundary);
extern void scd2_note_command(Scd2Journal *journal, CommandId command);
extern void scd2_note_statement(Scd2Journal *journal);
extern Scd2Origin scd2_apparent_origin(const Scd2Journal *journal,
									   TimestampTz synced);
extern Scd2Boundary scd2_boundary_of(const Scd2Journal *journal,
									 TupleTableSlot *row, AttrNumber boundary,
									 AttrNumber synced);

extern void scd2_warn_of_future(Scd2Journal *journal, TimestampTz time);

/* Finding this transaction's rows again. */
extern Scd2Pages *scd2_pages_of(Scd2Journal *journal, Relation heap);
extern void scd2_note_page(Scd2Pages *pages, BlockNumber block);
extern BlockNumber *scd2_list_pages(Scd2Pages *pages, Relation heap,
									BlockNumber *count);

#endif /* SCD2_WRITE_JOURNAL_H */
