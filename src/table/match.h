/*
 * match.h
 *		JSON objects that give values for columns: "match" and "replace".
 */
#ifndef SCD2_TABLE_MATCH_H
#define SCD2_TABLE_MATCH_H

#include "table/table.h"
#include "utils/jsonb.h"

typedef struct Scd2Field
{
	char *name;	   /* as written */
	bool is_null;  /* JSON null */
	bool is_array; /* a JSON array */
	int param;	   /* the query parameter that holds the whole object */
} Scd2Field;

/*
 * A condition: the row "alias" has all the values of a "match" argument, or
 * with key_only those that it gives for key columns.  The query must have the
 * object as the parameter of this number.  A NULL object matches every row.
 */
extern char *scd2_match_sql(const Scd2Table *table, Jsonb *match, int param,
							const char *alias, bool key_only);

/* The names of the columns that a "match" argument gives values for. */
extern List *scd2_match_columns(const Scd2Table *table, Jsonb *match);

/* The fields of an object, of which there must be at least one. */
extern List *scd2_fields(Jsonb *object, const char *option, int param);

/* SQL for a field's value, converted as jsonb_to_record() would. */
extern char *scd2_field_sql(const Scd2Field *field, Oid type, int32 typmod);

/* A condition: this column of "alias" holds the field's value. */
extern char *scd2_field_match_sql(const Scd2Table *table,
								  const Scd2Field *field, const char *alias,
								  Form_pg_attribute column);

/* The same for a column whose type may not accept the value. */
extern char *scd2_loose_match_sql(const Scd2Field *field, const char *alias,
								  Form_pg_attribute column);

#endif /* SCD2_TABLE_MATCH_H */
