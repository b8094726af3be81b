/*
 * versions.c
 *		Which relations hold the versions of a table's rows.
 *
 * The question is asked of any relation that a query names, so the answer for
 * one without history comes from the relcache alone.
 */
#include "postgres.h"

#include "access/table.h"
#include "table/recognize.h"
#include "table/versions.h"

bool
scd2_find_versions(Oid relid, Scd2Versions *versions)
{
	Relation rel = table_open(relid, NoLock);
	bool in_place = scd2_find_trigger(rel, SCD2_RECORD_TRIGGER) != NULL;
	bool in_source = scd2_find_forward_trigger(rel, false) != NULL;
	const Scd2Table *table = in_place ? scd2_table_lookup(relid) : NULL;
	const Scd2Pair *pair = NULL;

	table_close(rel, NoLock);
	if (table == NULL && in_source)
		pair = scd2_pair_lookup(relid);

	if (pair != NULL)
	{
		table = scd2_table_open(pair->source, NoLock);
		scd2_require_matched(pair);
	}
	else if (table != NULL)
		scd2_require_sound(table);
	else
		return false;

	versions->table = table;
	versions->pair = pair;
	versions->relations = list_make2_oid(table->relid, table->link.archive);
	versions->of_partition = relid !=
							 (pair != NULL ? pair->source : table->link.live);
	return true;
}
