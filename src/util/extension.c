/*
 * extension.c
 *		Finding the extension's own objects.
 *
 * The library can outlive the extension, and the extension can be created
 * again elsewhere, so what is found is forgotten when any function changes.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#define MAX_KNOWN_FUNCTIONS 16

static struct
{
	NameData name;
	Oid oid;
} known_functions[MAX_KNOWN_FUNCTIONS];

static int num_known_functions = 0;

static void
forget_functions(Datum arg, int cacheid, uint32 hashvalue)
{
	num_known_functions = 0;
}

static void
remember_function(const char *name, Oid oid)
{
	static bool registered = false;

	if (!registered)
	{
		CacheRegisterSyscacheCallback(PROCOID, forget_functions, (Datum) 0);
		registered = true;
	}
	if (num_known_functions < MAX_KNOWN_FUNCTIONS)
	{
		namestrcpy(&known_functions[num_known_functions].name, name);
		known_functions[num_known_functions++].oid = oid;
	}
}

/*
 * Return the OID of the extension's function of this name, or InvalidOid.  It
 * goes by membership, since anyone may put a namesake in the extension's
 * schema.
 */
static Oid
look_up_function(const char *name)
{
	Oid extension = get_extension_oid("scd2", true);
	Oid result = InvalidOid;
	CatCList *list;

	if (!OidIsValid(extension))
		return InvalidOid;

	list = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	for (int i = 0; i < list->n_members && !OidIsValid(result); i++)
	{
		Oid oid = ((Form_pg_proc) GETSTRUCT(&list->members[i]->tuple))->oid;

		if (getExtensionOfObject(ProcedureRelationId, oid) == extension)
			result = oid;
	}
	ReleaseSysCacheList(list);
	return result;
}

Oid
scd2_extension_function(const char *name)
{
	Oid oid;

	for (int i = 0; i < num_known_functions; i++)
	{
		if (strcmp(NameStr(known_functions[i].name), name) == 0)
			return known_functions[i].oid;
	}
	oid = look_up_function(name);
	if (OidIsValid(oid))
		remember_function(name, oid);
	return oid;
}

Oid
scd2_extension_schema(void)
{
	Oid function = scd2_extension_function("scd2_record");

	return OidIsValid(function) ? get_func_namespace(function) : InvalidOid;
}

char *
scd2_extension_object(const char *name)
{
	Oid schema = scd2_extension_schema();

	if (!OidIsValid(schema))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"scd2\" is not installed"),
				errhint("Run CREATE EXTENSION scd2."));
	return quote_qualified_identifier(get_namespace_name(schema), name);
}
