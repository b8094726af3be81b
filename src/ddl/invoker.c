/*
 * invoker.c
 *		Keeping the generated views security_invoker.
 *
 * They are granted to PUBLIC, so without that option any role would read and
 * write the table as its owner.  Nothing here takes a lock.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "ddl/change.h"
#include "schema/views.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static bool
is_generated_view(Oid relid)
{
	List *links;
	ListCell *cell;
	char *name = get_rel_name(relid);

	if (name == NULL || get_rel_relkind(relid) != RELKIND_VIEW ||
		!scd2_has_view_suffix(name))
		return false;

	links = scd2_all_links();
	foreach(cell, links)
	{
		Oid live = ((Scd2Link *) lfirst(cell))->live;

		if (get_rel_namespace(live) == get_rel_namespace(relid) &&
			scd2_generated_view(live, strrchr(name, '_')) == relid)
			return true;
	}
	return false;
}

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
	if (is_generated_view(RangeVarGetRelid(view, NoLock, true)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("view \"%s\" must keep the option security_invoker",
				   view->relname),
			errdetail(
				"It belongs to a history-mode table, which every role could then read."),
			errhint("Create a view of your own under another name."));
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
	}
}
