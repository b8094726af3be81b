/*
 * recognize.c
 *		Recognising the triggers and indexes that history mode relies on.
 *
 * The caller holds a lock on the relation that it passes.  Indexes are read
 * from the system caches and are not locked.
 */
#include "postgres.h"

#include "access/brin_internal.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#define EVERY_WRITE                                                            \
	(TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE)

static const struct
{
	const char *function;
	int16 type;
} trigger_kinds[SCD2_NUM_TRIGGER_KINDS] = {
	[SCD2_STAMP_TRIGGER] = {"scd2_stamp",
							TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE |
								TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE},
	[SCD2_RECORD_TRIGGER] = {"scd2_record", TRIGGER_TYPE_ROW | EVERY_WRITE},
	[SCD2_TRUNCATE_TRIGGER] = {"scd2_truncate",
							   TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE},
	[SCD2_GUARD_TRIGGER] = {"scd2_guard", TRIGGER_TYPE_ROW |
											  TRIGGER_TYPE_BEFORE |
											  EVERY_WRITE},
	[SCD2_GUARD_TRUNCATE_TRIGGER] = {"scd2_guard", TRIGGER_TYPE_BEFORE |
													   TRIGGER_TYPE_TRUNCATE},
};

const char *
scd2_trigger_function_name(Scd2TriggerKind kind)
{
	return trigger_kinds[kind].function;
}

Oid
scd2_trigger_function(Scd2TriggerKind kind)
{
	return scd2_extension_function(trigger_kinds[kind].function);
}

/* Does a trigger fire on this kind's events, for every row, and at once? */
bool
scd2_trigger_has_shape(const Trigger *trigger, Scd2TriggerKind kind)
{
	return trigger->tgtype == trigger_kinds[kind].type &&
		   trigger->tgqual == NULL && trigger->tgnattr == 0 &&
		   !trigger->tgdeferrable;
}

Trigger *
scd2_find_trigger(Relation rel, Scd2TriggerKind kind)
{
	Oid function;

	if (rel->trigdesc == NULL)
		return NULL;

	/* This may read the catalogs, and so replace rel->trigdesc. */
	function = scd2_trigger_function(kind);

	for (int i = 0; rel->trigdesc && i < rel->trigdesc->numtriggers; i++)
	{
		Trigger *trigger = &rel->trigdesc->triggers[i];

		if (trigger->tgfoid == function &&
			scd2_trigger_has_shape(trigger, kind))
			return trigger;
	}
	return NULL;
}

static HeapTuple
index_tuple(Oid index)
{
	return SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
}

Oid
scd2_index_vector_item(HeapTuple tuple, AttrNumber vector, int position)
{
	bool isnull;
	Datum datum = SysCacheGetAttr(INDEXRELID, tuple, vector, &isnull);

	return ((oidvector *) DatumGetPointer(datum))->values[position];
}

/*
 * Does one column of an index tell values apart as the archive's primary key
 * does?  If not, two active rows could share one history.
 */
static bool
has_default_equality(HeapTuple tuple, int position, Form_pg_attribute attr)
{
	Oid opclass = scd2_index_vector_item(tuple, Anum_pg_index_indclass,
										 position);
	Oid collation = scd2_index_vector_item(tuple, Anum_pg_index_indcollation,
										   position);
	Oid equality = lookup_type_cache(attr->atttypid, TYPECACHE_EQ_OPR)->eq_opr;

	if (get_op_opfamily_strategy(equality, get_opclass_family(opclass)) !=
		BTEqualStrategyNumber)
		return false;
	return collation == attr->attcollation ||
		   get_collation_isdeterministic(attr->attcollation);
}

/* Is this a valid unique index on just these columns, all NOT NULL? */
static bool
index_carries_key(Relation rel, HeapTuple tuple, const List *key)
{
	Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);
	Bitmapset *covered = NULL;

	if (!index->indisunique || !index->indisvalid || index->indisexclusion ||
		!heap_attisnull(tuple, Anum_pg_index_indpred, NULL))
		return false;

	for (int i = 0; i < index->indnkeyatts; i++)
	{
		AttrNumber attnum = index->indkey.values[i];
		Form_pg_attribute attr;

		if (attnum <= 0)
			return false;
		attr = TupleDescAttr(RelationGetDescr(rel), attnum - 1);
		if (!attr->attnotnull || !scd2_has_name(key, NameStr(attr->attname)) ||
			!has_default_equality(tuple, i, attr))
			return false;
		covered = bms_add_member(covered, attnum);
	}
	return bms_num_members(covered) == list_length(key);
}

static List *
unique_indexes(Relation rel, const List *key, bool deferrable)
{
	List *indexes = RelationGetIndexList(rel);
	List *found = NIL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		HeapTuple tuple = index_tuple(lfirst_oid(cell));

		if (HeapTupleIsValid(tuple) &&
			((Form_pg_index) GETSTRUCT(tuple))->indimmediate != deferrable &&
			index_carries_key(rel, tuple, key))
			found = lappend_oid(found, lfirst_oid(cell));
	}
	return found;
}

static Oid
first_of(const List *oids)
{
	return oids != NIL ? linitial_oid(oids) : InvalidOid;
}

List *
scd2_key_indexes(Relation rel, const List *key)
{
	return unique_indexes(rel, key, false);
}

Oid
scd2_find_key_index(Relation rel, const List *key)
{
	return first_of(unique_indexes(rel, key, false));
}

Oid
scd2_find_source_key(Relation rel, const List *key, bool *deferrable)
{
	Oid index = first_of(unique_indexes(rel, key, false));

	*deferrable = !OidIsValid(index);
	return *deferrable ? first_of(unique_indexes(rel, key, true)) : index;
}

List *
scd2_primary_key(Relation rel, Oid *index)
{
	List *indexes = RelationGetIndexList(rel);
	ListCell *cell;

	foreach(cell, indexes)
	{
		HeapTuple tuple = index_tuple(lfirst_oid(cell));
		Form_pg_index form;
		List *names = NIL;

		if (!HeapTupleIsValid(tuple))
			continue;
		form = (Form_pg_index) GETSTRUCT(tuple);
		if (!form->indisprimary)
			continue;
		for (int i = 0; i < form->indnkeyatts; i++)
			names = lappend(names, get_attname(RelationGetRelid(rel),
											   form->indkey.values[i], false));
		if (index != NULL)
			*index = form->indexrelid;
		return names;
	}
	return NIL;
}

List *
scd2_primary_key_of(Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	List *key = scd2_primary_key(rel, NULL);

	table_close(rel, NoLock);
	return key;
}

/*
 * Does this pg_index row's predicate begin with scd2_loaded()?  The relcache
 * folds the call away, so it is read as it is stored.
 */
bool
scd2_has_loader_predicate(HeapTuple tuple)
{
	bool isnull;
	Datum stored = SysCacheGetAttr(INDEXRELID, tuple, Anum_pg_index_indpred,
								   &isnull);
	Node *predicate;

	if (isnull)
		return false;
	predicate = stringToNode(TextDatumGetCString(stored));
	if (is_andclause(predicate))
		predicate = linitial(((BoolExpr *) predicate)->args);
	return IsA(predicate, FuncExpr) &&
		   ((FuncExpr *) predicate)->funcid ==
			   scd2_extension_function("scd2_loaded");
}

List *
scd2_end_indexes(Relation archive)
{
	List *indexes = RelationGetIndexList(archive);
	List *found = NIL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		HeapTuple tuple = index_tuple(lfirst_oid(cell));

		if (HeapTupleIsValid(tuple) &&
			((Form_pg_index) GETSTRUCT(tuple))->indisvalid &&
			scd2_has_loader_predicate(tuple))
			found = lappend_oid(found, lfirst_oid(cell));
	}
	return found;
}

Oid
scd2_find_end_index(Relation archive)
{
	return first_of(scd2_end_indexes(archive));
}

List *
scd2_live_heaps(Oid relid, LOCKMODE lockmode)
{
	List *heaps = NIL;
	List *members;
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);

	members = find_all_inheritors(relid, lockmode, NULL);
	foreach(cell, members)
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION)
			heaps = lappend_oid(heaps, lfirst_oid(cell));
	}
	return heaps;
}

int64
scd2_count_pages(Oid relid)
{
	int64 pages = 0;
	ListCell *cell;

	foreach(cell, scd2_live_heaps(relid, AccessShareLock))
	{
		Relation heap = table_open(lfirst_oid(cell), AccessShareLock);

		pages += RelationGetNumberOfBlocks(heap);
		table_close(heap, NoLock);
	}
	return pages;
}

bool
scd2_keeps_time_bounds(const Scd2Table *table, Relation index)
{
	static const Scd2SysColumn columns[] = {SCD2_END, SCD2_START};
	bool keeps = index->rd_rel->relam == BRIN_AM_OID &&
				 index->rd_index->indnatts == lengthof(columns);

	for (int i = 0; keeps && i < (int) lengthof(columns); i++)
		keeps = index->rd_index->indkey.values[i] ==
					table->archive_attnum[table->sys[columns[i]] - 1] &&
				index_getprocid(index, (AttrNumber) (i + 1),
								BRIN_PROCNUM_OPCINFO) == F_BRIN_MINMAX_OPCINFO;
	return keeps;
}
