#!/usr/bin/env bash
#
# test/bench/memory.sh [ROWS]
#
# Peak private memory of the backend that updates every row of a history-mode
# table in one transaction, and restamps them all at commit; and the same for a
# plain table and for a source.
# The default is ten million rows, which takes about 6 GB of disk.
# Fails if the peak reaches 512 MB.
#
# The figure, from Linux's /proc, is the backend's private memory at the start
# plus the most that its address space grew by, so no short peak can escape it.

set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=test/lib/stage.sh
. test/lib/stage.sh

rows=${1:-10000000}
limit=512
[[ $rows =~ ^[1-9][0-9]*$ ]] || fail "usage: $0 [ROWS]"

stage
export PGOPTIONS='-c client_min_messages=warning'
cluster_create bench "shared_buffers = 256MB" "max_wal_size = 2GB" \
	"autovacuum = off" "jit = off"

sql <<'SQL'
CREATE FUNCTION megabytes(field text) RETURNS float8 LANGUAGE sql RETURN
	substring(pg_read_file('/proc/self/status', 0, 65536)
		FROM field || ':\s*(\d+)')::float8 / 1024;
SQL

# measure TABLE: prints megabytes, and the seconds of UPDATE and of COMMIT.
measure() {
	sql <<-SQL
		SET scd2.stamp = 'commit';
		SELECT megabytes('RssAnon') - megabytes('VmSize') AS base \\gset
		BEGIN;
		UPDATE $1 SET balance = balance + 1;
		SELECT now() AS began, clock_timestamp() AS updated \\gset
		COMMIT;
		SELECT round(:base + megabytes('VmPeak')),
			round(extract(epoch FROM :'updated' - timestamptz :'began'), 1),
			round(extract(epoch FROM now() - :'updated'), 1), :'updated';
	SQL
}

printf '%-8s %10s %8s %9s %9s\n' table rows 'peak MB' 'UPDATE s' 'COMMIT s'
for table in plain history source; do
	sql "CREATE TABLE $table AS
			SELECT g AS id, 0 AS balance FROM generate_series(1, $rows) g;
		ALTER TABLE $table ADD PRIMARY KEY (id)"
	case $table in
	plain) versions= ;;
	history) versions=$(sql "SELECT scd2_enable('history')") ;;
	source) versions=$(sql "SELECT scd2_enable('source', destination => 'past')") ;;
	esac
	result=$(measure $table)
	IFS='|' read -r peak update commit updated <<<"$result"
	printf '%-8s %10d %8d %9s %9s\n' $table "$rows" "$peak" "$update" "$commit"

	if [ "$versions" ]; then
		restamped=$(sql "SELECT count(*) FROM $versions
			WHERE CASE WHEN _scd2_active THEN _scd2_start ELSE _scd2_end END >= '$updated'")
		[ "$restamped" -eq $((2 * rows)) ] || fail "only $restamped rows were restamped"
		[ "$peak" -lt $limit ] || fail "the peak is not under $limit MB"
	fi
	[ $table = source ] || sql "SET client_min_messages = error; DROP TABLE $table CASCADE"
done
