/*
 * repair.c
 *		Bringing everything that scd2 keeps for a table into step with it.
 *
 * scd2_follow_table() runs after DDL.  It does not put back triggers or
 * indexes: during a restore they are missing only because their turn has not
 * come.  scd2_complete_table() does, for a user who asks.
 */
#include "postgres.h"

#include "access/table.h"
#include "schema/archive.h"
#include "schema/archive_columns.h"
#include "schema/command.h"
#include "schema/constraints.h"
#include "schema/policies.h"
#include "schema/repair.h"
#include "schema/triggers.h"
#include "schema/views.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Make the archive's columns, constraints, parent and policies match. */
void
scd2_follow_table(const Scd2Link *link)
{
	Scd2Settings settings = scd2_read_settings(link);

	scd2_detach_archive(link);
	scd2_mirror_columns(link);
	scd2_mirror_constraints(link, &settings);
	if (!settings.split)
		scd2_attach_archive(link);
	scd2_mirror_policies(link);
}

/*
 * Return the table's primary key, for want of the archive's, which is where the
 * history's key is stored.
 */
List *
scd2_presumed_key(Oid live, const Scd2Settings *settings)
{
	List *key = settings->keyless ?
					list_make1(scd2_sys_name(settings, SCD2_ID)) :
					scd2_primary_key_of(live);

	if (key == NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot tell the key of table \"%s\"", get_rel_name(live)),
			errhint("Give the table a primary key, or give its archive one: "
					"the key's columns and then %s.",
					scd2_sys_name(settings, SCD2_START)));
	return key;
}

/*
 * Put back the archive's primary key and the table's unique index, if missing.
 */
static void
restore_keys(const Scd2Link *link, const Scd2Settings *settings)
{
	List *key = scd2_primary_key_of(link->archive);
	Relation live;
	bool indexed;

	if (key == NIL)
	{
		key = scd2_presumed_key(link->live, settings);
		scd2_add_archive_key(link->archive, settings, key);
	}
	else
		key = list_delete_last(key);

	live = table_open(link->live, NoLock);
	indexed = key == NIL || OidIsValid(scd2_find_key_index(live, key));
	table_close(live, NoLock);
	if (!indexed)
	{
		ListCell *cell;

		foreach(cell, key)
			scd2_alter(link->live, "ALTER %s SET NOT NULL",
					   quote_identifier(lfirst(cell)));
		scd2_create_beside(link->live, "CREATE UNIQUE INDEX ON %s (%s)",
						   scd2_qualified_name(link->live),
						   scd2_quoted_names(key));
	}
}

/* Make or mend all that goes with a link, and return the sound table. */
Scd2Table *
scd2_complete_table(const Scd2Link *link)
{
	Scd2Settings settings = scd2_read_settings(link);

	scd2_follow_table(link);
	restore_keys(link, &settings);
	scd2_create_triggers(link, &settings);
	scd2_follow_key_collation(scd2_table_open(link->live, NoLock));
	scd2_generate_objects(scd2_table_open(link->live, NoLock));
	return scd2_table_open(link->live, NoLock);
}
