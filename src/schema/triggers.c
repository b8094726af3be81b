/*
 * triggers.c
 *		Creating and dropping the triggers, and the archive's BRIN index.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "schema/command.h"
#include "schema/triggers.h"
#include "table/recognize.h"
#include "util/names.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "write/unrecorded.h"

/*
 * Triggers fire in order of name.  The stamp must see a row after users'
 * triggers have, and their AFTER triggers should find the archive up to date.
 */
static const struct
{
	const char *name;
	const char *events;
	const char *level;
} definitions[SCD2_NUM_TRIGGER_KINDS] = {
	[SCD2_STAMP_TRIGGER] = {"~scd2_stamp", "BEFORE INSERT OR UPDATE", "ROW"},
	[SCD2_RECORD_TRIGGER] = {"_scd2_record", "AFTER INSERT OR UPDATE OR DELETE",
							 "ROW"},
	[SCD2_TRUNCATE_TRIGGER] = {"~scd2_truncate", "BEFORE TRUNCATE",
							   "STATEMENT"},
	[SCD2_GUARD_TRIGGER] = {"scd2_guard", "BEFORE INSERT OR UPDATE OR DELETE",
							"ROW"},
	[SCD2_GUARD_TRUNCATE_TRIGGER] = {"scd2_guard_truncate", "BEFORE TRUNCATE",
									 "STATEMENT"},
};

char *
scd2_trigger_name(Oid relid, Scd2TriggerKind kind, char *mode)
{
	Relation rel = table_open(relid, AccessShareLock);
	Trigger *trigger = scd2_find_trigger(rel, kind);
	char *name = trigger != NULL ? pstrdup(trigger->tgname) : NULL;

	if (trigger != NULL && mode != NULL)
		*mode = trigger->tgenabled;
	table_close(rel, NoLock);
	return name;
}

static char *
trigger_function(Scd2TriggerKind kind)
{
	return scd2_extension_object(scd2_trigger_function_name(kind));
}

List *
scd2_partition_tree(Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);
	return find_all_inheritors(relid, AccessShareLock, NULL);
}

void
scd2_set_trigger_mode(Oid relid, Scd2TriggerKind kind, char mode)
{
	char current;
	const char *name = scd2_trigger_name(relid, kind, &current);

	if (name != NULL && current != mode)
		scd2_ddl_on(relid, "ALTER TABLE ONLY %s %s TRIGGER %s",
					scd2_qualified_name(relid),
					mode == TRIGGER_DISABLED	 ? "DISABLE" :
					mode == TRIGGER_FIRES_ALWAYS ? "ENABLE ALWAYS" :
												   "ENABLE",
					quote_identifier(name));
}

/* Create a trigger if it is missing, and enable it on its partitions too. */
static void
ensure_trigger(Oid relid, Scd2TriggerKind kind, bool always)
{
	char mode = TRIGGER_FIRES_ON_ORIGIN;
	const char *name = scd2_trigger_name(relid, kind, &mode);

	if (name == NULL)
	{
		name = definitions[kind].name;
		scd2_create_beside(
			relid,
			"CREATE TRIGGER %s %s ON %s FOR EACH %s EXECUTE FUNCTION %s()",
			quote_identifier(name), definitions[kind].events,
			scd2_qualified_name(relid), definitions[kind].level,
			trigger_function(kind));
	}
	if (mode != (always ? TRIGGER_FIRES_ALWAYS : TRIGGER_FIRES_ON_ORIGIN))
		scd2_alter(relid, "ENABLE %sTRIGGER %s", always ? "ALWAYS " : "",
				   quote_identifier(name));
}

static void
drop_trigger(Oid relid, Scd2TriggerKind kind)
{
	char *name = scd2_trigger_name(relid, kind, NULL);

	if (name != NULL)
		scd2_ddl_on(relid, "DROP TRIGGER %s ON %s", quote_identifier(name),
					scd2_qualified_name(relid));
}

/* Return the archive's BRIN index, or InvalidOid. */
static Oid
end_index(Oid archive)
{
	Relation rel = table_open(archive, AccessShareLock);
	Oid index = scd2_find_end_index(rel);

	table_close(rel, NoLock);
	return index;
}

/*
 * Create the archive's BRIN index.
 *
 * Versions are appended in order of their ends, so that column spares a recent
 * instant the old pages.  Starts are in much the same order where keys change
 * at a like pace, and spare an old instant the recent ones.
 */
static void
create_end_index(Oid archive, const Scd2Settings *settings)
{
	char *name = ChooseRelationName(get_rel_name(archive),
									scd2_sys_name(settings, SCD2_END), "idx",
									get_rel_namespace(archive), false);

	/*
	 * REINDEX CONCURRENTLY drops a predicate that folds to true.  The second
	 * part does not fold, and follows from any comparison of either column.
	 */
	scd2_create_beside(archive,
					   "CREATE INDEX %s ON %s USING brin (%s, %s)"
					   " WITH (autosummarize = on, pages_per_range = 32)"
					   " WHERE %s() AND (%s IS NOT NULL OR %s IS NOT NULL)",
					   quote_identifier(name), scd2_qualified_name(archive),
					   scd2_quoted_sys_name(settings, SCD2_END),
					   scd2_quoted_sys_name(settings, SCD2_START),
					   scd2_extension_object("scd2_loaded"),
					   scd2_quoted_sys_name(settings, SCD2_END),
					   scd2_quoted_sys_name(settings, SCD2_START));
}

/*
 * Create the trigger that ties a table to its archive and holds the settings.
 */
Scd2Link
scd2_create_link(Oid live, Oid archive, const Scd2Settings *settings)
{
	Scd2Link link;

	scd2_create_beside(live,
					   "CREATE CONSTRAINT TRIGGER %s %s ON %s FROM %s"
					   " FOR EACH ROW EXECUTE FUNCTION %s()",
					   definitions[SCD2_RECORD_TRIGGER].name,
					   definitions[SCD2_RECORD_TRIGGER].events,
					   scd2_qualified_name(live), scd2_qualified_name(archive),
					   trigger_function(SCD2_RECORD_TRIGGER));
	if (!scd2_link_of_table(live, &link))
		elog(ERROR, "could not find the trigger just created");
	scd2_write_settings(&link, settings);
	return link;
}

/*
 * Give a leaf its triggers.  Row triggers are cloned to partitions, but
 * statement triggers are not.
 */
void
scd2_create_heap_triggers(Oid heap, const Scd2Settings *settings)
{
	ensure_trigger(heap, SCD2_STAMP_TRIGGER, settings->on_replica);
	ensure_trigger(heap, SCD2_RECORD_TRIGGER, true);
	ensure_trigger(heap, SCD2_TRUNCATE_TRIGGER, true);
}

static void
drop_truncate_triggers(Oid relid)
{
	List *heaps = scd2_live_heaps(relid, AccessExclusiveLock);
	ListCell *cell;

	foreach(cell, heaps)
		drop_trigger(lfirst_oid(cell), SCD2_TRUNCATE_TRIGGER);
}

/*
 * Drop the triggers that a detached partition still has.
 *
 * DETACH drops cloned triggers, except those with a FROM clause, which it takes
 * to be a foreign key's.  No command can drop one of those.
 */
void
scd2_drop_partition_triggers(Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	Trigger *clone = scd2_find_trigger(rel, SCD2_RECORD_TRIGGER);
	ObjectAddress trigger;

	ObjectAddressSet(trigger, TriggerRelationId,
					 clone ? clone->tgoid : InvalidOid);
	table_close(rel, NoLock);

	if (OidIsValid(trigger.objectId))
	{
		deleteDependencyRecordsFor(TriggerRelationId, trigger.objectId, false);
		CommandCounterIncrement();
		performDeletion(&trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
		CommandCounterIncrement();
	}
	drop_truncate_triggers(relid);
}

static void
create_tree_triggers(Oid relid, const Scd2Settings *settings)
{
	List *heaps = scd2_live_heaps(relid, ShareRowExclusiveLock);
	ListCell *cell;

	ensure_trigger(relid, SCD2_STAMP_TRIGGER, settings->on_replica);
	ensure_trigger(relid, SCD2_RECORD_TRIGGER, true);
	foreach(cell, heaps)
		scd2_create_heap_triggers(lfirst_oid(cell), settings);
}

/* Would a change to this heap be recorded, or else noticed? */
static bool
is_watched(Oid heap)
{
	char record;
	char truncate;

	return scd2_trigger_name(heap, SCD2_RECORD_TRIGGER, &record) != NULL &&
		   scd2_trigger_name(heap, SCD2_TRUNCATE_TRIGGER, &truncate) != NULL &&
		   record != TRIGGER_DISABLED && truncate != TRIGGER_DISABLED;
}

/*
 * Before triggers are put back, note that changes may have gone unseen.  An
 * archive with neither its row guard nor its BRIN index is only now being put
 * to use.
 */
static void
note_if_unwatched(const Scd2Link *link)
{
	Oid archive = link->archive;
	bool watched = scd2_trigger_name(archive, SCD2_GUARD_TRIGGER, NULL) != NULL;
	ListCell *cell;

	if (!watched && !OidIsValid(end_index(archive)))
		return;
	watched &= scd2_trigger_name(archive, SCD2_GUARD_TRUNCATE_TRIGGER, NULL) !=
			   NULL;
	foreach(cell, scd2_live_heaps(link->live, ShareRowExclusiveLock))
		watched &= is_watched(lfirst_oid(cell));
	if (!watched)
		scd2_note_unrecorded(link, DT_NOBEGIN, GetCurrentTimestamp());
}

/* Create and enable the triggers of both heaps, and the BRIN index. */
void
scd2_create_triggers(const Scd2Link *link, const Scd2Settings *settings)
{
	note_if_unwatched(link);
	create_tree_triggers(link->live, settings);
	scd2_keep_stamp_last(link->live);

	ensure_trigger(link->archive, SCD2_GUARD_TRIGGER, true);
	ensure_trigger(link->archive, SCD2_GUARD_TRUNCATE_TRIGGER, true);
	scd2_set_unguarded(link, false);

	if (!OidIsValid(end_index(link->archive)))
		create_end_index(link->archive, settings);
}

/* Drop those, leaving nothing on either heap that depends on the extension. */
void
scd2_drop_triggers(const Scd2Link *link)
{
	Oid index = end_index(link->archive);

	drop_truncate_triggers(link->live);
	drop_trigger(link->live, SCD2_STAMP_TRIGGER);
	drop_trigger(link->live, SCD2_RECORD_TRIGGER);
	drop_trigger(link->archive, SCD2_GUARD_TRIGGER);
	drop_trigger(link->archive, SCD2_GUARD_TRUNCATE_TRIGGER);
	if (OidIsValid(index))
		scd2_ddl_on(link->archive, "DROP INDEX %s", scd2_qualified_name(index));
}

/*
 * The record and truncate triggers must see even the changes that they do not
 * record; see write/unrecorded.c.  Missing ones stay missing, as a restore
 * creates them one by one.  So must an archive's row guard, unless it is off.
 */
void
scd2_keep_watching(Oid relid)
{
	static const Scd2TriggerKind kinds[] = {SCD2_RECORD_TRIGGER,
											SCD2_TRUNCATE_TRIGGER,
											SCD2_GUARD_TRUNCATE_TRIGGER};
	ListCell *cell;
	char guard;

	if (scd2_trigger_name(relid, SCD2_GUARD_TRIGGER, &guard) != NULL &&
		guard == TRIGGER_FIRES_ON_ORIGIN)
		scd2_set_trigger_mode(relid, SCD2_GUARD_TRIGGER, TRIGGER_FIRES_ALWAYS);
	foreach(cell, scd2_partition_tree(relid))
	{
		for (size_t i = 0; i < lengthof(kinds); i++)
			scd2_set_trigger_mode(lfirst_oid(cell), kinds[i],
								  TRIGGER_FIRES_ALWAYS);
	}
}

/*
 * Does a BEFORE row trigger fire after the stamp trigger?  The relcache keeps
 * triggers in the order in which they fire.
 */
bool
scd2_stamp_is_overtaken(Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	Trigger *stamp = scd2_find_trigger(rel, SCD2_STAMP_TRIGGER);
	bool overtaken = false;

	for (int i = 0; stamp != NULL && i < rel->trigdesc->numtriggers; i++)
	{
		Trigger *other = &rel->trigdesc->triggers[i];

		overtaken |= other > stamp && TRIGGER_FOR_ROW(other->tgtype) &&
					 TRIGGER_FOR_BEFORE(other->tgtype);
	}
	table_close(rel, NoLock);
	return overtaken;
}

/*
 * Rename the stamp trigger if need be, so that it fires last.  Its tilde sorts
 * after every ASCII letter, but not after other alphabets'.
 */
void
scd2_keep_stamp_last(Oid live)
{
	const char *suffix = definitions[SCD2_STAMP_TRIGGER].name;
	char *name = scd2_trigger_name(live, SCD2_STAMP_TRIGGER, NULL);
	List *later;
	char *last;

	if (name == NULL)
		return;

	later = scd2_catalog(
		"SELECT max(tgname) FROM pg_trigger WHERE tgrelid = ANY (ARRAY"
		" (SELECT %u::oid UNION SELECT relid FROM pg_partition_tree(%u)))"
		" AND tgtype & %d = %d AND tgname > %s",
		live, live, TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE,
		TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE, quote_literal_cstr(name));
	if (later == NIL)
		return;

	last = linitial(later);
	if (strlen(last) == NAMEDATALEN - 1)
		ereport(
			ERROR, errcode(ERRCODE_NAME_TOO_LONG),
			errmsg("trigger \"%s\" on table \"%s\" would fire after scd2's own",
				   last, get_rel_name(live)),
			errhint("Give it a shorter name."));
	scd2_ddl_on(live, "ALTER TRIGGER %s ON %s RENAME TO %s",
				quote_identifier(name), scd2_qualified_name(live),
				quote_identifier(
					pnstrdup(psprintf("%s%s", last, suffix), NAMEDATALEN - 1)));
}
