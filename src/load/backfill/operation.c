/*
 * operation.c
 *		The column by which a source says that a row stands for a delete.
 *
 * It holds a word, a boolean or a time, and any of them may be spelled as text.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "load/backfill/operation.h"

/* The length of "2024-01-31". */
#define SHORTEST_TIME 10

static const char *const values_words[] = {
	"insert",		"update",	"upsert",  "create",  "read",
	"snapshot",		"inserted", "updated", "created", "update_postimage",
	"update_after", "i",		"u",	   "c",		  "r",
	"+i",			"+u",		NULL,
};
static const char *const delete_words[] = {"delete", "deleted", "d", "-d",
										   NULL};
static const char *const before_words[] = {"update_preimage", "update_before",
										   "-u", NULL};
static const char *const false_words[] = {"false", "f", "no", "n", "0", NULL};
static const char *const true_words[] = {"true", "t", "yes", "y", "1", NULL};

/* What columns of operations are called, and how those of deletes end. */
static const char *const operation_names[] = {
	"op",			"operation",	   "__op", "_op", "op_type", "_change_type",
	"__$operation", "metadata$action", NULL,
};
static const char *const delete_endings[] = {
	"deleted",		"deleted_at",  "deletedat", "deleted_on", "deleted_ts",
	"deleted_flag", "delete_flag", "removed",	"removed_at", NULL,
};

static bool
is_among(const char *word, const char *const *words)
{
	while (*words != NULL && pg_strcasecmp(word, *words) != 0)
		words++;
	return *words != NULL;
}

/*
 * Is this the name of a column that says whether, or when, a row was deleted?
 */
static bool
names_delete(const char *name)
{
	for (; *name != '\0'; name++)
		if (is_among(name, delete_endings))
			return true;
	return false;
}

char *
scd2_operation_sql(Scd2Source *source, AttrNumber attnum)
{
	Oid type = getBaseType(scd2_source_attribute(source, attnum)->atttypid);
	char *column = scd2_source_use(source, attnum);

	/* JSON spells a time in one way, whatever DateStyle is. */
	if (type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID)
		return psprintf("coalesce(pg_catalog.to_jsonb(%s)"
						" OPERATOR(pg_catalog.#>>) '{}', 'false')",
						column);
	if (type == BOOLOID ||
		names_delete(scd2_source_column_name(source, attnum)))
		return psprintf("coalesce(%s::pg_catalog.text, 'false')", column);
	return psprintf("%s::pg_catalog.text", column);
}

Scd2Operation
scd2_parse_operation(const char *text, bool has_key)
{
	if (is_among(text, values_words) || is_among(text, false_words))
		return SCD2_OP_VALUES;
	if (is_among(text, before_words))
		return SCD2_OP_BEFORE_IMAGE;

	/* Debezium's "t" has no key; with one, it is how COPY spells true. */
	if (pg_strcasecmp(text, "truncate") == 0 ||
		(pg_strcasecmp(text, "t") == 0 && !has_key))
		return SCD2_OP_TRUNCATE;
	if (is_among(text, delete_words) || is_among(text, true_words))
		return SCD2_OP_DELETE;
	if (strlen(text) >= SHORTEST_TIME && strspn(text, "0123456789") == 4)
		return SCD2_OP_DELETE_THEN;
	return SCD2_OP_UNKNOWN;
}

/* Does a column of the source supply one of the table's? */
static bool
is_supplier(const Scd2Source *source, AttrNumber attnum)
{
	for (int i = 0; i < source->table->desc->natts; i++)
		if (source->supplier[i] == attnum)
			return true;
	return false;
}

/* Is this the flag that a history gives to a version which a delete ended? */
static bool
ends_version(const Scd2Source *source, const char *name, bool feed)
{
	return pg_strcasecmp(name, scd2_sys_name(&source->table->settings,
											 SCD2_DELETED)) == 0 ||
		   pg_strcasecmp(name, SCD2_DEFAULT_PREFIX "_deleted") == 0 ||
		   (!feed && pg_strcasecmp(name, "_fivetran_deleted") == 0);
}

List *
scd2_suspect_columns(const Scd2Source *source, bool feed)
{
	List *suspects = NIL;

	for (AttrNumber attnum = 1; attnum <= source->desc->natts; attnum++)
	{
		const char *name = scd2_source_column_name(source, attnum);

		if (!is_supplier(source, attnum) &&
			!bms_is_member(attnum, source->used) &&
			!ends_version(source, name, feed) &&
			(names_delete(name) || (feed && is_among(name, operation_names))))
			suspects = lappend_int(suspects, attnum);
	}
	return suspects;
}

/* They are only looked at, and so must still be reported as not loaded. */
List *
scd2_suspects_sql(const Scd2Source *source, const List *suspects)
{
	Scd2Source copy = *source;
	List *sql = NIL;
	ListCell *cell;

	copy.used = NULL;
	foreach(cell, suspects)
		sql = lappend(sql, scd2_operation_sql(&copy, lfirst_int(cell)));
	return sql;
}

char *
scd2_marking_suspect(const Scd2Source *source, const List *suspects,
					 TupleTableSlot *row, AttrNumber first)
{
	ListCell *cell;

	foreach(cell, suspects)
	{
		int i = first - 1 + foreach_current_index(cell);
		Scd2Operation operation =
			row->tts_isnull[i] ?
				SCD2_OP_UNKNOWN :
				scd2_parse_operation(TextDatumGetCString(row->tts_values[i]),
									 true);

		if (operation != SCD2_OP_UNKNOWN && operation != SCD2_OP_VALUES)
			return scd2_source_column_name(source, lfirst_int(cell));
	}
	return NULL;
}
