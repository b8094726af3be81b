/*
 * change.h
 *		Which changes two neighboring versions imply, and how the two differ.
 *
 * Throughout, a NULL version stands for "no row".
 */
#ifndef SCD2_READ_CHANGE_H
#define SCD2_READ_CHANGE_H

#include "read/versions.h"
#include "table/row.h"
#include "utils/array.h"

/* A span of time that includes "since" and excludes "until". */
typedef struct Scd2Period
{
	TimestampTz since;
	TimestampTz until; /* at most the open end */
} Scd2Period;

/* The period between two arguments.  NULL means no bound. */
extern Scd2Period scd2_period(NullableDatum since, NullableDatum until);

/*
 * The same, less any time whose changes cannot be told because of pruning.
 * Warns if "since" is before what the table knows.
 */
extern Scd2Period scd2_period_of_changes(const Scd2Table *table,
										 NullableDatum since,
										 NullableDatum until);

static inline bool
scd2_in_period(const Scd2Period *period, TimestampTz at)
{
	return at >= period->since && at < period->until;
}

/* A condition: "v" starts or ends in the period between two SQL expressions. */
extern char *scd2_has_boundary_sql(const Scd2Table *table, const char *since,
								   const char *until);

typedef void (*Scd2ChangeCallback)(TimestampTz at, Scd2Version *old,
								   Scd2Version *new, void *arg);

/*
 * Report the changes between two neighbors.  Where one ends as the next starts,
 * there was an update.  Any other start is an insert and any other end a
 * delete.  That includes the open end, which no period contains.
 */
static inline void
scd2_report_changes(Scd2Version *earlier, Scd2Version *later,
					Scd2ChangeCallback report, void *arg)
{
	if (earlier != NULL && later != NULL && earlier->end == later->start)
	{
		report(later->start, earlier, later, arg);
		return;
	}
	if (earlier != NULL)
		report(earlier->end, earlier, NULL, arg);
	if (later != NULL)
		report(later->start, NULL, later, arg);
}

/* The columns in which a reader looks for changes, and its words for them. */
typedef struct Scd2Watch
{
	int ncolumns;
	Form_pg_attribute *attrs;
	Datum *names; /* text */
	Datum insert;
	Datum update;
	Datum delete;

	/* The last list of changed columns, which the next change often repeats. */
	bool *changed;
	ArrayType *changed_names;
	MemoryContext context;
} Scd2Watch;

/* The user's columns whose changes make versions, the key included. */
extern Bitmapset *scd2_tracked_columns(const Scd2Table *table);

/* The columns with these exact names.  It is an error if one is not tracked. */
extern Bitmapset *scd2_tracked_named(const Scd2Table *table, const List *names);

extern Scd2Watch scd2_watch(const Scd2Table *table, const Bitmapset *columns);

/* 'insert', 'update' or 'delete', as text. */
extern Datum scd2_operation(const Scd2Watch *watch, const Scd2Version *old,
							const Scd2Version *new);

/* Do the versions differ in any watched column? */
extern bool scd2_any_changed(const Scd2Watch *watch, const Scd2Version *old,
							 const Scd2Version *new);

/* The names of the watched columns in which they differ, as a new text[]. */
extern Datum scd2_changed_columns(Scd2Watch *watch, const Scd2Version *old,
								  const Scd2Version *new);

/* Fetch a column's value.  Return false if it is NULL, or there is no row. */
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

/* Do the versions differ in this column, byte for byte? */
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
