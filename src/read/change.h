/*
 * change.h
 *		Walking each key's versions in pairs, and saying how two differ.
 *
 * Throughout, a NULL version stands for "no row".
 */
#ifndef SCD2_READ_CHANGE_H
#define SCD2_READ_CHANGE_H

#include "read/scan.h"
#include "table/row.h"
#include "utils/array.h"

typedef struct Scd2Version
{
	Datum value; /* of the table's row type */
	TupleTableSlot *row;
	TimestampTz start;
	TimestampTz end;
} Scd2Version;

/*
 * For a key with versions a, b and c the callback gets (NULL, a), (a, b),
 * (b, c) and (c, NULL).  The condition may use the two times as $1 and $2.
 */
typedef void (*Scd2PairCallback)(const Scd2Version *earlier,
								 const Scd2Version *later, void *arg);

extern void scd2_scan_pairs(Scd2Table *table, const Bitmapset *columns,
							const char *condition, TimestampTz first,
							TimestampTz second, Scd2PairCallback callback,
							void *arg);

/* The columns in which a reader looks for changes, and its words for them. */
typedef struct Scd2Watch
{
	int ncolumns;
	Form_pg_attribute *attrs;
	Datum *names; /* text */
	Datum insert;
	Datum update;
	Datum delete;

	/* The last changed_columns, which the next change often repeats. */
	bool *changed;
	ArrayType *changed_names;
	MemoryContext context;
} Scd2Watch;

/* The user's columns whose changes make versions, the key included. */
extern Bitmapset *scd2_tracked_columns(const Scd2Table *table);
extern Scd2Watch scd2_watch(const Scd2Table *table, const Bitmapset *columns);

extern Datum scd2_operation(const Scd2Watch *watch, const Scd2Version *old,
							const Scd2Version *new);

/*
 * Fill in four fields: operation, changed_columns, old_row and new_row.
 * Returns the number of changed columns.
 */
extern int scd2_describe_change(Scd2Watch *watch, const Scd2Version *old,
								const Scd2Version *new, Datum *values,
								bool *nulls);

/* The column's value; false if it is NULL, as it is in "no row". */
static inline bool
scd2_column_value(Form_pg_attribute attr, const Scd2Version *version,
				  Datum *value)
{
	*value = (Datum) 0;
	if (version == NULL || version->row->tts_isnull[attr->attnum - 1])
		return false;
	*value = version->row->tts_values[attr->attnum - 1];
	return true;
}

static inline bool
scd2_column_changed(Form_pg_attribute attr, const Scd2Version *old,
					const Scd2Version *new)
{
	Datum old_value;
	Datum new_value;
	bool had = scd2_column_value(attr, old, &old_value);
	bool has = scd2_column_value(attr, new, &new_value);

	if (had != has)
		return true;
	return old_value != new_value &&
		   !scd2_same_image(attr, old_value, false, new_value, false);
}

#endif /* SCD2_READ_CHANGE_H */
