/*
 * readers.c
 *		Warning of a new view that reads every version of an inline table.
 *
 * Enabling makes the views that exist read active rows only, but the next
 * deployment replaces them with their old text.  A view that names a system
 * column was written for history, and is left in peace.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "compat.h"
#include "ddl/readers.h"
#include "schema/command.h"
#include "schema/views.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

/* Collect the OIDs of the tables that a query reads with their children. */
static bool
collect_parents(Node *node, void *parents)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_parents, parents,
								 QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *rte = (RangeTblEntry *) node;

		if (rte->rtekind == RTE_RELATION && rte->inh &&
			has_subclass(rte->relid))
			*(List **) parents = list_append_unique_oid(*(List **) parents,
														rte->relid);
		return false;
	}
	return expression_tree_walker(node, collect_parents, parents);
}

/* Does a query, as it was written, name a system column?  A star does not. */
static bool
names_sys_column(Node *node, void *settings)
{
	if (node == NULL)
		return false;
	if (IsA(node, ColumnRef))
	{
		Node *field = llast(((ColumnRef *) node)->fields);

		return IsA(field, String) && scd2_is_sys_name(settings, strVal(field));
	}
	return raw_expression_tree_walker(node, names_sys_column, settings);
}

/* Does a stored query use a system column of a table, by name or by a star? */
static bool
uses_sys_column(Oid view, Oid live, const Scd2Settings *settings)
{
	List *used = scd2_catalog(
		"SELECT attname FROM pg_rewrite r"
		" JOIN pg_depend ON classid = r.tableoid AND objid = r.oid"
		" JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid"
		" WHERE ev_class = %u AND refclassid = %u AND refobjid = %u",
		view, RelationRelationId, live);
	ListCell *cell;

	foreach(cell, used)
	{
		if (scd2_is_sys_name(settings, lfirst(cell)))
			return true;
	}
	return false;
}

/* The tables that a view reads with their children. */
static List *
parents_read_by(Oid view)
{
	Relation rel = relation_open(view, AccessShareLock);
	List *parents = NIL;

	for (int i = 0; rel->rd_rules != NULL && i < rel->rd_rules->numLocks; i++)
	{
		if (rel->rd_rules->rules[i]->event == CMD_SELECT)
			collect_parents(copyObject(
								(Node *) rel->rd_rules->rules[i]->actions),
							&parents);
	}
	relation_close(rel, AccessShareLock);
	return parents;
}

void
scd2_finish_view(const RangeVar *name, Node *written)
{
	Oid view = RangeVarGetRelid(name, NoLock, true);
	List *parents = OidIsValid(view) ? parents_read_by(view) : NIL;
	ListCell *cell;

	foreach(cell, parents)
	{
		Scd2Settings settings;
		Scd2Link link;
		char *table = get_rel_name(lfirst_oid(cell));

		if (!scd2_link_of_table(lfirst_oid(cell), &link))
			continue;
		settings = scd2_read_settings(&link);
		if (settings.split ||
			(written != NULL ? names_sys_column(written, &settings) :
							   uses_sys_column(view, link.live, &settings)))
			continue;

		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("view \"%s\" reads every version of table \"%s\"",
				   name->relname, table),
			errdetail(
				"Its sums and counts include rows that have since been changed or deleted."),
			errhint(
				"Read %s for the active rows, or %s if every version is meant.",
				quote_identifier(scd2_derived_name(table, SCD2_CURRENT_SUFFIX)),
				quote_identifier(
					scd2_derived_name(table, SCD2_HISTORY_SUFFIX))));
	}
}
