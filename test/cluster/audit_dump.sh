# shellcheck shell=bash
#
# The load log survives a dump, into a cluster where every OID differs, and
# each entry still belongs to its table.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=error'

# The log as one role sees it.
report() {
	sql "SET ROLE $1; SELECT * FROM scd2_audit ORDER BY id;
		SELECT * FROM scd2_audit_warning ORDER BY audit_id, kind" "${@:2}"
}

same_log() {
	for role in postgres ann bob; do
		assert_eq "$(on new report "$role" -d "$1")" "$(on old report "$role")" "$role's log in $1"
	done
}

cluster_create new
sql 'CREATE ROLE filler; CREATE ROLE bob; CREATE ROLE ann; CREATE TABLE filler ()'
cluster_create old
sql >/dev/null <<'SQL'
CREATE ROLE ann LOGIN;
CREATE ROLE bob;
CREATE SCHEMA ann AUTHORIZATION ann;
CREATE SCHEMA bob AUTHORIZATION bob;
SET ROLE ann;
CREATE TABLE src AS SELECT 1 AS id, 'a' AS v, date '2024-01-01' AS u;
SELECT scd2_sync('first_name', 'src', key => 'id', updated_at => 'u');
UPDATE src SET v = 'b';
ALTER TABLE src ADD COLUMN w int;
SELECT scd2_sync('first_name', 'src');
ALTER TABLE first_name RENAME TO renamed;
SELECT scd2_sync('never_made', 'src', key => 'w', on_error => 'log');
SELECT scd2_sync('dropped', 'src');
SELECT scd2_enable('dropped', protect => false);
DROP TABLE dropped CASCADE;
SET ROLE bob;
CREATE TABLE src AS SELECT 1 AS id;
SELECT scd2_sync('t', 'src');
RESET ROLE;
CREATE TABLE ann.dropped ();
ALTER TABLE ann.dropped OWNER TO bob;
SQL
assert_sql 'SET ROLE ann; SELECT string_agg("table", $$ $$ ORDER BY id) FROM scd2_audit' \
	'renamed renamed never_made dropped'
assert_sql 'SELECT count(*) FROM scd2_audit_warning' 2

on new sql 'CREATE DATABASE plain'
pg_dump | on new sql '' -d plain >/dev/null
same_log plain

on new sql 'CREATE DATABASE parallel'
pg_dump -Fc --inserts -f "$SCRATCH/dump"
on new pg_restore -j 2 --exit-on-error -d parallel "$SCRATCH/dump"
same_log parallel

on new sql 'CREATE DATABASE in_parts'
pg_dump --schema-only | on new sql '' -d in_parts >/dev/null
pg_dump --data-only --disable-triggers | on new sql '' -d in_parts >/dev/null
same_log in_parts
assert_eq "$(on new sql 'SELECT count(*) FROM scd2_private.scd2_audit_dump' -d in_parts)" 0

# The extracts are still known, so an earlier one is late.
for database in plain parallel in_parts; do
	PGDATABASE=$database on new assert_error \
		"SET ROLE ann; SELECT scd2_sync('renamed', 'src', at => '2024-02-01')" 'has a later extract'
done

# Restored entries still follow their table, and new ones come after them.
on new sql "SET ROLE ann; ALTER TABLE renamed RENAME TO again;
	SELECT scd2_sync('again', 'src')" -d plain >/dev/null
assert_eq "$(on new sql "SELECT array_agg(id ORDER BY id) FROM scd2_audit
	WHERE \"table\" = 'again'" -d plain)" '{1,2,6}'

# A dump that leaves a table out still restores.
on new sql 'CREATE DATABASE partial'
pg_dump -N bob | on new sql '' -d partial >/dev/null
same_log partial

# The log does not stop an ordinary user's dump, which holds that user's entries.
pg_dump -U ann -N bob -T ann.dropped >"$SCRATCH/ann.sql"
assert_eq "$(grep -c $'\tsync\t' "$SCRATCH/ann.sql")" 4
