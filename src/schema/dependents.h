/*
 * dependents.h
 *		What else reads a table.
 */
#ifndef SCD2_SCHEMA_DEPENDENTS_H
#define SCD2_SCHEMA_DEPENDENTS_H

#include "nodes/pg_list.h"

/*
 * Descriptions of the views, rules, policies, functions, foreign keys and
 * publications that read a table, scd2's own left out.
 */
extern List *scd2_readers_of(Oid relid);

/*
 * Make those that can be, read ONLY the table, and warn of the others.
 * Returns descriptions of those that changed.
 */
extern List *scd2_repoint_readers(Oid relid);

/* Warn if a policy reads the closed versions of an inline table. */
extern void scd2_warn_of_policy(Oid relid, const char *name);

#endif /* SCD2_SCHEMA_DEPENDENTS_H */
