/*
 * change.c
 *		Which changes two neighboring versions imply, and how the two differ.
 *
 * Only a column whose changes make versions is ever reported.  An omitted one
 * is NULL in closed versions.  An ignored one holds whatever it was last set
 * to, at an unknown time, and in the active row may be set again.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "read/change.h"
#include "read/instant.h"
#include "util/names.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

Scd2Period
scd2_period(NullableDatum since, NullableDatum until)
{
	Scd2Period period = {DT_NOBEGIN, SCD2_OPEN_END};

	if (!since.isnull)
		period.since = DatumGetTimestampTz(since.value);
	if (!until.isnull)
		period.until = Min(DatumGetTimestampTz(until.value), SCD2_OPEN_END);
	return period;
}

/*
 * Telling an update from an insert takes the version that ended then.  At or
 * before the pruning horizon it may be gone.
 */
Scd2Period
scd2_period_of_changes(const Scd2Table *table, NullableDatum since,
					   NullableDatum until)
{
	Scd2Period period = scd2_period(since, until);
	TimestampTz horizon = table->settings.horizon;

	scd2_warn_of_since(table, since);
	if (horizon != DT_NOBEGIN && period.since <= horizon)
	{
		/* The state at the horizon is known, but not the change to it. */
		if (!since.isnull)
			scd2_warn_if_unknown(table, horizon - 1);
		period.since = horizon + 1;
	}
	return period;
}

/* The first two tests stand apart so that the BRIN index can use them. */
char *
scd2_has_boundary_sql(const Scd2Table *table, const char *since,
					  const char *until)
{
	return psprintf("%s AND %s AND (%s OR %s)",
					scd2_time_test(table, SCD2_END, ">=", since),
					scd2_time_test(table, SCD2_START, "<", until),
					scd2_time_test(table, SCD2_START, ">=", since),
					scd2_time_test(table, SCD2_END, "<", until));
}

/*
 * Is this a generated column that counts as tracked?  It is not compared when
 * rows are written, but it changes with the columns that are.
 */
static bool
follows_tracked(const Scd2Table *table, Form_pg_attribute attr)
{
	const Scd2Settings *settings = &table->settings;

	return (attr->attgenerated ||
			scd2_has_name(settings->generated, NameStr(attr->attname))) &&
		   !settings->soft_delete && settings->track == NIL &&
		   !table->omitted[attr->attnum - 1] &&
		   !scd2_has_name(settings->ignore, NameStr(attr->attname));
}

Bitmapset *
scd2_tracked_columns(const Scd2Table *table)
{
	Bitmapset *columns = scd2_column_set(table, scd2_key_columns(table));

	for (int i = 0; i < table->ncompared; i++)
		columns = bms_add_member(columns, table->compared[i]);
	for (int i = 0; i < table->desc->natts; i++)
	{
		if (follows_tracked(table, TupleDescAttr(table->desc, i)))
			columns = bms_add_member(columns, i + 1);
	}
	return bms_int_members(columns,
						   scd2_column_set(table, scd2_user_columns(table)));
}

Bitmapset *
scd2_tracked_named(const Scd2Table *table, const List *names)
{
	Bitmapset *tracked = scd2_tracked_columns(table);
	ListCell *cell;

	foreach(cell, names)
	{
		AttrNumber attnum = get_attnum(table->relid, lfirst(cell));

		if (attnum <= 0 || !bms_is_member(attnum, tracked))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("changes to column \"%s\" of table \"%s\" are not "
						   "recorded",
						   (char *) lfirst(cell), table->name),
					errdetail("A change to that column makes no version."),
					errhint("The view scd2_tables shows which columns are "
							"ignored, tracked and omitted."));
	}
	return scd2_column_set(table, names);
}

Scd2Watch
scd2_watch(const Scd2Table *table, const Bitmapset *columns)
{
	int count = bms_num_members(columns);
	Scd2Watch watch = {.attrs = palloc(count * sizeof(Form_pg_attribute)),
					   .names = palloc(count * sizeof(Datum)),
					   .insert = CStringGetTextDatum("insert"),
					   .update = CStringGetTextDatum("update"),
					   .delete = CStringGetTextDatum("delete"),
					   .changed = palloc0(count * sizeof(bool)),
					   .changed_names = construct_empty_array(TEXTOID),
					   .context = CurrentMemoryContext};
	int attnum = -1;

	while ((attnum = bms_next_member(columns, attnum)) >= 0)
	{
		watch.attrs[watch.ncolumns] = TupleDescAttr(table->desc, attnum - 1);
		watch.names[watch.ncolumns++] =
			CStringGetTextDatum(scd2_column_name(table, attnum));
	}
	return watch;
}

Datum
scd2_operation(const Scd2Watch *watch, const Scd2Version *old,
			   const Scd2Version *new)
{
	if (old == NULL)
		return watch->insert;
	return new == NULL ? watch->delete : watch->update;
}

bool
scd2_any_changed(const Scd2Watch *watch, const Scd2Version *old,
				 const Scd2Version *new)
{
	for (int i = 0; i < watch->ncolumns; i++)
	{
		if (scd2_column_changed(watch->attrs[i], old, new))
			return true;
	}
	return false;
}

/* Rebuild watch->changed_names from watch->changed. */
static void
list_changed_names(Scd2Watch *watch)
{
	Datum *names = palloc(watch->ncolumns * sizeof(Datum));
	int count = 0;
	MemoryContext old;

	for (int i = 0; i < watch->ncolumns; i++)
	{
		if (watch->changed[i])
			names[count++] = watch->names[i];
	}

	pfree(watch->changed_names);
	old = MemoryContextSwitchTo(watch->context);
	watch->changed_names = construct_array(names, count, TEXTOID, -1, false,
										   TYPALIGN_INT);
	MemoryContextSwitchTo(old);
}

Datum
scd2_changed_columns(Scd2Watch *watch, const Scd2Version *old,
					 const Scd2Version *new)
{
	bool as_before = true;

	for (int i = 0; i < watch->ncolumns; i++)
	{
		bool changed = scd2_column_changed(watch->attrs[i], old, new);

		as_before &= changed == watch->changed[i];
		watch->changed[i] = changed;
	}
	if (!as_before)
		list_changed_names(watch);
	return datumCopy(PointerGetDatum(watch->changed_names), false, -1);
}
