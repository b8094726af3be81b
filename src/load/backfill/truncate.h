/*
 * truncate.h
 *		A feed's truncate events, which say that every key is absent.
 */
#ifndef SCD2_LOAD_BACKFILL_TRUNCATE_H
#define SCD2_LOAD_BACKFILL_TRUNCATE_H

#include "load/backfill/splice.h"

/*
 * Remember the truncates in SCD2_WORK_TRUNCATE, and add the deletes that they
 * and earlier ones stand for.  Call it once all other changes have been added.
 */
extern void scd2_add_truncates(Scd2Splice *splice);

#endif /* SCD2_LOAD_BACKFILL_TRUNCATE_H */
