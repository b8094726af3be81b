# shellcheck shell=bash
#
# What scd2_correct() costs, by the versions that it touches, in a history and in
# one with ten times the versions for each key.
. test/bench/lib.sh

keys=$(scaled 10000)
declare -A days=([history]=20 ['ten times as long']=200)
contenders=(history 'ten times as long')

# Every key changes on every day, so the archive is in order of time, and a key's
# versions lie on as many pages.  The corrections are in the middle.
for contender in "${contenders[@]}"; do
	createdb -T postgres "$contender"
	sql '' -d "$contender" >/dev/null <<-SQL
		CREATE FUNCTION day(n int) RETURNS timestamptz IMMUTABLE
			RETURN to_timestamp(1704067200 + 86400 * n);
		CREATE TABLE t (id int PRIMARY KEY, name text, region int, price numeric);
		SELECT scd2_enable('t');
		CREATE VIEW feed AS
		SELECT id, md5(id::text) AS name, id % 100 AS region, d AS price, day(d) AS at
		FROM generate_series(1, $keys) id,
			generate_series(-${days[$contender]} / 2, ${days[$contender]} / 2) d;
		SELECT scd2_apply('t', 'feed', 'at');
		VACUUM ANALYZE;
	SQL
done

# correct VERSIONS MATCH DAYS: give that many days a price that they did not have.
correct() {
	local call="SELECT scd2_correct('t', '$2', '{\"price\": %d}', day(0), day($3))"

	for contender in $(in_turn 0 1); do
		contender=${contenders[contender]}
		export PGDATABASE=$contender
		# The first call loads the catalogs; each later one corrects the one before.
		# shellcheck disable=SC2059
		WARM_UP=$(printf "$call" $((1000 * round + 1))) \
			time_sql "$1" "$contender" "$(printf "$call" $((1000 * round + 2)))"
	done
}

for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	correct '1 version of a key' '{"id": 1}' 1
	correct "$((keys / 100)) versions, matched by a column without an index" '{"region": 2}' 1
	correct "$keys versions, one of every key" '{}' 1
done
report ratios 'Time against the shorter history' "${contenders[@]}"
