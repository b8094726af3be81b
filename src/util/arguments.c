/*
 * arguments.c
 *		Reading the arguments that several SQL functions share.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "funcapi.h"
#include "lib/stringinfo.h"
#include "parser/scansup.h"
#include "pgtime.h"
#include "tcop/pquery.h"
#include "util/arguments.h"
#include "util/names.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

void
scd2_require_arg(FunctionCallInfo fcinfo, int argno, const char *name)
{
	if (PG_ARGISNULL(argno))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
}

int
scd2_option_word(const char *option, const char *word,
				 const char *const *choices)
{
	StringInfoData valid;

	initStringInfo(&valid);
	for (int i = 0; choices[i] != NULL; i++)
	{
		if (pg_strcasecmp(word, choices[i]) == 0)
			return i;
		appendStringInfo(&valid, "%s'%s'", i > 0 ? ", " : "", choices[i]);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for \"%s\": \"%s\"", option, word),
			errhint("Valid values are %s.", valid.data));
}

int
scd2_word_arg(FunctionCallInfo fcinfo, int argno, const char *option,
			  const char *const *choices)
{
	if (!scd2_has_arg(fcinfo, argno))
		return 0;
	return scd2_option_word(option, text_to_cstring(PG_GETARG_TEXT_PP(argno)),
							choices);
}

static bool
has_column(Oid relid, const char *name)
{
	return strlen(name) < NAMEDATALEN && get_attnum(relid, name) > 0;
}

char *
scd2_fold_name(const char *name)
{
	int length = (int) strlen(name);
	StringInfoData buf;

	if (length < 2 || name[0] != '"' || name[length - 1] != '"')
		return downcase_truncate_identifier(name, length, false);

	initStringInfo(&buf);
	for (int i = 1; i < length - 1; i++)
	{
		appendStringInfoChar(&buf, name[i]);
		if (name[i] == '"' && name[i + 1] == '"')
			i++;
	}
	return buf.data;
}

char *
scd2_resolve_column(Oid relid, const char *name, const char *option)
{
	char *folded = scd2_fold_name(name);

	if (has_column(relid, name))
		return pstrdup(name);
	if (!has_column(relid, folded))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", name,
					   get_rel_name(relid)),
				errhint("Check the spelling of argument \"%s\".", option));
	return folded;
}

/* Raise the error for an argument that is not a list of column names. */
static void
malformed_list(const char *option, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("argument \"%s\" is not a list of column names", option),
			errdetail_internal("%s", detail),
			errhint("Write 'a', 'a, b', '{a,b}' or ARRAY['a','b']."));
}

/* Copy the text between two pointers, less the spaces at either end. */
static char *
trimmed(const char *start, const char *end)
{
	while (start < end && scanner_isspace(*start))
		start++;
	while (start < end && scanner_isspace(end[-1]))
		end--;
	return pnstrdup(start, end - start);
}

/* Split a list at the commas outside double quotes.  It may be in braces. */
static List *
split_names(const char *string, const char *option)
{
	char *text = trimmed(string, string + strlen(string));
	size_t length = strlen(text);
	List *names = NIL;
	bool quoted = false;

	if (length >= 2 && text[0] == '{' && text[length - 1] == '}')
		text = trimmed(text + 1, text + length - 1);
	if (text[0] == '\0')
		return NIL;

	for (const char *p = text, *start = text;; p++)
	{
		if (*p == '"')
			quoted = !quoted;
		else if (*p == '\0' || (*p == ',' && !quoted))
		{
			names = lappend(names, trimmed(start, p));
			start = p + 1;
		}
		if (*p == '\0')
			break;
	}
	if (quoted)
		malformed_list(option, "A double quote is not closed.");
	if (scd2_has_name(names, ""))
		malformed_list(option, "A name is empty.");
	return names;
}

/* Return a value of a string type as a C string.  Another type is an error. */
static char *
value_as_string(Datum value, Oid type, const char *option)
{
	Oid output;
	bool is_varlena;
	char category;
	bool preferred;

	get_type_category_preferred(type, &category, &preferred);
	if (category != TYPCATEGORY_STRING && type != UNKNOWNOID)
		malformed_list(option, psprintf("A name cannot be of type %s.",
										format_type_be(type)));
	getTypeOutputInfo(type, &output, &is_varlena);
	return OidOutputFunctionCall(output, value);
}

/* Return the elements of an array of strings, as a list of names. */
static List *
array_names(ArrayType *array, const char *option)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	List *names = NIL;
	Datum value;
	bool isnull;

	while (array_iterate(iterator, &value, &isnull))
	{
		if (isnull)
			malformed_list(option, "A name is null.");
		names = lappend(names,
						value_as_string(value, ARR_ELEMTYPE(array), option));
	}
	return names;
}

List *
scd2_written_names(FunctionCallInfo fcinfo, int argno, Oid relid,
				   const char *option)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, argno);
	char *string;

	if (!OidIsValid(type))
		elog(ERROR, "could not determine the type of argument \"%s\"", option);
	if (OidIsValid(get_base_element_type(type)))
		return array_names(PG_GETARG_ARRAYTYPE_P(argno), option);

	/* A column may have a comma in its name. */
	string = value_as_string(PG_GETARG_DATUM(argno), type, option);
	return has_column(relid, string) ? list_make1(string) :
									   split_names(string, option);
}

List *
scd2_column_list_arg(FunctionCallInfo fcinfo, int argno, Oid relid,
					 const char *option)
{
	List *written = scd2_written_names(fcinfo, argno, relid, option);
	List *names = NIL;
	ListCell *cell;

	foreach(cell, written)
	{
		char *name = scd2_resolve_column(relid, lfirst(cell), option);

		if (scd2_has_name(names, name))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" appears twice in argument \"%s\"",
						   name, option),
					errhint("Name each column once."));
		names = lappend(names, name);
	}
	return names;
}

char *
scd2_name_arg(FunctionCallInfo fcinfo, int argno)
{
	return scd2_has_arg(fcinfo, argno) ? NameStr(*PG_GETARG_NAME(argno)) : NULL;
}

/*
 * The server would also take an offset such as 'UTC+2', but reads it as POSIX
 * does, as two hours west.  So only names are accepted.
 */
char *
scd2_time_zone_arg(FunctionCallInfo fcinfo, int argno)
{
	char *name = scd2_has_arg(fcinfo, argno) ?
					 text_to_cstring(PG_GETARG_TEXT_PP(argno)) :
					 "";
	pg_tz *zone = NULL;

	if (name[0] == '\0')
		return NULL;
	if (strchr(name, '/') != NULL || strpbrk(name, "0123456789") == NULL)
		zone = pg_tzset(name);
	if (zone == NULL || !pg_tz_acceptable(zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for \"time_zone\": \"%s\"", name),
				errhint("Use a name from pg_timezone_names, such as 'UTC' or "
						"'Europe/Berlin'."));
	return pstrdup(pg_get_timezone_name(zone));
}

Datum
scd2_result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls, int count)
{
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE ||
		desc->natts != count)
		elog(ERROR, "function is declared with the wrong result type");
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(desc), values, nulls));
}

Node *
scd2_event_command(FunctionCallInfo fcinfo, const char *event)
{
	EventTriggerData *data = (EventTriggerData *) fcinfo->context;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo) || strcmp(data->event, event) != 0)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function must be called by an event trigger on %s",
					   event));
	return data->parsetree;
}

bool
scd2_is_lone_select(FunctionCallInfo fcinfo)
{
	return !IsTransactionBlock() && ActivePortal != NULL &&
		   ActivePortal->queryDesc != NULL &&
		   ActivePortal->queryDesc->estate->es_query_cxt ==
			   fcinfo->flinfo->fn_mcxt;
}

List *
scd2_tables_arg(FunctionCallInfo fcinfo, int argno)
{
	ArrayIterator iterator = array_create_iterator(PG_GETARG_ARRAYTYPE_P(argno),
												   0, NULL);
	List *relids = NIL;
	Datum value;
	bool isnull;

	while (array_iterate(iterator, &value, &isnull))
	{
		if (isnull)
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("argument \"tables\" must not contain nulls"));
		relids = lappend_oid(relids, DatumGetObjectId(value));
	}
	return relids;
}
