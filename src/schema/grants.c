/*
 * grants.c
 *		Giving the archive and the generated views the table's grants.
 *
 * Each has exactly the table's SELECT grants, by table and by column, and
 * <t>_current those for writing too.  Nobody but the owner has any other right.
 *
 * The views read with their owner's rights, as views do, which would bypass row
 * security.  So where the table has that, they are security_invoker.  Release
 * 1.0.0 made them all so, and granted them to PUBLIC: the option must never go
 * before that grant has.  The functions check their caller's rights on the two
 * heaps, and are open to all.
 *
 * A sharded table's view is always security_invoker, or it would reach the
 * shards by its owner's user mapping, and bypass the grants and policies there.
 * The partitions of its history have no grants.
 *
 * A restore replays the grants of all these objects, in any order, so each is
 * made to match from whatever state it is found in.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "compat.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/grants.h"
#include "schema/lock.h"
#include "storage/lmgr.h"
#include "table/shards.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#define OWNERS_RIGHTS (ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE)

/*
 * Wait for any other change of this history's grants.  GRANT itself locks
 * nothing, and two at once would collide in the catalog.
 */
void
scd2_lock_grants(const Scd2Link *link)
{
	LockRelationOid(link->live, AccessShareLock);
	LockDatabaseObject(TriggerRelationId, link->trigger, 0, ExclusiveLock);
}

/* SQL for a relation's grants to others than its owner; '' is "all columns". */
static char *
grants_on(Oid relid)
{
	return psprintf(
		"SELECT c.attname, CASE g.grantee WHEN 0 THEN 'PUBLIC'"
		" ELSE g.grantee::regrole::text END AS grantee,"
		" g.privilege_type AS privilege, g.is_grantable AS grantable"
		" FROM (SELECT ''::name AS attname, relacl AS acl FROM pg_class"
		" WHERE oid = %u UNION ALL SELECT attname, attacl FROM pg_attribute"
		" WHERE attrelid = %u AND NOT attisdropped) c, aclexplode(c.acl) g"
		" WHERE g.grantee <> %u",
		relid, relid, scd2_relation_owner(relid));
}

/* The same for the grants that the archive or a view should have. */
static char *
wanted_grants(Oid live, Oid relid)
{
	bool writable = relid == scd2_generated_view(live, SCD2_CURRENT_SUFFIX);

	/* The history of shards has no policies, so only the owner may read it. */
	if (get_rel_relispartition(relid) ||
		(get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
		 scd2_has_row_security(live)))
		live = InvalidOid;
	return psprintf("SELECT attname, grantee, privilege, false FROM (%s) l"
					" WHERE privilege IN ('SELECT'%s) AND (attname = '' OR"
					" attname IN (SELECT attname FROM pg_attribute"
					" WHERE attrelid = %u))",
					grants_on(live),
					writable ? ", 'INSERT', 'UPDATE', 'DELETE'" : "", relid);
}

/* A command, made from a format, for each grant in "a" that is not in "b". */
static List *
commands_for(Oid relid, const char *format, const char *a, const char *b)
{
	return scd2_catalog(
		"SELECT format('%s', privilege, '(' || quote_ident(nullif(attname, ''))"
		" || ')', %u::regclass, grantee) FROM (%s EXCEPT %s) x"
		" (attname, grantee, privilege) ORDER BY 1",
		format, relid, a, b);
}

/* The commands that take away what a relation should not have. */
static List *
revokes_for(Oid live, Oid relid)
{
	return commands_for(relid, "REVOKE %s %s ON %s FROM %s CASCADE",
						grants_on(relid), wanted_grants(live, relid));
}

/* The commands that give it what it lacks. */
static List *
grants_for(Oid live, Oid relid)
{
	return commands_for(relid, "GRANT %s %s ON %s TO %s",
						wanted_grants(live, relid), grants_on(relid));
}

static bool
is_mirrored(Oid live, Oid relid)
{
	return revokes_for(live, relid) == NIL && grants_for(live, relid) == NIL;
}

/*
 * Make a relation's grants match.  Revoking from a relation revokes from its
 * columns too, so that comes first.
 */
static void
mirror(Oid live, Oid relid)
{
	Oid owner = scd2_relation_owner(relid);

	scd2_run_each(relid, revokes_for(live, relid));
	scd2_run_each(relid, grants_for(live, relid));

	/* We work on it as its owner, who could grant this anyway. */
	if (pg_class_aclmask(relid, owner, OWNERS_RIGHTS, ACLMASK_ALL) !=
		OWNERS_RIGHTS)
		scd2_ddl_on(relid, "GRANT ALL ON %s TO %s", scd2_qualified_name(relid),
					quote_identifier(GetUserNameFromId(owner, false)));
}

bool
scd2_has_row_security(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	return HeapTupleIsValid(tuple) &&
		   ((Form_pg_class) GETSTRUCT(tuple))->relrowsecurity;
}

bool
scd2_is_invoker(Oid view)
{
	return scd2_catalog(
			   "SELECT 1 FROM pg_class, pg_options_to_table(reloptions)"
			   " WHERE oid = %u AND CASE option_name"
			   " WHEN 'security_invoker' THEN option_value::boolean END",
			   view) != NIL;
}

static bool
is_sharded(Oid relid)
{
	Scd2Link link;

	return scd2_link_of_shards(relid, &link);
}

/* Must a table's views be security_invoker? */
static bool
needs_invoker(Oid relid)
{
	return scd2_has_row_security(relid) || is_sharded(relid);
}

/* Are the views security_invoker exactly if they must be? */
bool
scd2_views_fit_row_security(Oid relid)
{
	ListCell *cell;

	foreach(cell, scd2_generated_views(relid))
	{
		if (scd2_is_invoker(lfirst_oid(cell)) != needs_invoker(relid))
			return false;
	}
	return true;
}

/*
 * Have the archive and the views exactly the grants that they should?  A
 * security_invoker view gives nothing away, so one that release 1.0.0 may have
 * made passes whatever its grants are.
 */
bool
scd2_grants_in_step(const Scd2Link *link)
{
	ListCell *cell;

	foreach(cell, scd2_generated_views(link->live))
	{
		Oid view = lfirst_oid(cell);
		bool invoker = scd2_is_invoker(view);

		if (invoker && !is_sharded(link->live))
			continue;
		if (invoker != needs_invoker(link->live) ||
			!is_mirrored(link->live, view))
			return false;
	}
	foreach(cell, find_all_inheritors(link->archive, NoLock, NULL))
	{
		if (!is_mirrored(link->live, lfirst_oid(cell)))
			return false;
	}
	return true;
}

/* Let everyone call the generated functions. */
static void
open_functions(Oid live)
{
	ListCell *cell;

	foreach(cell, scd2_as_of_functions(live, "ours"))
	{
		Oid function = atooid(lfirst(cell));

		if (object_aclcheck(ProcedureRelationId, function, ACL_ID_PUBLIC,
							ACL_EXECUTE) != ACLCHECK_OK)
			scd2_ddl_on(live, "GRANT EXECUTE ON FUNCTION %s TO PUBLIC",
						format_procedure_qualified(function));
	}
}

/* Make the grants, and the views' option, what they should be. */
void
scd2_mirror_grants(const Scd2Link *link)
{
	Oid live = link->live;
	bool fit;
	ListCell *cell;

	scd2_lock_grants(link);
	fit = scd2_views_fit_row_security(live);
	if (!fit)
		scd2_lock_views(live);

	foreach(cell, find_all_inheritors(link->archive, NoLock, NULL))
		mirror(live, lfirst_oid(cell));
	foreach(cell, scd2_generated_views(live))
	{
		mirror(live, lfirst_oid(cell));
		if (!fit)
			scd2_alter(lfirst_oid(cell), "%s",
					   needs_invoker(live) ? "SET (security_invoker = true)" :
											 "RESET (security_invoker)");
	}
	open_functions(live);
}
