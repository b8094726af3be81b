/*
 * names.c
 *		Spelling names for generated SQL.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "port/pg_crc32c.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

/* An underscore and eight hexadecimal digits. */
#define NAME_HASH_LENGTH 9

char *
scd2_qualified_name(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return quote_qualified_identifier(get_namespace_name_or_temp(
										  get_rel_namespace(relid)),
									  name);
}

char *
scd2_qualified_type(Oid type, int32 typmod)
{
	return format_type_extended(type, typmod,
								FORMAT_TYPE_TYPEMOD_GIVEN |
									FORMAT_TYPE_FORCE_QUALIFY);
}

char *
scd2_qualified_operator(Oid opno)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(opno));
	Form_pg_operator form;
	char *result;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", opno);
	form = (Form_pg_operator) GETSTRUCT(tuple);
	result = psprintf("OPERATOR(%s.%s)",
					  quote_identifier(get_namespace_name(form->oprnamespace)),
					  NameStr(form->oprname));
	ReleaseSysCache(tuple);
	return result;
}

/*
 * Cast a value of a domain to its base type, and set *type to that.  A domain
 * over an enum matches no operator otherwise.
 */
static const char *
as_base_type(const char *value, Oid *type)
{
	Oid base = getBaseType(*type);

	if (base == *type)
		return value;
	*type = base;
	return psprintf("%s::%s", value, scd2_qualified_type(base, -1));
}

void
scd2_append_operator(StringInfo sql, const char *left, Oid left_type, Oid opno,
					 const char *right, Oid right_type)
{
	left = as_base_type(left, &left_type);
	right = as_base_type(right, &right_type);
	generate_operator_clause(sql, left, left_type, opno, right, right_type);
}

char *
scd2_collate_clause(Oid collation)
{
	HeapTuple tuple;
	Form_pg_collation form;
	char *result;

	if (!OidIsValid(collation))
		return pstrdup("");

	tuple = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for collation %u", collation);
	form = (Form_pg_collation) GETSTRUCT(tuple);
	result = psprintf(" COLLATE %s",
					  quote_qualified_identifier(get_namespace_name(
													 form->collnamespace),
												 NameStr(form->collname)));
	ReleaseSysCache(tuple);
	return result;
}

/*
 * Generated objects are found by these names, so the hash is part of the
 * stored format and must be the same on every platform.
 */
char *
scd2_derived_name(const char *base, const char *suffix)
{
	int length = (int) strlen(base);
	int room = NAMEDATALEN - 1 - (int) strlen(suffix);
	pg_crc32c crc;

	if (length <= room)
		return psprintf("%s%s", base, suffix);

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, base, length);
	FIN_CRC32C(crc);
	return psprintf("%.*s_%08x%s",
					pg_mbcliplen(base, length, room - NAME_HASH_LENGTH), base,
					crc, suffix);
}

int
scd2_name_position(const List *names, const char *name)
{
	ListCell *cell;

	foreach(cell, names)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return foreach_current_index(cell);
	}
	return -1;
}

bool
scd2_has_name(const List *names, const char *name)
{
	return scd2_name_position(names, name) >= 0;
}

/* Do the lists have the same names, in any order?  Neither may repeat one. */
bool
scd2_same_names(const List *a, const List *b)
{
	ListCell *cell;

	foreach(cell, a)
	{
		if (!scd2_has_name(b, lfirst(cell)))
			return false;
	}
	return list_length(a) == list_length(b);
}

char *
scd2_quoted_names(const List *names)
{
	StringInfoData buf;
	ListCell *cell;

	initStringInfo(&buf);
	foreach(cell, names)
		appendStringInfo(&buf, "%s%s", buf.len > 0 ? ", " : "",
						 quote_identifier(lfirst(cell)));
	return buf.data;
}
