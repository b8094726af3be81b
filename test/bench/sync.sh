#!/usr/bin/env bash
#
# test/bench/sync.sh [ROWS...]
#
# Time scd2_sync() against a hand-written snapshot (stage the differences,
# UPDATE, INSERT) with 0%, 1% and 50% of the rows changed.  Both load the same
# source, which has no index, in turns, in one throwaway cluster; the median of
# ROUNDS runs (default 3) counts.  The default is a million rows.  With several
# sizes, the last table shows how the time for each row grows.
#
# Memory is how far the loading backend's address space grew, and CPU time is
# that backend's own.  Both need Linux.

set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=test/lib/stage.sh
. test/lib/stage.sh

sizes=("${@:-1000000}")
rounds=${ROUNDS:-3}
for number in "${sizes[@]}" "$rounds"; do
	[[ $number =~ ^[1-9][0-9]*$ ]] || fail "usage: [ROUNDS=n] $0 [ROWS...]"
done

stage
export PGOPTIONS='-c client_min_messages=warning'
cluster_create bench "shared_buffers = ${SHARED_BUFFERS:-512MB}" "work_mem = ${WORK_MEM:-4MB}" \
	"max_wal_size = 4GB" "autovacuum = off" "jit = off"

sql <<'SQL'
CREATE TABLE results (rows bigint, percent int, method text, seconds float8,
	cpu float8, megabytes float8);

CREATE FUNCTION memory(field text) RETURNS float8 LANGUAGE sql RETURN
	substring(pg_read_file('/proc/self/status', 0, 65536, true) FROM field || ':\s*(\d+)')::float8 / 1024;

CREATE FUNCTION cpu_seconds() RETURNS float8 LANGUAGE sql RETURN
	substring(pg_read_file('/proc/self/schedstat', 0, 100, true) FROM '\d+')::float8 / 1e9;

CREATE FUNCTION by_hand() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	changes bigint;
BEGIN
	CREATE TEMP TABLE stage ON COMMIT DROP AS
	SELECT s.*, false AS gone
	FROM source s LEFT JOIN snapshot t ON t.id = s.id AND t.valid_to IS NULL
	WHERE t.id IS NULL OR (s.name, s.plan, s.seats, s.balance, s.signed_up)
		IS DISTINCT FROM (t.name, t.plan, t.seats, t.balance, t.signed_up)
	UNION ALL
	SELECT t.id, NULL, NULL, NULL, NULL, NULL, true
	FROM snapshot t
	WHERE t.valid_to IS NULL AND NOT EXISTS (SELECT FROM source s WHERE s.id = t.id);
	GET DIAGNOSTICS changes = ROW_COUNT;
	ANALYZE stage (id);

	UPDATE snapshot t SET valid_to = now()
	FROM stage s WHERE t.id = s.id AND t.valid_to IS NULL;

	INSERT INTO snapshot
	SELECT id, name, plan, seats, balance, signed_up, now() FROM stage WHERE NOT gone;
	RETURN changes;
END $$;

CREATE FUNCTION by_sync() RETURNS bigint LANGUAGE sql AS $$
	SELECT inserted + updated + deleted FROM scd2_sync('target', to_regclass('source'))
$$;
SQL

new_tables() {
	sql <<-'SQL' >/dev/null
		SET client_min_messages = error;
		DROP TABLE IF EXISTS source, snapshot, target CASCADE;
		CREATE TABLE source (id bigint, name text, plan text, seats int,
			balance numeric(12,2), signed_up date);
		CREATE TABLE snapshot (LIKE source, valid_from timestamptz,
			valid_to timestamptz, PRIMARY KEY (id, valid_from));
		CREATE UNIQUE INDEX ON snapshot (id) WHERE valid_to IS NULL;
		CREATE TABLE target (LIKE source, PRIMARY KEY (id));
		SELECT scd2_enable('target');
	SQL
}

# extract ROWS ONES HALVES: the source after so many changes to one row in a
# hundred, and so many to every second row.
extract() {
	sql <<-SQL
		TRUNCATE source;
		INSERT INTO source
		SELECT n, 'customer ' || md5(n::text), (ARRAY['free', 'team', 'business'])[n % 3 + 1],
			n % 50 + (n % 100 = 0)::int * $2, n % 9973 / 7.0 + n % 2 * $3,
			date '2020-01-01' + n % 2000
		FROM generate_series(1, $1) n;
		VACUUM ANALYZE source, snapshot, target, target_scd2_archive;
	SQL
}

# measure ROWS PERCENT METHOD: one load and its commit, in a new backend.
measure() {
	local changes

	changes=$(
		sql <<-SQL
			CHECKPOINT;
			SELECT coalesce(memory('VmSize'), 0) AS size, clock_timestamp() AS start \\gset
			SELECT by_$3();
			INSERT INTO results VALUES ($1, $2, '$3',
				extract(epoch FROM clock_timestamp() - :'start'), cpu_seconds(), memory('VmPeak') - :size);
		SQL
	)
	((changes == $1 * $2 / 100 || ($2 == 50 && changes == ($1 + 1) / 2))) ||
		fail "by_$3 made $changes changes to $1 rows, not $2%"
}

for rows in "${sizes[@]}"; do
	new_tables
	extract "$rows" 0 0
	measure "$rows" 100 hand
	measure "$rows" 100 sync
	ones=0 halves=0
	for percent in 0 1 50; do
		for ((round = 1; round <= rounds; round++)); do
			ones=$((ones + (percent == 1))) halves=$((halves + (percent == 50)))
			((percent == 0 && round > 1)) || extract "$rows" "$ones" "$halves"
			((round % 2)) && methods=(hand sync) || methods=(sync hand)
			for method in "${methods[@]}"; do
				measure "$rows" "$percent" "$method"
			done
		done
	done
	[ "$(sql 'SELECT (SELECT count(*) FROM snapshot) = count(*) FROM target_history')" = t ] ||
		fail "the two methods made different numbers of versions"
done

sql "SELECT format('PostgreSQL %s, work_mem %s, shared_buffers %s, median of $rounds',
	current_setting('server_version'), current_setting('work_mem'), current_setting('shared_buffers'))"
psql -Xq -v ON_ERROR_STOP=1 -P footer=off <<'SQL'
CREATE VIEW medians AS
SELECT rows, percent, CASE percent WHEN 100 THEN 'first load' ELSE percent || '%' END AS changed,
	percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE method = 'hand') AS hand,
	percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE method = 'sync') AS sync,
	percentile_cont(0.5) WITHIN GROUP (ORDER BY cpu) FILTER (WHERE method = 'sync') AS cpu,
	max(megabytes) FILTER (WHERE method = 'sync') AS megabytes
FROM results GROUP BY rows, percent;

SELECT rows, changed, round(hand::numeric, 2) AS "by hand, s", round(sync::numeric, 2) AS "scd2_sync, s",
	round((sync / hand)::numeric, 2) AS "sync / hand", round(megabytes::numeric) AS "sync peak, MB"
FROM medians ORDER BY rows, percent;

SELECT count(DISTINCT rows) > 1 AS several FROM results \gset
\if :several
SELECT changed, rows, round((sync / rows * 1e6)::numeric, 2) AS "microseconds a row",
	round((sync / rows / first_value(sync / rows) OVER (PARTITION BY percent ORDER BY rows))::numeric, 2)
		AS "against the smallest",
	round((cpu / rows * 1e6)::numeric, 2) AS "of which CPU"
FROM medians ORDER BY percent, rows;
\endif
SQL
