/*
 * feed_events.h
 *		What scd2_apply() remembers of events that left no version.
 *
 * A delete of an absent key, or an update that changes nothing, comes to
 * matter when an earlier event arrives late.  A mark says that a key had an
 * event at some time; what the event said is what history says for that time.
 * So marks hold no values but the key and the columns that history ignores.
 *
 * They are kept in a companion of the table, made when one is first needed.
 * Its columns have the table's names, and the key comes first.
 */
#ifndef SCD2_SCHEMA_FEED_EVENTS_H
#define SCD2_SCHEMA_FEED_EVENTS_H

#include "table/table.h"

#define SCD2_FEED_TIME "_scd2_feed_at"
#define SCD2_FEED_ORDER "_scd2_feed_order"

/* The table of marks, or InvalidOid. */
extern Oid scd2_feed_table(Oid relid);

/* The attribute numbers of the columns whose values a mark keeps. */
extern List *scd2_feed_value_columns(const Scd2Table *table);

/*
 * The rest act as the table's owner, so the caller must have checked that it
 * may.  All but the first do nothing if there is no table of marks.
 */
extern Oid scd2_make_feed_table(const Scd2Table *table);

/* Bring its columns into line with the table's columns and settings. */
extern void scd2_follow_feed_table(const Scd2Table *table);

/* For ALTER TABLE: a column's new name, and the action that retypes a key. */
extern void scd2_rename_in_feed_table(Oid relid, const char *from,
									  const char *to);
extern void scd2_retype_feed_table(Oid relid, const char *path,
								   const char *action);

/* Turn row security on for it where it is on for the table. */
extern void scd2_secure_feed_table(Oid relid);

extern void scd2_drop_feed_table(Oid relid);

/* For pruning: forget the events up to and including this time. */
extern void scd2_prune_feed_table(const Scd2Table *table, TimestampTz horizon);

/*
 * For erasure: the statement that forgets the rows "v" whose key passes a
 * test, or NULL.  The caller runs it, as the owner.
 */
extern char *scd2_erase_feed_sql(const Scd2Table *table, const char *condition);

#endif /* SCD2_SCHEMA_FEED_EVENTS_H */
