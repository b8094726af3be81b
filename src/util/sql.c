/*
 * sql.c
 *		Running generated SQL, and changing role to do so.
 *
 * This is the only place where scd2 changes identity.  Results are allocated
 * in the caller's memory context.
 */
#include "postgres.h"

#include "catalog/pg_tablespace.h"
#include "catalog/pg_type.h"
#include "commands/tablespace.h"
#include "compat.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "util/sql.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

/* Anyone can set default_tablespace, and a superuser can use any. */
static bool
may_use_default_tablespace(Oid role)
{
	Oid tablespace = GetDefaultTablespace(RELPERSISTENCE_PERMANENT, false);

	return !OidIsValid(tablespace) ||
		   object_aclcheck(TableSpaceRelationId, tablespace, role,
						   ACL_CREATE) == ACLCHECK_OK;
}

void
scd2_enter_role(Oid role, Scd2SavedRole *saved)
{
	GetUserIdAndSecContext(&saved->user, &saved->security_context);
	SetUserIdAndSecContext(role, saved->security_context |
									 SECURITY_RESTRICTED_OPERATION |
									 SECURITY_NOFORCE_RLS);
	saved->guc_level = NewGUCNestLevel();
	(void) set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	if (!may_use_default_tablespace(saved->user))
		(void) set_config_option("default_tablespace", "", PGC_USERSET,
								 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
								 false);
}

void
scd2_leave_role(const Scd2SavedRole *saved)
{
	AtEOXact_GUC(false, saved->guc_level);
	SetUserIdAndSecContext(saved->user, saved->security_context);
}

static List *
first_column(MemoryContext context)
{
	List *values = NIL;

	for (uint64 i = 0; SPI_tuptable != NULL && i < SPI_processed; i++)
	{
		char *value = SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc,
								   1);

		if (value != NULL)
		{
			MemoryContext old = MemoryContextSwitchTo(context);

			values = lappend(values, pstrdup(value));
			MemoryContextSwitchTo(old);
		}
	}
	return values;
}

static uint64
execute(const char *sql, List **values)
{
	MemoryContext caller = CurrentMemoryContext;
	SPIPlanPtr plan;
	uint64 rows;

	SPI_connect();
	plan = SPI_prepare(sql, 0, NULL);
	if (plan == NULL ||
		SPI_execute_snapshot(plan, NULL, NULL, GetLatestSnapshot(),
							 InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not execute \"%s\"", sql);
	rows = SPI_processed;
	if (values != NULL)
		*values = first_column(caller);
	SPI_finish();
	return rows;
}

/* A macro, because va_start() must be repeated if the buffer is too small. */
#define FORMAT_ARGUMENTS(buf, fmt)                                             \
	do                                                                         \
	{                                                                          \
		int needed = 0;                                                        \
                                                                               \
		initStringInfo(buf);                                                   \
		do                                                                     \
		{                                                                      \
			va_list args;                                                      \
                                                                               \
			enlargeStringInfo(buf, needed);                                    \
			va_start(args, fmt);                                               \
			needed = appendStringInfoVA(buf, fmt, args);                       \
			va_end(args);                                                      \
		} while (needed > 0);                                                  \
	} while (0)

uint64
scd2_sql(const char *fmt, ...)
{
	StringInfoData sql;

	FORMAT_ARGUMENTS(&sql, fmt);
	return execute(sql.data, NULL);
}

List *
scd2_sql_list(const char *fmt, ...)
{
	StringInfoData sql;
	List *values;

	FORMAT_ARGUMENTS(&sql, fmt);
	execute(sql.data, &values);
	return values;
}

char *
scd2_sql_text(const char *fmt, ...)
{
	StringInfoData sql;
	List *values;

	FORMAT_ARGUMENTS(&sql, fmt);
	execute(sql.data, &values);
	return values == NIL ? NULL : linitial(values);
}

/* ISO 8601 in UTC. */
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
