# shellcheck shell=bash
#
# A prepared transaction is restamped, and holds the watermark across a crash.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=warning'
cluster_create main
sql >/dev/null <<'SQL'
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'old'), (2, 'old');
SELECT scd2_enable('t');
CREATE TABLE plain (id int);
CREATE DATABASE elsewhere;
SQL

# Is the watermark past every version that can be seen, and past this time?
passed() {
	wait_for "SELECT scd2_watermark() > greatest(max(_scd2_start), '$1') FROM t"
}

for level in 'READ COMMITTED' 'REPEATABLE READ' SERIALIZABLE; do
	began=$(sql <<-SQL
		BEGIN ISOLATION LEVEL $level;
		\\! psql -Xqc "UPDATE t SET v = 'younger' WHERE id = 1"
		SELECT now();
		UPDATE t SET v = '$level' WHERE id = 2;
		UPDATE t SET v = '$level' WHERE id = 1;
		PREPARE TRANSACTION 'p';
		INSERT INTO t SELECT max(id) + 1, 'after' FROM t;
	SQL
	)
	assert_sql "SELECT scd2_watermark() = '$began'" t
	assert_sql "SELECT count(*) FROM t WHERE v = '$level'" 0

	# The session's next transaction had an instant of its own.
	assert_sql "SELECT count(*) FROM t WHERE v = 'after' AND _scd2_start > '$began'" 1

	cluster_crash main
	cluster_start main
	assert_sql "SELECT scd2_watermark() = '$began'" t
	sql "COMMIT PREPARED 'p'"
	passed "$began"
	assert_sql "SELECT count(*), count(DISTINCT _scd2_start),
			min(_scd2_start) = (SELECT max(_scd2_end) FROM t WHERE v = 'younger')
		FROM t WHERE v = '$level'" '2|1|t'
done
assert_sql 'SELECT count(*) FROM scd2_check()' 0

# With scd2.stamp = 'commit', the clock is read at PREPARE.
wrote=$(sql <<'SQL'
BEGIN;
SET LOCAL scd2.stamp = 'commit';
UPDATE t SET v = 'at commit' WHERE id = 1;
SELECT clock_timestamp();
PREPARE TRANSACTION 'p';
SQL
)
prepared=$(sql 'SELECT prepared FROM pg_prepared_xacts')
sql "COMMIT PREPARED 'p'"
assert_sql "SELECT _scd2_start BETWEEN '$wrote' AND '$prepared' FROM t WHERE v = 'at commit'" t

# These hold nothing back: one rolled back, one that wrote no history, and one
# in another database.
sql "BEGIN; DELETE FROM t; PREPARE TRANSACTION 'p'"
sql "ROLLBACK PREPARED 'p'"
sql "LOAD 'scd2'; BEGIN; INSERT INTO plain VALUES (1); PREPARE TRANSACTION 'plain'"
PGDATABASE=elsewhere sql >/dev/null <<'SQL'
CREATE EXTENSION scd2;
CREATE TABLE t (id int PRIMARY KEY);
SELECT scd2_enable('t');
BEGIN;
INSERT INTO t VALUES (1);
PREPARE TRANSACTION 'elsewhere';
SQL
passed "$(sql 'SELECT now()')"

# A standby knows nothing, and its walsender holds nothing back.
cluster_standby standby main
passed "$(sql 'SELECT now()')"
assert_eq "$(on standby sql 'SELECT scd2_watermark()' 2>"$SCRATCH/warning")" -infinity
grep -q 'a standby cannot know the watermark' "$SCRATCH/warning"
