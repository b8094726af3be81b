/*
 * erase.c
 *		scd2_erase() and scd2_unerase(): forgetting a person.
 *
 * Only a writer of a key's live row can close a version of it.  So the live
 * rows are locked first, and the archive is edited last, under a snapshot
 * taken after every wait.  That is the latest snapshot at every isolation
 * level: the transaction's own could miss a version closed since it began.
 *
 * Writers of other keys meet no lock of ours.  Loads and restores do: they
 * could otherwise bring back what they had not yet seen to be erased.
 *
 * Statements run as the table's owner, with search_path pinned, except the
 * one that changes live rows.  That fires users' triggers, so it runs as the
 * caller, as it would if it were typed by hand.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "admin/erase_plan.h"
#include "admin/query.h"
#include "admin/retired.h"
#include "load/audit.h"
#include "load/erased.h"
#include "load/log.h"
#include "schema/feed_events.h"
#include "schema/replaced.h"
#include "table/match.h"
#include "util/arguments.h"
#include "util/names.h"
#include "util/sql.h"
#include "write/write.h"

/* The keys found so far, which statements read as a table of this name. */
#define KEYS "erased_keys"

typedef struct Erasure
{
	Scd2Table *table;
	Jsonb *match;
	Jsonb *replace; /* or NULL */
	Scd2ErasePlan plan;
	Scd2SqlOptions sql; /* with match as $1, replace as $2, and KEYS */
	Tuplestorestate *keys;
	int64 nkeys;
	int64 live_rows; /* locked */
} Erasure;

PG_FUNCTION_INFO_V1(scd2_erase);
PG_FUNCTION_INFO_V1(scd2_unerase);

/* Run a statement of the erasure, and return its row count. */
static int64
query(const Erasure *erasure, const char *sql)
{
	return (int64) scd2_execute(&erasure->sql, sql);
}

/* Set up what the erasure's statements refer to: $1, $2 and an empty KEYS. */
static void
prepare_queries(Erasure *erasure)
{
	const Scd2Table *table = erasure->table;
	TupleDesc desc = CreateTemplateTupleDesc(table->nkeys);

	for (int i = 0; i < table->nkeys; i++)
		TupleDescCopyEntry(desc, (AttrNumber) (i + 1), table->desc,
						   table->keys[i].attnum);
	erasure->keys = tuplestore_begin_heap(false, false, work_mem);
	erasure->sql.snapshot = SCD2_LATEST_SNAPSHOT;
	scd2_add_table(&erasure->sql, KEYS, erasure->keys, desc);
	scd2_add_param(&erasure->sql, JSONBOID, JsonbPGetDatum(erasure->match),
				   false);
	scd2_add_param(&erasure->sql, JSONBOID, JsonbPGetDatum(erasure->replace),
				   erasure->replace == NULL);
}

/* A condition: the row "v" has one of the keys found so far. */
static char *
has_erased_key(const Erasure *erasure)
{
	return psprintf("EXISTS (SELECT FROM " KEYS " k WHERE %s)",
					scd2_same_key_sql(erasure->table, "v", "k"));
}

/*
 * Add to KEYS the keys that match in any version, even one that a correction
 * has replaced.  Return whether any was new.
 */
static bool
find_keys(Erasure *erasure)
{
	const Scd2Table *table = erasure->table;
	char *key = scd2_columns_sql("v", scd2_key_columns(table));
	char *replaced = scd2_replaced_keys_sql(table,
											erasure->plan.replaced_match);
	uint64 found = scd2_execute_into(
		&erasure->sql,
		psprintf("SELECT %s FROM %s v WHERE %s"
				 " UNION SELECT %s FROM %s v WHERE %s%s EXCEPT TABLE " KEYS,
				 key, scd2_live_sql(table), erasure->plan.live_match, key,
				 scd2_archive_sql(table), erasure->plan.archive_match,
				 replaced ? psprintf(" UNION %s", replaced) : ""),
		erasure->keys);

	if (erasure->plan.source_match != NULL)
		found += scd2_execute_into(
			&erasure->sql,
			psprintf("SELECT %s FROM %s v WHERE %s EXCEPT TABLE " KEYS, key,
					 erasure->plan.source, erasure->plan.source_match),
			erasure->keys);
	erasure->nkeys += (int64) found;
	return found > 0;
}

/*
 * Lock the active rows of the keys found so far.  Return false if one of them
 * was deleted or changed its key while we waited for its lock.
 */
static bool
lock_live_rows(Erasure *erasure)
{
	char *rows = psprintf("FROM %s v WHERE %s", scd2_live_sql(erasure->table),
						  has_erased_key(erasure));
	char **counts = linitial(
		scd2_execute_rows(&erasure->sql,
						  psprintf("SELECT (SELECT count(*) %s), count(*)"
								   " FROM (SELECT %s FOR %sUPDATE OF v) locked",
								   rows, rows,
								   erasure->replace ? "NO KEY " : "")));

	erasure->live_rows = pg_strtoint64(counts[1]);
	return erasure->live_rows == pg_strtoint64(counts[0]);
}

/*
 * Lock the active rows of all keys that match.  A writer that we wait for may
 * delete a row and insert it again, or give it another key, so repeat until a
 * round finds nothing new.
 */
static void
lock_keys(Erasure *erasure)
{
	bool stable;

	do
	{
		/* A writer locks a source's row before its destination's. */
		if (erasure->plan.source != NULL)
			query(erasure,
				  psprintf("SELECT FROM %s v WHERE %s FOR %sUPDATE OF v",
						   erasure->plan.source, has_erased_key(erasure),
						   erasure->replace ? "NO KEY " : ""));
		stable = lock_live_rows(erasure);
		stable &= !find_keys(erasure);
	} while (!stable);
}

/*
 * Delete the keys' rows from a table or, if there is a "replace", apply these
 * assignments to them.  Return the number of rows.
 */
static int64
erase_rows(const Erasure *erasure, const char *target, const List *set)
{
	char *condition = has_erased_key(erasure);

	if (erasure->replace == NULL)
		return query(erasure,
					 psprintf("DELETE FROM %s v WHERE %s", target, condition));
	if (set == NIL)
		return 0;
	return query(erasure, psprintf("UPDATE %s v SET %s WHERE %s", target,
								   scd2_concat(set, ", "), condition));
}

/* Erase the active rows, without making versions. Return their number. */
static int64
erase_live(const Erasure *erasure)
{
	const Scd2Table *table = erasure->table;
	Oid user;
	int context;
	int64 rows;

	/* A policy that is forced on the owner must not hide a row from this. */
	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(user, context | SECURITY_NOFORCE_RLS |
									 SECURITY_LOCAL_USERID_CHANGE);
	scd2_begin_edit(table, true);
	rows = erase_rows(erasure, scd2_live_sql(table), erasure->plan.live_set);
	scd2_end_edit();
	if (erasure->plan.source_set != NIL)
		(void) erase_rows(erasure, erasure->plan.source,
						  erasure->plan.source_set);
	SetUserIdAndSecContext(user, context);
	return rows;
}

/*
 * Check that erase_live(), which reported so many rows, did its work.  A
 * trigger that skipped a row is an error.  One that changed the new values may
 * be right, as when it derives a column, so that is only a warning.
 */
static void
verify_live(const Erasure *erasure, int64 rows)
{
	const Scd2Table *table = erasure->table;
	bool skipped = rows < erasure->live_rows;
	bool wrong = skipped;

	if (erasure->replace != NULL)
		wrong = erasure->plan.not_set != NIL &&
				query(erasure,
					  psprintf("SELECT FROM %s v WHERE %s AND (%s) LIMIT 1",
							   scd2_live_sql(table), has_erased_key(erasure),
							   scd2_concat(erasure->plan.not_set, " OR "))) > 0;
	if (wrong)
		ereport(skipped ? ERROR : WARNING,
				errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
				skipped ? errmsg("a trigger or rule kept a row of table \"%s\" "
								 "from being erased",
								 table->name) :
						  errmsg("a trigger gave a row of table \"%s\" other "
								 "values than those in \"replace\"",
								 table->name),
				errhint("Disable it for the transaction that erases."));
}

/* Erase the closed versions, and return their number. */
static int64
erase_archive(const Erasure *erasure)
{
	char *archive = scd2_archive_sql(erasure->table);
	int64 rows;

	scd2_begin_edit(erasure->table, false);
	rows = erase_rows(erasure, archive, erasure->plan.archive_set);
	scd2_end_edit();
	return rows;
}

/*
 * Warn of retired columns that "replace" left alone and that hold values of the
 * keys.  No view shows them, so they are easily forgotten.
 */
static void
warn_of_retired(const Erasure *erasure)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, scd2_retired_columns(erasure->table))
	{
		char *name = NameStr(((Form_pg_attribute) lfirst(cell))->attname);

		if (!scd2_has_name(erasure->plan.replaced, name) &&
			query(erasure, psprintf("SELECT FROM %s v WHERE %s"
									" AND num_nonnulls(v.%s) > 0 LIMIT 1",
									scd2_archive_sql(erasure->table),
									has_erased_key(erasure),
									quote_identifier(name))) > 0)
			kept = lappend(kept, name);
	}
	if (kept != NIL)
		ereport(WARNING,
				errmsg("retired columns of table \"%s\" still hold values of "
					   "these keys: %s",
					   erasure->table->name, scd2_quoted_names(kept)),
				errhint("If they are personal, name them in \"replace\"."));
}

/*
 * Make the side table of erased keys, if it is missing.  That needs a table
 * lock, which must be taken before any row lock.
 */
static void
prepare_record(const Scd2Table *table)
{
	if (table->settings.keyless || OidIsValid(scd2_erased_record(table->relid)))
		return;
	LockRelationOid(table->relid, ShareUpdateExclusiveLock);
	scd2_make_erased_record(table);
}

/* Add the keys' digests to that side table, so that loads skip them. */
static void
record_keys(const Erasure *erasure)
{
	const Scd2Table *table = erasure->table;

	if (!table->settings.keyless)
		query(erasure,
			  psprintf("INSERT INTO %s (digest) SELECT %s FROM " KEYS " k"
					   " ON CONFLICT DO NOTHING",
					   scd2_qualified_name(scd2_erased_record(table->relid)),
					   scd2_key_digest_sql(table, "k")));
}

/*
 * Remove the keys from the warnings in the load log.  That includes a key given
 * as "match" that has no version, because every load skipped it.
 */
static void
forget_warnings(const Erasure *erasure)
{
	List *keys = NIL;
	List *rows = scd2_execute_rows(
		&erasure->sql,
		psprintf("SELECT %s FROM " KEYS " k%s",
				 scd2_key_json_sql(erasure->table, "k"),
				 erasure->plan.match_is_key ? " UNION SELECT $1" : ""));
	ListCell *cell;

	foreach(cell, rows)
		keys = lappend(keys, *(char **) lfirst(cell));
	scd2_log_forget(erasure->table->relid, keys);
}

/*
 * Remove the keys from the feed's side table.  That includes a key given as
 * "match" that has no version, because the feed delivered only its delete.
 */
static void
forget_feed_events(const Erasure *erasure)
{
	char *sql = scd2_erase_feed_sql(erasure->table, has_erased_key(erasure));

	if (sql != NULL)
		query(erasure, sql);
	if (sql != NULL && erasure->plan.match_is_key)
		query(erasure,
			  scd2_erase_feed_sql(erasure->table, erasure->plan.live_match));
}

/*
 * Remove what corrections replaced of the keys, and the reasons given for it.
 */
static void
forget_replaced(const Erasure *erasure)
{
	char *loads = scd2_erase_replaced(erasure->table, &erasure->sql,
									  has_erased_key(erasure));

	if (loads != NULL)
		scd2_log_forget_reasons(erasure->table->relid, loads);
}

/* Carry out the erasure. Return the number of versions removed or changed. */
static int64
erase(Erasure *erasure)
{
	const Scd2Table *table = erasure->table;
	Scd2SavedRole saved;
	int64 versions = 0;

	scd2_enter_role(table->owner, &saved);
	erasure->plan = scd2_plan_erasure(table, erasure->match, erasure->replace);
	if (find_keys(erasure))
	{
		prepare_record(table);
		lock_keys(erasure);

		scd2_leave_role(&saved);
		versions = erase_live(erasure);
		scd2_enter_role(table->owner, &saved);

		verify_live(erasure, versions);
		versions += erase_archive(erasure);
		record_keys(erasure);
		if (erasure->replace != NULL)
			warn_of_retired(erasure);
	}
	forget_feed_events(erasure);
	forget_replaced(erasure);
	forget_warnings(erasure);
	scd2_leave_role(&saved);
	return versions;
}

/*
 * Check the arguments and ownership, wait for any load of the table, and open
 * it.  Return the entry for the load log.
 */
static Scd2Load *
begin_load(FunctionCallInfo fcinfo, const char *operation, const char *argument,
		   Scd2Table **table)
{
	Scd2Load *load;

	scd2_require_arg(fcinfo, 0, "tbl");
	scd2_require_arg(fcinfo, 1, argument);
	PreventCommandIfReadOnly(psprintf("scd2_%s()", operation));
	scd2_require_owner(PG_GETARG_OID(0));
	load = scd2_load_begin(operation, PG_GETARG_OID(0));
	scd2_load_claim(load, true);
	*table = scd2_table_open_owned(PG_GETARG_OID(0), RowExclusiveLock);
	return load;
}

/* scd2_erase(tbl, match, replace) -> number of versions */
Datum
scd2_erase(PG_FUNCTION_ARGS)
{
	Erasure erasure = {0};
	Scd2Load *load = begin_load(fcinfo, "erase", "match", &erasure.table);

	erasure.match = PG_GETARG_JSONB_P(1);
	erasure.replace = PG_ARGISNULL(2) ? NULL : PG_GETARG_JSONB_P(2);

	scd2_lock_past(erasure.table, ExclusiveLock);

	prepare_queries(&erasure);
	load->rows = erase(&erasure);
	load->message =
		psprintf("keys: %lld; versions %s: %lld", (long long) erasure.nkeys,
				 erasure.replace ?
					 psprintf("overwritten in %s",
							  scd2_quoted_names(erasure.plan.replaced)) :
					 "removed",
				 (long long) load->rows);
	tuplestore_end(erasure.keys);

	scd2_load_finish(load);
	PG_RETURN_INT64(load->rows);
}

/*
 * Return a query for one row with the key that this object, passed as $1,
 * gives.
 */
static char *
key_row_sql(const Scd2Table *table, Jsonb *key)
{
	List *wanted = scd2_key_columns(table);
	List *fields = scd2_fields(key, "key", 1);
	List *columns = NIL;
	List *names = NIL;
	ListCell *cell;

	foreach(cell, fields)
	{
		Scd2Field *field = lfirst(cell);
		char *name = scd2_resolve_column(table->relid, field->name, "key");
		Form_pg_attribute attr = scd2_live_column(table, name);

		if (!scd2_has_name(wanted, name) || scd2_has_name(names, name))
			continue;
		names = lappend(names, name);
		columns = lappend(columns,
						  psprintf("%s AS %s",
								   scd2_field_sql(field, attr->atttypid, -1),
								   quote_identifier(name)));
	}
	if (list_length(names) != table->nkeys ||
		list_length(fields) != table->nkeys)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key must name exactly the key columns of table \"%s\"",
					   table->name),
				errdetail("They are: %s.", scd2_quoted_names(wanted)));
	return psprintf("SELECT %s", scd2_concat(columns, ", "));
}

/* scd2_unerase(tbl, key) -> whether the key was on record as erased */
Datum
scd2_unerase(PG_FUNCTION_ARGS)
{
	Scd2Table *table;
	Scd2Load *load = begin_load(fcinfo, "unerase", "key", &table);
	Jsonb *key = PG_GETARG_JSONB_P(1);
	char *row = key_row_sql(table, key);
	Oid record = scd2_erased_record(table->relid);
	Scd2SqlOptions options = {.snapshot = SCD2_LATEST_SNAPSHOT,
							  .role = table->owner};

	scd2_add_param(&options, JSONBOID, JsonbPGetDatum(key), false);
	if (OidIsValid(record))
		load->rows = (int64) scd2_execute(
			&options, psprintf("DELETE FROM %s WHERE digest IN"
							   " (SELECT %s FROM (%s) k)",
							   scd2_qualified_name(record),
							   scd2_key_digest_sql(table, "k"), row));
	load->rows = Min(load->rows, 1);
	load->message = psprintf("keys let back in: %d", (int) load->rows);
	scd2_load_finish(load);
	PG_RETURN_BOOL(load->rows > 0);
}
