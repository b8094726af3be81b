/*
 * unrecorded.h
 *		Changes that are made while recording is off.
 */
#ifndef SCD2_WRITE_UNRECORDED_H
#define SCD2_WRITE_UNRECORDED_H

#include "fmgr.h"
#include "table/table.h"
#include "utils/relcache.h"

/* Does the stamp trigger of this live heap fire, in this session? */
extern bool scd2_is_recording(Relation live);

/* All that the record and truncate triggers do while it does not. */
extern void scd2_unrecorded_change(FunctionCallInfo fcinfo);

/* Store whether the archive's guard is to act as if it were disabled. */
extern void scd2_set_unguarded(const Scd2Link *link, bool unguarded);

/*
 * Before TRUNCATE of an archive: return whether it may go ahead, and if so
 * move the table's beginning.
 */
extern bool scd2_accept_archive_truncate(Relation archive);

/* In an archive's row guard: return whether a user's write may go ahead. */
extern bool scd2_accept_archive_write(FunctionCallInfo fcinfo);

/* Widen the period that scd2_check() reports.  "from" may be -infinity. */
extern void scd2_note_unrecorded(const Scd2Link *link, TimestampTz from,
								 TimestampTz to);

/* Does a subscription fill the archive, so that another server records? */
extern bool scd2_is_subscribed_copy(const Scd2Link *link);

/* Does this heap, which the caller has locked, hold no row? */
extern bool scd2_heap_is_empty(Oid relid);

#endif /* SCD2_WRITE_UNRECORDED_H */
