/*
 * role.c
 *		Acting as another role, and under other settings, for a while.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "compat.h"
#include "miscadmin.h"
#include "util/role.h"
#include "utils/guc.h"

void
scd2_set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

static bool
may_use_default_tablespace(Oid role)
{
	Oid tablespace = GetDefaultTablespace(RELPERSISTENCE_PERMANENT, false);

	return !OidIsValid(tablespace) ||
		   object_aclcheck(TableSpaceRelationId, tablespace, role,
						   ACL_CREATE) == ACLCHECK_OK;
}

void
scd2_enter_role(Oid role, Scd2SavedRole *saved)
{
	GetUserIdAndSecContext(&saved->user, &saved->security_context);
	SetUserIdAndSecContext(role, saved->security_context |
									 SECURITY_RESTRICTED_OPERATION |
									 SECURITY_NOFORCE_RLS);
	saved->guc_level = NewGUCNestLevel();
	scd2_set_for_now("search_path", "pg_catalog, pg_temp");

	/* Anyone can name any tablespace, so both roles must be able to use it. */
	if (!may_use_default_tablespace(saved->user) ||
		!may_use_default_tablespace(role))
		scd2_set_for_now("default_tablespace", "");
}

void
scd2_leave_role(const Scd2SavedRole *saved)
{
	AtEOXact_GUC(false, saved->guc_level);
	SetUserIdAndSecContext(saved->user, saved->security_context);
}

bool
scd2_has_schema_right(Oid schema, Oid role, AclMode right)
{
	return object_aclcheck(NamespaceRelationId, schema, role, right) ==
		   ACLCHECK_OK;
}
