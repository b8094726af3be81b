# shellcheck shell=bash
#
# A parallel restore may create objects in any order that their dependencies
# allow, and at once.  RESTORES says how many times to try.

. test/lib/backup.sh

cluster_create main
load_fixture
dump=$SCRATCH/dump
quietly pg_dump -Fd -j 2 -f "$dump"
export PGDATABASE=copy

# The unlucky orders, for certain: each archive's policies before its table's...
pg_restore -l "$dump" >"$SCRATCH/list"
{
	grep -vE ' (POLICY|ROW SECURITY|ACL) ' "$SCRATCH/list"
	grep -E ' (POLICY|ROW SECURITY) .*_scd2_archive' "$SCRATCH/list"
	grep -E ' (POLICY|ROW SECURITY) ' "$SCRATCH/list" | grep -v _scd2_archive
	grep ' ACL ' "$SCRATCH/list" | tac
} >"$SCRATCH/reordered"
new_db copy
quietly pg_restore -d copy -L "$SCRATCH/reordered" "$dump"
assert_same 'a restore in another order'

# ...and commands on a root, or on a partition, while another job has the other.
while_locked() {
	sql "BEGIN; LOCK ONLY $1; PREPARE TRANSACTION 'job'"
	sql "BEGIN; SET lock_timeout = '10s'; $2; ROLLBACK"
	sql "ROLLBACK PREPARED 'job'"
}
while_locked 'app.seats_east IN ROW EXCLUSIVE MODE' '
	CREATE POLICY p ON app.seats USING (true);
	CREATE POLICY p ON app.seats_scd2_archive USING (true);
	ALTER TABLE app.seats ENABLE ROW LEVEL SECURITY;
	ALTER TABLE ONLY app.seats REPLICA IDENTITY FULL;
	ALTER TABLE ONLY app.seats ADD UNIQUE (region, id)'
while_locked 'app.seats_west IN ACCESS EXCLUSIVE MODE' '
	CREATE TRIGGER t BEFORE TRUNCATE ON app.seats_east EXECUTE FUNCTION app.shout()'
while_locked app.seats 'ALTER TABLE app.seats_scd2_archive ENABLE ALWAYS TRIGGER scd2_guard_truncate'
while_locked app.seats '
	CREATE TRIGGER t BEFORE TRUNCATE ON app.seats_scd2_archive EXECUTE FUNCTION app.shout();
	ALTER TABLE app.seats_scd2_archive DISABLE TRIGGER t'

for ((round = 0; round < ${RESTORES:-5}; round++)); do
	jobs=$((2 + round * 3 % 15))
	new_db copy
	quietly pg_restore -d copy -j $jobs "$dump"
	assert_same "a restore with $jobs jobs"
done

restore_over -j 4 "$dump"
assert_whole 'a parallel restore over the same tables'
