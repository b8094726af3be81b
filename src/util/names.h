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

extern bool scd2_has_name(const List *names, const char *name);
extern bool scd2_same_names(const List *a, const List *b);

/* The names, quoted where needed, with commas between them. */
extern char *scd2_quoted_names(const List *names);

/*
 * A "cols" argument: 'a', 'a, b', '{a,b}' or ARRAY['a','b'].  The argument
 * must not be NULL.  Each name is resolved against relid by
 * scd2_resolve_column(), which takes the name as written, else unquoted or
 * folded as SQL would, and raises an error that mentions the option.
 */
extern List *scd2_column_list_arg(FunctionCallInfo fcinfo, int argno, Oid relid,
								  const char *option);
extern char *scd2_resolve_column(Oid relid, const char *name,
								 const char *option);

/* The same list as written, and the name that SQL would make of a spelling. */
extern List *scd2_written_names(FunctionCallInfo fcinfo, int argno, Oid relid,
								const char *option);
extern char *scd2_fold_name(const char *name);

/* The position of a word, in any case, among NULL-terminated choices. */
extern int scd2_option_word(const char *option, const char *word,
							const char *const *choices);

/* The same for an argument; NULL means the first choice. */
extern int scd2_word_arg(FunctionCallInfo fcinfo, int argno, const char *option,
						 const char *const *choices);

/*
 * Was the argument given, and not as NULL?  Use this for an argument that an
 * earlier release's SQL does not declare.
 */
#define scd2_has_arg(fcinfo, argno)                                            \
	((argno) < (fcinfo)->nargs && !(fcinfo)->args[argno].isnull)

/* Raises an error if a required argument is NULL. */
extern void scd2_require_arg(FunctionCallInfo fcinfo, int argno,
							 const char *name);

/* The argument "tables", an array of regclass, as a list of OIDs. */
extern List *scd2_tables_arg(FunctionCallInfo fcinfo, int argno);

/* An argument of type name, or NULL. */
extern char *scd2_name_arg(FunctionCallInfo fcinfo, int argno);

/*
 * The argument time_zone, as the server spells that zone; or NULL.  The empty
 * string, which stands for no zone, gives NULL too.
 */
extern char *scd2_time_zone_arg(FunctionCallInfo fcinfo, int argno);

/* Is this call part of a client's SELECT that is a transaction by itself? */
extern bool scd2_is_lone_select(FunctionCallInfo fcinfo);

/* The command that set off an event trigger; an error for any other caller. */
extern Node *scd2_event_command(FunctionCallInfo fcinfo, const char *event);

/* The result of a function that has OUT parameters. */
extern Datum scd2_result_row(FunctionCallInfo fcinfo, Datum *values,
							 bool *nulls, int count);

#endif /* SCD2_UTIL_NAMES_H */
