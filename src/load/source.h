/*
 * source.h
 *		The relation that a load reads, and which of its columns goes where.
 *
 * Every load matches names by one rule.  A name stands for the column that is
 * spelled the same.  Failing that, it stands for the one column that differs
 * from it only in case, as the database's lower() sees it.  If that leaves a
 * choice, it is an error.
 */
#ifndef SCD2_LOAD_SOURCE_H
#define SCD2_LOAD_SOURCE_H

#include "load/audit.h"
#include "nodes/bitmapset.h"
#include "table/table.h"

typedef struct Scd2Source
{
	Oid relid;
	char *name; /* bare, for messages */
	TupleDesc desc;
	const Scd2Table
		*table;			  /* the load's target; NULL if it has yet to be made */
	AttrNumber *supplier; /* by the table's attnum - 1; 0 if no column is */
	Bitmapset *used;	  /* the columns that mean something to this load */
} Scd2Source;

/*
 * Pair names by the rule above.  Returns, for each wanted name, the position
 * from 1 of the offered name that stands for it, or 0.  "origin" says where
 * the offered names come from, for the error: "relation \"r\"".
 */
extern int *scd2_pair_names(const List *wanted, const List *offered,
							const char *origin);

/* Lock a source, and pair its columns with the user columns of the table. */
extern Scd2Source *scd2_source_open(Oid relid, const Scd2Table *table);

/* The source's column that a name stands for, or 0. */
extern AttrNumber scd2_source_find(const Scd2Source *source, const char *name);

/*
 * The column that an argument names, bare or quoted as in SQL.  It is an error,
 * which mentions the option, if there is none.
 */
extern AttrNumber scd2_source_named(const Scd2Source *source, const char *name,
									const char *option);

/*
 * These three return SQL for a value of the source's row "s", and count the
 * column as used: a column by its number; one that an argument names, with its
 * base type; and the same as a timestamptz.
 */
extern char *scd2_source_use(Scd2Source *source, AttrNumber attnum);
extern char *scd2_source_column(Scd2Source *source, const char *name,
								const char *option, Oid *type);
extern char *scd2_source_time(Scd2Source *source, const char *name,
							  const char *option);

/* Raise an error unless the column holds times, or text that can spell them. */
extern void scd2_source_require_time(const Scd2Source *source,
									 AttrNumber attnum);

/*
 * The names of the table's columns that the source lacks, without those that
 * the table fills by itself or whose changes it ignores.  A load that goes on
 * without them must say so.
 */
extern List *scd2_source_missing(const Scd2Source *source);

/*
 * Name those columns in a WARNING, and the unused ones in a NOTICE; log both.
 */
extern void scd2_source_report_missing(const Scd2Source *source,
									   Scd2Load *load);
extern void scd2_source_report_unused(const Scd2Source *source, Scd2Load *load);

static inline Form_pg_attribute
scd2_source_attribute(const Scd2Source *source, AttrNumber attnum)
{
	return TupleDescAttr(source->desc, attnum - 1);
}

static inline char *
scd2_source_column_name(const Scd2Source *source, AttrNumber attnum)
{
	return NameStr(scd2_source_attribute(source, attnum)->attname);
}

#endif /* SCD2_LOAD_SOURCE_H */
