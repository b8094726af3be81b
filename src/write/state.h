/*
 * state.h
 *		The instant and whatever else of the write path a savepoint can undo.
 */
#ifndef SCD2_WRITE_STATE_H
#define SCD2_WRITE_STATE_H

#include "table/settings.h"

/* An instant ahead of the clock, for one table or for one owner's tables. */
typedef struct Scd2ScopedInstant
{
	Oid scope;
	TimestampTz instant;
} Scd2ScopedInstant;

typedef struct Scd2Override
{
	Oid live;
	char *column;
	TimestampTz at;
	const struct Scd2Override *outer;
} Scd2Override;

typedef struct Scd2Edit
{
	Scd2Link link;
	bool includes_live;
	int trigger_depth;
	struct Scd2WriteBack *write_back; /* for a destination's active rows */
	const struct Scd2Edit *outer;
} Scd2Edit;

typedef struct Scd2State
{
	TimestampTz instant;
	List *scoped;
	TimestampTz supplied;
	Oid supplied_by;	 /* InvalidOid if no time is supplied */
	bool supplied_alone; /* by a SELECT outside a transaction block */
	const Scd2Override *override;
	const Scd2Edit *edit;

	SubTransactionId subxact;
	struct Scd2State *outer;
} Scd2State;

/* Advances when a transaction ends or a subtransaction fails. */
extern uint64 scd2_epoch;

/* Has this transaction asked for its state, as it must to date anything? */
extern bool scd2_state_in_use(void);

extern const Scd2State *scd2_state(void);
extern Scd2State *scd2_state_to_change(void);

extern void scd2_state_end_subxact(SubTransactionId subxact,
								   SubTransactionId parent, bool commit);
extern void scd2_state_end_xact(void);

#endif /* SCD2_WRITE_STATE_H */
