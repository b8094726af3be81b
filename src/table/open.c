/*
 * open.c
 *		Opening the table that a user named, with errors that give advice.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "compat.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "table/destination.h"
#include "table/shards.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Return a relation's name, or raise an error if it has been dropped. */
static char *
existing_name(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return name;
}

void
scd2_require_owner(Oid relid)
{
	char *name = existing_name(relid);

	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER,
					   get_relkind_objtype(get_rel_relkind(relid)), name);
}

/* Raise the error for naming a table's archive or partition in its place. */
static void
part_of_another(Oid relid, const char *part, Oid live)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is %s of history-mode table \"%s\"",
				   get_rel_name(relid), part, get_rel_name(live)),
			errhint("Name %s instead.", scd2_qualified_name(live)));
}

void
scd2_refuse_archive_or_partition(Oid relid)
{
	Oid root = scd2_root_of(relid);
	Scd2Link link;

	if (scd2_link_of_archive(relid, &link))
		part_of_another(relid, "the archive", link.live);
	if (root != relid &&
		(scd2_link_of_table(root, &link) || scd2_is_source(root)))
		part_of_another(relid, "a partition", root);
}

void
scd2_refuse_sharded(Oid relid)
{
	Scd2Link link;

	if (scd2_link_of_shards(relid, &link))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("history of sharded table \"%s\" can only be read here",
					   get_rel_name(link.live)),
				errhint("Make this call on each shard."));
}

/* Raise the error that best says why this is not a history-mode table. */
static void
not_in_history_mode(Oid relid)
{
	char *name = existing_name(relid);
	char relkind = get_rel_relkind(relid);

	scd2_refuse_archive_or_partition(relid);
	scd2_refuse_sharded(relid);
	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table", name),
				errhint("Name a table that is listed in scd2_tables."));
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("table \"%s\" is not in history mode", name),
			errhint("Run SELECT scd2_enable(%s) first.",
					quote_literal_cstr(scd2_qualified_name(relid))));
}

/* Lock and return the destination of a source, which is locked already. */
static Scd2Table *
open_destination(Oid source, LOCKMODE lockmode)
{
	const Scd2Pair *pair = scd2_pair_lookup(source);

	if (pair == NULL || pair->source != source)
		not_in_history_mode(source);
	if (!OidIsValid(pair->destination))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" has lost its destination",
					   get_rel_name(source)),
				errdetail("%s is missing, or is another table's.", pair->named),
				errhint("Restore it, or call scd2_enable() with "
						"\"destination\" to start a history, or "
						"scd2_disable() to keep none."));
	if (lockmode != NoLock)
		LockRelationOid(pair->destination, lockmode);
	return scd2_table_lookup(pair->destination);
}

Scd2Table *
scd2_table_open_damaged(Oid relid, LOCKMODE lockmode)
{
	Scd2Table *table;

	/*
	 * Whoever would write to a destination, or keep its writers out, locks its
	 * source first, as they do.  Readers and maintenance leave it alone.
	 */
	if (lockmode > AccessShareLock && lockmode != ShareUpdateExclusiveLock)
	{
		Oid source = scd2_source_of(relid);

		if (OidIsValid(source))
			LockRelationOid(source, lockmode);
	}
	if (lockmode != NoLock)
		LockRelationOid(relid, lockmode);

	table = scd2_table_lookup(relid);
	if (table == NULL)
		return open_destination(relid, lockmode);
	if (table->link.live != relid)
		not_in_history_mode(relid);
	return table;
}

Scd2Table *
scd2_table_open(Oid relid, LOCKMODE lockmode)
{
	Scd2Table *table = scd2_table_open_damaged(relid, lockmode);

	scd2_require_sound(table);
	return table;
}

Scd2Table *
scd2_table_open_readable(Oid relid)
{
	Scd2Table *table = scd2_sharded_table(relid);

	return table != NULL ? table : scd2_table_open(relid, AccessShareLock);
}

Scd2Table *
scd2_table_open_owned(Oid relid, LOCKMODE lockmode)
{
	Scd2Table *table;

	scd2_require_owner(relid);
	table = scd2_table_open(relid, lockmode);

	/* The owner may have changed while we waited. */
	scd2_require_owner(relid);
	return table;
}
