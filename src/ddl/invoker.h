/*
 * invoker.h
 *		Keeping the generated views security_invoker where they must be.
 */
#ifndef SCD2_DDL_INVOKER_H
#define SCD2_DDL_INVOKER_H

#include "nodes/parsenodes.h"

/* Before CREATE OR REPLACE VIEW and ALTER VIEW. */
extern void scd2_begin_replace_view(const ViewStmt *stmt);
extern void scd2_begin_alter_view(const AlterTableStmt *stmt);

/* Before a relation, which may be NULL, is renamed or moved to a schema. */
extern void scd2_begin_move_view(const RangeVar *view);

#endif /* SCD2_DDL_INVOKER_H */
