/*
 * advice.h
 *		What to tell a user who has enabled a table, and what to warn of.
 */
#ifndef SCD2_ENABLE_ADVICE_H
#define SCD2_ENABLE_ADVICE_H

#include "table/table.h"

extern void scd2_announce(const Scd2Table *table, const List *repointed,
						  bool resumed, bool quiet);
extern void scd2_warn_of_touch_columns(const Scd2Table *table);
extern void scd2_warn_of_no_identity(const Scd2Table *table);
extern void scd2_warn_of_other_history(Oid relid);

#endif /* SCD2_ENABLE_ADVICE_H */
