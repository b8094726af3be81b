/*
 * past.c
 *		The subquery that stands for a table as it was.
 *
 * It has a column for each attribute number of the table, so the query around
 * it needs no change:
 *
 *		SELECT columns
 *		FROM (SELECT * FROM ONLY live UNION ALL SELECT * FROM archive) versions
 *		WHERE start <= instant AND end > instant
 *
 * The planner flattens this, and filters and joins reach both heaps' indexes.
 *
 * It is built from nodes, because rights must be checked as for the entry that
 * it replaces: for the same role, perhaps a view's owner, and the same columns.
 * The entry's row policies move to "versions".
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "plan/travel/past.h"
#include "plan/travel/setting.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

/* A label is kept in a field that only CTEs use, and other extensions may. */
#define LABEL_PREFIX "scd2: "

/* The place of "versions" in the subquery's range table. */
#define VERSIONS_INDEX 1

/* Bitmaps of columns in a range table are offset, to hold system columns. */
#define COLUMN_BIT(attnum) ((attnum) - (FirstLowInvalidHeapAttributeNumber))

typedef struct Past
{
	const Scd2Versions *versions;
	const Scd2Table *table;
	Relation rel; /* the one that the query named */
	RangeTblEntry *entry;
	const RTEPermissionInfo *rights;
	RangeTblEntry *from; /* "versions" */
} Past;

const char *
scd2_travel_label(const RangeTblEntry *entry)
{
	if (entry->ctename == NULL ||
		strncmp(entry->ctename, LABEL_PREFIX, strlen(LABEL_PREFIX)) != 0)
		return NULL;
	return entry->ctename + strlen(LABEL_PREFIX);
}

void
scd2_set_travel_label(RangeTblEntry *entry, const char *label)
{
	entry->ctename = psprintf(LABEL_PREFIX "%s", label);
}

static RangeTblRef *
reference_to(int rtindex)
{
	RangeTblRef *reference = makeNode(RangeTblRef);

	reference->rtindex = rtindex;
	return reference;
}

static Query *
empty_select(void)
{
	Query *query = makeNode(Query);

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree = makeFromExpr(NIL, NULL);
	return query;
}

/* Make an entry the first of a query's range table, and its FROM clause. */
static void
select_from(Query *query, RangeTblEntry *entry)
{
	query->rtable = list_make1(entry);
	query->jointree->fromlist = list_make1(reference_to(1));
}

static void
add_target(Query *query, Expr *expr, Form_pg_attribute attr)
{
	query->targetList = lappend(query->targetList,
								makeTargetEntry(expr, attr->attnum,
												pstrdup(NameStr(attr->attname)),
												false));
}

static RangeTblEntry *
subquery_entry(Query *subquery, const char *name)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);
	ListCell *cell;

	entry->rtekind = RTE_SUBQUERY;
	entry->subquery = subquery;
	entry->inFromCl = true;
	entry->eref = makeAlias(name, NIL);
	foreach(cell, subquery->targetList)
		entry->eref->colnames =
			lappend(entry->eref->colnames,
					makeString(lfirst_node(TargetEntry, cell)->resname));
	return entry;
}

/* A column of the first entry of a range table; NULL for a dropped one. */
static Expr *
column_var(Form_pg_attribute attr, AttrNumber attnum)
{
	if (attr->attisdropped)
		return (Expr *) makeNullConst(INT4OID, -1, InvalidOid);
	return (Expr *) makeVar(1, attnum, attr->atttypid, attr->atttypmod,
							attr->attcollation, 0);
}

/* The columns of another relation that have the names of those being read. */
static Bitmapset *
columns_read(const Past *past, Oid relid)
{
	const Bitmapset *read = past->rights->selectedCols;
	bool whole_row = bms_is_member(COLUMN_BIT(InvalidAttrNumber), read);
	Bitmapset *columns = NULL;

	for (int i = 0; i < RelationGetNumberOfAttributes(past->rel); i++)
	{
		Form_pg_attribute attr = TupleDescAttr(past->rel->rd_att, i);
		AttrNumber attnum;

		if (!whole_row && !bms_is_member(COLUMN_BIT(attr->attnum), read))
			continue;
		attnum = get_attnum(relid, NameStr(attr->attname));
		if (attnum != InvalidAttrNumber)
			columns = bms_add_member(columns, COLUMN_BIT(attnum));
	}
	return columns;
}

/* Lock a relation that holds versions, and make it a query's FROM clause. */
static void
select_from_relation(const Past *past, Query *query, Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	RangeTblEntry *entry = makeNode(RangeTblEntry);
	RTEPermissionInfo *rights;

	entry->rtekind = RTE_RELATION;
	entry->relid = relid;
	entry->relkind = rel->rd_rel->relkind;
	entry->rellockmode = AccessShareLock;
	entry->inh = entry->relkind == RELKIND_PARTITIONED_TABLE;
	entry->inFromCl = true;
	entry->eref = makeAlias(RelationGetRelationName(rel), NIL);
	scd2_set_travel_label(entry, relid == past->entry->relid ?
									 scd2_travel_instant_text() :
									 SCD2_ANY_TIME);
	table_close(rel, NoLock);

	/* The planner hides the statistics of an entry that has any policy. */
	if (past->entry->securityQuals != NIL)
		entry->securityQuals = list_make1(makeBoolConst(true, false));

	rights = scd2_add_permission_info(&query->rteperminfos, entry);
	rights->requiredPerms = ACL_SELECT;
	rights->checkAsUser = past->rights->checkAsUser;
	rights->selectedCols = columns_read(past, relid);
	select_from(query, entry);
}

/* Select the history-mode table's columns, by its numbers, from a relation. */
static Query *
select_versions_in(const Past *past, Oid relid)
{
	Query *query = empty_select();

	select_from_relation(past, query, relid);
	for (int i = 0; i < past->table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(past->table->desc, i);

		add_target(query,
				   column_var(attr, get_attnum(relid, NameStr(attr->attname))),
				   attr);
	}

	/* A destination has row policies of its own. */
	if (past->versions->pair != NULL)
		query = linitial_node(Query, QueryRewrite(query));
	return query;
}

/*
 * Tell the planner that the key is unique, as it is at any one instant, so that
 * it can still drop a join that adds nothing.  It consults a UNION ALL's
 * DISTINCT clause for that, but flattens the query without it.
 */
static void
declare_key_unique(const Scd2Table *table, Query *query)
{
	for (int i = 0; i < table->nkeys; i++)
	{
		SortGroupClause *clause = makeNode(SortGroupClause);
		TargetEntry *target = list_nth(query->targetList,
									   table->keys[i].attnum - 1);

		clause->tleSortGroupRef = target->ressortgroupref = i + 1;
		clause->eqop = table->keys[i].eq_operator;
		query->distinctClause = lappend(query->distinctClause, clause);
	}
	query->hasDistinctOn = true;
}

/* The UNION ALL of the relations that hold versions, of which there are two. */
static RangeTblEntry *
union_of_versions(const Past *past)
{
	SetOperationStmt *both = makeNode(SetOperationStmt);
	Query *query = empty_select();
	RangeTblEntry *entry;
	ListCell *cell;

	foreach(cell, past->versions->relations)
		query->rtable =
			lappend(query->rtable,
					subquery_entry(select_versions_in(past, lfirst_oid(cell)),
								   "versions"));

	both->op = SETOP_UNION;
	both->all = true;
	both->larg = (Node *) reference_to(1);
	both->rarg = (Node *) reference_to(2);
	foreach(cell, rt_fetch(1, query->rtable)->subquery->targetList)
	{
		TargetEntry *target = flatCopyTargetEntry(lfirst(cell));
		Var *var = makeVarFromTargetEntry(1, target);

		both->colTypes = lappend_oid(both->colTypes, var->vartype);
		both->colTypmods = lappend_int(both->colTypmods, var->vartypmod);
		both->colCollations = lappend_oid(both->colCollations, var->varcollid);
		target->expr = (Expr *) var;
		query->targetList = lappend(query->targetList, target);
	}
	query->setOperations = (Node *) both;
	declare_key_unique(past->table, query);

	entry = subquery_entry(query, past->entry->eref->aliasname);
	scd2_set_travel_label(entry, SCD2_ANY_TIME);
	return entry;
}

/* A column of the history-mode table, as "versions" has it. */
static Expr *
version_column(const Past *past, AttrNumber attnum)
{
	Form_pg_attribute attr = TupleDescAttr(past->table->desc, attnum - 1);

	if (past->from->rtekind == RTE_RELATION)
		attnum = get_attnum(past->from->relid, NameStr(attr->attname));
	return column_var(attr, attnum);
}

static Expr *
time_constant(TimestampTz time)
{
	return (Expr *) makeConst(TIMESTAMPTZOID, -1, InvalidOid,
							  sizeof(TimestampTz), TimestampTzGetDatum(time),
							  false, FLOAT8PASSBYVAL);
}

/* The same, but with nothing to show that the version has closed since. */
static Expr *
column_while_active(const Past *past, AttrNumber attnum)
{
	const AttrNumber *sys = past->table->sys;

	if (attnum == sys[SCD2_END])
		return time_constant(SCD2_OPEN_END);
	if (attnum == sys[SCD2_ACTIVE] || attnum == sys[SCD2_DELETED])
		return (Expr *) makeBoolConst(attnum == sys[SCD2_ACTIVE], false);
	if (attnum == sys[SCD2_CLOSED_BY])
		return (Expr *) makeNullConst(
			TEXTOID, -1, exprCollation((Node *) version_column(past, attnum)));
	return version_column(past, attnum);
}

/* Restate an expression on the named relation in terms of "versions". */
static Node *
translate(const Past *past, Node *expr, int varno, Query *subquery)
{
	return ReplaceVarsFromTargetList(expr, varno, 0, past->entry,
									 subquery->targetList, 0,
									 REPLACEVARS_REPORT_ERROR, 0,
									 &subquery->hasSubLinks);
}

/* Give an expression a column's type: a destination lacks the domains. */
static Expr *
as_column(Expr *expr, Form_pg_attribute attr)
{
	return (Expr *) applyRelabelType((Node *) expr, attr->atttypid,
									 attr->atttypmod, attr->attcollation,
									 COERCE_IMPLICIT_CAST, -1, false);
}

/* Select each attribute of the named relation. */
static void
add_targets(const Past *past, Query *subquery)
{
	const Scd2Pair *pair = past->versions->pair;
	TupleDesc desc = RelationGetDescr(past->rel);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		AttrNumber attnum = pair ? pair->destination_attnum[i] : attr->attnum;
		Expr *expr;

		if (past->table->sharded)
			attnum = get_attnum(past->table->relid, NameStr(attr->attname));
		if (attr->attisdropped)
			expr = column_var(attr, attnum);
		else if (attnum == InvalidAttrNumber)
			expr = (Expr *) makeNullConst(attr->atttypid, attr->atttypmod,
										  attr->attcollation);
		else
			expr = as_column(column_while_active(past, attnum), attr);
		add_target(subquery, expr, attr);
	}

	/* A destination lacks the virtual columns too. */
	for (int i = 0; pair != NULL && i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);
		Node *expr;

		if (attr->attgenerated != ATTRIBUTE_GENERATED_VIRTUAL)
			continue;
		expr = translate(past, build_column_default(past->rel, attr->attnum), 1,
						 subquery);
		list_nth_node(TargetEntry, subquery->targetList, i)->expr =
			as_column((Expr *) expr, attr);
	}
}

static Expr *
compare_with_instant(const Past *past, Scd2SysColumn column, int16 strategy)
{
	Oid family =
		lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;

	return make_opclause(
		get_opfamily_member(family, TIMESTAMPTZOID, TIMESTAMPTZOID, strategy),
		BOOLOID, false, version_column(past, past->table->sys[column]),
		time_constant(scd2_travel_instant()), InvalidOid, InvalidOid);
}

/* The WHERE clause.  A partition's versions are those within its bounds. */
static Node *
true_at_instant(const Past *past, Query *subquery)
{
	List *tests = list_make2(compare_with_instant(past, SCD2_START,
												  BTLessEqualStrategyNumber),
							 compare_with_instant(past, SCD2_END,
												  BTGreaterStrategyNumber));

	if (past->versions->of_partition)
	{
		Node *bounds = (Node *) RelationGetPartitionQual(past->rel);

		tests = list_concat(tests,
							(List *) translate(past, bounds, 1, subquery));
	}
	return (Node *) make_ands_explicit(tests);
}

/* Keep an entry that is no longer scanned, for its rights, lock and label. */
static void
keep_entry(const Past *past, Query *subquery)
{
	RangeTblEntry *entry = copyObject(past->entry);
	RTEPermissionInfo *rights =
		scd2_add_permission_info(&subquery->rteperminfos, entry);

	rights->requiredPerms = past->rights->requiredPerms;
	rights->checkAsUser = past->rights->checkAsUser;
	rights->selectedCols = past->rights->selectedCols;
	entry->inh = false;
	entry->securityQuals = NIL;
	scd2_set_travel_label(entry, scd2_travel_instant_text());
	subquery->rtable = lappend(subquery->rtable, entry);
}

void
scd2_replace_with_past(Query *query, int rtindex, const Scd2Versions *versions)
{
	RangeTblEntry *entry = rt_fetch(rtindex, query->rtable);
	Past past = {versions, versions->table, table_open(entry->relid, NoLock),
				 entry, getRTEPermissionInfo(query->rteperminfos, entry)};
	Query *subquery = empty_select();

	if (list_length(versions->relations) == 1)
		select_from_relation(&past, subquery,
							 linitial_oid(versions->relations));
	else
		select_from(subquery, union_of_versions(&past));
	past.from = rt_fetch(VERSIONS_INDEX, subquery->rtable);

	add_targets(&past, subquery);
	subquery->jointree->quals = true_at_instant(&past, subquery);
	subquery->hasSubLinks = query->hasSubLinks;
	past.from->securityQuals = (List *) translate(&past,
												  (Node *) entry->securityQuals,
												  rtindex, subquery);
	if (!list_member_oid(versions->relations, entry->relid))
		keep_entry(&past, subquery);
	table_close(past.rel, NoLock);

	*entry = *subquery_entry(subquery, entry->eref->aliasname);
}

/*
 * The planner has no statistics for a UNION ALL, and would guess at every join
 * and GROUP BY.  The active rows are the best picture of another instant's.
 */
bool
scd2_past_statistics(const RangeTblEntry *rte, AttrNumber attnum,
					 VariableStatData *statistics)
{
	const RangeTblEntry *live;
	Form_pg_statistic form;
	HeapTuple tuple;

	if (rte->rtekind != RTE_SUBQUERY || scd2_travel_label(rte) == NULL)
		return false;
	live = rt_fetch(1, rt_fetch(1, rte->subquery->rtable)->subquery->rtable);
	tuple = SearchSysCacheCopy(STATRELATTINH, ObjectIdGetDatum(live->relid),
							   Int16GetDatum(attnum), BoolGetDatum(live->inh),
							   0);
	if (!HeapTupleIsValid(tuple))
		return false;

	/* A negative count is a share of the rows: of the active ones. */
	form = (Form_pg_statistic) GETSTRUCT(tuple);
	if (form->stadistinct < 0)
	{
		Relation rel = table_open(live->relid, NoLock);

		form->stadistinct *= -Max(rel->rd_rel->reltuples, 0);
		table_close(rel, NoLock);
	}
	statistics->statsTuple = tuple;
	statistics->freefunc = heap_freetuple;
	statistics->acl_ok = false; /* for leakproof operators only */
	return true;
}
