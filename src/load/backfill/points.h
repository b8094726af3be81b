/*
 * points.h
 *		Walking through all that is known of each key, an instant at a time.
 *
 * A point is an instant at which a key is known to have had certain values, or
 * to have been absent: a version's start or end, a remembered event, or an
 * incoming change.
 */
#ifndef SCD2_LOAD_BACKFILL_POINTS_H
#define SCD2_LOAD_BACKFILL_POINTS_H

#include "load/backfill/walk.h"

/* Read the history that the splice's changes touch, and sort it with them. */
extern Scd2Walk *scd2_walk_begin(Scd2Splice *splice,
								 const Scd2FoldRules *rules);

/*
 * Move to the next key, or to the key's next point; false at the end.  After a
 * key's last point, "earlier" is that point.
 */
extern bool scd2_next_key(Scd2Walk *walk);
extern bool scd2_next_point(Scd2Walk *walk);

#endif /* SCD2_LOAD_BACKFILL_POINTS_H */
