# shellcheck shell=bash
#
# Logical replication from the cluster "source".

. test/lib/test.sh

# Each table's first copy would otherwise wait seconds for a worker.
# shellcheck disable=SC2034
SUBSCRIBER=('wal_retrieve_retry_interval = 20ms' 'max_worker_processes = 24'
	'max_logical_replication_workers = 16' 'max_replication_slots = 20')

source_sql() {
	PGDATABASE=postgres on source sql "$@"
}

# It has no scd2 unless the test creates it.
create_source() {
	cluster_init source 'wal_level = logical' 'logical_decoding_work_mem = 64kB' \
		'max_replication_slots = 20' 'max_wal_senders = 20'
	cluster_start source
	source_sql 'CREATE TABLE beats (n serial PRIMARY KEY)'
}

# wait_for, except that an error in a worker ends the test at once.
wait_for_workers() {
	local errors='EXISTS (SELECT FROM pg_stat_subscription_stats
		WHERE apply_error_count + sync_error_count > 0)'

	wait_for "SELECT ($1) OR $errors OR NOT EXISTS (SELECT FROM pg_subscription WHERE subenabled)"
	[ "$(sql "SELECT $1")" = t ] || fail "$(grep -A3 -E 'ERROR|signal' "$PGHOST/log" | head -n 20)"
}

# subscribe NAME [OPTIONS]: subscribe to the publication "everything", which
# has to include the table "beats", and wait for the first copy.
subscribe() {
	sql 'CREATE TABLE beats (n int PRIMARY KEY)'
	sql 'SET client_min_messages = warning' -c "CREATE SUBSCRIPTION $1
		CONNECTION 'host=$(cluster_dir source) dbname=postgres user=postgres'
		PUBLICATION everything ${2:+WITH ($2)}"
	wait_for_workers "NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srsubstate <> 'r')"
}

# Wait until everything that the source has committed is applied.
catch_up() {
	wait_for_workers "EXISTS (SELECT FROM beats
		WHERE n = $(source_sql 'INSERT INTO beats DEFAULT VALUES RETURNING n'))"
}
