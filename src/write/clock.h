/*
 * clock.h
 *		When a change happens.
 */
#ifndef SCD2_WRITE_CLOCK_H
#define SCD2_WRITE_CLOCK_H

#include "executor/tuptable.h"
#include "table/table.h"

/*
 * How this transaction set a boundary: the start of a live row, or the end of
 * an archived one.  See journal.c for where it is kept.
 */
typedef enum Scd2Origin
{
	SCD2_CARRIED,	  /* it did not */
	SCD2_AT_INSTANT,  /* to its instant, which may still move */
	SCD2_AT_SUPPLIED, /* to a supplied time, which may not */
	SCD2_RESUMED,	  /* back to the start of a version that it had closed */
} Scd2Origin;

typedef struct Scd2Boundary
{
	TimestampTz time;
	Scd2Origin origin;
} Scd2Boundary;

extern TimestampTz scd2_instant(const Scd2Table *table);
extern void scd2_move_instant_to_clock(void);

/* The time of a change that produces this row or, given NULL, of a delete. */
extern Scd2Boundary scd2_time_of_change(const Scd2Table *table,
										TupleTableSlot *row);

extern bool scd2_dated_by_column(const Scd2Table *table);

/*
 * Make a change later than its key's last boundary, by moving the instant.
 * A supplied time that is not later is an error about the given row.
 */
extern Scd2Boundary scd2_pass_boundary(const Scd2Table *table,
									   TupleTableSlot *row, Scd2Boundary change,
									   TimestampTz last);
extern void scd2_too_early(const Scd2Table *table, TupleTableSlot *row,
						   TimestampTz time, TimestampTz last);

/* A boundary's time as it will be committed, if the instant moves no more. */
static inline TimestampTz
scd2_effective_time(const Scd2Table *table, Scd2Boundary boundary)
{
	return boundary.origin == SCD2_AT_INSTANT ? scd2_instant(table) :
												boundary.time;
}

#endif /* SCD2_WRITE_CLOCK_H */
