/*
 * sync.h
 *		What the parts of scd2_sync() share.
 *
 * columns.c pairs the source's columns with the target's, diff.c
 * sorts the rows into kinds of change, and write.c writes them.
 */
#ifndef SCD2_SYNC_H
#define SCD2_SYNC_H

#include "load/source.h"
#include "utils/tuplesort.h"
#include "utils/tuplestore.h"

typedef enum Scd2HardDeletes
{
	SCD2_DELETES_INVALIDATE,
	SCD2_DELETES_IGNORE,
	SCD2_DELETES_NEW_RECORD,
} Scd2HardDeletes;

typedef enum Scd2SchemaPolicy
{
	SCD2_SCHEMA_FOLLOW,
	SCD2_SCHEMA_FAIL,
	SCD2_SCHEMA_IGNORE,
} Scd2SchemaPolicy;

/* Never a domain. */
typedef struct Scd2Type
{
	Oid oid;
	int32 typmod;
} Scd2Type;

typedef struct Scd2SyncColumn
{
	AttrNumber from;   /* in the source; 0 for the id of a keyless target */
	char *source_name; /* or NULL */
	Scd2Type source_type;
	Oid source_collation;

	/* The target's column, as it is once the schema has followed. */
	char *name;
	AttrNumber attnum; /* 0 if it has yet to be added */
	Scd2Type type;
	Oid collation;
	bool widened; /* it has yet to be given that type */

	bool key;
	bool spared;	/* an UPDATE sets it only if some row differs in it */
	bool checked;	/* a difference makes a version */
	bool refreshed; /* a difference is written, but makes none */
} Scd2SyncColumn;

/* A "dated" change starts at its updated_at, the rest at the load's time. */
typedef enum Scd2ChangeKind
{
	SCD2_CHANGE_DELETE,
	SCD2_CHANGE_REFRESH,
	SCD2_CHANGE_UPDATE,
	SCD2_CHANGE_DATED_UPDATE,
	SCD2_CHANGE_INSERT,
	SCD2_CHANGE_DATED_INSERT,
} Scd2ChangeKind;

#define SCD2_NUM_CHANGE_KINDS (SCD2_CHANGE_DATED_INSERT + 1)

/* The differences between source and target. */
typedef struct Scd2Diff
{
	TupleDesc desc; /* one attribute for each of Scd2Sync.columns */
	Tuplesortstate *changes[SCD2_NUM_CHANGE_KINDS]; /* by key; NULL if none */
	bool *differs; /* by column; even an equal key can, as in citext */

	int64 source_rows;
	int64 target_rows; /* unknown if deletes are ignored */
	Scd2LoadCounts counts;
} Scd2Diff;

typedef struct Scd2Sync
{
	/* The request.  Column names are as the user wrote them. */
	Oid source_relid;
	List *written_key;
	List *written_check;
	char *written_updated_at;
	Scd2HardDeletes hard_deletes;
	TimestampTz at;			 /* or -infinity */
	double max_delete_ratio; /* or -1 */
	Scd2SchemaPolicy on_schema_change;
	bool dry_run;

	Scd2Load *load;
	Scd2Table *table; /* NULL while the target does not exist */
	Scd2Settings settings;

	/* From scd2_sync_match_columns(). */
	Scd2Source *source;
	char *source_sql; /* a FROM item */
	List *columns;
	List *key; /* some of the columns, in the key's order */
	Scd2SyncColumn *updated_at;
	bool source_is_unique; /* an index of the source vouches for the key */
	List *schema_changes;  /* descriptions */

	Scd2Diff diff;
} Scd2Sync;

/* types.c */
extern Scd2Type scd2_base_type(Form_pg_attribute attr);
extern Scd2Type scd2_wider_type(Scd2Type target, Scd2Type source);
extern bool scd2_can_convert(Scd2Type source, Scd2Type target);
extern char *scd2_conversion_sql(const char *value, Scd2Type from, Scd2Type to);

/* columns.c */
extern void scd2_sync_match_columns(Scd2Sync *sync);
extern List *scd2_sync_names(const List *columns);

/*
 * query.c: a row of the comparison has these fields, then the source's
 * value of each column, then the target's, which come as one record if there
 * would be too many.
 */
typedef enum Scd2DiffField
{
	SCD2_DIFF_IN_SOURCE,	  /* true, or NULL for a missing key */
	SCD2_DIFF_START,		  /* of the active version; NULL for a new key */
	SCD2_DIFF_ERASED,		  /* true, or not */
	SCD2_DIFF_TARGET_ROWS,	  /* if asked for */
	SCD2_DIFF_NEW_UPDATED_AT, /* this and the rest need an updated_at column */
	SCD2_DIFF_OLD_UPDATED_AT,
	SCD2_DIFF_LAST_END, /* of a returning key */
} Scd2DiffField;

#define SCD2_NUM_DIFF_FIELDS (SCD2_DIFF_LAST_END + 1)

extern char *scd2_sync_query(const Scd2Sync *sync, bool count_target);
extern bool scd2_sync_query_packs(const Scd2Sync *sync);
extern char *scd2_sync_same_key_sql(const Scd2Sync *sync, const char *left,
									const char *right);

/* diff.c */
extern void scd2_sync_compare(Scd2Sync *sync);
extern void scd2_sync_release(Scd2Diff *diff);

/* write.c */
extern void scd2_sync_write(Scd2Sync *sync);

/* Run SQL that reads these rows under the name "staged", inside SPI. */
extern void scd2_execute_staged(const char *sql, Tuplestorestate *rows,
								TupleDesc desc, double estimate);

#endif /* SCD2_SYNC_H */
