/*
 * capture.c
 *		Showing a write beneath the executor to triggers that capture changes.
 *
 * pg_repack and trigger-based replication copy a table, and learn from an AFTER
 * row trigger what changes meanwhile.  A write that they miss is lost with the
 * old copy.  So each of heap.c's writes fires, at once and as the current role:
 *
 * - on an archive, every AFTER row trigger;
 * - on a live heap, those whose functions are in C, as such tools' are.  The
 *   application's own triggers have seen the change that it made, and would
 *   take the correction of a system column for a second one.
 *
 * Constraint triggers are left out: a write of ours breaks no constraint, and
 * one that is deferred could not be fired during commit.
 */
#include "postgres.h"

#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "write/capture.h"

/* Is this another extension's function in C? */
static bool
is_tool_function(Oid function)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(tuple);

	return form->prolang == ClanguageId &&
		   scd2_extension_function(NameStr(form->proname)) != function;
}

static bool
is_after_row(const Trigger *trigger)
{
	return TRIGGER_FOR_ROW(trigger->tgtype) &&
		   TRIGGER_FOR_AFTER(trigger->tgtype) &&
		   !OidIsValid(trigger->tgconstraint);
}

static bool
has_after_row(const TriggerDesc *triggers)
{
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		if (is_after_row(&triggers->triggers[i]))
			return true;
	}
	return false;
}

/*
 * In a private copy of a heap's triggers, disable those that are not to fire.
 * Return whether any is left.
 */
static bool
choose_triggers(Relation heap, TriggerDesc *triggers)
{
	bool live = scd2_find_trigger(heap, SCD2_RECORD_TRIGGER) != NULL;
	bool any = false;

	for (int i = 0; i < triggers->numtriggers; i++)
	{
		Trigger *trigger = &triggers->triggers[i];

		if (!is_after_row(trigger) ||
			(live && !is_tool_function(trigger->tgfoid)))
			trigger->tgenabled = TRIGGER_DISABLED;
		any |= trigger->tgenabled != TRIGGER_DISABLED;
	}
	return any;
}

/* Would a write to this heap fire any trigger? */
bool
scd2_is_captured(Relation heap)
{
	return has_after_row(heap->trigdesc) &&
		   choose_triggers(heap, CopyTriggerDesc(heap->trigdesc));
}

/* Queue and fire the triggers, as if the write were a statement of its own. */
static void
fire(EState *estate, ResultRelInfo *target, ItemPointer old,
	 TupleTableSlot *row)
{
	CmdType command = old == NULL ? CMD_INSERT :
					  row == NULL ? CMD_DELETE :
									CMD_UPDATE;
	TransitionCaptureState *tables;

	estate->es_opened_result_relations = list_make1(target);
	AfterTriggerBeginQuery();
	tables =
		MakeTransitionCaptureState(target->ri_TrigDesc,
								   RelationGetRelid(target->ri_RelationDesc),
								   command);
	if (command == CMD_INSERT)
		ExecARInsertTriggers(estate, target, row, NIL, tables);
	else if (command == CMD_DELETE)
		ExecARDeleteTriggers(estate, target, old, NULL, tables, false);
	else
		ExecARUpdateTriggers(estate, target, NULL, NULL, old, NULL, row, NIL,
							 tables, false);
	AfterTriggerEndQuery(estate);
}

/*
 * Fire the triggers for a row that has been written.  "old" is NULL for an
 * insert, and "row", which has its new TID, for a delete.
 */
void
scd2_capture(Relation heap, ItemPointer old, TupleTableSlot *row)
{
	EState *estate;
	ResultRelInfo *target;
	MemoryContext context;

	if (!has_after_row(heap->trigdesc))
		return;

	estate = CreateExecutorState();
	context = MemoryContextSwitchTo(estate->es_query_cxt);
	target = makeNode(ResultRelInfo);
	InitResultRelInfo(target, heap, 0, NULL, 0);
	if (choose_triggers(heap, target->ri_TrigDesc))
		fire(estate, target, old, row);
	MemoryContextSwitchTo(context);

	ExecResetTupleTable(estate->es_tupleTable, false);
	FreeExecutorState(estate);
}
