/*
 * options.c
 *		The arguments of scd2_enable().
 */
#include "postgres.h"

#include "enable/options.h"
#include "util/arguments.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "write/write.h"

typedef enum Argument
{
	ARG_KEY = 1,
	ARG_IGNORE,
	ARG_TRACK,
	ARG_OMIT,
	ARG_UPDATED_AT,
	ARG_START,
	ARG_START_COLUMN,
	ARG_LAYOUT,
	ARG_MODE,
	ARG_PREFIX,
	ARG_DELETED_COLUMN,
	ARG_ACTOR,
	ARG_RETENTION,
	ARG_PROTECT,
	ARG_ON_REPLICA,
	ARG_DROP_HISTORY,
	ARG_DESTINATION,
	ARG_TIME_ZONE,
} Argument;

/* Each of these readers leaves its value alone if the argument is NULL. */
static void
read_bool(FunctionCallInfo fcinfo, Argument arg, bool *value)
{
	if (!PG_ARGISNULL(arg))
		*value = PG_GETARG_BOOL(arg);
}

/* Read a word that has two choices, as false or true. */
static void
read_choice(FunctionCallInfo fcinfo, Argument arg, const char *option,
			const char *no, const char *yes, bool *value)
{
	const char *const choices[] = {no, yes, NULL};

	if (!PG_ARGISNULL(arg))
		*value = scd2_option_word(option,
								  text_to_cstring(PG_GETARG_TEXT_PP(arg)),
								  choices) == 1;
}

static void
read_list(FunctionCallInfo fcinfo, Argument arg, Oid relid, const char *option,
		  List **value)
{
	if (!PG_ARGISNULL(arg))
		*value = scd2_column_list_arg(fcinfo, arg, relid, option);
}

/* Read a column's name.  The empty name stands for none. */
static void
read_column(FunctionCallInfo fcinfo, Argument arg, Oid relid,
			const char *option, char **value)
{
	const char *name;

	if (PG_ARGISNULL(arg))
		return;
	name = NameStr(*PG_GETARG_NAME(arg));
	*value = name[0] == '\0' ? NULL : scd2_resolve_column(relid, name, option);
}

/* Read "ignore" and "track".  They are opposites, so one clears the other. */
static void
read_compared(FunctionCallInfo fcinfo, Oid relid, Scd2Settings *settings)
{
	read_list(fcinfo, ARG_IGNORE, relid, "ignore", &settings->ignore);
	read_list(fcinfo, ARG_TRACK, relid, "track", &settings->track);
	if (settings->ignore == NIL || settings->track == NIL)
		return;

	if (PG_ARGISNULL(ARG_IGNORE))
		settings->ignore = NIL;
	else if (PG_ARGISNULL(ARG_TRACK))
		settings->track = NIL;
	else
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"ignore\" and \"track\" cannot both be given"),
				errhint(
					"List the columns that make a version, or those that do "
					"not."));
}

static void
read_retention(FunctionCallInfo fcinfo, Scd2Settings *settings)
{
	Interval *retention;

	if (PG_ARGISNULL(ARG_RETENTION))
		return;

	retention = PG_GETARG_INTERVAL_P(ARG_RETENTION);
	if (retention->month < 0 || retention->day < 0 || retention->time < 0 ||
		retention->month > 5000 * MONTHS_PER_YEAR)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"retention\" must be a finite, positive interval"),
				errhint("Use '0' to keep every version."));
	settings->retention = retention->month || retention->day ||
								  retention->time ?
							  retention :
							  NULL;
}

static void
read_start(FunctionCallInfo fcinfo, Oid relid, Scd2Options *options)
{
	options->start_given = !PG_ARGISNULL(ARG_START);
	if (options->start_given)
	{
		options->start.time = PG_GETARG_TIMESTAMPTZ(ARG_START);
		if (!TIMESTAMP_IS_NOBEGIN(options->start.time))
			scd2_check_time(options->start.time);
	}
	read_column(fcinfo, ARG_START_COLUMN, relid, "start_column",
				&options->start.column);
	if (options->start.column != NULL)
		scd2_require_time_column(relid, options->start.column);
}

Scd2Options
scd2_read_options(FunctionCallInfo fcinfo, Oid relid, Scd2Settings settings)
{
	Scd2Options options = {.key_given = !PG_ARGISNULL(ARG_KEY)};

	/* Leaving soft-delete mode need not take the column away. */
	settings.deleted_column |= settings.soft_delete;

	read_list(fcinfo, ARG_KEY, relid, "key", &options.key);
	read_compared(fcinfo, relid, &settings);
	read_list(fcinfo, ARG_OMIT, relid, "omit", &settings.omit);
	read_column(fcinfo, ARG_UPDATED_AT, relid, "updated_at",
				&settings.updated_at);
	read_start(fcinfo, relid, &options);
	read_choice(fcinfo, ARG_LAYOUT, "layout", "inline", "split",
				&settings.split);
	read_choice(fcinfo, ARG_MODE, "mode", "history", "soft_delete",
				&settings.soft_delete);
	if (!PG_ARGISNULL(ARG_PREFIX))
		settings.prefix = text_to_cstring(PG_GETARG_TEXT_PP(ARG_PREFIX));
	read_bool(fcinfo, ARG_DELETED_COLUMN, &settings.deleted_column);
	read_bool(fcinfo, ARG_ACTOR, &settings.actor);
	read_retention(fcinfo, &settings);
	read_bool(fcinfo, ARG_PROTECT, &settings.protect);
	read_bool(fcinfo, ARG_ON_REPLICA, &settings.on_replica);
	read_bool(fcinfo, ARG_DROP_HISTORY, &options.drop_history);
	if (scd2_has_arg(fcinfo, ARG_TIME_ZONE))
		settings.time_zone = scd2_time_zone_arg(fcinfo, ARG_TIME_ZONE);

	options.settings = settings;
	return options;
}

char *
scd2_destination_option(FunctionCallInfo fcinfo)
{
	if (!scd2_has_arg(fcinfo, ARG_DESTINATION))
		return NULL;
	return NameStr(*PG_GETARG_NAME(ARG_DESTINATION));
}
