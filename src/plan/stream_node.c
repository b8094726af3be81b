/*
 * stream_node.c
 *		The plan node that streams transitions().
 *
 * It pulls one version from its child, hands it to the code that the function
 * uses too, and returns the rows that this yields before it pulls the next.
 *
 * A function scan that is asked for its rows again reads them from its stored
 * result.  To be no slower, this node stores its rows from the second scan on.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "plan/stream_node.h"
#include "utils/memutils.h"

/* The items of custom_private. */
enum
{
	PRIVATE_OIDS, /* the table, and the row type or InvalidOid */
	PRIVATE_WATCHED,
	PRIVATE_COLUMNS,
	PRIVATE_UNUSED,
};

typedef struct Stream
{
	CustomScanState node;
	List *args;			   /* an ExprState for each of custom_exprs */
	Scd2VersionScan *scan; /* NULL until the first row is asked for */
	bool child_is_done;

	/* The rows that the last version yielded. */
	Scd2Transition *pending;
	int npending;
	int next;
	MemoryContext pending_context;

	Tuplestorestate *stored; /* or NULL */
	TupleTableSlot *stored_row;
} Stream;

static List *
set_to_list(const Bitmapset *set)
{
	List *list = NIL;
	int member = -1;

	while ((member = bms_next_member(set, member)) >= 0)
		list = lappend_int(list, member);
	return list;
}

static Bitmapset *
list_to_set(const List *list)
{
	Bitmapset *set = NULL;
	ListCell *cell;

	foreach(cell, list)
		set = bms_add_member(set, lfirst_int(cell));
	return set;
}

List *
scd2_stream_private(const Scd2TransitionsCall *call)
{
	Oid type = call->type != NULL ? call->type->desc->tdtypeid : InvalidOid;

	return list_make4(list_make2_oid(call->table->relid, type),
					  set_to_list(call->watched), set_to_list(call->columns),
					  makeInteger((int) call->unused));
}

static NullableDatum
evaluate_argument(Stream *stream, int position)
{
	NullableDatum result;

	result.value = ExecEvalExprSwitchContext(list_nth(stream->args, position),
											 stream->node.ss.ps.ps_ExprContext,
											 &result.isnull);
	return result;
}

/* Put together again the call that was planned.  Its table is locked. */
static Scd2TransitionsCall
planned_call(Stream *stream)
{
	List *private =
		castNode(CustomScan, stream->node.ss.ps.plan)->custom_private;
	List *oids = list_nth(private, PRIVATE_OIDS);
	NullableDatum match = evaluate_argument(stream, 2);
	Scd2TransitionsCall call = {
		.table = scd2_table_open_readable(linitial_oid(oids)),
		.since = evaluate_argument(stream, 0),
		.until = evaluate_argument(stream, 1),
		.match = match.isnull ? NULL : DatumGetJsonbP(match.value),
		.watched = list_to_set(list_nth(private, PRIVATE_WATCHED)),
		.columns = list_to_set(list_nth(private, PRIVATE_COLUMNS)),
		.unused = intVal(list_nth(private, PRIVATE_UNUSED)),
	};

	if (OidIsValid(lsecond_oid(oids)))
		call.type = scd2_row_type(call.table, lsecond_oid(oids));
	return call;
}

static void
add_pending(Scd2Transition *row, void *arg)
{
	Stream *stream = arg;

	stream->pending[stream->npending++] = *row;
}

/* Do what the function does as it is called, warnings included. */
static void
start(Stream *stream)
{
	MemoryContext old =
		MemoryContextSwitchTo(stream->node.ss.ps.state->es_query_cxt);
	Scd2TransitionsCall call = planned_call(stream);

	/*
	 * A version yields at most a delete and an insert, by name for each column.
	 */
	stream->pending = palloc(sizeof(Scd2Transition) * 2 *
							 Max(bms_num_members(call.watched), 1));
	stream->pending_context = AllocSetContextCreate(CurrentMemoryContext,
													"scd2 transitions",
													ALLOCSET_DEFAULT_SIZES);
	stream->scan = scd2_begin_transitions(&call, add_pending, stream);
	MemoryContextSwitchTo(old);
}

/*
 * Replace the pending rows with those of the next version, which may be none.
 */
static void
pull_version(Stream *stream)
{
	TupleTableSlot *version = ExecProcNode(linitial(stream->node.custom_ps));
	MemoryContext old = MemoryContextSwitchTo(stream->pending_context);

	MemoryContextReset(stream->pending_context);
	stream->npending = stream->next = 0;
	stream->child_is_done = TupIsNull(version);
	if (stream->child_is_done)
		scd2_end_versions(stream->scan);
	else
	{
		slot_getallattrs(version);
		scd2_add_version(version, stream->scan);
	}
	MemoryContextSwitchTo(old);
}

static void
fill_row(TupleTableSlot *row, const Datum *values, const bool *nulls)
{
	ExecClearTuple(row);
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		row->tts_values[i] = values[i];
		row->tts_isnull[i] = nulls[i];
	}
	ExecStoreVirtualTuple(row);
}

/* Put the function's next row in a slot.  Return false if there is none. */
static bool
next_row(Stream *stream, TupleTableSlot *row)
{
	Scd2Transition *pending;

	if (stream->stored != NULL && !tuplestore_ateof(stream->stored) &&
		tuplestore_gettupleslot(stream->stored, true, false,
								stream->stored_row))
	{
		slot_getallattrs(stream->stored_row);
		fill_row(row, stream->stored_row->tts_values,
				 stream->stored_row->tts_isnull);
		return true;
	}

	while (stream->next == stream->npending)
	{
		if (stream->child_is_done)
			return false;
		pull_version(stream);
	}
	pending = &stream->pending[stream->next++];
	fill_row(row, pending->values, pending->nulls);
	if (stream->stored != NULL)
		tuplestore_puttupleslot(stream->stored, row);
	return true;
}

/*
 * Return the next row that passes the node's conditions.  ExecScan() would take
 * a node without a relation for a pushed-down join when a row is rechecked.
 */
static TupleTableSlot *
exec_stream(CustomScanState *node)
{
	Stream *stream = (Stream *) node;
	PlanState *state = &node->ss.ps;
	TupleTableSlot *row = node->ss.ss_ScanTupleSlot;

	if (stream->scan == NULL)
		start(stream);
	state->ps_ExprContext->ecxt_scantuple = row;
	while (next_row(stream, row))
	{
		ResetExprContext(state->ps_ExprContext);
		if (ExecQual(state->qual, state->ps_ExprContext))
			return state->ps_ProjInfo != NULL ?
					   ExecProject(state->ps_ProjInfo) :
					   row;
		InstrCountFiltered1(node, 1);
		CHECK_FOR_INTERRUPTS();
	}
	return NULL;
}

static void
begin_stream(CustomScanState *node, EState *estate, int eflags)
{
	CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);

	((Stream *) node)->args = ExecInitExprList(plan->custom_exprs,
											   &node->ss.ps);
	node->custom_ps = list_make1(ExecInitNode(linitial(plan->custom_plans),
											  estate,
											  eflags & ~EXEC_FLAG_REWIND));
}

/* The arguments are the same for the whole statement, and so are the rows. */
static void
rescan_stream(CustomScanState *node)
{
	Stream *stream = (Stream *) node;

	if (stream->scan == NULL)
		return;
	if (stream->stored == NULL)
	{
		MemoryContext old =
			MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);

		stream->stored = tuplestore_begin_heap(false, false, work_mem);
		stream->stored_row = ExecInitExtraTupleSlot(
			node->ss.ps.state, node->ss.ss_ScanTupleSlot->tts_tupleDescriptor,
			&TTSOpsMinimalTuple);
		MemoryContextSwitchTo(old);
		ExecReScan(linitial(node->custom_ps));
		stream->scan->last = NULL;
		stream->child_is_done = false;
		stream->next = stream->npending;
	}
	tuplestore_rescan(stream->stored);
}

static void
end_stream(CustomScanState *node)
{
	Stream *stream = (Stream *) node;

	ExecEndNode(linitial(node->custom_ps));
	if (stream->stored != NULL)
	{
		ExecClearTuple(stream->stored_row);
		tuplestore_end(stream->stored);
	}
}

static const CustomExecMethods exec_methods = {
	.CustomName = "scd2 transitions",
	.BeginCustomScan = begin_stream,
	.ExecCustomScan = exec_stream,
	.EndCustomScan = end_stream,
	.ReScanCustomScan = rescan_stream,
};

static Node *
create_state(CustomScan *plan)
{
	Stream *stream = (Stream *) newNode(sizeof(Stream), T_CustomScanState);

	stream->node.methods = &exec_methods;
	return (Node *) stream;
}

const CustomScanMethods scd2_stream_methods = {"scd2 transitions",
											   create_state};
