/*
 * transitions.h
 *		A call of transitions(), which a function or a plan node carries out.
 */
#ifndef SCD2_READ_TRANSITIONS_H
#define SCD2_READ_TRANSITIONS_H

#include "read/change.h"
#include "utils/jsonb.h"

/* The columns of the typed form's result. */
enum
{
	SCD2_TYPED_CHANGED_AT,
	SCD2_TYPED_OPERATION,
	SCD2_TYPED_CHANGED_COLUMNS,
	SCD2_TYPED_OLD_ROW,
	SCD2_TYPED_NEW_ROW,
	SCD2_TYPED_HELD_FOR,
	SCD2_TYPED_OUTPUTS,
};

/* The columns of the result by name. */
enum
{
	SCD2_NAMED_KEY,
	SCD2_NAMED_CHANGED_AT,
	SCD2_NAMED_OPERATION,
	SCD2_NAMED_COLUMN_NAME,
	SCD2_NAMED_OLD_VALUE,
	SCD2_NAMED_NEW_VALUE,
	SCD2_NAMED_HELD_FOR,
	SCD2_NAMED_OUTPUTS,
};

/* A row of either result. */
typedef struct Scd2Transition
{
	Datum values[SCD2_NAMED_OUTPUTS];
	bool nulls[SCD2_NAMED_OUTPUTS];
} Scd2Transition;

typedef struct Scd2TransitionsCall
{
	Scd2Table *table;
	Scd2RowType *type; /* NULL for a call by name */
	NullableDatum since;
	NullableDatum until;
	Jsonb *match; /* or NULL */

	Bitmapset *watched; /* the columns in which to look for changes */
	Bitmapset *columns; /* all that are read */
	uint32 unused;		/* a bit for each output that may be left NULL */
} Scd2TransitionsCall;

/*
 * Set "watched" and "columns" to what the whole result takes.  "col" is that
 * argument, or NULL.
 */
extern void scd2_choose_columns(Scd2TransitionsCall *call, const char *col);

/* Read less, as only these fields of old_row and new_row are used. */
extern void scd2_narrow_columns(Scd2TransitionsCall *call,
								const Bitmapset *fields);

/*
 * The query whose rows the scan needs, with since, until and match as $1 to $3.
 * It depends on the times only in whether they are known to be NULL.
 */
extern char *scd2_transitions_sql(const Scd2TransitionsCall *call);

/* Gets a result row, whose values last until the scan gets its next version. */
typedef void (*Scd2TransitionCallback)(Scd2Transition *row, void *arg);

/* Give any warning about the period, and return the scan for those rows. */
extern Scd2VersionScan *scd2_begin_transitions(const Scd2TransitionsCall *call,
											   Scd2TransitionCallback callback,
											   void *arg);

#endif /* SCD2_READ_TRANSITIONS_H */
