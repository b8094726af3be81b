/*
 * compat_view.c
 *		scd2_compat_view(): adding or removing <t>_fivetran or <t>_dbt.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "schema/compat_view.h"
#include "schema/lock.h"
#include "schema/views.h"
#include "util/arguments.h"
#include "util/names.h"

/*
 * Return the hard_deletes argument, or the current setting if it is left out.
 */
static char *
chosen_hard_deletes(FunctionCallInfo fcinfo, char *current)
{
	static const char *const words[] = {"invalidate", "new_record", "ignore",
										NULL};

	if (PG_ARGISNULL(2) && current != NULL)
		return current;
	return pstrdup(words[scd2_word_arg(fcinfo, 2, "hard_deletes", words)]);
}

PG_FUNCTION_INFO_V1(scd2_compat_view);

Datum
scd2_compat_view(PG_FUNCTION_ARGS)
{
	static const char *const formats[] = {"fivetran", "dbt", NULL};
	Scd2Table *table;
	Scd2Settings settings;
	bool dbt;
	bool keep;
	const char *suffix;

	scd2_require_arg(fcinfo, 0, "tbl");
	scd2_require_arg(fcinfo, 1, "format");
	scd2_require_arg(fcinfo, 3, "drop_view");
	dbt = scd2_word_arg(fcinfo, 1, "format", formats) == 1;
	keep = !PG_GETARG_BOOL(3);
	suffix = dbt ? SCD2_DBT_SUFFIX : SCD2_FIVETRAN_SUFFIX;
	if (!dbt && !PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("hard_deletes applies only to format \"dbt\""));

	PreventCommandIfReadOnly("scd2_compat_view()");
	table = scd2_table_open_owned(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
	scd2_lock_views(table->relid);
	settings = table->settings;
	if (dbt)
		settings.dbt_view = keep ?
								chosen_hard_deletes(fcinfo, settings.dbt_view) :
								NULL;
	else
		settings.fivetran_view = keep;

	/* A view cannot gain or lose a column in its middle. */
	if (!keep || scd2_dbt_shows_deletes(&settings) !=
					 scd2_dbt_shows_deletes(&table->settings))
		scd2_drop_view(table->relid, suffix);
	scd2_write_settings(&table->link, &settings);
	if (!keep)
		PG_RETURN_NULL();

	scd2_generate_objects(scd2_table_open(table->relid, NoLock));
	PG_RETURN_OID(scd2_generated_view(table->relid, suffix));
}
