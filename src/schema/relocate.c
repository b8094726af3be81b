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
#include "miscadmin.h"
#include "schema/generated.h"
#include "schema/relocate.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static void
alter_object(const ObjectAddress *object, const char *action, const char *name)
{
	scd2_utility("ALTER %s %s %s %s",
				 object->classId == ProcedureRelationId ? "FUNCTION" : "TABLE",
				 getObjectIdentity(object, false), action,
				 quote_identifier(name));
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
		alter_object(object, "RENAME TO", wanted);
	if (move)
		alter_object(object, "SET SCHEMA", get_namespace_name(schema));
	if (is_function || scd2_relation_owner(id) != owner)
		alter_object(object, "OWNER TO", GetUserNameFromId(owner, false));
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
