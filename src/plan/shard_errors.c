/*
 * shard_errors.c
 *		Naming the shard from which an error came.
 *
 * postgres_fdw names a server that it cannot reach, but not one that reports an
 * error, as a shard does that has left history mode.  So in a query that reads
 * shards, each foreign scan gets an error context.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "nodes/nodeFuncs.h"
#include "plan/shard_errors.h"
#include "table/shards.h"
#include "utils/builtins.h"

/* The server's function for a foreign scan, which is the same for them all. */
static ExecProcNodeMtd next_foreign_scan;

/* The server of the last scan, whose name is not looked up for every row. */
static Oid last_server;
static NameData last_name;

static void
name_shard(void *name)
{
	errcontext("shard on server \"%s\"", (char *) name);
}

static TupleTableSlot *
scan_shard(PlanState *node)
{
	Oid server = castNode(ForeignScan, node->plan)->fs_server;
	NameData name;
	ErrorContextCallback context = {error_context_stack, name_shard, &name};
	TupleTableSlot *row;

	if (server != last_server)
		namestrcpy(&last_name, GetForeignServer(server)->servername);
	last_server = server;
	name = last_name;

	error_context_stack = &context;
	row = next_foreign_scan(node);
	error_context_stack = context.previous;
	return row;
}

static bool
wrap_foreign_scans(PlanState *node, void *unused)
{
	if (IsA(node, ForeignScanState) && node->ExecProcNodeReal != scan_shard)
	{
		next_foreign_scan = node->ExecProcNodeReal;
		ExecSetExecProcNode(node, scan_shard);
	}
	return planstate_tree_walker(node, wrap_foreign_scans, NULL);
}

void
scd2_name_failing_shards(QueryDesc *desc)
{
	ListCell *cell;

	foreach(cell, desc->plannedstmt->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);
		Scd2Link link;

		if (entry->relkind == RELKIND_FOREIGN_TABLE &&
			scd2_link_of_shards(scd2_root_of(entry->relid), &link))
		{
			last_server = InvalidOid;
			wrap_foreign_scans(desc->planstate, NULL);
			return;
		}
	}
}
