# shellcheck shell=bash
#
# A schema change that waits for a writer gives way when the writer turns to a view,
# also if the clock is set back meanwhile.  The server's timeouts go on working.

. test/lib/test.sh
. test/lib/clock.sh

export PGOPTIONS='-c client_min_messages=error'
cluster_create main
sql "CREATE TABLE t (id int PRIMARY KEY); SELECT scd2_enable('t')" >/dev/null

for step in 0 600; do
	hold 'INSERT INTO t SELECT count(*) FROM t' 'SELECT FROM t_history'
	sql "ALTER TABLE t ADD after_$step int" &
	alter=$!
	wait_for "SELECT count(*) = 1 FROM pg_locks WHERE relation = 't'::regclass AND NOT granted"
	set_clock "-$step"
	# Let the command meet the new time before the writer begins to wait.
	sleep 0.2
	release
	wait "$alter" || fail 'the schema change failed'
done
assert_sql 'SELECT count(*), count(after_0), count(after_600) FROM t' '2|0|0'

# Timeouts fire during such a wait, and in the same connection after it.
hold 'INSERT INTO t SELECT count(*) FROM t' 'SELECT FROM t_history'
said=$(psql -Xq -c "SET lock_timeout = '100ms'" -c 'ALTER TABLE t ADD late int' \
	-c "SET statement_timeout = '100ms'" -c 'SELECT pg_sleep(60)' 2>&1) || true
assert_eq "$said" 'ERROR:  canceling statement due to lock timeout
ERROR:  canceling statement due to statement timeout'
release
