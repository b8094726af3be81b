/*
 * conversion.h
 *		Trying a column's change of type on rows, without changing them.
 */
#ifndef SCD2_SCHEMA_CONVERSION_H
#define SCD2_SCHEMA_CONVERSION_H

#include "nodes/execnodes.h"
#include "nodes/parsenodes.h"
#include "utils/relcache.h"

/* One ALTER COLUMN ... TYPE. */
typedef struct Scd2Retype
{
	char *column;
	TypeName *type; /* as the user wrote it */
	Node *using;	/* likewise, or NULL */
	bool is_key;
	bool may_merge_keys; /* set by scd2_retype_columns() */
} Scd2Retype;

/* That change, for the rows of one heap. */
typedef struct Scd2Conversion
{
	FormData_pg_attribute from;
	Oid type;
	int32 typmod;
	Node *expr; /* the new value, before the final cast */

	/* Set by scd2_prepare_conversion(). */
	bool always_exact; /* is it known that no value can be lost? */
	ExprContext *econtext;
	ExprState *forward;
	ExprState *round_trip;
} Scd2Conversion;

extern bool scd2_can_cast(Oid from, Oid to);

/* The search_path that these conversions need; NULL if the pinned one does. */
extern char *scd2_conversion_path(const List *retypes);

/* Parse a conversion as the current role.  "live" lends the heap its name. */
extern Scd2Conversion scd2_parse_conversion(Relation heap, Oid live,
											const Scd2Retype *retype, Oid type,
											int32 typmod);

/* The rest evaluate.  Call them as the table's owner, on that search_path. */
extern void scd2_prepare_conversion(Scd2Conversion *conversion);

/* Does a row's value convert?  Does it also convert back to what it was? */
extern bool scd2_converts(Scd2Conversion *conversion, TupleTableSlot *row);
extern bool scd2_converts_exactly(Scd2Conversion *conversion,
								  TupleTableSlot *row);

#endif /* SCD2_SCHEMA_CONVERSION_H */
