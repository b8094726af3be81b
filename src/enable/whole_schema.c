/*
 * whole_schema.c
 *		scd2_enable_schema(): scd2_enable() for each table of a schema.
 *
 * It is meant to run after every migration.  So a first pass sorts the tables
 * without stopping their writers, and only those that need work are then
 * locked, all together.  A dry run ends after the first pass.
 *
 * The settings given are for histories that begin now.  One that exists keeps
 * its own, which may have been chosen for that table.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "enable/destination.h"
#include "enable/eligible.h"
#include "enable/move_out.h"
#include "enable/quietly.h"
#include "funcapi.h"
#include "schema/command.h"
#include "schema/destination.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "storage/lmgr.h"
#include "table/recognize.h"
#include "tcop/utility.h"
#include "util/arguments.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

typedef enum Argument
{
	ARG_SCHEMA,
	ARG_DESTINATION,
	ARG_EXCLUDE,
	ARG_DRY_RUN,
	ARG_IGNORE,
	ARG_OMIT,
	ARG_FIRST_SETTING,
} Argument;

/* The remaining arguments, which go to scd2_enable() as they are. */
static const char *const setting_names[] = {
	"start", "layout",	  "mode",	 "prefix",	   "deleted_column",
	"actor", "retention", "protect", "on_replica", "time_zone",
};

typedef enum Status
{
	ENABLED,
	UNCHANGED,
	SKIPPED,
} Status;

static const char *const status_names[] = {"enabled", "unchanged", "skipped"};

/* One table, and what becomes of it. */
typedef struct Candidate
{
	FunctionCallInfo call;
	char *destination; /* the schema, or NULL */
	Oid relid;
	Status status;
	bool has_history; /* to be moved or resumed */
	const char *remark;
	List *warnings;
} Candidate;

/* The schema's tables in order of name, those that match "exclude" skipped. */
static List *
list_tables(FunctionCallInfo fcinfo, Oid schema, char *destination)
{
	Scd2SqlOptions options = {.snapshot = SCD2_LATEST_SNAPSHOT,
							  .role = GetUserId()};
	List *items = NIL;
	ListCell *cell;

	scd2_add_param(&options, OIDOID, ObjectIdGetDatum(schema), false);
	scd2_add_param(&options, TEXTARRAYOID, PG_GETARG_DATUM(ARG_EXCLUDE),
				   PG_ARGISNULL(ARG_EXCLUDE));
	foreach(cell,
			scd2_execute_rows(
				&options,
				"SELECT oid, (relname LIKE ANY ($2)) IS TRUE FROM pg_class"
				" WHERE relnamespace = $1 AND relkind IN ('r', 'p')"
				" AND NOT relispartition ORDER BY relname"))
	{
		char **row = lfirst(cell);
		Candidate *item = palloc0(sizeof(Candidate));

		item->call = fcinfo;
		item->destination = destination;
		item->relid = atooid(row[0]);
		if (row[1][0] == 't')
		{
			item->status = SKIPPED;
			item->remark = "It matches \"exclude\".";
		}
		items = lappend(items, item);
	}
	return items;
}

/* The name that a table's column has for a name as it was written, or NULL. */
static char *
column_named(Oid relid, char *name)
{
	if (strlen(name) < NAMEDATALEN && get_attnum(relid, name) > 0)
		return name;
	name = scd2_fold_name(name);
	return strlen(name) < NAMEDATALEN && get_attnum(relid, name) > 0 ? name :
																	   NULL;
}

/* A misspelt name would silently leave a column's values in history. */
static void
check_column_list(FunctionCallInfo fcinfo, Argument arg, const char *option,
				  const List *items)
{
	ListCell *name;
	ListCell *cell;

	if (PG_ARGISNULL(arg) || items == NIL)
		return;
	foreach(name, scd2_written_names(fcinfo, arg, InvalidOid, option))
	{
		bool found = false;

		foreach(cell, items)
			found |= column_named(((Candidate *) lfirst(cell))->relid,
								  lfirst(name)) != NULL;
		if (!found)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("no table of schema \"%s\" has a column \"%s\"",
						   NameStr(*PG_GETARG_NAME(ARG_SCHEMA)),
						   (char *) lfirst(name)),
					errhint("Correct the name in \"%s\".", option));
	}
}

/* Is a source's every change reaching its destination? */
static bool
is_recording(Oid source)
{
	Scd2Pair *pair = scd2_pair_lookup(source);
	bool recording = pair->damage == NULL &&
					 !scd2_table_open(source, NoLock)->settings.stopped;
	Relation rel = table_open(source, NoLock);
	Trigger *trigger = scd2_find_forward_trigger(rel, false);

	recording &= trigger != NULL && trigger->tgenabled != TRIGGER_DISABLED;
	table_close(rel, NoLock);
	return recording;
}

/* For a table that has neither a history in place nor a destination. */
static void
sort_plain_table(Candidate *item)
{
	Oid relid = item->relid;

	scd2_check_recordable(relid, AccessShareLock);
	scd2_require_owner(relid);
	if (item->destination != NULL)
		item->has_history =
			scd2_destination_settings(relid, item->destination).enabled_in !=
			NULL;
	else
		scd2_check_name_free(get_rel_namespace(relid),
							 scd2_generated_name(relid, SCD2_HISTORY_SUFFIX));

	if (item->has_history)
		item->remark = "Its history resumes.";
	else if (scd2_primary_key_of(relid) == NIL)
	{
		item->status = SKIPPED;
		item->remark = "It has no primary key.";
	}
}

/* The first pass: say what is to become of a table, or raise its refusal. */
static void
sort_table(void *arg)
{
	Candidate *item = arg;
	const Scd2Table *table;

	LockRelationOid(item->relid, AccessShareLock);
	(void) scd2_qualified_name(item->relid); /* fails if it has been dropped */
	table = scd2_table_lookup(item->relid);

	if (OidIsValid(scd2_destination_of(item->relid)))
	{
		item->has_history = true;
		item->destination = NULL;
		if (is_recording(item->relid))
			item->status = UNCHANGED;
		else
			item->remark = "Its history resumes.";
	}
	else if (table == NULL)
		sort_plain_table(item);
	else if (item->destination == NULL || scd2_is_destination(table))
		item->status = UNCHANGED;
	else
	{
		scd2_check_movable(item->relid, item->destination);
		item->has_history = true;
		item->remark = "Its history moves out.";
	}
	if (item->status == ENABLED)
		scd2_require_owner(item->relid);
}

/*
 * An argument for scd2_enable(): those of the named columns that a table has.
 */
static char *
column_argument(const Candidate *item, Argument arg, const char *option)
{
	List *key = scd2_primary_key_of(item->relid);
	List *names = NIL;
	ListCell *cell;

	foreach(cell, scd2_written_names(item->call, arg, InvalidOid, option))
	{
		char *name = column_named(item->relid, lfirst(cell));

		/*
		 * To omit a key is an error, but there is no harm in not ignoring one.
		 */
		if (name != NULL && (arg == ARG_OMIT || !scd2_has_name(key, name)))
			names = lappend(names, quote_literal_cstr(name));
	}
	return psprintf("%s => ARRAY[%s]::pg_catalog.text[]", option,
					scd2_concat(names, ", "));
}

/* The second pass. */
static void
enable_table(void *arg)
{
	const Candidate *item = arg;
	FunctionCallInfo fcinfo = item->call;
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT};
	List *args = list_make1(scd2_add_param(&options, REGCLASSOID,
										   ObjectIdGetDatum(item->relid),
										   false));

	if (item->destination != NULL)
		args = lappend(args, psprintf("destination => %s::pg_catalog.name",
									  quote_literal_cstr(item->destination)));
	for (int n = ARG_IGNORE; n < PG_NARGS() && !item->has_history; n++)
	{
		if (PG_ARGISNULL(n))
			continue;
		if (n < ARG_FIRST_SETTING)
			args = lappend(args,
						   column_argument(item, n,
										   n == ARG_OMIT ? "omit" : "ignore"));
		else
			args = lappend(
				args,
				psprintf("%s => %s", setting_names[n - ARG_FIRST_SETTING],
						 scd2_add_param(&options,
										get_fn_expr_argtype(fcinfo->flinfo, n),
										PG_GETARG_DATUM(n), false)));
	}
	scd2_execute(&options,
				 psprintf("SELECT %s(%s)", scd2_extension_object("scd2_enable"),
						  scd2_concat(args, ", ")));
}

/* Run one pass over the tables that are still to be enabled. */
static void
run_pass(const List *items, void (*pass)(void *), bool keep)
{
	ListCell *cell;

	foreach(cell, items)
	{
		Candidate *item = lfirst(cell);
		Scd2Outcome outcome;

		if (item->status != ENABLED)
			continue;
		outcome = scd2_try_quietly(pass, item, keep);
		item->warnings = outcome.warnings;
		if (outcome.refusal != NULL)
		{
			item->status = SKIPPED;
			item->remark = outcome.refusal;
		}
	}
}

/* One by one, the locks would deadlock with transactions of the application. */
static void
enable_tables(const List *items, const char *destination)
{
	List *exclusive = NIL;
	List *sources = NIL;
	ListCell *cell;

	foreach(cell, items)
	{
		const Candidate *item = lfirst(cell);
		Scd2Link link;

		if (item->status != ENABLED)
			continue;
		if (scd2_is_source(item->relid) ||
			(destination != NULL && !scd2_link_of_table(item->relid, &link)))
			sources = lappend_oid(sources, item->relid);
		else
			exclusive = lappend_oid(exclusive, item->relid);
	}
	if (destination != NULL && (exclusive != NIL || sources != NIL))
		(void) scd2_prepare_schema(destination, GetUserId());
	scd2_lock_many(exclusive, sources);
	run_pass(items, enable_table, true);
}

/* The table that holds a table's history, or InvalidOid. */
static Oid
history_of(Oid relid)
{
	Scd2Link link;

	return scd2_link_of_table(relid, &link) ? relid :
											  scd2_destination_of(relid);
}

/* Add a table's row to the result. */
static void
report(ReturnSetInfo *result, const Candidate *item)
{
	Oid history = history_of(item->relid);
	List *sentences = item->warnings;
	Datum values[4];
	bool nulls[4] = {0};

	if (item->remark != NULL)
		sentences = lcons(unconstify(char *, item->remark), sentences);
	values[0] = ObjectIdGetDatum(item->relid);
	values[1] = ObjectIdGetDatum(history);
	values[2] = CStringGetTextDatum(status_names[item->status]);
	values[3] = CStringGetTextDatum(scd2_concat(sentences, " "));
	nulls[1] = !OidIsValid(history);
	nulls[3] = sentences == NIL;
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Return the rows, and say in one message how it went. */
static void
report_all(FunctionCallInfo fcinfo, Oid schema, const List *items)
{
	int counts[lengthof(status_names)] = {0};
	int warned = 0;
	int inline_tables = 0;
	ListCell *cell;

	foreach(cell, items)
	{
		Candidate *item = lfirst(cell);
		Scd2Link link;

		/* An archive has moved out with its table. */
		if (get_rel_namespace(item->relid) != schema)
			continue;
		if (item->status == UNCHANGED && !OidIsValid(history_of(item->relid)))
		{
			item->status = SKIPPED;
			item->remark = "Another table has taken its place.";
		}
		report((ReturnSetInfo *) fcinfo->resultinfo, item);
		counts[item->status]++;
		warned += item->warnings != NIL;
		inline_tables += item->status == ENABLED && item->destination == NULL &&
						 scd2_link_of_table(item->relid, &link) &&
						 !scd2_read_settings(&link).split;
	}

	ereport(
		warned + inline_tables > 0 ? WARNING : NOTICE,
		errmsg(PG_GETARG_BOOL(ARG_DRY_RUN) ?
				   "schema \"%s\": %d to be enabled, %d unchanged, %d skipped" :
				   "schema \"%s\": %d enabled, %d unchanged, %d skipped",
			   get_namespace_name(schema), counts[ENABLED], counts[UNCHANGED],
			   counts[SKIPPED]),
		inline_tables > 0 ?
			errdetail(
				"A plain query on an inline table now returns every version of each row.") :
			0,
		inline_tables > 0 ?
			errhint(
				"For an application's tables, call again with destination => 'history'.") :
		warned > 0 ? errhint("Read the warnings in column \"message\".") :
					 0);
}

PG_FUNCTION_INFO_V1(scd2_enable_schema);

Datum
scd2_enable_schema(PG_FUNCTION_ARGS)
{
	char *destination = scd2_name_arg(fcinfo, ARG_DESTINATION);
	Oid schema;
	List *items;

	scd2_require_arg(fcinfo, ARG_SCHEMA, "schema");
	scd2_require_arg(fcinfo, ARG_DRY_RUN, "dry_run");
	PreventCommandIfReadOnly("scd2_enable_schema()");
	schema = LookupExplicitNamespace(NameStr(*PG_GETARG_NAME(ARG_SCHEMA)),
									 false);

	items = list_tables(fcinfo, schema, destination);
	check_column_list(fcinfo, ARG_IGNORE, "ignore", items);
	check_column_list(fcinfo, ARG_OMIT, "omit", items);

	run_pass(items, sort_table, false);
	if (!PG_GETARG_BOOL(ARG_DRY_RUN))
		enable_tables(items, destination);

	InitMaterializedSRF(fcinfo, 0);
	report_all(fcinfo, schema, items);
	return (Datum) 0;
}
