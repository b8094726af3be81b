/*
 * access.h
 *		Commands that change who may do what: grants and policies.
 */
#ifndef SCD2_DDL_ACCESS_H
#define SCD2_DDL_ACCESS_H

#include "ddl/change.h"

extern List *scd2_begin_grant(const GrantStmt *stmt);

/* "created" names the policy if the command is CREATE POLICY. */
extern List *scd2_begin_policy(const RangeVar *target, const char *created);
extern List *scd2_begin_drop_policy(const DropStmt *stmt);

#endif /* SCD2_DDL_ACCESS_H */
