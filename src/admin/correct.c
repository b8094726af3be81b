/*
 * correct.c
 *		scd2_correct(): saying what was really true for a period.
 *
 * Each wrong version becomes a change that overrules it for its part of the
 * period, and the splice does the rest; load/backfill/splice.c states the locks
 * and snapshots.  A dry run only counts, and blocks nobody.
 *
 * The caller owns the table.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "admin/correction.h"
#include "admin/redate.h"
#include "load/backfill/fold.h"
#include "util/arguments.h"
#include "util/names.h"

enum
{
	ARG_TABLE,
	ARG_MATCH,
	ARG_REPLACE,
	ARG_SINCE,
	ARG_UNTIL,
	ARG_ABSENT,
	ARG_REASON,
	ARG_DRY_RUN,
};

typedef struct Overruling
{
	const Scd2Correction *correction;
	Scd2Splice *splice;
} Overruling;

PG_FUNCTION_INFO_V1(scd2_correct);

/* Count the wrong versions, apart from those of erased keys. */
static void
count_versions(Scd2Correction *correction)
{
	char **counts = linitial(scd2_correction_rows(
		correction, psprintf("SELECT count(*), count(*) FILTER (WHERE %s)"
							 " FROM (%s) v WHERE %s",
							 scd2_erased_version_sql(correction),
							 scd2_history_sql(correction->table),
							 scd2_wrong_version_sql(correction))));

	correction->erased = pg_strtoint64(counts[1]);
	correction->load->rows = pg_strtoint64(counts[0]) - correction->erased;
}

/* Add the change for one version, which has its new values already. */
static void
overrule_version(TupleTableSlot *version, void *arg)
{
	const Scd2Correction *correction = ((Overruling *) arg)->correction;
	Scd2Splice *splice = ((Overruling *) arg)->splice;

	scd2_add_change(splice, version,
					correction->replace ? SCD2_CHANGE_VALUES :
										  SCD2_CHANGE_ABSENT,
					Max(scd2_row_start(splice, version), correction->since),
					Min(scd2_row_end(splice, version), correction->until));
}

/* Note the work that replaces values, or removes stretches of versions. */
static void
overrule(const Scd2Correction *correction, Scd2Splice *splice)
{
	const Scd2Table *table = splice->table;
	Scd2FoldRules rules = {.overrule = true, .through_changes = true};
	List *own = list_concat(list_make2_int(table->sys[SCD2_START],
										   table->sys[SCD2_END]),
							splice->keys);
	List *list = lcons(scd2_splice_select_list(splice, own),
					   list_copy(correction->values));
	ListCell *cell;

	foreach(cell, correction->columns)
		rules.also_compared =
			lappend_int(rules.also_compared,
						scd2_live_column(table, lfirst(cell))->attnum);
	scd2_splice_give(splice, rules.also_compared);
	scd2_splice_read(splice,
					 psprintf("SELECT %s FROM %s", scd2_concat(list, ", "),
							  scd2_corrected_versions_sql(correction)),
					 list_concat(own, rules.also_compared), overrule_version,
					 &(Overruling){correction, splice});
	(void) scd2_fold_changes(splice, &rules);
}

/* Say in the log what was done, without any value. */
static void
describe(const Scd2Correction *correction)
{
	Scd2Load *load = correction->load;
	StringInfo message = makeStringInfo();

	appendStringInfo(message, "versions %s: %lld",
					 correction->replace == NULL ?
						 "made absent" :
						 psprintf("corrected in %s",
								  scd2_quoted_names(correction->columns)),
					 (long long) load->rows);
	if (!TIMESTAMP_IS_NOBEGIN(correction->since))
		appendStringInfo(message, "; since %s",
						 scd2_time_text(correction->since));
	if (correction->until != SCD2_OPEN_END)
		appendStringInfo(message, "; until %s",
						 scd2_time_text(correction->until));
	load->message = MemoryContextStrdup(load->context, message->data);
}

static void
run_correction(void *arg)
{
	Scd2Correction *correction = arg;
	Scd2Load *load = correction->load;
	Scd2Splice *splice = correction->dry_run ? NULL : scd2_splice_begin(load);
	const Scd2Table *table = splice ? splice->table :
									  scd2_table_open_owned(load->relid,
															AccessShareLock);
	bool redates = scd2_plan_correction(correction, table);
	TimestampTz time = redates ? scd2_check_redating(correction) : 0;

	if (!TIMESTAMP_IS_NOBEGIN(correction->since))
		scd2_require_unpruned(table, correction->since);
	scd2_require_unpruned(table, correction->until);
	count_versions(correction);
	if (splice == NULL)
		return;

	scd2_add_correction_params(correction, &splice->sql);
	if (redates)
		scd2_redate(correction, splice, time);
	else
		overrule(correction, splice);
	scd2_splice_write(splice);
	describe(correction);
	splice->erased = correction->erased;
	scd2_splice_end(splice);
}

static void
read_period(Scd2Correction *correction, FunctionCallInfo fcinfo)
{
	correction->since = PG_ARGISNULL(ARG_SINCE) ?
							DT_NOBEGIN :
							PG_GETARG_TIMESTAMPTZ(ARG_SINCE);
	correction->until = PG_ARGISNULL(ARG_UNTIL) ?
							SCD2_OPEN_END :
							Min(PG_GETARG_TIMESTAMPTZ(ARG_UNTIL),
								SCD2_OPEN_END);
	if (correction->since >= correction->until)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"since\" must be earlier than \"until\""),
				errdetail("The period includes its start and excludes its "
						  "end."));
}

Datum
scd2_correct(PG_FUNCTION_ARGS)
{
	Scd2Correction correction = {0};
	Scd2Load *load;
	Jsonb *match;

	scd2_require_arg(fcinfo, ARG_TABLE, "tbl");
	scd2_require_arg(fcinfo, ARG_MATCH, "match");
	scd2_require_arg(fcinfo, ARG_ABSENT, "absent");
	scd2_require_arg(fcinfo, ARG_DRY_RUN, "dry_run");
	if (PG_GETARG_BOOL(ARG_ABSENT) != PG_ARGISNULL(ARG_REPLACE))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a correction needs either \"replace\" or \"absent\""),
				errhint("Give the true values in \"replace\", or pass absent "
						"=> true if the rows did not exist."));

	match = PG_GETARG_JSONB_P(ARG_MATCH);
	if (!JB_ROOT_IS_OBJECT(match) || JB_ROOT_COUNT(match) > 0)
		correction.match = match;
	if (!PG_ARGISNULL(ARG_REPLACE))
		correction.replace = PG_GETARG_JSONB_P(ARG_REPLACE);
	read_period(&correction, fcinfo);
	correction.dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	if (!correction.dry_run)
		PreventCommandIfReadOnly("scd2_correct()");

	load = correction.load = scd2_load_begin("correct",
											 PG_GETARG_OID(ARG_TABLE));
	load->match = correction.match;
	if (!PG_ARGISNULL(ARG_REASON))
		load->reason = text_to_cstring(PG_GETARG_TEXT_PP(ARG_REASON));
	if (!correction.dry_run)
		(void) scd2_load_claim(load, true);
	scd2_load_run(load, run_correction, &correction, false);
	if (!correction.dry_run)
		scd2_load_finish(load);
	PG_RETURN_INT64(load->rows);
}
