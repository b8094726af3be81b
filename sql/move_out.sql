-- Enabling a history-mode table with a destination moves its history out, whole.
SET client_min_messages = warning;
CREATE ROLE regress_mo_owner;
CREATE ROLE regress_mo_reader;
CREATE SCHEMA mo AUTHORIZATION regress_mo_owner;
CREATE SCHEMA mo_history AUTHORIZATION regress_mo_owner;
GRANT USAGE ON SCHEMA mo, mo_history TO PUBLIC;
SET search_path = mo, public;
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET ROLE regress_mo_owner;
\pset format unaligned
\pset tuples_only on

-- Every value that either heap of a history holds.
CREATE FUNCTION stored(name regclass) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
	t record := (SELECT s FROM scd2_tables s WHERE name IN (tbl, source));
BEGIN
	RETURN QUERY EXECUTE format('SELECT to_jsonb(r.*) FROM %s r WHERE r.%I UNION ALL SELECT to_jsonb(r.*) FROM %s r',
		t.tbl, t.prefix || '_active', t.archive);
END $$;

-- Move it, and count the versions that there are and those that are not as they were.
CREATE FUNCTION move(name regclass, OUT versions bigint, OUT differences bigint, OUT problems bigint)
LANGUAGE plpgsql AS $$
DECLARE
	before jsonb[] := ARRAY(SELECT stored(name));
BEGIN
	PERFORM scd2_enable(name, destination => 'mo_history');
	SELECT count(a), count(*) FILTER (WHERE num_nulls(a, b) > 0) INTO versions, differences
	FROM stored(name) a FULL JOIN unnest(before) b ON a = b;
	problems := count(*) FROM scd2_check(name);
END $$;

-- A table with a retired column, side tables, a load log, grants and users' views.
CREATE TABLE t (id int PRIMARY KEY, old text, v text CHECK (v <> ''), seen int, secret text);
CREATE VIEW report AS SELECT count(*) FROM t;
SELECT scd2_enable('t', actor => true, ignore => 'seen', omit => 'secret', retention => '99 years', protect => true);
SELECT scd2_compat_view('t', 'dbt');
CREATE TEMP TABLE feed (id, old, v, seen, secret, at, op) AS VALUES
	(1, 'x', 'a', 0, NULL, timestamptz '2024-01-01', 'c'), (1, 'x', 'b', 0, NULL, '2024-01-02', 'u'),
	(2, 'y', 'a', 0, NULL, '2024-01-01', 'c'), (3, 'z', 'a', 0, NULL, '2024-01-01', 'c'),
	(4, NULL, NULL, NULL, NULL, '2024-01-05', 'd');
SELECT status FROM scd2_apply('t', 'feed', 'at', 'op');
SELECT count(*) FROM scd2_erase('t', '{"id": 3}');
ALTER TABLE t DROP old;
CREATE VIEW analysis AS SELECT count(*) FROM t_history;
GRANT SELECT (id, v) ON t TO regress_mo_reader;
GRANT SELECT ON analysis TO regress_mo_reader;

SELECT * FROM move('t');
SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute
WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped;
SELECT relnamespace::regnamespace, string_agg(relname, ' ' ORDER BY relname) FROM pg_class
WHERE relnamespace IN ('mo'::regnamespace, 'mo_history'::regnamespace) AND relkind <> 'i' GROUP BY 1 ORDER BY 1;
SELECT tbl, source, layout, ignore, omit, actor, retention, protect FROM scd2_tables WHERE source = 't'::regclass;
SELECT pg_get_viewdef('report') ~ 'ONLY', (SELECT connoinherit FROM pg_constraint WHERE conname = 't_v_check' AND conrelid = 't'::regclass);
SELECT schema, "table", operation FROM scd2_audit ORDER BY id;

-- It goes on recording, and remembers the early delete and the erased key.
UPDATE t SET v = 'c' WHERE id = 1;
CREATE TEMP TABLE late (id, v, seen, secret, at, op) AS VALUES
	(3, 'a', 0, NULL, timestamptz '2024-01-02', 'c'), (4, 'a', 0, NULL, '2024-01-02', 'c');
SELECT status FROM scd2_apply('t', 'late', 'at', 'op');
SET ROLE regress_mo_reader;
SELECT id, string_agg(v, '' ORDER BY v) FROM mo_history.t_history GROUP BY 1 ORDER BY 1;
TABLE analysis;
SELECT seen FROM mo_history.t_history;
SET ROLE regress_mo_owner;
SELECT id, v FROM t ORDER BY 1;

-- Partitions, a domain, a generated column and another prefix; soft deletes.
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE p (id positive PRIMARY KEY, n positive, twice int GENERATED ALWAYS AS (2 * n) STORED)
	PARTITION BY HASH (id);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE s (id int PRIMARY KEY, n int);
SELECT scd2_enable('p', prefix => 'h'), scd2_enable('s', mode => 'soft_delete');
INSERT INTO p SELECT g, 1 FROM generate_series(1, 4) g;
INSERT INTO s SELECT id, n FROM p;
UPDATE p SET n = 2;
DELETE FROM s WHERE id = 1;
SELECT * FROM move('p') UNION ALL SELECT * FROM move('s');
UPDATE p SET n = 3;
SELECT sum(twice), count(*) FROM mo_history.p_history;

-- Writes before and after it in one transaction overwrite no committed version.
CREATE TABLE w (id int PRIMARY KEY, v text);
SELECT scd2_enable('w');
INSERT INTO w VALUES (1, 'a'), (2, 'a');
BEGIN;
SET LOCAL scd2.stamp = 'commit';
UPDATE w SET v = 'b' WHERE id = 1;
SELECT scd2_enable('w', destination => 'mo_history', deleted_column => true);
UPDATE w SET v = 'c' WHERE id = 2;
COMMIT;
SELECT id, string_agg(v, '' ORDER BY _scd2_start) FROM mo_history.w_history GROUP BY 1 ORDER BY 1;
SELECT * FROM scd2_check('w');

-- Row security does not follow, so nothing that it guarded may stay readable.
CREATE TABLE r (id int PRIMARY KEY);
SELECT scd2_enable('r');
ALTER TABLE r ENABLE ROW LEVEL SECURITY;
CREATE POLICY none ON r USING (false);
GRANT SELECT ON r TO regress_mo_reader;
CREATE VIEW on_r AS SELECT id FROM r_history;
SELECT * FROM move('r');
DROP VIEW on_r;
SELECT * FROM move('r');
SELECT bool_or(has_table_privilege('regress_mo_reader', oid, 'SELECT')) FROM pg_class
WHERE relnamespace = 'mo_history'::regnamespace AND relname ~ '^r(_|$)' AND relkind <> 'i';

-- What is refused changes nothing.
CREATE TABLE k (v text);
CREATE TABLE n (id int PRIMARY KEY);
SELECT scd2_enable('k'), scd2_enable('n');
SELECT * FROM move('k');
SELECT scd2_enable('n', destination => 'mo');
CREATE TABLE mo_history.n_history ();
SELECT * FROM move('n');
DROP TABLE mo_history.n_history;
CREATE VIEW starts AS SELECT _scd2_start FROM ONLY n;
\set VERBOSITY terse
SELECT * FROM move('n');
SELECT tbl FROM scd2_tables WHERE source IS NULL ORDER BY tbl::text;
SELECT * FROM scd2_check();

SELECT scd2_enable('t', protect => false);
RESET ROLE;
SET client_min_messages = error;
DROP TABLE feed, late;
DROP SCHEMA mo, mo_history CASCADE;
DROP ROLE regress_mo_owner, regress_mo_reader;
