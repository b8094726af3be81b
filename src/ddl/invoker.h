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

#endif /* SCD2_DDL_INVOKER_H */
