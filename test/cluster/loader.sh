# shellcheck shell=bash
#
# A connection's first write to an inline table sees active rows only, however
# the index that loads the library came to be.  Each "sql" is a new connection.
. test/lib/test.sh

cluster_create main "max_prepared_transactions = 1"
sql >/dev/null <<-SQL
	CREATE TABLE t (id int PRIMARY KEY, v int);
	SELECT scd2_enable('t');
	INSERT INTO t VALUES (1, 0);
	UPDATE t SET v = 1;
	SELECT scd2_disable('t');
SQL
index=t_scd2_archive__scd2_end_idx

assert_active_rows_only() {
	assert_sql 'SELECT count(*) FROM (SELECT FROM t FOR UPDATE) locked' 1
	assert_sql 'WITH u AS (DELETE FROM t WHERE false) SELECT count(*) FROM t' 1
}

# An older transaction stays open throughout.
sql "BEGIN; SELECT FROM pg_current_xact_id(); PREPARE TRANSACTION 'old'"

# The index is built over a HOT chain that the older transaction can still see.
sql 'UPDATE t_scd2_archive SET v = v' -c "SELECT scd2_enable('t')" >/dev/null
assert_active_rows_only

# A rebuild that fails leaves an invalid twin, which is not taken for the index.
sql "ROLLBACK PREPARED 'old'"
sql "BEGIN; LOCK t_scd2_archive IN ROW EXCLUSIVE MODE; PREPARE TRANSACTION 'old'"
PGOPTIONS='-c lock_timeout=100' assert_error "REINDEX INDEX CONCURRENTLY $index" 'lock timeout'
sql "ROLLBACK PREPARED 'old'"
assert_active_rows_only
sql "DROP INDEX ${index}_ccnew"
sql "REINDEX INDEX CONCURRENTLY $index"
assert_active_rows_only

# The index cannot be dropped.
assert_error "DROP INDEX $index" 'cannot drop'
assert_error "DROP INDEX CONCURRENTLY $index" 'cannot drop'

# scd2_repair replaces an index that is invalid.
sql "UPDATE pg_index SET indisvalid = false WHERE indexrelid = '$index'::regclass"
assert_sql "SELECT problem FROM scd2_check('t')" 'missing index'

# A plan that was made without the library goes when the library comes.
assert_eq "$(sql 'PREPARE p AS SELECT count(*) FROM (SELECT FROM t FOR UPDATE) locked' \
	-c 'EXECUTE p' -c "LOAD 'scd2'" -c 'EXECUTE p' | tail -n 1)" 1
sql "SELECT scd2_repair('t')" >/dev/null
assert_active_rows_only

# Under old_snapshot_threshold every build asks the planner to wait.
if [ "$PG_MAJOR" -lt 17 ]; then
	cluster_stop main
	cluster_configure main "old_snapshot_threshold = 60"
	cluster_start main
	sql "BEGIN; SELECT FROM pg_current_xact_id(); PREPARE TRANSACTION 'old'"
	for rebuild in 'REINDEX TABLE t_scd2_archive' 'VACUUM FULL t_scd2_archive'; do
		sql "$rebuild"
		assert_active_rows_only
		sql 'SELECT count(*) FROM t' -c "$rebuild" >/dev/null
		assert_active_rows_only
	done
fi
