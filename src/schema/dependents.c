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

/* A stored query that reads the table with its children. */
typedef struct Reader
{
	const TreeCatalog *catalog;
	Oid relation;
	char *description;
	HeapTuple repointed;
} Reader;

typedef struct Repointing
{
	Oid relid;
	bool changed;
} Repointing;

static bool
repoint_walker(Node *node, void *arg)
{
	Repointing *r = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, repoint_walker, r,
								 QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *rte = (RangeTblEntry *) node;

		if (rte->rtekind == RTE_RELATION && rte->relid == r->relid && rte->inh)
		{
			rte->inh = false;
			r->changed = true;
		}
		return false;
	}
	return expression_tree_walker(node, repoint_walker, r);
}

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

/* NULL if the object is gone, or does not read the table's children. */
static Reader *
examine(const TreeCatalog *catalog, Relation rel, Oid oid, Oid relid)
{
	HeapTuple tuple = get_catalog_object_by_oid(rel, catalog->oid_column, oid);
	Repointing r = {.relid = relid};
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

			repoint_walker(tree, &r);
			trees[i] = CStringGetTextDatum(nodeToString(tree));
		}
	}
	if (!r.changed)
		return NULL;

	reader = palloc(sizeof(Reader));
	reader->catalog = catalog;
	reader->relation = DatumGetObjectId(
		heap_getattr(tuple, catalog->relation_column, rel->rd_att, &isnull));
	reader->description = describe_reader(catalog, oid, reader->relation);
	reader->repointed = heap_modify_tuple_by_cols(tuple, rel->rd_att, 2,
												  columns, trees, nulls);
	return reader;
}

static List *
stored_readers(Oid relid)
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
			Reader *reader = examine(catalog, rel, atooid(lfirst(cell)), relid);

			if (reader != NULL)
				readers = lappend(readers, reader);
		}
		table_close(rel, AccessShareLock);
	}
	return readers;
}

/*
 * A function's body may be mere text, so look for the name where it is read.
 * A parsed body is costly to print, and every history-mode table has two.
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
	List *readers = stored_readers(relid);
	List *descriptions = NIL;
	ListCell *cell;

	foreach(cell, readers)
		descriptions = lappend(descriptions,
							   ((Reader *) lfirst(cell))->description);
	return list_concat(descriptions, other_readers(relid));
}

static void
repoint(const Reader *reader)
{
	Relation rel = table_open(reader->catalog->classid, RowExclusiveLock);

	LockRelationOid(reader->relation, AccessExclusiveLock);
	CatalogTupleUpdate(rel, &reader->repointed->t_self, reader->repointed);
	CacheInvalidateRelcacheByRelid(reader->relation);
	table_close(rel, RowExclusiveLock);
}

List *
scd2_repoint_readers(Oid relid)
{
	List *readers = stored_readers(relid);
	List *changed = NIL;
	List *left = NIL;
	ListCell *cell;

	foreach(cell, readers)
	{
		Reader *reader = lfirst(cell);

		if (object_ownercheck(RelationRelationId, reader->relation,
							  GetUserId()))
		{
			repoint(reader);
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
		else
			left = lappend(left, reader->description);
	}
	CommandCounterIncrement();

	left = list_concat(left, other_readers(relid));
	if (left != NIL)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("some readers of table \"%s\" may now see every version",
					   get_rel_name(relid)),
				errdetail("Check the queries behind: %s.",
						  scd2_concat(left, ", ")),
				errhint("Read %s instead, or use layout => 'split'.",
						scd2_derived_name(get_rel_name(relid),
										  SCD2_CURRENT_SUFFIX)));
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
			examine(catalog, rel, policy, table) != NULL)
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
