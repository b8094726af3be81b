/*
 * names.h
 *		Names of objects, lists of column names, and functions' arguments.
 *
 * This is the header of names.c, extension.c and arguments.c.
 *
 * A list of names is a List of C strings.
 */
#ifndef SCD2_UTIL_NAMES_H
#define SCD2_UTIL_NAMES_H

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

/* Each generated object is named after its table, with one of these added. */
#define SCD2_ARCHIVE_SUFFIX "_scd2_archive"
#define SCD2_CURRENT_SUFFIX "_current"
#define SCD2_HISTORY_SUFFIX "_history"
#define SCD2_FIVETRAN_SUFFIX "_fivetran"
#define SCD2_DBT_SUFFIX "_dbt"
#define SCD2_AS_OF_SUFFIX "_as_of"

/* The alias that the query of each generated view and function contains. */
#define SCD2_GENERATED_ALIAS "scd2_generated"

/* The extension's schema and functions; InvalidOid if it is not installed. */
extern Oid scd2_extension_schema(void);
extern Oid scd2_extension_function(const char *name);

/* Quoted and schema-qualified, for generated SQL. */
extern char *scd2_extension_object(const char *name);
extern char *scd2_qualified_name(Oid relid);
extern char *scd2_qualified_type(Oid type, int32 typmod);
extern char *scd2_qualified_operator(Oid opno);

/* " COLLATE s.c", or nothing for InvalidOid. */
extern char *scd2_collate_clause(Oid collation);

/* "left op right", which no search_path or overloading can redirect. */
extern void scd2_append_operator(StringInfo sql, const char *left,
								 Oid left_type, Oid opno, const char *right,
								 Oid right_type);

/* base || suffix, with a long base replaced by its start and its hash. */
extern char *scd2_derived_name(const char *base, const char *suffix);

/* A name's place in a list, from 0; or -1. */
extern int scd2_name_position(const List *names, const char *name);

extern bool scd2_has_name(const List *names, const char *name);
extern bool scd2_same_names(const List *a, const List *b);

/* The names, quoted where needed, with commas between them. */
extern char *scd2_quoted_names(const List *names);

#endif /* SCD2_UTIL_NAMES_H */
