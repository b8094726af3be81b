/*
 * settings.c
 *		A table's settings, stored as the arguments of its link trigger.
 *
 * Each argument is name=value, a list repeats its name, and a default is left
 * out.  They are updated in the catalog, because re-creating the trigger
 * would need a lock that stops readers and writers.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_trigger.h"
#include "compat.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "table/settings.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

typedef enum FieldType
{
	FIELD_BOOL,
	FIELD_STRING,
	FIELD_LIST,
	FIELD_TIME,
	FIELD_INTERVAL,
} FieldType;

typedef struct Field
{
	const char *name;
	FieldType type;
	size_t offset;
} Field;

/*
 * The names are part of the stored format, so none may change.  The arguments
 * are written in this order; a new setting goes last.
 */
static const Field fields[] = {
	{"prefix", FIELD_STRING, offsetof(Scd2Settings, prefix)},
	{"split", FIELD_BOOL, offsetof(Scd2Settings, split)},
	{"soft_delete", FIELD_BOOL, offsetof(Scd2Settings, soft_delete)},
	{"keyless", FIELD_BOOL, offsetof(Scd2Settings, keyless)},
	{"ignore", FIELD_LIST, offsetof(Scd2Settings, ignore)},
	{"track", FIELD_LIST, offsetof(Scd2Settings, track)},
	{"omit", FIELD_LIST, offsetof(Scd2Settings, omit)},
	{"updated_at", FIELD_STRING, offsetof(Scd2Settings, updated_at)},
	{"deleted_column", FIELD_BOOL, offsetof(Scd2Settings, deleted_column)},
	{"actor", FIELD_BOOL, offsetof(Scd2Settings, actor)},
	{"protect", FIELD_BOOL, offsetof(Scd2Settings, protect)},
	{"on_replica", FIELD_BOOL, offsetof(Scd2Settings, on_replica)},
	{"retention", FIELD_INTERVAL, offsetof(Scd2Settings, retention)},
	{"beginning", FIELD_TIME, offsetof(Scd2Settings, beginning)},
	{"horizon", FIELD_TIME, offsetof(Scd2Settings, horizon)},
	{"fivetran_view", FIELD_BOOL, offsetof(Scd2Settings, fivetran_view)},
	{"dbt_view", FIELD_STRING, offsetof(Scd2Settings, dbt_view)},
	{"resumed", FIELD_TIME, offsetof(Scd2Settings, resumed)},
	{"time_zone", FIELD_STRING, offsetof(Scd2Settings, time_zone)},
	{"unrecorded_from", FIELD_TIME, offsetof(Scd2Settings, unrecorded_from)},
	{"unrecorded_to", FIELD_TIME, offsetof(Scd2Settings, unrecorded_to)},
	{"former_name", FIELD_LIST, offsetof(Scd2Settings, former_names)},
	{"enabled_in", FIELD_STRING, offsetof(Scd2Settings, enabled_in)},
	{"source_schema", FIELD_STRING, offsetof(Scd2Settings, source_schema)},
	{"source_name", FIELD_STRING, offsetof(Scd2Settings, source_name)},
	{"generated", FIELD_LIST, offsetof(Scd2Settings, generated)},
	{"stopped", FIELD_BOOL, offsetof(Scd2Settings, stopped)},
	{"was_only", FIELD_LIST, offsetof(Scd2Settings, was_only)},
	{"was_no_inherit", FIELD_LIST, offsetof(Scd2Settings, was_no_inherit)},
	{"shard_key", FIELD_LIST, offsetof(Scd2Settings, shard_key)},
	{"shard_schema", FIELD_STRING, offsetof(Scd2Settings, shard_schema)},
	{"unguarded", FIELD_BOOL, offsetof(Scd2Settings, unguarded)},
};

#define FORMAT_ARGUMENT "format=" CppAsString2(SCD2_FORMAT)

Scd2Settings
scd2_default_settings(void)
{
	return (Scd2Settings){
		.prefix = pstrdup(SCD2_DEFAULT_PREFIX),
		.beginning = DT_NOBEGIN,
		.horizon = DT_NOBEGIN,
		.resumed = DT_NOBEGIN,
		.unrecorded_from = DT_NOBEGIN,
		.unrecorded_to = DT_NOBEGIN,
	};
}

/*
 * Return a copy of the link's pg_trigger row, or raise an error if it is gone.
 */
static HeapTuple
fetch_trigger(Relation catalog, const Scd2Link *link)
{
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(link->trigger));
	scan = systable_beginscan(catalog, TriggerOidIndexId, true, NULL, 1, &key);
	tuple = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table with OID %u has just left history mode",
					   link->live));
	return tuple;
}

static void
parse_value(const Field *field, const char *value, Scd2Settings *settings)
{
	void *member = (char *) settings + field->offset;

	switch (field->type)
	{
		case FIELD_BOOL:
			*(bool *) member = DatumGetBool(
				DirectFunctionCall1(boolin, CStringGetDatum(value)));
			break;
		case FIELD_STRING:
			*(char **) member = pstrdup(value);
			break;
		case FIELD_LIST:
			*(List **) member = lappend(*(List **) member, pstrdup(value));
			break;
		case FIELD_TIME:
			*(TimestampTz *) member = DatumGetTimestampTz(
				DirectFunctionCall3(timestamptz_in, CStringGetDatum(value),
									ObjectIdGetDatum(InvalidOid),
									Int32GetDatum(-1)));
			break;
		case FIELD_INTERVAL:
			*(Interval **) member = DatumGetIntervalP(
				DirectFunctionCall3(interval_in, CStringGetDatum(value),
									ObjectIdGetDatum(InvalidOid),
									Int32GetDatum(-1)));
			break;
	}
}

/*
 * Store one name=value in the settings.  Return false if the name is unknown.
 */
static bool
parse_argument(const char *argument, Scd2Settings *settings)
{
	for (int i = 0; i < (int) lengthof(fields); i++)
	{
		size_t length = strlen(fields[i].name);

		if (strncmp(argument, fields[i].name, length) == 0 &&
			argument[length] == '=')
		{
			parse_value(&fields[i], argument + length + 1, settings);
			return true;
		}
	}
	return false;
}

Scd2Settings
scd2_parse_settings(const List *arguments)
{
	Scd2Settings settings = scd2_default_settings();
	ListCell *cell;

	foreach(cell, arguments)
	{
		if (!parse_argument(lfirst(cell), &settings))
			elog(ERROR, "unrecognized setting \"%s\"", (char *) lfirst(cell));
	}
	return settings;
}

/* Raise the error for an argument that this release does not know. */
static void
unreadable_settings(const Scd2Link *link, const char *argument)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot read the history settings of table \"%s\"",
				   get_rel_name(link->live)),
			errdetail("Its trigger has the argument \"%s\", which is not part "
					  "of stored format %d.",
					  argument, SCD2_FORMAT),
			errhint("Install the release of scd2 that enabled the table, or "
					"drop the trigger if it was made by hand."));
}

Scd2Settings
scd2_read_settings(const Scd2Link *link)
{
	Scd2Settings settings = scd2_default_settings();
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	HeapTuple tuple = fetch_trigger(catalog, link);
	int count = ((Form_pg_trigger) GETSTRUCT(tuple))->tgnargs;
	bool isnull;
	Datum stored = heap_getattr(tuple, Anum_pg_trigger_tgargs,
								RelationGetDescr(catalog), &isnull);
	const char *argument = count > 0 ? VARDATA_ANY(DatumGetByteaPP(stored)) :
									   "";

	if (strcmp(argument, FORMAT_ARGUMENT) != 0)
		unreadable_settings(link, argument);
	for (int i = 1; i < count; i++)
	{
		argument += strlen(argument) + 1;
		if (!parse_argument(argument, &settings))
			unreadable_settings(link, argument);
	}
	table_close(catalog, AccessShareLock);
	return settings;
}

/* Return an interval in ISO 8601, which reads the same under any setting. */
static char *
interval_text(const Interval *interval)
{
	char buf[MAXDATELEN + 1];
	struct pg_itm itm;

	interval2itm(*interval, &itm);
	EncodeInterval(&itm, INTSTYLE_ISO_8601, buf);
	return pstrdup(buf);
}

/* The values to store for a field: none, if it has its zero value. */
static List *
field_values(const Field *field, const Scd2Settings *settings)
{
	const void *member = (const char *) settings + field->offset;

	switch (field->type)
	{
		case FIELD_BOOL:
			return *(const bool *) member ? list_make1("true") : NIL;
		case FIELD_STRING:
			return *(char *const *) member ?
					   list_make1(*(char *const *) member) :
					   NIL;
		case FIELD_LIST:
			return *(List *const *) member;
		case FIELD_TIME:
			if (TIMESTAMP_IS_NOBEGIN(*(const TimestampTz *) member))
				return NIL;
			return list_make1(scd2_time_text(*(const TimestampTz *) member));
		case FIELD_INTERVAL:
			if (*(Interval *const *) member == NULL)
				return NIL;
			return list_make1(interval_text(*(Interval *const *) member));
	}
	pg_unreachable();
}

/* Return pg_trigger.tgargs for these settings, and their number in *count. */
static bytea *
encode_settings(const Scd2Settings *settings, int *count)
{
	StringInfoData buf;

	initStringInfo(&buf);
	appendBinaryStringInfo(&buf, FORMAT_ARGUMENT, sizeof(FORMAT_ARGUMENT));
	*count = 1;
	for (int i = 0; i < (int) lengthof(fields); i++)
	{
		List *values = field_values(&fields[i], settings);
		ListCell *cell;

		foreach(cell, values)
		{
			appendStringInfo(&buf, "%s=%s", fields[i].name,
							 (char *) lfirst(cell));
			appendStringInfoChar(&buf, '\0');
			(*count)++;
		}
	}
	return (bytea *) cstring_to_text_with_len(buf.data, buf.len);
}

void
scd2_write_settings(const Scd2Link *link, const Scd2Settings *settings)
{
	int columns[] = {Anum_pg_trigger_tgnargs, Anum_pg_trigger_tgargs};
	bool nulls[] = {false, false};
	Datum values[2];
	int count;
	Relation catalog;
	HeapTuple tuple;

	values[1] = PointerGetDatum(encode_settings(settings, &count));
	values[0] = Int16GetDatum((int16) count);

	LockRelationOid(link->live, ShareUpdateExclusiveLock);
	catalog = table_open(TriggerRelationId, RowExclusiveLock);
	tuple = heap_modify_tuple_by_cols(fetch_trigger(catalog, link),
									  RelationGetDescr(catalog),
									  lengthof(columns), columns, values,
									  nulls);
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);

	CacheInvalidateRelcacheByRelid(link->live);
	CommandCounterIncrement();
}
