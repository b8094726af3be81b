# shellcheck shell=bash
#
# The range join as analysts write it, against the same query on a well-indexed
# table that holds every version.
. test/bench/history.sh

# join_facts WORK RELATION JOIN FACTS [CONDITION]
join_facts() {
	local query="SELECT count(*), sum(mrr) FROM $4 f $3 % v
		ON v.id = f.id AND ${5:-f.at >= v._scd2_start AND f.at < v._scd2_end}"

	compare "$1" "${query/\%/heap}" "${query/\%/$2}"
}

for churn in even skewed; do
	make_history $churn

	# Facts about the keys that change most, as orders are for busy customers.
	sql "CREATE TABLE busy_facts AS SELECT id, _scd2_start + interval '1 second' AS at
			FROM heap ORDER BY random() LIMIT $facts / 10;
		CREATE TABLE few_facts AS TABLE facts LIMIT $facts / 100" \
		-c 'VACUUM ANALYZE busy_facts, few_facts'

	for ((round = 1; round <= BENCH_ROUNDS; round++)); do
		join_facts "$facts facts, inline table" t JOIN facts
		join_facts "$facts facts, t_history" t_history JOIN facts
		join_facts 'the same, LEFT JOIN' t_history 'LEFT JOIN' facts
		join_facts 'the same, BETWEEN' t_history JOIN facts 'f.at BETWEEN v._scd2_start AND v._scd2_end'
		join_facts 'a tenth as many, of busy keys' t_history JOIN busy_facts
		join_facts 'a hundredth as many' t_history JOIN few_facts
	done
	report ratios "$churn churn: $keys keys, $(sql 'SELECT count(*) FROM heap') versions" 'by hand' scd2
done
