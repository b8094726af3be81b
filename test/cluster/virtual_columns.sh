# shellcheck shell=bash
#
# Travel and the range join compute a virtual column from each version's values.
. test/lib/test.sh

[ "$PG_MAJOR" -ge 18 ] || skip 'virtual columns came with PostgreSQL 18'

cluster_create main
sql >/dev/null <<-SQL
	CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * v) VIRTUAL, v int);
	CREATE TABLE source (LIKE t INCLUDING ALL);
	SELECT scd2_enable('t'), scd2_enable('source', destination => 'history');
	SELECT format('SELECT scd2_set_time(%L);
			INSERT INTO %s (id, v) SELECT generate_series(1, 100), %s
			ON CONFLICT (id) DO UPDATE SET v = excluded.v',
		date '2025-01-01' + day - 1, name, day)
	FROM generate_series(1, 30) day, unnest('{t,source}'::text[]) name ORDER BY day \\gexec
	CREATE TABLE facts AS SELECT id, timestamptz '2025-01-07' AS at FROM generate_series(1, 100) id;
	ANALYZE;
SQL

for table in t source; do
	assert_eq "$(sql "SELECT FROM scd2_travel('2025-01-05')" \
		-c "SELECT twice, to_jsonb(x) -> 'twice' FROM $table x WHERE id = 1 AND twice = 10" | grep .)" '10|10'
done

export PGOPTIONS='-c enable_hashjoin=off -c enable_mergejoin=off'
for table in t t_history; do
	join="SELECT sum(twice) FROM facts f
		JOIN $table h ON h.id = f.id AND f.at >= h._scd2_start AND f.at < h._scd2_end"
	assert_sql "$join" 1400
	[[ $(sql "EXPLAIN $join") = *'scd2 versions'* ]] || fail "$table is joined without the scan"
done
