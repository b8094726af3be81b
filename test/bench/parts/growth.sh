# shellcheck shell=bash
#
# The same work at one size and at ten times that size.  A ratio of 10 is
# linear; work that should not depend on the size is marked "fixed".
. test/bench/lib.sh

sizes=(1x 10x)

# step WORK STATEMENT: the sizes get different answers, so none is kept.
step() {
	WARM_UP="LOAD 'scd2'; ${WARM_UP-}" ANSWER='' time_sql "$1" "$size" "$2"
}

# repeat TIMES STATEMENTS: as PL/pgSQL, counting in "i".
repeat() {
	echo "DO \$\$ BEGIN FOR i IN 1 .. $1 LOOP $2; END LOOP; END \$\$"
}

new_table() {
	sql "CREATE TABLE $1 (id int PRIMARY KEY, $2)" \
		-c "SELECT scd2_enable('$1')" >/dev/null
}

grow_rows() {
	new_table r 'v int'
	step 'rows: INSERT' "INSERT INTO r SELECT n, 0 FROM generate_series(1, $1) n"
	step 'rows: UPDATE' 'UPDATE r SET v = 1'
	sql 'VACUUM ANALYZE r, r_scd2_archive'
	step 'rows: as_of' 'SELECT sum(v) FROM as_of(NULL::r, now())'
	step 'rows: transitions' 'SELECT count(*) FROM transitions(NULL::r)'
	step 'rows: delete and reload' "WITH gone AS (DELETE FROM r RETURNING id)
		INSERT INTO r SELECT id, 1 + id % 2 FROM gone"
	assert_sql 'SELECT count(*) FROM r' $(($1 * 2 + ($1 + 1) / 2))
}

grow_versions() {
	new_table k 'v int'
	sql 'INSERT INTO k VALUES (1, 0)'
	step 'versions of a key: writing them' "$(repeat "$1" 'UPDATE k SET v = i; COMMIT')"
	sql 'VACUUM ANALYZE k, k_scd2_archive'
	step 'versions of a key: transitions' 'SELECT count(*) FROM transitions(NULL::k)'
	step 'versions of a key: as_of the key (fixed)' \
		"$(repeat 5000 'PERFORM FROM k_as_of(now(), 1)')"
	step 'versions of a key: DELETE, INSERT (fixed)' \
		"$(repeat 500 'DELETE FROM k; COMMIT; INSERT INTO k VALUES (1, 0); COMMIT')"
	assert_sql 'SELECT count(*) FROM k' $(($1 + 501))
}

grow_columns() {
	local rows

	rows=$(scaled 20000)
	new_table c "$(seq -s, -f 'c%g int DEFAULT 0' "$1")"
	step 'columns: INSERT' "INSERT INTO c SELECT generate_series(1, $rows)"
	step 'columns: UPDATE' "UPDATE c SET c$1 = 1"
	step 'columns: transitions' 'SELECT count(*) FROM transitions(NULL::c)'
	assert_sql 'SELECT count(*) FROM c' $((rows * 2))
}

grow_tables() {
	local write_all

	write_all=$(repeat "$1" "EXECUTE format('UPDATE h%s SET v = v + 1', i)")
	step 'tables: scd2_enable' "$(repeat "$1" "
		EXECUTE format('CREATE TABLE h%s (id int PRIMARY KEY, v int)', i);
		EXECUTE format('INSERT INTO h%s VALUES (1, 0)', i);
		PERFORM scd2_enable(format('h%s', i)); COMMIT")"
	WARM_UP=$write_all step 'tables: one UPDATE of each' "$write_all"
	WARM_UP=$write_all step 'tables: DDL on another (fixed)' \
		"$(repeat 200 'CREATE TEMP TABLE x (a int); DROP TABLE x; COMMIT')"
	assert_sql "SELECT count(*) FROM h$1" 4
}

# Few rounds will do to tell 10 from 100.
for ((round = 1; round <= (BENCH_ROUNDS + 1) / 2; round++)); do
	for size in $(in_turn "${sizes[@]}"); do
		export PGDATABASE=postgres
		sql "CREATE DATABASE growth_${round}_$size"
		PGDATABASE=growth_${round}_$size
		sql 'CREATE EXTENSION scd2'
		grow_rows $(($(scaled 30000) * ${size%x}))
		grow_versions $(($(scaled 5000) * ${size%x}))
		grow_columns $((20 * ${size%x}))
		grow_tables $((($(scaled 49) + 1) * ${size%x}))
	done
done
report ratios 'Time at ten times the size' "${sizes[@]}"
