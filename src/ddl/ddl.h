/*
 * ddl.h
 *		The steps from which enabling, disabling and repair are made.
 *
 * Unless it says otherwise, each expects AccessExclusiveLock on the table and
 * its archive, a caller whose ownership has been checked, and does nothing
 * where there is nothing to do.
 */
#ifndef SCD2_DDL_H
#define SCD2_DDL_H

#include "catalog/pg_class.h"
#include "ddl/command.h"
#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "table/table.h"

/* Also what tells a detached archive from a table that merely has its name. */
#define SCD2_CLOSED_CONSTRAINT "scd2_closed"

/* Where the rows of a table begin when it is enabled. */
typedef struct Scd2Start
{
	TimestampTz time;
	char *column; /* or NULL; "time" then stands in for NULLs */
} Scd2Start;

/* eligible.c */
extern void scd2_check_eligible(Oid relid);
extern void scd2_check_heap(Oid relid);
extern void scd2_check_key(Oid relid, const List *key);
extern void scd2_check_settings(Oid relid, const Scd2Settings *settings,
								const List *key);
extern void scd2_check_name_free(Oid schema, const char *name);
extern void scd2_require_nullable(Oid relid, const char *column,
								  const char *hint);
extern void scd2_check_omitted(Oid domain);

/* system_columns.c */
extern void scd2_add_sys_columns(Oid relid, const Scd2Settings *had,
								 const Scd2Settings *settings, Scd2Start start);
extern void scd2_add_missing_sys_columns(Oid relid,
										 const Scd2Settings *settings);
extern void scd2_drop_sys_columns(Oid relid, const Scd2Settings *had,
								  const Scd2Settings *settings,
								  DropBehavior behavior);
extern void scd2_rename_sys_columns(Oid relid, const Scd2Settings *had,
									const char *prefix);
extern void scd2_infer_optional_columns(Oid relid, Scd2Settings *settings);
extern bool scd2_infer_settings(Oid archive, Scd2Settings *settings,
								List **key);

/* archive.c */
extern Oid scd2_create_archive(Oid live, const Scd2Settings *settings,
							   const List *key);
extern Oid scd2_detached_archive(Oid live);
extern void scd2_add_archive_key(Oid archive, const Scd2Settings *settings,
								 const List *key);
extern void scd2_require_same_owner(const Scd2Link *link);
extern void scd2_note_horizon(Oid archive, TimestampTz horizon);
extern TimestampTz scd2_noted_horizon(Oid archive);
extern void scd2_detach_archive(const Scd2Link *link);
extern void scd2_attach_archive(const Scd2Link *link);
extern void scd2_drop_archive(Oid archive, DropBehavior behavior);

/* mirror.c */
extern void scd2_mirror_columns(const Scd2Link *link);
extern char *scd2_retired_name(const Scd2Link *link, const char *column);
extern char *scd2_retire_column(const Scd2Link *link, const char *column);
extern char *scd2_base_type_sql(Oid type, int32 typmod);
extern void scd2_rename_column(Oid relid, const char *from, const char *to);

/* retype.c */
typedef struct Scd2Retype
{
	char *column;
	Node *using; /* as the user wrote it, or NULL */
	bool is_key;
	bool may_merge_keys; /* set by scd2_retype_columns() */
} Scd2Retype;

extern void scd2_retype_columns(const Scd2Link *link, const List *retypes);
extern void scd2_check_merged_keys(const Scd2Table *table, const List *retypes);
extern bool scd2_can_cast(Oid from, Oid to);

/* constraints.c */
extern void scd2_mirror_constraints(const Scd2Link *link,
									const Scd2Settings *settings);
extern void scd2_set_not_null_inherit(Oid live, const char *column,
									  bool inherit);
extern void scd2_restore_constraints(Oid live);

/* fittings.c */
extern Scd2Link scd2_create_link(Oid live, Oid archive,
								 const Scd2Settings *settings);
extern void scd2_create_fittings(const Scd2Link *link,
								 const Scd2Settings *settings);
extern void scd2_enrol_heap(Oid heap, const Scd2Settings *settings);
extern void scd2_unenrol_partition(Oid relid);
extern void scd2_drop_fittings(const Scd2Link *link);
extern void scd2_notice_disabled_triggers(Oid relid);
extern void scd2_notice_dropped_trigger(Oid relid, const char *name);
extern void scd2_keep_replica_triggers(Oid relid, const Scd2Link *link);
extern bool scd2_stamp_is_overtaken(Oid relid);
extern void scd2_keep_stamp_last(Oid live);

/* grants.c; these need no lock */
extern void scd2_lock_grants(const Scd2Link *link);
extern void scd2_lock_view_grants(Oid view);
extern void scd2_mirror_grants(const Scd2Link *link);
extern bool scd2_grants_in_step(const Scd2Link *link);

/* policies.c */
extern void scd2_mirror_policies(const Scd2Link *link);
extern void scd2_drop_policies(const Scd2Link *link);
extern bool scd2_policies_in_step(const Scd2Link *link); /* needs any lock */

/* advice.c */
extern void scd2_warn_of_touch_columns(const Scd2Table *table);
extern void scd2_warn_of_no_identity(const Scd2Table *table);
extern void scd2_warn_of_other_history(Oid relid);

/* tree.c */
extern void scd2_close_tree(Oid relid, bool deleted);

/* relocate.c */
extern void scd2_relocate(const Scd2Link *link, const List *objects,
						  const char *old_name);

/* repair.c */
extern void scd2_lock_owned(Oid relid);
extern void scd2_lock_both(const Scd2Link *link);
extern void scd2_follow_table(const Scd2Link *link);
extern Scd2Table *scd2_complete_table(const Scd2Link *link);

/* reconfigure.c */
extern List *scd2_reconfigure(const Scd2Table *old, Scd2Settings *settings,
							  bool drop_history);
extern void scd2_require_drop_history(const char *table, bool drop_history,
									  const char *detail);
extern void scd2_fill_deleted_column(const Scd2Table *table);
extern void scd2_drop_superseded(const Scd2Table *table, bool drop_history);

/* disable.c */
extern void scd2_refuse_if_protected(const Scd2Link *link);
extern void scd2_disable_table(Oid relid, bool drop_history,
							   DropBehavior behavior);

#endif /* SCD2_DDL_H */
