/*
 * drop.c
 *		The start of DROP: saving, or accounting for, the versions in its way.
 *
 * A DROP can reach a table, its archive, a partition, a column of either heap,
 * or scd2 itself, directly or by CASCADE.  If the command then fails, what was
 * done here is rolled back with it.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "compat.h"
#include "ddl/attributes.h"
#include "ddl/drop.h"
#include "ddl/drop_set.h"
#include "ddl/indexes.h"
#include "ddl/source_drop.h"
#include "enable/disable.h"
#include "miscadmin.h"
#include "schema/active_values.h"
#include "schema/archive.h"
#include "schema/archive_columns.h"
#include "schema/command.h"
#include "schema/lock.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/visit.h"

typedef struct Drop
{
	Scd2DropSet *drop_set;
	bool cascades;	  /* will it go through whatever depends on its targets? */
	ObjectType names; /* what its targets are */
	List *changes;
} Drop;

static bool
drops_table(const Drop *drop, Oid relid)
{
	return scd2_in_drop_set(drop->drop_set, RelationRelationId, relid);
}

/* The command's change for a table, made ready for its columns to change. */
static Scd2Change *
reshape(Drop *drop, const Scd2Link *link)
{
	Scd2Change *change = scd2_change_for(&drop->changes, link);

	if (!change->reshapes)
	{
		scd2_begin_reshape(change);
		scd2_expect_rewrite(change);
	}
	return change;
}

/*
 * Have the archive's policies follow, when CASCADE takes one of the table's.
 * The copy lacks WITH CHECK, and so may not depend on what is dropped.
 */
static void
drop_policy(Drop *drop, Oid policy)
{
	List *table = scd2_catalog("SELECT polrelid FROM pg_policy WHERE oid = %u",
							   policy);
	Scd2Link link;

	if (table != NIL && scd2_link_of_table(atooid(linitial(table)), &link) &&
		!drops_table(drop, link.live))
		scd2_begin_policies(scd2_change_for(&drop->changes, &link));
}

/*
 * Have the archives' grants follow, when DROP OWNED revokes a role's.  It would
 * miss those that another role gave, which on the archive the owner gave.
 */
static void
drop_grants(Drop *drop, Oid role)
{
	List *tables = scd2_catalog(
		"SELECT DISTINCT objid FROM pg_shdepend WHERE refclassid = %u AND refobjid = %u"
		" AND dbid = %u AND classid = %u AND deptype = 'a' ORDER BY 1",
		AuthIdRelationId, role, MyDatabaseId, RelationRelationId);
	ListCell *cell;

	foreach(cell, tables)
	{
		Scd2Link link;

		if (scd2_link_of_table(atooid(lfirst(cell)), &link) &&
			scd2_relation_owner(link.live) == scd2_relation_owner(link.archive))
			scd2_change_for(&drop->changes, &link)->changes_grants = true;
	}
}

static void
count_row(TupleTableSlot *stored, void *count)
{
	(*(int64 *) count)++;
}

/* The number of rows in a table or its partitions, whatever policies it has. */
static int64
count_rows(Oid relid)
{
	List *heaps = scd2_live_heaps(relid, NoLock);
	int64 count = 0;
	ListCell *cell;

	foreach(cell, heaps)
	{
		Relation heap = table_open(lfirst_oid(cell), NoLock);

		scd2_visit_rows(heap, count_row, &count);
		table_close(heap, NoLock);
	}
	return count;
}

/* Refuse to drop a history-mode table, or warn and take its archive too. */
static void
drop_table(Drop *drop, const Scd2Link *link)
{
	char *name = get_rel_name(link->live);
	int64 closed;
	int64 all;

	scd2_lock_history(link->live, SCD2_LOCK_HEAPS);
	scd2_refuse_if_protected(link);
	if (!drop->cascades)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot drop table \"%s\" because its history depends on it",
				   name),
			errhint(
				"To keep the versions, first run SELECT scd2_disable(%s).  DROP ... CASCADE discards them.",
				quote_literal_cstr(scd2_qualified_name(link->live))));

	closed = count_rows(link->archive);
	all = closed + count_rows(link->live);
	if (all > 0)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg_plural("dropping table \"%s\" discards %lld version",
							  "dropping table \"%s\" discards %lld versions",
							  all, name, (long long) all),
				errdetail("Closed versions among them: %lld.",
						  (long long) closed));

	/* A split archive does not depend on its table. */
	if (!drops_table(drop, link->archive))
	{
		scd2_require_same_owner(link);
		scd2_drop_archive(link->archive, DROP_CASCADE);
	}
}

/*
 * Handle any table that is going.  An archive cannot go alone, and a
 * partition's rows are recorded as deleted.
 */
static void
drop_relation(Drop *drop, Oid relid)
{
	Oid root = scd2_root_of(relid);
	Scd2Link link;

	if (scd2_link_of_archive(relid, &link) && !drops_table(drop, link.live))
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"cannot drop \"%s\" because it is the archive of table \"%s\"",
				get_rel_name(relid), get_rel_name(link.live)),
			errhint(
				"If a migration tool wants it gone, move the history out of its way with SELECT scd2_enable(%s, destination => 'history').",
				quote_literal_cstr(scd2_qualified_name(link.live))));
	if (!scd2_link_of_table(root, &link))
		return;

	if (relid == root)
		drop_table(drop, &link);
	else if (!drops_table(drop, root) &&
			 get_rel_relkind(relid) == RELKIND_RELATION)
	{
		LockRelationOid(get_partition_parent(relid, true), AccessExclusiveLock);
		LockRelationOid(relid, AccessExclusiveLock);
		scd2_close_tree(relid, true);
	}
}

/* Convert a retired column to text, if its type or collation is going. */
static void
save_as_text(Drop *drop, const Scd2Link *link, const char *column)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(link->archive, get_attnum(link->archive, column),
						  &type, &typmod, &collation);
	if (!scd2_in_drop_set(drop->drop_set, TypeRelationId, type) &&
		!scd2_in_drop_set(drop->drop_set, CollationRelationId, collation))
		return;

	reshape(drop, link);
	scd2_alter(link->archive, "ALTER %s TYPE text USING %s::text",
			   quote_identifier(column), quote_identifier(column));
}

/* Handle a column that goes with something that it depends on. */
static void
drop_column(Drop *drop, Oid relid, AttrNumber attnum)
{
	char *column = get_attname(relid, attnum, true);
	Scd2Link link;

	if (column == NULL || drops_table(drop, relid))
		return;

	if (scd2_link_of_archive(relid, &link))
	{
		if (!drops_table(drop, link.live) &&
			get_attnum(link.live, column) == InvalidAttrNumber)
			save_as_text(drop, &link, column);
	}
	else if (drop->cascades && scd2_link_of_table(relid, &link))
		scd2_begin_drop_column(reshape(drop, &link), column, DROP_CASCADE);
}

/*
 * Retire the archive's copies of the dropped columns before CASCADE can take
 * them.  The last go first, since a generated column pins the types of its
 * inputs.
 */
static void
retire_dropped(Drop *drop, Scd2Change *change)
{
	List *retired = NIL;
	ListCell *cell;

	if (change->dropped == NIL)
		return;
	scd2_save_active_values(&change->link, change->dropped, NIL);
	scd2_expect_rewrite(change);

	for (int i = list_length(change->dropped) - 1; i >= 0; i--)
	{
		char *name = scd2_retire_column(&change->link,
										list_nth(change->dropped, i));

		if (name != NULL)
			retired = lappend(retired, name);
	}
	foreach(cell, retired)
		save_as_text(drop, &change->link, lfirst(cell));
}

/*
 * Refuse to drop scd2 while it is in use, or with CASCADE disable every table.
 * An inline table that merely lost its triggers would let writes reach its
 * archive.
 */
static void
drop_extension(const Drop *drop)
{
	List *links = scd2_all_links();
	ListCell *cell;

	foreach(cell, links)
	{
		const Scd2Link *link = lfirst(cell);

		if (!drop->cascades)
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop extension scd2 while table \"%s\" is in "
					   "history mode",
					   get_rel_name(link->live)),
				errhint(
					"Run scd2_disable() on each table in scd2_tables, or add "
					"CASCADE to have that done.  The archives stay."));
		if (!drops_table(drop, link->live))
		{
			scd2_lock_owned(link->live);
			scd2_disable_table(link->live, false, DROP_CASCADE);
		}
	}
}

/* Handle each object that is going, and return the list of changes. */
static List *
prepare_drop(Drop *drop)
{
	List *source_changes =
		scd2_begin_source_drop(drop->drop_set, drop->cascades,
							   drop->cascades || drop->names == OBJECT_TABLE);
	ListCell *cell;

	if ((drop->cascades || drop->names == OBJECT_EXTENSION) &&
		scd2_in_drop_set(drop->drop_set, ExtensionRelationId,
						 get_extension_oid("scd2", false)))
		drop_extension(drop);

	foreach(cell, drop->drop_set->objects)
	{
		const ObjectAddress *object = lfirst(cell);
		char relkind = '\0';

		if (object->classId == PolicyRelationId && drop->cascades)
			drop_policy(drop, object->objectId);
		if (object->classId == RelationRelationId)
			relkind = get_rel_relkind(object->objectId);
		if (drop->cascades &&
			(relkind == RELKIND_INDEX || relkind == RELKIND_PARTITIONED_INDEX))
			scd2_keep_needed_index(object->objectId, drop->drop_set);
		if (drop->cascades && object->objectSubId > 0 &&
			!drops_table(drop, object->objectId))
			drop->changes = scd2_begin_drop_attribute(object->objectId,
													  drop->changes);
		if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE)
			continue;
		if (object->objectSubId > 0)
			drop_column(drop, object->objectId,
						(AttrNumber) object->objectSubId);
		else if (drop->cascades || drop->names == OBJECT_TABLE)
			drop_relation(drop, object->objectId);
	}
	foreach(cell, drop->changes)
		retire_dropped(drop, lfirst(cell));
	return list_concat(drop->changes, source_changes);
}

static bool
owns_schema_of(const ObjectAddress *object)
{
	Oid schema = get_object_namespace(object);

	return OidIsValid(schema) &&
		   object_ownercheck(NamespaceRelationId, schema, GetUserId());
}

/* Lock and return a relation that the caller may drop, or else no object. */
static ObjectAddress
find_relation(List *name)
{
	ObjectAddress object;
	Oid relid = RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true);
	Scd2Link link;

	ObjectAddressSet(object, RelationRelationId, relid);
	if (!OidIsValid(relid) ||
		(!object_ownercheck(RelationRelationId, relid, GetUserId()) &&
		 !owns_schema_of(&object)))
		return InvalidObjectAddress;

	/* Parents first, as the command and every writer do. */
	if (get_rel_relispartition(relid))
		LockRelationOid(get_partition_parent(relid, true), AccessExclusiveLock);
	else if (scd2_link_of_table(relid, &link) ||
			 scd2_link_of_archive(relid, &link))
		scd2_lock_history(link.live, SCD2_LOCK_HEAPS);
	LockRelationOid(relid, AccessExclusiveLock);
	return object;
}

/* Lock and return any other object; an error if the caller may not drop it. */
static ObjectAddress
find_object(ObjectType type, Node *name)
{
	Relation unused;
	ObjectAddress object = get_object_address(type, name, &unused,
											  AccessExclusiveLock, true);

	if (OidIsValid(object.objectId) && !owns_schema_of(&object))
		check_object_ownership(GetUserId(), type, object, name, NULL);
	return object;
}

/* An object that the command names, if anything of ours can depend on it. */
static ObjectAddress
find_target(const DropStmt *stmt, Node *name)
{
	switch (stmt->removeType)
	{
		case OBJECT_TABLE:
		case OBJECT_VIEW:
		case OBJECT_MATVIEW:
		case OBJECT_FOREIGN_TABLE:
			return find_relation(castNode(List, name));
		case OBJECT_SEQUENCE:
		case OBJECT_RULE:
			/* No table or column depends on these. */
			return InvalidObjectAddress;
		default:
			return find_object(stmt->removeType, name);
	}
}

List *
scd2_begin_drop(const DropStmt *stmt)
{
	Drop drop = {.drop_set = scd2_new_drop_set(),
				 .cascades = stmt->behavior == DROP_CASCADE,
				 .names = stmt->removeType};
	ListCell *cell;

	foreach(cell, stmt->objects)
	{
		ObjectAddress object = find_target(stmt, lfirst(cell));

		if (OidIsValid(object.objectId))
			scd2_add_to_drop_set(drop.drop_set, object);
	}

	return prepare_drop(&drop);
}

/* A role's table goes with its archive and views, so no CASCADE is needed. */
List *
scd2_begin_drop_owned(const DropOwnedStmt *stmt)
{
	Drop drop = {.drop_set = scd2_new_drop_set(),
				 .cascades = true,
				 .names = OBJECT_ROLE};
	ListCell *cell;

	foreach(cell, stmt->roles)
	{
		Oid role = get_rolespec_oid(lfirst(cell), false);
		List *owned;

		if (!has_privs_of_role(GetUserId(), role))
			return NIL;
		drop_grants(&drop, role);
		owned = scd2_catalog(
			"SELECT unnest(ARRAY[classid, objid]) FROM pg_shdepend"
			" WHERE refclassid = %u AND refobjid = %u AND dbid = %u"
			" AND deptype = 'o'",
			AuthIdRelationId, role, MyDatabaseId);
		for (int i = 0; i < list_length(owned); i += 2)
			scd2_add_to_drop_set(drop.drop_set,
								 (ObjectAddress){atooid(list_nth(owned, i)),
												 atooid(list_nth(owned, i + 1)),
												 0});
	}
	return prepare_drop(&drop);
}
