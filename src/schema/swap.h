/*
 * swap.h
 *		Noticing that another table has taken a history-mode table's place.
 */
#ifndef SCD2_SCHEMA_SWAP_H
#define SCD2_SCHEMA_SWAP_H

#include "table/table.h"

/* Remember the qualified name that a table had until just now. */
extern void scd2_note_former_name(const Scd2Link *link, char *name);

/*
 * The table that has taken this one's place, and the history-mode table whose
 * place this one has taken; or InvalidOid.  Neither is locked.
 */
extern Oid scd2_successor_of(const Scd2Link *link);
extern Oid scd2_predecessor_of(Oid relid);

/* Has a relation what looks like a system column?  This test is cheap. */
extern bool scd2_looks_like_copy(Oid relid);

/* The sentences that tell a user what to do about such a pair. */
extern char *scd2_swap_remedy(Oid predecessor, Oid successor);

#endif /* SCD2_SCHEMA_SWAP_H */
