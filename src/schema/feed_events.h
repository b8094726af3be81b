/*
 * feed_events.h
 *		What scd2_apply() remembers of events that left no version.
 *
 * A delete of an absent key, or an update that changes nothing, comes to
 * matter when an earlier event arrives late.  So scd2_apply() remembers that
 * the key had an event at that time.  What the event said is what history says
 * for that time, so only the key and the columns that history ignores are
 * stored with it.
 *
 * Events are in one side table, the feed table, whose columns have the table's
 * names and begin with the key.  Truncates have no key, and are in another.
 * Each is made when it is first needed.
 */
#ifndef SCD2_SCHEMA_FEED_EVENTS_H
#define SCD2_SCHEMA_FEED_EVENTS_H

#include "table/table.h"
#include "util/sql.h"

#define SCD2_FEED_TIME "_scd2_feed_at"
#define SCD2_FEED_ORDER "_scd2_feed_order"
#define SCD2_FEED_KEPT "_scd2_feed_kept" /* see load/backfill/kept.h */

/* The two side tables, or InvalidOid. */
extern Oid scd2_feed_table(Oid relid);
extern Oid scd2_truncates_table(Oid relid);

/* Is there a feed table, and has it needed the column SCD2_FEED_KEPT? */
extern bool scd2_feed_has_kept(const Scd2Table *table);

/*
 * The attribute numbers of the columns whose values are stored with an event.
 */
extern List *scd2_feed_value_columns(const Scd2Table *table);

/*
 * The rest act as the table's owner, so the caller must have checked that it
 * may.  All but the first two do nothing to a side table that is not there.
 */

/* Return the feed table, made if need be; with_kept, also that column. */
extern Oid scd2_make_feed_table(const Scd2Table *table, bool with_kept);

/* Remember the times and orders in a table that these options provide. */
extern void scd2_remember_truncates(const Scd2Table *table,
									const Scd2SqlOptions *options,
									const char *name);

/* Bring the feed table's columns into line with the table and its settings. */
extern void scd2_follow_feed_table(const Scd2Table *table);

/* For ALTER TABLE: a column's new name, and the action that retypes a key. */
extern void scd2_rename_in_feed_table(Oid relid, const char *from,
									  const char *to);
extern void scd2_retype_feed_table(Oid relid, const char *path,
								   const char *action);

/* Turn row security on for it where it is on for the table. */
extern void scd2_secure_feed_table(Oid relid);

/* Drop both side tables. */
extern void scd2_drop_feed_table(Oid relid);

/* For pruning: forget the events up to and including this time. */
extern void scd2_prune_feed_table(const Scd2Table *table, TimestampTz horizon);

/*
 * For erasure: the statement that forgets the rows "v" whose key passes a
 * test, or NULL.  The caller runs it, as the owner.
 */
extern char *scd2_erase_feed_sql(const Scd2Table *table, const char *condition);

#endif /* SCD2_SCHEMA_FEED_EVENTS_H */
