/*
 * row.h
 *		Comparing and describing rows.
 *
 * Slots are in the shape of Scd2Table.desc.
 */
#ifndef SCD2_TABLE_ROW_H
#define SCD2_TABLE_ROW_H

#include "executor/tuptable.h"
#include "table/table.h"

/* Are two values, or two NULLs, the same bytes once detoasted? */
extern bool scd2_same_image(Form_pg_attribute attr, Datum a, bool a_null,
							Datum b, bool b_null);

extern bool scd2_same_key(Scd2Table *table, TupleTableSlot *a,
						  TupleTableSlot *b);

/* Do the rows agree in every column whose change would make a version? */
extern bool scd2_same_version(const Scd2Table *table, TupleTableSlot *a,
							  TupleTableSlot *b);

/* May the current role see every row's key?  Messages must ask. */
extern bool scd2_may_see_keys(const Scd2Table *table);

/* "(a, b)=(1, 2)", or NULL if the current role may not see it. */
extern char *scd2_describe_key(const Scd2Table *table, TupleTableSlot *row);

#endif /* SCD2_TABLE_ROW_H */
