# shellcheck shell=bash
#
# Dumps of the data alone, and of one table.

. test/lib/backup.sh

new_target() {
	new_db copy
	sql 'CREATE EXTENSION scd2; CREATE SCHEMA app AUTHORIZATION keeper'
}

cluster_create main
load_fixture
dump=$SCRATCH/dump
quietly pg_dump -Fc -f "$dump"
quietly pg_dump -s -f "$dump.schema"
quietly pg_dump -a --disable-triggers -f "$dump.data"
export PGDATABASE=copy

new_db copy
quietly sql '' -f "$dump.schema"
quietly sql '' -f "$dump.data" -c 'REFRESH MATERIALIZED VIEW app.plan_count'
assert_whole 'the schema and then the data'

# With triggers on, the archives refuse their rows.
new_db copy
quietly pg_restore -d copy -s "$dump"
! pg_restore -d copy -a -1 "$dump" 2>"$SCRATCH/said" || fail 'the rows were stamped again'
grep -q 'cannot change the closed versions' "$SCRATCH/said" || fail "$(<"$SCRATCH/said")"
quietly pg_restore -d copy -a --disable-triggers -j 4 "$dump"
sql 'REFRESH MATERIALIZED VIEW app.plan_count'
assert_whole 'the data, in parallel'

# A pattern takes a table's archive and views too, but not its functions.
for table in notes cities seats; do
	versions="SELECT to_jsonb(h) FROM app.${table}_history h ORDER BY 1"
	settings="SELECT to_jsonb(t) - '{live_bytes,archive_bytes}'::text[] FROM scd2_tables t
		WHERE tbl = 'app.$table'::regclass"

	new_target
	in_db postgres sql "SELECT pg_get_functiondef('app.shout'::regproc)" | quietly sql
	in_db postgres pg_dump -t "app.$table*" | quietly sql
	assert_sql 'SELECT DISTINCT problem FROM scd2_check()' 'missing object'
	quietly sql "SELECT scd2_repair('app.$table')"
	assert_sql 'SELECT * FROM scd2_check()' ''
	assert_sql "$versions" "$(in_db postgres sql "$versions")"
	assert_sql "$settings" "$(in_db postgres sql "$settings")"
	sql "ALTER TABLE app.$table ADD more int; UPDATE app.$table SET more = 1"
	assert_sql "SELECT count(*) FROM app.${table}_history WHERE more IS NULL" \
		"$(in_db postgres sql "SELECT count(*) FROM app.${table}_history")"
done

# The name alone takes the active rows, and no write is let by unrecorded.
new_target
in_db postgres pg_dump -t app.cities | psql -Xq >/dev/null 2>"$SCRATCH/said"
grep -q 'relation "app.cities_scd2_archive" does not exist' "$SCRATCH/said"
assert_sql 'SELECT DISTINCT problem FROM scd2_check()' 'missing trigger'
assert_error "UPDATE app.cities SET city = 'Metz'" 'scd2_repair'
sql "SELECT scd2_repair('app.cities')" >/dev/null 2>"$SCRATCH/said"
grep -q 'settings of table "cities" were lost' "$SCRATCH/said"
sql "UPDATE app.cities SET city = 'Metz'"
assert_sql "SELECT city, _scd2_start = '2026-01-01' FROM app.cities_history ORDER BY 1" $'Lyon|t\nMetz|f'
assert_sql 'SELECT * FROM scd2_check()' ''

# What scd2_check reports of the past, a restore reports too.
PGOPTIONS='-c client_min_messages=error' sql "ALTER TABLE app.cities DISABLE TRIGGER ALL; DELETE FROM app.cities;
	ALTER TABLE app.cities RENAME TO towns; CREATE TABLE app.cities AS TABLE app.towns_current"
problems='SELECT problem, detail FROM scd2_check() ORDER BY 1'
new_db again
pg_dump | in_db again quietly sql
in_db again assert_sql "$problems" "$(sql "$problems")"
in_db again assert_sql 'SELECT problem FROM scd2_check() ORDER BY 1' \
	$'disabled trigger\nhistory left behind\nunrecorded period'
