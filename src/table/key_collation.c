/*
 * key_collation.c
 *		Keys that a unique index compares more loosely than their columns do.
 *
 * This reads the catalogs and locks no table.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "commands/defrem.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "table/key_collation.h"
#include "table/recognize.h"

/* The collations of an index for the key, if one of them is loose; else NIL. */
static List *
loose_collations_of(Relation live, Oid index, const List *key)
{
	HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form;
	List *collations = NIL;
	bool loose = false;
	ListCell *cell;

	if (!HeapTupleIsValid(tuple))
		return NIL;
	form = (Form_pg_index) GETSTRUCT(tuple);
	foreach(cell, key)
	{
		AttrNumber attnum = get_attnum(RelationGetRelid(live), lfirst(cell));
		Oid collation = TupleDescAttr(live->rd_att, attnum - 1)->attcollation;

		for (int i = 0; i < form->indnkeyatts; i++)
		{
			Oid own = scd2_index_vector_item(tuple, Anum_pg_index_indcollation,
											 i);

			if (form->indkey.values[i] == attnum && OidIsValid(own) &&
				own != collation && !get_collation_isdeterministic(own))
			{
				collation = own;
				loose = true;
			}
		}
		collations = lappend_oid(collations, collation);
	}
	return loose ? collations : NIL;
}

List *
scd2_loose_collations(Relation live, const List *key)
{
	List *collations = NIL;
	ListCell *cell;

	foreach(cell, scd2_key_indexes(live, key))
		if (collations == NIL)
			collations = loose_collations_of(live, lfirst_oid(cell), key);
	return collations;
}

/* Is this a column of an index, in the order that a primary key would have? */
static bool
has_column(HeapTuple tuple, int position, const char *name, Oid collation)
{
	Form_pg_index form = (Form_pg_index) GETSTRUCT(tuple);
	AttrNumber attnum = get_attnum(form->indrelid, name);
	bool isnull;
	int2vector *options = (int2vector *) DatumGetPointer(
		SysCacheGetAttr(INDEXRELID, tuple, Anum_pg_index_indoption, &isnull));

	return form->indkey.values[position] == attnum &&
		   options->values[position] == 0 &&
		   scd2_index_vector_item(tuple, Anum_pg_index_indcollation,
								  position) == collation &&
		   scd2_index_vector_item(tuple, Anum_pg_index_indclass, position) ==
			   GetDefaultOpClass(get_atttype(form->indrelid, attnum),
								 BTREE_AM_OID);
}

/* Is this a valid index on all rows, with so many columns in its key? */
static bool
is_whole(HeapTuple tuple, int ncolumns)
{
	Form_pg_index form = (Form_pg_index) GETSTRUCT(tuple);

	return form->indisvalid && form->indnkeyatts == ncolumns &&
		   heap_attisnull(tuple, Anum_pg_index_indpred, NULL);
}

Oid
scd2_find_collated_index(Relation rel, const List *key, const char *start,
						 const List *collations)
{
	int nkeys = list_length(key);
	int ncolumns = nkeys + (start != NULL);
	ListCell *cell;

	foreach(cell, RelationGetIndexList(rel))
	{
		HeapTuple tuple =
			SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		bool fits = HeapTupleIsValid(tuple) && is_whole(tuple, ncolumns) &&
					((Form_pg_index) GETSTRUCT(tuple))->indnatts == ncolumns &&
					(start == NULL ||
					 has_column(tuple, nkeys, start, InvalidOid));

		for (int i = 0; fits && i < nkeys; i++)
			fits = has_column(tuple, i, list_nth(key, i),
							  list_nth_oid(collations, i));
		if (fits)
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

List *
scd2_copied_collations(Relation destination, const List *key)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(destination))
	{
		List *collations = loose_collations_of(destination, lfirst_oid(cell),
											   key);

		if (collations != NIL &&
			scd2_find_collated_index(destination, key, NULL, collations) ==
				lfirst_oid(cell))
			found = lappend(found, collations);
	}
	return found;
}

/*
 * Does an index have this column, in any place, with this collation's equality?
 * Deterministic collations all have the same.
 */
static bool
compares_under(HeapTuple tuple, const char *name, Oid collation)
{
	Form_pg_index form = (Form_pg_index) GETSTRUCT(tuple);
	AttrNumber attnum = get_attnum(form->indrelid, name);

	for (int i = 0; attnum > 0 && i < form->indnkeyatts; i++)
	{
		Oid own = scd2_index_vector_item(tuple, Anum_pg_index_indcollation, i);

		if (form->indkey.values[i] == attnum)
			return own == collation ||
				   (OidIsValid(own) && OidIsValid(collation) &&
					get_collation_isdeterministic(own) &&
					get_collation_isdeterministic(collation));
	}
	return false;
}

/* The table is not opened: a reader of history must not wait for its source. */
Oid
scd2_find_unique_under(Oid relid, const List *key, const List *collations)
{
	Relation catalog = table_open(IndexRelationId, AccessShareLock);
	Oid found = InvalidOid;
	ScanKeyData scankey;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&scankey, Anum_pg_index_indrelid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, IndexIndrelidIndexId, true, NULL, 1,
							  &scankey);
	while (!OidIsValid(found) &&
		   HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_index form = (Form_pg_index) GETSTRUCT(tuple);
		bool fits = form->indisunique && form->indimmediate &&
					!form->indisexclusion && is_whole(tuple, list_length(key));

		for (int i = 0; fits && i < list_length(key); i++)
			fits = compares_under(tuple, list_nth(key, i),
								  list_nth_oid(collations, i));
		if (fits)
			found = form->indexrelid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}
