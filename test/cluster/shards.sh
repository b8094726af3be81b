# shellcheck shell=bash
#
# A coordinator reads the history of two shards as it reads that of one table.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=warning'
columns='id int, plan text, mrr int, seen date'

# add_shard NAME OPTIONS: a server whose table has history, and the way to it.
add_shard() {
	(
		cluster_create "$1"
		sql "CREATE ROLE analyst LOGIN; CREATE TABLE t ($columns, PRIMARY KEY (id));
			GRANT SELECT ON t TO analyst"
		[ -z "$2" ] || sql "SELECT scd2_enable('t', $2)" >/dev/null
	)
	sql "CREATE SERVER $1 FOREIGN DATA WRAPPER postgres_fdw
			OPTIONS (host '$(cluster_dir "$1")', dbname 'postgres');
		CREATE USER MAPPING FOR PUBLIC SERVER $1 OPTIONS (password_required 'false')"
}

# assert_plan QUERY PATTERN COUNT: so many remote queries match.
assert_plan() {
	local plan

	plan=$(sql "SET enable_partitionwise_aggregate = on; EXPLAIN (VERBOSE, COSTS OFF) $1")
	assert_eq "$(grep -c "Remote SQL: .*$2" <<<"$plan" || true)" "$3" "$1"$'\n'"$plan"
}

cluster_create main
sql 'CREATE EXTENSION postgres_fdw; CREATE ROLE analyst LOGIN'
options="layout => 'split', ignore => 'seen'"
add_shard east "$options"
add_shard west ''
sql >/dev/null <<SQL
CREATE TABLE t ($columns) PARTITION BY RANGE (id);
CREATE FOREIGN TABLE t_east PARTITION OF t FOR VALUES FROM (0) TO (10) SERVER east OPTIONS (table_name 't');
CREATE FOREIGN TABLE t_west PARTITION OF t FOR VALUES FROM (10) TO (20) SERVER west OPTIONS (table_name 't');
CREATE TABLE one ($columns, PRIMARY KEY (id));
SELECT scd2_enable('one', $options);
SQL

assert_error "SELECT scd2_enable('t')" 'shard on server "west" of table "t" is not in history mode'
on west sql "SELECT scd2_enable('t', layout => 'split')" >/dev/null
assert_error "SELECT scd2_enable('t')" 'keep history in different ways'
on west sql "SELECT scd2_enable('t', $options)" >/dev/null
assert_error "SELECT scd2_enable('t', actor => true)" 'takes no options'
assert_sql "SELECT scd2_enable('t')" t

# The same writes to both tables, noting an instant after each round.
sql >/dev/null <<'SQL'
SELECT setseed(0);
CREATE TABLE rounds (round int, at timestamptz);
SELECT format(statement, tbl, round, keys)
  FROM (SELECT round, ARRAY(SELECT id FROM generate_series(0, 19) id WHERE random() + 0 * round < 0.4) AS keys
          FROM generate_series(1, 12) round) r,
       LATERAL (VALUES (1, 't'), (2, 'one'), (3, 'rounds')) tables (n, tbl),
       LATERAL (SELECT CASE
         WHEN n = 3 THEN 'INSERT INTO %s VALUES (%s, clock_timestamp())'
         WHEN round % 4 = 1 THEN $$INSERT INTO %s SELECT id, 'plan %s', 0 FROM unnest(%L::int[]) id
                                    WHERE id NOT IN (SELECT id FROM %1$s)$$
         WHEN round % 4 = 0 THEN 'DELETE FROM %s WHERE id = ANY (%3$L)'
         ELSE $$UPDATE %s SET mrr = %s, seen = date '2026-01-01' + %2$s WHERE id = ANY (%L)$$ END) s (statement)
 ORDER BY round, n \gexec
CREATE FUNCTION round_of(timestamptz) RETURNS int RETURN (SELECT min(round) FROM rounds WHERE at >= $1);
SQL
middle=$(sql 'SELECT at FROM rounds WHERE round = 7')

# assert_alike QUERY: with TBL as either table, it gives the same rows, and some.
assert_alike() {
	local expected

	expected=$(sql "${1//TBL/one}" | sort)
	[ "$(wc -l <<<"$expected")" -gt 3 ] || fail "too few rows: $1"
	assert_eq "$(sql "${1//TBL/t}" | sort)" "$expected" "$1"
}
compare_readers() {
	assert_alike 'SELECT round, id, plan, mrr, seen FROM rounds, as_of(NULL::TBL, at)'
	assert_alike 'SELECT round, id, mrr FROM rounds, TBL_as_of(at)'
	assert_alike 'SELECT round, id, mrr FROM rounds, generate_series(8, 12) k, TBL_as_of(at, k)'
	assert_alike "SELECT key, data FROM as_of('TBL', '$middle')"
	assert_alike 'SELECT id, mrr FROM current_view(NULL::TBL)'
	assert_alike 'TABLE TBL_current'
	assert_alike 'SELECT id, mrr, round_of(_scd2_start), round_of(_scd2_end) FROM TBL_history'
	assert_alike 'SELECT round_of(changed_at), operation, changed_columns, (old_row).id, (old_row).mrr, (new_row).mrr
		FROM transitions(NULL::TBL)'
	assert_alike "SELECT key, round_of(changed_at), column_name, old_value, new_value FROM transitions('TBL')"
	assert_alike "SELECT operation, (new_row).id FROM scd2_diff(NULL::TBL, '$middle')"
	assert_alike "SELECT round_of(valid_from), (version).id FROM scd2_collapse(NULL::TBL, 'plan')"
	assert_alike "SELECT round_of(changed_at), key, operation FROM scd2_changes(tables => '{TBL}')"
	assert_alike "SELECT round_of(changed_at), key FROM scd2_changes() WHERE tbl::text IN ('TBL', 'TBL_history')"
	assert_alike "SELECT scd2_travel('$middle'); SELECT id, plan, mrr FROM TBL"
}
compare_readers
assert_eq "$(sql "SELECT FROM scd2_travel('$middle'); SELECT id, mrr FROM t_west ORDER BY id" | grep .)" \
	"$(sql "SELECT id, mrr FROM one_as_of('$middle') WHERE id >= 10 ORDER BY id")" "one shard, in the past"

# The shards get the instant and the filters, and a key goes to its own alone.
for reader in "as_of(NULL::t, '$middle')" "t_as_of('$middle')"; do
	assert_plan "SELECT plan FROM $reader WHERE mrr > 2" '_scd2_start <= .*_scd2_end > .*mrr > 2' 2
	assert_plan "SELECT plan FROM $reader WHERE id = 12" '' 1
	assert_plan "SELECT id, sum(mrr) FROM $reader GROUP BY id" 'sum(mrr).*GROUP BY' 2
done
assert_plan 'SELECT plan FROM as_of(NULL::t, (SELECT now()))' '_scd2_start <= .*_scd2_end > ' 2
assert_plan "SELECT plan FROM t_as_of('$middle', 12)" '_scd2_start <= .*id = 12' 1
assert_eq "$(sql "EXPLAIN ANALYZE SELECT * FROM transitions(NULL::t, match => '{\"id\": 12}')" |
	grep -c 'Foreign Scan.*actual')" 1 "shards visited for one key's changes"
PGOPTIONS+=" -c session_preload_libraries=scd2 -c scd2.as_of=${middle/ /T}" \
	assert_plan 'SELECT plan FROM t WHERE id = 12' '_scd2_start <= ' 1

# History is only read here, and by those who may read the table.
assert_error 'DELETE FROM t_history' 'does not allow deletes'
assert_error 'INSERT INTO t_history VALUES (1)' 'cannot change the versions'
assert_error 'TRUNCATE t_history' 'cannot change the versions'
assert_error "SELECT scd2_prune('t', now())" 'can only be read here'
assert_error "SELECT scd2_disable('t', drop_history => true)" 'can only be read here'
assert_error 'ALTER TABLE t RENAME TO u' 'scd2_disable'
PGUSER=analyst assert_error 'TABLE t_history' 'permission denied'
sql 'GRANT SELECT ON t, one, rounds TO analyst'
PGUSER=analyst assert_alike 'SELECT round, id, mrr FROM rounds, as_of(NULL::TBL, at)'
sql 'ALTER TABLE t ENABLE ROW LEVEL SECURITY'
PGUSER=analyst assert_error 'TABLE t_history' 'permission denied'
PGUSER=analyst assert_error 'TABLE t_current' 'permission denied'
PGUSER=analyst assert_sql 'SELECT DISTINCT tbl FROM scd2_changes()' one
sql 'ALTER TABLE t DISABLE ROW LEVEL SECURITY'

# A shard's policies bind whoever reads through the view.
on east sql 'ALTER TABLE t ENABLE ROW LEVEL SECURITY'
sql "CREATE USER MAPPING FOR analyst SERVER east OPTIONS (user 'analyst', password_required 'false')"
assert_sql 'SELECT count(*) > 0 FROM t_current WHERE id < 10' t
PGUSER=analyst assert_sql 'SELECT count(*) FROM t_current WHERE id < 10' 0
assert_error 'ALTER VIEW t_current RESET (security_invoker)' 'must keep the option'
sql 'DROP USER MAPPING FOR analyst SERVER east'
on east sql 'ALTER TABLE t DISABLE ROW LEVEL SECURITY'

# Neither default privileges nor a grant that has gone leave a way in.
sql "CREATE ROLE lead; CREATE ROLE intern;
	ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO intern; SELECT scd2_enable('t');
	ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM intern;
	GRANT SELECT, DELETE ON t TO lead WITH GRANT OPTION; SET ROLE lead; GRANT SELECT ON t TO intern" >/dev/null
open="SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
	WHERE relname ~ '^t_.*(history|current)$' AND has_table_privilege('intern', oid, 'SELECT')"
assert_sql "$open" 't_current t_history'
sql 'SET ROLE lead; GRANT DELETE ON t TO intern'
assert_sql "SELECT has_table_privilege('intern', 't_current', 'DELETE')" t
sql 'DROP OWNED BY lead'
assert_sql "$open" ''

# The readers follow a new shard and a new column, beneath a user's view.
sql 'CREATE VIEW report AS SELECT count(*) FROM t_history'
add_shard north "$options"
sql "CREATE FOREIGN TABLE t_north PARTITION OF t DEFAULT SERVER north OPTIONS (table_name 't')"
for shard in east west north; do
	on $shard sql 'ALTER TABLE t ADD seats int DEFAULT 1'
done
sql 'ALTER TABLE t ADD seats int; ALTER TABLE one ADD seats int DEFAULT 1'
for table in t one; do
	sql "INSERT INTO $table (id, plan, seats) VALUES (25, 'new', 2)"
done
assert_sql 'TABLE report' "$(sql 'SELECT count(*) FROM one_history')"
compare_readers

sql 'CREATE DATABASE restored'
pg_dump | PGDATABASE=restored sql >/dev/null
PGDATABASE=restored compare_readers

# Shards with destinations, below a second level of partitions, for an ordinary owner.
for shard in east west; do
	on $shard sql "CREATE TABLE \"O'dd\" (id int PRIMARY KEY, v text);
		SELECT scd2_enable('\"O''dd\"', destination => 'Kept');
		GRANT ALL ON \"O'dd\" TO analyst; GRANT USAGE ON SCHEMA \"Kept\" TO analyst;
		GRANT SELECT ON \"Kept\".\"O'dd\" TO analyst" >/dev/null
done
sql 'GRANT USAGE ON FOREIGN SERVER east, west TO analyst; CREATE SCHEMA own AUTHORIZATION analyst'
PGUSER=analyst sql >/dev/null <<'SQL'
CREATE DOMAIN own.word AS text NOT NULL;
CREATE TABLE own.odd (id int, v own.word) PARTITION BY LIST (id);
CREATE TABLE own.rest PARTITION OF own.odd DEFAULT PARTITION BY RANGE (id);
CREATE FOREIGN TABLE own.a PARTITION OF own.odd FOR VALUES IN (1)
  SERVER east OPTIONS (schema_name 'public', table_name 'O''dd');
CREATE FOREIGN TABLE own.b PARTITION OF own.rest DEFAULT
  SERVER west OPTIONS (schema_name 'public', table_name 'O''dd');
SELECT scd2_enable('own.odd');
INSERT INTO own.odd VALUES (1, 'a'), (2, 'b');
UPDATE own.odd SET v = upper(v);
SQL
PGUSER=analyst assert_sql "SELECT string_agg(concat((old_row).v, (new_row).v), ' ' ORDER BY (new_row).id, changed_at)
	FROM transitions(NULL::own.odd)" 'a aA b bB'
assert_error 'CREATE TABLE own.local PARTITION OF own.odd FOR VALUES IN (3)' 'is not a postgres_fdw table'

# A shard that fails is named, and the others still answer for their keys.
on west sql "SELECT scd2_disable('t')" >/dev/null
for query in 'TABLE t_history' "SELECT * FROM as_of(NULL::t, now())" "SELECT * FROM transitions('t')"; do
	assert_error "$query" 'shard on server "west"'
done
cluster_stop west
assert_error "SELECT * FROM t_as_of(now())" 'server "west"'
assert_sql 'SELECT plan FROM t_as_of(now(), 25)' new

sql 'ALTER TABLE t DETACH PARTITION t_west'
assert_sql 'TABLE report' "$(sql 'SELECT count(*) FROM one_history WHERE id NOT BETWEEN 10 AND 19')"

left="SELECT count(*) FROM pg_class WHERE relname ~ '^t_.*(history|current)$'"
sql "DROP VIEW report; SELECT scd2_disable('t')" >/dev/null
assert_sql "$left" 0
PGDATABASE=restored sql 'DROP TABLE t CASCADE'
PGDATABASE=restored assert_sql "$left" 0
