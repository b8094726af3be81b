/*
 * archive_indexes.c
 *		Telling which of a table's indexes its archive lacks.
 *
 * Indexes are not copied, since each one slows every UPDATE and DELETE, and
 * most serve only the application.  But nothing else would tell a user why a
 * filter that is fast on the present reads the whole archive on the past.
 */
#include "postgres.h"

#include "schema/archive_indexes.h"
#include "schema/command.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/*
 * Return a CREATE INDEX for each index whose method and first column no index
 * of the archive shares.  None is unique, since versions repeat their values.
 * Columns that tell a row's state, and omitted ones, are not worth an index.
 */
static List *
missing_indexes(const Scd2Link *link, Oid index)
{
	Scd2Settings settings = scd2_read_settings(link);
	List *useless = list_make2(scd2_sys_name(&settings, SCD2_ACTIVE),
							   scd2_sys_name(&settings, SCD2_END));
	List *literals = NIL;
	ListCell *cell;

	foreach(cell, list_concat(useless, settings.omit))
		literals = lappend(literals,
						   quote_literal_cstr(quote_identifier(lfirst(cell))));

	return scd2_catalog(
		"WITH x AS (SELECT indexrelid, indrelid, indrelid::regclass || ' USING ' AS head,"
		" relam, pg_get_indexdef(indexrelid) AS def, pg_get_indexdef(indexrelid, 1, false) AS first"
		" FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid IN (%u, %u))"
		" SELECT format('CREATE INDEX ON %%s USING %%s;', %u::regclass,"
		" substr(def, strpos(def, head) + length(head))) FROM x"
		" WHERE indrelid = %u AND %u IN (0, indexrelid) AND first NOT IN (%s)"
		" AND (relam, first) NOT IN (SELECT relam, first FROM x WHERE indrelid = %u)"
		" ORDER BY indexrelid",
		link->live, link->archive, link->archive, link->live, index,
		scd2_concat(literals, ", "), link->archive);
}

void
scd2_notice_archive_indexes(const Scd2Link *link, Oid index)
{
	List *statements = missing_indexes(link, index);

	if (statements != NIL)
		ereport(
			NOTICE,
			errmsg_plural(
				"%d index of table \"%s\" does not cover its closed versions",
				"%d indexes of table \"%s\" do not cover its closed versions",
				list_length(statements), list_length(statements),
				get_rel_name(link->live)),
			errhint("If you filter the past in the same way, run: %s",
					scd2_concat(statements, " ")));
}
