# shellcheck shell=bash
# Every reader gives the same answer on a hot standby as on its primary.
. test/lib/test.sh

cluster_create primary
sql "CREATE TABLE inline (id int PRIMARY KEY, v int);
	CREATE TABLE split (LIKE inline INCLUDING ALL);
	SELECT scd2_enable('inline'), scd2_enable('split', layout => 'split')"
cluster_standby standby primary
cluster_use primary

for t in inline split; do
	sql "SELECT scd2_set_time('2025-01-01'); INSERT INTO $t VALUES (1, 0), (2, 0)"
	sql "SELECT scd2_set_time('2025-02-01'); UPDATE $t SET v = 1"
	sql "SELECT scd2_set_time('2025-03-01'); DELETE FROM $t WHERE id = 2"
done
on standby wait_for "SELECT pg_last_wal_replay_lsn() >= '$(sql 'SELECT pg_current_wal_lsn()')'"

# same CALL ROWS
same() {
	local query="SELECT r::text FROM $1 r ORDER BY 1"

	assert_eq "$(on standby sql "$query")" "$(sql "$query")" "$1"
	on standby assert_sql "SELECT count(*) FROM $1" "$2"
}

for t in inline split; do
	same "as_of(NULL::$t, '2025-01-15')" 2
	same "as_of('$t', '2025-01-15')" 2
	same "current_view(NULL::$t)" 1
	same "current_view('$t')" 1
	same "transitions(NULL::$t)" 5
	same "transitions('$t', 'v', '2025-02-01')" 3
	same "scd2_between(NULL::$t, '2025-01-15', '2025-02-15')" 4
	same "scd2_diff(NULL::$t, '2025-01-15')" 2
	same "scd2_series(NULL::$t, '2025-01-01', '2025-04-01', '1 month')" 5
done
