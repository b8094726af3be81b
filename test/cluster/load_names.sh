# shellcheck shell=bash
#
# Sync, apply and import match names by one rule, in a locale that knows the
# case of letters beyond ASCII and in one that does not.

. test/lib/test.sh

cluster_create main
for locale in C C.UTF-8; do
	sql "CREATE DATABASE \"$locale\" TEMPLATE template0 ENCODING UTF8 LOCALE '$locale'"
	PGDATABASE=$locale PGCLIENTENCODING=UTF8 sql <<'SQL'
SET client_min_messages = warning;
CREATE EXTENSION scd2;
CREATE TABLE synced (id int PRIMARY KEY, "Größe" int);
CREATE TABLE applied (LIKE synced INCLUDING ALL);
CREATE TABLE imported (LIKE synced INCLUDING ALL);
SELECT scd2_enable(t) FROM unnest('{synced,applied,imported}'::regclass[]) t;
CREATE VIEW src AS
SELECT 1 AS "ID", 7 AS "GRÖßE", tstzrange('2024-01-01', NULL) AS "SPAN", date '2024-01-01' AS "Day";
SQL
done
export PGCLIENTENCODING=UTF8 PGDATABASE
sync="SELECT message FROM scd2_sync('synced', 'src', key => 'Id', on_schema_change => 'ignore')"
apply="SELECT FROM scd2_apply('applied', 'src', 'day')"
import="SELECT FROM scd2_import('imported', 'src', start_column => 'span')"

PGDATABASE=C.UTF-8
sql "$sync; $apply; $import"
assert_sql 'SELECT s."Größe", a."Größe", i."Größe" FROM synced s, applied a, imported i' '7|7|7'

# Where the column finds no partner, every load says so.
PGDATABASE=C
assert_sql "$sync" 'column "Größe" is missing from the source, and keeps its values'
assert_error "$apply" 'lacks columns of table "applied": "Größe"'
sql "$import" 2>&1 | grep 'WARNING:  relation "src" lacks columns of table "imported": "Größe"'
