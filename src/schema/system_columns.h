/*
 * system_columns.h
 *		Adding, renaming and dropping the system columns.
 */
#ifndef SCD2_SCHEMA_SYSTEM_COLUMNS_H
#define SCD2_SCHEMA_SYSTEM_COLUMNS_H

#include "nodes/parsenodes.h"
#include "table/table.h"

/* Where the rows of a table begin when it is enabled. */
typedef struct Scd2Start
{
	TimestampTz time;
	char *column; /* or NULL; "time" then stands in for NULLs */
} Scd2Start;

extern void scd2_add_sys_columns(Oid relid, const Scd2Settings *had,
								 const Scd2Settings *settings, Scd2Start start);
extern void scd2_add_missing_sys_columns(Oid relid,
										 const Scd2Settings *settings);
extern void scd2_drop_sys_columns(Oid relid, const Scd2Settings *had,
								  const Scd2Settings *settings,
								  DropBehavior behavior);
extern void scd2_rename_sys_columns(Oid relid, const Scd2Settings *had,
									const char *prefix);
extern void scd2_infer_optional_columns(Oid relid, Scd2Settings *settings);
extern bool scd2_infer_settings(Oid archive, Scd2Settings *settings,
								List **key);

#endif /* SCD2_SCHEMA_SYSTEM_COLUMNS_H */
