/*
 * cache.c
 *		Building and caching Scd2Table.
 *
 * An entry may be in use when an invalidation arrives, so the callback only
 * marks it.  The next lookup builds a new one and leaves the old to be freed
 * with the transaction.  An entry is built in a child of the transaction's
 * context, and moves to CacheMemoryContext only once it is whole.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "compat.h"
#include "storage/lmgr.h"
#include "table/key_collation.h"
#include "table/recognize.h"
#include "table/shards.h"
#include "table/table.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

typedef struct CacheEntry
{
	Oid relid;
	Scd2Table *table;
} CacheEntry;

static HTAB *cache = NULL;

/* A root, an archive or a source, on which others' entries may depend. */
typedef struct Watched
{
	Oid relid;
	Oid link; /* of an archive: the trigger that check_archive() accepted */
} Watched;

/* Only the invalidation of one of these costs a scan of the cache. */
static HTAB *watched = NULL;

/* The last table found, which spares a bulk write the hash lookup. */
static Scd2Table *latest = NULL;

/* Counts invalidations, so that a build can tell that it may be stale. */
static uint64 invalidations = 0;

/* The relcache callback.  InvalidOid stands for every relation. */
static void
invalidate(Datum arg, Oid relid)
{
	HASH_SEQ_STATUS status;
	CacheEntry *entry;

	invalidations++;
	if (OidIsValid(relid) &&
		hash_search(watched, &relid, HASH_REMOVE, NULL) == NULL)
	{
		entry = hash_search(cache, &relid, HASH_FIND, NULL);
		if (entry != NULL)
			entry->table->valid = false;
		return;
	}

	hash_seq_init(&status, cache);
	while ((entry = hash_seq_search(&status)) != NULL)
	{
		Scd2Table *table = entry->table;

		if (!OidIsValid(relid) || relid == table->link.live ||
			relid == table->link.archive || relid == table->collated_source)
			table->valid = false;
	}
}

/* Have a relation's invalidation reach the entries that depend on it. */
static Watched *
watch(Oid relid)
{
	bool found;
	Watched *entry = hash_search(watched, &relid, HASH_ENTER, &found);

	if (!found)
		entry->link = InvalidOid;
	return entry;
}

void
scd2_table_init(void)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CacheEntry)};

	cache = hash_create("scd2 tables", 16, &control, HASH_ELEM | HASH_BLOBS);
	control.entrysize = sizeof(Watched);
	watched = hash_create("scd2 watched relations", 16, &control,
						  HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(invalidate, (Datum) 0);
}

/*
 * Each of the following steps fills in part of a table, and returns what is
 * wrong with it, or NULL.
 */

/*
 * Does the archive belong to this link, and to no older one?  Finding out reads
 * a dependency for each partition, so the answer is kept for the other
 * partitions.  It stays true, since any link that is made later is younger.
 */
static bool
owns_archive(const Scd2Link *link)
{
	Scd2Link oldest;

	if (watch(link->archive)->link == link->trigger)
		return true;
	if (!scd2_link_of_archive(link->archive, &oldest) ||
		oldest.trigger != link->trigger)
		return false;
	watch(link->archive)->link = link->trigger;
	return true;
}

/*
 * Check that the archive is the table's, since no right is checked on writing
 * it.
 */
static char *
check_archive(Scd2Table *table, Relation archive)
{
	if (archive->rd_rel->relkind != RELKIND_RELATION ||
		archive->rd_tableam != GetHeapamTableAmRoutine() ||
		archive->rd_rel->relowner != table->owner ||
		!owns_archive(&table->link) || table->link.archive == table->link.live)
		return psprintf("Relation \"%s\" is not its archive, or has another "
						"owner.",
						RelationGetRelationName(archive));
	return NULL;
}

static char *
map_system_columns(Scd2Table *table)
{
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		char *name = scd2_sys_name(&table->settings, column);
		AttrNumber attnum;

		if (!scd2_sys_wanted(&table->settings, column))
			continue;
		attnum = get_attnum(table->relid, name);
		if (attnum <= 0 ||
			get_atttype(table->relid, attnum) != scd2_sys_type(column))
			return psprintf("System column \"%s\" is missing or has the wrong "
							"type.",
							name);
		table->sys[column] = attnum;
	}
	return NULL;
}

static bool
columns_match(Form_pg_attribute live, Form_pg_attribute archived)
{
	return live->atttypid == archived->atttypid &&
		   live->atttypmod == archived->atttypmod &&
		   live->attcollation == archived->attcollation;
}

/* Find each column in the archive, where it must have the same type. */
static char *
map_archive_columns(Scd2Table *table)
{
	table->archive_attnum = palloc0(table->desc->natts * sizeof(AttrNumber));
	table->omitted = palloc0(table->desc->natts * sizeof(bool));

	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);
		char *name = NameStr(attr->attname);
		AttrNumber attnum;

		if (attr->attisdropped)
			continue;
		attnum = get_attnum(table->link.archive, name);
		if (attnum <= 0 ||
			!columns_match(attr,
						   TupleDescAttr(table->archive_desc, attnum - 1)))
			return psprintf("The archive is out of step in column \"%s\".",
							name);
		table->archive_attnum[i] = attnum;
		table->omitted[i] = scd2_has_name(table->settings.omit, name);
	}
	return NULL;
}

static void
set_key(Scd2Table *table, const List *key)
{
	ListCell *cell;

	foreach(cell, key)
	{
		Scd2KeyColumn *column = &table->keys[table->nkeys++];
		Form_pg_attribute attr;

		column->attnum = get_attnum(table->relid, lfirst(cell));
		attr = TupleDescAttr(table->desc, column->attnum - 1);
		column->collation = attr->attcollation;
		column->eq_operator =
			lookup_type_cache(attr->atttypid, TYPECACHE_EQ_OPR)->eq_opr;
		fmgr_info(get_opcode(column->eq_operator), &column->eq_function);
	}
}

/*
 * The loose collations that a destination has copied and its source still has,
 * or NIL.  A history whose source is gone keeps the keys that it had.
 */
static List *
source_collations(Scd2Table *table, Relation live, const List *key)
{
	const Scd2Settings *settings = &table->settings;
	List *copied = scd2_copied_collations(live, key);
	ListCell *cell;

	if (copied != NIL && settings->source_schema != NULL &&
		settings->source_name != NULL)
		table->collated_source =
			get_relname_relid(settings->source_name,
							  get_namespace_oid(settings->source_schema, true));
	foreach(cell, copied)
		if (!OidIsValid(table->collated_source) ||
			OidIsValid(scd2_find_unique_under(table->collated_source, key,
											  lfirst(cell))))
			return lfirst(cell);
	return NIL;
}

/* Let a unique index's collations decide, if the archive can be searched so. */
static void
set_key_collations(Scd2Table *table, Relation live, Relation archive,
				   const List *key)
{
	bool is_destination = table->settings.enabled_in != NULL;
	List *collations = is_destination ? source_collations(table, live, key) :
										scd2_loose_collations(live, key);
	Oid index;

	if (collations == NIL)
		return;
	index = scd2_find_collated_index(
		archive, key, scd2_sys_name(&table->settings, SCD2_START), collations);
	if (!OidIsValid(index))
		return;
	table->archive_key_index = index;
	if (is_destination)
		table->collated_index = scd2_find_collated_index(live, key, NULL,
														 collations);
	for (int i = 0; i < table->nkeys; i++)
		table->keys[i].collation = list_nth_oid(collations, i);
}

/* Read the key from the archive's primary key, and find its unique index. */
static char *
map_key(Scd2Table *table, Relation live, Relation archive)
{
	List *key = scd2_primary_key(archive, &table->archive_key_index);
	char *start = scd2_sys_name(&table->settings, SCD2_START);

	if (list_length(key) < 2 || strcmp(llast(key), start) != 0)
		return pstrdup("The archive's primary key is missing.");
	key = list_delete_last(key);
	if (!OidIsValid(scd2_find_key_index(live, key)))
		return psprintf("The unique index on its key (%s) is missing.",
						scd2_quoted_names(key));
	set_key(table, key);
	set_key_collations(table, live, archive, key);
	return NULL;
}

/*
 * Does a change in this column make a version?  A generated column changes only
 * when another does, so it is compared only on request.
 */
static bool
is_compared(const Scd2Table *table, Form_pg_attribute attr, List *key)
{
	const Scd2Settings *settings = &table->settings;
	const char *name = NameStr(attr->attname);

	if (attr->attisdropped || settings->soft_delete ||
		scd2_is_sys_name(settings, name) || attr->attnum == table->updated_at ||
		table->omitted[attr->attnum - 1])
		return false;
	if (scd2_has_name(key, name))
		return true;
	if (settings->track != NIL)
		return scd2_has_name(settings->track, name);
	return !attr->attgenerated && !scd2_has_name(settings->generated, name) &&
		   !scd2_has_name(settings->ignore, name);
}

static void
set_compared_columns(Scd2Table *table)
{
	List *key = scd2_key_columns(table);

	table->compared = palloc(table->desc->natts * sizeof(AttrNumber));
	for (int i = 0; i < table->desc->natts; i++)
	{
		if (is_compared(table, TupleDescAttr(table->desc, i), key))
			table->compared[table->ncompared++] = (AttrNumber) (i + 1);
	}
}

/*
 * List the compared columns.  A setting that names no column is damage, since
 * it would silently change what is recorded.
 */
static char *
map_compared_columns(Scd2Table *table)
{
	const Scd2Settings *settings = &table->settings;
	List *named = list_concat_copy(settings->track, settings->omit);
	ListCell *cell;

	if (settings->updated_at != NULL)
	{
		named = lappend(named, settings->updated_at);
		table->updated_at = get_attnum(table->relid, settings->updated_at);
	}
	foreach(cell, named)
	{
		if (get_attnum(table->relid, lfirst(cell)) <= 0)
			return psprintf("Its settings name column \"%s\", which does not "
							"exist.",
							(char *) lfirst(cell));
	}

	set_compared_columns(table);
	return NULL;
}

/* Fill in a table by the steps above, stopping at the first damage. */
static void
describe_table(Scd2Table *table, Relation live, Relation archive)
{
	table->owner = scd2_relation_owner(table->link.live);
	table->name = get_rel_name(table->link.live);
	table->partitioned = get_rel_relkind(table->link.live) ==
						 RELKIND_PARTITIONED_TABLE;
	table->settings = scd2_read_settings(&table->link);
	table->desc = CreateTupleDescCopyConstr(RelationGetDescr(live));
	table->archive_desc = CreateTupleDescCopyConstr(RelationGetDescr(archive));

	table->damage = check_archive(table, archive);
	if (table->damage == NULL)
		table->damage = map_system_columns(table);
	if (table->damage == NULL)
		table->damage = map_archive_columns(table);
	if (table->damage == NULL)
		table->damage = map_key(table, live, archive);
	if (table->damage == NULL)
		table->damage = map_compared_columns(table);
}

void
scd2_require_sound(const Scd2Table *table)
{
	if (table->damage != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("history of table \"%s\" needs repair", table->name),
				errdetail_internal("%s", table->damage),
				errhint("Its owner can run SELECT scd2_repair(%s).",
						quote_literal_cstr(
							scd2_qualified_name(table->link.live))));
}

/* The coordinator need not have every column that the shards' settings name. */
static void
describe_shards(Scd2Table *table)
{
	const Scd2Settings *settings = &table->settings;
	ListCell *cell;

	foreach(cell, settings->shard_key)
	{
		if (get_attnum(table->relid, lfirst(cell)) <= 0)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg(
					"sharded table \"%s\" lacks its shards' key column \"%s\"",
					table->name, (char *) lfirst(cell)),
				errhint("To change the key, call scd2_disable() here first."));
	}
	table->omitted = palloc0(table->desc->natts * sizeof(bool));
	for (AttrNumber attnum = 1; attnum <= table->desc->natts; attnum++)
		table->omitted[attnum - 1] =
			scd2_has_name(settings->omit, scd2_column_name(table, attnum));
	if (settings->updated_at != NULL)
		table->updated_at = get_attnum(table->relid, settings->updated_at);

	table->damage = map_system_columns(table);
	scd2_require_sound(table);
	set_key(table, settings->shard_key);
	set_compared_columns(table);
}

Scd2Table *
scd2_sharded_table(Oid relid)
{
	Scd2Link link;
	Scd2Table *table;
	Relation history;

	if (!scd2_link_of_shards(relid, &link))
		return NULL;
	LockRelationOid(link.live, AccessShareLock);
	history = table_open(link.archive, AccessShareLock);

	table = palloc0(sizeof(Scd2Table));
	table->relid = link.archive;
	table->link = link;
	table->owner = history->rd_rel->relowner;
	table->name = get_rel_name(link.live);
	table->partitioned = table->sharded = true;
	table->settings = scd2_read_settings(&link);
	table->desc = CreateTupleDescCopy(RelationGetDescr(history));
	table_close(history, NoLock);
	describe_shards(table);
	return table;
}

/* Describe a relation in a new context; NULL if it is not in history mode. */
static Scd2Table *
build_table(Oid relid)
{
	Scd2Link link;
	Scd2Table *table;
	Relation live;
	Relation archive;
	MemoryContext context;
	MemoryContext old;

	if (!scd2_link_of_table(scd2_root_of(relid), &link))
		return NULL;

	live = table_open(relid, AccessShareLock);
	archive = table_open(link.archive, AccessShareLock);

	context = AllocSetContextCreate(TopTransactionContext, "scd2 table",
									ALLOCSET_SMALL_SIZES);
	old = MemoryContextSwitchTo(context);
	table = palloc0(sizeof(Scd2Table));
	table->context = context;
	table->relid = relid;
	table->link = link;
	describe_table(table, live, archive);
	MemoryContextSwitchTo(old);

	table_close(archive, NoLock);
	table_close(live, NoLock);
	return table;
}

Scd2Table *
scd2_table_lookup(Oid relid)
{
	CacheEntry *entry;
	Scd2Table *table;
	uint64 before;

	if (latest != NULL && latest->relid == relid && latest->valid)
		return latest;

	entry = hash_search(cache, &relid, HASH_FIND, NULL);
	if (entry != NULL && entry->table->valid)
		return latest = entry->table;

	if (entry != NULL)
	{
		latest = NULL;
		MemoryContextSetParent(entry->table->context, TopTransactionContext);
		hash_search(cache, &relid, HASH_REMOVE, NULL);
	}

	before = invalidations;
	table = build_table(relid);
	if (table == NULL)
		return NULL;

	watch(table->link.live);
	watch(table->link.archive);
	if (OidIsValid(table->collated_source))
		watch(table->collated_source);

	entry = hash_search(cache, &relid, HASH_ENTER, NULL);
	entry->table = table;
	table->valid = before == invalidations;
	MemoryContextSetParent(table->context, CacheMemoryContext);
	return latest = table;
}
