/*
 * undo_plan.h
 *		Working out what undoing a transaction does to one table.
 */
#ifndef SCD2_ADMIN_UNDO_PLAN_H
#define SCD2_ADMIN_UNDO_PLAN_H

#include "admin/revert.h"

/* In the order in which they are written. */
typedef enum Scd2UndoStep
{
	SCD2_UNDO_DELETE,
	SCD2_UNDO_UPDATE,
	SCD2_UNDO_INSERT,
} Scd2UndoStep;

#define SCD2_NUM_UNDO_STEPS (SCD2_UNDO_INSERT + 1)

/*
 * Each set of rows is a table of the options that the plan was begun with, and
 * has the table's key and user columns.
 */
typedef struct Scd2UndoPlan
{
	const Scd2Table *table;
	TimestampTz at;
	Scd2RevertedColumns columns;
	Scd2SqlOptions *options;

	char
		*changed; /* the name of the set of keys that the transaction changed */
	char *names[SCD2_NUM_UNDO_STEPS]; /* and of the rows for each step */
	int64 counts[SCD2_NUM_UNDO_STEPS];
	List *updated; /* the columns in which some updated row changes */
} Scd2UndoPlan;

/* Did any version of the table start or end at this time? */
extern bool scd2_changed_at(const Scd2Table *table, TimestampTz at);

/* Find the keys that changed at this time; with "lock", lock their rows. */
extern Scd2UndoPlan *scd2_begin_undo_plan(const Scd2Table *table,
										  TimestampTz at,
										  Scd2SqlOptions *options, bool lock);

/* A sentence that names the rows whose values have changed again; or NULL. */
extern char *scd2_undo_conflicts(const Scd2UndoPlan *plan);

/* If there are none, work out the rows for each step. */
extern void scd2_finish_undo_plan(Scd2UndoPlan *plan);

/* Free the sets of rows of all the plans that used these options. */
extern void scd2_end_undo_plans(Scd2SqlOptions *options);

#endif /* SCD2_ADMIN_UNDO_PLAN_H */
