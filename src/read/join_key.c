/*
 * join_key.c
 *		How the columns of one table refer to the key of another.
 *
 * Values are compared as a foreign key would compare them: by the type and the
 * collation of the key that is referred to.
 */
#include "postgres.h"

#include "access/table.h"
#include "parser/parse_coerce.h"
#include "read/join_key.h"
#include "table/destination.h"
#include "util/names.h"
#include "util/sqltext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

/* The relation that has a table's foreign keys: its source, if it has one. */
static Oid
constrained_relation(const Scd2Table *table)
{
	Oid source = scd2_source_of(table->relid);

	return OidIsValid(source) ? source : table->relid;
}

/*
 * Return a foreign key's column names in the order of the key of "right", or
 * NIL if it refers to other columns than that key's.
 */
static List *
in_key_order(const ForeignKeyCacheInfo *foreign, const Scd2Table *right)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, scd2_key_columns(right))
	{
		AttrNumber wanted = get_attnum(foreign->confrelid, lfirst(cell));

		for (int i = 0; i < foreign->nkeys; i++)
		{
			if (foreign->confkey[i] == wanted)
				names = lappend(names, get_attname(foreign->conrelid,
												   foreign->conkey[i], false));
		}
	}
	return foreign->nkeys == right->nkeys &&
				   list_length(names) == right->nkeys ?
			   names :
			   NIL;
}

List *
scd2_foreign_key_columns(const Scd2Table *left, const Scd2Table *right)
{
	Relation rel = table_open(constrained_relation(left), AccessShareLock);
	Oid target = constrained_relation(right);
	List *found = NIL;
	List *choices = NIL; /* each candidate's columns, as a quoted string */
	ListCell *cell;

	foreach(cell, copyObjectImpl(RelationGetFKeyList(rel)))
	{
		ForeignKeyCacheInfo *foreign = lfirst(cell);
		List *names = foreign->confrelid == target ?
						  in_key_order(foreign, right) :
						  NIL;
		char *choice = quote_literal_cstr(scd2_quoted_names(names));

		if (names != NIL && !scd2_has_name(choices, choice))
		{
			choices = lappend(choices, choice);
			found = names;
		}
	}
	table_close(rel, NoLock);

	if (choices == NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("table \"%s\" has no foreign key to the key of table \"%s\"",
				   left->name, right->name),
			errhint(
				"Put the table that refers to the other first, or name its columns that hold (%s) in \"columns\".",
				scd2_quoted_names(scd2_key_columns(right))));
	if (list_length(choices) > 1)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("table \"%s\" has more than one foreign key to table \"%s\"",
				   left->name, right->name),
			errhint("Add columns => %s.",
					scd2_concat(choices, " or columns => ")));
	return found;
}

static Oid
btree_family(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

static bool
casts_implicitly(Oid from, Oid to)
{
	return can_coerce_type(1, &from, &to, COERCION_IMPLICIT);
}

/*
 * Return the type in which to compare a column with a key column.  That is the
 * key's, unless the column's is a wider one of the same family, as bigint is to
 * integer.  A cast to any other could make two keys equal.
 */
static Oid
common_type(Form_pg_attribute column, Form_pg_attribute key)
{
	Oid column_type = getBaseType(column->atttypid);
	Oid key_type = getBaseType(key->atttypid);

	if (casts_implicitly(column_type, key_type))
		return key_type;
	if (btree_family(column_type) != btree_family(key_type) ||
		!casts_implicitly(key_type, column_type))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg(
				"column \"%s\" of table \"%s\" cannot refer to key column \"%s\" of table \"%s\"",
				NameStr(column->attname), get_rel_name(column->attrelid),
				NameStr(key->attname), get_rel_name(key->attrelid)),
			errdetail("Their types are %s and %s.",
					  format_type_be(column->atttypid),
					  format_type_be(key->atttypid)));
	return column_type;
}

/* SQL for a column of "v" in this type and collation. */
static char *
sort_key_sql(Form_pg_attribute column, Oid type, Oid collation)
{
	char *sql = psprintf("v.%s", quote_identifier(NameStr(column->attname)));

	if (column->atttypid != type)
		sql = psprintf("%s::%s", sql, scd2_qualified_type(type, -1));
	else if (column->attcollation == collation)
		return sql;
	return psprintf("%s%s", sql, scd2_collate_clause(collation));
}

Scd2JoinKey *
scd2_join_key(const Scd2Table *left, const List *names, const Scd2Table *right)
{
	Scd2JoinKey *key = palloc0(sizeof(Scd2JoinKey));

	if (list_length(names) != right->nkeys)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"argument \"columns\" must name a column for each key column of table \"%s\"",
				right->name),
			errdetail("Its key is (%s).",
					  scd2_quoted_names(scd2_key_columns(right))));

	key->ncolumns = right->nkeys;
	for (int i = 0; i < key->ncolumns; i++)
	{
		Form_pg_attribute column = scd2_live_column(left, list_nth(names, i));
		Form_pg_attribute referred = TupleDescAttr(right->desc,
												   right->keys[i].attnum - 1);
		Oid type = common_type(column, referred);
		Oid collation = right->keys[i].collation;

		key->left = lappend(key->left, sort_key_sql(column, type, collation));
		key->right = lappend(key->right,
							 sort_key_sql(referred, type, collation));
		key->types[i] = type;
		key->order[i].ssup_cxt = CurrentMemoryContext;
		key->order[i].ssup_collation = collation;
		PrepareSortSupportFromOrderingOp(
			lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr, &key->order[i]);
	}
	return key;
}

int
scd2_compare_join_keys(Scd2JoinKey *key, const Datum *a, const Datum *b)
{
	int order = 0;

	for (int i = 0; i < key->ncolumns && order == 0; i++)
		order = ApplySortComparator(a[i], false, b[i], false, &key->order[i]);
	return order;
}
