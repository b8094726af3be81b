/*
 * revert.h
 *		What it takes to write old values back, for restore, undo and correct.
 */
#ifndef SCD2_ADMIN_REVERT_H
#define SCD2_ADMIN_REVERT_H

#include "table/table.h"
#include "util/sql.h"

/* The columns in which an old version can be written back, by name. */
typedef struct Scd2RevertedColumns
{
	List *inserted; /* those that a row comes back with */
	List *updated;	/* those that an UPDATE can set */
	List *compared; /* those of them whose change makes a version */
} Scd2RevertedColumns;

extern Scd2RevertedColumns scd2_reverted_columns(const Scd2Table *table);

/* A sentence on why a column cannot be given a value; NULL if it can. */
extern const char *scd2_why_not_set(const Scd2Table *table, const char *name);

/* Is this a user column of a destination that its source no longer has? */
extern bool scd2_is_former_column(const Scd2Table *table, const char *name);

/* Is the column GENERATED ALWAYS AS IDENTITY, in the table that is written? */
extern bool scd2_is_always_identity(const Scd2Table *table, const char *name);

/*
 * The earliest instant at which all the table's rows are known.  This reads the
 * catalog again, since a prune waits for nobody and may have just committed.
 */
extern TimestampTz scd2_known_since(const Scd2Table *table);

/* "INSERT INTO t (columns) SELECT p.columns", for the table that is written. */
extern char *scd2_insert_sql(const Scd2Table *table, const List *columns);

/*
 * Run queries, or DML with RETURNING, as the steps of one statement, so that
 * foreign keys are checked when all is done.  The steps run in order, so that a
 * unique value is given up before another row takes it.  Returns their row
 * counts; a NULL step counts none.
 */
extern int64 *scd2_run_steps(const Scd2SqlOptions *options, const List *steps);

#endif /* SCD2_ADMIN_REVERT_H */
