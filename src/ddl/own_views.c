/*
 * own_views.c
 *		Leaving the extension's own views out of a DROP VIEW.
 *
 * Tools that empty a schema, or make it match a model, drop every view that
 * they find in it.  The server would refuse ours, and so stop the tool.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/extension.h"
#include "util/arguments.h"
#include "utils/lsyscache.h"

static bool
is_own_view(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_VIEW &&
		   getExtensionOfObject(RelationRelationId, relid) ==
			   get_extension_oid("scd2", false);
}

PG_FUNCTION_INFO_V1(scd2_avoid_own_views);

/* The event trigger.  It removes their names from the command's parse tree. */
Datum
scd2_avoid_own_views(PG_FUNCTION_ARGS)
{
	Node *command = scd2_event_command(fcinfo, "ddl_command_start");
	DropStmt *stmt = (DropStmt *) command;
	ListCell *cell;

	/* An update script may mean it. */
	if (!IsA(command, DropStmt) || creating_extension)
		PG_RETURN_VOID();

	foreach(cell, stmt->objects)
	{
		RangeVar *view = makeRangeVarFromNameList(lfirst(cell));

		if (!is_own_view(RangeVarGetRelid(view, NoLock, true)))
			continue;
		ereport(NOTICE,
				errmsg("view \"%s\" belongs to extension scd2, skipping",
					   view->relname));
		stmt->objects = foreach_delete_current(stmt->objects, cell);
	}
	PG_RETURN_VOID();
}
