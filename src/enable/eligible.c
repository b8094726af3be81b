/*
 * eligible.c
 *		Whether a table, a key and settings will do for history mode.
 *
 * These only raise errors.  The caller has locked the table.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "compat.h"
#include "enable/eligible.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "schema/archive.h"
#include "schema/column.h"
#include "schema/command.h"
#include "table/destination.h"
#include "table/recognize.h"
#include "table/side_table.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
#include "write/write.h"

/* Leaves room for the longest system column's name. */
#define MAX_PREFIX_LENGTH (NAMEDATALEN - (int) sizeof("_opened_by"))

#define OMITTED_HINT                                                           \
	"Leave the column out of \"omit\", or put the constraint on the column instead of its domain."

static void
refuse(Oid relid, int sqlstate, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(sqlstate),
			errmsg("cannot keep the history of \"%s\"", get_rel_name(relid)),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

/* Refuse a table or partition that is not a permanent, logged heap. */
void
scd2_check_heap(Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);

	if (rel->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		refuse(relid, ERRCODE_WRONG_OBJECT_TYPE, "It is a temporary table.",
			   "Load it into a permanent table with scd2_sync().");
	if (rel->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED)
		refuse(relid, ERRCODE_WRONG_OBJECT_TYPE,
			   "A crash empties an unlogged table without closing its "
			   "versions.",
			   "Use a logged table (ALTER TABLE ... SET LOGGED).");
	if (rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE &&
		rel->rd_tableam != GetHeapamTableAmRoutine())
		refuse(relid, ERRCODE_FEATURE_NOT_SUPPORTED,
			   "It does not use the heap access method.",
			   "Use ALTER TABLE ... SET ACCESS METHOD heap.");
	table_close(rel, NoLock);
}

/* Refuse a partition, a typed table, and a member of an inheritance tree. */
static void
check_standalone(Relation rel)
{
	Oid relid = RelationGetRelid(rel);

	if (rel->rd_rel->relispartition)
		refuse(relid, ERRCODE_WRONG_OBJECT_TYPE, "It is a partition.",
			   psprintf("Enable the whole table, %s.",
						scd2_qualified_name(scd2_root_of(relid))));
	if (OidIsValid(rel->rd_rel->reloftype))
		refuse(relid, ERRCODE_WRONG_OBJECT_TYPE, "It is a typed table.",
			   "Use ALTER TABLE ... NOT OF first.");
	if (rel->rd_rel->relkind == RELKIND_RELATION &&
		(has_superclass(relid) ||
		 find_inheritance_children(relid, NoLock) != NIL))
		refuse(relid, ERRCODE_WRONG_OBJECT_TYPE,
			   "It is part of an inheritance tree.",
			   "Use ALTER TABLE ... NO INHERIT first, or declarative "
			   "partitioning.");
}

/* Refuse a table that an extension, or scd2 itself, looks after. */
static void
check_unmanaged(Oid relid)
{
	Oid extension = getExtensionOfObject(RelationRelationId, relid);

	if (OidIsValid(extension))
		refuse(relid, ERRCODE_FEATURE_NOT_SUPPORTED,
			   psprintf("It belongs to extension \"%s\".",
						get_extension_name(extension)),
			   "Load it into a table of your own with scd2_sync().");
	if (scd2_catalog(
			"SELECT 1 FROM pg_trigger WHERE tgrelid = %u AND tgfoid = %u"
			" UNION ALL SELECT 1 FROM pg_constraint WHERE conrelid = %u"
			" AND conname = '" SCD2_CLOSED_CONSTRAINT "'",
			relid, scd2_extension_function(SCD2_SIDE_TABLE_GUARD),
			relid) != NIL)
		refuse(relid, ERRCODE_WRONG_OBJECT_TYPE,
			   "It holds part of another table's history.",
			   "Name that table instead.");
}

/*
 * Refuse a relation whose history cannot be kept, in place or elsewhere.  Its
 * partitions are locked in this mode.
 */
void
scd2_check_recordable(Oid relid, LOCKMODE lockmode)
{
	char relkind = get_rel_relkind(relid);
	Oid schema = get_rel_namespace(relid);
	Relation rel;
	List *heaps;
	ListCell *cell;

	scd2_refuse_archive_or_partition(relid);
	if (relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table", get_rel_name(relid)),
				errhint("To keep the history of a view or a foreign table, "
						"load it into a table with scd2_sync()."));

	rel = table_open(relid, NoLock);
	if (IsSystemRelation(rel) || IsCatalogNamespace(schema))
		refuse(relid, ERRCODE_INSUFFICIENT_PRIVILEGE, "It is a system catalog.",
			   "Load it into a table of your own with scd2_sync().");
	check_unmanaged(relid);
	scd2_check_heap(relid);
	check_standalone(rel);
	table_close(rel, NoLock);

	heaps = scd2_live_heaps(relid, lockmode);
	foreach(cell, heaps)
		scd2_check_heap(lfirst_oid(cell));
}

/*
 * Raise an error if a partition, this one or one below it, computes a column in
 * another way than its table.  The archive has only the table's expression, and
 * a restore would apply that to the partition's closed versions.
 */
void
scd2_check_expressions(Oid relid)
{
	List *found = scd2_catalog(
		"WITH e AS NOT MATERIALIZED (SELECT attrelid, attname, pg_get_expr(adbin, adrelid) AS expr"
		" FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)"
		" WHERE attgenerated <> '')"
		" SELECT format('Partition %%s computes column %%I by an expression of its own.', relid, r.attname)"
		" FROM pg_partition_tree(%u), e r, e p WHERE r.attrelid = %u AND p.attrelid = relid"
		" AND p.attname = r.attname AND p.expr <> r.expr",
		relid, scd2_root_of(relid));

	if (found != NIL)
		refuse(
			scd2_root_of(relid), ERRCODE_FEATURE_NOT_SUPPORTED, linitial(found),
			"Give the partition the table's expression, or keep the history in a destination.");
}

/* The same, for a table that is to have its history beside it. */
void
scd2_check_eligible(Oid relid)
{
	Oid schema = get_rel_namespace(relid);

	scd2_check_recordable(relid, AccessExclusiveLock);
	if (scd2_is_source(relid))
		refuse(relid, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			   "It has a destination.", "Run scd2_disable() first.");
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		scd2_check_expressions(relid);
	if (object_aclcheck(NamespaceRelationId, schema, GetUserId(), ACL_CREATE) !=
		ACLCHECK_OK)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for schema %s",
				   get_namespace_name(schema)),
			errdetail("The archive and the views of \"%s\" go in its schema.",
					  get_rel_name(relid)),
			errhint("Ask for CREATE on the schema."));
}

/* Refuse a key column that has no order, or allows NULL. */
static void
check_key_column(Relation rel, const char *name)
{
	Oid relid = RelationGetRelid(rel);
	Form_pg_attribute attr = TupleDescAttr(RelationGetDescr(rel),
										   get_attnum(relid, name) - 1);

	if (!OidIsValid(
			lookup_type_cache(attr->atttypid, TYPECACHE_LT_OPR)->lt_opr))
		refuse(relid, ERRCODE_INVALID_TABLE_DEFINITION,
			   psprintf("Key column \"%s\" has type %s, which has no order.",
						name, format_type_be(attr->atttypid)),
			   "Choose another key.");
	if (!attr->attnotnull ||
		scd2_catalog(
			"SELECT 1 FROM pg_constraint WHERE conrelid = %u"
			" AND contype = 'n' AND conkey[1] = %d AND NOT convalidated",
			relid, attr->attnum) != NIL)
		refuse(relid, ERRCODE_INVALID_TABLE_DEFINITION,
			   psprintf("Key column \"%s\" allows NULL.", name),
			   psprintf("Run ALTER TABLE %s ALTER %s SET NOT NULL, or choose "
						"another key.",
						scd2_qualified_name(relid), quote_identifier(name)));
}

/*
 * Refuse a key that no unique index enforces.  The error shows a duplicate if
 * there is one, since creating the index would then fail.
 */
void
scd2_check_key(Oid relid, const List *key)
{
	Relation rel = table_open(relid, NoLock);
	char *name = scd2_qualified_name(relid);
	char *columns = scd2_quoted_names(key);
	List *duplicate = NIL;
	ListCell *cell;

	if (list_length(key) >= INDEX_MAX_KEYS)
		refuse(relid, ERRCODE_TOO_MANY_COLUMNS,
			   psprintf("A key can have at most %d columns.",
						INDEX_MAX_KEYS - 1),
			   "Choose a shorter key.");
	foreach(cell, key)
		check_key_column(rel, lfirst(cell));

	if (!OidIsValid(scd2_find_key_index(rel, key)))
	{
		if (check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED)
			duplicate = scd2_query(rel->rd_rel->relowner,
								   "SELECT ROW(%s) FROM %s GROUP BY %s"
								   " HAVING count(*) > 1 LIMIT 1",
								   columns, name, columns);
		if (duplicate != NIL)
			refuse(relid, ERRCODE_UNIQUE_VIOLATION,
				   psprintf("Key (%s)=%s is duplicated.", columns,
							(char *) linitial(duplicate)),
				   "Choose a key that is unique, or remove the duplicates and "
				   "add a unique index.");
		refuse(relid, ERRCODE_INVALID_TABLE_DEFINITION,
			   psprintf("Key (%s) needs a unique index that is neither partial "
						"nor deferrable.",
						columns),
			   psprintf("Run CREATE UNIQUE INDEX ON %s (%s).", name, columns));
	}
	table_close(rel, NoLock);
}

static void
refuse_column(Oid relid, const char *column, const char *option,
			  const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("column \"%s\" of table \"%s\" cannot be used for \"%s\"",
				   column, get_rel_name(relid), option),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

/* Refuse an option's list if it has a system column, or one in "key". */
static void
check_list(Oid relid, const Scd2Settings *settings, const List *columns,
		   const char *option, const List *key)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		const char *name = lfirst(cell);

		if (scd2_is_sys_name(settings, name))
			refuse_column(relid, name, option, "It is a system column.",
						  "Name one of the table's own columns.");
		if (scd2_has_name(key, name))
			refuse_column(relid, name, option, "It is part of the key.",
						  "Name a column outside the key.");
	}
}

/*
 * Refuse settings that do not suit a generated column.
 *
 * A restore computes the archive's generated columns again, from what the
 * archive holds, so their inputs must be stored as they were.
 */
static void
check_generated(Relation rel, const Scd2Settings *settings,
				Form_pg_attribute attr)
{
	Oid relid = RelationGetRelid(rel);
	const char *name = NameStr(attr->attname);
	Bitmapset *inputs = NULL;
	int member = -1;

	if (attr->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
	{
		bool dates = settings->updated_at != NULL &&
					 strcmp(settings->updated_at, name) == 0;

		if (dates || scd2_has_name(settings->track, name))
			refuse_column(relid, name, dates ? "updated_at" : "track",
						  "It is virtual.",
						  "Name the columns that it is computed from.");
	}

	pull_varattnos(build_column_default(rel, attr->attnum), 1, &inputs);
	while ((member = bms_next_member(inputs, member)) >= 0)
	{
		char *input = get_attname(
			relid, (AttrNumber) (member + FirstLowInvalidHeapAttributeNumber),
			false);

		if (scd2_is_sys_name(settings, input))
			refuse(relid, ERRCODE_FEATURE_NOT_SUPPORTED,
				   psprintf("Column \"%s\" is generated from a system column.",
							name),
				   "Compute it in a view.");
		if (scd2_has_name(settings->omit, input) &&
			!scd2_has_name(settings->omit, name))
			refuse_column(relid, input, "omit",
						  psprintf("Column \"%s\" is generated from it.", name),
						  "Omit both, or neither.");
	}
}

/* Is a type this domain, or a domain over it? */
static bool
is_built_on(Oid type, Oid domain)
{
	while (OidIsValid(type) && type != domain)
		type = GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype,
							   ObjectIdGetDatum(type));
	return OidIsValid(type);
}

/*
 * Refuse an ALTER DOMAIN that forbids NULL in an omitted column.  The command
 * has checked the closed versions that exist, but there may be none yet.
 */
void
scd2_check_omitted(Oid domain)
{
	List *links = scd2_all_links();
	ListCell *cell;
	ListCell *name;

	foreach(cell, links)
	{
		const Scd2Link *link = lfirst(cell);
		Scd2Settings settings = scd2_read_settings(link);

		foreach(name, settings.omit)
		{
			Oid type = get_atttype(link->live,
								   get_attnum(link->live, lfirst(name)));

			if (is_built_on(type, domain))
				scd2_require_nullable(link->live, lfirst(name), OMITTED_HINT);
		}
	}
}

/* Refuse settings that do not suit one column. */
static void
check_column(Relation rel, const Scd2Settings *settings, Form_pg_attribute attr)
{
	const char *name = NameStr(attr->attname);

	if (attr->attgenerated)
		check_generated(rel, settings, attr);
	if (!scd2_has_name(settings->omit, name))
		return;

	if (scd2_has_name(settings->track, name))
		refuse_column(RelationGetRelid(rel), name, "omit", "It is tracked.",
					  "Leave it out of \"track\".");

	scd2_require_nullable(RelationGetRelid(rel), name, OMITTED_HINT);
}

/* Refuse settings that do not suit a table with this key. */
void
scd2_check_settings(Oid relid, const Scd2Settings *settings, const List *key)
{
	Relation rel = table_open(relid, NoLock);
	size_t length = strlen(settings->prefix);

	if (length == 0 || length > MAX_PREFIX_LENGTH)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for \"prefix\": \"%s\"",
					   settings->prefix),
				errhint("Use a prefix of 1 to %d bytes.", MAX_PREFIX_LENGTH));

	if (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE && !settings->split)
		refuse(relid, ERRCODE_FEATURE_NOT_SUPPORTED,
			   "A partitioned table cannot have the inline layout.",
			   "Use layout => 'split'.");
	if (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE && settings->keyless)
		refuse(relid, ERRCODE_FEATURE_NOT_SUPPORTED,
			   "A partitioned table needs a key.",
			   "Add a primary key, or name a unique one with \"key\".");

	check_list(relid, settings, settings->track, "track", NIL);
	check_list(relid, settings, settings->ignore, "ignore", key);
	check_list(relid, settings, settings->omit, "omit", key);
	if (settings->updated_at != NULL)
	{
		check_list(relid, settings, list_make1(settings->updated_at),
				   "updated_at", key);
		scd2_require_time_column(relid, settings->updated_at);
	}

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		if (!TupleDescAttr(RelationGetDescr(rel), i)->attisdropped)
			check_column(rel, settings,
						 TupleDescAttr(RelationGetDescr(rel), i));
	}
	table_close(rel, NoLock);
}
