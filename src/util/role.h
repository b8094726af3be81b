/*
 * role.h
 *		Acting as another role, and under other settings, for a while.
 */
#ifndef SCD2_UTIL_ROLE_H
#define SCD2_UTIL_ROLE_H

#include "nodes/parsenodes.h"

/* What scd2_leave_role() puts back. */
typedef struct Scd2SavedRole
{
	Oid user;
	int security_context;
	int guc_level;
} Scd2SavedRole;

/*
 * Act as a role in a restricted operation, with search_path pinned to
 * pg_catalog and with FORCE ROW LEVEL SECURITY lifted from its own tables.
 * An error undoes this without help.
 */
extern void scd2_enter_role(Oid role, Scd2SavedRole *saved);
extern void scd2_leave_role(const Scd2SavedRole *saved);

/*
 * Change a setting that any user may change, until scd2_leave_role() or the
 * end of the caller's own NewGUCNestLevel().
 */
extern void scd2_set_for_now(const char *name, const char *value);

extern bool scd2_has_schema_right(Oid schema, Oid role, AclMode right);

#endif /* SCD2_UTIL_ROLE_H */
