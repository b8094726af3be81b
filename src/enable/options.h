/*
 * options.h
 *		The arguments of scd2_enable().
 */
#ifndef SCD2_ENABLE_OPTIONS_H
#define SCD2_ENABLE_OPTIONS_H

#include "nodes/parsenodes.h"
#include "schema/system_columns.h"
#include "table/table.h"

typedef struct Scd2Options
{
	Scd2Settings settings;
	bool key_given;
	List *key; /* NIL for none */
	bool start_given;
	Scd2Start start;
	bool drop_history;
	bool quiet; /* the caller says itself that the table is enabled */
} Scd2Options;

/* An argument that is left out, or NULL, keeps its value in "settings". */
extern Scd2Options scd2_read_options(FunctionCallInfo fcinfo, Oid relid,
									 Scd2Settings settings);

/* The schema that "destination" names, or NULL. */
extern char *scd2_destination_option(FunctionCallInfo fcinfo);

#endif /* SCD2_ENABLE_OPTIONS_H */
