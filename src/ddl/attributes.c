/*
 * attributes.c
 *		Saving history when a row type that it stores loses an attribute.
 *
 * ALTER TYPE ... DROP ATTRIBUTE touches no table, yet takes a field from every
 * value of the type, in closed versions too.  So each column that holds such
 * values is first copied to a retired column, as text.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "ddl/attributes.h"
#include "schema/active_values.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/policies.h"
#include "util/depend.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* A column of an archive. */
typedef struct Holder
{
	Scd2Link link;
	char *column;
} Holder;

/*
 * Return the archives' columns whose values contain a type: as it is, or in an
 * array, a domain, a range or a composite.
 */
static List *
holders_of(Oid type)
{
	List *types = list_make1_oid(type);
	List *holders = NIL;
	ListCell *cell;

	for (int i = 0; i < list_length(types); i++)
	{
		foreach(cell,
				scd2_dependents_of(TypeRelationId, list_nth_oid(types, i)))
		{
			const ObjectAddress *user = lfirst(cell);
			Holder *holder;

			if (user->classId == TypeRelationId)
				types = list_append_unique_oid(types, user->objectId);
			if (user->classId != RelationRelationId || user->objectSubId == 0)
				continue;
			if (OidIsValid(get_rel_type_id(user->objectId)))
				types = list_append_unique_oid(types,
											   get_rel_type_id(user->objectId));
			holder = palloc(sizeof(Holder));
			holder->column = get_attname(user->objectId,
										 (AttrNumber) user->objectSubId, true);
			if (holder->column != NULL &&
				scd2_link_of_archive(user->objectId, &holder->link))
				holders = lappend(holders, holder);
		}
	}
	return holders;
}

bool
scd2_row_type_is_archived(Oid relid)
{
	return holders_of(get_rel_type_id(relid)) != NIL;
}

/* Keep a column's values as text.  One that is retired is simply converted. */
static void
save_as_text(const Scd2Change *change, char *column)
{
	const Scd2Link *link = &change->link;
	char *kept = column;

	if (get_attnum(link->live, column) != InvalidAttrNumber)
	{
		scd2_save_active_values(link, list_make1(column), NIL);
		kept = scd2_retired_name(link, column);
		scd2_alter(link->archive, "ADD COLUMN %s text", quote_identifier(kept));
	}
	scd2_expect_rewrite(change);
	scd2_drop_policies(link);
	scd2_alter(link->archive, "ALTER %s TYPE text USING %s::text",
			   quote_identifier(kept), quote_identifier(column));
	ereport(
		NOTICE,
		errmsg(
			"closed versions keep their old values of \"%s\" in column \"%s\" of \"%s\"",
			column, kept, get_rel_name(link->archive)),
		errdetail("Its type is losing an attribute."));
}

List *
scd2_begin_drop_attribute(Oid relid, List *changes)
{
	Oid type = get_rel_type_id(relid);
	ListCell *cell;

	foreach(cell, OidIsValid(type) ? holders_of(type) : NIL)
	{
		const Holder *holder = lfirst(cell);
		Scd2Change *change = scd2_change_for(&changes, &holder->link);

		scd2_begin_reshape(change);
		save_as_text(change, holder->column);
	}
	return changes;
}

List *
scd2_begin_alter_row_type(const AlterTableStmt *stmt, List *changes)
{
	Oid relid = RangeVarGetRelid(stmt->relation, NoLock, true);
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);

		if (cmd->subtype == AT_DropColumn && get_attnum(relid, cmd->name) > 0 &&
			object_ownercheck(RelationRelationId, relid, GetUserId()))
			return scd2_begin_drop_attribute(relid, changes);
	}
	return changes;
}
