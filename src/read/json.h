/*
 * json.h
 *		Some columns of a row as a jsonb object.
 */
#ifndef SCD2_READ_JSON_H
#define SCD2_READ_JSON_H

#include "executor/tuptable.h"
#include "table/table.h"

typedef struct Scd2JsonShape Scd2JsonShape;

/* Prepare to make objects that have these columns as their fields. */
extern Scd2JsonShape *scd2_json_shape(const Scd2Table *table,
									  const List *names);

/* Make the object of a row, which is deformed and in the table's shape. */
extern Datum scd2_json_object(Scd2JsonShape *shape, const TupleTableSlot *row);

#endif /* SCD2_READ_JSON_H */
