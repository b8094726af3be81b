# shellcheck shell=bash
#
# pg_partman makes, fills and drops the partitions of a table that has its
# history in place, and of one that has a destination.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=error'
cluster_create main
sql 'CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman' 2>/dev/null ||
	skip 'pg_partman is not installed'

# Release 5 has another word for declarative partitioning.
type=$(sql "SELECT CASE WHEN extversion < '5' THEN 'native' ELSE 'range' END
	FROM pg_extension WHERE extname = 'pg_partman'")

assert_versions() {
	assert_sql "SELECT string_agg(concat(id, v, CASE WHEN _scd2_active THEN '*' END),
		' ' ORDER BY id, _scd2_start) FROM $history" "$1"
	assert_sql 'SELECT * FROM scd2_check()' ''
}

# exercise TABLE ARGUMENTS HISTORY
exercise() {
	local history=$3

	sql >/dev/null <<-END
		CREATE TABLE $1 (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
		SELECT partman.create_parent('public.$1', 'id', p_type => '$type', p_interval => '10', p_premake => 1);
		SELECT scd2_enable('$1' $2);
		INSERT INTO $1 VALUES (1, 'a'), (15, 'a');
		SELECT partman.run_maintenance('public.$1');
		INSERT INTO $1 VALUES (25, 'a'), (55, 'a');
		UPDATE $1 SET v = 'b' WHERE id IN (1, 25);
	END
	assert_sql "SELECT string_agg(id::text, ' ') FROM $1_default" 55
	assert_versions '1a 1b* 15a* 25a 25b* 55a*'

	# A row that moves out of the default partition has not changed.
	sql "SELECT partman.partition_data_id('public.$1')" >/dev/null
	assert_sql "SELECT count(*) FROM $1_default" 0
	assert_versions '1a 1b* 15a* 25a 25b* 55a*'

	# Retention detaches a partition, or drops it.
	sql "SELECT partman.drop_partition_id('public.$1', 40, p_keep_table => true)" >/dev/null
	assert_versions '1a 1b 15a* 25a 25b* 55a*'
	sql "SELECT partman.drop_partition_id('public.$1', 30, p_keep_table => false)" >/dev/null
	assert_versions '1a 1b 15a 25a 25b* 55a*'
}

exercise here '' here_history
exercise away ", destination => 'history'" history.away_history

# Its own tables are left alone.
assert_sql "SELECT bool_and(status = 'skipped') FROM scd2_enable_schema('partman', 'history')" t
