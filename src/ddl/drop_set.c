/*
 * drop_set.c
 *		What a DROP is going to take with it.
 *
 * The server reports dropped objects only once they are gone, which is too
 * late to save their rows.  So we follow pg_depend ourselves, without locks.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_depend.h"
#include "ddl/drop_set.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"

Scd2DropSet *
scd2_new_drop_set(void)
{
	Scd2DropSet *drop_set = palloc0(sizeof(Scd2DropSet));
	HASHCTL control = {.keysize = sizeof(ObjectAddress),
					   .entrysize = sizeof(ObjectAddress),
					   .hcxt = CurrentMemoryContext};

	drop_set->set = hash_create("scd2 objects to be dropped", 32, &control,
								HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return drop_set;
}

static void
add(Scd2DropSet *drop_set, ObjectAddress object)
{
	bool found;
	ObjectAddress *entry = hash_search(drop_set->set, &object, HASH_ENTER,
									   &found);

	if (!found)
		drop_set->objects = lappend(drop_set->objects, entry);
}

/* Add what depends on an object or, looking up, what it is a part of. */
static void
add_neighbours(Scd2DropSet *drop_set, Relation catalog,
			   const ObjectAddress *object, bool up)
{
	AttrNumber first = up ? Anum_pg_depend_classid : Anum_pg_depend_refclassid;
	ScanKeyData keys[3];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], first, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object->classId));
	ScanKeyInit(&keys[1], (AttrNumber) (first + 1), BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(object->objectId));
	ScanKeyInit(&keys[2], (AttrNumber) (first + 2), BTEqualStrategyNumber,
				F_INT4EQ, Int32GetDatum(object->objectSubId));
	scan =
		systable_beginscan(catalog,
						   up ? DependDependerIndexId : DependReferenceIndexId,
						   true, NULL, object->objectSubId != 0 ? 3 : 2, keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend form = (Form_pg_depend) GETSTRUCT(tuple);

		if (!up)
			add(drop_set,
				(ObjectAddress){form->classid, form->objid, form->objsubid});
		else if (form->deptype == DEPENDENCY_INTERNAL &&
				 form->objsubid == object->objectSubId)
			add(drop_set, (ObjectAddress){form->refclassid, form->refobjid,
										  form->refobjsubid});
	}
	systable_endscan(scan);
}

void
scd2_add_to_drop_set(Scd2DropSet *drop_set, ObjectAddress object)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	int next = list_length(drop_set->objects);

	for (add(drop_set, object); next < list_length(drop_set->objects); next++)
	{
		CHECK_FOR_INTERRUPTS();
		add_neighbours(drop_set, catalog, list_nth(drop_set->objects, next),
					   false);
		add_neighbours(drop_set, catalog, list_nth(drop_set->objects, next),
					   true);
	}
	table_close(catalog, AccessShareLock);
}

bool
scd2_in_drop_set(const Scd2DropSet *drop_set, Oid classid, Oid objectid)
{
	ObjectAddress object = {classid, objectid, 0};

	return hash_search(drop_set->set, &object, HASH_FIND, NULL) != NULL;
}
