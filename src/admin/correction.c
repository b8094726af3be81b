/*
 * correction.c
 *		A call of scd2_correct(), and the versions that it is about.
 *
 * Role: queries run as the table's owner, so that no policy hides a version.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "admin/correction.h"
#include "admin/revert.h"
#include "load/erased.h"
#include "table/match.h"
#include "util/arguments.h"
#include "util/names.h"

/* Raise an error unless a correction can give this column another value. */
static void
require_replaceable(const Scd2Table *table, const char *name)
{
	const char *reason = scd2_why_not_set(table, name);

	if (scd2_has_name(scd2_key_columns(table), name))
		reason = "It is part of the key.";
	if (reason != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot correct column \"%s\" of table \"%s\"", name,
					   table->name),
				errdetail_internal("%s", reason));
}

bool
scd2_plan_correction(Scd2Correction *correction, const Scd2Table *table)
{
	List *fields = correction->replace ?
					   scd2_fields(correction->replace, "replace", 2) :
					   NIL;
	bool redates = false;
	ListCell *cell;

	correction->table = table;
	foreach(cell, fields)
	{
		Scd2Field *field = lfirst(cell);
		char *name = scd2_resolve_column(table->relid, field->name, "replace");
		Form_pg_attribute attr = scd2_live_column(table, name);

		if (attr->attnum == table->sys[SCD2_START] ||
			attr->attnum == table->sys[SCD2_END])
			redates = true;
		else if (!scd2_is_former_column(table, name))
			require_replaceable(table, name);
		if (scd2_has_name(correction->columns, name))
			ereport(
				ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("column \"%s\" appears twice in argument \"replace\"",
					   name));
		correction->columns = lappend(correction->columns, name);
		correction->values =
			lappend(correction->values,
					scd2_field_sql(field, attr->atttypid, attr->atttypmod));
	}

	if (redates && list_length(fields) > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a correction that moves a start or an end can replace "
					   "nothing else"),
				errhint("Call the function once for each."));
	if (!redates && table->settings.soft_delete)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot correct the past of table \"%s\" in soft-delete "
					   "mode",
					   table->name),
				errdetail("That mode keeps no earlier values."),
				errhint("Use UPDATE or DELETE."));
	return redates;
}

void
scd2_add_correction_params(const Scd2Correction *correction,
						   Scd2SqlOptions *options)
{
	scd2_add_param(options, JSONBOID, JsonbPGetDatum(correction->match),
				   correction->match == NULL);
	scd2_add_param(options, JSONBOID, JsonbPGetDatum(correction->replace),
				   correction->replace == NULL);
}

List *
scd2_correction_rows(const Scd2Correction *correction, const char *sql)
{
	Scd2SqlOptions options = {.snapshot = correction->dry_run ?
											  SCD2_NEXT_SNAPSHOT :
											  SCD2_LATEST_SNAPSHOT,
							  .role = correction->table->owner,
							  .no_jit = true};

	scd2_add_correction_params(correction, &options);
	return scd2_execute_rows(&options, sql);
}

/*
 * A condition that the period implies.  Where one key is matched, it lets the
 * archive's index skip the versions that came before.
 */
static char *
first_start_sql(const Scd2Correction *correction)
{
	const Scd2Table *table = correction->table;
	List *matched = scd2_match_columns(table, correction->match);
	const char *start = scd2_sys_sql(table, SCD2_START);
	ListCell *cell;

	foreach(cell, scd2_key_columns(table))
		if (!scd2_has_name(matched, lfirst(cell)))
			return "true";
	return psprintf("v.%s >= coalesce((SELECT max(p.%s) FROM %s p"
					" WHERE %s AND p.%s <= %s), '-infinity')",
					start, start, scd2_archive_sql(table),
					scd2_match_sql(table, correction->match, 1, "p", true),
					start, scd2_time_literal(correction->since));
}

char *
scd2_wrong_version_sql(const Scd2Correction *correction)
{
	const Scd2Table *table = correction->table;
	char *differs = correction->replace == NULL ?
						"true" :
						psprintf("record_image_ne(ROW(%s), ROW(%s))",
								 scd2_columns_sql("v", correction->columns),
								 scd2_concat(correction->values, ", "));

	return psprintf("%s AND v.%s < %s AND v.%s > %s AND %s AND %s",
					scd2_match_sql(table, correction->match, 1, "v", false),
					scd2_sys_sql(table, SCD2_START),
					scd2_time_literal(correction->until),
					scd2_sys_sql(table, SCD2_END),
					scd2_time_literal(correction->since),
					first_start_sql(correction), differs);
}

char *
scd2_erased_version_sql(const Scd2Correction *correction)
{
	char *erased = scd2_erased_sql(correction->table, "v");

	return erased != NULL ? erased : "false";
}

char *
scd2_corrected_versions_sql(const Scd2Correction *correction)
{
	return psprintf("(%s) v WHERE %s AND NOT %s",
					scd2_history_sql(correction->table),
					scd2_wrong_version_sql(correction),
					scd2_erased_version_sql(correction));
}

void
scd2_require_unpruned(const Scd2Table *table, TimestampTz time)
{
	if (time < table->settings.horizon)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot correct table \"%s\" at %s", table->name,
					   scd2_time_text(time)),
				errdetail("History up to %s has been pruned.",
						  scd2_time_text(table->settings.horizon)));
}
