/*
 * archive.c
 *		Creating, attaching and dropping the archive.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "commands/comment.h"
#include "schema/archive.h"
#include "schema/command.h"
#include "schema/generated.h"
#include "schema/lock.h"
#include "storage/lmgr.h"
#include "table/destination.h"
#include "table/key_collation.h"
#include "table/recognize.h"
#include "util/names.h"
#include "util/sql.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "write/write.h"

#define HORIZON_NOTE "pruned up to "

/* Add the primary key that stores the table's key: its columns, then start. */
void
scd2_add_archive_key(Oid archive, const Scd2Settings *settings, const List *key)
{
	scd2_create_beside(archive, "ALTER TABLE %s ADD PRIMARY KEY (%s, %s)",
					   scd2_qualified_name(archive), scd2_quoted_names(key),
					   scd2_quoted_sys_name(settings, SCD2_START));
}

/*
 * The loose collations of a table's unique index, or of its source's; or NIL.
 */
static List *
wanted_collations(const Scd2Table *table)
{
	Oid relid = scd2_is_destination(table) ? scd2_source_of(table->link.live) :
											 table->link.live;
	Relation rel;
	List *collations;

	if (!OidIsValid(relid))
		return NIL;
	rel = table_open(relid, AccessShareLock);
	collations = scd2_loose_collations(rel, scd2_key_columns(table));
	table_close(rel, NoLock);
	return collations;
}

/* The index with these collations, of the archive or else of the table. */
static Oid
collated_index(const Scd2Table *table, bool of_archive, const List *collations)
{
	Relation rel = table_open(of_archive ? table->link.archive :
										   table->link.live,
							  AccessShareLock);
	Oid index = scd2_find_collated_index(
		rel, scd2_key_columns(table),
		of_archive ? scd2_sys_name(&table->settings, SCD2_START) : NULL,
		collations);

	table_close(rel, NoLock);
	return index;
}

/*
 * Add the indexes that key_collation.h describes, if the table calls for them
 * and lacks them.  They are left out if two keys that the collations would make
 * one have existed at the same time.  The caller has locked writers out, and
 * must open the table again.
 */
void
scd2_follow_key_collation(const Scd2Table *table)
{
	const Scd2Link *link = &table->link;
	List *key = scd2_key_columns(table);
	List *collations = wanted_collations(table);
	const char *start = scd2_sys_sql(table, SCD2_START);
	List *columns = NIL;
	bool followed = true;
	char *list;

	for (int i = 0; i < list_length(collations); i++)
	{
		followed &= table->keys[i].collation == list_nth_oid(collations, i);
		columns =
			lappend(columns,
					psprintf("%s%s", quote_identifier(list_nth(key, i)),
							 scd2_collate_clause(list_nth_oid(collations, i))));
	}
	if (followed)
		return;

	list = scd2_concat(columns, ", ");
	if (scd2_query(table->owner,
				   "SELECT 1 FROM (SELECT %s > lead(%s) OVER (PARTITION BY %s"
				   " ORDER BY %s) AS overlapping FROM (%s) v) w"
				   " WHERE overlapping LIMIT 1",
				   scd2_sys_sql(table, SCD2_END), start, list, start,
				   scd2_history_sql(table)) != NIL)
		return;

	/* A pair is rebuilt when its destination changes, but not its archive. */
	CacheInvalidateRelcacheByRelid(link->live);
	if (!OidIsValid(collated_index(table, true, collations)))
		scd2_create_beside(link->archive, "CREATE INDEX ON %s (%s, %s)",
						   scd2_qualified_name(link->archive), list, start);
	if (scd2_is_destination(table) &&
		!OidIsValid(collated_index(table, false, collations)))
		scd2_create_beside(link->live, "CREATE INDEX ON %s (%s)",
						   scd2_qualified_name(link->live), list);
}

/*
 * Drop those indexes of a destination that its source no longer calls for.
 * They would keep the collation from being dropped, or the key from a new type.
 */
void
scd2_drop_stale_collations(const Scd2Table *table, Oid source)
{
	List *key = scd2_key_columns(table);
	Relation live = table_open(table->link.live, AccessShareLock);
	List *copied = scd2_copied_collations(live, key);
	ListCell *cell;

	table_close(live, NoLock);
	foreach(cell, copied)
	{
		if (OidIsValid(scd2_find_unique_under(source, key, lfirst(cell))))
			continue;
		scd2_lock_history(table->link.live, SCD2_LOCK_HEAPS);
		for (int of_archive = 0; of_archive <= 1; of_archive++)
		{
			Oid index = collated_index(table, of_archive, lfirst(cell));

			if (OidIsValid(index))
				scd2_ddl_on(table->link.live, "DROP INDEX %s",
							scd2_qualified_name(index));
		}
	}
}

/* Create an empty archive with the table's columns, and return it. */
Oid
scd2_create_archive(Oid live, const Scd2Settings *settings, const List *key)
{
	Oid schema = get_rel_namespace(live);
	char *name = scd2_generated_name(live, SCD2_ARCHIVE_SUFFIX);
	char *qualified = scd2_generated_sql(live, SCD2_ARCHIVE_SUFFIX);
	Oid archive;

	scd2_check_name_free(schema, name);
	scd2_create_beside(
		live,
		"CREATE TABLE %s (LIKE %s INCLUDING GENERATED INCLUDING STORAGE"
		" INCLUDING COMPRESSION, CONSTRAINT " SCD2_CLOSED_CONSTRAINT
		" CHECK (NOT %s)) USING heap",
		qualified, scd2_qualified_name(live),
		scd2_quoted_sys_name(settings, SCD2_ACTIVE));
	scd2_hand_over(live, psprintf("TABLE %s", qualified), NULL);

	archive = get_relname_relid(name, schema);
	scd2_add_archive_key(archive, settings, key);
	return archive;
}

/* Lock and return the archive that scd2_disable() left; or InvalidOid. */
Oid
scd2_detached_archive(Oid live)
{
	Oid archive =
		get_relname_relid(scd2_generated_name(live, SCD2_ARCHIVE_SUFFIX),
						  get_rel_namespace(live));
	Scd2Link link;

	if (!OidIsValid(archive) || get_rel_relkind(archive) != RELKIND_RELATION ||
		scd2_relation_owner(archive) != scd2_relation_owner(live))
		return InvalidOid;

	LockRelationOid(archive, AccessExclusiveLock);
	if (scd2_link_of_archive(archive, &link) ||
		!OidIsValid(
			get_relation_constraint_oid(archive, SCD2_CLOSED_CONSTRAINT, true)))
		return InvalidOid;
	return archive;
}

/*
 * Keep the horizon in a comment on an archive that is losing its settings.
 *
 * Without it, what a prune had left would be taken for the whole past once the
 * history is resumed.
 */
void
scd2_note_horizon(Oid archive, TimestampTz horizon)
{
	Oid constraint = get_relation_constraint_oid(archive,
												 SCD2_CLOSED_CONSTRAINT, true);

	if (OidIsValid(constraint) && !TIMESTAMP_IS_NOBEGIN(horizon))
		CreateComments(constraint, ConstraintRelationId, 0,
					   psprintf(HORIZON_NOTE "%s", scd2_time_text(horizon)));
}

/* Return what scd2_note_horizon() kept, or -infinity. */
TimestampTz
scd2_noted_horizon(Oid archive)
{
	Oid constraint = get_relation_constraint_oid(archive,
												 SCD2_CLOSED_CONSTRAINT, true);
	char *note = GetComment(constraint, ConstraintRelationId, 0);

	if (note == NULL || strncmp(note, HORIZON_NOTE, strlen(HORIZON_NOTE)) != 0)
		return DT_NOBEGIN;
	return DatumGetTimestampTz(
		DirectFunctionCall3(timestamptz_in,
							CStringGetDatum(note + strlen(HORIZON_NOTE)),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

/*
 * If the archive has another owner than its table, require the user to own it
 * too, since it is about to be altered.
 */
void
scd2_require_same_owner(const Scd2Link *link)
{
	if (scd2_relation_owner(link->live) != scd2_relation_owner(link->archive))
		scd2_require_owner(link->archive);
}

/* Make the archive no child of the table, so that commands do not recurse. */
void
scd2_detach_archive(const Scd2Link *link)
{
	if (list_member_oid(find_inheritance_children(link->live, NoLock),
						link->archive))
		scd2_alter(link->archive, "NO INHERIT %s",
				   scd2_qualified_name(link->live));
}

/* Make it a child, as the inline layout has it. */
void
scd2_attach_archive(const Scd2Link *link)
{
	scd2_alter(link->archive, "INHERIT %s", scd2_qualified_name(link->live));
}

void
scd2_drop_archive(Oid archive, DropBehavior behavior)
{
	scd2_ddl_on(archive, "DROP TABLE %s%s", scd2_qualified_name(archive),
				behavior == DROP_CASCADE ? " CASCADE" : "");
}

/*
 * Close the versions of all rows of a table or partition, which is leaving.
 * This runs as the owner, whose functions an index of the archive may call.
 */
void
scd2_close_tree(Oid relid, bool deleted)
{
	List *heaps = scd2_live_heaps(relid, AccessExclusiveLock);
	Scd2SavedRole saved;
	ListCell *cell;

	scd2_enter_role(scd2_relation_owner(scd2_root_of(relid)), &saved);
	foreach(cell, heaps)
		scd2_close_all(lfirst_oid(cell), deleted);
	scd2_leave_role(&saved);
}
