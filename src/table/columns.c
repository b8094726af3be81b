/*
 * columns.c
 *		A table's columns by name, and the SQL that reads them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "table/table.h"
#include "util/names.h"
#include "utils/builtins.h"

static const struct
{
	const char *suffix;
	Oid type;
} sys_columns[SCD2_NUM_SYS_COLUMNS] = {
	[SCD2_START] = {"_start", TIMESTAMPTZOID},
	[SCD2_END] = {"_end", TIMESTAMPTZOID},
	[SCD2_ACTIVE] = {"_active", BOOLOID},
	[SCD2_SYNCED] = {"_synced", TIMESTAMPTZOID},
	[SCD2_DELETED] = {"_deleted", BOOLOID},
	[SCD2_ID] = {"_id", TEXTOID},
	[SCD2_INDEX] = {"_index", INT8OID},
	[SCD2_OPENED_BY] = {"_opened_by", TEXTOID},
	[SCD2_CLOSED_BY] = {"_closed_by", TEXTOID},
};

char *
scd2_sys_name(const Scd2Settings *settings, Scd2SysColumn column)
{
	return psprintf("%s%s", settings->prefix, sys_columns[column].suffix);
}

const char *
scd2_quoted_sys_name(const Scd2Settings *settings, Scd2SysColumn column)
{
	return quote_identifier(scd2_sys_name(settings, column));
}

Oid
scd2_sys_type(Scd2SysColumn column)
{
	return sys_columns[column].type;
}

bool
scd2_sys_wanted(const Scd2Settings *settings, Scd2SysColumn column)
{
	switch (column)
	{
		case SCD2_DELETED:
			return settings->deleted_column || settings->soft_delete;
		case SCD2_ID:
		case SCD2_INDEX:
			return settings->keyless;
		case SCD2_OPENED_BY:
		case SCD2_CLOSED_BY:
			return settings->actor;
		default:
			return true;
	}
}

bool
scd2_is_sys_name(const Scd2Settings *settings, const char *name)
{
	size_t length = strlen(settings->prefix);

	if (strncmp(name, settings->prefix, length) != 0)
		return false;
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		if (strcmp(name + length, sys_columns[column].suffix) == 0)
			return scd2_sys_wanted(settings, column);
	}
	return false;
}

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

const char *
scd2_sys_sql(const Scd2Table *table, Scd2SysColumn column)
{
	return scd2_quoted_sys_name(&table->settings, column);
}

char *
scd2_live_sql(const Scd2Table *table)
{
	return psprintf("%s%s", table->partitioned ? "" : "ONLY ",
					scd2_qualified_name(table->link.live));
}

char *
scd2_history_sql(const Scd2Table *table)
{
	char *columns = scd2_quoted_names(scd2_all_columns(table));

	return psprintf("SELECT %s FROM %s UNION ALL SELECT %s FROM ONLY %s",
					columns, scd2_live_sql(table), columns,
					scd2_qualified_name(table->link.archive));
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
	}
	return sql.data;
}
