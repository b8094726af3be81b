/*
 * timescale.c
 *		Measuring time by how many versions an archive gained in it.
 *
 * A time's position is the number of block ranges that the versions which had
 * ended by then would fill, if those of each range ended at an even pace.  On
 * that scale quiet years and stray dates take no room.
 */
#include "postgres.h"

#include "admin/timescale.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

/*
 * The least time over which a range is spread; it keeps rounding errors small.
 */
#define RESOLUTION 1000

/* A time at which the pace changes. */
typedef struct Knot
{
	TimestampTz time;
	double pace; /* in ranges a microsecond, until the next knot */
	double position;
} Knot;

struct Scd2Timescale
{
	int count;
	Knot knots[FLEXIBLE_ARRAY_MEMBER];
};

static int
by_time(const void *a, const void *b)
{
	return timestamp_cmp_internal(((const Knot *) a)->time,
								  ((const Knot *) b)->time);
}

static double
position_after(const Knot *knot, TimestampTz time)
{
	return knot->position +
		   Max(0, knot->pace) * ((double) time - (double) knot->time);
}

/* Make the scale of these ranges, none of which is empty. */
Scd2Timescale *
scd2_make_timescale(const Scd2Range *ranges, int count)
{
	Scd2Timescale *scale =
		MemoryContextAllocHuge(CurrentMemoryContext,
							   offsetof(Scd2Timescale, knots) +
								   2 * (Size) count * sizeof(Knot));
	Knot *knots = scale->knots;

	/* Each knot first holds only its own change of pace. */
	scale->count = 0;
	for (int i = 0; i < count; i++)
	{
		TimestampTz from = Min(Max(ranges[i].min_end, MIN_TIMESTAMP),
							   SCD2_OPEN_END);
		TimestampTz to = Min(Max(ranges[i].max_end, from), SCD2_OPEN_END) +
						 RESOLUTION;
		double pace = 1 / ((double) to - (double) from);

		knots[scale->count++] = (Knot){from, pace};
		knots[scale->count++] = (Knot){to, -pace};
	}
	qsort(knots, scale->count, sizeof(Knot), by_time);

	for (int i = 1; i < scale->count; i++)
	{
		knots[i].position = position_after(&knots[i - 1], knots[i].time);
		knots[i].pace += knots[i - 1].pace;
	}
	knots[scale->count - 1].pace = 0;
	return scale;
}

double
scd2_position_of(const Scd2Timescale *scale, TimestampTz time)
{
	int low = 0;
	int high = scale->count;

	if (time < scale->knots[0].time)
		return 0;
	while (high - low > 1)
	{
		int middle = low + (high - low) / 2;

		if (scale->knots[middle].time <= time)
			low = middle;
		else
			high = middle;
	}
	return position_after(&scale->knots[low], time);
}
