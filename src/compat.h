/*
 * compat.h
 *		Every test of PG_VERSION_NUM.
 *
 * Older servers are given the newest API under its own name where that is
 * possible, so that no other file needs to know which server it is built for.
 */
#ifndef SCD2_COMPAT_H
#define SCD2_COMPAT_H

#if PG_VERSION_NUM < 150001 || PG_VERSION_NUM >= 190000
#error "scd2 supports PostgreSQL 15.1 to 18; set PG_CONFIG to one of them"
#endif

#include "access/amapi.h"
#include "access/brin_revmap.h"
#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_tablespace.h"
#include "commands/explain.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "rewrite/rewriteManip.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM < 150008 ||                                                 \
	(PG_VERSION_NUM >= 160000 && PG_VERSION_NUM < 160004)
static inline bool
CheckRelationOidLockedByMe(Oid relid, LOCKMODE lockmode, bool orstronger)
{
	LOCKMODE strongest = orstronger ? MaxLockMode : lockmode;
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	while (lockmode <= strongest && !LockHeldByMe(&tag, lockmode))
		lockmode++;
	return lockmode <= strongest;
}
#endif

/* Can a NOT NULL constraint be NO INHERIT? */
#define SCD2_HAVE_NOT_NULL_NO_INHERIT (PG_VERSION_NUM >= 180000)

#if PG_VERSION_NUM < 160000
#define object_ownercheck(classid, objectid, roleid)                           \
	((classid) == NamespaceRelationId ?                                        \
		 pg_namespace_ownercheck(objectid, roleid) :                           \
		 (AssertMacro((classid) == RelationRelationId),                        \
		  pg_class_ownercheck(objectid, roleid)))
#define object_aclcheck(classid, objectid, roleid, mode)                       \
	((classid) == ProcedureRelationId ?                                        \
		 pg_proc_aclcheck(objectid, roleid, mode) :                            \
	 (classid) == TableSpaceRelationId ?                                       \
		 pg_tablespace_aclcheck(objectid, roleid, mode) :                      \
		 (AssertMacro((classid) == NamespaceRelationId),                       \
		  pg_namespace_aclcheck(objectid, roleid, mode)))
#endif

#if PG_VERSION_NUM < 160000
#define scd2_index_summarizes(index) false
#else
#define scd2_index_summarizes(index) ((index)->rd_indam->amsummarizing)
#endif

#if PG_VERSION_NUM < 160000
#define pgstat_get_local_beentry_by_index pgstat_fetch_stat_local_beentry
#endif

#if PG_VERSION_NUM < 170000
#define scd2_local_xid_of(proc) ((proc)->lxid)
#else
#define scd2_local_xid_of(proc) ((proc)->vxid.lxid)
#endif

#if PG_VERSION_NUM < 170000
#define scd2_sets_expression(cmd) false
#else
#define scd2_sets_expression(cmd) ((cmd)->subtype == AT_SetExpression)
#endif

#if PG_VERSION_NUM < 170000
#define brinRevmapInitialize(index, pages)                                     \
	brinRevmapInitialize(index, pages, NULL)
#define brinGetTupleForHeapBlock(map, block, buffer, offset, size, mode)       \
	brinGetTupleForHeapBlock(map, block, buffer, offset, size, mode, NULL)
#define index_insert_cleanup(index, info) ((void) 0)
#define LockHeldByMe(tag, mode, orstronger)                                    \
	(AssertMacro(!(orstronger)), LockHeldByMe(tag, mode))
#endif

#if PG_VERSION_NUM < 180000
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#define index_beginscan(heap, index, snapshot, instrument, nkeys, norderbys)   \
	index_beginscan(heap, index, snapshot, nkeys, norderbys)
#endif

#if PG_VERSION_NUM < 170000
#define subquery_planner(glob, query, parent, recursive, fraction, setops)     \
	subquery_planner(glob, query, parent, recursive, fraction)
#endif

static inline Oid
scd2_file_number(Relation rel)
{
#if PG_VERSION_NUM < 160000
	return rel->rd_node.relNode;
#else
	return rel->rd_locator.relNumber;
#endif
}

#if PG_VERSION_NUM < 180000
#define index_beginscan_bitmap(index, snapshot, instrument, nkeys)             \
	index_beginscan_bitmap(index, snapshot, nkeys)
#define TBMPrivateIterator TBMIterator
#define tbm_begin_private_iterate tbm_begin_iterate
#define tbm_end_private_iterate tbm_end_iterate
#endif

/* InvalidBlockNumber after the last. */
static inline BlockNumber
scd2_next_bitmap_block(TBMPrivateIterator *iterator)
{
#if PG_VERSION_NUM < 180000
	TBMIterateResult *page = tbm_iterate(iterator);

	return page != NULL ? page->blockno : InvalidBlockNumber;
#else
	TBMIterateResult page;

	return tbm_private_iterate(iterator, &page) ? page.blockno :
												  InvalidBlockNumber;
#endif
}

/* Which indexes need an entry for a row that was just written. */
typedef enum Scd2IndexWork
{
	SCD2_INDEX_NONE,
	SCD2_INDEX_SUMMARIZING,
	SCD2_INDEX_ALL,
} Scd2IndexWork;

static inline Scd2IndexWork
scd2_simple_update(Relation rel, ItemPointer tid, TupleTableSlot *slot)
{
#if PG_VERSION_NUM < 160000
	bool all;

	simple_table_tuple_update(rel, tid, slot, InvalidSnapshot, &all);
	return all ? SCD2_INDEX_ALL : SCD2_INDEX_NONE;
#else
	TU_UpdateIndexes work;

	simple_table_tuple_update(rel, tid, slot, InvalidSnapshot, &work);
	if (work == TU_Summarizing)
		return SCD2_INDEX_SUMMARIZING;
	return work == TU_All ? SCD2_INDEX_ALL : SCD2_INDEX_NONE;
#endif
}

#if PG_VERSION_NUM < 170000
#define scd2_limits_snapshot_age() (old_snapshot_threshold >= 0)
#else
#define scd2_limits_snapshot_age() false
#endif

/* What follows "count" among the arguments of ExecutorRun(). */
#if PG_VERSION_NUM < 180000
#define SCD2_MORE_RUN_PARAMETERS , bool execute_once
#define SCD2_MORE_RUN_ARGUMENTS , execute_once
#else
#define SCD2_MORE_RUN_PARAMETERS
#define SCD2_MORE_RUN_ARGUMENTS
#endif

/*
 * The rights that a range table entry needs are fields of the entry itself
 * before 16.  An inheritance child that the planner adds needs none.
 */
#if PG_VERSION_NUM < 160000
#define RTEPermissionInfo RangeTblEntry
#define getRTEPermissionInfo(infos, rte) (rte)
#define scd2_needs_rights(rte) ((rte)->requiredPerms != 0)
#define scd2_add_permission_info(infos, rte) (rte)
#else
#define scd2_needs_rights(rte) ((rte)->perminfoindex != 0)
#define scd2_add_permission_info(infos, rte)                                   \
	((rte)->perminfoindex = 0, addRTEPermissionInfo(infos, rte))
#endif

#if PG_VERSION_NUM < 160000
#define guc_malloc(elevel, size) malloc(size)
#define guc_strdup(elevel, string) strdup(string)
#define guc_free(pointer) free(pointer)
typedef int DateTimeErrorExtra;
#define DecodeDateTime(field, ftype, nf, dtype, tm, fsec, tzp, extra)          \
	((void) (extra), DecodeDateTime(field, ftype, nf, dtype, tm, fsec, tzp))
#endif

#if PG_VERSION_NUM < 180000
#define ReplaceVarsFromTargetList(node, varno, levels, rte, targets, result,   \
								  option, nomatch_varno, has_sublinks)         \
	ReplaceVarsFromTargetList(node, varno, levels, rte, targets, option,       \
							  nomatch_varno, has_sublinks)
#endif

#endif /* SCD2_COMPAT_H */
