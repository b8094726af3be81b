/*
 * triggers.c
 *		The trigger functions.
 *
 * They run as whoever is writing, in the executor's per-row memory context,
 * and keep no state from one call to the next.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "write/unrecorded.h"
#include "write/write.h"
#include "write/write_back.h"
#include "write/writer.h"

/* Return the trigger's data, or raise an error if it is not of this kind. */
static TriggerData *
check_call(FunctionCallInfo fcinfo, Scd2TriggerKind kind)
{
	TriggerData *data = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) ||
		!scd2_trigger_has_shape(data->tg_trigger, kind) ||
		data->tg_relation->rd_rel->relkind != RELKIND_RELATION)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("function %s() must be called by a trigger that scd2 "
					   "made",
					   scd2_trigger_function_name(kind)),
				errhint("Use scd2_enable() to put a table in history mode."));
	return data;
}

/*
 * Is this an insert into a partition that a restore is still loading?  Its rows
 * are taken as they come.
 *
 * A parallel restore may create the parent's row triggers, and so their clones,
 * before it has loaded every partition.  It creates a partition's own truncate
 * trigger only after.
 */
static bool
is_being_restored(TriggerData *data)
{
	return data->tg_relation->rd_rel->relispartition &&
		   TRIGGER_FIRED_BY_INSERT(data->tg_event) &&
		   scd2_find_trigger(data->tg_relation, SCD2_TRUNCATE_TRIGGER) == NULL;
}

static TupleTableSlot *
old_row(TriggerData *data)
{
	return TRIGGER_FIRED_BY_INSERT(data->tg_event) ? NULL : data->tg_trigslot;
}

static TupleTableSlot *
new_row(TriggerData *data)
{
	if (TRIGGER_FIRED_BY_DELETE(data->tg_event))
		return NULL;
	return TRIGGER_FIRED_BY_INSERT(data->tg_event) ? data->tg_trigslot :
													 data->tg_newslot;
}

static Datum
as_result(TupleTableSlot *row)
{
	return PointerGetDatum(heap_form_tuple(row->tts_tupleDescriptor,
										   row->tts_values, row->tts_isnull));
}

/*
 * Return the stamped row as a BEFORE trigger's result.  If the executor's slot
 * has a tuple of its own, that is changed in place, which saves forming one.
 */
static Datum
as_new_row(TriggerData *data, TupleTableSlot *row)
{
	TupleTableSlot *slot = new_row(data);
	HeapTuple tuple = TRIGGER_FIRED_BY_INSERT(data->tg_event) ?
						  data->tg_trigtuple :
						  data->tg_newtuple;

	if (!TTS_IS_BUFFERTUPLE(slot) || !TTS_SHOULDFREE(slot) ||
		!scd2_overwrite(tuple, slot, row))
		return as_result(row);

	memcpy(slot->tts_values, row->tts_values, slot->tts_nvalid * sizeof(Datum));
	return PointerGetDatum(tuple);
}

typedef struct Generator
{
	ExprContext *econtext;
	ExprState *exprs[FLEXIBLE_ARRAY_MEMBER]; /* by attnum - 1 */
} Generator;

/*
 * Prepare the expressions of the stored generated columns, in a context that
 * lasts as long as they are used.
 */
static Generator *
new_generator(Relation live, TupleDesc desc, MemoryContext context)
{
	MemoryContext old = MemoryContextSwitchTo(context);
	Generator *generator =
		palloc0(offsetof(Generator, exprs) + desc->natts * sizeof(ExprState *));

	generator->econtext = CreateStandaloneExprContext();
	for (int i = 0; i < desc->natts; i++)
	{
		if (TupleDescAttr(desc, i)->attgenerated == ATTRIBUTE_GENERATED_STORED)
		{
			Expr *expr = (Expr *) build_column_default(live, i + 1);

			generator->exprs[i] = ExecInitExpr(expression_planner(expr), NULL);
		}
	}
	MemoryContextSwitchTo(old);
	return generator;
}

/* Compute a row's generated columns, which the executor does only later. */
static void
compute_generated(FmgrInfo *flinfo, Relation live, TupleTableSlot *row)
{
	TupleDesc desc = row->tts_tupleDescriptor;
	Generator *generator;

	if (flinfo->fn_extra == NULL)
		flinfo->fn_extra = new_generator(live, desc, flinfo->fn_mcxt);
	generator = flinfo->fn_extra;

	ResetExprContext(generator->econtext);
	generator->econtext->ecxt_scantuple = row;
	row->tts_tableOid = RelationGetRelid(live);
	for (int i = 0; i < desc->natts; i++)
	{
		if (generator->exprs[i] != NULL)
			row->tts_values[i] = ExecEvalExpr(generator->exprs[i],
											  generator->econtext,
											  &row->tts_isnull[i]);
	}
}

PG_FUNCTION_INFO_V1(scd2_stamp);

/* The BEFORE row trigger of a live table: set the system columns. */
Datum
scd2_stamp(PG_FUNCTION_ARGS)
{
	TriggerData *data = check_call(fcinfo, SCD2_STAMP_TRIGGER);
	TupleTableSlot *old = old_row(data);
	TupleTableSlot *row;
	Scd2Writer *writer;
	const Scd2Table *table;

	if (is_being_restored(data))
		return PointerGetDatum(data->tg_trigtuple);

	writer = scd2_writer(data->tg_relation);
	table = writer->table;
	scd2_guard_destination(table, old, new_row(data));
	if (old != NULL && scd2_is_idle_update(writer, old, new_row(data)))
		return PointerGetDatum(data->tg_newtuple);

	row = scd2_copy_row(table->desc, new_row(data));
	if (writer->computes_generated)
		compute_generated(fcinfo->flinfo, data->tg_relation, row);

	scd2_note_statement(writer->journal);
	if (scd2_editing_live(table))
		scd2_stamp_edit(writer->journal, old, row, table->sys[SCD2_START],
						table->sys[SCD2_SYNCED]);
	else if (old == NULL)
		scd2_stamp_insert(writer, row);
	else
		scd2_stamp_update(writer, old, row);
	return as_new_row(data, row);
}

/*
 * Was this row event caused by an edit's own statement?
 *
 * What a foreign key's action does is stamped one trigger deeper than the
 * statement that set it off, but recorded along with it.  It belongs to a later
 * command, and is not part of the edit.
 */
static bool
is_edit(const Scd2Table *table, TupleTableSlot *old, TupleTableSlot *row)
{
	return scd2_editing_live(table) &&
		   (row != NULL ? scd2_written_in(row) : scd2_removed_in(old)) <=
			   GetActiveSnapshot()->curcid;
}

/* Raise an error for a second record trigger, which would record all twice. */
static void
check_is_link(const Scd2Table *table, const Trigger *trigger)
{
	if (trigger->tgoid != table->link.trigger &&
		!(trigger->tgisclone && trigger->tgconstrrelid == table->link.archive))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("trigger \"%s\" on table \"%s\" was not made by scd2",
					   trigger->tgname, table->name),
				errhint("Drop the trigger."));
}

PG_FUNCTION_INFO_V1(scd2_record);

/* The AFTER row trigger of a live table: bring the archive up to date. */
Datum
scd2_record(PG_FUNCTION_ARGS)
{
	TriggerData *data = check_call(fcinfo, SCD2_RECORD_TRIGGER);
	TupleTableSlot *old = old_row(data);
	TupleTableSlot *row = new_row(data);
	Scd2Writer *writer;

	/* The loop that fires a statement's queued triggers never checks. */
	CHECK_FOR_INTERRUPTS();

	if (!scd2_is_recording(data->tg_relation))
	{
		scd2_unrecorded_change(fcinfo);
		return PointerGetDatum(NULL);
	}
	if (is_being_restored(data))
		return PointerGetDatum(NULL);

	writer = scd2_writer(data->tg_relation);
	check_is_link(writer->table, data->tg_trigger);
	if (row == NULL)
		scd2_guard_destination(writer->table, old, NULL);

	if (is_edit(writer->table, old, row))
	{
		if (row != NULL)
			scd2_note_row(writer, row);
	}
	else if (old == NULL)
		scd2_record_insert(writer, data->tg_relation, row);
	else if (row == NULL)
		scd2_record_delete(writer, old);
	else if (!scd2_is_idle_update(writer, old, row))
		scd2_record_update(writer, data->tg_relation, old, row);
	return PointerGetDatum(NULL);
}

PG_FUNCTION_INFO_V1(scd2_truncate);

/* The BEFORE TRUNCATE trigger of a live heap: close every version. */
Datum
scd2_truncate(PG_FUNCTION_ARGS)
{
	TriggerData *data = check_call(fcinfo, SCD2_TRUNCATE_TRIGGER);

	if (scd2_is_recording(data->tg_relation))
	{
		scd2_guard_destination(scd2_writer(data->tg_relation)->table, NULL,
							   NULL);
		scd2_close_all(RelationGetRelid(data->tg_relation), true);
	}
	else
		scd2_unrecorded_change(fcinfo);
	return PointerGetDatum(NULL);
}

/* Raise the error for a user's own write to an archive. */
static void
refuse_change(TriggerData *data)
{
	Relation archive = data->tg_relation;
	Scd2Link link;

	if (!scd2_link_of_archive(RelationGetRelid(archive), &link))
		link.live = RelationGetRelid(archive);

	if (TRIGGER_FIRED_BY_TRUNCATE(data->tg_event))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot truncate the history of table \"%s\"",
					   get_rel_name(link.live)),
				errhint("Use TRUNCATE %s%s to close every active version, or "
						"scd2_prune() to remove old ones.",
						get_rel_relkind(link.live) == RELKIND_RELATION ?
							"ONLY " :
							"",
						scd2_qualified_name(link.live)));
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("cannot change the closed versions of table \"%s\"",
				   get_rel_name(link.live)),
			errdetail("Only scd2's own functions write to \"%s\".",
					  RelationGetRelationName(archive)),
			errhint("Use scd2_apply(), scd2_erase() or scd2_prune() to edit "
					"history."));
}

/* Set the synced time of a row that an edit writes to the archive. */
static Datum
edit_archive_row(TriggerData *data, const Scd2Link *link)
{
	Scd2Table *table = scd2_table_open(link->live, AccessShareLock);
	Scd2Journal *journal = scd2_journal(table, true);
	TupleTableSlot *row = scd2_copy_row(table->archive_desc, new_row(data));

	/* There is no telling from here which page it will land on. */
	scd2_pages_of(journal, data->tg_relation)->all = true;
	scd2_generate_as_source(table, row);
	scd2_note_statement(journal);
	scd2_stamp_edit(journal, old_row(data), row,
					scd2_archive_sys(table, SCD2_END),
					scd2_archive_sys(table, SCD2_SYNCED));
	return as_result(row);
}

PG_FUNCTION_INFO_V1(scd2_guard);

/*
 * The triggers of an archive: refuse every write but an edit's or a replica's.
 */
Datum
scd2_guard(PG_FUNCTION_ARGS)
{
	bool truncate =
		CALLED_AS_TRIGGER(fcinfo) &&
		TRIGGER_FIRED_BY_TRUNCATE(((TriggerData *) fcinfo->context)->tg_event);
	TriggerData *data = check_call(fcinfo, truncate ?
											   SCD2_GUARD_TRUNCATE_TRIGGER :
											   SCD2_GUARD_TRIGGER);
	const Scd2Link *link =
		scd2_editing_archive(RelationGetRelid(data->tg_relation));

	if (link == NULL &&
		!(truncate ? scd2_accept_archive_truncate(data->tg_relation) :
					 scd2_accept_archive_write(fcinfo)))
		refuse_change(data);
	if (truncate)
		return PointerGetDatum(NULL);
	if (link != NULL && !TRIGGER_FIRED_BY_DELETE(data->tg_event))
		return edit_archive_row(data, link);
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(data->tg_event) ?
							   data->tg_newtuple :
							   data->tg_trigtuple);
}
