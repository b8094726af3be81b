/*
 * dependents.h
 *		What else reads a table.
 */
#ifndef SCD2_SCHEMA_DEPENDENTS_H
#define SCD2_SCHEMA_DEPENDENTS_H

#include "table/settings.h"

/*
 * Descriptions of the views, rules, policies, functions, foreign keys and
 * publications that read a table, scd2's own left out.
 */
extern List *scd2_readers_of(Oid relid);

/*
 * For a table that becomes inline: make those that the user owns read ONLY it,
 * and leave the others.  Returns descriptions of those that changed.  The
 * second function undoes that.  The caller stores the settings.
 */
extern List *scd2_repoint_readers(Oid relid, Scd2Settings *settings);
extern void scd2_restore_readers(Oid relid, Scd2Settings *settings);

/* Warn if a policy reads the closed versions of an inline table. */
extern void scd2_warn_of_policy(Oid relid, const char *name);

#endif /* SCD2_SCHEMA_DEPENDENTS_H */
