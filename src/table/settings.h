/*
 * settings.h
 *		A table's settings, and the trigger that stores them.
 */
#ifndef SCD2_TABLE_SETTINGS_H
#define SCD2_TABLE_SETTINGS_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

/* The version of the stored format; see docs/design.md. */
#define SCD2_FORMAT 1

#define SCD2_DEFAULT_PREFIX "_scd2"

typedef struct Scd2Settings
{
	char *prefix;	  /* of the system columns */
	bool split;		  /* else inline: the archive inherits the table */
	bool soft_delete; /* else history */
	bool keyless;	  /* the key is the id column */
	List *ignore;	  /* these three are lists of column names */
	List *track;
	List *omit;
	char *updated_at; /* a column name, or NULL */
	bool deleted_column;
	bool actor;
	bool protect;
	bool on_replica;
	Interval *retention;   /* or NULL */
	TimestampTz beginning; /* nothing is known before it; or -infinity */
	TimestampTz horizon;   /* versions ended by then are pruned; or -infinity */
	TimestampTz resumed; /* any gap in recording ended by then; or -infinity */
	char *time_zone;	/* of times that have none; or NULL for the session's */
	bool fivetran_view; /* <t>_fivetran is kept */
	char *dbt_view;		/* <t>_dbt is kept, with this hard_deletes; or NULL */

	/*
	 * Changes went unrecorded between these; the second is -infinity if none.
	 */
	TimestampTz unrecorded_from;
	TimestampTz unrecorded_to;
	bool unguarded;		/* the owner has disabled the archive's triggers */
	List *former_names; /* qualified; another table may take one in a swap */

	/* What leaving the inline layout must not undo, as it was so before. */
	List *was_only;		  /* identities of rules and policies */
	List *was_no_inherit; /* names of constraints */

	/* The rest is for a destination; see destination.h. */
	char *enabled_in;	 /* the schema that its source was in when enabled */
	char *source_schema; /* the source's name now; NULL once it is gone */
	char *source_name;
	List *generated; /* the columns that the source generates */
	bool stopped;	 /* the source has lost its key, and nothing is recorded */

	/* These are for a sharded table; see shards.h. */
	List *shard_key;	/* column names */
	char *shard_schema; /* of the shards' destinations; or NULL */
} Scd2Settings;

/* The trigger that ties a table to its archive. */
typedef struct Scd2Link
{
	Oid trigger;
	Oid live;
	Oid archive;
} Scd2Link;

/*
 * These read the catalogs and take no lock.  A partition has no link of its
 * own: ask scd2_root_of() first.
 */
extern Oid scd2_root_of(Oid relid);
extern bool scd2_link_of_table(Oid relid, Scd2Link *link);
extern bool scd2_link_of_archive(Oid relid, Scd2Link *link);
extern List *scd2_all_links(void);

/* A cached test, which spares most tables a scan of pg_trigger. */
extern bool scd2_may_have_triggers(Oid relid);

/* The OIDs of the triggers that depend on an object. */
extern List *scd2_dependent_triggers(Oid classid, Oid objectid);

extern Scd2Settings scd2_default_settings(void);
extern Scd2Settings scd2_read_settings(const Scd2Link *link);

/*
 * The settings that a list of strings gives, each name=value as it is stored.
 */
extern Scd2Settings scd2_parse_settings(const List *arguments);

/* Takes ShareUpdateExclusiveLock on the table, so writers do not wait. */
extern void scd2_write_settings(const Scd2Link *link,
								const Scd2Settings *settings);

#endif /* SCD2_TABLE_SETTINGS_H */
