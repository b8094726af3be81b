/*
 * enable.c
 *		scd2_enable(): starting a table's history, or changing its settings.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "enable/advice.h"
#include "enable/destination.h"
#include "enable/eligible.h"
#include "enable/in_place.h"
#include "enable/move_history.h"
#include "enable/move_out.h"
#include "enable/shards.h"
#include "schema/lock.h"
#include "util/arguments.h"
#include "utils/lsyscache.h"

/* Enable a table itself, or change its settings.  Returns it. */
static Oid
enable_in_place(FunctionCallInfo fcinfo, Oid relid)
{
	Scd2Link link;
	Scd2Options options;
	bool was_inline = false;

	scd2_lock_owned(relid);
	if (!scd2_link_of_table(relid, &link))
		scd2_claim_history(relid);
	if (scd2_link_of_table(relid, &link))
	{
		Scd2Table *table = scd2_table_open(relid, NoLock);

		options = scd2_read_options(fcinfo, relid, table->settings);
		was_inline = !table->settings.split;
		scd2_enable_again(table, &options);
	}
	else
	{
		Scd2Settings defaults = scd2_default_settings();

		scd2_check_eligible(relid);
		defaults.split = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
		options = scd2_read_options(fcinfo, relid, defaults);
		scd2_enable_in_place(relid, &options);
	}

	/* A table that has just become inline was told this with the rest. */
	if (was_inline || options.settings.split)
		scd2_warn_of_touch_columns(scd2_table_open(relid, NoLock));
	return relid;
}

/* Give a table a destination, or change that one's settings.  Returns it. */
static Oid
enable_destination(FunctionCallInfo fcinfo, Oid relid, const char *schema)
{
	Oid source = scd2_lock_source(relid);
	Scd2Options options =
		scd2_read_options(fcinfo, source,
						  scd2_destination_settings(source, schema));

	relid = scd2_enable_destination(source, schema, &options);
	scd2_warn_of_touch_columns(scd2_table_open(relid, NoLock));
	return relid;
}

PG_FUNCTION_INFO_V1(scd2_enable);

Datum
scd2_enable(PG_FUNCTION_ARGS)
{
	char *schema = scd2_destination_option(fcinfo);
	Oid relid;

	scd2_require_arg(fcinfo, 0, "tbl");
	relid = PG_GETARG_OID(0);
	if (scd2_is_sharded(relid))
	{
		scd2_enable_shards(fcinfo, relid);
		PG_RETURN_OID(relid);
	}
	if (schema != NULL)
		scd2_move_out(relid, schema);
	if (schema != NULL || scd2_is_source(scd2_source_or_self(relid)))
		relid = enable_destination(fcinfo, relid, schema);
	else
		relid = enable_in_place(fcinfo, relid);

	scd2_warn_of_no_identity(scd2_table_open(relid, NoLock));
	PG_RETURN_OID(relid);
}
