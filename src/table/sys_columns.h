/*
 * sys_columns.h
 *		The one description of the system columns.
 *
 * To add a column, give it a member of Scd2SysColumn and a row in
 * scd2_sys_columns[].  Adding, renaming, dropping, checking, archiving and
 * importing it then follow from its properties; only the code that computes
 * its value has to name it.
 */
#ifndef SCD2_TABLE_SYS_COLUMNS_H
#define SCD2_TABLE_SYS_COLUMNS_H

#include "table/settings.h"

/* 9999-12-31 00:00:00+00, the end of every active version. */
#define SCD2_OPEN_END INT64CONST(252455529600000000)

/* In the order in which they are added to a table. */
typedef enum Scd2SysColumn
{
	SCD2_START,
	SCD2_END,
	SCD2_ACTIVE,
	SCD2_SYNCED,
	SCD2_DELETED,
	SCD2_ID,
	SCD2_INDEX,
	SCD2_OPENED_BY,
	SCD2_CLOSED_BY,
} Scd2SysColumn;

#define SCD2_NUM_SYS_COLUMNS (SCD2_CLOSED_BY + 1)

/* Properties of a system column. */
#define SCD2_SYS_OF_START 0x01 /* tells of the start, and moves with it */
#define SCD2_SYS_IMPORTED 0x02 /* a load's source may supply it */
#define SCD2_SYS_FIVETRAN 0x04 /* Fivetran has it too */
#define SCD2_SYS_IS_KEY 0x08   /* NOT NULL and unique among active rows */

typedef struct Scd2SysColumnDef
{
	const char *suffix; /* follows the table's prefix */
	Oid type;
	int properties;

	/* Do these settings ask for the column?  NULL if every table has it. */
	bool (*wanted)(const Scd2Settings *settings);

	/*
	 * Its default, as SQL, or NULL.  The triggers set every system column, so
	 * this serves only rows that were there before, or came with triggers off.
	 */
	const char *default_sql;

	/* What dropping it would lose, as a sentence; NULL if nothing. */
	const char *loss;
} Scd2SysColumnDef;

extern const Scd2SysColumnDef scd2_sys_columns[SCD2_NUM_SYS_COLUMNS];

/* Run the next statement for each system column that has these properties. */
#define foreach_sys_column(column, wanted_properties)                          \
	for (Scd2SysColumn column = 0; (column) < SCD2_NUM_SYS_COLUMNS;            \
		 (column)++)                                                           \
		if (scd2_sys_has(column, wanted_properties))

static inline bool
scd2_sys_has(Scd2SysColumn column, int properties)
{
	return (scd2_sys_columns[column].properties & properties) == properties;
}

static inline Oid
scd2_sys_type(Scd2SysColumn column)
{
	return scd2_sys_columns[column].type;
}

extern char *scd2_sys_name(const Scd2Settings *settings, Scd2SysColumn column);
extern const char *scd2_quoted_sys_name(const Scd2Settings *settings,
										Scd2SysColumn column);

/* Does a table with these settings have this column? */
extern bool scd2_sys_wanted(const Scd2Settings *settings, Scd2SysColumn column);

/* Does it have a system column of this name? */
extern bool scd2_is_sys_name(const Scd2Settings *settings, const char *name);

#endif /* SCD2_TABLE_SYS_COLUMNS_H */
