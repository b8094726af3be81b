# shellcheck shell=bash
#
# The clock is set back.  No committed version is lost or changed, however its
# row comes by the writer's xmin, and a transaction still has one instant.

. test/lib/test.sh
. test/lib/clock.sh

export PGOPTIONS='-c client_min_messages=error'
cluster_create main 'autovacuum = off'

# Three keys with two versions each, and then the clock steps back.
prepare() {
	set_clock +0
	sql >/dev/null <<-SQL
		DROP TABLE IF EXISTS t CASCADE;
		CREATE TABLE t (id int PRIMARY KEY, v int);
		SELECT scd2_enable('t', layout => '$layout');
		INSERT INTO t VALUES (1, 1), (2, 1), (3, 1);
		UPDATE t SET v = 2;
		CREATE OR REPLACE FUNCTION story() RETURNS text LANGUAGE sql AS \$\$
			SELECT string_agg(concat(id, ':', v, CASE WHEN _scd2_active THEN '.'
				WHEN next = _scd2_end THEN '>' WHEN next IS NULL THEN '|' ELSE '?' END),
				' ' ORDER BY id, _scd2_start)
			FROM (SELECT *, lead(_scd2_start) OVER (PARTITION BY id ORDER BY _scd2_start)
				AS next FROM t_history) h \$\$;
	SQL
	untouched=$(sql "$key3")
	set_clock -60
	assert_sql 'SELECT min(_scd2_start) > now() FROM t' t
}
key3='SELECT _scd2_start, _scd2_end FROM t_history WHERE id = 3 ORDER BY 1'

# try BEFORE [BETWEEN]: key 1 is updated twice and key 2 deleted, beside these.
try() {
	sql "BEGIN; $1; UPDATE t SET v = 9 WHERE id = 1; ${2-};
		UPDATE t SET v = 3 WHERE id = 1; DELETE FROM t WHERE id = 2; COMMIT" >/dev/null
	assert_eq "$(sql 'SELECT story()')" '1:1> 1:2> 1:3. 2:1> 2:2| 3:1> 3:2.' "$layout: $*"
	assert_eq "$(sql "$key3")" "$untouched" "$layout: $*: the key that was left alone"
	assert_sql 'SELECT (SELECT max(_scd2_start) FROM t_history WHERE id = 1)
		= (SELECT max(_scd2_end) FROM t_history WHERE id = 2)' t
}

retype='ALTER TABLE t ALTER v TYPE bigint'
unrecorded='SET LOCAL session_replication_role = replica; UPDATE t SET v = v WHERE id > 1;
	SET LOCAL session_replication_role = origin'
for layout in inline split; do
	prepare; try SELECT
	prepare; try "$retype"
	prepare; try SELECT "$retype"
	prepare; try "$retype" 'ALTER TABLE t ALTER v TYPE numeric'
	prepare; try "$retype" "SAVEPOINT s; ALTER TABLE t ALTER v TYPE numeric; ROLLBACK TO s"
	prepare; try 'ALTER TABLE t ADD r float8 DEFAULT random()'
	prepare; try "$unrecorded"
	prepare; try SELECT "$unrecorded"
	prepare; try 'UPDATE t SET v = v'

	prepare
	set_clock +0
	cluster_stop main
	cluster_start main
	set_clock -60
	try "$retype; SET LOCAL scd2.stamp = 'commit'"
done

# Transfers keep their total at every instant, also when one key is ahead of the
# clock because of an earlier transfer and the other is not.
set_clock +0
sql >/dev/null <<'SQL'
CREATE TABLE accounts (id int PRIMARY KEY, balance int);
INSERT INTO accounts SELECT g, 100 FROM generate_series(1, 4) g;
SELECT scd2_enable('accounts', start => '2000-01-01');
UPDATE accounts SET balance = balance + 3 - 2 * id WHERE id <= 2;
SQL
set_clock -3600
for id in 2 3; do
	sql "UPDATE accounts SET balance = balance WHERE id = $id"
	sql "UPDATE accounts SET balance = balance + 10 WHERE id = $id + 1;
		UPDATE accounts SET balance = balance - 10 WHERE id = $id"
done
assert_sql 'SELECT count(*), min(total), max(total) FROM (
	SELECT sum(balance) AS total
	FROM (SELECT DISTINCT _scd2_start AS at FROM accounts) instants, accounts_as_of(at)
	GROUP BY at) totals' '4|400|400'

set_clock +1
assert_sql "SELECT count(*) FROM scd2_check('t') UNION ALL
	SELECT count(*) FROM scd2_check('accounts')" $'0\n0'
