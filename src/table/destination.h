/*
 * destination.h
 *		A source and its destination.
 *
 * A source is an application's table whose history is kept in another schema.
 * Its destination is an ordinary history-mode table with the same owner, whose
 * active rows are a copy of the source's.  scd2_table_open() takes either name
 * and returns the destination.
 */
#ifndef SCD2_TABLE_DESTINATION_H
#define SCD2_TABLE_DESTINATION_H

#include "table/table.h"
#include "utils/relcache.h"
#include "utils/reltrigger.h"

#define SCD2_FORWARD_FUNCTION "scd2_forward"

/*
 * Columns are matched by name.  The destination has a domain's base type, so
 * values need no conversion.  It also has the columns that the source once had,
 * and lacks virtual ones.  An omitted column is matched, but holds only NULLs.
 *
 * The structure is read-only, and stays allocated until the transaction ends.
 */
typedef struct Scd2Pair
{
	Oid relid;		 /* the source, or one of its partitions */
	Oid source;		 /* the whole source */
	Oid trigger;	 /* the one on the source that names the destination */
	char *named;	 /* what it names, quoted and qualified */
	Oid destination; /* if InvalidOid, none of what follows is set */

	TupleDesc desc;					/* of relid */
	AttrNumber *destination_attnum; /* by relid's attnum - 1; or 0 */
	AttrNumber *source_attnum;		/* by the destination's attnum - 1; or 0 */
	Oid key_index;	 /* of relid; InvalidOid if the key is gone */
	bool deferrable; /* is that index? */
	char *damage;	 /* why the columns do not match, or NULL */

	MemoryContext context; /* holds all of the above */
	void *forwarder;	   /* belongs to src/write */
} Scd2Pair;

/* Is this a destination, even one whose source is gone? */
#define scd2_is_destination(table) ((table)->settings.enabled_in != NULL)

/* Are its source's triggers ENABLE ALWAYS, to record or else to refuse? */
#define scd2_forwards_always(settings)                                         \
	((settings)->on_replica || (settings)->protect)

/*
 * For a relation that the caller has locked: NULL unless it is a source or a
 * partition of one.  The destination, if there is one, gets AccessShareLock.
 */
extern Scd2Pair *scd2_pair_lookup(Oid relid);

/* NULL unless the table has a source, which then gets AccessShareLock. */
extern Scd2Pair *scd2_pair_of(const Scd2Table *table);

/* Raise an error unless the pair's columns match. */
extern void scd2_require_matched(const Scd2Pair *pair);

/* Raise the error for work that would overwrite an unrecorded change. */
extern void scd2_refuse_unrecorded(Oid source);

/*
 * These read the catalogs and take no lock.  The first two return InvalidOid
 * unless the two tables name each other.  scd2_is_source() is true also where
 * the destination is missing.  The list is of OIDs.
 */
extern Oid scd2_destination_of(Oid source);
extern Oid scd2_source_of(Oid destination);
extern bool scd2_is_source(Oid relid);
extern List *scd2_all_sources(void);

/* The source that a relation is, or is a partition of; or InvalidOid. */
extern Oid scd2_enclosing_source(Oid relid);

/*
 * For a destination that names a table which has lost its row trigger, or was
 * dropped and made again: each of the two given the other; else InvalidOid.
 */
extern Oid scd2_lost_source(Oid destination);
extern Oid scd2_lost_destination(Oid source);

/*
 * The table without history that has the name under which a destination's
 * source was enabled; InvalidOid if there is none, or if the source was
 * disabled.
 */
extern Oid scd2_swapped_in(Oid destination);

/* The source of a destination that has one, else the relation itself. */
extern Oid scd2_source_or_self(Oid relid);

/* Make the two tables name each other as they are called now. */
extern void scd2_write_names(Oid source, Oid destination);

/*
 * The table to which DML on active rows must go: the source if there is one,
 * else the table itself.  It is an error if a destination is not recording.
 * The SQL is a FROM item or a DML target.
 */
extern Oid scd2_written_table(const Scd2Table *table);
extern char *scd2_written_sql(const Scd2Table *table);

/* A table's own rows, as a FROM item or a DML target. */
extern char *scd2_rows_sql(Oid relid);

/*
 * A source's row trigger or its TRUNCATE trigger; NULL if it has none.  The
 * result points into the relcache: use it before the next lock.
 */
extern Trigger *scd2_find_forward_trigger(Relation rel, bool truncate);
extern bool scd2_is_forward_shape(const Trigger *trigger, bool truncate);

/* Does the destination have, or must it have, this column of its source? */
extern bool scd2_is_carried(const Scd2Settings *settings,
							Form_pg_attribute attr);

/* Is the destination's column of the type that the source's calls for? */
extern bool scd2_carries_type(Form_pg_attribute copy, Form_pg_attribute attr);

#endif /* SCD2_TABLE_DESTINATION_H */
