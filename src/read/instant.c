/*
 * instant.c
 *		Warning of a question that a table's history cannot answer.
 *
 * A statement is what the client sent, so a loop in a function warns once.
 * Parallel workers cannot tell each other that they have warned.  The planner
 * is therefore told to use none where it can see a warning coming.
 *
 * No right is checked: the times are in the catalogs, which anyone may read.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "read/instant.h"
#include "storage/lmgr.h"
#include "util/sql.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(scd2_note_instant);
PG_FUNCTION_INFO_V1(scd2_noted_instant);
PG_FUNCTION_INFO_V1(scd2_note_instant_support);

/* What one call site remembers, so that most calls cost three comparisons. */
typedef struct CallSite
{
	Oid relid;
	TimestampTz statement;
	TimestampTz quiet_from;
} CallSite;

static TimestampTz warned_statement;
static List *warned_tables; /* OIDs, in TopMemoryContext */

/* The earliest time at which the table's state is known. */
static TimestampTz
known_from(const Scd2Settings *settings)
{
	TimestampTz from = Max(settings->beginning, settings->horizon);

	if (settings->soft_delete)
		from = Max(from, GetCurrentTransactionStartTimestamp());
	return from;
}

/* Note that the table warns. Return false if it has in this statement. */
static bool
claim_warning(Oid relid)
{
	MemoryContext old;

	if (warned_statement != GetCurrentStatementStartTimestamp())
	{
		warned_statement = GetCurrentStatementStartTimestamp();
		list_free(warned_tables);
		warned_tables = NIL;
	}
	if (list_member_oid(warned_tables, relid))
		return false;

	old = MemoryContextSwitchTo(TopMemoryContext);
	warned_tables = lappend_oid(warned_tables, relid);
	MemoryContextSwitchTo(old);
	return true;
}

void
scd2_warn_if_unknown(const Scd2Table *table, TimestampTz at)
{
	const Scd2Settings *settings = &table->settings;

	if (at >= known_from(settings) || !claim_warning(table->link.live))
		return;

	if (settings->soft_delete)
		ereport(WARNING,
				errmsg("table \"%s\" keeps no earlier values", table->name),
				errdetail("It is in soft_delete mode, so each row shows its "
						  "last values at any time."));
	else if (settings->horizon > settings->beginning)
		ereport(WARNING,
				errmsg("history of table \"%s\" does not reach back that far",
					   table->name),
				errdetail("Versions that had ended by %s were pruned.",
						  scd2_time_text(settings->horizon)));
	else
		ereport(WARNING,
				errmsg("history of table \"%s\" does not reach back that far",
					   table->name),
				errdetail("Nothing is known of the time before %s.",
						  scd2_time_text(settings->beginning)));
}

void
scd2_warn_of_since(const Scd2Table *table, NullableDatum since)
{
	if (!since.isnull)
		scd2_warn_if_unknown(table, DatumGetTimestampTz(since.value));
	else if (table->settings.soft_delete)
		scd2_warn_if_unknown(table, DT_NOBEGIN);
}

/* NULL unless the OID is that of a history-mode table. */
static Scd2Table *
find_table(Oid relid)
{
	Scd2Table *table = NULL;
	char relkind;

	if (!OidIsValid(relid))
		return NULL;

	LockRelationOid(relid, AccessShareLock);
	relkind = get_rel_relkind(relid);
	if (relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE)
		table = scd2_table_lookup(relid);
	if (table == NULL)
		table = scd2_sharded_table(relid);

	/* Anyone can call this.  A reader that needs the lock has its own. */
	UnlockRelationOid(relid, AccessShareLock);
	return table;
}

/* scd2_note_instant(tbl regclass, at timestamptz) -> true */
Datum
scd2_note_instant(PG_FUNCTION_ARGS)
{
	CallSite *site = fcinfo->flinfo->fn_extra;
	TimestampTz statement = GetCurrentStatementStartTimestamp();
	Scd2Table *table;
	TimestampTz at;
	Oid relid;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		PG_RETURN_BOOL(true);
	relid = PG_GETARG_OID(0);
	at = PG_GETARG_TIMESTAMPTZ(1);

	if (site == NULL)
		site = fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(CallSite));
	else if (site->relid == relid && site->statement == statement &&
			 at >= site->quiet_from)
		PG_RETURN_BOOL(true);

	table = find_table(relid);
	site->relid = relid;
	site->statement = statement;
	site->quiet_from = DT_NOBEGIN;

	if (table != NULL && at >= known_from(&table->settings))
		site->quiet_from = known_from(&table->settings);
	else if (table != NULL)
		scd2_warn_if_unknown(table, at);
	PG_RETURN_BOOL(true);
}

/*
 * scd2_noted_instant(tbl regclass, at timestamptz) -> at
 *
 * Warn in the same way, and return the instant.  An outer join tests a
 * condition only for rows that match, and an instant that is too early matches
 * none.  So this is called in the bound of the index scan instead.
 */
Datum
scd2_noted_instant(PG_FUNCTION_ARGS)
{
	(void) scd2_note_instant(fcinfo);
	return PG_GETARG_DATUM(1);
}

/* Is this a constant other than NULL? */
static bool
is_value(const Node *node)
{
	return IsA(node, Const) && !((const Const *) node)->constisnull;
}

static TimestampTz
time_value(const Node *node)
{
	return DatumGetTimestampTz(((const Const *) node)->constvalue);
}

/*
 * Return what to put in the place of a call that cannot warn for as long as the
 * plan lasts, or NULL to keep the call. If it is going to warn, plan without
 * parallel workers.
 */
static Node *
simplify_call(PlannerInfo *root, const FuncExpr *call)
{
	Node *tbl = linitial(call->args);
	Node *at = lsecond(call->args);
	bool is_bound = call->funcresulttype == TIMESTAMPTZOID;
	Scd2Table *table;
	TimestampTz from;

	if (root == NULL || !is_value(tbl))
		return NULL;

	/* Only an instant from a join needs more than scd2_note_instant's test. */
	if (is_bound && !contain_var_clause(at))
		return at;

	table = find_table(DatumGetObjectId(((Const *) tbl)->constvalue));
	if (table == NULL)
		return NULL;
	from = known_from(&table->settings);

	/* In soft_delete mode "from" moves with the clock. */
	if (!table->settings.soft_delete &&
		(from == DT_NOBEGIN || (is_value(at) && time_value(at) >= from)))
	{
		/* A change of settings invalidates the table, and so the plan. */
		root->glob->relationOids = lappend_oid(root->glob->relationOids,
											   table->relid);
		return is_bound ? at : makeBoolConst(true, false);
	}

	at = estimate_expression_value(root, at);
	if (is_value(at) && time_value(at) < from)
		root->glob->parallelModeOK = false;
	return NULL;
}

/* The planner support function of scd2_note_instant and scd2_noted_instant. */
Datum
scd2_note_instant_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
	{
		SupportRequestSimplify *simplify = (SupportRequestSimplify *) request;

		PG_RETURN_POINTER(simplify_call(simplify->root, simplify->fcall));
	}

	/* Left to itself the planner expects a third of the rows to pass. */
	if (IsA(request, SupportRequestSelectivity))
	{
		((SupportRequestSelectivity *) request)->selectivity = 1.0;
		PG_RETURN_POINTER(request);
	}
	PG_RETURN_POINTER(NULL);
}
