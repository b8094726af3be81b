/*
 * relocate.c
 *		Following a table's name, schema and owner.
 *
 * These commands run as the current user, who has just done the same to the
 * table and so has the rights.  None of them opens a partition or reads a row.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "compat.h"
#include "miscadmin.h"
#include "schema/generated.h"
#include "schema/relocate.h"
#include "util/borrow.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* The command that applies an action, which ends with a name, to an object. */
static char *
alter_sql(const ObjectAddress *object, const char *action, const char *name)
{
	return psprintf("ALTER %s %s %s %s",
					object->classId == ProcedureRelationId ? "FUNCTION" :
															 "TABLE",
					getObjectIdentity(object, false), action,
					quote_identifier(name));
}

/*
 * A source's new owner need not be able to create in the destination's schema.
 */
static void
change_owner(const ObjectAddress *object, Oid schema, Oid owner)
{
	char *sql = alter_sql(object, "OWNER TO", GetUserNameFromId(owner, false));

	if (scd2_has_schema_right(schema, owner, ACL_CREATE))
		scd2_run_utility(sql);
	else
		scd2_run_borrowed(sql, owner);
}

/*
 * Give an object the table's schema and owner, and its name with a suffix.
 * With a NULL suffix it keeps its name.
 */
static void
follow(Oid live, const ObjectAddress *object, const char *suffix)
{
	bool is_function = object->classId == ProcedureRelationId;
	Oid id = object->objectId;
	Oid schema = get_rel_namespace(live);
	Oid owner = scd2_relation_owner(live);
	char *name = is_function ? get_func_name(id) : get_rel_name(id);
	char *wanted = suffix ? scd2_derived_name(get_rel_name(live), suffix) :
							name;
	bool rename = strcmp(name, wanted) != 0;
	bool move = get_object_namespace(object) != schema;

	if (!is_function && (rename || move))
		scd2_check_name_free(schema, wanted);
	if (rename)
		scd2_run_utility(alter_sql(object, "RENAME TO", wanted));
	if (move)
		scd2_run_utility(
			alter_sql(object, "SET SCHEMA", get_namespace_name(schema)));
	if (is_function || scd2_relation_owner(id) != owner)
		change_owner(object, schema, owner);
}

/*
 * Make the archive and these generated objects follow the table.  The objects
 * were found before the change, when the table had "old_name".  An archive that
 * its owner has given a name of its own keeps that name.
 */
void
scd2_relocate(const Scd2Link *link, const List *objects, const char *old_name)
{
	ObjectAddress archive;
	bool derived = old_name != NULL &&
				   strcmp(get_rel_name(link->archive),
						  scd2_derived_name(old_name, SCD2_ARCHIVE_SUFFIX)) ==
					   0;
	ListCell *cell;

	ObjectAddressSet(archive, RelationRelationId, link->archive);
	follow(link->live, &archive, derived ? SCD2_ARCHIVE_SUFFIX : NULL);
	foreach(cell, objects)
		follow(link->live, lfirst(cell), scd2_suffix_of(lfirst(cell)));
}
