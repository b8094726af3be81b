# shellcheck shell=bash
#
# A dump of the whole database restores, in each way that one can be restored.

. test/lib/backup.sh

cluster_create main
load_fixture
dump=$SCRATCH/dump
quietly pg_dump -f "$dump.sql"
quietly pg_dump --column-inserts --load-via-partition-root -f "$dump.inserts"
quietly pg_dump -Fc -f "$dump"
export PGDATABASE=copy

new_db copy
quietly sql '' -f "$dump.sql"
assert_whole 'a plain dump'

new_db copy
quietly sql '' -f "$dump.inserts"
assert_whole 'a dump of INSERT commands'

new_db copy
quietly pg_restore -d copy --single-transaction "$dump"
assert_same 'a restore in one transaction'

restore_over "$dump"
assert_same 'a restore over the same tables'

restore_over --single-transaction "$dump"
assert_whole 'a restore over the same tables, in one transaction'

new_db copy
quietly pg_restore -d copy --clean --if-exists "$dump"
assert_same 'a restore with nothing to clean'
