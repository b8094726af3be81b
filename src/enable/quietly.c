/*
 * quietly.c
 *		Trying something on one of many tables, and keeping what it says.
 *
 * The server shows a hook only the messages that it is going to log.  So for
 * the time of an attempt warnings go to the log and not to the client, and the
 * hook takes them out again.
 */
#include "postgres.h"

#include "enable/quietly.h"
#include "util/attempt.h"
#include "util/role.h"
#include "utils/guc.h"

/* The SQLSTATE of the error by which work is undone on purpose. */
#define ERRCODE_UNDO MAKE_SQLSTATE('S', 'C', 'D', '0', '0')

typedef struct Call
{
	void (*function)(void *);
	void *arg;
	bool keep;
} Call;

/* Where the hook puts warnings, and in which memory. */
static List *warnings;
static MemoryContext warnings_context;

/* A message as plain sentences, with its detail and its hint. */
static char *
as_sentences(const ErrorData *error)
{
	char *text =
		psprintf("%s.%s%s%s%s", error->message, error->detail ? " " : "",
				 error->detail ? error->detail : "", error->hint ? " " : "",
				 error->hint ? error->hint : "");

	text[0] = (char) pg_ascii_toupper((unsigned char) text[0]);
	return text;
}

/* The hook: take a warning out of the log and into the list. */
static void
keep_warning(ErrorData *error)
{
	MemoryContext old;

	if (error->elevel != WARNING)
		return;
	old = MemoryContextSwitchTo(warnings_context);
	warnings = lappend(warnings, as_sentences(error));
	MemoryContextSwitchTo(old);
	error->output_to_server = false;
}

/* Does an error say that this table will not do, while another might? */
static bool
is_refusal(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
		   category == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   category == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
		   sqlstate == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST ||
		   sqlstate == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
}

/* Make the call with the hook in place. */
static void
call_quietly(void *arg)
{
	const Call *call = arg;
	emit_log_hook_type hook = emit_log_hook;
	int level = NewGUCNestLevel();

	scd2_set_for_now("client_min_messages", "error");
	(void) set_config_option("log_min_messages", "warning", PGC_SUSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	PG_TRY();
	{
		emit_log_hook = keep_warning;
		call->function(call->arg);
	}
	PG_FINALLY();
	{
		emit_log_hook = hook;
	}
	PG_END_TRY();
	AtEOXact_GUC(false, level);
	if (!call->keep)
		ereport(ERROR, errcode(ERRCODE_UNDO), errmsg_internal("undo"));
}

Scd2Outcome
scd2_try_quietly(void (*function)(void *), void *arg, bool keep)
{
	Call call = {function, arg, keep};
	ErrorData *error;

	warnings = NIL;
	warnings_context = CurrentMemoryContext;
	error = scd2_attempt(call_quietly, &call);
	if (error == NULL || error->sqlerrcode == ERRCODE_UNDO)
		return (Scd2Outcome){.warnings = warnings};
	if (!is_refusal(error->sqlerrcode))
		ReThrowError(error);
	return (Scd2Outcome){.refusal = as_sentences(error)};
}
