/*
 * sqltext.c
 *		Building SQL that means the same under any search_path and settings.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/timestamp.h"

char *
scd2_concat(const List *strings, const char *separator)
{
	StringInfoData joined;
	ListCell *cell;

	initStringInfo(&joined);
	foreach(cell, strings)
	{
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(&joined, separator);
		appendStringInfoString(&joined, lfirst(cell));
	}
	return joined.data;
}

char *
scd2_columns_sql(const char *alias, const List *names)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, names)
		columns = lappend(columns, psprintf("%s.%s", alias,
											quote_identifier(lfirst(cell))));
	return scd2_concat(columns, ", ");
}

char *
scd2_differ_sql(const char *left_alias, const char *right_alias,
				const List *names)
{
	return psprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
					scd2_columns_sql(left_alias, names),
					scd2_columns_sql(right_alias, names));
}

char *
scd2_time_text(TimestampTz time)
{
	const int utc = 0;

	return JsonEncodeDateTime(NULL, TimestampTzGetDatum(time), TIMESTAMPTZOID,
							  &utc);
}

char *
scd2_time_literal(TimestampTz time)
{
	return psprintf("'%s'::pg_catalog.timestamptz", scd2_time_text(time));
}
