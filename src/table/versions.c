/*
 * versions.c
 *		Which relations hold the versions of a table's rows.
 *
 * The question is asked of any relation that a query names, so the answer for
 * one without history comes from the relcache alone, unless it is partitioned
 * or foreign.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "table/recognize.h"
#include "table/shards.h"
#include "table/versions.h"
#include "utils/lsyscache.h"

/* The same for a sharded table or one of its partitions. */
static bool
find_in_shards(Oid relid, Scd2Versions *versions)
{
	char relkind = get_rel_relkind(relid);
	Scd2Link link;

	if ((relkind != RELKIND_PARTITIONED_TABLE &&
		 relkind != RELKIND_FOREIGN_TABLE) ||
		!scd2_link_of_shards(scd2_root_of(relid), &link) ||
		scd2_root_of(relid) != link.live)
		return false;
	*versions = (Scd2Versions){.table = scd2_sharded_table(link.live),
							   .relations = list_make1_oid(link.archive),
							   .of_partition = relid != link.live};
	return true;
}

bool
scd2_find_versions(Oid relid, Scd2Versions *versions)
{
	Relation rel = table_open(relid, NoLock);
	bool in_place = scd2_find_trigger(rel, SCD2_RECORD_TRIGGER) != NULL;
	bool in_source = !in_place && scd2_find_forward_trigger(rel, false) != NULL;
	const Scd2Table *table = in_place ? scd2_table_lookup(relid) : NULL;
	const Scd2Pair *pair = NULL;

	table_close(rel, NoLock);
	if (in_source)
		pair = scd2_pair_lookup(relid);

	if (pair != NULL)
	{
		table = scd2_table_open(pair->source, NoLock);
		scd2_require_matched(pair);
	}
	else if (table != NULL)
		scd2_require_sound(table);
	else
		return find_in_shards(relid, versions);

	versions->table = table;
	versions->pair = pair;
	versions->relations = list_make2_oid(table->relid, table->link.archive);
	versions->of_partition = relid !=
							 (pair != NULL ? pair->source : table->link.live);
	return true;
}
