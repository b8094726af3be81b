/*
 * forward.c
 *		Feeding a destination with the changes to its source.
 *
 * An event on the source only names a key.  What is copied is the source's
 * latest row for that key, so it does not matter if a user's trigger has
 *changed the row again, if events arrive out of order, or if two rows are
 *swapping a deferrable key.  The copy is stamped and recorded by the code that
 *serves any history-mode table, called directly: the destination's own triggers
 *are there to refuse everybody else.
 *
 * No right is checked and no role is changed.  The only user's code that can
 *run belongs to the owner of both tables, as in any write to the source.
 *Lookups use SnapshotSelf, which serves every isolation level and takes no
 *predicate locks.  Whoever has written a key in the source holds it in the
 *destination too, unless the key is deferrable; see lock_key().
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "compat.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "table/row.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/forward.h"
#include "write/state.h"
#include "write/visit.h"
#include "write/write.h"
#include "write/writer.h"

/* Kept with the pair.  The locks are held while the epoch lasts. */
typedef struct Forwarder
{
	List *indexes; /* the destination's, as Scd2Index */
	Oid key_index;
	uint64 epoch;
} Forwarder;

/* A destination that is open for writing.  All rows here have its shape. */
typedef struct Target
{
	const Scd2Pair *pair;
	const AttrNumber *source_attnum; /* for the heap being read */
	const Forwarder *forwarder;
	Relation rel;
	Scd2Writer *writer;
	bool amends; /* the source is taking an edit; see is_write_back() */
} Target;

static Forwarder *
build_forwarder(const Scd2Pair *pair, const Scd2Table *table, Relation rel)
{
	MemoryContext old = MemoryContextSwitchTo(pair->context);
	Forwarder *forwarder = palloc0(sizeof(Forwarder));

	forwarder->indexes = scd2_describe_indexes(rel);
	forwarder->key_index = scd2_find_key_index(rel, scd2_key_columns(table));
	MemoryContextSwitchTo(old);
	return forwarder;
}

/* Say, once in a transaction, that a write is not being recorded. */
static void
warn_unrecorded(const Scd2Pair *pair)
{
	static uint64 warned_epoch = 0;
	static List *warned = NIL;
	MemoryContext old;

	if (warned_epoch != scd2_epoch)
		warned = NIL;
	warned_epoch = scd2_epoch;
	if (list_member_oid(warned, pair->source))
		return;
	old = MemoryContextSwitchTo(TopTransactionContext);
	warned = lappend_oid(warned, pair->source);
	MemoryContextSwitchTo(old);

	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("changes to table \"%s\" are not being recorded",
				   get_rel_name(pair->source)),
			OidIsValid(pair->destination) ?
				errdetail("It has lost the key of its destination, %s.",
						  pair->named) :
				errdetail("Its destination, %s, is missing or is another "
						  "table's.",
						  pair->named),
			errhint("See scd2_check(%s).",
					quote_literal_cstr(scd2_qualified_name(pair->source))));
}

/*
 * Open the destination of a source or partition.  Returns false if nothing is
 * being recorded, which is no reason to refuse the application's write.
 */
static bool
open_target(Oid relid, Target *target)
{
	Scd2Pair *pair = scd2_pair_lookup(relid);
	Forwarder *forwarder = pair != NULL ? pair->forwarder : NULL;

	if (pair != NULL && OidIsValid(pair->destination) &&
		(forwarder == NULL || forwarder->epoch != scd2_epoch))
	{
		/* The lock may bring news, of an index for one. */
		LockRelationOid(pair->destination, RowExclusiveLock);
		pair = scd2_pair_lookup(relid);
	}
	if (pair == NULL)
		return false;
	if (!OidIsValid(pair->destination))
	{
		warn_unrecorded(pair);
		return false;
	}

	target->pair = pair;
	target->amends = false;
	target->source_attnum = pair->source_attnum;
	target->rel = table_open(pair->destination, NoLock);
	target->writer = scd2_writer(target->rel);
	if (target->writer->table->settings.stopped || !OidIsValid(pair->key_index))
	{
		/* The command that stopped it has given the warning. */
		if (!target->writer->table->settings.stopped)
			warn_unrecorded(pair);
		table_close(target->rel, NoLock);
		return false;
	}
	scd2_require_matched(pair);

	if (pair->forwarder == NULL)
		pair->forwarder = build_forwarder(pair, target->writer->table,
										  target->rel);
	target->forwarder = forwarder = pair->forwarder;
	if (forwarder->epoch != scd2_epoch)
		scd2_lock_indexes(forwarder->indexes);
	forwarder->epoch = scd2_epoch;
	return true;
}

/* A source's row in the destination's shape.  It points into the original. */
static TupleTableSlot *
convert_row(const Target *target, TupleTableSlot *original)
{
	const Scd2Table *table = target->writer->table;
	TupleTableSlot *row = scd2_new_row(table->desc);

	slot_getallattrs(original);
	for (int i = 0; i < table->desc->natts; i++)
	{
		AttrNumber attnum = target->source_attnum[i];

		if (attnum > 0 && !table->omitted[i] &&
			!original->tts_isnull[attnum - 1])
			scd2_assign(row, (AttrNumber) (i + 1),
						original->tts_values[attnum - 1]);
	}
	return row;
}

/*
 * Fetch a row with this key from the destination or, given the map of its
 * columns, from a heap of the source.  Returns false if there is none.
 */
static bool
fetch_by_key(const Target *target, Relation heap, Relation index,
			 const AttrNumber *map, TupleTableSlot *key, TupleTableSlot *found)
{
	Scd2Table *table = target->writer->table;
	int nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	ScanKeyData keys[INDEX_MAX_KEYS];
	IndexScanDesc scan;
	bool result;

	for (int i = 0; i < nkeys; i++)
	{
		AttrNumber attnum = index->rd_index->indkey.values[i];
		Scd2KeyColumn *column = table->keys;

		if (map != NULL)
			attnum = map[attnum - 1];
		while (column->attnum != attnum)
			column++;
		ScanKeyEntryInitializeWithInfo(&keys[i], 0, (AttrNumber) (i + 1),
									   BTEqualStrategyNumber, InvalidOid,
									   index->rd_indcollation[i],
									   &column->eq_function,
									   key->tts_values[attnum - 1]);
	}

	scan = index_beginscan(heap, index, SnapshotSelf, NULL, nkeys, 0);
	index_rescan(scan, keys, nkeys, NULL, 0);

	/* A source's index may have a collation that tells fewer keys apart. */
	do
		result = index_getnext_slot(scan, ForwardScanDirection, found);
	while (result && map != NULL &&
		   !scd2_same_key(table, key, convert_row(target, found)));
	index_endscan(scan);
	return result;
}

/* Turn the row into the stored one with its changes.  False if it has none. */
static bool
merge_row(const Scd2Table *table, TupleTableSlot *stored, TupleTableSlot *row)
{
	bool changed = false;

	slot_getallattrs(stored);
	for (int i = 0; i < SCD2_NUM_SYS_COLUMNS; i++)
		scd2_copy_value(row, stored, table->sys[i]);
	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);

		if (attr->attisdropped)
			continue;

		/* The stored datum, or a large value would be TOASTed all over again.
		 */
		if (scd2_same_image(attr, row->tts_values[i], row->tts_isnull[i],
							stored->tts_values[i], stored->tts_isnull[i]))
			row->tts_values[i] = stored->tts_values[i];
		else
			changed = true;
	}
	return changed;
}

static void
insert_row(const Target *target, TupleTableSlot *row)
{
	HeapTuple tuple;

	scd2_stamp_insert(target->writer, row);
	tuple = heap_form_tuple(row->tts_tupleDescriptor, row->tts_values,
							row->tts_isnull);
	scd2_insert_row(target->rel, target->forwarder->indexes, tuple, row);
	scd2_record_insert(target->writer, target->rel,
					   ExecStoreHeapTuple(tuple, row, false));
}

static void
update_row(const Target *target, TupleTableSlot *stored, TupleTableSlot *row)
{
	const Scd2Table *table = target->writer->table;

	if (!merge_row(table, stored, row))
		return;
	if (target->amends)
	{
		scd2_stamp_edit(target->writer->journal, stored, row,
						table->sys[SCD2_START], table->sys[SCD2_SYNCED]);
		scd2_replace_active(target->writer, target->rel,
							target->forwarder->indexes, stored, row);
		return;
	}
	scd2_stamp_update(target->writer, stored, row);
	scd2_replace_row(target->rel, target->forwarder->indexes, stored, row);
	scd2_record_update(target->writer, target->rel, stored, row);
}

/* Make this the destination's row for its key, or leave the key without one. */
static void
set_row(const Target *target, TupleTableSlot *row, bool present)
{
	Relation index = index_open(target->forwarder->key_index, NoLock);
	TupleTableSlot *stored =
		MakeSingleTupleTableSlot(target->writer->table->desc,
								 &TTSOpsBufferHeapTuple);
	bool found = fetch_by_key(target, target->rel, index, NULL, row, stored);

	index_close(index, NoLock);
	if (found && present)
		update_row(target, stored, row);
	else if (present)
		insert_row(target, row);
	else if (found)
	{
		scd2_delete_row(target->rel, stored);
		scd2_record_delete(target->writer, stored);
	}
	ExecDropSingleTupleTableSlot(stored);
}

/*
 * A deferrable index lets two transactions write one key at once.  They take
 * turns at the destination's row instead, and each reads the source only then.
 */
static void
lock_key(const Target *target, TupleTableSlot *key)
{
	TupleTableSlot *stored = table_slot_create(target->rel, NULL);

	/* A command cannot lock a row that it wrote itself. */
	CommandCounterIncrement();
	(void) RelationFindReplTupleByIndex(target->rel,
										target->forwarder->key_index,
										LockTupleNoKeyExclusive, key, stored);
	ExecDropSingleTupleTableSlot(stored);
}

/* Copy whatever row the source's heap now has for a key, or that it has none.
 */
static void
forward_key(const Target *target, Relation heap, TupleTableSlot *key)
{
	Relation index = index_open(target->pair->key_index, AccessShareLock);
	TupleTableSlot *latest = table_slot_create(heap, NULL);
	bool found;

	if (target->pair->deferrable)
		lock_key(target, key);
	found = fetch_by_key(target, heap, index, target->pair->destination_attnum,
						 key, latest);
	index_close(index, NoLock);
	set_row(target, found ? convert_row(target, latest) : key, found);
	ExecDropSingleTupleTableSlot(latest);
}

/*
 * Was this row written by write_back.c?  Then whatever the source has added to
 * it, a default for one, belongs to the edited version and makes no new one.
 */
static bool
is_write_back(const Target *target, TupleTableSlot *written)
{
	return scd2_editing_live(target->writer->table) &&
		   scd2_written_in(written) <= GetActiveSnapshot()->curcid;
}

static void
forward_event(Target *target, const TriggerData *data)
{
	bool is_update = TRIGGER_FIRED_BY_UPDATE(data->tg_event);
	TupleTableSlot *written = is_update ? data->tg_newslot : data->tg_trigslot;
	TupleTableSlot *row = convert_row(target, written);
	bool latest;

	if (is_update)
	{
		TupleTableSlot *old = convert_row(target, data->tg_trigslot);

		if (!scd2_same_key(target->writer->table, old, row))
			forward_key(target, data->tg_relation, old);
	}

	/* Nearly always, the event's row is the latest. */
	latest = !TRIGGER_FIRED_BY_DELETE(data->tg_event) &&
			 scd2_is_current(data->tg_relation, written);
	target->amends = latest && is_write_back(target, written);
	if (latest && !target->pair->deferrable)
		set_row(target, row, true);
	else
		forward_key(target, data->tg_relation, row);
}

static void
add_visited_row(TupleTableSlot *stored, void *target)
{
	set_row(target, convert_row(target, stored), true);
}

static void
remove_visited_row(TupleTableSlot *stored, void *target)
{
	set_row(target, convert_row(target, stored), false);
}

/* Match columns by name, for a heap that may be a partition no longer. */
static AttrNumber *
map_heap(const Target *target, Oid heap)
{
	const Scd2Table *table = target->writer->table;
	AttrNumber *map = palloc0(table->desc->natts * sizeof(AttrNumber));

	for (int i = 0; i < table->desc->natts; i++)
	{
		if (target->pair->source_attnum[i] > 0)
			map[i] = get_attnum(heap,
								scd2_column_name(table, (AttrNumber) (i + 1)));
	}
	return map;
}

/* As the owner, whose functions an index of the destination may call. */
void
scd2_forward_heap(Oid source, Oid heap, bool present)
{
	Scd2SavedRole saved;
	Target target;
	Relation rel;

	if (!open_target(source, &target))
		return;
	target.source_attnum = map_heap(&target, heap);
	rel = table_open(heap, AccessShareLock);

	scd2_enter_role(target.writer->table->owner, &saved);
	scd2_begin_override(target.writer->table, NULL, DT_NOBEGIN);
	scd2_visit_rows(rel, present ? add_visited_row : remove_visited_row,
					&target);
	scd2_end_override();
	scd2_leave_role(&saved);

	table_close(rel, NoLock);
	table_close(target.rel, NoLock);
}

typedef struct Emptying
{
	Relation rel;
	Scd2Writer *writer;
	bool deleted;
} Emptying;

static void
close_visited_row(TupleTableSlot *stored, void *arg)
{
	const Emptying *emptying = arg;

	scd2_delete_row(emptying->rel, stored);
	scd2_close_version(emptying->writer, stored,
					   scd2_time_of_change(emptying->writer->table, NULL),
					   emptying->deleted);
}

/* Row by row, so that readers neither wait nor see the past change. */
void
scd2_empty_destination(Oid destination, bool deleted)
{
	Emptying emptying = {.rel = table_open(destination, RowExclusiveLock),
						 .deleted = deleted};
	Scd2SavedRole saved;

	emptying.writer = scd2_writer(emptying.rel);
	scd2_enter_role(emptying.writer->table->owner, &saved);
	scd2_visit_rows(emptying.rel, close_visited_row, &emptying);
	scd2_leave_role(&saved);
	table_close(emptying.rel, NoLock);
}

/* What a column of the destination should hold, given a source row "s". */
static char *
wanted_value_sql(const Scd2Pair *pair, const Scd2Table *table, int i)
{
	Form_pg_attribute attr = TupleDescAttr(table->desc, i);

	if (attr->attisdropped)
		return "NULL";
	return psprintf("%s::%s",
					pair->source_attnum[i] == 0 || table->omitted[i] ?
						"NULL" :
						psprintf("s.%s",
								 quote_identifier(NameStr(attr->attname))),
					scd2_qualified_type(attr->atttypid, attr->atttypmod));
}

char *
scd2_differences_sql(const Scd2Pair *pair, const Scd2Table *table)
{
	List *key = scd2_key_columns(table);
	const char *first = quote_identifier(linitial(key));
	List *outputs = NIL;
	List *wanted = NIL;

	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);
		char *name = NameStr(attr->attname);
		char *value = wanted_value_sql(pair, table, i);

		if (!attr->attisdropped && !scd2_is_sys_name(&table->settings, name))
			wanted = lappend(wanted, value);
		if (scd2_has_name(key, name))
			value = psprintf("COALESCE(%s, d.%s)", value,
							 quote_identifier(name));
		outputs = lappend(outputs, psprintf("%s AS c%d", value, i + 1));
	}
	return psprintf("SELECT %s, num_nulls(s.%s) = 0 AS in_source,"
					" num_nulls(d.%s) = 0 AS in_destination"
					" FROM %s s FULL JOIN %s d ON %s"
					" WHERE record_image_ne(ROW(%s), ROW(%s))",
					scd2_concat(outputs, ", "), first, first,
					scd2_rows_sql(pair->source), scd2_live_sql(table),
					scd2_same_key_sql(table, "s", "d"),
					scd2_concat(wanted, ", "),
					scd2_columns_sql("d", scd2_user_columns(table)));
}

static void
record_difference(TupleTableSlot *difference, void *arg)
{
	const Target *target = arg;
	TupleDesc desc = target->writer->table->desc;
	TupleTableSlot *row = scd2_new_row(desc);

	for (int i = 1; i <= desc->natts; i++)
		scd2_copy_value(row, difference, (AttrNumber) i);
	set_row(target, row, DatumGetBool(difference->tts_values[desc->natts]));
}

uint64
scd2_record_differences(Oid source)
{
	Scd2SqlOptions options = {.snapshot = SCD2_LATEST_SNAPSHOT};
	Scd2SavedRole saved;
	Target target;
	Scd2SqlCursor *cursor;
	TupleTableSlot *difference;
	MemoryContext context;
	uint64 count = 0;

	if (!open_target(source, &target))
		return 0;

	context = AllocSetContextCreate(CurrentMemoryContext, "scd2 row",
									ALLOCSET_DEFAULT_SIZES);
	scd2_enter_role(target.writer->table->owner, &saved);
	scd2_begin_override(target.writer->table, NULL, DT_NOBEGIN);
	cursor =
		scd2_sql_open(&options,
					  scd2_differences_sql(target.pair, target.writer->table));
	for (; (difference = scd2_sql_next(cursor)) != NULL; count++)
	{
		MemoryContext old = MemoryContextSwitchTo(context);

		record_difference(difference, &target);
		MemoryContextSwitchTo(old);
		MemoryContextReset(context);
	}
	scd2_sql_close(cursor);
	scd2_end_override();
	scd2_leave_role(&saved);

	MemoryContextDelete(context);
	table_close(target.rel, NoLock);
	CommandCounterIncrement();
	return count;
}

static void
forward_truncate(Oid heap)
{
	const Scd2Pair *pair = scd2_pair_lookup(heap);

	if (pair == NULL)
		return;
	if (pair->source == heap && OidIsValid(pair->destination))
		scd2_empty_destination(pair->destination, true);
	else
		scd2_forward_heap(pair->source, heap, false);
}

/*
 * A parallel restore may create the source's row trigger, and so its clones,
 * before it has loaded every partition.  It creates a partition's own TRUNCATE
 * trigger only after.
 */
static bool
is_being_restored(const TriggerData *data)
{
	return data->tg_trigger->tgisclone &&
		   TRIGGER_FIRED_BY_INSERT(data->tg_event) &&
		   scd2_find_forward_trigger(data->tg_relation, true) == NULL;
}

PG_FUNCTION_INFO_V1(scd2_forward);

Datum
scd2_forward(PG_FUNCTION_ARGS)
{
	TriggerData *data = (TriggerData *) fcinfo->context;
	Target target;

	if (!CALLED_AS_TRIGGER(fcinfo) ||
		!scd2_is_forward_shape(data->tg_trigger,
							   TRIGGER_FIRED_BY_TRUNCATE(data->tg_event)))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("function %s() must be called by a trigger that scd2 "
					   "made",
					   SCD2_FORWARD_FUNCTION),
				errhint("Use scd2_enable() to put a table in history mode."));

	/* The loop that fires a statement's queued triggers never checks. */
	CHECK_FOR_INTERRUPTS();

	/* A partitioned table's rows are seen by its partitions' triggers. */
	if (data->tg_relation->rd_rel->relkind != RELKIND_RELATION)
		return PointerGetDatum(NULL);

	if (TRIGGER_FIRED_BY_TRUNCATE(data->tg_event))
		forward_truncate(RelationGetRelid(data->tg_relation));
	else if (!is_being_restored(data) &&
			 open_target(RelationGetRelid(data->tg_relation), &target))
	{
		forward_event(&target, data);
		table_close(target.rel, NoLock);
	}
	return PointerGetDatum(NULL);
}
