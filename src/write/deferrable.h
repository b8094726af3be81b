/*
 * deferrable.h
 *		Keys of a source that more than one transaction is writing.
 */
#ifndef SCD2_WRITE_DEFERRABLE_H
#define SCD2_WRITE_DEFERRABLE_H

#include "write/target.h"

/*
 * Return whether a deferrable key is contested, and if so keep it for commit.
 */
extern bool scd2_put_off_key(const Scd2Target *target, Relation heap,
							 TupleTableSlot *key);

/* For just before commit, and for the end of any transaction. */
extern void scd2_forward_put_off_keys(void);
extern void scd2_forget_put_off_keys(void);

#endif /* SCD2_WRITE_DEFERRABLE_H */
