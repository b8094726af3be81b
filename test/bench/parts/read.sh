# shellcheck shell=bash
#
# The readers, against the queries that one would write by hand on one
# well-indexed table that holds every version.
. test/bench/history.sh

whole_table() {
	compare "as_of, whole table, $1" \
		"SELECT sum(mrr) FROM heap WHERE _scd2_start <= '$2' AND _scd2_end > '$2'" \
		"SELECT sum(mrr) FROM as_of(NULL::t, '$2')"
}

# lost_revenue WORK LAGGED BEFORE [SINCE]: BEFORE is the last mrr, given lag(LAGGED).
lost_revenue() {
	compare "$1" \
		"SELECT date_trunc('month', _scd2_start), sum($3 - mrr)
		FROM (SELECT *, lag($2) OVER (PARTITION BY id ORDER BY _scd2_start) AS before
			FROM heap) v
		WHERE mrr < $3 ${4:+AND _scd2_start >= $4} GROUP BY 1 ORDER BY 1" \
		"SELECT date_trunc('month', changed_at), sum((old_row).mrr - (new_row).mrr)
		FROM transitions(NULL::t ${4:+, $4})
		WHERE (new_row).mrr < (old_row).mrr GROUP BY 1 ORDER BY 1"
}

states() {
	whole_table 'day 99 of 100' '2025-04-09 12:00'
	whole_table 'day 50 of 100' '2025-02-19 12:00'
	whole_table 'day 10 of 100' '2025-01-10 12:00'
}

# The pages that the versions of day 50 would fill by themselves.
result_pages() {
	sql "CREATE TEMP TABLE result AS SELECT * FROM as_of(NULL::t, '2025-02-19 12:00')" \
		-c "SELECT pg_relation_size('result') / current_setting('block_size')::int"
}

for churn in even skewed; do
	make_history $churn
	for ((round = 1; round <= BENCH_ROUNDS; round++)); do
		states
		compare "point-in-time join of $facts facts, by t_as_of" \
			'SELECT sum(mrr) FROM facts f
			JOIN heap v ON v.id = f.id AND _scd2_start <= f.at AND _scd2_end > f.at' \
			'SELECT sum(mrr) FROM facts f, t_as_of(f.at, f.id)'
		compare 'sum over current_view' \
			'SELECT sum(mrr) FROM heap WHERE _scd2_active' \
			'SELECT sum(mrr) FROM current_view(NULL::t)'
		lost_revenue 'transitions against LAG of the row' heap '(before).mrr'
		lost_revenue 'transitions against LAG of one column' mrr before
		lost_revenue 'the same, last 10 days' mrr before "'2025-04-01'"
		lost_revenue 'the same, last day' mrr before "'2025-04-10'"
	done
	report ratios "$churn churn: $keys keys, $(sql 'SELECT count(*) FROM heap') versions" 'by hand' scd2

	sql 'CALL scd2_maintain()' -c 'VACUUM ANALYZE' -c 'CALL scd2_maintain()'
	for ((round = 1; round <= BENCH_ROUNDS; round++)); do
		states
	done
	report ratios "after scd2_maintain; the result fills $(result_pages) pages" 'by hand' scd2
done
