/*
 * utility.c
 *		Running DDL that event triggers do not see.
 *
 * A command of scd2's is implied by one that they did see, and under a pinned
 * search_path they would not find their objects.  So it runs as a subcommand,
 * like the index that CREATE TABLE makes for a key.  A setting that silenced
 * triggers would also hold for any user's function that the command calls.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/event_trigger.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "util/sql.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

/*
 * Add the command to an error's context.  Drop the error's position, which
 * refers to our text and not to the client's.
 */
static void
report_command(void *sql)
{
	errposition(0);
	errcontext("SQL statement \"%s\"", (const char *) sql);
}

/* Parse and run one command, under the latest snapshot. */
static void
process(void *arg)
{
	const char *sql = arg;
	RawStmt *raw = linitial_node(RawStmt, pg_parse_query(sql));
	PlannedStmt *stmt = makeNode(PlannedStmt);

	stmt->commandType = CMD_UTILITY;
	stmt->utilityStmt = raw->stmt;
	stmt->stmt_location = raw->stmt_location;
	stmt->stmt_len = raw->stmt_len;

	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	ProcessUtility(stmt, sql, false, PROCESS_UTILITY_SUBCOMMAND, NULL, NULL,
				   None_Receiver, NULL);
	PopActiveSnapshot();
	CommandCounterIncrement();
}

void
scd2_run_utility(const char *sql)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext,
												  "scd2 utility command",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = report_command,
									 .arg = pstrdup(sql)};

	/* Keep it out of pg_event_trigger_ddl_commands() for the user's command. */
	bool collecting = EventTriggerBeginCompleteQuery();

	PG_TRY();
	{
		error_context_stack = &callback;
		scd2_run_as_own(process, callback.arg);
	}
	PG_FINALLY();
	{
		if (collecting)
			EventTriggerEndCompleteQuery();
	}
	PG_END_TRY();

	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
}
