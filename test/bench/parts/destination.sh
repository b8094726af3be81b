# shellcheck shell=bash
#
# What a destination adds to each kind of write, and how long enabling one keeps
# the source's writers waiting.
. test/bench/contenders.sh

contenders=(plain destination)
rows=$(scaled 1000000)
third=$((rows / 3))
singles=$(scaled 20000)

statement() {
	time_sql "$1" "$PGDATABASE" "$2"
}

one_row_updates() {
	time_pgbench "1000 one-row UPDATEs, $1" "$PGDATABASE" \
		"\\set id random(1, $rows)
		UPDATE t SET mrr = mrr + 1 WHERE id = :id" -M "$1" -t "$2"
}

fill() {
	start_afresh
	sql "INSERT INTO t SELECT * FROM accounts(1, $rows)" -c 'VACUUM ANALYZE'
}

# Each of these holds its lock from start to commit.
blocking() {
	ANSWER='' PGDATABASE=destination time_sql "$1" destination "$2"
}

for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	each fill
	sql 'CREATE EXTENSION scd2' -d destination
	blocking "scd2_enable, $rows rows" "SELECT scd2_enable('t', destination => 'history')"
	blocking "scd2_repair, $rows rows that are in step" "SELECT scd2_repair('t')"
	blocking 'ADD COLUMN with a default' 'ALTER TABLE t ADD extra int DEFAULT 1'
	blocking "DROP COLUMN with $rows values" 'ALTER TABLE t DROP extra'
done
report figures 'Milliseconds for which writers wait' destination

for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	each fill
	sql "CREATE EXTENSION scd2; SELECT scd2_enable('t', destination => 'history')" \
		-c 'VACUUM ANALYZE' -d destination >/dev/null
	each statement "UPDATE of $third rows" "UPDATE t SET mrr = mrr + 1 WHERE id <= $third"
	each sql 'VACUUM ANALYZE'
	each one_row_updates prepared "$singles"
	each one_row_updates simple $((singles / 4))
	each statement "INSERT of $third rows" \
		"INSERT INTO t SELECT * FROM accounts($rows + 1, $rows + $third)"
	each sql 'VACUUM ANALYZE'
	each statement "UPDATE of $third rows that changes nothing" \
		"UPDATE t SET mrr = mrr WHERE id > $rows"
	each statement "DELETE of $third rows" "DELETE FROM t WHERE id <= $third"
	same "SELECT checksum('t')"
	PGDATABASE=destination assert_sql "SELECT checksum('t') = checksum('history.t'), count(*) > 2 * $third
		FROM history.t_scd2_archive" 't|t'
done
report ratios 'Time against a plain table' "${contenders[@]}"
