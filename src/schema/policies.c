/*
 * policies.c
 *		Giving the archive the table's row security.
 *
 * Each policy that governs SELECT has a namesake on the archive, so a closed
 * version is visible to those who could see a row with its values.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
#include "schema/command.h"
#include "schema/feed_events.h"
#include "schema/grants.h"
#include "schema/policies.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

typedef struct Translation
{
	Relation live;
	const char *policy;
	const List *omit;
} Translation;

/*
 * Rewrite a Var of a table's policy for the archive.  The archive's rows are of
 * another type, so a whole row becomes a list of its columns.
 */
static Node *
translate_var(Var *var, replace_rte_variables_context *context)
{
	const Translation *t = context->callback_arg;
	TupleDesc desc = RelationGetDescr(t->live);
	RowExpr *row;

	if (var->varattno > 0 &&
		scd2_has_name(t->omit,
					  NameStr(TupleDescAttr(desc, var->varattno - 1)->attname)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("policy \"%s\" on table \"%s\" reads an omitted column",
				   t->policy, RelationGetRelationName(t->live)),
			errdetail("It could not be applied to closed versions."),
			errhint("Take column \"%s\" out of \"omit\", or out of the policy.",
					NameStr(TupleDescAttr(desc, var->varattno - 1)->attname)));
	if (var->varattno != InvalidAttrNumber)
		return (Node *) copyObject(var);

	row = makeNode(RowExpr);
	row->row_typeid = var->vartype;
	row->row_format = COERCE_EXPLICIT_CAST;
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		row->args =
			lappend(row->args,
					attr->attisdropped ?
						(Node *) makeNullConst(INT4OID, -1, InvalidOid) :
						translate_var(makeVar(1, attr->attnum, attr->atttypid,
											  attr->atttypmod,
											  attr->attcollation,
											  var->varlevelsup),
									  context));
	}
	return (Node *) row;
}

/* A stored condition of either table, as SQL for the archive. */
static char *
condition_sql(const Scd2Link *link, Oid relid, const char *policy,
			  const char *stored, const List *omit)
{
	Node *condition = stringToNode(stored);
	Scd2SavedRole saved;
	char *sql;

	if (relid == link->live)
	{
		Translation t = {table_open(relid, AccessShareLock), policy, omit};
		bool has_sublinks = false;

		condition = replace_rte_variables(condition, 1, 0, translate_var, &t,
										  &has_sublinks);
		table_close(t.live, NoLock);
	}

	scd2_enter_role(GetUserId(), &saved);
	sql = deparse_expression(condition,
							 deparse_context_for(get_rel_name(link->archive),
												 relid),
							 false, false);
	scd2_leave_role(&saved);
	return sql;
}

/*
 * The commands that would give the archive a table's policies for reading.
 * A policy that reads a column in "omit" is an error.
 */
static List *
policy_commands(const Scd2Link *link, Oid relid, const List *omit)
{
	List *fields = scd2_catalog(
		"SELECT unnest(ARRAY[polname::text, polqual::text,"
		" format('AS %%s FOR SELECT TO %%s', CASE WHEN polpermissive"
		" THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,"
		" (SELECT string_agg(CASE r WHEN 0 THEN 'PUBLIC'"
		" ELSE r::regrole::text END, ', ' ORDER BY r) FROM unnest(polroles) r))])"
		" FROM (SELECT * FROM pg_policy WHERE polrelid = %u"
		" AND polcmd IN ('r', '*') AND polqual IS NOT NULL ORDER BY polname) p",
		relid);
	List *commands = NIL;

	for (int i = 0; i < list_length(fields); i += 3)
	{
		const char *name = list_nth(fields, i);

		commands =
			lappend(commands,
					psprintf("CREATE POLICY %s ON %s %s USING (%s)",
							 quote_identifier(name),
							 scd2_qualified_name(link->archive),
							 (char *) list_nth(fields, i + 2),
							 condition_sql(link, relid, name,
										   list_nth(fields, i + 1), omit)));
	}
	return commands;
}

/* Has the archive the table's policies for reading, and its row security? */
bool
scd2_policies_in_step(const Scd2Link *link)
{
	return scd2_same_names(policy_commands(link, link->live, NIL),
						   policy_commands(link, link->archive, NIL)) &&
		   list_length(scd2_catalog(
			   "SELECT DISTINCT (relrowsecurity, relforcerowsecurity)"
			   " FROM pg_class WHERE oid IN (%u, %u)",
			   link->live, link->archive)) == 1;
}

/* Drop the archive's policies, which would keep its columns from changing. */
void
scd2_drop_policies(const Scd2Link *link)
{
	scd2_ddl_for_each(link->archive,
					  "SELECT format('DROP POLICY %%I ON %%s', polname,"
					  " polrelid::regclass) FROM pg_policy"
					  " WHERE polrelid = %u",
					  link->archive);
}

/* Make the archive, the feed table and the views follow the row security. */
void
scd2_mirror_policies(const Scd2Link *link)
{
	List *wanted = policy_commands(link, link->live,
								   scd2_read_settings(link).omit);

	if (!scd2_same_names(wanted, policy_commands(link, link->archive, NIL)))
	{
		scd2_drop_policies(link);
		scd2_run_each(link->archive, wanted);
	}

	scd2_ddl_for_each(
		link->archive,
		"SELECT format('ALTER TABLE %%s %%s ROW LEVEL SECURITY,"
		" %%s FORCE ROW LEVEL SECURITY', a.oid::regclass,"
		" CASE WHEN l.relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END,"
		" CASE WHEN NOT l.relforcerowsecurity THEN 'NO' END)"
		" FROM pg_class l, pg_class a WHERE l.oid = %u AND a.oid = %u"
		" AND (l.relrowsecurity, l.relforcerowsecurity)"
		" <> (a.relrowsecurity, a.relforcerowsecurity)",
		link->live, link->archive);
	scd2_secure_feed_table(link->live);
	if (!scd2_views_fit_row_security(link->live))
		scd2_mirror_grants(link);
}
