/*
 * invoker.c
 *		Keeping the generated views security_invoker, where they have to be.
 *
 * Without that option they would bypass the table's row security.  Those that
 * release 1.0.0 made are granted to PUBLIC, and would show the table to all.
 *
 * A view that gets another name, schema or owner is no longer found, and stops
 * following the table's grants and row security.  So it is given the option.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "compat.h"
#include "ddl/invoker.h"
#include "miscadmin.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/grants.h"
#include "utils/builtins.h"

/* The option in a list, or NULL. */
static DefElem *
invoker_option(const List *options)
{
	ListCell *cell;

	foreach(cell, options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, "security_invoker") ==
			0)
			return lfirst(cell);
	}
	return NULL;
}

/* Takes every spelling that the option does, and leaves the rest to fail. */
static bool
is_on(DefElem *option)
{
	bool on;

	return option != NULL && (option->arg == NULL ||
							  !parse_bool(defGetString(option), &on) || on);
}

static void
keep_invoker(const RangeVar *view)
{
	Oid relid = RangeVarGetRelid(view, NoLock, true);
	Scd2Link link;

	if (scd2_link_of_view(relid, &link) && scd2_is_invoker(relid))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("view \"%s\" must keep the option security_invoker",
				   view->relname),
			errdetail(
				"It would show rows of a history-mode table that their readers may not see."),
			errhint("Create a view of your own under another name."));
}

/* Give a generated view the option, unless it is to have this owner already. */
static void
make_invoker(const RangeVar *view, const RoleSpec *new_owner)
{
	Oid relid = view ? RangeVarGetRelid(view, NoLock, true) : InvalidOid;
	Scd2Link link;

	if (!scd2_link_of_view(relid, &link) ||
		!object_ownercheck(RelationRelationId, relid, GetUserId()))
		return;
	if (new_owner == NULL ||
		get_rolespec_oid(new_owner, false) != scd2_relation_owner(relid))
		scd2_alter(relid, "SET (security_invoker = true)");
}

void
scd2_begin_move_view(const RangeVar *view)
{
	make_invoker(view, NULL);
}

/* CREATE OR REPLACE resets the options that it does not name. */
void
scd2_begin_replace_view(const ViewStmt *stmt)
{
	if (stmt->replace && !is_on(invoker_option(stmt->options)))
		keep_invoker(stmt->view);
}

void
scd2_begin_alter_view(const AlterTableStmt *stmt)
{
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		const AlterTableCmd *cmd = lfirst(cell);
		bool resets = cmd->subtype == AT_ResetRelOptions;
		DefElem *option = NULL;

		if (resets || cmd->subtype == AT_SetRelOptions)
			option = invoker_option((List *) cmd->def);
		if (option != NULL && (resets || !is_on(option)))
			keep_invoker(stmt->relation);
		if (cmd->subtype == AT_ChangeOwner)
			make_invoker(stmt->relation, cmd->newowner);
	}
}
