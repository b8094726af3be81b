/*
 * constraints.c
 *		Making the table's constraints bind its active rows only.
 *
 * An inheritance child must obey its parent's CHECK and NOT NULL constraints.
 * In the inline layout CHECK constraints are therefore made NO INHERIT, in
 * the catalog, since no command does that without checking every row again.
 * Before PostgreSQL 18 NOT NULL cannot be made so, and an archive that broke
 * it would not restore from a dump.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "compat.h"
#include "schema/command.h"
#include "schema/constraints.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

/* Ends the name of a CHECK constraint that stands in for NOT NULL. */
#define STAND_IN_SUFFIX "_scd2_not_null"

/*
 * Set or clear NO INHERIT on a table's constraints that meet an SQL condition.
 */
static void
set_no_inherit(Oid live, bool no_inherit, const char *condition)
{
	List *oids =
		scd2_catalog("SELECT oid FROM pg_constraint WHERE conrelid = %u"
					 " AND connoinherit <> %s AND %s",
					 live, no_inherit ? "true" : "false", condition);
	Relation catalog = table_open(ConstraintRelationId, RowExclusiveLock);
	ListCell *cell;

	foreach(cell, oids)
	{
		HeapTuple tuple =
			SearchSysCacheCopy1(CONSTROID,
								ObjectIdGetDatum(atooid(lfirst(cell))));

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for constraint %s",
				 (char *) lfirst(cell));
		((Form_pg_constraint) GETSTRUCT(tuple))->connoinherit = no_inherit;
		CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
		CacheInvalidateRelcacheByRelid(live);
	}
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

/*
 * The same for a column's NOT NULL, which is a constraint from PostgreSQL 18.
 */
void
scd2_set_not_null_inherit(Oid live, const char *column, bool inherit)
{
	set_no_inherit(live, !inherit,
				   psprintf("contype = 'n' AND conkey[1] = %d",
							get_attnum(live, column)));
}

/*
 * Return the names of the columns that meet an SQL condition on their rows in
 * pg_attribute: "l" for the table's and "a" for the archive's.
 */
static List *
columns_where(const Scd2Link *link, const char *condition)
{
	return scd2_catalog(
		"SELECT l.attname FROM pg_attribute l JOIN pg_attribute a"
		" ON a.attrelid = %u AND a.attname = l.attname"
		" WHERE l.attrelid = %u AND l.attnum > 0"
		" AND NOT l.attisdropped AND %s ORDER BY l.attnum",
		link->archive, link->live, condition);
}

/*
 * Could the table's NOT NULL bind the archive too?  Not one that is NOT VALID:
 * an active row may break it, and that row will be archived.
 */
#define LIVE_INHERITABLE                                                                    \
	"(l.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint"                               \
	" WHERE conrelid = l.attrelid AND contype = 'n' AND (connoinherit OR NOT convalidated)" \
	" AND conkey[1] = l.attnum))"

/*
 * Is a column an identity or in the primary key?  Those insist on a NOT NULL
 * that is inherited.
 */
static bool
needs_plain_not_null(Oid live, const char *column)
{
	Relation rel = table_open(live, NoLock);
	bool needed =
		TupleDescAttr(rel->rd_att, get_attnum(live, column) - 1)->attidentity ||
		scd2_has_name(scd2_primary_key(rel, NULL), column);

	table_close(rel, NoLock);
	return needed;
}

/*
 * Make a NOT NULL bind active rows only, since closed versions are NULL in its
 * column; or raise an error if it cannot.
 *
 * A CHECK is preferred, as pg_upgrade rejects NOT NULL NO INHERIT on a parent.
 */
static void
exempt_archive(Oid live, const char *column, bool omitted)
{
	const char *quoted = quote_identifier(column);
	bool fixed = needs_plain_not_null(live, column);

	if (omitted && !fixed)
		scd2_alter(live,
				   "ALTER %s DROP NOT NULL, ADD CONSTRAINT %s"
				   " CHECK (num_nulls(%s) = 0) NO INHERIT",
				   quoted,
				   quote_identifier(scd2_derived_name(column, STAND_IN_SUFFIX)),
				   quoted);
	else if (SCD2_HAVE_NOT_NULL_NO_INHERIT && !fixed)
		scd2_set_not_null_inherit(live, column, false);
	else
		ereport(
			ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("column \"%s\" of table \"%s\" is null in closed versions",
				   column, get_rel_name(live)),
			errdetail("In the inline layout, this NOT NULL constraint would "
					  "have to hold for them too."),
			fixed ?
				errhint("Use scd2_enable(%s, layout => 'split').",
						quote_literal_cstr(scd2_qualified_name(live))) :
				errhint("Use CHECK (%s IS NOT NULL) instead, or "
						"scd2_enable(%s, layout => 'split').",
						quoted, quote_literal_cstr(scd2_qualified_name(live))));
}

static bool
holds_null(Oid archive, const char *column)
{
	return scd2_query(scd2_relation_owner(archive),
					  "SELECT 1 FROM ONLY %s WHERE num_nulls(%s) = 1 LIMIT 1",
					  scd2_qualified_name(archive),
					  quote_identifier(column)) != NIL;
}

/*
 * Give the archive the NOT NULL constraints that it needs and no others.  In
 * the inline layout, also keep the table's other constraints from binding it.
 */
void
scd2_mirror_constraints(const Scd2Link *link, const Scd2Settings *settings)
{
	List *required = columns_where(link, LIVE_INHERITABLE);
	List *columns = columns_where(link, "a.attnotnull");
	ListCell *cell;

	foreach(cell, columns)
	{
		const char *name = lfirst(cell);

		if (scd2_has_name(settings->omit, name) ||
			(!scd2_has_name(required, name) &&
			 !needs_plain_not_null(link->archive, name)))
			scd2_alter(link->archive, "ALTER %s DROP NOT NULL",
					   quote_identifier(name));
	}
	if (settings->split)
		return;

	set_no_inherit(link->live, true,
				   "(contype = 'c' OR contype = 'n' AND NOT convalidated)");
	columns = columns_where(link, LIVE_INHERITABLE " AND NOT a.attnotnull");
	foreach(cell, columns)
	{
		const char *name = lfirst(cell);
		bool omitted = scd2_has_name(settings->omit, name);

		if (omitted || holds_null(link->archive, name))
			exempt_archive(link->live, name, omitted);
		else
			scd2_alter(link->archive, "ALTER %s SET NOT NULL",
					   quote_identifier(name));
	}
}

/* Note which are NO INHERIT already, for a table that becomes inline. */
void
scd2_note_constraints(Oid live, Scd2Settings *settings)
{
	settings->was_no_inherit = scd2_catalog(
		"SELECT conname FROM pg_constraint"
		" WHERE conrelid = %u AND contype IN ('c', 'n') AND connoinherit ORDER BY 1",
		live);
}

/* Undo scd2_mirror_constraints(), for a table that leaves the inline layout. */
void
scd2_restore_constraints(Oid live, Scd2Settings *settings)
{
	List *kept = list_make1("''");
	ListCell *cell;

	foreach(cell, settings->was_no_inherit)
		kept = lappend(kept, quote_literal_cstr(lfirst(cell)));
	settings->was_no_inherit = NIL;

	scd2_ddl_for_each(
		live,
		"SELECT format('ALTER TABLE %%s ALTER %%I SET NOT NULL,"
		" DROP CONSTRAINT %%I', conrelid::regclass, attname, conname)"
		" FROM pg_constraint JOIN pg_attribute"
		" ON attrelid = conrelid AND conkey = ARRAY[attnum]"
		" WHERE conrelid = %u AND contype = 'c'"
		" AND conname ~ '" STAND_IN_SUFFIX "$'",
		live);
	set_no_inherit(live, false,
				   psprintf("contype IN ('c', 'n') AND conname NOT IN (%s)",
							scd2_concat(kept, ", ")));
}
