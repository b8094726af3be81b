/*
 * destination.c
 *		Finding a source's destination and a destination's source.
 *
 * The two name each other: the source in the arguments of its row trigger, the
 * destination in its settings.  They are a pair only while both names agree and
 * they have one owner, so nobody can feed another's history, and a copy of a
 * source does not pass for it.
 *
 * Names rather than a dependency, because a dump of either schema must restore
 * without the other, and either table must be free to be dropped.  The event
 * triggers rewrite the names, under an exclusive lock on both tables.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_trigger.h"
#include "compat.h"
#include "storage/lmgr.h"
#include "table/destination.h"
#include "table/key_collation.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#define ROW_TRIGGER_TYPE                                                       \
	(TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE |            \
	 TRIGGER_TYPE_DELETE)
#define TRUNCATE_TRIGGER_TYPE (TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE)

/* What a source's row trigger says. */
typedef struct Naming
{
	HeapTuple tuple;
	Oid trigger;
	const char *schema;
	const char *table;
} Naming;

/*
 * There is an entry for each relation that some pair depends on.  A pair is
 * stale if any of its three relations has changed since it was built, so an
 * invalidation costs one lookup however many pairs there are.
 */
typedef struct CacheEntry
{
	Oid relid;
	uint64 changed;

	Scd2Pair *pair; /* or NULL */
	uint64 built;
	TimestampTz transaction; /* the start of the one that built it */
	const struct CacheEntry *source;
	const struct CacheEntry *destination;
} CacheEntry;

static HTAB *cache = NULL;
static uint64 invalidations = 0;
static uint64 all_changed = 0;

bool
scd2_is_forward_shape(const Trigger *trigger, bool truncate)
{
	return trigger->tgtype ==
			   (truncate ? TRUNCATE_TRIGGER_TYPE : ROW_TRIGGER_TYPE) &&
		   trigger->tgnargs == (truncate ? 0 : 2) && trigger->tgqual == NULL &&
		   trigger->tgnattr == 0 && !trigger->tgdeferrable;
}

Trigger *
scd2_find_forward_trigger(Relation rel, bool truncate)
{
	Oid function;

	if (rel->trigdesc == NULL)
		return NULL;

	/* This may read the catalogs, and so replace rel->trigdesc. */
	function = scd2_extension_function(SCD2_FORWARD_FUNCTION);

	for (int i = 0; rel->trigdesc && i < rel->trigdesc->numtriggers; i++)
	{
		Trigger *trigger = &rel->trigdesc->triggers[i];

		if (trigger->tgfoid == function &&
			scd2_is_forward_shape(trigger, truncate))
			return trigger;
	}
	return NULL;
}

/*
 * Find the row trigger of a source among the triggers that have a value in a
 * column of pg_trigger.  Clones on partitions do not count.  The oldest wins,
 * so that a trigger added by hand cannot redirect a source.
 */
static bool
find_naming(Oid index, AttrNumber column, Oid value, Naming *naming)
{
	Oid function = scd2_extension_function(SCD2_FORWARD_FUNCTION);
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	naming->tuple = NULL;
	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(value));
	scan = systable_beginscan(catalog, index, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_trigger form = (Form_pg_trigger) GETSTRUCT(tuple);
		bool isnull;

		if (form->tgfoid != function || form->tgtype != ROW_TRIGGER_TYPE ||
			form->tgnargs != 2 || OidIsValid(form->tgparentid) ||
			(naming->tuple != NULL && naming->trigger < form->oid))
			continue;
		naming->tuple = heap_copytuple(tuple);
		naming->trigger = form->oid;
		naming->schema = VARDATA_ANY(
			DatumGetByteaPP(heap_getattr(naming->tuple, Anum_pg_trigger_tgargs,
										 RelationGetDescr(catalog), &isnull)));
		naming->table = naming->schema + strlen(naming->schema) + 1;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return naming->tuple != NULL;
}

static bool
naming_of(Oid relid, Naming *naming)
{
	return scd2_may_have_triggers(relid) &&
		   find_naming(TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, relid,
					   naming);
}

static Oid
relation_named(const char *schema, const char *table)
{
	if (schema == NULL || table == NULL || strlen(schema) >= NAMEDATALEN ||
		strlen(table) >= NAMEDATALEN)
		return InvalidOid;
	return get_relname_relid(table, get_namespace_oid(schema, true));
}

/* The table that a destination names, whether or not that is a source. */
static Oid
named_source(Oid destination)
{
	Scd2Link link;
	Scd2Settings settings;

	if (!scd2_link_of_table(destination, &link))
		return InvalidOid;
	settings = scd2_read_settings(&link);
	return relation_named(settings.source_schema, settings.source_name);
}

Oid
scd2_destination_of(Oid source)
{
	Naming naming;
	Oid destination;

	if (!naming_of(source, &naming))
		return InvalidOid;
	destination = relation_named(naming.schema, naming.table);
	if (destination == source || named_source(destination) != source ||
		scd2_relation_owner(destination) != scd2_relation_owner(source))
		return InvalidOid;
	return destination;
}

Oid
scd2_source_of(Oid destination)
{
	Oid source = named_source(destination);

	return OidIsValid(source) && scd2_destination_of(source) == destination ?
			   source :
			   InvalidOid;
}

static bool
is_unrecorded_table(Oid relid)
{
	char relkind = get_rel_relkind(relid);
	Scd2Link link;

	return (relkind == RELKIND_RELATION ||
			relkind == RELKIND_PARTITIONED_TABLE) &&
		   !OidIsValid(scd2_enclosing_source(relid)) &&
		   !scd2_link_of_table(relid, &link);
}

Oid
scd2_lost_source(Oid destination)
{
	Oid source = named_source(destination);

	if (!is_unrecorded_table(source) ||
		scd2_relation_owner(source) != scd2_relation_owner(destination))
		return InvalidOid;
	return source;
}

Oid
scd2_lost_destination(Oid source)
{
	ListCell *cell;

	foreach(cell, scd2_all_links())
	{
		Oid destination = ((Scd2Link *) lfirst(cell))->live;

		if (scd2_lost_source(destination) == source)
			return destination;
	}
	return InvalidOid;
}

Oid
scd2_swapped_in(Oid destination)
{
	Scd2Link link;
	Scd2Settings settings;
	Oid relid;

	if (!scd2_link_of_table(destination, &link))
		return InvalidOid;
	settings = scd2_read_settings(&link);
	relid = relation_named(settings.enabled_in, get_rel_name(destination));
	return settings.source_name != NULL && is_unrecorded_table(relid) ?
			   relid :
			   InvalidOid;
}

Oid
scd2_source_or_self(Oid relid)
{
	Oid source = scd2_source_of(relid);

	return OidIsValid(source) ? source : relid;
}

bool
scd2_is_source(Oid relid)
{
	Naming naming;

	return naming_of(relid, &naming);
}

List *
scd2_all_sources(void)
{
	Oid function = scd2_extension_function(SCD2_FORWARD_FUNCTION);
	List *sources = NIL;
	ListCell *cell;

	if (!OidIsValid(function))
		return NIL;
	foreach(cell, scd2_dependent_triggers(ProcedureRelationId, function))
	{
		Naming naming;

		if (find_naming(TriggerOidIndexId, Anum_pg_trigger_oid,
						lfirst_oid(cell), &naming))
			sources = list_append_unique_oid(
				sources, ((Form_pg_trigger) GETSTRUCT(naming.tuple))->tgrelid);
	}
	return sources;
}

/* As pg_trigger.tgargs: the schema and the name, each with its terminator. */
static Datum
encode_name(Oid relid)
{
	StringInfoData buf;

	initStringInfo(&buf);
	appendStringInfoString(&buf, get_namespace_name(get_rel_namespace(relid)));
	appendStringInfoChar(&buf, '\0');
	appendStringInfoString(&buf, get_rel_name(relid));
	return PointerGetDatum(cstring_to_text_with_len(buf.data, buf.len + 1));
}

/*
 * The trigger is updated in the catalog: replacing it would lock every
 * partition, and enable it.  Nobody reads the arguments of its clones.
 */
void
scd2_write_names(Oid source, Oid destination)
{
	Datum arguments = encode_name(destination);
	int column = Anum_pg_trigger_tgargs;
	bool isnull = false;
	Scd2Settings settings;
	Scd2Link link;
	Naming naming;
	Relation catalog;
	HeapTuple tuple;

	if (!naming_of(source, &naming) || !scd2_link_of_table(destination, &link))
		elog(ERROR, "tables %u and %u lack their triggers", source,
			 destination);

	catalog = table_open(TriggerRelationId, RowExclusiveLock);
	tuple = heap_modify_tuple_by_cols(naming.tuple, RelationGetDescr(catalog),
									  1, &column, &arguments, &isnull);
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(source);

	settings = scd2_read_settings(&link);
	settings.source_schema = get_namespace_name(get_rel_namespace(source));
	settings.source_name = get_rel_name(source);
	scd2_write_settings(&link, &settings);
}

bool
scd2_is_carried(const Scd2Settings *settings, Form_pg_attribute attr)
{
	return !attr->attisdropped &&
		   attr->attgenerated != ATTRIBUTE_GENERATED_VIRTUAL &&
		   !scd2_is_sys_name(settings, NameStr(attr->attname));
}

bool
scd2_carries_type(Form_pg_attribute copy, Form_pg_attribute attr)
{
	int32 typmod = attr->atttypmod;
	Oid type = getBaseTypeAndTypmod(attr->atttypid, &typmod);

	return copy->atttypid == type && copy->atttypmod == typmod &&
		   copy->attcollation == attr->attcollation;
}

static void
match_columns(Scd2Pair *pair, const Scd2Table *table)
{
	pair->destination_attnum = palloc0(pair->desc->natts * sizeof(AttrNumber));
	pair->source_attnum = palloc0(table->desc->natts * sizeof(AttrNumber));

	for (int i = 0; i < pair->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(pair->desc, i);
		AttrNumber attnum;

		if (!scd2_is_carried(&table->settings, attr))
			continue;
		attnum = get_attnum(table->relid, NameStr(attr->attname));
		if (attnum > 0 &&
			scd2_carries_type(TupleDescAttr(table->desc, attnum - 1), attr))
		{
			pair->destination_attnum[i] = attnum;
			pair->source_attnum[attnum - 1] = attr->attnum;
		}
		else if (pair->damage == NULL)
			pair->damage =
				psprintf("The destination is out of step in column \"%s\".",
						 NameStr(attr->attname));
	}
}

Oid
scd2_enclosing_source(Oid relid)
{
	while (!scd2_is_source(relid))
	{
		if (!get_rel_relispartition(relid))
			return InvalidOid;
		relid = get_partition_parent(relid, true);
	}
	return relid;
}

/* Lock a source's destination, and return it; NULL if it has none. */
static Scd2Table *
lock_destination(Oid source)
{
	Oid destination = scd2_destination_of(source);

	if (!OidIsValid(destination))
		return NULL;
	LockRelationOid(destination, AccessShareLock);
	return scd2_table_lookup(destination);
}

/* Find the index by which every row that has one of history's keys is found. */
static void
find_key_index(Scd2Pair *pair, const Scd2Table *table, Relation rel)
{
	List *key = scd2_key_columns(table);
	List *collations = NIL;

	pair->key_index = scd2_find_source_key(rel, key, &pair->deferrable);
	if (!OidIsValid(pair->key_index) || !OidIsValid(table->collated_index))
		return;
	for (int i = 0; i < table->nkeys; i++)
		collations = lappend_oid(collations, table->keys[i].collation);
	pair->key_index = scd2_find_unique_under(pair->relid, key, collations);
}

static Scd2Pair *
build_pair(Oid relid)
{
	Oid source = scd2_enclosing_source(relid);
	Scd2Table *table;
	Scd2Pair *pair;
	Naming naming;
	MemoryContext old;

	/* Whoever writes to a partition has not locked the source. */
	if (OidIsValid(source))
		LockRelationOid(source, AccessShareLock);
	if (!OidIsValid(source) || !naming_of(source, &naming))
		return NULL;
	table = lock_destination(source);

	old = MemoryContextSwitchTo(AllocSetContextCreate(TopTransactionContext,
													  "scd2 pair",
													  ALLOCSET_SMALL_SIZES));
	pair = palloc0(sizeof(Scd2Pair));
	pair->context = CurrentMemoryContext;
	pair->relid = relid;
	pair->source = source;
	pair->trigger = naming.trigger;
	pair->named = quote_qualified_identifier(naming.schema, naming.table);
	if (table != NULL)
	{
		Relation rel = table_open(relid, NoLock);

		pair->destination = table->relid;
		pair->desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
		match_columns(pair, table);

		/* Only a heap's rows can be read as src/write does. */
		if (table->damage == NULL &&
			(rel->rd_tableam == NULL ||
			 rel->rd_tableam == GetHeapamTableAmRoutine()))
			find_key_index(pair, table, rel);
		table_close(rel, NoLock);
	}
	MemoryContextSwitchTo(old);
	return pair;
}

static void
invalidate(Datum arg, Oid relid)
{
	CacheEntry *entry = hash_search(cache, &relid, HASH_FIND, NULL);

	invalidations++;
	if (!OidIsValid(relid))
		all_changed = invalidations;
	else if (entry != NULL)
		entry->changed = invalidations;
}

/* A new entry counts as just changed, since nobody was listening for it. */
static CacheEntry *
watch(Oid relid)
{
	bool found;
	CacheEntry *entry = hash_search(cache, &relid, HASH_ENTER, &found);

	if (!found)
		*entry = (CacheEntry){.relid = relid, .changed = invalidations};
	return entry;
}

/*
 * What a pair lacks, a destination or a key, may turn up through a change to
 * some other object.  So such a pair lasts only while nothing at all changes.
 */
static bool
is_fresh(const CacheEntry *entry)
{
	if (!OidIsValid(entry->pair->key_index))
		return entry->built == invalidations &&
			   entry->transaction == GetCurrentTransactionStartTimestamp();
	return entry->built >= all_changed && entry->built >= entry->changed &&
		   entry->built >= entry->source->changed &&
		   entry->built >= entry->destination->changed;
}

/*
 * A stale pair may be in use, so it is left to be freed with the transaction.
 */
Scd2Pair *
scd2_pair_lookup(Oid relid)
{
	uint64 before = invalidations;
	CacheEntry *entry;
	Scd2Pair *pair;

	if (cache == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid),
						   .entrysize = sizeof(CacheEntry)};

		cache = hash_create("scd2 pairs", 16, &control, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(invalidate, (Datum) 0);
	}

	entry = hash_search(cache, &relid, HASH_FIND, NULL);
	if (entry != NULL && entry->pair != NULL)
	{
		if (is_fresh(entry))
			return entry->pair;
		MemoryContextSetParent(entry->pair->context, TopTransactionContext);
		entry->pair = NULL;
	}

	pair = build_pair(relid);
	if (pair == NULL)
		return NULL;

	entry = watch(relid);
	entry->source = watch(pair->source);
	entry->destination = watch(pair->destination);
	entry->built = before;
	entry->transaction = GetCurrentTransactionStartTimestamp();
	entry->pair = pair;
	MemoryContextSetParent(pair->context, CacheMemoryContext);
	return pair;
}

Scd2Pair *
scd2_pair_of(const Scd2Table *table)
{
	Oid source = relation_named(table->settings.source_schema,
								table->settings.source_name);
	Scd2Pair *pair;

	if (!OidIsValid(source))
		return NULL;
	LockRelationOid(source, AccessShareLock);
	pair = scd2_pair_lookup(source);
	if (pair == NULL || pair->source != source ||
		pair->destination != table->link.live)
		return NULL;
	return pair;
}

void
scd2_require_matched(const Scd2Pair *pair)
{
	if (pair->damage != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("history of table \"%s\" needs repair",
					   get_rel_name(pair->source)),
				errdetail_internal("%s", pair->damage),
				errhint("Its owner can run SELECT scd2_repair(%s).",
						quote_literal_cstr(scd2_qualified_name(pair->source))));
}

void
scd2_refuse_unrecorded(Oid source)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("table \"%s\" has changes that were not recorded",
				   get_rel_name(source)),
			errdetail("Editing its history would overwrite them."),
			errhint("First run SELECT scd2_repair(%s).",
					quote_literal_cstr(scd2_qualified_name(source))));
}

Oid
scd2_written_table(const Scd2Table *table)
{
	const Scd2Pair *pair;

	if (!scd2_is_destination(table))
		return table->link.live;

	pair = scd2_pair_of(table);
	if (pair == NULL || table->settings.stopped || !OidIsValid(pair->key_index))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot change the active rows of destination \"%s\"",
					   table->name),
				pair == NULL ? errdetail("It has no source.") :
							   errdetail("Its source has lost its key."),
				errhint("Give it a source with its key, by calling "
						"scd2_enable() with \"destination\"."));
	scd2_require_matched(pair);
	return pair->source;
}

char *
scd2_rows_sql(Oid relid)
{
	return psprintf("%s%s",
					get_rel_relkind(relid) == RELKIND_RELATION ? "ONLY " : "",
					scd2_qualified_name(relid));
}

char *
scd2_written_sql(const Scd2Table *table)
{
	return scd2_rows_sql(scd2_written_table(table));
}
