/*
 * load_log.c
 *		Making the load log follow a history to another table.
 *
 * Later loads and erasures find a table's entries by its OID.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "schema/command.h"
#include "schema/load_log.h"
#include "utils/lsyscache.h"

void
scd2_move_load_log(Oid from, Oid to)
{
	Oid log = get_relname_relid("audit_log",
								get_namespace_oid("scd2_private", false));

	scd2_query(scd2_relation_owner(log),
			   "UPDATE scd2_private.audit_log SET relid = %u, reltype = %u"
			   " WHERE relid = %u AND reltype = %u",
			   to, get_rel_type_id(to), from, get_rel_type_id(from));
}
