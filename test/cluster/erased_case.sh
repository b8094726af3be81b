# shellcheck shell=bash
# An erased key stays out of loads in every spelling that its type takes as equal.
. test/lib/test.sh

cluster_create main
[ "$(sql "SELECT count(*) FROM pg_available_extensions WHERE name = 'citext'")" = 1 ] ||
	skip "citext is not installed"

sql <<'SQL'
CREATE EXTENSION citext;
CREATE TABLE people (email citext PRIMARY KEY);
INSERT INTO people VALUES ('Ann@Example.org'), ('bob@example.org');
SELECT scd2_enable('people');
CREATE TABLE source AS SELECT unnest('{ANN@example.ORG,bob@example.org}'::citext[]) AS email;
SQL

assert_sql "SELECT scd2_erase('people', '{\"email\": \"ann@example.org\"}')" 1
assert_sql "SELECT inserted, skipped FROM scd2_sync('people', 'source')" '0|1'
assert_sql "SELECT scd2_unerase('people', '{\"email\": \"ann@EXAMPLE.org\"}')" t
assert_sql "SELECT inserted, skipped FROM scd2_sync('people', 'source')" '1|0'
