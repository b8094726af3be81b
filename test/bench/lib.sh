# shellcheck shell=bash
#
# What a part of the benchmark sources.  It gets a cluster of its own.
#
# A sample is one contender's figure for one piece of work in one round, with
# the answer that it got.  A report fails unless the answers of a round agree.
. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=warning'
# Memory and the planner are as initdb leaves them.  Checkpoints and autovacuum
# are kept from landing on whichever contender is being timed.
cluster_create bench "shared_buffers = 128MB" "max_wal_size = 8GB" \
	"checkpoint_timeout = 1h" "autovacuum = off" "max_locks_per_transaction = 256"
sql 'CREATE DATABASE results'
sql '' -d results <test/bench/results.sql

round=0

# scaled NUMBER
scaled() {
	echo $(($1 * BENCH_SCALE / 100))
}

# in_turn CONTENDER...: the order for this round, in which another goes first.
in_turn() {
	local first=$(((round - 1) % $#))

	echo "${@:first+1}" "${@:1:first}"
}

# record WORK CONTENDER FIGURE [ANSWER]: with $BUFFERS, if that is set.
record() {
	printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$2" "$round" "$3" "${4-}" "${BUFFERS:-\\N}" \
		>>"$SCD2_CLUSTERS/samples"
}

# time_sql WORK CONTENDER STATEMENT: the milliseconds that it and its commit
# take, in a new connection that has first run $WARM_UP.  Its output is the
# answer, unless $ANSWER is set.
time_sql() {
	local output

	output=$(
		sql '' -v QUIET=off <<-SQL
			\\o /dev/null
			${WARM_UP-};
			\\o
			\\timing
			$3;
		SQL
	)
	record "$1" "$2" "$(sed -n 's/^Time: \([0-9.]*\).*/\1/p' <<<"$output")" \
		"${ANSWER-$(sed '/^Tim/d' <<<"$output" | cksum)}"
}

# buffers QUERY: how many it reads or hits, planning aside, after $WARM_UP.
buffers() {
	sql <<<"${WARM_UP-}; EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT YAML) $1" |
		awk '/^    (Shared|Temp) (Hit|Read) Blocks/ && !planning { sum += $NF }
			/^  Planning:/ { planning = 1 } END { print sum }'
}

# time_query WORK CONTENDER QUERY: time_sql with warm caches, and its buffers.
time_query() {
	BUFFERS=$(buffers "$3") WARM_UP="${WARM_UP-}; EXPLAIN $3" time_sql "$@"
}

# time_pgbench WORK CONTENDER SCRIPT OPTION...: the milliseconds that a thousand
# transactions take.  Each contender gets the same random numbers.
time_pgbench() {
	local output

	output=$(pgbench -n -f - --random-seed="$round" "${@:4}" <<<"$3" 2>&1) ||
		fail "$output"
	record "$1" "$2" "$(awk '/^tps/ { print 1e6 / $3 }' <<<"$output")" \
		"$(grep 'actually processed' <<<"$output")"
}

# report ratios|figures TITLE CONTENDER...: print and forget the samples so far.
# Ratios are to the first contender.
report() {
	sql '\copy samples (work, contender, round, figure, answer, buffers) FROM pstdin' \
		-d results <"$SCD2_CLUSTERS/samples"
	rm "$SCD2_CLUSTERS/samples"
	psql -Xq -d results -v ON_ERROR_STOP=1 -P footer=off -P title="$2" <<-SQL
		CALL check_answers();
		SELECT work, contender, cell, place
		FROM $1(string_to_array('$(IFS='|' && echo "${*:3}")', '|'))
		\\crosstabview work contender cell place
		TRUNCATE samples;
	SQL
}
