# shellcheck shell=bash
#
# scd2_maintain() reorders closed versions so that an old instant reads little.
# No answer changes, for any snapshot here or on a standby, nor through a crash.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=error'
cluster_create main 'wal_level = logical' 'max_standby_streaming_delay = 0' 'autovacuum = off'
sql 'CREATE DATABASE skewed'
sql 'CREATE EXTENSION scd2' -f test/lib/skewed.sql -d skewed >/dev/null
answers=$(sql 'SELECT answers()' -d skewed)

afresh() {
	sql "CREATE DATABASE $1 TEMPLATE skewed" -d postgres
	export PGDATABASE=$1
}

# maintain [BATCH-SIZE]: print the first word of each notice.
maintain() {
	PGOPTIONS='' sql "CALL scd2_maintain(batch_size => ${1:-5000})" 2>&1 |
		awk '$1 ~ /NOTICE|WARNING|ERROR/ { print $2 }' | paste -sd' '
}

afresh plain
assert_sql 'SELECT overread() > 8' t
assert_eq "$(maintain)" reordered "$PGDATABASE"
assert_sql 'SELECT answers()' "$answers"
assert_sql 'SELECT overread() < 5' t
sql 'VACUUM ANALYZE'
assert_sql 'SELECT overread() < 5' t

# With nothing to do it writes nothing, and reads no page of the archive.
assert_sql 'SELECT count(*) FROM scd2_check()' 0
read_pages="SELECT pg_stat_get_blocks_fetched('t_scd2_archive'::regclass)"
assert_eq "$(sql 'SELECT pg_stat_force_next_flush(), pg_stat_reset(), txid_current() AS xid' -o /dev/null \
	-c 'CALL scd2_maintain()' -c 'SELECT pg_stat_force_next_flush()' -c '\o' -c "$read_pages")" 0

# Later versions go into the room that was left, and are put in order in turn,
# though a few at a time pack less well.
size=$(sql "SELECT pg_relation_size('t_scd2_archive')")
for hour in 1001 1201 1401; do
	sql "CALL churn($hour, $hour + 199)"
	assert_eq "$(maintain)" reordered
	sql 'VACUUM ANALYZE'
done
assert_sql "SELECT overread() < 5, pg_relation_size('t_scd2_archive') < 1.1 * $size" 't|t'

# An older snapshot reads as before, and its ranges are narrowed once it has gone.
afresh snapshot
hold 'SELECT' 'SELECT answers()'
assert_eq "$(maintain)" reordered "$PGDATABASE"
assert_sql 'SELECT answers()' "$answers"
release
assert_eq "$(tail -n 1 "$SCRATCH/held")" "$answers"
assert_eq "$(maintain)" '' "$PGDATABASE"
assert_sql 'SELECT overread() < 5' t

# An edit under an older snapshot reaches the versions that have moved.
for edit in "scd2_erase('t', '{\"id\": 2}')" "scd2_prune('t', '2021-01-01')" \
	"scd2_correct('t', '{\"id\": 2}', absent => true, since => '2020-01-01', until => '2021-01-01')"; do
	afresh edited
	hold SELECT "SELECT $edit"
	assert_eq "$(maintain)" reordered "$edit"
	release
	assert_sql 'SELECT count(*) FROM t_scd2_archive WHERE id = 2' 0
	sql 'DROP DATABASE edited' -d postgres
done

# It waits for no writer, row lock, prune or erasure, and undoes none of them.
afresh busy
hold "SELECT scd2_prune('t', '2020-01-02')" SELECT
assert_eq "$(maintain)" stopped "$PGDATABASE"
release
hold "SELECT scd2_erase('t', '{\"id\": 1}')" SELECT
assert_eq "$(maintain)" stopped "$PGDATABASE"
release
before=$(sql 'SELECT answers()')
hold 'UPDATE t SET n = -1; SELECT FROM t_scd2_archive WHERE id = 300 FOR UPDATE' ROLLBACK
assert_eq "$(maintain)" reordered "$PGDATABASE"
release
assert_sql 'SELECT answers()' "$before"

# Nothing moves where another would take that for a change.
afresh watched
sql 'CREATE PUBLICATION p FOR TABLE t'
assert_eq "$(maintain)" leaving "$PGDATABASE"
sql 'DROP PUBLICATION p;
	CREATE TABLE facts (id int, at timestamptz, FOREIGN KEY (id, at) REFERENCES t_scd2_archive)'
assert_eq "$(maintain)" leaving "$PGDATABASE"
assert_sql "SELECT n_tup_del FROM pg_stat_user_tables WHERE relname = 't_scd2_archive'" 0

# stall: start a run, and keep it in the middle of a batch until release.
stall() {
	sql 'ALTER SEQUENCE moves RESTART'
	hold 'SELECT pg_advisory_xact_lock(1)' SELECT
	maintain 100 >"$SCRATCH/stalled" || true &
	wait_for "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
}

# The server dies in the middle of a batch, and others write during another.
afresh crash
sql <<'SQL'
CREATE SEQUENCE moves;
CREATE FUNCTION gate(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	PERFORM pg_advisory_xact_lock(1) WHERE nextval('public.moves') = 3050;
	RETURN id;
END $$;
CREATE INDEX ON t_scd2_archive (gate(id));
SQL
stall
cluster_crash main
release || true
wait
cluster_start main
assert_sql 'SELECT answers()' "$answers"
stall
sql 'CALL churn(1001, 1100)'
release
wait
assert_eq "$(<"$SCRATCH/stalled")" reordered
sql 'VACUUM FULL t'
maintain >/dev/null
assert_sql 'SELECT overread() < 5' t

# Nor is a version lost when a run and a writer interleave as they please.
sql 'CALL churn(1101, 1300)'
sql 'CALL churn(1301, 1400)' &
assert_eq "$(maintain 100)" reordered
wait
assert_sql 'SELECT count(*) FROM scd2_check()' 0
assert_sql 'SELECT count(*) FROM (SELECT FROM t GROUP BY id HAVING count(*) <> max(n) + 1) k' 0

# A standby's older snapshot gets the same answer or is cancelled.
afresh replayed
cluster_standby standby main
cluster_use standby
hold 'SELECT' 'SELECT answers()'
assert_eq "$(on main maintain)" reordered "$PGDATABASE"
wait_for "SELECT pg_last_wal_replay_lsn() >= '$(on main sql 'SELECT pg_current_wal_lsn()')'"
release || true
grep -q 'conflict with recovery' "$SCRATCH/held" || assert_eq "$(tail -n 1 "$SCRATCH/held")" "$answers"
wait_for 'SELECT answers()' "$answers"
