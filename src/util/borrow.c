/*
 * borrow.c
 *		Running one command with a superuser's rights, and no function.
 *
 * scd2 acts as a table's owner.  But an owner may alter its table without
 * having CREATE on the schema, and during a restore it has no right on the
 * schema at all; the views and the archive must follow nonetheless.  This is
 * the only place where scd2 takes more rights than an owner has.
 *
 * The server evaluates users' code in unlikely places: it simplifies a
 * partition key to rename a trigger, and checks a domain to read a literal.
 * So nothing here relies on a command being harmless.  While the rights are
 * borrowed, two hooks turn any attempt to call a function into an error.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "util/borrow.h"
#include "util/sql.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

/* The owner on whose behalf rights are borrowed now, or InvalidOid. */
static Oid borrower = InvalidOid;

static object_access_hook_type next_object_access_hook;
static needs_fmgr_hook_type next_needs_fmgr_hook;

/* False while the server itself has become the owner, to build an index. */
static bool
has_borrowed_rights(void)
{
	return OidIsValid(borrower) && GetUserId() == BOOTSTRAP_SUPERUSERID;
}

static void
refuse_call(Oid function)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to call function %s",
				   format_procedure(function)),
			errdetail("scd2 calls functions only as the table's owner, \"%s\", "
					  "which lacks a right that this change needs.",
					  GetUserNameFromId(borrower, false)),
			errhint(
				"Give that role USAGE and CREATE on the table's schema, every "
				"right on the table, and ownership of its partitions."));
}

/* Sees each function that an expression names, built in or not. */
static void
check_expression(ObjectAccessType access, Oid classid, Oid objectid, int subid,
				 void *arg)
{
	if (access == OAT_FUNCTION_EXECUTE && has_borrowed_rights())
		refuse_call(objectid);
	if (next_object_access_hook != NULL)
		next_object_access_hook(access, classid, objectid, subid, arg);
}

/* Only a superuser can define a compiled function, such as a type's input. */
static bool
is_compiled(Oid function)
{
	Oid language = GetSysCacheOid1(PROCOID, Anum_pg_proc_prolang,
								   ObjectIdGetDatum(function));

	return language == ClanguageId || language == INTERNALlanguageId;
}

/* Sees the rest: triggers, event triggers and functions about to be inlined. */
static bool
check_lookup(Oid function)
{
	if (has_borrowed_rights() && !is_compiled(function))
		refuse_call(function);
	return next_needs_fmgr_hook != NULL && next_needs_fmgr_hook(function);
}

/* On first use, so that other sessions pay nothing for them. */
static void
install_hooks(void)
{
	static bool installed = false;

	if (installed)
		return;
	next_object_access_hook = object_access_hook;
	object_access_hook = check_expression;
	next_needs_fmgr_hook = needs_fmgr_hook;
	needs_fmgr_hook = check_lookup;
	installed = true;
}

/* Run a DDL command for an owner that lacks the rights to run it. */
void
scd2_run_borrowed(const char *sql, Oid owner)
{
	Oid outer = borrower;
	Scd2SavedRole saved;

	install_hooks();
	PG_TRY();
	{
		borrower = owner;
		scd2_enter_role(BOOTSTRAP_SUPERUSERID, &saved);
		scd2_run_utility(sql);
		scd2_leave_role(&saved);
	}
	PG_FINALLY();
	{
		borrower = outer;
	}
	PG_END_TRY();
}
