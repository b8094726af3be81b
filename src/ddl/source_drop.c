/*
 * source_drop.c
 *		The start of a DROP that reaches a source or a destination.
 *
 * A destination outlives its source's rows, columns and types, and must not
 * keep any of them from going.  If the command fails, so does what was done
 * here.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "ddl/source.h"
#include "ddl/source_drop.h"
#include "enable/disable.h"
#include "schema/destination.h"
#include "schema/destination_retype.h"
#include "schema/lock.h"
#include "storage/lmgr.h"
#include "util/names.h"
#include "utils/lsyscache.h"
#include "write/forward.h"

static bool
drops_table(const Scd2DropSet *drop_set, Oid relid)
{
	return scd2_in_drop_set(drop_set, RelationRelationId, relid);
}

/* The destination goes on naming it, so that a rebuilt table is noticed. */
static void
drop_source(const Scd2DropSet *drop_set, Oid source)
{
	Oid destination;

	scd2_lock_history(source, SCD2_LOCK_PARTITIONS);
	destination = scd2_destination_of(source);
	if (!OidIsValid(destination) || drops_table(drop_set, destination))
		return;

	scd2_refuse_if_source_protected(source);
	scd2_empty_destination(destination, true);
	scd2_set_stopped(destination, false);
	ereport(NOTICE,
			errmsg("the history of table \"%s\" stays in %s",
				   get_rel_name(source), scd2_qualified_name(destination)));
}

static void
drop_table(const Scd2DropSet *drop_set, Oid relid)
{
	Oid source = scd2_enclosing_source(relid);

	if (source == relid)
		drop_source(drop_set, source);
	else if (!OidIsValid(source))
	{
		source = scd2_source_of(relid);
		if (OidIsValid(source) && !drops_table(drop_set, source))
		{
			scd2_lock_history(source, SCD2_LOCK_PARTITIONS);
			scd2_drop_source_triggers(source);
		}
	}
	else if (!drops_table(drop_set, source) &&
			 get_rel_relkind(relid) == RELKIND_RELATION)
	{
		LockRelationOid(get_partition_parent(relid, true), AccessExclusiveLock);
		LockRelationOid(relid, AccessExclusiveLock);
		scd2_forward_heap(source, relid, false);
	}
}

/* Is this a destination's column whose type or collation is going? */
static bool
loses_type(const Scd2DropSet *drop_set, const ObjectAddress *column)
{
	Scd2Link link;
	Oid type;
	int32 typmod;
	Oid collation;

	if (!scd2_link_of_table(column->objectId, &link) ||
		scd2_read_settings(&link).enabled_in == NULL)
		return false;
	get_atttypetypmodcoll(column->objectId, (AttrNumber) column->objectSubId,
						  &type, &typmod, &collation);
	return scd2_in_drop_set(drop_set, TypeRelationId, type) ||
		   scd2_in_drop_set(drop_set, CollationRelationId, collation);
}

/*
 * Keep a destination's column as text.  Returns false, having done nothing, if
 * the command is going to fail on the source's column anyway.
 */
static bool
save_column(const ObjectAddress *column, bool cascades)
{
	Oid source = scd2_source_of(column->objectId);
	char *name = get_attname(column->objectId, (AttrNumber) column->objectSubId,
							 false);

	if (!cascades && OidIsValid(source) && get_attnum(source, name) > 0)
		return false;
	scd2_keep_as_text(column->objectId, name,
					  cascades ? DROP_CASCADE : DROP_RESTRICT);
	return true;
}

static bool
is_table(const ObjectAddress *object)
{
	char relkind = object->classId == RelationRelationId ?
					   get_rel_relkind(object->objectId) :
					   '\0';

	return relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE;
}

/* The sources first, while their destinations still match them. */
List *
scd2_begin_source_drop(Scd2DropSet *drop_set, bool cascades, bool drops_tables)
{
	List *changes = NIL;
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, drop_set->objects)
	{
		ObjectAddress *object = lfirst(cell);
		Scd2SourceChange *change;

		if (!is_table(object))
			continue;
		if (object->objectSubId == 0 && drops_tables)
			drop_table(drop_set, object->objectId);
		if (object->objectSubId == 0 || drops_table(drop_set, object->objectId))
			continue;

		columns = lappend(columns, object);
		if (!cascades || !scd2_is_source(object->objectId))
			continue;
		scd2_lock_history(object->objectId,
						  SCD2_LOCK_PARTITIONS | SCD2_LOCK_DESTINATION);
		change = scd2_add_source_change(&changes, object->objectId);
		if (change != NULL)
			change->drops_column = true;
	}

	foreach(cell, columns)
	{
		if (loses_type(drop_set, lfirst(cell)) &&
			save_column(lfirst(cell), cascades))
			drop_set->objects = list_delete_ptr(drop_set->objects,
												lfirst(cell));
	}
	return changes;
}
