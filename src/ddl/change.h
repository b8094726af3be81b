/*
 * change.h
 *		A user's command on one history-mode table, from its start to its end.
 *
 * A "begin" function runs at ddl_command_start.  It checks ownership, locks,
 * refuses what cannot be followed and clears the command's way.  What is left
 * to do it describes in a list of Scd2Change, which scd2_finish_changes() works
 * through at ddl_command_end.
 */
#ifndef SCD2_DDL_CHANGE_H
#define SCD2_DDL_CHANGE_H

#include "nodes/parsenodes.h"
#include "table/table.h"

typedef struct Scd2Change
{
	Scd2Link link;

	/* Columns or constraints may change, and the archive is detached. */
	bool reshapes;
	bool was_sound;		/* did the table need no repair before? */
	List *added;		/* column names */
	List *dropped;		/* likewise */
	List *retypes;		/* of Scd2Retype */
	List *stored;		/* columns whose storage or compression is set */
	char *renamed_from; /* a column */
	char *renamed_to;
	bool regenerates; /* the generated objects must be made again */

	/* The name, schema or owner may change. */
	bool relocates;
	List *objects; /* the generated ones */
	char *old_name;
	char *old_qualified_name;

	List *attached; /* the leaves of a new partition */
	Oid detached;	/* a partition */

	Oid switched_on; /* the relation whose triggers are enabled or disabled */
	bool disables;

	bool changes_policies;
	bool changes_grants;

	struct Scd2SourceChange *source; /* if set, nothing else is */
} Scd2Change;

/*
 * Lock a command's target and return it; InvalidOid if it is missing, or is a
 * view, an index or the like.  An exclusive lock on a history-mode table or its
 * archive comes with all in the scope, as for scd2_lock_history().
 */
extern Oid scd2_lock_target(const RangeVar *target, LOCKMODE lockmode,
							int scope);

/* The table that DROP POLICY or DROP TRIGGER names. */
extern RangeVar *scd2_table_of_dropped(const DropStmt *stmt);

/* Raise the error for a command that only the table, not its archive, takes. */
extern void scd2_refuse_on_archive(const Scd2Link *link);

extern Scd2Change *scd2_new_change(const Scd2Link *link);

/* A table's change in a list, to which it is added if need be. */
extern Scd2Change *scd2_change_for(List **changes, const Scd2Link *link);

/*
 * Lock what is needed and note that the command may change the table's columns
 * or constraints; its policies; its name, schema or owner.
 */
extern void scd2_begin_reshape(Scd2Change *change);
extern void scd2_begin_policies(Scd2Change *change);
extern void scd2_begin_relocate(Scd2Change *change);

/* The rest need scd2_begin_reshape() first. */

/* Tell the write path that either heap may be rewritten. */
extern void scd2_expect_rewrite(const Scd2Change *change);

/* Drop the generated objects, which would keep a column from changing. */
extern void scd2_release_columns(Scd2Change *change, DropBehavior behavior);

/* Raise an error if this is a system column, which one cannot "verb". */
extern void scd2_require_own_column(const Scd2Change *change,
									const char *column, const char *verb);

/* Rename any retired column that has the name of a column to come. */
extern void scd2_free_column_name(const Scd2Change *change, const char *name);

/* Note that a column is going, if it exists, or refuse if it must stay. */
extern void scd2_begin_drop_column(Scd2Change *change, const char *column,
								   DropBehavior behavior);

#endif /* SCD2_DDL_CHANGE_H */
