/*
 * sys_columns.c
 *		The one description of the system columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "table/sys_columns.h"
#include "utils/builtins.h"

static bool
flags_deletes(const Scd2Settings *settings)
{
	return settings->deleted_column || settings->soft_delete;
}

static bool
is_keyless(const Scd2Settings *settings)
{
	return settings->keyless;
}

static bool
records_actor(const Scd2Settings *settings)
{
	return settings->actor;
}

#define ACTORS_LOST "Who opened and closed each version would be forgotten."

const Scd2SysColumnDef scd2_sys_columns[SCD2_NUM_SYS_COLUMNS] = {
	[SCD2_START] = {"_start", TIMESTAMPTZOID,
					SCD2_SYS_FIVETRAN | SCD2_SYS_OF_START,
					.default_sql = "now()"},
	[SCD2_END] = {"_end", TIMESTAMPTZOID, SCD2_SYS_FIVETRAN,
				  .default_sql = "'9999-12-31 00:00:00+00'::timestamptz"},
	[SCD2_ACTIVE] = {"_active", BOOLOID, SCD2_SYS_FIVETRAN,
					 .default_sql = "true"},
	[SCD2_SYNCED] = {"_synced", TIMESTAMPTZOID, SCD2_SYS_FIVETRAN,
					 .default_sql = "now()"},
	[SCD2_DELETED] = {"_deleted", BOOLOID,
					  SCD2_SYS_FIVETRAN | SCD2_SYS_IMPORTED, flags_deletes,
					  .default_sql = "false"},
	[SCD2_ID] = {"_id", TEXTOID, SCD2_SYS_FIVETRAN | SCD2_SYS_IS_KEY,
				 is_keyless, .default_sql = "gen_random_uuid()::text"},
	[SCD2_INDEX] = {"_index", INT8OID, SCD2_SYS_FIVETRAN | SCD2_SYS_OF_START,
					is_keyless, .default_sql = "1"},
	[SCD2_OPENED_BY] = {"_opened_by", TEXTOID,
						SCD2_SYS_IMPORTED | SCD2_SYS_OF_START, records_actor,
						.loss = ACTORS_LOST},
	[SCD2_CLOSED_BY] = {"_closed_by", TEXTOID, SCD2_SYS_IMPORTED, records_actor,
						.loss = ACTORS_LOST},
};

char *
scd2_sys_name(const Scd2Settings *settings, Scd2SysColumn column)
{
	return psprintf("%s%s", settings->prefix, scd2_sys_columns[column].suffix);
}

const char *
scd2_quoted_sys_name(const Scd2Settings *settings, Scd2SysColumn column)
{
	return quote_identifier(scd2_sys_name(settings, column));
}

bool
scd2_sys_wanted(const Scd2Settings *settings, Scd2SysColumn column)
{
	const Scd2SysColumnDef *def = &scd2_sys_columns[column];

	return def->wanted == NULL || def->wanted(settings);
}

bool
scd2_is_sys_name(const Scd2Settings *settings, const char *name)
{
	size_t length = strlen(settings->prefix);

	if (strncmp(name, settings->prefix, length) != 0)
		return false;
	for (int column = 0; column < SCD2_NUM_SYS_COLUMNS; column++)
	{
		if (strcmp(name + length, scd2_sys_columns[column].suffix) == 0)
			return scd2_sys_wanted(settings, column);
	}
	return false;
}
