/*
 * triggers.c
 *		Commands on triggers, as far as they touch those of scd2.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
#include "ddl/triggers.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/lock.h"
#include "schema/triggers.h"
#include "table/recognize.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

void
scd2_begin_drop_trigger(const DropStmt *stmt)
{
	Oid relid = RangeVarGetRelid(scd2_table_of_dropped(stmt), NoLock, true);
	Scd2Link link;

	if (OidIsValid(relid) && scd2_link_of_table(scd2_root_of(relid), &link))
		scd2_notice_dropped_trigger(
			scd2_lock_target(scd2_table_of_dropped(stmt), AccessExclusiveLock,
							 SCD2_LOCK_ARCHIVE),
			strVal(llast(linitial(stmt->objects))));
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
