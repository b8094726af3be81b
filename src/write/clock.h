/*
 * clock.h
 *		When a change happens.
 */
#ifndef SCD2_WRITE_CLOCK_H
#define SCD2_WRITE_CLOCK_H

#include "executor/tuptable.h"
#include "table/table.h"

/* A time this little ahead of the clock is not taken to be in the future. */
#define SCD2_CLOCK_SKEW USECS_PER_SEC

/* One that is further ahead than this deserves a warning. */
#define SCD2_FAR_FUTURE USECS_PER_MINUTE

/*
 * How this transaction set a boundary: the start of a live row, or the end of
 * an archived one.  See journal.c for where it is kept.
 */
typedef enum Scd2Origin
{
	SCD2_CARRIED,	  /* it did not */
	SCD2_AT_INSTANT,  /* to its instant or later; it follows if that moves */
	SCD2_AT_SUPPLIED, /* to a supplied time, which may not move */
	SCD2_RESUMED,	  /* back to the start of a version that it had closed */
} Scd2Origin;

typedef struct Scd2Boundary
{
	TimestampTz time;
	Scd2Origin origin;
	bool postdated; /* was it in the future when it was written? */
} Scd2Boundary;

extern TimestampTz scd2_instant(const Scd2Table *table);
extern void scd2_move_instant_to_clock(void);

/* The time of a change that produces this row or, given NULL, of a delete. */
extern Scd2Boundary scd2_time_of_change(const Scd2Table *table,
										TupleTableSlot *row);

extern bool scd2_dated_by_column(const Scd2Table *table);

extern Scd2Boundary scd2_pass_boundary(const Scd2Table *table,
									   TupleTableSlot *row, Scd2Boundary change,
									   Scd2Boundary last);
extern void scd2_too_early(const Scd2Table *table, TupleTableSlot *row,
						   TimestampTz time, TimestampTz last);
extern void scd2_warn_of_idle_time(void);

/* A boundary as it will be committed, if the instant moves no more. */
static inline Scd2Boundary
scd2_effective(const Scd2Table *table, Scd2Boundary boundary)
{
	if (boundary.origin == SCD2_AT_INSTANT)
	{
		TimestampTz instant = scd2_instant(table);

		if (boundary.time <= instant)
			return (Scd2Boundary){instant, SCD2_AT_INSTANT};
	}
	return boundary;
}

#endif /* SCD2_WRITE_CLOCK_H */
