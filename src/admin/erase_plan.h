/*
 * erase_plan.h
 *		The SQL that the arguments of scd2_erase() stand for.
 */
#ifndef SCD2_ADMIN_ERASE_PLAN_H
#define SCD2_ADMIN_ERASE_PLAN_H

#include "table/table.h"
#include "utils/jsonb.h"

/* The SQL reads "match" from $1 and "replace" from $2, and calls a row "v". */
typedef struct Scd2ErasePlan
{
	char *live_match; /* conditions */
	char *archive_match;
	char *replaced_match; /* for scd2_replaced_keys_sql() */
	bool match_is_key;	  /* it names the key's columns, and no others */

	/* The rest is empty if versions are to be removed. */
	List *replaced; /* names of the columns that are overwritten */
	List *live_set; /* assignments */
	List *archive_set;
	List *not_set; /* for each of live_set: the row has another value */

	/* For a destination: its source, which alone has the omitted values. */
	char *source;		/* as a FROM item; else NULL */
	char *source_match; /* NULL unless "match" names an omitted column */
	List *source_set;
} Scd2ErasePlan;

/* "replace" may be NULL. */
extern Scd2ErasePlan scd2_plan_erasure(const Scd2Table *table, Jsonb *match,
									   Jsonb *replace);

#endif /* SCD2_ADMIN_ERASE_PLAN_H */
