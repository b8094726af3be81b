# shellcheck shell=bash
#
# The readers, against the queries that one would write by hand on one heap
# that holds every version and is keyed (id, start).
. test/bench/lib.sh

keys=$(scaled 20000)
facts=$(scaled 200000)

# Every key changes once a day, for 100 days.  VACUUM stands in for autovacuum.
sql '' <test/bench/contenders.sql
sql >/dev/null <<-SQL
	CREATE TABLE t AS SELECT * FROM accounts(1, $keys);
	ALTER TABLE t ADD PRIMARY KEY (id);
	SELECT scd2_enable('t', start => '2025-01-01');
	SELECT format('SELECT scd2_set_time(%L); UPDATE t SET mrr = (mrr + 1 + id * %s %% 900) %% 997',
		date '2025-01-01' + day, day), 'VACUUM t'
	FROM generate_series(1, 99) day \\gexec

	CREATE TABLE heap AS SELECT * FROM t_history ORDER BY _scd2_start, id;
	ALTER TABLE heap ADD PRIMARY KEY (id, _scd2_start);

	SELECT setseed(0);
	CREATE TABLE facts AS
	SELECT 1 + floor(random() * $keys)::int AS id,
		timestamptz '2025-01-01' + random() * interval '100 days' AS at
	FROM generate_series(1, $facts);
	VACUUM ANALYZE;
	CHECKPOINT;
SQL

# compare WORK BY-HAND WITH-SCD2
compare() {
	local -A queries=([by hand]=$2 [scd2]=$3)
	local i names=('by hand' scd2)

	for i in $(in_turn 0 1); do
		WARM_UP="EXPLAIN ${queries[${names[i]}]}" \
			time_sql "$1" "${names[i]}" "${queries[${names[i]}]}"
	done
}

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

# states [NOTE]
states() {
	whole_table "day 99 of 100${1-}" '2025-04-09 12:00'
	whole_table "day 10 of 100${1-}" '2025-01-10 12:00'
	compare "point-in-time join of $facts facts${1-}" \
		'SELECT sum(mrr) FROM facts f
		JOIN heap v ON v.id = f.id AND _scd2_start <= f.at AND _scd2_end > f.at' \
		'SELECT sum(mrr) FROM facts f, t_as_of(f.at, f.id)'
	compare "sum over current_view${1-}" \
		'SELECT sum(mrr) FROM heap WHERE _scd2_active' \
		'SELECT sum(mrr) FROM current_view(NULL::t)'
}

for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	states
	PGOPTIONS+=' -c max_parallel_workers_per_gather=0' states ', no workers'
	lost_revenue 'transitions against LAG of the row' heap '(before).mrr'
	lost_revenue 'transitions against LAG of one column' mrr before
	lost_revenue 'the same, last 10 days' mrr before "'2025-04-01'"
	lost_revenue 'the same, last day' mrr before "'2025-04-10'"
done
report ratios "Time against one heap, $keys keys of 100 versions" 'by hand' scd2
