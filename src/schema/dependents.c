/*
 * dependents.c
 *		What else reads a table, and keeping its results as they were.
 *
 * A plain read of an inline table returns every version.  Stored queries are
 * changed in the catalog to say ONLY, which is one flag in their trees and
 * leaves their dependencies, grants and contents alone.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "commands/policy.h"
#include "compat.h"
#include "miscadmin.h"
#include "schema/command.h"
#include "schema/dependents.h"
#include "schema/generated.h"
#include "storage/lmgr.h"
#include "util/names.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

/* A catalog whose rows hold query trees, and belong to a relation. */
typedef struct TreeCatalog
{
	Oid classid;
	AttrNumber oid_column;
	AttrNumber relation_column;
	int tree_columns[2];
} TreeCatalog;

static const TreeCatalog tree_catalogs[] = {
	{RewriteRelationId,
	 Anum_pg_rewrite_oid,
	 Anum_pg_rewrite_ev_class,
	 {Anum_pg_rewrite_ev_action, Anum_pg_rewrite_ev_qual}},
	{PolicyRelationId,
	 Anum_pg_policy_oid,
	 Anum_pg_policy_polrelid,
	 {Anum_pg_policy_polqual, Anum_pg_policy_polwithcheck}},
};

/* A rule or policy that reads the table. */
typedef struct Reader
{
	const TreeCatalog *catalog;
	Oid relation; /* that it belongs to */
	char *description;
	char *identity;
	HeapTuple changed; /* its row in the catalog, with ONLY added or removed */
} Reader;

typedef struct SetOnly
{
	Oid relid;
	bool only;
	bool changed;
} SetOnly;

/* Could SQL say ONLY here?  Not of a rule's OLD and NEW, or INSERT's target. */
static bool
is_scanned(const Query *query, const RangeTblEntry *rte, int position)
{
	return rte->inFromCl || (position == query->resultRelation &&
							 query->commandType != CMD_INSERT);
}

/* Add ONLY wherever a tree reads the table, or remove it. */
static bool
set_only(Node *node, void *arg)
{
	SetOnly *change = arg;
	Query *query = (Query *) node;
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, set_only, change);

	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_RELATION && rte->relid == change->relid &&
			rte->inh == change->only &&
			(change->only ||
			 is_scanned(query, rte, foreach_current_index(cell) + 1)))
		{
			rte->inh = !change->only;
			change->changed = true;
		}
	}
	return query_tree_walker(query, set_only, change, 0);
}

/* For messages: "view v", or the rule or policy with its table. */
static char *
describe_reader(const TreeCatalog *catalog, Oid oid, Oid relation)
{
	char relkind = get_rel_relkind(relation);
	ObjectAddress object;

	if (relkind == RELKIND_VIEW || relkind == RELKIND_MATVIEW)
		ObjectAddressSet(object, RelationRelationId, relation);
	else
		ObjectAddressSet(object, catalog->classid, oid);
	return getObjectDescription(&object, false);
}

/* Return an object with ONLY added or removed; NULL if that changes nothing. */
static Reader *
examine(const TreeCatalog *catalog, Relation rel, Oid oid, Oid relid, bool only)
{
	HeapTuple tuple = get_catalog_object_by_oid(rel, catalog->oid_column, oid);
	SetOnly change = {.relid = relid, .only = only};
	ObjectAddress object = {catalog->classid, oid, 0};
	int columns[2];
	Datum trees[2];
	bool nulls[2];
	bool isnull;
	Reader *reader;

	for (int i = 0; i < 2 && HeapTupleIsValid(tuple); i++)
	{
		columns[i] = catalog->tree_columns[i];
		trees[i] = heap_getattr(tuple, columns[i], rel->rd_att, &nulls[i]);
		if (!nulls[i])
		{
			Node *tree = stringToNode(TextDatumGetCString(trees[i]));

			set_only(tree, &change);
			trees[i] = CStringGetTextDatum(nodeToString(tree));
		}
	}
	if (!change.changed)
		return NULL;

	reader = palloc(sizeof(Reader));
	reader->catalog = catalog;
	reader->relation = DatumGetObjectId(
		heap_getattr(tuple, catalog->relation_column, rel->rd_att, &isnull));
	reader->description = describe_reader(catalog, oid, reader->relation);
	reader->identity = getObjectIdentity(&object, false);
	reader->changed = heap_modify_tuple_by_cols(tuple, rel->rd_att, 2, columns,
												trees, nulls);
	return reader;
}

/* Return the rules and policies that adding or removing ONLY would change. */
static List *
stored_readers(Oid relid, bool only)
{
	List *readers = NIL;

	for (int i = 0; i < (int) lengthof(tree_catalogs); i++)
	{
		const TreeCatalog *catalog = &tree_catalogs[i];
		Relation rel = table_open(catalog->classid, AccessShareLock);
		List *oids = scd2_catalog("SELECT DISTINCT objid FROM pg_depend"
								  " WHERE refclassid = %u AND refobjid = %u"
								  " AND classid = %u ORDER BY objid",
								  RelationRelationId, relid, catalog->classid);
		ListCell *cell;

		foreach(cell, oids)
		{
			Reader *reader = examine(catalog, rel, atooid(lfirst(cell)), relid,
									 only);

			if (reader != NULL)
				readers = lappend(readers, reader);
		}
		table_close(rel, AccessShareLock);
	}
	return readers;
}

/*
 * Return descriptions of the functions, foreign keys and publications that read
 * a table, none of which can be changed.
 *
 * A function's body may be mere text, so look for the name where it is read.  A
 * parsed body is costly to print, so only those that depend on the table are.
 */
static List *
other_readers(Oid relid)
{
	return scd2_catalog(
		"SELECT 'function ' || p.oid::regprocedure FROM pg_proc p, pg_class c"
		" WHERE c.oid = %u AND p.oid >= %u AND p.prolang NOT IN (%u, %u)"
		" AND CASE WHEN p.prosqlbody IS NOT NULL AND p.oid IN (SELECT objid"
		" FROM pg_depend WHERE refclassid = %u AND refobjid = %u)"
		" THEN pg_get_function_sqlbody(p.oid) ELSE p.prosrc END"
		" ~* ($$\\m(from|join|using)\\s+([^\\s.]+\\.)?\"?$$"
		" || %s || $$(?![\\w.])$$)"
		" AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = %u"
		" AND objid = p.oid AND deptype = 'e')"
		" UNION SELECT format('foreign key %%I on %%s', conname, conrelid::regclass)"
		" FROM pg_constraint WHERE confrelid = %u AND conparentid = 0"
		" UNION SELECT format('publication %%I', pubname)"
		" FROM pg_publication_tables WHERE (schemaname, tablename) = (%s, %s)"
		" ORDER BY 1",
		relid, FirstNormalObjectId, INTERNALlanguageId, ClanguageId,
		RelationRelationId, relid, SCD2_NAME_PATTERN("c.relname"),
		ProcedureRelationId, relid,
		quote_literal_cstr(get_namespace_name(get_rel_namespace(relid))),
		quote_literal_cstr(get_rel_name(relid)));
}

List *
scd2_readers_of(Oid relid)
{
	List *readers = stored_readers(relid, true);
	List *descriptions = NIL;
	ListCell *cell;

	foreach(cell, readers)
		descriptions = lappend(descriptions,
							   ((Reader *) lfirst(cell))->description);
	return list_concat(descriptions, other_readers(relid));
}

/* Write a changed rule or policy to its catalog. */
static void
store(const Reader *reader)
{
	Relation rel = table_open(reader->catalog->classid, RowExclusiveLock);

	LockRelationOid(reader->relation, AccessExclusiveLock);
	CatalogTupleUpdate(rel, &reader->changed->t_self, reader->changed);
	CacheInvalidateRelcacheByRelid(reader->relation);
	table_close(rel, RowExclusiveLock);
}

static bool
is_users_own(const Reader *reader)
{
	return object_ownercheck(RelationRelationId, reader->relation, GetUserId());
}

/* The identities of the rules and policies that say ONLY already. */
static List *
only_readers(Oid relid)
{
	List *generated = scd2_generated_views(relid);
	List *identities = NIL;
	ListCell *cell;

	foreach(cell, stored_readers(relid, false))
	{
		Reader *reader = lfirst(cell);

		if (!list_member_oid(generated, reader->relation))
			identities = lappend(identities, reader->identity);
	}
	return identities;
}

void
scd2_restore_readers(Oid relid, Scd2Settings *settings)
{
	List *generated = scd2_generated_views(relid);
	ListCell *cell;

	foreach(cell, stored_readers(relid, false))
	{
		Reader *reader = lfirst(cell);

		if (is_users_own(reader) &&
			!list_member_oid(generated, reader->relation) &&
			!scd2_has_name(settings->was_only, reader->identity))
			store(reader);
	}
	CommandCounterIncrement();
	settings->was_only = NIL;
}

List *
scd2_repoint_readers(Oid relid, Scd2Settings *settings)
{
	List *readers = stored_readers(relid, true);
	List *changed = NIL;
	ListCell *cell;

	settings->was_only = only_readers(relid);
	foreach(cell, readers)
	{
		Reader *reader = lfirst(cell);

		if (is_users_own(reader))
		{
			store(reader);
			changed = lappend(changed, reader->description);
		}
		else if (reader->catalog->classid == PolicyRelationId)
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("%s reads table \"%s\" and belongs to another role",
					   reader->description, get_rel_name(relid)),
				errdetail("It would see closed versions, and an old row must "
						  "not grant access."),
				errhint("Use layout => 'split', or have the policy read ONLY "
						"the table."));
	}
	CommandCounterIncrement();
	return changed;
}

/*
 * A new view may mean to read every version.  A new policy hardly will.  One
 * that was made on an archive may have been dropped again by now.
 */
void
scd2_warn_of_policy(Oid relid, const char *name)
{
	const TreeCatalog *catalog = &tree_catalogs[1];
	Oid policy = get_relation_policy_oid(relid, name, true);
	Relation rel = table_open(PolicyRelationId, AccessShareLock);
	List *tables =
		scd2_catalog("SELECT DISTINCT refobjid FROM pg_depend"
					 " WHERE classid = %u AND objid = %u AND refclassid = %u",
					 PolicyRelationId, policy, RelationRelationId);
	ListCell *cell;

	foreach(cell, tables)
	{
		Oid table = atooid(lfirst(cell));
		Scd2Link link;

		if (scd2_link_of_table(table, &link) &&
			!scd2_read_settings(&link).split &&
			examine(catalog, rel, policy, table, true) != NULL)
			ereport(WARNING, errcode(ERRCODE_WARNING),
					errmsg("policy \"%s\" reads every version of table \"%s\"",
						   name, get_rel_name(table)),
					errdetail(
						"A row that was changed or deleted may still grant "
						"access."),
					errhint("Read ONLY %s instead.",
							scd2_qualified_name(table)));
	}
	table_close(rel, AccessShareLock);
}
