# shellcheck shell=bash
#
# Every reader gives a hot standby the primary's answer, as the first statement
# of a connection.  Writers are refused, and work once it is promoted.

. test/lib/backup.sh

catch_up() {
	on standby wait_for "SELECT pg_last_wal_replay_lsn() >= '$(sql 'SELECT pg_current_wal_lsn()')'"
}

# assert_reads SOURCE: it has rows, and the same ones on both servers.
assert_reads() {
	local query="SELECT r::text FROM (SELECT * FROM $1) r ORDER BY 1" expected

	expected=$(sql "$query")
	[ "$expected" ] || fail "no rows in $1"
	on standby assert_sql "$query" "$expected"
}

cluster_create primary
load_fixture
cluster_standby standby primary
catch_up

at="'2026-01-15'"
for t in app.plans app.orders app.seats app.notes; do
	for source in "$t" "${t}_current" "${t}_history" "${t}_as_of($at)" \
		"as_of(NULL::$t, $at)" "as_of('$t', $at)" "current_view(NULL::$t)" "current_view('$t')" \
		"transitions(NULL::$t)" "transitions('$t')" "scd2_between(NULL::$t, $at, '2026-03-01')" \
		"scd2_diff(NULL::$t, $at, '2026-03-01')" "scd2_usage('$t')" "scd2_noisy_columns('$t')" \
		"scd2_series(NULL::$t, $at, '2026-03-01', '1 week')"; do
		assert_reads "$source"
	done
done
for t in shop.items shop_past.items shop.inventory; do
	for source in "as_of(NULL::$t, $at)" "as_of('$t', $at)" "transitions(NULL::$t)" "scd2_usage('$t')"; do
		assert_reads "$source"
	done
done
for source in "app.plans_as_of($at, 1)" "app.seats_as_of($at, 'west', 2)" app.plans_dbt \
	app.seats_fivetran scd2_audit "scd2_end_of_day($at)" "(SELECT tbl, key FROM scd2_tables) t" \
	"(SELECT readers FROM scd2_estimate('app.feed')) e"; do
	assert_reads "$source"
done
PGOPTIONS='-c role=reader' assert_reads "as_of(NULL::app.plans, $at)"
on standby assert_sql 'SELECT * FROM scd2_check()' ''
on standby assert_sql 'SELECT count(*) FROM scd2_audit_warning' "$(sql 'SELECT count(*) FROM scd2_audit_warning')"
assert_eq "$(on standby sql 'SELECT scd2_watermark()' 2>"$SCRATCH/said")" -infinity
grep -q 'a standby cannot know the watermark' "$SCRATCH/said"

for call in "scd2_enable('app.rate_source')" "scd2_disable('app.plans')" "scd2_repair('app.plans')" \
	"scd2_enable('app.rate_source', destination => 'past')" "scd2_repair('shop.items')" \
	"scd2_prune('app.plans', '2026-03-01')" "scd2_erase('app.plans', '{\"id\": 1}')" \
	"scd2_restore('app.plans', $at)" "scd2_apply('app.cities', 'app.feed', 'at', 'op')" \
	"scd2_sync('app.rates', 'app.rate_source')" "scd2_compat_view('app.plans', 'fivetran')"; do
	on standby assert_error "SELECT $call" 'read-only transaction'
done

# A connection that has read a table follows the primary's changes to it.
assert_eq "$(
	on standby sql <<-END
		SELECT data->'colour' FROM as_of('app.tags', 'infinity');
		\! psql -Xq -h '$(cluster_dir primary)' -c 'ALTER TABLE app.tags RENAME colour TO hue'
		\! psql -XAt -h '$(cluster_dir primary)' -c 'SELECT pg_current_wal_lsn()' >'$SCRATCH/lsn'
		\set lsn \`cat '$SCRATCH/lsn'\`
		SELECT format('DO %L', format('BEGIN WHILE pg_last_wal_replay_lsn() < %L LOOP
			PERFORM pg_sleep(0.05); END LOOP; END', :'lsn')) \gexec
		SELECT data->'hue' FROM as_of('app.tags', 'infinity');
	END
)" $'"green"\n"green"'
sql 'ALTER TABLE app.tags RENAME hue TO colour'
catch_up

cluster_stop primary
cluster_use standby
assert_sql 'SELECT pg_promote()' t
assert_whole 'the promoted standby'
