/*
 * grants.c
 *		Giving the archive the table's grants for reading.
 *
 * The archive has exactly the table's SELECT grants, and nobody but its owner
 * has any other right on it.  The generated views and functions check the
 * reader's rights on the two tables, so they are themselves open to all.
 *
 * A restore replays the archive's grants as well as the table's, in any order,
 * so the archive is made to match whatever state it is found in.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_trigger.h"
#include "compat.h"
#include "miscadmin.h"
#include "schema/command.h"
#include "schema/grants.h"
#include "schema/views.h"
#include "storage/lmgr.h"
#include "util/names.h"
#include "utils/builtins.h"

#define NEEDED_RIGHTS (ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE)

/* GRANT locks nothing, and two at once would collide in the catalog. */
void
scd2_lock_grants(const Scd2Link *link)
{
	LockRelationOid(link->live, AccessShareLock);
	LockDatabaseObject(TriggerRelationId, link->trigger, 0, ExclusiveLock);
}

/* A restore grants on a generated view while a grant on its table opens it. */
void
scd2_lock_view_grants(Oid view)
{
	LockDatabaseObject(RelationRelationId, view, 0, ExclusiveLock);
}

/* Rows of (columns, grantee, privilege, grantable), the owner's left out. */
static char *
grants_on(Oid relid)
{
	return psprintf(
		"SELECT c.columns, CASE g.grantee WHEN 0 THEN 'PUBLIC'"
		" ELSE g.grantee::regrole::text END AS grantee,"
		" g.privilege_type AS privilege, g.is_grantable AS grantable"
		" FROM (SELECT '' AS columns, relacl AS acl FROM pg_class WHERE oid = %u"
		" UNION ALL SELECT format('(%%I)', attname), attacl FROM pg_attribute"
		" WHERE attrelid = %u AND NOT attisdropped) c, aclexplode(c.acl) g"
		" WHERE g.grantee <> %u",
		relid, relid, scd2_relation_owner(relid));
}

static char *
wanted_grants(const Scd2Link *link)
{
	return psprintf("SELECT columns, grantee, privilege, false"
					" FROM (%s) l WHERE privilege = 'SELECT'",
					grants_on(link->live));
}

bool
scd2_grants_in_step(const Scd2Link *link)
{
	char *has = grants_on(link->archive);
	char *wanted = wanted_grants(link);

	return scd2_query(SCD2_SYSTEM_ROLE,
					  "(%s EXCEPT %s) UNION ALL (%s EXCEPT %s)", has, wanted,
					  wanted, has) == NIL;
}

static void
open_to_all(const ObjectAddress *object)
{
	bool is_view = object->classId == RelationRelationId;
	char *name = getObjectIdentity(object, false);
	AclMode wanted = ACL_SELECT;

	if (!is_view)
	{
		if (object_aclcheck(ProcedureRelationId, object->objectId,
							ACL_ID_PUBLIC, ACL_EXECUTE) != ACLCHECK_OK)
			scd2_ddl(SCD2_SYSTEM_ROLE, "GRANT EXECUTE ON FUNCTION %s TO PUBLIC",
					 name);
		return;
	}

	if (strcmp(scd2_suffix_of(object), SCD2_CURRENT_SUFFIX) == 0)
		wanted |= ACL_INSERT | ACL_UPDATE | ACL_DELETE;
	if (pg_class_aclmask(object->objectId, ACL_ID_PUBLIC, wanted,
						 ACLMASK_ALL) == wanted)
		return;

	scd2_lock_view_grants(object->objectId);
	scd2_ddl(SCD2_SYSTEM_ROLE, "GRANT SELECT%s ON %s TO PUBLIC",
			 wanted == ACL_SELECT ? "" : ", INSERT, UPDATE, DELETE", name);
}

void
scd2_mirror_grants(const Scd2Link *link)
{
	char *archive = quote_literal_cstr(scd2_qualified_name(link->archive));
	char *wanted = wanted_grants(link);
	Oid owner = scd2_relation_owner(link->archive);
	List *objects;
	ListCell *cell;

	scd2_lock_grants(link);

	/* Revoking from a table revokes from its columns too, so grant after. */
	scd2_run_generated(
		SCD2_SYSTEM_ROLE,
		psprintf("SELECT format('REVOKE %%s %%s ON %%s FROM %%s CASCADE',"
				 " privilege, columns, %s, grantee) FROM (%s EXCEPT %s) x",
				 archive, grants_on(link->archive), wanted));
	scd2_run_generated(
		SCD2_SYSTEM_ROLE,
		psprintf("SELECT format('GRANT SELECT %%s ON %%s TO %%s', columns, %s,"
				 " grantee) FROM (%s EXCEPT %s) x ORDER BY 1",
				 archive, wanted, grants_on(link->archive)));

	/* We work on the archive as its owner, who could grant this anyway. */
	if (pg_class_aclmask(link->archive, owner, NEEDED_RIGHTS, ACLMASK_ALL) !=
		NEEDED_RIGHTS)
		scd2_ddl(SCD2_SYSTEM_ROLE, "GRANT ALL ON %s TO %s",
				 scd2_qualified_name(link->archive),
				 quote_identifier(GetUserNameFromId(owner, false)));

	objects = scd2_generated_objects(link->live);
	foreach(cell, objects)
		open_to_all(lfirst(cell));
}
