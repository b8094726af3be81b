# shellcheck shell=bash
#
# A travelling query, against the same query written with as_of.  What the
# hooks cost a connection that does not travel is in the part "unrelated".
. test/bench/history.sh

at=2025-02-19
ways=(as_of travel)
tables=("as_of(NULL::t, '$at')" t)
options=("$PGOPTIONS -c session_preload_libraries=scd2")
options+=("${options[0]} -c scd2.as_of=$at")

# once WORK QUERY, often WORK PROTOCOL QUERY: % stands for the table.
once() {
	local i

	for i in $(in_turn 0 1); do
		PGOPTIONS="${options[i]} -c client_min_messages=error" \
			time_query "$1" "${ways[i]}" "${2//\%/${tables[i]}}"
	done
}

often() {
	local i

	for i in $(in_turn 0 1); do
		PGOPTIONS=${options[i]} time_pgbench "1000 x $1" "${ways[i]}" \
			"\\set id random(1, $keys)"$'\n'"${3//\%/${tables[i]}}" -M "$2" -t $(($(scaled 3000) + 1))
	done
}

make_history skewed
for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	once 'sum of the whole table' 'SELECT sum(mrr) FROM %'
	once "join of $facts facts" 'SELECT sum(mrr) FROM facts JOIN % v USING (id)'
	once 'join with itself' 'SELECT sum(b.mrr) FROM % a JOIN % b ON b.id = a.mrr'
	often 'one key, simple' simple 'SELECT mrr FROM % WHERE id = :id'
	often 'one key, prepared' prepared 'SELECT mrr FROM % WHERE id = :id'
done
report ratios "Time against as_of, $keys keys at day 50 of 100" "${ways[@]}"
