/*
 * sqltext.h
 *		Building SQL that means the same under any search_path and settings.
 *
 * names.h spells the names of objects.
 */
#ifndef SCD2_UTIL_SQLTEXT_H
#define SCD2_UTIL_SQLTEXT_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

/* Comparisons of built-in types, for SQL run under the caller's search_path. */
#define SQL_EQ " OPERATOR(pg_catalog.=) "
#define SQL_LT " OPERATOR(pg_catalog.<) "
#define SQL_LE " OPERATOR(pg_catalog.<=) "
#define SQL_GT " OPERATOR(pg_catalog.>) "
#define SQL_GE " OPERATOR(pg_catalog.>=) "

/* The strings of a list, with a separator between them. */
extern char *scd2_concat(const List *strings, const char *separator);

/* alias.a, alias.b */
extern char *scd2_columns_sql(const char *alias, const List *names);

/* A test of whether two rows differ, byte for byte, in any of these columns. */
extern char *scd2_differ_sql(const char *left_alias, const char *right_alias,
							 const List *names);

/* A time in ISO 8601 and UTC; the same as a literal, with its cast. */
extern char *scd2_time_text(TimestampTz time);
extern char *scd2_time_literal(TimestampTz time);

#endif /* SCD2_UTIL_SQLTEXT_H */
