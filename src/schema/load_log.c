/*
 * load_log.c
 *		What schema changes need of the load log.
 *
 * Later loads and erasures find a table's entries by its OID.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "schema/command.h"
#include "schema/load_log.h"
#include "utils/lsyscache.h"

static Oid
log_owner(void)
{
	return scd2_relation_owner(
		get_relname_relid("audit_log",
						  get_namespace_oid("scd2_private", false)));
}

bool
scd2_is_fed_by_loads(Oid relid)
{
	return scd2_query(
			   log_owner(),
			   "SELECT 1 FROM scd2_private.audit_log WHERE relid = %u AND reltype = %u"
			   " AND operation IN ('sync', 'apply') LIMIT 1",
			   relid, get_rel_type_id(relid)) != NIL;
}

void
scd2_move_load_log(Oid from, Oid to)
{
	scd2_query(log_owner(),
			   "UPDATE scd2_private.audit_log SET relid = %u, reltype = %u"
			   " WHERE relid = %u AND reltype = %u",
			   to, get_rel_type_id(to), from, get_rel_type_id(from));
}
