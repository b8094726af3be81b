/*
 * end_index.c
 *		Estimating how much of an archive its BRIN index leaves to be read.
 *
 * PostgreSQL goes by how well a column follows the order of the heap.  In an
 * archive that scd2_maintain() has reordered neither the start nor the end
 * does, though the two together exclude nearly everything, and the planner
 * would choose to read all of it.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "plan/end_index.h"
#include "table/recognize.h"
#include "utils/index_selfuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

/* A reordered archive is read for about this many times the rows wanted. */
#define OVERREAD 3

/* No estimate is corrected to less, lest BRIN win over an index by key. */
#define LEAST_READ 0.25

static bool
is_end_index(Oid index)
{
	HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));

	return HeapTupleIsValid(tuple) && scd2_has_loader_predicate(tuple);
}

/* Return a path's conditions on one column that have one of two strategies. */
static List *
bounds_on(const IndexPath *path, int column, int strict, int inclusive)
{
	List *bounds = NIL;
	ListCell *cell;

	foreach(cell, path->indexclauses)
	{
		const IndexClause *clause = lfirst(cell);
		RestrictInfo *qual = linitial(clause->indexquals);
		int strategy;

		if (clause->indexcol != column || !IsA(qual->clause, OpExpr))
			continue;
		strategy = get_op_opfamily_strategy(((OpExpr *) qual->clause)->opno,
											path->indexinfo->opfamily[column]);
		if (strategy == strict || strategy == inclusive)
			bounds = lappend(bounds, qual);
	}
	return bounds;
}

/*
 * BRIN's own estimate, corrected for "end > a AND start <= b".  Those are not
 * independent: no version fails both, so what each excludes adds up.
 */
static void
estimate(PlannerInfo *root, IndexPath *path, double loops, Cost *startup,
		 Cost *total, Selectivity *selectivity, double *correlation,
		 double *pages)
{
	List *ends = bounds_on(path, 0, BTGreaterStrategyNumber,
						   BTGreaterEqualStrategyNumber);
	List *starts = bounds_on(path, 1, BTLessStrategyNumber,
							 BTLessEqualStrategyNumber);
	int relid = (int) path->indexinfo->rel->relid;
	Selectivity wanted;

	brincostestimate(root, path, loops, startup, total, selectivity,
					 correlation, pages);
	if (ends == NIL || starts == NIL || *selectivity <= LEAST_READ ||
		!is_end_index(path->indexinfo->indexoid))
		return;

	wanted = clauselist_selectivity(root, ends, relid, JOIN_INNER, NULL) +
			 clauselist_selectivity(root, starts, relid, JOIN_INNER, NULL) - 1;
	*selectivity = Min(*selectivity, Max(LEAST_READ, OVERREAD * wanted));
}

/* Have estimate() cost each index of this relation that may be such a one. */
void
scd2_cost_end_index(RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (index->relam == BRIN_AM_OID && index->ncolumns == 2 &&
			index->indpred != NIL)
			index->amcostestimate = estimate;
	}
}
