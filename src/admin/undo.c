/*
 * undo.c
 *		scd2_undo(): revert one transaction in all its tables.
 *
 * A transaction is known by its instant.  Its changes are reverted by one
 * ordinary statement for all the tables, run as the caller, so foreign keys are
 * checked only when every table is as it was, even where they form a circle.
 *
 * Locks: each table is claimed as a load claims it, in order of OID, which also
 * keeps erasures away.  Other writers meet only row locks.
 *
 * The caller owns every table that the transaction changed.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "write/differences.h"

#include "admin/query.h"
#include "admin/undo_plan.h"
#include "compat.h"
#include "load/audit.h"
#include "table/destination.h"
#include "util/arguments.h"
#include "util/names.h"
#include "write/write.h"

enum
{
	ARG_CHANGED_AT,
	ARG_TABLES,
	ARG_DRY_RUN,
};

#define NAME_THE_OTHERS "To undo the rest, name the other tables in \"tables\"."

/* A table that the transaction changed. */
typedef struct Target
{
	Scd2Load *load;
	Scd2UndoPlan *plan;
	Oid written;
} Target;

typedef struct Undo
{
	TimestampTz at;
	bool dry_run;
	List *targets;
	Scd2SqlOptions options;
} Undo;

PG_FUNCTION_INFO_V1(scd2_undo);

/* The history-mode tables that a list names, by either name. */
static List *
named_tables(const List *relids)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, relids)
		tables = list_append_unique_oid(tables,
										scd2_table_open_owned(lfirst_oid(cell),
															  AccessShareLock)
											->link.live);
	return tables;
}

/*
 * Every history-mode table that the caller may read, with a warning of others.
 */
static List *
readable_tables(void)
{
	List *tables = NIL;
	int unread = 0;
	ListCell *cell;

	foreach(cell, scd2_all_links())
	{
		Oid relid = ((Scd2Link *) lfirst(cell))->live;
		Oid source = scd2_source_of(relid);

		if (isOtherTempNamespace(get_rel_namespace(relid)))
			continue;
		if (!scd2_may_read_all(relid))
		{
			unread++;
			continue;
		}
		if (OidIsValid(source))
			LockRelationOid(source, AccessShareLock);
		LockRelationOid(relid, AccessShareLock);
		if (get_rel_name(relid) != NULL)
			tables = lappend_oid(tables, relid);
	}
	if (unread > 0)
		ereport(
			WARNING,
			errmsg_plural("%d table that you may not read is left as it is",
						  "%d tables that you may not read are left as they "
						  "are",
						  unread, unread),
			errhint("Name the transaction's tables in \"tables\"."));
	return tables;
}

/* Raise an error unless history shows what the table was just before. */
static void
require_undoable(const Scd2Table *table, TimestampTz at)
{
	const char *reason = NULL;

	if (table->settings.soft_delete)
		reason = "Soft-delete mode keeps no earlier values.";
	else if (at <= scd2_known_since(table))
		reason = "Its history does not reach back before that instant.";
	else if (at == table->settings.resumed)
		reason = "It came back into history mode at that instant.";
	if (reason != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot undo changes to table \"%s\"", table->name),
				errdetail_internal("%s", reason), errhint(NAME_THE_OTHERS));
}

/* Claim each of these tables that changed at the instant. */
static void
find_targets(Undo *undo, List *tables, bool named)
{
	ListCell *cell;

	list_sort(tables, list_oid_cmp);
	foreach(cell, tables)
	{
		Scd2Table *table = scd2_table_open(lfirst_oid(cell), AccessShareLock);
		bool changed = scd2_changed_at(table, undo->at);
		Target *target;

		/* A prune, or soft-delete mode, can leave no trace of a change. */
		if (changed || undo->at <= table->settings.horizon ||
			(named && table->settings.soft_delete))
			require_undoable(table, undo->at);
		if (!changed)
			continue;

		target = palloc0(sizeof(Target));
		target->load = scd2_load_begin("undo", table->link.live);
		target->written = scd2_written_table(table);
		if (!undo->dry_run)
			(void) scd2_load_claim(target->load, true);
		undo->targets = lappend(undo->targets, target);
	}
	if (undo->targets == NIL)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("no change was made at %s", scd2_time_text(undo->at)),
				errhint("Pass the changed_at that scd2_changes() shows, to the "
						"microsecond."));
}

/* Plan each table, or raise an error that names all the rows in the way. */
static void
plan_targets(Undo *undo)
{
	List *conflicts = NIL;
	ListCell *cell;

	foreach(cell, undo->targets)
	{
		Target *target = lfirst(cell);
		char *conflict;

		target->plan = scd2_begin_undo_plan(scd2_table_open(target->load->relid,
															AccessShareLock),
											undo->at, &undo->options,
											!undo->dry_run);
		scd2_require_no_differences(target->plan->table);
		conflict = scd2_undo_conflicts(target->plan);
		if (conflict != NULL)
			conflicts = lappend(conflicts, conflict);
		else
			scd2_finish_undo_plan(target->plan);
	}
	if (conflicts != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("later changes have touched the values that were "
					   "changed at %s",
					   scd2_time_text(undo->at)),
				errdetail_internal("%s", scd2_concat(conflicts, "\n")),
				errhint("scd2_restore() puts rows back whatever has happened "
						"since."));
}

/* A condition: the row "alias" refers to the row "p" by a foreign key. */
static char *
refers_sql(HeapTuple constraint, const char *alias)
{
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(constraint);
	AttrNumber from[INDEX_MAX_KEYS];
	AttrNumber to[INDEX_MAX_KEYS];
	Oid operators[INDEX_MAX_KEYS];
	StringInfo sql = makeStringInfo();
	int count;

	DeconstructFkConstraintRow(constraint, &count, from, to, operators, NULL,
							   NULL, NULL, NULL);
	for (int i = 0; i < count; i++)
	{
		Oid type;
		int32 typmod;
		Oid collation;

		get_atttypetypmodcoll(form->confrelid, to[i], &type, &typmod,
							  &collation);
		appendStringInfoString(sql, i > 0 ? " AND " : "");
		scd2_append_operator(
			sql,
			scd2_columns_sql("p", list_make1(get_attname(form->confrelid, to[i],
														 false))),
			type, operators[i],
			scd2_columns_sql(alias, list_make1(get_attname(form->conrelid,
														   from[i], false))),
			get_atttype(form->conrelid, from[i]));
		appendStringInfoString(sql, scd2_collate_clause(collation));
	}
	return sql->data;
}

/* A condition: the undo leaves the row "c" referring to "p". */
static char *
stays_sql(const Undo *undo, HeapTuple constraint)
{
	ListCell *cell;

	foreach(cell, undo->targets)
	{
		const Target *child = lfirst(cell);
		char *same = scd2_same_key_sql(child->plan->table, "q", "c");

		if (child->written ==
			((Form_pg_constraint) GETSTRUCT(constraint))->conrelid)
			return psprintf("NOT EXISTS (SELECT FROM %s q WHERE %s)"
							" AND NOT EXISTS (SELECT FROM %s q WHERE %s"
							" AND (%s) IS NOT TRUE)",
							child->plan->names[SCD2_UNDO_DELETE], same,
							child->plan->names[SCD2_UNDO_UPDATE], same,
							refers_sql(constraint, "q"));
	}
	return "true";
}

/*
 * Raise an error if a row to be deleted is still referred to by this foreign
 * key, whose cascade would destroy work that is not being undone.  Like the
 * key's own check, this reads the referring table as its owner.  So it must not
 * make JSON of the key, which could call a cast that the caller wrote.
 */
static void
require_unreferenced(const Undo *undo, const Target *target, Oid foreign_key)
{
	HeapTuple tuple = SearchSysCacheCopy1(CONSTROID,
										  ObjectIdGetDatum(foreign_key));
	Scd2SqlOptions options = undo->options;
	Oid child;
	List *key = scd2_key_columns(target->plan->table);
	List *values = NIL;
	List *rows;

	if (!HeapTupleIsValid(tuple))
		return;
	child = ((Form_pg_constraint) GETSTRUCT(tuple))->conrelid;
	options.role = scd2_relation_owner(child);
	if (!undo->dry_run)
		options.snapshot = SCD2_LATEST_SNAPSHOT;
	rows = scd2_execute_rows(
		&options,
		psprintf("SELECT %s FROM %s p JOIN %s c ON %s WHERE %s LIMIT 1",
				 scd2_columns_sql("p", key),
				 target->plan->names[SCD2_UNDO_DELETE], scd2_rows_sql(child),
				 refers_sql(tuple, "c"), stays_sql(undo, tuple)));
	if (rows == NIL)
		return;

	for (int i = 0; i < list_length(key); i++)
		values = lappend(values, ((char **) linitial(rows))[i]);
	ereport(
		ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
		errmsg("cannot undo an insert into table \"%s\"",
			   target->plan->table->name),
		errdetail("Key (%s)=(%s) is referred to by a row of table \"%s\" that "
				  "would stay.",
				  scd2_quoted_names(key), scd2_concat(values, ", "),
				  get_rel_name(child)),
		errhint("Delete or change that row first."));
}

/* Check the cascading foreign keys of a table that would lose rows. */
static void
check_references(const Undo *undo, const Target *target)
{
	Scd2SqlOptions options = {.role = target->plan->table->owner};
	ListCell *cell;

	if (target->plan->counts[SCD2_UNDO_DELETE] == 0)
		return;
	foreach(cell,
			scd2_execute_rows(
				&options, psprintf("SELECT oid FROM pg_constraint"
								   " WHERE confrelid = %u AND conparentid = 0"
								   " AND confdeltype IN ('c', 'n', 'd')"
								   " ORDER BY conname",
								   target->written)))
		require_unreferenced(undo, target, atooid(((char **) lfirst(cell))[0]));
}

/* The statement for one step of a table, or NULL if it has nothing to do. */
static char *
step_sql(const Scd2UndoPlan *plan, Scd2UndoStep step)
{
	const Scd2Table *table = plan->table;
	char *same = scd2_same_key_sql(table, "l", "p");

	if (plan->counts[step] == 0)
		return NULL;
	if (step == SCD2_UNDO_DELETE)
		return psprintf("DELETE FROM %s l USING %s p WHERE %s RETURNING 1",
						scd2_written_sql(table), plan->names[step], same);
	if (step == SCD2_UNDO_UPDATE)
		return psprintf("UPDATE %s l SET (%s) = ROW(%s) FROM %s p WHERE %s"
						" RETURNING 1",
						scd2_written_sql(table),
						scd2_quoted_names(plan->updated),
						scd2_columns_sql("p", plan->updated), plan->names[step],
						same);
	return psprintf("%s FROM %s p RETURNING 1",
					scd2_insert_sql(table, plan->columns.inserted),
					plan->names[step]);
}

/* Check that a table was written as planned, and log it. */
static void
finish_target(const Undo *undo, const Target *target, const int64 *counts)
{
	const Scd2UndoPlan *plan = target->plan;

	if (memcmp(counts, plan->counts, sizeof(plan->counts)) != 0)
		ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				errmsg("some rows of table \"%s\" were not reverted",
					   plan->table->name),
				errdetail("A trigger or a row security policy skipped them."),
				errhint("Disable it for the transaction that undoes."));
	require_undoable(plan->table, undo->at);

	target->load->rows = counts[SCD2_UNDO_INSERT] + counts[SCD2_UNDO_UPDATE];
	target->load->message = psprintf(
		"changes of %s undone: %lld inserted, %lld updated, %lld deleted",
		scd2_time_text(undo->at), (long long) counts[SCD2_UNDO_INSERT],
		(long long) counts[SCD2_UNDO_UPDATE],
		(long long) counts[SCD2_UNDO_DELETE]);
	scd2_load_finish(target->load);
}

static void
write_targets(const Undo *undo)
{
	List *steps = NIL;
	int64 *counts;
	ListCell *cell;

	foreach(cell, undo->targets)
	{
		const Scd2UndoPlan *plan = ((Target *) lfirst(cell))->plan;

		/* The old updated_at values come back, but must not date the change. */
		scd2_begin_override(plan->table, NULL, DT_NOBEGIN);
		for (int step = 0; step < SCD2_NUM_UNDO_STEPS; step++)
			steps = lappend(steps, step_sql(plan, step));
	}
	counts = scd2_run_steps(&undo->options, steps);
	foreach(cell, undo->targets)
	{
		scd2_end_override();
		finish_target(undo, lfirst(cell), counts);
		counts += SCD2_NUM_UNDO_STEPS;
	}
}

static void
return_counts(const Undo *undo, ReturnSetInfo *result)
{
	ListCell *cell;

	foreach(cell, undo->targets)
	{
		const Target *target = lfirst(cell);
		const int64 *counts = target->plan->counts;
		Datum values[] = {ObjectIdGetDatum(target->written),
						  Int64GetDatum(counts[SCD2_UNDO_INSERT]),
						  Int64GetDatum(counts[SCD2_UNDO_UPDATE]),
						  Int64GetDatum(counts[SCD2_UNDO_DELETE])};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

Datum
scd2_undo(PG_FUNCTION_ARGS)
{
	Undo undo = {.options = {.snapshot = SCD2_NEXT_SNAPSHOT, .no_jit = true}};
	bool named = !PG_ARGISNULL(ARG_TABLES);
	ListCell *cell;

	scd2_require_arg(fcinfo, ARG_CHANGED_AT, "changed_at");
	scd2_require_arg(fcinfo, ARG_DRY_RUN, "dry_run");
	undo.at = PG_GETARG_TIMESTAMPTZ(ARG_CHANGED_AT);
	undo.dry_run = PG_GETARG_BOOL(ARG_DRY_RUN);
	scd2_check_time(undo.at);
	if (!undo.dry_run)
		PreventCommandIfReadOnly("scd2_undo()");
	InitMaterializedSRF(fcinfo, 0);

	find_targets(&undo,
				 named ? named_tables(scd2_tables_arg(fcinfo, ARG_TABLES)) :
						 readable_tables(),
				 named);
	plan_targets(&undo);
	foreach(cell, undo.targets)
		check_references(&undo, lfirst(cell));
	if (!undo.dry_run)
		write_targets(&undo);
	return_counts(&undo, (ReturnSetInfo *) fcinfo->resultinfo);
	scd2_end_undo_plans(&undo.options);
	return (Datum) 0;
}
