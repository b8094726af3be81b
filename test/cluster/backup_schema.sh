# shellcheck shell=bash
#
# A dump of one schema carries its history and settings, whoever restores it.

. test/lib/backup.sh

# The load log belongs to the extension, not to the schema.
LOG='^loads?\|'
NOT_ROWS='^(schema|function|relation|column|loads?)\|'

new_target() {
	new_db copy
	sql 'CREATE EXTENSION scd2; GRANT CREATE ON DATABASE copy TO keeper, heir'
}

cluster_create main
load_fixture
sql 'CREATE ROLE heir LOGIN'
dump=$SCRATCH/dump
quietly pg_dump -Fc -n app -n 'shop*' -f "$dump"
quietly pg_dump -U keeper -Fc -n app -n 'shop*' -f "$dump.own"
quietly pg_dump -U keeper -n app -n 'shop*' -f "$dump.sql"
export PGDATABASE=copy

new_target
quietly pg_restore -d copy "$dump"
assert_whole 'one schema' "$LOG"

new_target
quietly sql '' -U keeper -f "$dump.sql"
assert_same "the owner's plain dump" "$LOG"
restore_over -U keeper -j 4 "$dump.own"
assert_whole "the owner's parallel restore" "$LOG"

new_target
quietly pg_restore -d copy -U heir --no-owner "$dump"
assert_same 'a restore as another role' "$NOT_ROWS"
sql 'REASSIGN OWNED BY heir TO keeper'
assert_whole 'a restore as another role, handed back' "$LOG"

# Nobody else can read history until the table is granted, and then can.
new_target
quietly pg_restore -d copy -U keeper --no-owner --no-privileges "$dump"
assert_same 'a restore without privileges' "$NOT_ROWS"
sql 'GRANT USAGE ON SCHEMA app TO reader'
assert_error 'SET ROLE reader; TABLE app.tags_history' 'permission denied'
assert_error 'SET ROLE reader; TABLE app.tags_scd2_archive' 'permission denied'
sql 'GRANT SELECT ON app.tags TO reader'
assert_sql 'SET ROLE reader; SELECT count(*) FROM app.tags_history' 2
assert_whole 'a restore without privileges' "$NOT_ROWS"
