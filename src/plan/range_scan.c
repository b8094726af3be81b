/*
 * range_scan.c
 *		The scan that finds one key's versions in a period.
 *
 * It descends the archive's primary key once, to the last version that starts
 * early enough, and reads backwards.  A key's windows never overlap, so:
 *
 * - no older version ends after this one starts.  If that start would be too
 *	 early for an end, the scan of the archive stops.
 * - the active row does not start before this version ends.  If that end would
 *	 be too late for a start, the active rows are not read at all.
 *
 * For a fact's instant, the first version that is found usually settles both.
 * A version that row security hides counts too, which reveals nothing: the rows
 * that it rules out would have failed the query's own conditions.
 */
#include "postgres.h"

#include "compat.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "plan/range_scan.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

typedef struct RangeScan
{
	CustomScanState custom;
	PlanState *active_rows;

	/* For each comparison: its right side, and the test with that value. */
	int ntests;
	ExprState **bounds;
	ScanKey tests;
	ExprContext *bounds_context;
	AttrNumber start_attnum;
	AttrNumber end_attnum;

	Relation index;
	IndexScanDesc scan; /* opened when first needed */
	TupleTableSlot *version;

	/* Progress since the last rescan. */
	bool begun;
	bool more_closed;
	bool may_be_active;
} RangeScan;

#define START_TEST(state) (&(state)->tests[(state)->ntests - 2])
#define END_TEST(state) (&(state)->tests[(state)->ntests - 1])

static AttrNumber
compared_column(const OpExpr *comparison)
{
	return linitial_node(Var, comparison->args)->varattno;
}

/* Prepare a comparison as a scan key.  The last is not given to the index. */
static void
prepare_test(RangeScan *state, int position, const OpExpr *comparison)
{
	int column = Min(position, state->ntests - 2);
	int strategy;
	Oid left_type;
	Oid right_type;

	get_op_opfamily_properties(comparison->opno,
							   state->index->rd_opfamily[column], false,
							   &strategy, &left_type, &right_type);
	ScanKeyEntryInitialize(&state->tests[position], 0, column + 1, strategy,
						   right_type, comparison->inputcollid,
						   get_opcode(comparison->opno), (Datum) 0);
	state->bounds[position] = ExecInitExpr(lsecond(comparison->args),
										   &state->custom.ss.ps);
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	RangeScan *state = (RangeScan *) node;
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;

	state->active_rows = ExecInitNode(linitial(plan->custom_plans), estate,
									  flags);
	node->custom_ps = list_make1(state->active_rows);

	/* The child's rows are passed on in whatever kind of slot they come. */
	node->ss.ps.resultopsset = true;
	node->ss.ps.resultopsfixed = false;

	state->index = index_open(linitial_oid(plan->custom_private),
							  AccessShareLock);
	state->version = table_slot_create(node->ss.ss_currentRelation,
									   &estate->es_tupleTable);
	state->bounds_context = CreateExprContext(estate);
	state->ntests = list_length(plan->custom_exprs);
	state->bounds = palloc(state->ntests * sizeof(ExprState *));
	state->tests = palloc(state->ntests * sizeof(ScanKeyData));
	for (int i = 0; i < state->ntests; i++)
		prepare_test(state, i, list_nth(plan->custom_exprs, i));
	state->start_attnum =
		compared_column(list_nth(plan->custom_exprs, state->ntests - 2));
	state->end_attnum = compared_column(llast(plan->custom_exprs));
}

/* Compute the bounds and aim the index scan.  A NULL bound matches nothing. */
static void
seek(RangeScan *state)
{
	ScanState *node = &state->custom.ss;
	bool isnull = false;

	ResetExprContext(state->bounds_context);
	for (int i = 0; i < state->ntests && !isnull; i++)
		state->tests[i].sk_argument =
			ExecEvalExprSwitchContext(state->bounds[i], state->bounds_context,
									  &isnull);
	state->begun = true;
	state->more_closed = state->may_be_active = !isnull;
	if (isnull)
		return;

	if (state->scan == NULL)
		state->scan = index_beginscan(node->ss_currentRelation, state->index,
									  node->ps.state->es_snapshot, NULL,
									  state->ntests - 1, 0);
	index_rescan(state->scan, state->tests, state->ntests - 1, NULL, 0);
}

static bool
passes(ScanKey test, Datum time)
{
	return DatumGetBool(FunctionCall2(&test->sk_func, time, test->sk_argument));
}

/* The next closed version that may match, or an empty slot. */
static TupleTableSlot *
next_closed(ScanState *node)
{
	RangeScan *state = (RangeScan *) node;
	TupleTableSlot *version = state->version;
	TupleTableSlot *row = ExecClearTuple(node->ss_ScanTupleSlot);
	int natts = row->tts_tupleDescriptor->natts;

	if (state->more_closed)
		state->more_closed = index_getnext_slot(state->scan,
												BackwardScanDirection, version);
	if (!state->more_closed)
		return row;

	/* A custom scan's expressions are compiled for a virtual slot. */
	slot_getallattrs(version);
	memcpy(row->tts_values, version->tts_values, natts * sizeof(Datum));
	memcpy(row->tts_isnull, version->tts_isnull, natts * sizeof(bool));

	state->more_closed = passes(END_TEST(state),
								row->tts_values[state->start_attnum - 1]);
	if (!passes(START_TEST(state), row->tts_values[state->end_attnum - 1]))
		state->may_be_active = false;
	return ExecStoreVirtualTuple(row);
}

/* No query that locks rows gets this scan, so nothing is ever rechecked. */
static bool
recheck(ScanState *node, TupleTableSlot *row)
{
	return true;
}

static TupleTableSlot *
next_row(CustomScanState *node)
{
	RangeScan *state = (RangeScan *) node;

	if (!state->begun)
		seek(state);
	if (state->more_closed)
	{
		TupleTableSlot *row = ExecScan(&node->ss, next_closed, recheck);

		if (!TupIsNull(row))
			return row;
	}
	return state->may_be_active ? ExecProcNode(state->active_rows) : NULL;
}

/* The child rescans itself when it is next read, if a parameter has changed. */
static void
rescan(CustomScanState *node)
{
	RangeScan *state = (RangeScan *) node;

	if (node->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(state->active_rows, node->ss.ps.chgParam);
	if (state->active_rows->chgParam == NULL)
		ExecReScan(state->active_rows);
	state->begun = false;
	ExecScanReScan(&node->ss);
}

static void
end_scan(CustomScanState *node)
{
	RangeScan *state = (RangeScan *) node;

	if (state->scan != NULL)
		index_endscan(state->scan);
	index_close(state->index, NoLock);
	ExecEndNode(state->active_rows);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	List *indexed = list_delete_last(list_copy(plan->custom_exprs));
	List *context = set_deparse_context_plan(explain->deparse_cxt,
											 &plan->scan.plan, ancestors);

	ExplainPropertyText("Index Name",
						RelationGetRelationName(((RangeScan *) node)->index),
						explain);
	ExplainPropertyText("Index Cond",
						deparse_expression((Node *) make_ands_explicit(indexed),
										   context, explain->verbose, false),
						explain);
}

static const CustomExecMethods exec_methods = {
	.CustomName = SCD2_RANGE_SCAN_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = next_row,
	.ReScanCustomScan = rescan,
	.EndCustomScan = end_scan,
	.ExplainCustomScan = explain_scan,
};

static Node *
create_state(CustomScan *plan)
{
	RangeScan *state = (RangeScan *) newNode(sizeof(RangeScan),
											 T_CustomScanState);

	state->custom.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods scd2_range_scan_methods = {
	.CustomName = SCD2_RANGE_SCAN_NAME,
	.CreateCustomScanState = create_state,
};
