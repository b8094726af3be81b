# shellcheck shell=bash
# Erased keys stay out of loads after a dump and restore, of all or of one schema.
. test/lib/test.sh

cluster_create main
sql <<'SQL'
CREATE SCHEMA app;
CREATE TABLE app.people (email text PRIMARY KEY, plan text);
INSERT INTO app.people VALUES ('ann@example.org', 'free'), ('bob@example.org', 'free');
SELECT scd2_enable('app.people');
UPDATE app.people SET plan = 'paid';
SELECT scd2_erase('app.people', '{"email": "ann@example.org"}');
SQL

pg_dump -f "$SCRATCH/all.sql"
pg_dump -n app -f "$SCRATCH/schema.sql"
assert_eq "$(grep -c ann@ "$SCRATCH/all.sql" || true)" 0 "mentions of the erased key"

for dump in all schema; do
	cluster_create "copy_$dump"
	sql '' -f "$SCRATCH/$dump.sql" >/dev/null
	sql "CREATE TABLE source AS
		SELECT unnest('{ann@example.org,bob@example.org}'::text[]) AS email, 'paid' AS plan"
	assert_sql "SELECT inserted, unchanged, skipped FROM scd2_sync('app.people', 'source')" '0|1|1'
	assert_sql 'SELECT count(*) FROM scd2_check()' 0

	# The record still goes with its table.
	sql 'DROP TABLE app.people CASCADE'
	assert_sql "SELECT count(*) FROM pg_class WHERE relnamespace = 'app'::regnamespace" 0
	cluster_stop "copy_$dump"
done
