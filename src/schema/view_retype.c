/*
 * view_retype.c
 *		Changing the type of a column of the generated views, in place.
 *
 * A view on a plain table stands in the way of only the columns that it uses.
 * For that to hold of a view on <t>_current, <t>_current cannot be dropped.  So
 * for the time of the command it returns nothing and reads nothing, and then
 * its column is changed in the catalog: no command does that for a view, though
 * a view stores nothing that would need converting.
 *
 * The caller has locked the table and the views against everyone.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "schema/column.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/view_retype.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

/* Refuse if a view's column is used, or its rows are stored somewhere. */
static void
check_column_unused(Oid relid, Oid view, const char *column)
{
	List *users = scd2_users_of(RelationRelationId, view,
								get_attnum(view, column));
	Relation rel;

	if (users != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"cannot change the type of column \"%s\" of table \"%s\" while other objects use it",
				column, get_rel_name(relid)),
			errdetail("Through view \"%s\" it is used by: %s.",
					  get_rel_name(view), scd2_concat(users, ", ")),
			errhint("Drop those first, and create them again afterwards."));

	rel = relation_open(view, NoLock);
	find_composite_type_dependencies(rel->rd_rel->reltype, rel, NULL);
	relation_close(rel, NoLock);
}

/* Replace a view's query with one that has the same columns, and no rows. */
static void
empty_view(Oid relid, Oid view)
{
	TupleDesc desc = scd2_columns_of(view);
	List *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attr = TupleDescAttr(desc, i);

		columns = lappend(columns,
						  psprintf("NULL::%s%s AS %s",
								   scd2_qualified_type(attr->atttypid,
													   attr->atttypmod),
								   scd2_collate_clause(attr->attcollation),
								   quote_identifier(NameStr(attr->attname))));
	}
	scd2_create_beside(
		relid,
		"CREATE OR REPLACE VIEW %s AS SELECT %s FROM (SELECT) " SCD2_GENERATED_ALIAS
		" WHERE false",
		scd2_qualified_name(view), scd2_concat(columns, ", "));
}

void
scd2_begin_view_retype(Oid relid, const char *column)
{
	ListCell *cell;

	foreach(cell, scd2_generated_views(relid))
	{
		if (get_attnum(lfirst_oid(cell), column) > 0)
			check_column_unused(relid, lfirst_oid(cell), column);
		empty_view(relid, lfirst_oid(cell));
	}
}

/* Make a column depend on its type and collation, and on nothing else. */
static void
replace_dependencies(Form_pg_attribute attr)
{
	ObjectAddress column = {RelationRelationId, attr->attrelid, attr->attnum};
	ObjectAddress type = {TypeRelationId, attr->atttypid, 0};
	ObjectAddress collation = {CollationRelationId, attr->attcollation, 0};
	Relation catalog = table_open(DependRelationId, RowExclusiveLock);
	ScanKeyData keys[3];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(column.classId));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(column.objectId));
	ScanKeyInit(&keys[2], Anum_pg_depend_objsubid, BTEqualStrategyNumber,
				F_INT4EQ, Int32GetDatum(column.objectSubId));
	scan = systable_beginscan(catalog, DependDependerIndexId, true, NULL, 3,
							  keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		CatalogTupleDelete(catalog, &tuple->t_self);
	systable_endscan(scan);
	table_close(catalog, RowExclusiveLock);

	recordDependencyOn(&column, &type, DEPENDENCY_NORMAL);
	if (OidIsValid(attr->attcollation))
		recordDependencyOn(&column, &collation, DEPENDENCY_NORMAL);
}

/* Give a view's column, if it has one of that name, the type of a table's. */
static void
copy_type(Oid view, Oid relid, const char *column)
{
	HeapTuple tuple = SearchSysCacheCopyAttName(view, column);
	Form_pg_attribute attr;
	Relation catalog;

	if (!HeapTupleIsValid(tuple))
		return;
	attr = (Form_pg_attribute) GETSTRUCT(tuple);
	get_atttypetypmodcoll(relid, get_attnum(relid, column), &attr->atttypid,
						  &attr->atttypmod, &attr->attcollation);
	get_typlenbyvalalign(attr->atttypid, &attr->attlen, &attr->attbyval,
						 &attr->attalign);
	attr->attstorage = get_typstorage(attr->atttypid);

	catalog = table_open(AttributeRelationId, RowExclusiveLock);
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	replace_dependencies(attr);
	CommandCounterIncrement();
}

void
scd2_finish_view_retype(Oid relid, const char *column)
{
	ListCell *cell;

	foreach(cell, scd2_generated_views(relid))
		copy_type(lfirst_oid(cell), relid, column);
}
