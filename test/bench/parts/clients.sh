# shellcheck shell=bash
#
# Eight clients at once.  Each has keys of its own, since some peers fail a
# transaction that loses a race for a row.
. test/bench/contenders.sh

rows=$(scaled 300000)
columns='id, name, plan, status, mrr, signed_up'

updates() {
	time_pgbench '1000 one-row UPDATEs, prepared' "$PGDATABASE" \
		"\\set id random(0, $rows / 8 - 1) * 8 + :client_id + 1
		UPDATE t SET mrr = mrr + 1 WHERE id = :id" \
		-M prepared -c 8 -j 2 -t "$(scaled 4000)"
}

round=1
each start_afresh
each sql "INSERT INTO t ($columns) SELECT * FROM accounts(1, $rows)" -c 'VACUUM ANALYZE'
for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	each updates
done
same_rows_and_history
report ratios 'Time against a plain table, 8 clients' "${contenders[@]}"
