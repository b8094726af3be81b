# shellcheck shell=bash
#
# What scd2 costs statements on other tables: in a database without it, and
# with the library loaded beside no history-mode tables and beside many.
. test/bench/lib.sh

rows=$(scaled 100000)
many=$(scaled 500)
contenders=(without '0 tables' "$many tables")

for contender in "${contenders[@]}"; do
	createdb "$contender"
	sql '' -d "$contender" <<-SQL
		CREATE TABLE t AS SELECT n AS id, 0 AS mrr FROM generate_series(1, $rows) n;
		ALTER TABLE t ADD PRIMARY KEY (id);
	SQL
	[ "$contender" = without ] || sql 'CREATE EXTENSION scd2' -d "$contender" \
		-c "ALTER DATABASE \"$contender\" SET session_preload_libraries = scd2"
done
sql '' -d "$many tables" >/dev/null <<-SQL
	SELECT format('CREATE TABLE h%s (id int PRIMARY KEY, v int)', n),
		format('SELECT scd2_enable(''h%s'')', n)
	FROM generate_series(1, $many) n \\gexec
SQL

# compare WORK TRANSACTIONS PROTOCOL SCRIPT
compare() {
	local i

	for i in $(in_turn 0 1 2); do
		PGDATABASE=${contenders[i]} time_pgbench "1000 x $1" "${contenders[i]}" \
			"\\set id random(1, $rows)"$'\n'"$4" -M "$3" -t $(($(scaled "$2") + 1))
	done
}

# The differences are small, so there are more rounds, and shorter ones.
for ((round = 1; round <= 3 * BENCH_ROUNDS; round++)); do
	compare 'SELECT, simple' 3000 simple 'SELECT mrr FROM t WHERE id = :id'
	compare 'UPDATE, simple' 3000 simple 'UPDATE t SET mrr = mrr + 1 WHERE id = :id'
	compare 'UPDATE, prepared' 3000 prepared 'UPDATE t SET mrr = mrr + 1 WHERE id = :id'
	for kind in '' 'TEMP '; do
		compare "CREATE, ALTER, DROP ${kind}TABLE" 100 simple \
			"CREATE ${kind}TABLE x (a int); ALTER TABLE x ADD b int; DROP TABLE x;"
	done
done
report ratios 'Time against a database without scd2' "${contenders[@]}"
