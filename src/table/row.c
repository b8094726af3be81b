/*
 * row.c
 *		Comparing and describing rows.
 *
 * Keys are compared with their own equality, since that is what the unique
 * index enforces.  Everything else is compared as bytes: some types have no
 * equality, and others call values equal that a reader can tell apart.
 */
#include "postgres.h"

#include "compat.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "table/row.h"
#include "util/names.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

bool
scd2_same_image(Form_pg_attribute attr, Datum a, bool a_null, Datum b,
				bool b_null)
{
	if (a_null || b_null)
		return a_null && b_null;
	if (a == b)
		return true;

	/* An untouched TOASTed value keeps its pointer, and need not be fetched. */
	if (attr->attlen == -1 && datumIsEqual(a, b, false, -1))
		return true;
	return datum_image_eq(a, b, attr->attbyval, attr->attlen);
}

static inline bool
same_column(const Scd2Table *table, AttrNumber attnum, TupleTableSlot *a,
			TupleTableSlot *b)
{
	int i = attnum - 1;

	return scd2_same_image(TupleDescAttr(table->desc, i), a->tts_values[i],
						   a->tts_isnull[i], b->tts_values[i],
						   b->tts_isnull[i]);
}

bool
scd2_same_key(Scd2Table *table, TupleTableSlot *a, TupleTableSlot *b)
{
	slot_getallattrs(a);
	slot_getallattrs(b);

	for (int k = 0; k < table->nkeys; k++)
	{
		Scd2KeyColumn *key = &table->keys[k];
		int i = key->attnum - 1;

		if (same_column(table, key->attnum, a, b))
			continue;
		if (a->tts_isnull[i] || b->tts_isnull[i] ||
			!DatumGetBool(FunctionCall2Coll(&key->eq_function, key->collation,
											a->tts_values[i],
											b->tts_values[i])))
			return false;
	}
	return true;
}

bool
scd2_same_version(const Scd2Table *table, TupleTableSlot *a, TupleTableSlot *b)
{
	slot_getallattrs(a);
	slot_getallattrs(b);

	for (int i = 0; i < table->ncompared; i++)
	{
		if (!same_column(table, table->compared[i], a, b))
			return false;
	}
	return true;
}

bool
scd2_may_see_keys(const Scd2Table *table)
{
	Oid live = table->link.live;

	if (check_enable_rls(live, InvalidOid, true) == RLS_ENABLED)
		return false;
	if (pg_class_aclcheck(live, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;

	for (int k = 0; k < table->nkeys; k++)
	{
		const char *name = scd2_column_name(table, table->keys[k].attnum);

		if (pg_attribute_aclcheck(live, get_attnum(live, name), GetUserId(),
								  ACL_SELECT) != ACLCHECK_OK)
			return false;
	}
	return true;
}

static char *
column_text(const Scd2Table *table, TupleTableSlot *row, AttrNumber attnum)
{
	bool isnull;
	Datum value = slot_getattr(row, attnum, &isnull);
	Oid output;
	bool is_varlena;

	if (isnull)
		return "null";
	getTypeOutputInfo(TupleDescAttr(table->desc, attnum - 1)->atttypid, &output,
					  &is_varlena);
	return OidOutputFunctionCall(output, value);
}

char *
scd2_describe_key(const Scd2Table *table, TupleTableSlot *row)
{
	StringInfoData buf;

	if (!scd2_may_see_keys(table))
		return NULL;

	initStringInfo(&buf);
	appendStringInfo(&buf, "(%s)=(",
					 scd2_quoted_names(scd2_key_columns(table)));
	for (int k = 0; k < table->nkeys; k++)
		appendStringInfo(&buf, "%s%s", k > 0 ? ", " : "",
						 column_text(table, row, table->keys[k].attnum));
	appendStringInfoChar(&buf, ')');
	return buf.data;
}
