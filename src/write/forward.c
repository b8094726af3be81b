/*
 * forward.c
 *		Feeding a destination with the changes to its source.
 *
 * An event on the source only names a key.  What is copied is the source's
 * latest row for that key, so it does not matter if a user's trigger has
 * changed the row again, if events arrive out of order, or if two rows are
 * swapping a deferrable key.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "table/row.h"
#include "util/names.h"
#include "util/role.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "write/deferrable.h"
#include "write/forward.h"
#include "write/target.h"
#include "write/unrecorded.h"
#include "write/visit.h"
#include "write/write.h"

/* Copy a key's latest row, now or, if the key is contested, at commit. */
static void
forward_latest(const Scd2Target *target, Relation heap, TupleTableSlot *key)
{
	if (!target->pair->deferrable || !scd2_put_off_key(target, heap, key))
		scd2_forward_key(target, heap, key);
}

/*
 * Was this row written by write_back.c?  Then whatever the source has added to
 * it, a default for one, belongs to the edited version and makes no new one.
 */
static bool
is_write_back(const Scd2Target *target, TupleTableSlot *written)
{
	return scd2_editing_live(target->writer->table) &&
		   scd2_written_in(written) <= GetActiveSnapshot()->curcid;
}

/* A quick test that a source's row has a converted row's key. */
static bool
has_same_key_bytes(const Scd2Target *target, TupleTableSlot *original,
				   TupleTableSlot *row)
{
	const Scd2Table *table = target->writer->table;

	for (int k = 0; k < table->nkeys; k++)
	{
		int i = table->keys[k].attnum - 1;
		bool isnull;
		Datum value = slot_getattr(original, target->source_attnum[i], &isnull);

		if (!scd2_same_image(TupleDescAttr(table->desc, i), value, isnull,
							 row->tts_values[i], row->tts_isnull[i]))
			return false;
	}
	return true;
}

static void
forward_event(Scd2Target *target, const TriggerData *data)
{
	bool is_update = TRIGGER_FIRED_BY_UPDATE(data->tg_event);
	TupleTableSlot *written = is_update ? data->tg_newslot : data->tg_trigslot;
	TupleTableSlot *row = scd2_convert_row(target, written);
	bool latest;

	if (is_update && !has_same_key_bytes(target, data->tg_trigslot, row))
	{
		TupleTableSlot *old = scd2_convert_row(target, data->tg_trigslot);

		if (!scd2_same_key(target->writer->table, old, row))
			forward_latest(target, data->tg_relation, old);
	}

	/* Nearly always, the event's row is the latest. */
	latest = !TRIGGER_FIRED_BY_DELETE(data->tg_event) &&
			 scd2_is_current(data->tg_relation, written);
	target->amends = latest && is_write_back(target, written);
	if (latest && !target->pair->deferrable)
		scd2_set_row(target, row, true);
	else
		forward_latest(target, data->tg_relation, row);
}

static void
add_visited_row(TupleTableSlot *stored, void *target)
{
	scd2_set_row(target, scd2_convert_row(target, stored), true);
}

static void
remove_visited_row(TupleTableSlot *stored, void *target)
{
	scd2_set_row(target, scd2_convert_row(target, stored), false);
}

/* Match columns by name, for a heap that may be a partition no longer. */
static AttrNumber *
map_heap(const Scd2Target *target, Oid heap)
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
	Scd2Target target;
	Relation rel;

	if (!scd2_open_target(source, &target))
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
	scd2_close_target(&target);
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

/*
 * Return whether a change in replica mode is to be left unrecorded.  Under
 * "protect" the triggers fire even so, to refuse one that would lose a version.
 */
static bool
is_unrecorded(const TriggerData *data)
{
	const Scd2Pair *pair;
	const Scd2Table *table;

	if (SessionReplicationRole != SESSION_REPLICATION_ROLE_REPLICA)
		return false;
	pair = scd2_pair_lookup(RelationGetRelid(data->tg_relation));
	if (pair == NULL || !OidIsValid(pair->destination))
		return false;
	table = scd2_table_open(pair->destination, AccessShareLock);
	if (table->settings.on_replica || !table->settings.protect)
		return false;

	if (!TRIGGER_FIRED_BY_INSERT(data->tg_event) &&
		!scd2_is_subscribed_copy(&table->link))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"cannot change protected table \"%s\" while its history is not recorded",
				get_rel_name(pair->source)),
			errdetail("session_replication_role is \"replica\"."),
			errhint(
				"To record such changes, run SELECT scd2_enable(%s, on_replica => true).",
				quote_literal_cstr(scd2_qualified_name(pair->source))));
	return true;
}

PG_FUNCTION_INFO_V1(scd2_forward);

Datum
scd2_forward(PG_FUNCTION_ARGS)
{
	TriggerData *data = (TriggerData *) fcinfo->context;
	Scd2Target target;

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
	if (data->tg_relation->rd_rel->relkind != RELKIND_RELATION ||
		is_unrecorded(data))
		return PointerGetDatum(NULL);

	if (TRIGGER_FIRED_BY_TRUNCATE(data->tg_event))
		forward_truncate(RelationGetRelid(data->tg_relation));
	else if (!is_being_restored(data) &&
			 scd2_open_target(RelationGetRelid(data->tg_relation), &target))
	{
		forward_event(&target, data);
		scd2_close_target(&target);
	}
	return PointerGetDatum(NULL);
}
