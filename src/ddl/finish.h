/*
 * finish.h
 *		The end of a user's command: making the archive and the views follow.
 */
#ifndef SCD2_DDL_FINISH_H
#define SCD2_DDL_FINISH_H

#include "ddl/change.h"

/* Do what the start of the command left in this list of Scd2Change. */
extern void scd2_finish_changes(const List *changes);

#endif /* SCD2_DDL_FINISH_H */
