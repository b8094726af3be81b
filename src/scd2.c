/*
 * scd2.c
 *		Module start-up.
 *
 * The library is loaded on demand, perhaps in the middle of a statement, so
 * nothing here may assume that it has seen a transaction begin.
 */
#include "postgres.h"

#include "fmgr.h"
#include "load/audit.h"
#include "load/sync/sync.h"
#include "plan/hook.h"
#include "table/table.h"
#include "utils/guc.h"
#include "write/write.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	scd2_table_init();

	/* At COMMIT, what is registered first runs last, after the restamping. */
	scd2_sync_init();
	scd2_write_init();
	scd2_plan_init();
	scd2_audit_init();
	MarkGUCPrefixReserved("scd2");
}
