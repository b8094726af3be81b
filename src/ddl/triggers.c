/*
 * triggers.c
 *		Commands on triggers, as far as they touch those of scd2.
 *
 * Restores disable and drop triggers, so neither can be refused.  Disabling
 * stops the recording, but the triggers that notice unrecorded changes are
 * enabled again at once; see write/unrecorded.c.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "ddl/triggers.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/lock.h"
#include "schema/triggers.h"
#include "table/recognize.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "write/unrecorded.h"

/* Is this trigger's function one of the extension's? */
static bool
is_ours(Oid relid, const char *name)
{
	return scd2_catalog(
			   "SELECT 1 FROM pg_trigger JOIN pg_depend ON objid = tgfoid"
			   " WHERE tgrelid = %u AND tgname = %s AND classid = %u AND refclassid = %u AND refobjid = %u AND deptype = 'e'",
			   relid, quote_literal_cstr(name), ProcedureRelationId,
			   ExtensionRelationId, get_extension_oid("scd2", false)) != NIL;
}

/*
 * Replacing a trigger needs only the TRIGGER privilege, and on a partitioned
 * table it replaces the partitions' triggers of that name too.
 */
void
scd2_begin_create_trigger(const CreateTrigStmt *stmt)
{
	Oid relid;
	ListCell *cell;

	if (!stmt->replace)
		return;
	relid = RangeVarGetRelid(stmt->relation, ShareRowExclusiveLock, false);
	foreach(cell, scd2_partition_tree(relid))
	{
		Oid member = lfirst_oid(cell);

		if (OidIsValid(get_trigger_oid(member, stmt->trigname, true)) &&
			is_ours(member, stmt->trigname))
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("cannot replace trigger \"%s\" on table \"%s\"",
						   stmt->trigname, get_rel_name(member)),
					errdetail("scd2 needs it to keep the table's history."),
					errhint("Give your trigger another name."));
	}
}

/* Restores hide notices, which leaves this one for people. */
static void
notice_not_recording(Oid relid, const Scd2Link *link)
{
	ereport(NOTICE,
			errmsg("the history of table \"%s\" is no longer fully recorded",
				   get_rel_name(relid)),
			errhint("SELECT scd2_repair(%s) puts its triggers back.",
					quote_literal_cstr(scd2_qualified_name(link->live))));
}

/*
 * Say so if one of scd2's triggers is being dropped.  Any other takes no more
 * locks than on a plain table: pg_repack drops its own with the table locked
 * already, and could deadlock with a reader by going on to lock the views.
 */
void
scd2_begin_drop_trigger(const DropStmt *stmt)
{
	RangeVar *target = scd2_table_of_dropped(stmt);
	Oid relid = RangeVarGetRelid(target, NoLock, true);
	Scd2Link link;

	if (!OidIsValid(relid) ||
		!(scd2_link_of_table(scd2_root_of(relid), &link) ||
		  scd2_link_of_archive(relid, &link)) ||
		!is_ours(relid, strVal(llast(linitial(stmt->objects)))))
		return;
	relid = scd2_lock_target(target, AccessExclusiveLock, SCD2_LOCK_ARCHIVE);
	notice_not_recording(relid == link.archive ? link.live : relid, &link);
}

/* The mode of one of scd2's triggers; a zero byte if it is missing. */
static char
mode_of(Oid relid, Scd2TriggerKind kind)
{
	char mode = '\0';

	(void) scd2_trigger_name(relid, kind, &mode);
	return mode;
}

/*
 * The stamp trigger is the switch for recording.  If the command was aimed at
 * the record trigger, pass it on.  And keep on_replica through a plain ENABLE.
 */
static void
switch_stamp(Oid relid, const Scd2Settings *settings, bool enabling)
{
	char record = mode_of(relid, SCD2_RECORD_TRIGGER);

	if (!enabling && record == TRIGGER_DISABLED)
		scd2_set_trigger_mode(relid, SCD2_STAMP_TRIGGER, TRIGGER_DISABLED);
	else if (enabling &&
			 (record == TRIGGER_FIRES_ON_ORIGIN ||
			  mode_of(relid, SCD2_STAMP_TRIGGER) == TRIGGER_FIRES_ON_ORIGIN))
		scd2_set_trigger_mode(relid, SCD2_STAMP_TRIGGER,
							  settings->on_replica ? TRIGGER_FIRES_ALWAYS :
													 TRIGGER_FIRES_ON_ORIGIN);
}

/*
 * Turn the disabling of an archive's guard into a setting, so that the trigger
 * can go on watching; any ENABLE undoes that.  Under "protect" only an empty
 * archive is opened, for a restore of data to fill.
 */
static void
switch_guard(const Scd2Link *link, bool protect, bool enabling)
{
	char guard = mode_of(link->archive, SCD2_GUARD_TRIGGER);

	if (guard != TRIGGER_DISABLED && guard != TRIGGER_FIRES_ON_REPLICA)
	{
		if (enabling)
			scd2_set_unguarded(link, false);
		return;
	}

	scd2_set_trigger_mode(link->archive, SCD2_GUARD_TRIGGER,
						  TRIGGER_FIRES_ALWAYS);
	if (!protect || scd2_heap_is_empty(link->archive))
		scd2_set_unguarded(link, true);
	else
		ereport(NOTICE,
				errmsg("the triggers that guard \"%s\" stay enabled",
					   get_rel_name(link->archive)),
				errdetail("The history of table \"%s\" is protected.",
						  get_rel_name(link->live)));
}

void
scd2_finish_switching(const Scd2Change *change)
{
	const Scd2Link *link = &change->link;
	Scd2Settings settings = scd2_read_settings(link);
	Oid relid = change->switched_on;
	ListCell *cell;

	if (relid != link->archive)
	{
		foreach(cell, scd2_partition_tree(relid))
			switch_stamp(lfirst_oid(cell), &settings, !change->disables);
		if (change->disables &&
			mode_of(relid, SCD2_STAMP_TRIGGER) == TRIGGER_DISABLED)
			notice_not_recording(relid, link);
	}
	else
		switch_guard(link, settings.protect, !change->disables);
	scd2_keep_watching(relid);
}

/* Does a link lead to an archive that no other table has? */
static bool
is_free_archive(const Scd2Link *link)
{
	Scd2Link first;

	return link->archive != link->live &&
		   get_rel_relkind(link->archive) == RELKIND_RELATION &&
		   OidIsValid(get_relation_constraint_oid(link->archive,
												  SCD2_CLOSED_CONSTRAINT,
												  true)) &&
		   scd2_link_of_archive(link->archive, &first) &&
		   first.trigger == link->trigger;
}

/*
 * Refuse a link that a user made, unless it is such as a restore makes: by the
 * owner of both tables, to a free archive.  The server asks only for the
 * TRIGGER privilege.
 */
static void
check_new_link(const Scd2Link *link)
{
	scd2_require_owner(link->live);
	scd2_require_owner(link->archive);
	(void) scd2_read_settings(link);
	if (!is_free_archive(link))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" cannot be the archive of table \"%s\"",
					   get_rel_name(link->archive), get_rel_name(link->live)),
				errhint("Use scd2_enable() to put a table in history mode."));
}

/*
 * Refuse a second record trigger that leads to another role's table.  It would
 * become the link once the first was dropped.
 */
static void
check_would_be_link(Oid relid, const char *name)
{
	List *archives = scd2_catalog(
		"SELECT tgconstrrelid FROM pg_trigger WHERE tgrelid = %u AND tgname = %s"
		" AND tgfoid = %u AND tgconstrrelid <> 0",
		relid, quote_literal_cstr(name),
		scd2_trigger_function(SCD2_RECORD_TRIGGER));

	if (archives != NIL)
		scd2_require_owner(atooid(linitial(archives)));
}

void
scd2_finish_trigger(const RangeVar *target, const char *name)
{
	Oid relid = RangeVarGetRelid(target, NoLock, true);
	Scd2Link link;

	if (!OidIsValid(relid))
		return;
	if (scd2_link_of_table(relid, &link))
		check_would_be_link(relid, name);
	if (!scd2_link_of_table(scd2_root_of(relid), &link))
		return;
	if (get_trigger_oid(relid, name, true) == link.trigger)
		check_new_link(&link);

	/* That locks the whole tree, which a command on a partition has not. */
	if (scd2_stamp_is_overtaken(relid))
		scd2_keep_stamp_last(link.live);
}

/* A dump of release 1.0.0 leaves its triggers firing only at the origin. */
void
scd2_finish_create_trigger(const CreateTrigStmt *stmt)
{
	Oid relid = RangeVarGetRelid(stmt->relation, NoLock, true);
	const char *function = strVal(llast(stmt->funcname));

	scd2_finish_trigger(stmt->relation, stmt->trigname);
	if (strcmp(function, scd2_trigger_function_name(SCD2_RECORD_TRIGGER)) ==
			0 ||
		strcmp(function, scd2_trigger_function_name(SCD2_TRUNCATE_TRIGGER)) ==
			0 ||
		strcmp(function, scd2_trigger_function_name(SCD2_GUARD_TRIGGER)) == 0)
		scd2_keep_watching(relid);
}
