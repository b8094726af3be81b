/*
 * move.h
 *		Moving closed versions to block ranges of their own.
 */
#ifndef SCD2_ADMIN_MOVE_H
#define SCD2_ADMIN_MOVE_H

#include "storage/itemptr.h"
#include "table/table.h"

/* A closed version, and where it was when it was read. */
typedef struct Scd2Placed
{
	double start; /* both on a timescale; see timescale.c */
	double end;
	ItemPointerData tid;
	uint16 size; /* on its page, line pointer included */
} Scd2Placed;

/* Where moved versions go.  It outlives transactions. */
typedef struct Scd2Mover
{
	Oid file;		   /* the archive's; all that follows is void in another */
	BlockNumber pages; /* in a range */
	List *vacant;	   /* first blocks of ranges that may be empty, as OIDs */
	List *filled;	   /* first blocks of ranges that have been written to */
	BlockNumber block; /* the page being filled */
	BlockNumber end;   /* the first block after its range; 0 before the first */
} Scd2Mover;

extern const char *scd2_why_not_movable(const Scd2Table *table);
extern bool scd2_move_versions(const Scd2Table *table, Scd2Mover *mover,
							   const Scd2Placed *versions, int count);

#endif /* SCD2_ADMIN_MOVE_H */
