/*
 * recognize.h
 *		Recognising the triggers and indexes that history mode relies on.
 *
 * They are known by what they do, never by name, so a rename harms nothing.
 */
#ifndef SCD2_TABLE_RECOGNIZE_H
#define SCD2_TABLE_RECOGNIZE_H

#include "access/htup.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"
#include "table/table.h"
#include "utils/relcache.h"
#include "utils/reltrigger.h"

typedef enum Scd2TriggerKind
{
	SCD2_STAMP_TRIGGER,	   /* live table, BEFORE each row */
	SCD2_RECORD_TRIGGER,   /* live table, AFTER each row; the link */
	SCD2_TRUNCATE_TRIGGER, /* each live heap, BEFORE TRUNCATE */
	SCD2_GUARD_TRIGGER,	   /* archive, BEFORE each row */
	SCD2_GUARD_TRUNCATE_TRIGGER,
} Scd2TriggerKind;

#define SCD2_NUM_TRIGGER_KINDS (SCD2_GUARD_TRUNCATE_TRIGGER + 1)

extern const char *scd2_trigger_function_name(Scd2TriggerKind kind);
extern Oid scd2_trigger_function(Scd2TriggerKind kind);
extern bool scd2_trigger_has_shape(const Trigger *trigger,
								   Scd2TriggerKind kind);

/* NULL if absent.  Points into the relcache: use it before the next lock. */
extern Trigger *scd2_find_trigger(Relation rel, Scd2TriggerKind kind);

/* One element of indclass or indcollation, in a row of pg_index. */
extern Oid scd2_index_vector_item(HeapTuple tuple, AttrNumber vector,
								  int position);

/* A unique index that can carry this key, or InvalidOid; and all such. */
extern Oid scd2_find_key_index(Relation rel, const List *key);
extern List *scd2_key_indexes(Relation rel, const List *key);

/* The same for a source, where a deferrable index will do. */
extern Oid scd2_find_source_key(Relation rel, const List *key,
								bool *deferrable);

/* The key columns of a primary key, or NIL. */
extern List *scd2_primary_key(Relation rel, Oid *index);
extern List *scd2_primary_key_of(Oid relid);

/* Is this row of pg_index for an index whose predicate loads the library? */
extern bool scd2_has_loader_predicate(HeapTuple tuple);

/*
 * The archive's valid BRIN index with that predicate, or InvalidOid; and all.
 */
extern Oid scd2_find_end_index(Relation archive);

/*
 * Does such an index keep just each range's least and greatest end and start?
 */
extern bool scd2_keeps_time_bounds(const Scd2Table *table, Relation index);
extern List *scd2_end_indexes(Relation archive);

/* The heaps that hold a table's active rows: itself, or its leaf partitions. */
extern List *scd2_live_heaps(Oid relid, LOCKMODE lockmode);

/* The present size of those heaps, or of an archive. */
extern int64 scd2_count_pages(Oid relid);

#endif /* SCD2_TABLE_RECOGNIZE_H */
