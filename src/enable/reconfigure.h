/*
 * reconfigure.h
 *		Changing the settings of a table that is in history mode.
 */
#ifndef SCD2_ENABLE_RECONFIGURE_H
#define SCD2_ENABLE_RECONFIGURE_H

#include "table/table.h"

extern List *scd2_reconfigure(const Scd2Table *old, Scd2Settings *settings,
							  bool drop_history);
extern void scd2_require_drop_history(const char *table, bool drop_history,
									  const char *detail,
									  const char *alternative);
extern void scd2_fill_deleted_column(const Scd2Table *table);
extern void scd2_drop_superseded(const Scd2Table *table, bool drop_history);

#endif /* SCD2_ENABLE_RECONFIGURE_H */
