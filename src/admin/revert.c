/*
 * revert.c
 *		What it takes to write old values back, for restore, undo and correct.
 *
 * Active rows are written to the source if there is one, so that is the table
 * which says whether a column is generated or an identity.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "admin/revert.h"
#include "load/log.h"
#include "table/destination.h"
#include "util/names.h"

/* A column of the table that is written, or NULL if it lacks it. */
static Form_pg_attribute
written_column(const Scd2Table *table, const char *name)
{
	Oid source = scd2_source_of(table->link.live);
	HeapTuple tuple = SearchSysCacheCopyAttName(
		OidIsValid(source) ? source : table->link.live, name);

	return HeapTupleIsValid(tuple) ? (Form_pg_attribute) GETSTRUCT(tuple) :
									 NULL;
}

bool
scd2_is_former_column(const Scd2Table *table, const char *name)
{
	return !scd2_is_sys_name(&table->settings, name) &&
		   written_column(table, name) == NULL;
}

bool
scd2_is_always_identity(const Scd2Table *table, const char *name)
{
	Form_pg_attribute column = written_column(table, name);

	return column != NULL && column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS;
}

const char *
scd2_why_not_set(const Scd2Table *table, const char *name)
{
	if (scd2_is_sys_name(&table->settings, name))
		return "It is a system column.";
	if (table->omitted[scd2_live_column(table, name)->attnum - 1])
		return "It is omitted from history.";
	if (scd2_is_former_column(table, name))
		return "The source no longer has it.";
	if (written_column(table, name)->attgenerated)
		return "It is a generated column.";
	return NULL;
}

Scd2RevertedColumns
scd2_reverted_columns(const Scd2Table *table)
{
	Scd2RevertedColumns columns = {0};
	ListCell *cell;

	foreach(cell, scd2_user_columns(table))
	{
		if (scd2_why_not_set(table, lfirst(cell)) != NULL)
			continue;
		columns.inserted = lappend(columns.inserted, lfirst(cell));
		if (!scd2_is_always_identity(table, lfirst(cell)))
			columns.updated = lappend(columns.updated, lfirst(cell));
	}
	for (int i = 0; i < table->ncompared; i++)
	{
		char *name = scd2_column_name(table, table->compared[i]);

		if (!scd2_is_always_identity(table, name) &&
			!scd2_is_former_column(table, name))
			columns.compared = lappend(columns.compared, name);
	}
	return columns;
}

TimestampTz
scd2_known_since(const Scd2Table *table)
{
	Scd2Settings settings;

	InvalidateCatalogSnapshot();
	settings = scd2_read_settings(&table->link);
	return Max(scd2_log_beginning(table), settings.horizon);
}

char *
scd2_insert_sql(const Scd2Table *table, const List *columns)
{
	return psprintf("INSERT INTO %s %s SELECT %s",
					scd2_qualified_name(scd2_written_table(table)),
					columns == NIL ? "" :
									 psprintf("(%s) OVERRIDING SYSTEM VALUE",
											  scd2_quoted_names(columns)),
					scd2_columns_sql("p", columns));
}

/* A WITH query runs when its count is first asked for, from left to right. */
int64 *
scd2_run_steps(const Scd2SqlOptions *options, const List *steps)
{
	int64 *counts = palloc(list_length(steps) * sizeof(int64));
	List *queries = NIL;
	List *selects = NIL;
	ListCell *cell;

	foreach(cell, steps)
	{
		int i = foreach_current_index(cell);

		queries = lappend(queries,
						  psprintf("scd2_step_%d AS (%s)", i,
								   lfirst(cell) ? (char *) lfirst(cell) :
												  "SELECT WHERE false"));
		selects = lappend(selects, psprintf("(SELECT pg_catalog.count(*)"
											" FROM scd2_step_%d)",
											i));
	}
	foreach(cell,
			scd2_execute_rows(
				options, psprintf("WITH %s SELECT pg_catalog.unnest(ARRAY[%s])",
								  scd2_concat(queries, ", "),
								  scd2_concat(selects, ", "))))
		counts[foreach_current_index(cell)] =
			pg_strtoint64(((char **) lfirst(cell))[0]);
	return counts;
}
