/*
 * query.c
 *		Checks, locks and SQL that several of the administrator's functions use.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "admin/query.h"
#include "compat.h"
#include "util/locks.h"
#include "util/names.h"

bool
scd2_may_read_all(Oid relid)
{
	if (object_ownercheck(RelationRelationId, relid, GetUserId()))
		return true;
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

void
scd2_require_read_all(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	if (!scd2_may_read_all(relid))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", name),
				errdetail("This needs the right to read every row and "
						  "column."));
}

void
scd2_lock_past(const Scd2Table *table, LOCKMODE lockmode)
{
	scd2_lock(SCD2_LOCK_PAST, table->link.archive, 0, lockmode);
}

char *
scd2_key_json_sql(const Scd2Table *table, const char *alias)
{
	List *fields = NIL;
	ListCell *cell;

	foreach(cell, scd2_key_columns(table))
		fields = lappend(fields,
						 psprintf("%s, %s.%s", quote_literal_cstr(lfirst(cell)),
								  alias, quote_identifier(lfirst(cell))));
	return psprintf("pg_catalog.jsonb_build_object(%s)",
					scd2_concat(fields, ", "));
}

/*
 * Lock and return a table after a commit.  Return NULL if it has meanwhile been
 * dropped, disabled or given to another owner, or if it is damaged.
 */
Scd2Table *
scd2_reopen(Oid relid, LOCKMODE lockmode)
{
	Scd2Table *table;

	LockRelationOid(relid, lockmode);
	table = scd2_table_lookup(relid);
	if (table == NULL ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return NULL;
	if (table->damage != NULL)
	{
		ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("skipping table \"%s\", whose history needs repair",
					   table->name),
				errdetail_internal("%s", table->damage));
		return NULL;
	}
	return table;
}
