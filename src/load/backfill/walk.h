/*
 * walk.h
 *		The state of a walk through each key's points; see points.h.
 */
#ifndef SCD2_LOAD_BACKFILL_WALK_H
#define SCD2_LOAD_BACKFILL_WALK_H

#include "load/backfill/change.h"
#include "table/row.h"

typedef struct Scd2Point
{
	bool exists; /* false for the one before a key's first */
	TimestampTz time;
	bool absent;
	TupleTableSlot *row; /* key, actor, order and, unless absent, values */

	/* What was stored about this instant.  The versions last until the next. */
	TupleTableSlot *began; /* or NULL */
	TupleTableSlot *ended; /* or NULL */
	bool remembered;
	TupleTableSlot *stored; /* its old values, if the splice has kept columns */

	bool from_change;	/* an incoming change took its place */
	bool news;			/* it says something that was not known */
	bool revised;		/* it is not as it was stored, if only in its order */
	bool retracted;		/* it only repeats the point before it */
	bool counted;		/* the news is that of a change to be counted */
	bool lacks_retired; /* nothing is known of its retired columns */
} Scd2Point;

/* How often something happened, and the key to which it first did. */
typedef struct Scd2Incidents
{
	int64 count;
	char *first;
} Scd2Incidents;

/* Empty slots mean "none". */
typedef struct Scd2Walk
{
	Scd2Splice *splice;
	const Scd2FoldRules *rules;
	List *telling; /* the given columns that history does not ignore */

	Scd2Point *point;		/* the current instant */
	Scd2Point *earlier;		/* the one before it */
	TupleTableSlot *active; /* the key's stored active version, once passed */

	/* Under a feed's rules, the changes that are news are not counted here. */
	Scd2LoadCounts counts;
	Scd2Incidents out_of_order;
	Scd2Incidents unknown_values;

	/* The rest is private to the walk. */
	Scd2RowSort *events;
	TupleTableSlot *key;
	TupleTableSlot *upcoming; /* the next stored version */
	TupleTableSlot *version;  /* the one that covers the current instant */
	TupleTableSlot *previous; /* the one before that */
	TupleTableSlot *change;	  /* this instant's changes, made into one */
	TupleTableSlot *lasting;  /* an overruling change that still holds */
	TupleTableSlot *trial;	  /* room for comparisons */
	TupleTableSlot *ordered;  /* the last point that had an order */
	bool ordered_is_new;
} Scd2Walk;

/* Did history know of this instant before? */
static inline bool
scd2_point_was_known(const Scd2Point *point)
{
	return point->remembered || point->began != NULL || point->ended != NULL;
}

/* A sort's head if it is of the current key, else NULL. */
static inline TupleTableSlot *
scd2_head_of_key(Scd2Walk *walk, Scd2RowSort *sort)
{
	if (sort->head == NULL ||
		!scd2_same_key(walk->splice->table, walk->key, sort->head))
		return NULL;
	return sort->head;
}

/* The same, if it is also of the current instant. */
static inline TupleTableSlot *
scd2_head_of_instant(Scd2Walk *walk, Scd2RowSort *sort)
{
	if (sort->head == NULL ||
		scd2_row_time(walk->splice, sort->head) != walk->point->time)
		return NULL;
	return scd2_head_of_key(walk, sort);
}

/* The values before the current point, or NULL if the key was absent. */
static inline TupleTableSlot *
scd2_values_before(const Scd2Walk *walk)
{
	return walk->earlier->absent ? NULL : walk->earlier->row;
}

static inline void
scd2_swap_rows(TupleTableSlot **a, TupleTableSlot **b)
{
	TupleTableSlot *was = *a;

	*a = *b;
	*b = was;
}

#endif /* SCD2_LOAD_BACKFILL_WALK_H */
