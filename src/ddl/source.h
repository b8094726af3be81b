/*
 * source.h
 *		Carrying a command on a source over to its destination.
 */
#ifndef SCD2_DDL_SOURCE_H
#define SCD2_DDL_SOURCE_H

#include "nodes/parsenodes.h"
#include "schema/destination_columns.h"

/* What the start of a command leaves for its end. */
typedef struct Scd2SourceChange
{
	Oid source;
	Oid destination;
	bool had_key;
	bool renames;  /* either table, or the schema of either */
	bool reshapes; /* it may change columns, the key or the owner */
	bool drops_column;
	Oid file; /* of one of the source's heaps, to tell a rewrite by */
	Scd2Migration migration;
} Scd2SourceChange;

/* Call before anything else has locked a command's target. */
extern void scd2_lock_source_for(Node *command);

/* Call once the target is locked.  Returns a list of Scd2Change. */
extern List *scd2_begin_source_changes(Node *command);

/*
 * Add to such a list a change for a source, which is locked, and return that.
 * Returns NULL, and adds nothing, if it has no sound destination.
 */
extern Scd2SourceChange *scd2_add_source_change(List **changes, Oid source);

extern void scd2_finish_source_change(const Scd2SourceChange *change);

/* After CREATE UNIQUE INDEX, which may give a source its key back. */
extern void scd2_finish_source_index(const IndexStmt *stmt);

#endif /* SCD2_DDL_SOURCE_H */
