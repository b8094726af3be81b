/*
 * columns.c
 *		A table's columns by name, and the SQL that reads them.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "table/table.h"
#include "util/names.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static List *
column_names(const Scd2Table *table, bool with_system)
{
	List *names = NIL;

	for (int i = 0; i < table->desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(table->desc, i);
		char *name = NameStr(attr->attname);

		if (!attr->attisdropped &&
			(with_system || !scd2_is_sys_name(&table->settings, name)))
			names = lappend(names, name);
	}
	return names;
}

List *
scd2_all_columns(const Scd2Table *table)
{
	return column_names(table, true);
}

List *
scd2_user_columns(const Scd2Table *table)
{
	return column_names(table, false);
}

List *
scd2_key_columns(const Scd2Table *table)
{
	List *names = NIL;

	for (int i = 0; i < table->nkeys; i++)
		names = lappend(names, scd2_column_name(table, table->keys[i].attnum));
	return names;
}

Form_pg_attribute
scd2_live_column(const Scd2Table *table, const char *name)
{
	return TupleDescAttr(table->desc, get_attnum(table->relid, name) - 1);
}

const char *
scd2_sys_sql(const Scd2Table *table, Scd2SysColumn column)
{
	return scd2_quoted_sys_name(&table->settings, column);
}

char *
scd2_live_sql(const Scd2Table *table)
{
	if (table->sharded)
		return psprintf("(SELECT * FROM %s WHERE %s)",
						scd2_qualified_name(table->relid),
						scd2_sys_sql(table, SCD2_ACTIVE));
	return psprintf("%s%s", table->partitioned ? "" : "ONLY ",
					scd2_qualified_name(table->link.live));
}

char *
scd2_archive_sql(const Scd2Table *table)
{
	return psprintf("ONLY %s", scd2_qualified_name(table->link.archive));
}

char *
scd2_history_sql(const Scd2Table *table)
{
	char *columns = scd2_quoted_names(scd2_all_columns(table));

	if (table->sharded)
		return psprintf("SELECT %s FROM %s", columns,
						scd2_qualified_name(table->relid));
	return psprintf("SELECT %s FROM %s UNION ALL SELECT %s FROM ONLY %s",
					columns, scd2_live_sql(table), columns,
					scd2_qualified_name(table->link.archive));
}

const char *
scd2_key_collate_sql(const Scd2Table *table, AttrNumber attnum)
{
	for (int i = 0; i < table->nkeys; i++)
		if (table->keys[i].attnum == attnum &&
			table->keys[i].collation !=
				TupleDescAttr(table->desc, attnum - 1)->attcollation)
			return scd2_collate_clause(table->keys[i].collation);
	return "";
}

char *
scd2_key_sql(const Scd2Table *table, const char *alias)
{
	List *columns = NIL;

	for (int i = 0; i < table->nkeys; i++)
	{
		AttrNumber attnum = table->keys[i].attnum;

		columns =
			lappend(columns,
					psprintf("%s.%s%s", alias,
							 quote_identifier(scd2_column_name(table, attnum)),
							 scd2_key_collate_sql(table, attnum)));
	}
	return scd2_concat(columns, ", ");
}

char *
scd2_same_key_sql(const Scd2Table *table, const char *left_alias,
				  const char *right_alias)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < table->nkeys; i++)
	{
		const Scd2KeyColumn *key = &table->keys[i];
		const char *name =
			quote_identifier(scd2_column_name(table, key->attnum));
		Oid type = TupleDescAttr(table->desc, key->attnum - 1)->atttypid;

		if (i > 0)
			appendStringInfoString(&sql, " AND ");
		scd2_append_operator(&sql, psprintf("%s.%s", left_alias, name), type,
							 key->eq_operator,
							 psprintf("%s.%s", right_alias, name), type);
		appendStringInfoString(&sql, scd2_key_collate_sql(table, key->attnum));
	}
	return sql.data;
}
