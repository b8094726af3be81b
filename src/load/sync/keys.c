/*
 * keys.c
 *		The errors for a source whose keys are NULL or occur twice.
 *
 * They may show the source's values, since the caller has read them.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"

#include "load/sync/sync.h"
#include "util/names.h"

#define MAX_NAMED_KEYS 10
#define MAX_SHOWN_VALUE 64

/* The values of some columns, as the server's messages show a row. */
static char *
show_values(const List *columns, const Datum *values, const bool *nulls)
{
	List *shown = NIL;

	for (int i = 0; i < list_length(columns); i++)
	{
		const Scd2SyncColumn *column = list_nth(columns, i);
		const char *text = "null";
		Oid output;
		bool is_varlena;
		int length;

		getTypeOutputInfo(column->type.oid, &output, &is_varlena);
		if (nulls == NULL || !nulls[i])
			text = OidOutputFunctionCall(output, values[i]);
		length = pg_mbcliplen(text, (int) strlen(text), MAX_SHOWN_VALUE);
		shown = lappend(shown, psprintf("%.*s%s", length, text,
										text[length] ? "..." : ""));
	}
	return scd2_concat(shown, ", ");
}

char *
scd2_sync_show_key(const Scd2Sync *sync, const Datum *key)
{
	return psprintf("(%s)=(%s)", scd2_quoted_names(scd2_sync_names(sync->key)),
					show_values(sync->key, key, NULL));
}

void
scd2_sync_refuse_null_key(const Scd2Sync *sync, const char *column,
						  const Datum *values, const bool *nulls)
{
	ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("null value in key column \"%s\" of source \"%s\"", column,
				   sync->source->name),
			errdetail("Failing row contains (%s).",
					  show_values(sync->columns, values, nulls)),
			errhint("Load from a view that leaves such rows out."));
}

typedef struct Duplicates
{
	const Scd2Sync *sync;
	StringInfo list;
	int64 total;
} Duplicates;

/* The row has a key, its count, and the number of such keys. */
static void
list_duplicate(TupleTableSlot *row, void *arg)
{
	Duplicates *found = arg;
	const Datum *counts = row->tts_values + list_length(found->sync->key);

	appendStringInfo(found->list, "%s%s in %lld rows",
					 found->list->len > 0 ? ", " : "",
					 scd2_sync_show_key(found->sync, row->tts_values),
					 (long long) DatumGetInt64(counts[0]));
	found->total = DatumGetInt64(counts[1]);
}

void
scd2_sync_refuse_duplicates(const Scd2Sync *sync, Tuplestorestate *keys,
							TupleDesc desc)
{
	char *key = scd2_quoted_names(scd2_sync_names(sync->key));
	Scd2SqlOptions options = {.snapshot = SCD2_NEXT_SNAPSHOT};
	Duplicates found = {sync, makeStringInfo()};

	scd2_load_progress(sync->load, "checking keys", -1);
	scd2_add_table(&options, "source_keys", keys, desc);
	scd2_execute_each(
		&options,
		psprintf("SELECT %s, pg_catalog.count(*), pg_catalog.count(*) OVER ()"
				 " FROM source_keys GROUP BY %s"
				 " HAVING pg_catalog.count(*)" SQL_GT "1 ORDER BY 1 LIMIT %d",
				 key, key, MAX_NAMED_KEYS),
		list_duplicate, &found);
	if (found.total > 0)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("duplicate key in source \"%s\"", sync->source->name),
				errdetail("Duplicated keys (%lld in all): %s.",
						  (long long) found.total, found.list->data),
				errhint(
					"Load from a view with one row for each key, or use "
					"scd2_apply() for a source with many dated rows a key."));
}
