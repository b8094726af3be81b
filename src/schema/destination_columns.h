/*
 * destination_columns.h
 *		Making a destination's columns follow its source's.
 */
#ifndef SCD2_SCHEMA_DESTINATION_COLUMNS_H
#define SCD2_SCHEMA_DESTINATION_COLUMNS_H

#include "table/destination.h"

/* What a command did to a source's columns, which comparing cannot tell. */
typedef struct Scd2Migration
{
	List *added;   /* names */
	List *retypes; /* of Scd2Retype */
	char *renamed_from;
	char *renamed_to;
} Scd2Migration;

/*
 * Bring the columns into step.  Returns whether that has left the rows out of
 * step, so that scd2_record_differences() is needed.  The caller has locked the
 * source's writers out.
 */
extern bool scd2_follow_source(Oid source, const Scd2Migration *migration);

#endif /* SCD2_SCHEMA_DESTINATION_COLUMNS_H */
