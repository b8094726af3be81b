/*
 * sync.h
 *		What the files of scd2_sync() share.
 *
 * sync.c calls the others in this order:
 *
 *		request.c	reads the arguments
 *		target.c	opens, creates or alters the table, using
 *		columns.c	to pair its columns with the source's (and types.c), and
 *		roles.c		to choose the key, updated_at and the checked columns
 *		late.c		places the load among the extracts that the log knows
 *		diff.c		sorts the rows into actions, using query.c and keys.c
 *		write.c		writes the changes to the present
 *		restate.c	writes those to the past
 *		instant.c	corrects the logged time at COMMIT
 */
#ifndef SCD2_LOAD_SYNC_SYNC_H
#define SCD2_LOAD_SYNC_SYNC_H

#include "load/log.h"
#include "load/source.h"
#include "table/destination.h"
#include "util/sql.h"
#include "utils/tuplesort.h"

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

/* The arguments of a call.  Column names are as the user wrote them. */
typedef struct Scd2SyncRequest
{
	char *target;
	Oid source;
	List *key;
	char *updated_at;
	List *check_columns;
	Scd2HardDeletes hard_deletes;
	TimestampTz at;			 /* or -infinity */
	double max_delete_ratio; /* or -1 */
	Scd2SchemaPolicy on_schema_change;
	bool dry_run;
	bool log_errors;
	bool restate;
	Jsonb *match;
	char *time_zone;
} Scd2SyncRequest;

/* Never a domain. */
typedef struct Scd2Type
{
	Oid oid;
	int32 typmod;
} Scd2Type;

/* A column that is loaded. */
typedef struct Scd2SyncColumn
{
	AttrNumber from; /* in the source; 0 for the id of a keyless target */
	Scd2Type source_type;

	/* The target's column, as it is once the schema has followed. */
	char *name;
	AttrNumber attnum; /* 0 if it has yet to be added */
	Scd2Type type;
	Oid collation;
	bool widened; /* it has yet to be given that type */

	bool key;
	bool set_if_differs; /* an UPDATE sets it only if some row differs in it */
	bool tracked;		 /* writing a difference would make a version */
	bool checked;		 /* a difference counts as a change of the row */
} Scd2SyncColumn;

/* A "dated" change starts at its updated_at, the rest at the load's time. */
typedef enum Scd2SyncAction
{
	SCD2_SYNC_DELETE,
	SCD2_SYNC_REFRESH, /* an update of untracked columns only */
	SCD2_SYNC_UPDATE,
	SCD2_SYNC_DATED_UPDATE,
	SCD2_SYNC_INSERT,
	SCD2_SYNC_DATED_INSERT,
} Scd2SyncAction;

#define SCD2_NUM_SYNC_ACTIONS (SCD2_SYNC_DATED_INSERT + 1)

/* A change to the past has the loaded columns, and then these. */
typedef enum Scd2PastField
{
	SCD2_PAST_FROM,
	SCD2_PAST_UNTIL,
	SCD2_PAST_ABSENT,
} Scd2PastField;

#define SCD2_NUM_PAST_FIELDS (SCD2_PAST_ABSENT + 1)

/* The differences between source and target. */
typedef struct Scd2Diff
{
	TupleDesc desc; /* one attribute for each of Scd2Sync.columns */
	Tuplesortstate *changes[SCD2_NUM_SYNC_ACTIONS]; /* by key; NULL if none */
	bool *differs; /* by column; even an equal key can, as in citext */

	TupleDesc past_desc; /* these two are NULL unless the load restates */
	Tuplestorestate *past;

	int64 source_rows;
	int64 target_rows; /* that "match" covers; unknown if deletes are ignored */
	Scd2LoadCounts counts;
} Scd2Diff;

typedef struct Scd2Sync
{
	Scd2SyncRequest request;
	Scd2Load *load;

	/* From scd2_sync_prepare_target(). */
	Scd2Table *table; /* NULL while the target does not exist */
	Scd2Pair *pair;	  /* NULL unless it is a destination */
	Scd2Settings settings;
	Scd2Source *source;
	char *source_sql; /* a FROM item */
	List *columns;
	List *key; /* some of the columns, in the key's order */
	Scd2SyncColumn *updated_at;
	bool checks_all;	   /* check_columns names no particular columns */
	bool source_is_unique; /* an index of the source vouches for the key */
	List *schema_changes;  /* descriptions */

	/* From scd2_sync_place(). */
	TimestampTz time;  /* the latest that a change at the load's time can get */
	bool supplied;	   /* that time is the user's, and cannot move */
	bool time_taken;   /* another transaction loaded an extract of that time */
	bool restating;	   /* compare with history at that time, not the present */
	TimestampTz until; /* every key is known from then on; or SCD2_OPEN_END */
	List *later;	   /* the extracts before that, each with a "match" */

	Scd2Diff diff;
} Scd2Sync;

/* request.c */
extern Scd2SyncRequest scd2_sync_read_request(FunctionCallInfo fcinfo);

/* The statement that repeats a call with "restate", for a hint. */
extern char *scd2_sync_restate_sql(const Scd2SyncRequest *request,
								   TimestampTz at);

/* types.c */
extern Scd2Type scd2_base_type(Form_pg_attribute attr);

/* The narrowest type that holds the values of both; else the target's. */
extern Scd2Type scd2_wider_type(Scd2Type target, Scd2Type source);

/* Can values be converted?  As by INSERT, but text is parsed as any type. */
extern bool scd2_can_convert(Scd2Type source, Scd2Type target);
extern char *scd2_conversion_sql(const char *value, Scd2Type from, Scd2Type to);

/* columns.c: open the source, and list the columns and the schema changes. */
extern void scd2_sync_pair_columns(Scd2Sync *sync);

/* The loaded column with this number in the source, or this name; or NULL. */
extern Scd2SyncColumn *scd2_sync_column_from(const Scd2Sync *sync,
											 AttrNumber from);
extern Scd2SyncColumn *scd2_sync_column_named(const Scd2Sync *sync,
											  const char *name);
extern List *scd2_sync_names(const List *columns);
extern TupleDesc scd2_sync_describe(const List *columns, int spare_attributes);

/* roles.c */
extern void scd2_sync_choose_roles(Scd2Sync *sync);

/* target.c: lock the table and, unless in a dry run, make it fit the source. */
extern void scd2_sync_prepare_target(Scd2Sync *sync);

/*
 * late.c: choose the load's time, and refuse a late one that does not restate.
 */
extern void scd2_sync_place(Scd2Sync *sync);

/* Raise the errors for a load that is earlier than an extract, or a change. */
extern void scd2_sync_refuse_late(const Scd2Sync *sync,
								  const Scd2Extract *later);
extern void scd2_sync_refuse_early(const Scd2Sync *sync, const char *key,
								   TimestampTz last_change);

/* Call before writing: record that the history begins no later than this. */
extern void scd2_sync_set_beginning(const Scd2Sync *sync);

/*
 * query.c: a row of the comparison has these fields, then the source's value of
 * each column, then the target's, which come as one record if there would be
 * too many.  A field that the load has no use for is NULL.
 */
typedef enum Scd2DiffField
{
	SCD2_DIFF_IN_SOURCE,	  /* true, or NULL for a missing key */
	SCD2_DIFF_START,		  /* of the target's version; NULL for a new key */
	SCD2_DIFF_ERASED,		  /* is the key? */
	SCD2_DIFF_OUTSIDE,		  /* is the version outside "match"? */
	SCD2_DIFF_LATER_EXTRACT,  /* the first of Scd2Sync.later to cover the key */
	SCD2_DIFF_CHANGED_SINCE,  /* has the key, at or after the load's time? */
	SCD2_DIFF_TARGET_ROWS,	  /* if asked for */
	SCD2_DIFF_NEW_UPDATED_AT, /* these two need an updated_at column */
	SCD2_DIFF_OLD_UPDATED_AT,
	SCD2_DIFF_LAST_END, /* of a returning key */
} Scd2DiffField;

#define SCD2_NUM_DIFF_FIELDS (SCD2_DIFF_LAST_END + 1)

/* These two add their parameters to the options. */
extern char *scd2_sync_query(const Scd2Sync *sync, bool count_target,
							 Scd2SqlOptions *options);
extern char *scd2_sync_has_values_query(const Scd2Sync *sync,
										const Scd2SyncColumn *column,
										Scd2SqlOptions *options);
extern bool scd2_sync_query_packs(const Scd2Sync *sync);
extern char *scd2_sync_same_key_sql(const Scd2Sync *sync, const char *left,
									const char *right);

/* keys.c: "(a, b)=(1, 2)", from the values of the key's columns. */
extern char *scd2_sync_show_key(const Scd2Sync *sync, const Datum *key);

/* Raise the error for a source row whose key has a NULL in this column. */
extern void scd2_sync_refuse_null_key(const Scd2Sync *sync, const char *column,
									  const Datum *values, const bool *nulls);

/* Raise an error if any of these keys of the source occurs twice. */
extern void scd2_sync_refuse_duplicates(const Scd2Sync *sync,
										Tuplestorestate *keys, TupleDesc desc);

/* diff.c: fill in Scd2Sync.diff, and free it. */
extern void scd2_sync_compare(Scd2Sync *sync);
extern void scd2_sync_release(Scd2Diff *diff);

/* write.c */
extern void scd2_sync_write(Scd2Sync *sync);

/* restate.c */
extern void scd2_sync_restate(Scd2Sync *sync);

/*
 * instant.c: note that the load's time moves if the transaction's instant does.
 */
extern void scd2_sync_follow_instant(const Scd2Sync *sync);
extern void scd2_sync_init(void);

#endif /* SCD2_LOAD_SYNC_SYNC_H */
