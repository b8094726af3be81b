/*
 * retired.c
 *		Archive columns that keep the values of dropped or retyped columns.
 */
#include "postgres.h"

#include "schema/column.h"
#include "table/destination.h"
#include "utils/lsyscache.h"

#include "admin/retired.h"
#include "util/names.h"

#define RETIRED_INFIX "_retired_"

/* A destination retires a column in both its heaps. */
static bool
is_retired(const Scd2Table *table, const char *name)
{
	if (get_attnum(table->relid, name) == InvalidAttrNumber)
		return true;
	return scd2_is_destination(table) && scd2_is_retired_name(name) &&
		   get_attnum(scd2_source_of(table->relid), name) == InvalidAttrNumber;
}

List *
scd2_retired_columns(const Scd2Table *table)
{
	List *columns = NIL;

	for (int i = 0; i < table->archive_desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->archive_desc, i);

		if (!attr->attisdropped && is_retired(table, NameStr(attr->attname)))
			columns = lappend(columns, attr);
	}
	return columns;
}

/*
 * Is "retired" the name that a column called "name" gets when it is retired?  A
 * long name is shortened then, so derive it again instead of comparing
 * prefixes.
 */
static bool
was_named(const char *retired, const char *name)
{
	for (const char *suffix = strstr(retired, RETIRED_INFIX); suffix != NULL;
		 suffix = strstr(suffix + 1, RETIRED_INFIX))
	{
		const char *number = suffix + strlen(RETIRED_INFIX);
		size_t digits = strspn(number, "0123456789");

		if (digits > 0 && digits < 10 && number[digits] == '\0')
			return strcmp(retired, scd2_derived_name(name, suffix)) == 0;
	}
	return false;
}

List *
scd2_retired_named(const Scd2Table *table, const char *name)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, scd2_retired_columns(table))
	{
		Form_pg_attribute attr = lfirst(cell);

		if (strcmp(NameStr(attr->attname), name) == 0 ||
			was_named(NameStr(attr->attname), name))
			columns = lappend(columns, attr);
	}
	return columns;
}
