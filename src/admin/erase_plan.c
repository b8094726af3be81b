/*
 * erase_plan.c
 *		The SQL that the arguments of scd2_erase() stand for.
 *
 * A name stands for the table's column and for every retired column that once
 * had it, so that a person's values are found wherever DDL has left them.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "admin/erase_plan.h"
#include "admin/query.h"
#include "admin/retired.h"
#include "schema/replaced.h"
#include "table/destination.h"
#include "table/match.h"
#include "util/arguments.h"
#include "util/names.h"

/* What one name stands for. */
typedef struct Target
{
	Form_pg_attribute live; /* or NULL */
	List *retired;
} Target;

/*
 * Resolve a name from the argument "option".  Raise an error if it is unknown.
 */
static Target
find_target(const Scd2Table *table, const char *name, const char *option)
{
	Target target = {NULL, scd2_retired_named(table, name)};

	if (target.retired == NIL || get_attnum(table->relid, name) > 0)
	{
		name = scd2_resolve_column(table->relid, name, option);
		target.live = scd2_live_column(table, name);
		target.retired = scd2_retired_named(table, name);
	}
	return target;
}

static bool
is_key(const Scd2Table *table, Form_pg_attribute column)
{
	return column != NULL &&
		   scd2_has_name(scd2_key_columns(table), NameStr(column->attname));
}

/* A condition: a replaced version has a field's value in one of its places. */
static char *
replaced_match_sql(const Scd2Table *table, const Scd2Field *field,
				   const Target *target)
{
	List *places = NIL;
	ListCell *cell;

	if (is_key(table, target->live))
		places =
			list_make1(scd2_field_match_sql(table, field, "v", target->live));
	else if (target->live != NULL)
		places =
			list_make1(scd2_replaced_match_sql(field, target->live, false));
	foreach(cell, target->retired)
		places = lappend(places,
						 scd2_replaced_match_sql(field, lfirst(cell), true));
	return psprintf("(%s)", scd2_concat(places, " OR "));
}

/* Fill in the plan's conditions, one for each place that holds versions. */
static void
plan_match(Scd2ErasePlan *plan, const Scd2Table *table, Jsonb *match)
{
	List *fields = scd2_fields(match, "match", 1);
	List *live = NIL;
	List *archive = NIL;
	List *replaced = NIL;
	Oid source = scd2_source_of(table->relid);
	bool all_in_source = OidIsValid(source);
	bool any_omitted = false;
	ListCell *cell;

	plan->match_is_key = list_length(fields) == table->nkeys;
	foreach(cell, fields)
	{
		Scd2Field *field = lfirst(cell);
		Target target = find_target(table, field->name, "match");
		char *current = "false";
		List *places;
		ListCell *retired;

		/* A variable that was never set must not match all who lack a value. */
		if (field->is_null)
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("match gives null for column \"%s\"", field->name),
					errhint("Give a value that identifies whom to erase."));

		if (target.live != NULL)
			current = scd2_field_match_sql(table, field, "v", target.live);
		places = list_make1(current);
		foreach(retired, target.retired)
			places = lappend(places,
							 scd2_loose_match_sql(field, "v", lfirst(retired)));

		live = lappend(live, current);
		archive = lappend(archive,
						  psprintf("(%s)", scd2_concat(places, " OR ")));
		replaced = lappend(replaced, replaced_match_sql(table, field, &target));
		plan->match_is_key &= is_key(table, target.live);
		all_in_source &= target.live != NULL &&
						 get_attnum(source, NameStr(target.live->attname)) > 0;
		any_omitted |= all_in_source && table->omitted[target.live->attnum - 1];
	}
	plan->live_match = scd2_concat(live, " AND ");
	if (all_in_source && any_omitted)
		plan->source_match = plan->live_match;
	plan->archive_match = scd2_concat(archive, " AND ");
	plan->replaced_match = scd2_concat(replaced, " AND ");
}

/* Raise an error if "replace" may not name this column. */
static void
require_replaceable(const Scd2Table *table, Form_pg_attribute column)
{
	const char *name = NameStr(column->attname);
	const char *reason = NULL;

	if (scd2_is_sys_name(&table->settings, name))
		reason = "It is a system column.";
	else if (is_key(table, column))
		reason = "It is part of the key.";
	else if (column->attgenerated ||
			 scd2_has_name(table->settings.generated, name))
		reason = "It is generated, and follows the columns that it is made "
				 "from.";
	if (reason != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot replace column \"%s\" of table \"%s\"", name,
					   table->name),
				errdetail_internal("%s", reason),
				errhint("Leave out \"replace\" to remove the versions."));
}

static char *
assignment(Form_pg_attribute column, const char *value)
{
	return psprintf("%s = %s", quote_identifier(NameStr(column->attname)),
					value);
}

static char *
field_assignment(Form_pg_attribute column, const Scd2Field *field)
{
	return assignment(column, scd2_field_sql(field, column->atttypid,
											 column->atttypmod));
}

/* Add the assignments that overwrite a column in the table and the archive. */
static void
replace_live(Scd2ErasePlan *plan, const Scd2Table *table,
			 const Scd2Field *field, Form_pg_attribute column)
{
	char *set = field_assignment(column, field);

	require_replaceable(table, column);
	plan->replaced = lappend(plan->replaced, NameStr(column->attname));
	if (scd2_is_destination(table) && table->omitted[column->attnum - 1])
	{
		if (get_attnum(scd2_source_of(table->relid), NameStr(column->attname)) >
			0)
			plan->source_set = lappend(plan->source_set, set);
		plan->archive_set = lappend(plan->archive_set,
									assignment(column, "NULL"));
		return;
	}
	plan->live_set = lappend(plan->live_set, set);
	plan->not_set = lappend(
		plan->not_set,
		psprintf("pg_catalog.record_image_ne(ROW(v.%s), ROW(%s))",
				 quote_identifier(NameStr(column->attname)),
				 scd2_field_sql(field, column->atttypid, column->atttypmod)));
	plan->archive_set = lappend(plan->archive_set,
								table->omitted[column->attnum - 1] ?
									assignment(column, "NULL") :
									set);
}

/*
 * Add the assignment that overwrites a retired column.  It gets the value only
 * if "replace" gives its present name.  Under its old name it gets NULL, since
 * the value may not suit its type.
 */
static void
replace_retired(Scd2ErasePlan *plan, const List *fields,
				Form_pg_attribute column)
{
	char *name = NameStr(column->attname);
	char *set = assignment(column, "NULL");
	ListCell *cell;

	if (scd2_has_name(plan->replaced, name))
		return;
	foreach(cell, fields)
	{
		if (strcmp(((Scd2Field *) lfirst(cell))->name, name) == 0)
			set = field_assignment(column, lfirst(cell));
	}
	plan->replaced = lappend(plan->replaced, name);
	plan->archive_set = lappend(plan->archive_set, set);
}

/* Fill in the plan's assignments from "replace". */
static void
plan_replace(Scd2ErasePlan *plan, const Scd2Table *table, Jsonb *replace)
{
	List *fields = scd2_fields(replace, "replace", 2);
	ListCell *cell;

	foreach(cell, fields)
	{
		Scd2Field *field = lfirst(cell);
		Target target = find_target(table, field->name, "replace");
		ListCell *retired;

		if (target.live != NULL)
			replace_live(plan, table, field, target.live);
		foreach(retired, target.retired)
			replace_retired(plan, fields, lfirst(retired));
	}
}

Scd2ErasePlan
scd2_plan_erasure(const Scd2Table *table, Jsonb *match, Jsonb *replace)
{
	Scd2ErasePlan plan = {0};

	if (scd2_pair_of(table) != NULL)
		plan.source = scd2_written_sql(table);
	plan_match(&plan, table, match);
	if (replace != NULL)
		plan_replace(&plan, table, replace);
	return plan;
}
