# shellcheck shell=bash
#
# pg_repack loses nothing that is written while it works on an archive, on a
# table or on the whole database, whether or not the executor wrote it.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=error'
cluster_create main
sql 'CREATE EXTENSION pg_repack' 2>/dev/null || skip 'pg_repack is not installed'

sql >/dev/null <<'SQL'
CREATE TABLE t (id int PRIMARY KEY, gone int, v text, twice int GENERATED ALWAYS AS (2 * id) STORED);
CREATE TABLE s (LIKE t INCLUDING ALL);
CREATE TABLE p (LIKE t INCLUDING ALL) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p DEFAULT;
SELECT scd2_enable('t', deleted_column => true), scd2_enable('p', actor => true),
	scd2_enable('s', mode => 'soft_delete');
ALTER TABLE t DROP gone;
CREATE TABLE released ();
CREATE TABLE feed (id int, v text, gone int, at timestamptz);
CREATE SEQUENCE rounds;

-- Every way in which scd2 writes.
CREATE PROCEDURE work(tbl regclass) LANGUAGE plpgsql AS $$
DECLARE
	n int := 10 * nextval('rounds');
	step text;
BEGIN
	FOREACH step IN ARRAY ARRAY[
		'INSERT INTO %s (id, v) SELECT %s + g, ''a'' FROM generate_series(1, 5) g',
		'UPDATE %s SET v = (SELECT string_agg(md5(g::text), '''') FROM generate_series(1, 200) g)
		 WHERE id > %s',
		'DELETE FROM %s WHERE id = %s + 1',
		'INSERT INTO %s (id, v) VALUES (%s + 1, ''back'')',
		'UPDATE %s SET v = ''b'' WHERE id > %s; SET LOCAL scd2.stamp = ''commit''',
		'UPDATE %s SET v = ''c'' WHERE id = %s + 2; UPDATE %1$s SET v = ''b'' WHERE id = %2$s + 2',
		'TRUNCATE feed; INSERT INTO feed SELECT id, v, NULL, _scd2_start - interval ''1 us''
		 FROM %s WHERE id = %s + 3 AND _scd2_active; SELECT scd2_apply(%1$L, ''feed'', ''at'')',
		'SELECT scd2_erase(%L, jsonb_build_object(''id'', %s + 4))']
	LOOP
		EXECUTE format(step, tbl, n);
		COMMIT;
	END LOOP;
END $$;

CREATE FUNCTION contents(tbl text, OUT digest text) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('SELECT count(*) || md5(string_agg(r::text, '''' ORDER BY r::text))
		FROM ONLY %s r', tbl) INTO digest;
END $$;
CALL work('t');
CALL work('s');
CALL work('p');
SQL

# while_repacking HEAP COMMAND...: pg_repack waits for older transactions once it
# has made its copy, so one is kept open while the commands run.
while_repacking() {
	local holder repack file before after command

	sql 'DELETE FROM released'
	sql "DO 'BEGIN WHILE NOT EXISTS (TABLE released) LOOP
		PERFORM pg_sleep(0.05); END LOOP; END'" &
	holder=$!
	wait_for "SELECT count(*) = 1 FROM pg_stat_activity WHERE query LIKE 'DO %'"
	file=$(sql "SELECT pg_relation_filenode('$1')")
	pg_repack -d postgres -E error -t "$1" &
	repack=$!
	wait_for "SELECT to_regclass('repack.table_' || '$1'::regclass::oid) IS NOT NULL"

	before=$(sql "SELECT contents('$1')")
	for command in "${@:2}"; do
		sql "$command"
	done
	after=$(sql "SELECT contents('$1')")
	[ "$before" != "$after" ] || fail "nothing was written to $1"

	sql 'INSERT INTO released DEFAULT VALUES'
	wait "$holder"
	wait "$repack"
	assert_sql "SELECT pg_relation_filenode('$1') <> $file" t
	assert_sql "SELECT contents('$1')" "$after"
}

while_repacking t_scd2_archive "CALL work('t')" 'TRUNCATE ONLY t'
while_repacking t "CALL work('t')"
while_repacking s_scd2_archive "CALL work('s')" 'DELETE FROM s WHERE id % 10 = 5'
while_repacking p1 "CALL work('p')"
while_repacking p_scd2_archive "CALL work('p')" 'ALTER TABLE p ALTER v SET STATISTICS 10' 'TRUNCATE p1'
while_repacking t_scd2_erased "CALL work('t')"

# The whole database, beside writers who count their own versions.
sql >/dev/null <<'SQL'
CREATE TABLE counters (id int PRIMARY KEY, n int);
INSERT INTO counters SELECT g, 0 FROM generate_series(1, 5) g;
SELECT scd2_enable('counters');
DELETE FROM released;
SQL
writer() {
	sql "DO \$\$BEGIN WHILE NOT EXISTS (TABLE released) LOOP COMMIT;
		UPDATE counters SET n = n + 1 WHERE id = 1 + txid_current() % 5;
		PERFORM pg_sleep(0.002); COMMIT; END LOOP; END\$\$"
}
writer & first=$!
writer & second=$!
wait_for 'SELECT max(n) > 10 FROM counters'
pg_repack -d postgres -E error --no-kill-backend
sql 'INSERT INTO released DEFAULT VALUES'
wait "$first"
wait "$second"
assert_sql 'SELECT DISTINCT count(*) = max(n) + 1,
	(range_agg(tstzrange(_scd2_start, _scd2_end)) = tstzmultirange(tstzrange(min(_scd2_start), max(_scd2_end))))
	FROM counters GROUP BY id' 't|t'
assert_sql 'SELECT problem FROM scd2_check()' ''

# A user's trigger on an archive sees each closed version, under its own WHEN.
# One on the table does not see restamping.
sql >/dev/null <<'SQL'
CREATE TABLE seen (n serial, event text);
CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO public.seen (event) VALUES (TG_OP || ' ' || TG_TABLE_NAME); RETURN NULL; END $$;
CREATE TRIGGER see AFTER UPDATE ON counters FOR EACH ROW EXECUTE FUNCTION see();
CREATE TRIGGER see AFTER INSERT OR UPDATE ON counters_scd2_archive
	FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION see();
BEGIN;
SET LOCAL scd2.stamp = 'commit';
UPDATE counters SET n = -1 WHERE id <= 2;
COMMIT;
SQL
assert_sql 'SELECT event, count(*) FROM seen GROUP BY 1 ORDER BY 1' \
	'INSERT counters_scd2_archive|1
UPDATE counters|2
UPDATE counters_scd2_archive|1'

# pg_repack drops its trigger with the table locked, so that must lock no more.
for heap in counters counters_scd2_archive; do
	assert_sql "BEGIN; DROP TRIGGER see ON $heap CASCADE; SELECT relation::regclass FROM pg_locks
		WHERE mode = 'AccessExclusiveLock' AND locktype = 'relation'; ROLLBACK" "$heap"
done
