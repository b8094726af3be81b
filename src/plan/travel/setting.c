/*
 * setting.c
 *		The setting scd2.as_of: the instant at which a connection reads.
 *
 * A value is parsed once and stored in UTC, so 'yesterday' means the same after
 * midnight, after a change of time zone, and in a parallel worker.
 *
 * The server answers a bad value in ALTER ROLE, or one that was set before the
 * library was loaded, with a warning, and carries on without it.  That would
 * pass the present off as the past.  So the connection then counts as
 * travelling, to an instant that it is an error to ask for.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "compat.h"
#include "miscadmin.h"
#include "plan/travel/setting.h"
#include "table/sys_columns.h"
#include "util/arguments.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#define SETTING "scd2.as_of"

/* 0001-01-01 00:00:00+00 */
#define FIRST_INSTANT (INT64CONST(-730119) * USECS_PER_DAY)

/* Two values that stand in the place of an instant. */
#define PRESENT DT_NOEND
#define UNUSABLE DT_NOBEGIN

PG_FUNCTION_INFO_V1(scd2_travel);

bool scd2_travelling = false;
bool scd2_has_travelled = false;

static char *setting_text;
static TimestampTz instant = PRESENT;

/*
 * Read a time from the year 1 up to the open end; return UNUSABLE for anything
 * else. Unlike timestamptz_in(), this may be called where no error may be
 * raised.
 */
static TimestampTz
parse_instant(const char *text)
{
	char buffer[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int count, kind, zone;
	struct pg_tm tm;
	fsec_t fraction;
	DateTimeErrorExtra extra;
	TimestampTz result;

	/*
	 * While a worker takes over its leader's settings, the table of time zone
	 * abbreviations has been freed.  A usable value is all digits by then.
	 */
	if (InitializingParallelWorker && text[strspn(text, "0123456789-:. +")])
		return UNUSABLE;

	if (ParseDateTime(text, buffer, sizeof(buffer), fields, types,
					  MAXDATEFIELDS, &count) != 0 ||
		DecodeDateTime(fields, types, count, &kind, &tm, &fraction, &zone,
					   &extra) != 0 ||
		kind != DTK_DATE || tm2timestamp(&tm, fraction, &zone, &result) != 0 ||
		result < FIRST_INSTANT || result >= SCD2_OPEN_END)
		return UNUSABLE;
	return result;
}

static bool
check_setting(char **text, void **extra, GucSource source)
{
	TimestampTz at = **text == '\0' ? PRESENT : parse_instant(*text);

	if (at == UNUSABLE && source >= PGC_S_INTERACTIVE)
	{
		GUC_check_errdetail(
			"It must be empty, or a time from 0001-01-01 and before 9999-12-31.");
		return false;
	}
	if (!TIMESTAMP_NOT_FINITE(at))
	{
		char *utc = scd2_time_text(at);

		*strchr(utc, 'T') = ' ';
		guc_free(*text);
		*text = guc_strdup(LOG, utc);
	}
	*extra = guc_malloc(LOG, sizeof(TimestampTz));
	if (*text == NULL || *extra == NULL)
		return false;
	*(TimestampTz *) *extra = at;
	return true;
}

/* A plan holds its instant as a constant, so none outlasts a change. */
static void
go_to(TimestampTz at)
{
	if (at != instant)
		ResetPlanCache();
	instant = at;
	scd2_travelling = at != PRESENT;
	scd2_has_travelled |= scd2_travelling;
}

static void
assign_setting(const char *text, void *extra)
{
	go_to(*(TimestampTz *) extra);
}

TimestampTz
scd2_travel_instant(void)
{
	if (instant == UNUSABLE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("parameter \"%s\" was given, but could not be applied",
					   SETTING),
				errdetail("Its value is not a time, or the role has no right "
						  "to set it."),
				errhint(SCD2_RETURN_HINT));
	return instant;
}

const char *
scd2_travel_instant_text(void)
{
	(void) scd2_travel_instant();
	return setting_text;
}

void
scd2_travel_setting_init(void)
{
	const char *earlier = GetConfigOption(SETTING, true, false);
	bool was_set = earlier != NULL && *earlier != '\0' && !IsParallelWorker();

	DefineCustomStringVariable(
		SETTING, "Sets the instant at which history-mode tables are read.",
		"An empty value means the present.", &setting_text, "", PGC_SUSET,
		GUC_EXPLAIN, check_setting, assign_setting, NULL);

	if (was_set && !scd2_travelling)
		go_to(UNUSABLE);
	if (was_set && IsNormalProcessingMode())
		ereport(WARNING,
				errmsg("parameter \"%s\" was set before scd2 was loaded",
					   SETTING),
				errdetail("Until now this connection has read the present."),
				errhint("Call scd2_travel(), or add scd2 to "
						"\"session_preload_libraries\"."));
}

/* scd2_travel(at timestamptz, local boolean) -> void */
Datum
scd2_travel(PG_FUNCTION_ARGS)
{
	bool local = !PG_ARGISNULL(1) && PG_GETARG_BOOL(1);
	const char *text = PG_ARGISNULL(0) ?
						   "" :
						   scd2_time_text(PG_GETARG_TIMESTAMPTZ(0));

	if (local && scd2_is_lone_select(fcinfo))
		WarnNoTransactionBlock(true, "scd2_travel(local => true)");

	if (pg_parameter_aclcheck(SETTING, GetUserId(), ACL_SET) == ACLCHECK_OK)
		(void) set_config_option(SETTING, text, PGC_SUSET, PGC_S_SESSION,
								 local ? GUC_ACTION_LOCAL : GUC_ACTION_SET,
								 true, 0, false);
	else if (*text == '\0' && *setting_text == '\0')
		go_to(PRESENT); /* anyone may give up a value that was refused */
	else
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to set parameter \"%s\"", SETTING),
				errhint("A superuser can run GRANT SET ON PARAMETER %s TO %s.",
						SETTING,
						quote_identifier(
							GetUserNameFromId(GetUserId(), false))));
	PG_RETURN_VOID();
}
