/*
 * json.c
 *		Some columns of a row as a jsonb object.
 *
 * The object is what to_jsonb() makes of a record of those columns, so that
 * jsonb_populate_record() turns it back.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "read/json.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

struct Scd2JsonShape
{
	TupleDesc record;
	AttrNumber *attnums; /* in the table, of each field */
	FmgrInfo to_jsonb;
};

Scd2JsonShape *
scd2_json_shape(const Scd2Table *table, const List *names)
{
	Scd2JsonShape *shape = palloc(sizeof(Scd2JsonShape));
	Const *argument = makeNullConst(RECORDOID, -1, InvalidOid);
	ListCell *cell;

	shape->record = CreateTemplateTupleDesc(list_length(names));
	shape->attnums = palloc(list_length(names) * sizeof(AttrNumber));
	foreach(cell, names)
	{
		int i = foreach_current_index(cell);
		AttrNumber attnum = get_attnum(table->relid, lfirst(cell));
		Form_pg_attribute attr = TupleDescAttr(table->desc, attnum - 1);

		shape->attnums[i] = attnum;
		TupleDescInitEntry(shape->record, i + 1, lfirst(cell), attr->atttypid,
						   attr->atttypmod, 0);
	}
	BlessTupleDesc(shape->record);

	/* to_jsonb() learns the type of its argument from the call. */
	fmgr_info(F_TO_JSONB, &shape->to_jsonb);
	fmgr_info_set_expr((Node *) makeFuncExpr(F_TO_JSONB, JSONBOID,
											 list_make1(argument), InvalidOid,
											 InvalidOid, COERCE_EXPLICIT_CALL),
					   &shape->to_jsonb);
	return shape;
}

Datum
scd2_json_object(Scd2JsonShape *shape, const TupleTableSlot *row)
{
	int natts = shape->record->natts;
	Datum *values = palloc(natts * sizeof(Datum));
	bool *nulls = palloc(natts * sizeof(bool));

	for (int i = 0; i < natts; i++)
	{
		values[i] = row->tts_values[shape->attnums[i] - 1];
		nulls[i] = row->tts_isnull[shape->attnums[i] - 1];
	}
	return FunctionCall1(&shape->to_jsonb,
						 HeapTupleGetDatum(
							 heap_form_tuple(shape->record, values, nulls)));
}
