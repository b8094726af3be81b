# Two loads at once never apply the same change twice, at any isolation level.
# The targets have no key, so no unique index could hide a mistake.

setup
{
	SET client_min_messages = error;
	CREATE TABLE src AS SELECT 1 AS v;
	CREATE TABLE t (v int);
	CREATE TABLE u (v int);
	DO $$ BEGIN PERFORM scd2_enable('t'), scd2_enable('u'); END $$;
	CREATE TABLE before AS SELECT coalesce(max(id), 0) AS id FROM scd2_audit;
}

teardown
{
	DO $$ BEGIN
		PERFORM scd2_enable(oid, protect => false) FROM pg_class WHERE oid = to_regclass('made');
	END $$;
	DROP TABLE IF EXISTS src, t, u, made, before CASCADE;
}

session a
setup			{ SET client_min_messages = warning; }
step a_begin	{ BEGIN; }
step a_serial	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_sync		{ SELECT status, inserted FROM scd2_sync('t', 'src'); }
step a_create	{ SELECT status, inserted FROM scd2_sync('made', 'src'); }
step a_insert	{ INSERT INTO t VALUES (1); }
step a_lock		{ SELECT v FROM t FOR UPDATE; }
step a_read		{ SELECT v FROM t_current; }
step a_update	{ UPDATE t SET v = v + 10; }
step a_rewrite	{ ALTER TABLE t ALTER v TYPE bigint; }
step a_commit	{ COMMIT; }
step a_rollback	{ ROLLBACK; }

session b
setup			{ SET client_min_messages = warning; }
step b_repeat	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM src; }
step b_serial	{ BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM src; }
step b_sync		{ SELECT status, inserted, message FROM scd2_sync('t', 'src'); }
step b_change	{ UPDATE src SET v = 2; }
step b_widen	{ ALTER TABLE src ADD w int; }
step b_begin	{ BEGIN; }
step b_dry		{ SELECT status, inserted FROM scd2_sync('t', 'src', dry_run => true); }
step b_other	{ SELECT status, inserted FROM scd2_sync('u', 'src'); }
step b_create	{ SELECT status, inserted, message FROM scd2_sync('made', 'src'); }
step b_commit	{ COMMIT; }
step b_after	{ SELECT max(_scd2_start) > (SELECT at FROM scd2_audit ORDER BY id DESC OFFSET 1 LIMIT 1) FROM t; }
step b_rows		{ SELECT count(*) FROM t; }
step b_log		{ SELECT a."table", a.status FROM scd2_audit a, before WHERE a.id > before.id ORDER BY a.id; }

# The second is rescheduled, and changes nothing when it is run again.
# Readers and dry runs do not wait.
permutation a_begin a_sync b_sync b_dry b_rows a_commit b_sync b_rows b_log
permutation a_begin a_sync b_sync a_rollback b_sync b_rows

# A snapshot from before the first load must not be used for a second.
permutation b_repeat a_sync b_sync b_commit b_sync b_rows
permutation b_serial a_sync b_sync b_commit b_rows
permutation a_sync b_repeat b_sync b_sync b_commit b_rows

# Nor may one from before a rewrite, to which the table is empty.
permutation a_sync b_repeat a_rewrite b_sync b_commit b_rows

# Two first runs.
permutation a_begin a_create b_create a_commit b_create b_log
permutation b_repeat a_create b_create b_commit

# Loads of different tables do not conflict through the log.
permutation a_serial b_serial a_sync b_other a_commit b_commit b_log

# A load waits for an ordinary writer, and then sees its rows.
permutation a_begin a_insert b_sync a_commit b_rows

# It also waits for one who has only locked a row, or only read a table that is
# to be altered, and lets them go on to write.
permutation a_sync b_change a_begin a_lock b_sync a_update a_commit b_rows
permutation a_sync b_widen a_begin a_read b_sync a_update a_commit b_rows

# A load in an older transaction is dated after the extract that it follows.
permutation a_sync b_begin a_sync b_change b_sync b_commit b_after
