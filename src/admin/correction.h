/*
 * correction.h
 *		A call of scd2_correct(), and the versions that it is about.
 *
 * In the SQL, "v" is a version, $1 is "match" and $2 is "replace".
 */
#ifndef SCD2_ADMIN_CORRECTION_H
#define SCD2_ADMIN_CORRECTION_H

#include "load/audit.h"
#include "util/sql.h"

typedef struct Scd2Correction
{
	Scd2Load *load;
	Jsonb *match;	/* NULL for every version */
	Jsonb *replace; /* NULL if the versions did not exist */
	TimestampTz since;
	TimestampTz until;
	bool dry_run;

	/* These are set once the table is locked. */
	const Scd2Table *table;
	List *columns; /* the names of the replaced columns... */
	List *values;  /* ... and SQL for their values */
	int64 erased;  /* versions that match, but whose key was erased */
} Scd2Correction;

/* Set the table, and read "replace".  Does it move a start or an end? */
extern bool scd2_plan_correction(Scd2Correction *correction,
								 const Scd2Table *table);

/* Add the two parameters. */
extern void scd2_add_correction_params(const Scd2Correction *correction,
									   Scd2SqlOptions *options);

/* Run a query as the owner, and return its rows as scd2_execute_rows() does. */
extern List *scd2_correction_rows(const Scd2Correction *correction,
								  const char *sql);

/* A condition: "v" matches, is in the period, and is not right as it stands. */
extern char *scd2_wrong_version_sql(const Scd2Correction *correction);

/* A condition: the key of "v" has been erased. */
extern char *scd2_erased_version_sql(const Scd2Correction *correction);

/* A FROM item "v" and a WHERE clause, for the versions to be corrected. */
extern char *scd2_corrected_versions_sql(const Scd2Correction *correction);

/* Raise an error if history has been pruned beyond this time. */
extern void scd2_require_unpruned(const Scd2Table *table, TimestampTz time);

#endif /* SCD2_ADMIN_CORRECTION_H */
