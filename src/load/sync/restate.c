/*
 * restate.c
 *		Writing a sync's changes to the past.
 *
 * diff.c has said what each key should have been, from when and until when at
 * most.  The splice does the rest: it stops at the key's next change, splits
 * versions at the bounds, joins equal neighbours and keeps what was replaced.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"

#include "load/backfill/fold.h"
#include "load/sync/sync.h"

/*
 * For each loaded column, the expression that takes its value from a staged row
 * and checks it against the length or the domain of the table's column.
 */
static List *
prepare_assignments(const Scd2Sync *sync)
{
	List *assignments = NIL;
	ListCell *cell;

	foreach(cell, sync->columns)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		Form_pg_attribute to = TupleDescAttr(sync->table->desc,
											 column->attnum - 1);
		Var *staged = makeVar(1, (AttrNumber) (foreach_current_index(cell) + 1),
							  column->type.oid, -1, column->collation, 0);
		Node *value = coerce_to_target_type(NULL, (Node *) staged,
											column->type.oid, to->atttypid,
											to->atttypmod, COERCION_ASSIGNMENT,
											COERCE_IMPLICIT_CAST, -1);

		assignments =
			lappend(assignments,
					ExecInitExpr(expression_planner((Expr *) value), NULL));
	}
	return assignments;
}

/* Hand one staged change to the splice, by way of "row". */
static void
add_change(const Scd2Sync *sync, Scd2Splice *splice, const List *assignments,
		   TupleTableSlot *staged, TupleTableSlot *row)
{
	const Datum *fields = staged->tts_values + list_length(sync->columns);
	bool absent = DatumGetBool(fields[SCD2_PAST_ABSENT]);
	ListCell *cell;
	ListCell *assignment;

	ExecStoreAllNullTuple(row);
	splice->econtext->ecxt_scantuple = staged;
	forboth(cell, sync->columns, assignment, assignments)
	{
		const Scd2SyncColumn *column = lfirst(cell);
		int i = column->attnum - 1;

		if (column->key || !absent)
			row->tts_values[i] = ExecEvalExprSwitchContext(lfirst(assignment),
														   splice->econtext,
														   &row->tts_isnull[i]);
	}
	scd2_add_change(splice, row,
					absent ? SCD2_CHANGE_ABSENT : SCD2_CHANGE_VALUES,
					DatumGetTimestampTz(fields[SCD2_PAST_FROM]),
					DatumGetTimestampTz(fields[SCD2_PAST_UNTIL]));
}

/* The numbers of the loaded columns outside the key. */
static List *
value_attnums(const Scd2Sync *sync)
{
	List *attnums = NIL;
	ListCell *cell;

	foreach(cell, list_difference_ptr(sync->columns, sync->key))
		attnums = lappend_int(attnums,
							  ((Scd2SyncColumn *) lfirst(cell))->attnum);
	return attnums;
}

void
scd2_sync_restate(Scd2Sync *sync)
{
	const Scd2Diff *diff = &sync->diff;
	Scd2Splice *splice;
	TupleTableSlot *staged;
	TupleTableSlot *row;
	List *assignments;

	if (tuplestore_tuple_count(diff->past) == 0)
		return;
	splice = scd2_splice_begin(sync->load);
	scd2_splice_give(splice, value_attnums(sync));
	assignments = prepare_assignments(sync);
	staged = MakeSingleTupleTableSlot(diff->past_desc, &TTSOpsMinimalTuple);
	row = scd2_splice_row(splice);

	while (tuplestore_gettupleslot(diff->past, true, false, staged))
	{
		scd2_splice_step(splice, "restating rows");
		slot_getallattrs(staged);
		add_change(sync, splice, assignments, staged, row);
	}
	ExecDropSingleTupleTableSlot(staged);

	(void) scd2_fold_changes(splice, &(Scd2FoldRules){.overrule = true});
	scd2_splice_write(splice);
	scd2_splice_end(splice);
}
