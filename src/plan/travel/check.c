/*
 * check.c
 *		Checking a plan against the connection's instant.
 *
 * This runs each time a plan starts, however long it has been cached, and goes
 * by the labels that rewrite.c left in its range table.  Whatever would come
 * from the present is refused or warned of.
 *
 * Each warning is given once for a statement that the client sent, so a loop in
 * a function does not repeat it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "compat.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "plan/travel/check.h"
#include "plan/travel/past.h"
#include "plan/travel/setting.h"
#include "read/instant.h"
#include "table/recognize.h"
#include "table/shards.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* Is this the statement's first warning about the relation? */
static bool
is_first_warning(Oid relid)
{
	static TimestampTz statement;
	static List *warned;
	MemoryContext old;

	if (statement != GetCurrentStatementStartTimestamp())
	{
		statement = GetCurrentStatementStartTimestamp();
		list_free(warned);
		warned = NIL;
	}
	if (list_member_oid(warned, relid))
		return false;

	old = MemoryContextSwitchTo(TopMemoryContext);
	warned = lappend_oid(warned, relid);
	MemoryContextSwitchTo(old);
	return true;
}

/* A running function keeps its plans, and one may predate the library. */
static void
planned_for_another_time(Oid relid)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("query on table \"%s\" was planned for another time than "
				   "\"scd2.as_of\" now gives",
				   get_rel_name(relid)),
			errhint("Call scd2_travel() in a statement of its own, then run "
					"the query again."));
}

/* Does a change of this column of a history-mode table go unrecorded? */
static bool
is_unrecorded(const Scd2Table *table, const char *name)
{
	const Scd2Settings *settings = &table->settings;
	AttrNumber attnum = get_attnum(table->relid, name);

	if (scd2_has_name(settings->omit, name) ||
		scd2_has_name(settings->ignore, name))
		return true;
	return settings->track != NIL && attnum != table->updated_at &&
		   !scd2_has_name(settings->track, name) &&
		   !scd2_has_name(scd2_key_columns(table), name) &&
		   !scd2_is_sys_name(settings, name);
}

/* Warn if a query reads columns whose past values are not known. */
static void
warn_of_columns(const Scd2Table *table, Oid relid, const Bitmapset *read)
{
	const Scd2Settings *settings = &table->settings;
	List *names = NIL;
	Relation rel;

	if (settings->omit == NIL && settings->ignore == NIL &&
		settings->track == NIL)
		return;

	rel = table_open(relid, NoLock);
	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute attr = TupleDescAttr(rel->rd_att, i);
		int offset = FirstLowInvalidHeapAttributeNumber;

		if (!attr->attisdropped &&
			(bms_is_member(InvalidAttrNumber - offset, read) ||
			 bms_is_member(attr->attnum - offset, read)) &&
			is_unrecorded(table, NameStr(attr->attname)))
			names = lappend(names, pstrdup(NameStr(attr->attname)));
	}
	table_close(rel, NoLock);

	if (names != NIL && is_first_warning(relid))
		ereport(WARNING,
				errmsg("history of table \"%s\" does not follow %s",
					   get_rel_name(relid), scd2_quoted_names(names)),
				errdetail("A column that is omitted or not tracked shows a "
						  "later value, or NULL."));
}

/*
 * Check the destination that a source's past is read from.  The executor checks
 * the rights too, but would give only its name, which is also the source's.
 */
static void
check_destination(const Scd2Pair *pair, Oid role)
{
	Oid relid = pair->destination;

	if (pg_class_aclcheck(relid, role, ACL_SELECT) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, role, ACL_SELECT, ACLMASK_ANY) !=
			ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for the history of table \"%s\"",
					   get_rel_name(pair->source)),
				errhint("Its owner can run GRANT SELECT ON %s TO %s.",
						scd2_qualified_name(relid),
						quote_identifier(GetUserNameFromId(role, false))));

	if (!OidIsValid(pair->key_index) && is_first_warning(relid))
		ereport(WARNING,
				errmsg("history of table \"%s\" is no longer being recorded",
					   get_rel_name(pair->source)),
				errhint("See scd2_check()."));
}

/* Check an entry that a subquery of the past has replaced. */
static void
check_past(const PlannedStmt *plan, RangeTblEntry *entry)
{
	const RTEPermissionInfo *rights = getRTEPermissionInfo(plan->permInfos,
														   entry);
	Scd2Versions versions;

	if (!scd2_travelling ||
		strcmp(scd2_travel_label(entry), scd2_travel_instant_text()) != 0 ||
		!scd2_find_versions(entry->relid, &versions))
		planned_for_another_time(entry->relid);

	/* A deferred trigger may be checking what was written before travelling. */
	if (DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH)) > 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a trigger cannot read table \"%s\" while travelling",
					   get_rel_name(entry->relid)),
				errhint(SCD2_RETURN_HINT));

	if (versions.pair != NULL)
		check_destination(versions.pair, OidIsValid(rights->checkAsUser) ?
											 rights->checkAsUser :
											 GetUserId());
	scd2_warn_if_unknown(versions.table, scd2_travel_instant());
	warn_of_columns(versions.table, entry->relid, rights->selectedCols);
}

static void
refuse_write(const RangeTblEntry *entry)
{
	ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			entry->rellockmode == RowShareLock ?
				errmsg("cannot lock rows of table \"%s\" while travelling",
					   get_rel_name(entry->relid)) :
				errmsg("cannot change table \"%s\" while travelling",
					   get_rel_name(entry->relid)),
			errhint(SCD2_RETURN_HINT));
}

/* Is this an archive, or part of the history of shards? */
static bool
is_archive(Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	bool found = scd2_find_trigger(rel, SCD2_GUARD_TRIGGER) != NULL;
	Scd2Link link;

	table_close(rel, NoLock);
	return found || scd2_link_of_shards(scd2_root_of(relid), &link);
}

/* Check an entry that has no label.  Return whether to warn of it. */
static bool
check_present(const RangeTblEntry *entry)
{
	Scd2Versions versions;

	if (entry->relkind == RELKIND_VIEW ||
		get_rel_persistence(entry->relid) == RELPERSISTENCE_TEMP)
		return false;
	if (entry->rellockmode != AccessShareLock)
		refuse_write(entry);
	if (scd2_find_versions(entry->relid, &versions))
		planned_for_another_time(entry->relid);

	/* Every client reads the catalogs, and an archive names its own times. */
	return entry->relid >= FirstNormalObjectId && !is_archive(entry->relid) &&
		   is_first_warning(entry->relid);
}

void
scd2_travel_check(const PlannedStmt *plan)
{
	List *present = NIL;
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);
		const char *label = scd2_travel_label(entry);

		if (entry->rtekind != RTE_RELATION || !scd2_needs_rights(entry))
			continue;
		if (label != NULL && strcmp(label, SCD2_ANY_TIME) != 0)
			check_past(plan, entry);
		else if (label == NULL && scd2_travelling && check_present(entry))
			present = lappend(present, get_rel_name(entry->relid));
	}

	if (present != NIL)
		ereport(WARNING, errmsg_plural(
							 "%s has no history, and is read as it is now",
							 "%s have no history, and are read as they are now",
							 list_length(present), scd2_quoted_names(present)));
}
