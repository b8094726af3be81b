/*
 * key_collation.c
 *		Keys that a unique index compares more loosely than their columns do.
 *
 * This reads the catalogs and takes no lock.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "commands/defrem.h"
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
	Form_pg_index form = (Form_pg_index) GETSTRUCT(tuple);
	List *collations = NIL;
	bool loose = false;
	ListCell *cell;

	foreach(cell, key)
	{
		AttrNumber attnum = get_attnum(RelationGetRelid(live), lfirst(cell));
		Oid collation = TupleDescAttr(live->rd_att, attnum - 1)->attcollation;

		for (int i = 0; i < form->indnkeyatts; i++)
		{
			Oid own = scd2_index_vector_item(tuple, Anum_pg_index_indcollation,
											 i);

			if (form->indkey.values[i] == attnum && own != collation &&
				!get_collation_isdeterministic(own))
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

Oid
scd2_find_collated_index(Relation archive, const List *key, const char *start,
						 const List *collations)
{
	int nkeys = list_length(key);
	ListCell *cell;

	foreach(cell, RelationGetIndexList(archive))
	{
		HeapTuple tuple =
			SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		bool fits = HeapTupleIsValid(tuple) &&
					((Form_pg_index) GETSTRUCT(tuple))->indisvalid &&
					((Form_pg_index) GETSTRUCT(tuple))->indnatts == nkeys + 1 &&
					((Form_pg_index) GETSTRUCT(tuple))->indnkeyatts ==
						nkeys + 1 &&
					heap_attisnull(tuple, Anum_pg_index_indpred, NULL) &&
					has_column(tuple, nkeys, start, InvalidOid);

		for (int i = 0; fits && i < nkeys; i++)
			fits = has_column(tuple, i, list_nth(key, i),
							  list_nth_oid(collations, i));
		if (fits)
			return lfirst_oid(cell);
	}
	return InvalidOid;
}
