/*
 * log.h
 *		Reading and writing the table behind scd2_audit.
 *
 * No function here checks a right.  Before it changes a table's entries, the
 * caller has checked that the current role owns the table.
 */
#ifndef SCD2_LOAD_LOG_H
#define SCD2_LOAD_LOG_H

#include "storage/itemptr.h"
#include "table/table.h"
#include "utils/jsonb.h"

/* How the message of a sync that made its table begins. */
#define SCD2_NEW_TABLE_MESSAGE "the table is new"

/* A column of a new entry, with its value as text, or NULL. */
typedef struct Scd2LogValue
{
	const char *column;
	const char *value;
} Scd2LogValue;

/* What the log says of an extract that scd2_sync() has loaded. */
typedef struct Scd2Extract
{
	int64 id;
	TimestampTz at; /* the time at which it saw the source */
	bool own;		/* this transaction loaded it */
	bool partial;	/* it said nothing of the keys that it lacked */
	Jsonb *match;	/* the part of the table that it covered, or NULL */
} Scd2Extract;

/*
 * Add an entry.  Until ALTER EXTENSION UPDATE the log may lack some of the
 * columns, and those are left out.
 */
extern void scd2_log_insert(const Scd2LogValue *values, int count);

/*
 * Has a load of the table committed that this transaction's snapshot cannot
 * see?  Working from that snapshot would apply its changes a second time.
 */
extern bool scd2_log_missed_a_load(Oid relid);

/* The table's extracts that are later than a time, earliest first. */
extern List *scd2_log_extracts_after(const Scd2Table *table, TimestampTz time);

/*
 * Release 1.0.0 logged when a sync ran, but not the time that it was given.
 * Return when the first such sync after this time ran, or +infinity.
 */
extern TimestampTz scd2_log_undated_after(Oid relid, TimestampTz time);

/*
 * When a table's history begins, or -infinity.  That is its setting; but
 * release 1.0.0 stored none for a table that a sync made, and the log tells
 * those.
 */
extern TimestampTz scd2_log_beginning(const Scd2Table *table);

/* Has the table ever had a load with this operation? */
extern bool scd2_log_has(Oid relid, const char *operation);

/*
 * Find the entry of this transaction's load that started at this time; false if
 * it was rolled back, or the log keeps no times.  Then give it another time.
 */
extern bool scd2_log_find_own(Oid relid, TimestampTz start, ItemPointer entry);
extern void scd2_log_set_time(ItemPointer entry, TimestampTz at);

/* The zone in which a load last read times that had none, or NULL. */
extern char *scd2_log_last_time_zone(Oid relid);

/*
 * For erasure.  The first removes what the table's entries say of these keys or
 * values (a list of JSON objects, as text), and the error text of its failed
 * loads, which may quote any value.  The second removes the reasons given for
 * the loads that started at these times (the text of an array).
 */
extern void scd2_log_forget(Oid relid, const List *keys);
extern void scd2_log_forget_reasons(Oid relid, const char *starts);

#endif /* SCD2_LOAD_LOG_H */
