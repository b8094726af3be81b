# shellcheck shell=bash
# What PostgreSQL 17 and 18 added works on history-mode tables, in both layouts.
. test/lib/test.sh

[ "$PG_MAJOR" -ge 17 ] || skip "PostgreSQL $PG_MAJOR has none of these features"

cluster_create main "client_min_messages = error"

versions() {
	assert_sql "SELECT string_agg($1, ' ' ORDER BY id, _scd2_start) FROM t_history" "$2"
}

restores() {
	local query="SELECT string_agg(h::text, ' ' ORDER BY id, _scd2_start) FROM t_history h"

	sql 'CREATE DATABASE copy'
	pg_dump | sql '' -d copy >/dev/null
	assert_eq "$(sql "$query" -d copy)" "$(sql "$query")" "restored versions"
	assert_eq "$(sql 'SELECT count(*) FROM scd2_check()' -d copy)" 0 "problems after restore"
	sql 'DROP DATABASE copy'
}

since_17() {
	# Key 3 has only a closed version, so it is no target of any kind.
	assert_sql "
		WITH m AS (
			MERGE INTO t USING (VALUES (1, 10), (4, 40)) s (id, v) ON t.id = s.id
			WHEN MATCHED THEN UPDATE SET v = s.v
			WHEN NOT MATCHED BY TARGET THEN INSERT (id, v) VALUES (s.id, s.v)
			WHEN NOT MATCHED BY SOURCE THEN DELETE
			RETURNING merge_action() AS action, t.id)
		SELECT string_agg(action || id, ' ' ORDER BY id) FROM m" "UPDATE1 DELETE2 INSERT4"
	sql 'MERGE INTO t_current c USING (VALUES (4, 41)) s (id, v) ON c.id = s.id
		WHEN MATCHED THEN UPDATE SET v = s.v'
	versions "id || ':' || v" "1:1 1:10 2:2 3:3 4:40 4:41"

	# Closed versions keep what the old expression gave them.
	sql 'ALTER TABLE t ALTER twice SET EXPRESSION AS (3 * v)'
	assert_sql "SELECT twice || ' ' || twice_retired_1 FROM t_scd2_archive WHERE id = 4" "120 80"
}

since_18() {
	assert_sql "UPDATE t SET v = 11 WHERE id = 1
		RETURNING old.v || ' ' || new.v || ' ' || (old._scd2_start < new._scd2_start)" "10 11 true"
	assert_sql 'DELETE FROM t WHERE id = 4 RETURNING old.v' 41

	sql 'ALTER TABLE t ADD half numeric GENERATED ALWAYS AS (round(v / 2.0, 1)) VIRTUAL'
	sql 'UPDATE t SET v = 12'
	versions "half::text" "0.5 5.0 5.5 6.0 1.0 1.5 20.0 20.5"
	assert_sql "SELECT string_agg(new_value, ' ' ORDER BY changed_at) FROM transitions('t', 'half')
		WHERE key = '{\"id\": 1}'" "0.5 5.0 5.5 6.0"
	assert_error "SELECT scd2_enable('t', track => 'half')" "It is virtual"

	# NOT NULL is a constraint now, and binds active rows only.
	sql "ALTER TABLE t ADD note text, ADD other text"
	sql "UPDATE t SET note = 'n', other = 'o'"
	sql 'ALTER TABLE t ALTER note SET NOT NULL, ADD CONSTRAINT other_known NOT NULL other NOT VALID'
	sql 'ALTER TABLE t VALIDATE CONSTRAINT other_known'
	sql 'ALTER TABLE t ALTER CONSTRAINT other_known INHERIT'
	sql 'ALTER TABLE t ALTER note SET NOT NULL'
	assert_error 'UPDATE t SET note = NULL' "violates not-null constraint"
	restores
	sql 'ALTER TABLE t DROP CONSTRAINT other_known, DROP half'
	sql 'UPDATE t SET other = NULL'

	# An active row may break a constraint that is NOT VALID, and is archived so.
	sql 'ALTER TABLE t ADD late int DEFAULT 1'
	sql 'UPDATE t SET late = NULL'
	sql 'ALTER TABLE t ADD CONSTRAINT late_known NOT NULL late NOT VALID'
	restores
	sql 'UPDATE t SET late = 2'
	restores
	sql 'ALTER TABLE t VALIDATE CONSTRAINT late_known'
	assert_sql 'SELECT count(*) FROM t_history WHERE late IS NULL' 1
}

# SQL/JSON keeps what it has learned of a type from one row to the next.
sql "CREATE TABLE docs (doc jsonb,
		id int GENERATED ALWAYS AS (json_value(doc, '\$.id' RETURNING int)) STORED PRIMARY KEY,
		tags int[] GENERATED ALWAYS AS (json_query(doc, '\$.tags' RETURNING int[])) STORED);
	SELECT scd2_enable('docs')" >/dev/null
sql "INSERT INTO docs SELECT jsonb_build_object('id', n, 'tags', ARRAY[n], 'pad', repeat('x', n))
	FROM generate_series(1, 1000) n"
assert_sql 'SELECT count(*) FROM docs WHERE tags = ARRAY[id]' 1000
sql 'DROP TABLE docs CASCADE'

# All partitions share an archive, and so one expression.
own='twice int GENERATED ALWAYS AS (3 * id) STORED'
sql "CREATE TABLE p (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED) PARTITION BY LIST (id);
	CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
	CREATE TABLE p2 (id int NOT NULL, $own);
	ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2)"
assert_error "SELECT scd2_enable('p')" 'an expression of its own'
sql "ALTER TABLE p DETACH PARTITION p2; SELECT scd2_enable('p')" >/dev/null
assert_error 'ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2)' 'an expression of its own'
assert_error "CREATE TABLE p3 PARTITION OF p (${own/int /}) DEFAULT" 'an expression of its own'
assert_error 'ALTER TABLE p1 ALTER twice SET EXPRESSION AS (3 * id)' 'of "p1" alone'
assert_error 'ALTER TABLE ONLY p ALTER twice SET EXPRESSION AS (3 * id)' 'of "p" alone'
sql "SELECT scd2_enable('p', track => 'twice'); INSERT INTO p VALUES (1)" >/dev/null
sql 'ALTER TABLE p ALTER twice SET EXPRESSION AS (3 * id)'
assert_sql "SELECT twice || ' ' || twice_retired_1 FROM p_scd2_archive" '3 2'
sql 'DROP TABLE p, p2 CASCADE'

if [ "$PG_MAJOR" -ge 18 ]; then
	sql 'CREATE TABLE k (id int UNIQUE); ALTER TABLE k ADD NOT NULL id NOT VALID'
	assert_error "SELECT scd2_enable('k', key => 'id')" 'allows NULL'
fi

for layout in inline split; do
	sql "CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL, twice int GENERATED ALWAYS AS (2 * v) STORED);
		SELECT scd2_enable('t', layout => '$layout')" >/dev/null
	sql 'INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)'
	sql 'DELETE FROM t WHERE id = 3'
	since_17
	if [ "$PG_MAJOR" -ge 18 ]; then
		since_18
	fi
	assert_sql 'SELECT count(*) FROM scd2_check()' 0
	restores
	sql 'DROP TABLE t CASCADE'
done

# A source: a new expression starts a version, and a virtual column is left out.
sql "SET search_path = public, history;
	CREATE TABLE t (id text PRIMARY KEY, v int, twice int GENERATED ALWAYS AS (2 * v) STORED);
	INSERT INTO t VALUES ('a', 1);
	SELECT scd2_enable('t', destination => 'history')" >/dev/null
export PGOPTIONS='-c search_path=public,history'
sql 'ALTER TABLE t ALTER twice SET EXPRESSION AS (3 * v)'
versions twice::text '2 3'
if [ "$PG_MAJOR" -ge 18 ]; then
	sql 'ALTER TABLE t ADD half numeric GENERATED ALWAYS AS (v / 2) VIRTUAL; UPDATE t SET v = 4'
	versions "v || ':' || twice" '1:2 1:3 4:12'

	# A key is not back while rows lack it.
	sql 'ALTER TABLE t DROP CONSTRAINT t_pkey; ALTER TABLE t ALTER id DROP NOT NULL, ADD UNIQUE (id)'
	sql 'INSERT INTO t VALUES (NULL, 5)'
	sql 'ALTER TABLE t ADD CONSTRAINT there NOT NULL id NOT VALID'
	assert_sql 'SELECT problem FROM scd2_check()' 'not recording'
	sql 'DELETE FROM t WHERE id IS NULL'
	sql 'ALTER TABLE t VALIDATE CONSTRAINT there'
	sql "SELECT scd2_repair('t')" >/dev/null
fi
assert_sql 'SELECT count(*) FROM scd2_check()' 0
restores
