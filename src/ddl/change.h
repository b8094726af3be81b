/*
 * change.h
 *		A user's command on one history-mode table, from its start to its end.
 *
 * The begin functions run at ddl_command_start.  Each checks ownership, locks,
 * refuses what cannot be followed, clears the command's way, and returns a
 * list of Scd2Change for scd2_finish_changes() at ddl_command_end.
 */
#ifndef SCD2_DDL_CHANGE_H
#define SCD2_DDL_CHANGE_H

#include "nodes/parsenodes.h"
#include "table/table.h"

typedef struct Scd2Change
{
	Scd2Link link;
	bool was_sound;

	bool reshapes; /* the archive is detached */
	List *dropped; /* column names */
	List *retypes; /* of Scd2Retype */
	char *renamed_from;
	char *renamed_to;
	bool regenerates;

	bool relocates;
	List *objects; /* the generated ones */
	char *old_name;

	List *attached; /* heaps */
	Oid detached;	/* a partition */
	Oid triggers_disabled_on;
	Oid triggers_enabled_on;

	bool changes_policies;
	bool changes_grants;
} Scd2Change;

/* change.c */
extern Scd2Change *scd2_new_change(const Scd2Link *link);
extern void scd2_begin_reshape(Scd2Change *change);
extern void scd2_begin_policies(Scd2Change *change);
extern void scd2_expect_rewrite(const Scd2Change *change);
extern void scd2_begin_relocate(Scd2Change *change);
extern void scd2_release_columns(Scd2Change *change, DropBehavior behavior);
extern void scd2_require_own_column(const Scd2Change *change,
									const char *column, const char *verb);
extern void scd2_begin_drop_column(Scd2Change *change, const char *column,
								   DropBehavior behavior);
extern void scd2_finish_changes(const List *changes);

/* alter.c */
extern Oid scd2_lock_target(const RangeVar *target, LOCKMODE lockmode);
extern List *scd2_begin_alter(AlterTableStmt *stmt);
extern List *scd2_begin_rename(const RenameStmt *stmt);
extern List *scd2_begin_move(const RangeVar *target);

/* tree.c */
extern void scd2_refuse_in_tree(Oid relid);
extern void scd2_begin_attach(Scd2Change *change, const PartitionCmd *cmd);
extern void scd2_begin_detach(Scd2Change *change, const PartitionCmd *cmd);
extern void scd2_finish_partitions(const Scd2Change *change);
extern void scd2_finish_create(const CreateStmt *stmt);

/* access.c */
extern List *scd2_begin_grant(const GrantStmt *stmt);
extern List *scd2_begin_policy(const RangeVar *target, const char *created);
extern List *scd2_begin_drop_policy(const DropStmt *stmt);
extern void scd2_begin_drop_trigger(const DropStmt *stmt);
extern void scd2_finish_trigger(const RangeVar *target, const char *name);

/* invoker.c */
extern void scd2_begin_replace_view(const ViewStmt *stmt);
extern void scd2_begin_alter_view(const AlterTableStmt *stmt);

/* drop.c */
extern List *scd2_begin_drop(const DropStmt *stmt);
extern List *scd2_begin_drop_owned(const DropOwnedStmt *stmt);

#endif /* SCD2_DDL_CHANGE_H */
