/*
 * column.c
 *		Small jobs on one column, of a table or of what follows it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "schema/column.h"
#include "schema/command.h"
#include "util/role.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#define RETIRED_INFIX "_retired_"

/* Return a copy of a table's descriptor: ALTER TABLE wants the table closed. */
TupleDesc
scd2_columns_of(Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));

	table_close(rel, AccessShareLock);
	return desc;
}

/* Return SQL for a type, or for what a domain is built on. */
char *
scd2_base_type_sql(Oid type, int32 typmod)
{
	type = getBaseTypeAndTypmod(type, &typmod);
	return scd2_qualified_type(type, typmod);
}

/* Rename a column of a table or a view, if it has one of that name. */
void
scd2_rename_column(Oid relid, const char *from, const char *to)
{
	if (get_attnum(relid, from) > 0)
		scd2_alter(relid, "RENAME %s TO %s", quote_identifier(from),
				   quote_identifier(to));
}

/* Does a name end as those of scd2_retired_name() do? */
bool
scd2_is_retired_name(const char *name)
{
	const char *end = name + strlen(name);
	const char *digits = end;

	while (digits > name && isdigit((unsigned char) digits[-1]))
		digits--;
	return digits < end && digits - name > (ptrdiff_t) strlen(RETIRED_INFIX) &&
		   strncmp(digits - strlen(RETIRED_INFIX), RETIRED_INFIX,
				   strlen(RETIRED_INFIX)) == 0;
}

/* Return <column>_retired_<n>, with the least n that neither heap uses. */
char *
scd2_retired_name(const Scd2Link *link, const char *column)
{
	for (int n = 1;; n++)
	{
		char *name = scd2_derived_name(column, psprintf(RETIRED_INFIX "%d", n));

		if (get_attnum(link->archive, name) == InvalidAttrNumber &&
			get_attnum(link->live, name) == InvalidAttrNumber)
			return name;
	}
}

/*
 * Refuse a column whose domain forbids NULL, as closed versions are about to be
 * NULL in it and a dump of the archive would not load.
 */
void
scd2_require_nullable(Oid relid, const char *column, const char *hint)
{
	Oid type = get_atttype(relid, get_attnum(relid, column));
	MemoryContext context = CurrentMemoryContext;
	char *message;
	char *detail;
	Scd2SavedRole saved;

	if (get_typtype(type) != TYPTYPE_DOMAIN)
		return;

	/* The catalogs cannot be read once the check has failed. */
	message = psprintf(
		"column \"%s\" of table \"%s\" would be null in closed versions",
		column, get_rel_name(relid));
	detail = psprintf("Its type, domain %s, does not allow that.",
					  format_type_be(type));

	scd2_enter_role(scd2_relation_owner(relid), &saved);
	PG_TRY();
	{
		domain_check((Datum) 0, true, type, NULL, NULL);
	}
	PG_CATCH();
	{
		if (ERRCODE_TO_CATEGORY(geterrcode()) !=
			ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg_internal("%s", message),
				errdetail_internal("%s", detail), errhint("%s", hint));
	}
	PG_END_TRY();
	scd2_leave_role(&saved);
}
