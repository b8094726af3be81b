/*
 * arguments.h
 *		Reading the arguments that several SQL functions share.
 */
#ifndef SCD2_UTIL_ARGUMENTS_H
#define SCD2_UTIL_ARGUMENTS_H

#include "fmgr.h"
#include "nodes/pg_list.h"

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

#endif /* SCD2_UTIL_ARGUMENTS_H */
