/*
 * table.h
 *		What is known of one history-mode table.
 */
#ifndef SCD2_TABLE_H
#define SCD2_TABLE_H

#include "access/tupdesc.h"
#include "fmgr.h"
#include "storage/lockdefs.h"
#include "table/sys_columns.h"

typedef struct Scd2KeyColumn
{
	AttrNumber attnum;
	Oid eq_operator;
	Oid collation; /* the column's, but see key_collation.h */
	FmgrInfo eq_function;
} Scd2KeyColumn;

/*
 * Attribute numbers are those of relid.  The structure is read-only, and
 * stays allocated until the end of the transaction.
 */
typedef struct Scd2Table
{
	Oid relid;	   /* the live table or, for a trigger, one partition */
	Scd2Link link; /* link.live is the whole table */
	Oid owner;
	char *name; /* of link.live, bare, for messages */
	bool partitioned;
	bool sharded; /* see scd2_sharded_table() */
	Scd2Settings settings;

	TupleDesc desc;
	AttrNumber sys[SCD2_NUM_SYS_COLUMNS]; /* 0 for an absent one */
	int nkeys;
	Scd2KeyColumn keys[INDEX_MAX_KEYS];
	AttrNumber updated_at; /* or 0 */
	int ncompared;
	AttrNumber *compared; /* a change in one of these makes a version */

	TupleDesc archive_desc;
	AttrNumber *archive_attnum; /* by attnum - 1; 0 for a dropped column */
	bool *omitted;				/* by attnum - 1 */
	Oid archive_key_index;

	/* For a destination whose source has a loose key; see key_collation.h. */
	Oid collated_index;	 /* its copy of that index, if the keys follow it */
	Oid collated_source; /* the table on whose indexes that depends */

	/*
	 * If set, the fields from desc on are incomplete.  DDL and scd2_check()
	 * meet such tables; nobody else does.
	 */
	char *damage;

	bool valid;			   /* cleared by invalidation */
	MemoryContext context; /* holds all of the above */
	void *writer;		   /* belongs to src/write */
} Scd2Table;

extern void scd2_table_init(void);

/*
 * Lock a table and return it, sound.  Anything else is an error with advice:
 * a dropped OID, an archive, a partition, a table not in history mode.  For a
 * source it is the destination that is returned; see destination.h.
 *
 * scd2_table_open() checks no right.  scd2_table_open_owned() checks, before
 * it locks, that the current role owns the table.
 */
extern Scd2Table *scd2_table_open(Oid relid, LOCKMODE lockmode);
extern Scd2Table *scd2_table_open_owned(Oid relid, LOCKMODE lockmode);

/* The same as scd2_table_open(), but a damaged table is returned too. */
extern Scd2Table *scd2_table_open_damaged(Oid relid, LOCKMODE lockmode);

/*
 * Lock and return a sharded table, or NULL if this is not one; see shards.h. It
 * can only be read.  Its relid is that of <t>_history, it has no archive
 * fields, and it is allocated in the current memory context.
 */
extern Scd2Table *scd2_sharded_table(Oid relid);

/* For readers: that, or else scd2_table_open() with AccessShareLock. */
extern Scd2Table *scd2_table_open_readable(Oid relid);

/* Raises the error for what cannot be done to a sharded table. */
extern void scd2_refuse_sharded(Oid relid);

/* Raises an error for the archive or a partition of a history-mode table. */
extern void scd2_refuse_archive_or_partition(Oid relid);

/*
 * For a relation that the caller has locked, partitions included: NULL if it
 * is not in history mode, else the table, which may be damaged.
 */
extern Scd2Table *scd2_table_lookup(Oid relid);
extern void scd2_require_sound(const Scd2Table *table);
extern void scd2_require_owner(Oid relid);
extern Oid scd2_relation_owner(Oid relid);

/* Lists of names, in the table's order; the key in the key's. */
extern List *scd2_all_columns(const Scd2Table *table);
extern List *scd2_user_columns(const Scd2Table *table);
extern List *scd2_key_columns(const Scd2Table *table);

/* A column of the live table, which must exist. */
extern Form_pg_attribute scd2_live_column(const Scd2Table *table,
										  const char *name);

static inline char *
scd2_column_name(const Scd2Table *table, AttrNumber attnum)
{
	return NameStr(TupleDescAttr(table->desc, attnum - 1)->attname);
}

/* Fragments of SQL, quoted and qualified so that any search_path will do. */

/* the name of a system column */
extern const char *scd2_sys_sql(const Scd2Table *table, Scd2SysColumn column);

/* the active rows, as a FROM item or a DML target: ONLY s.t, or s.t */
extern char *scd2_live_sql(const Scd2Table *table);

/* the closed versions, in the same way */
extern char *scd2_archive_sql(const Scd2Table *table);

/* SELECT all columns FROM live UNION ALL SELECT the same FROM archive */
extern char *scd2_history_sql(const Scd2Table *table);

/* COLLATE, for a key column whose index compares it otherwise; else "" */
extern const char *scd2_key_collate_sql(const Scd2Table *table,
										AttrNumber attnum);

/* v.k1, v.k2, for grouping or sorting rows by key */
extern char *scd2_key_sql(const Scd2Table *table, const char *alias);

/* l.k1 = r.k1 AND l.k2 = r.k2, with the key's own operators */
extern char *scd2_same_key_sql(const Scd2Table *table, const char *left_alias,
							   const char *right_alias);

#endif /* SCD2_TABLE_H */
