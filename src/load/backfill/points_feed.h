/*
 * points_feed.h
 *		What a feed's changes make of a point.
 */
#ifndef SCD2_LOAD_BACKFILL_POINTS_FEED_H
#define SCD2_LOAD_BACKFILL_POINTS_FEED_H

#include "load/backfill/walk.h"

/* Make this instant's changes into walk->change.  Are there any? */
extern bool scd2_read_changes(Scd2Walk *walk);

/* Let the point, which is as it was stored, meet this instant's changes. */
extern void scd2_follow_feed(Scd2Walk *walk);

#endif /* SCD2_LOAD_BACKFILL_POINTS_FEED_H */
