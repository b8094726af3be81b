-- Every kind of write is versioned, with native row counts and RETURNING.
SET client_min_messages = warning;
CREATE SCHEMA wr;
SET search_path = wr, public;
\set QUIET off
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (id int PRIMARY KEY, v text);
SELECT scd2_enable('t');

-- Each key's versions in order: "|" where they meet, "~" across a gap, "*" if active.
CREATE VIEW story AS
SELECT id, string_agg(CASE WHEN was = _scd2_start THEN '|' WHEN was < _scd2_start THEN '~'
		WHEN was IS NULL THEN '' ELSE 'OVERLAP' END
	|| coalesce(v, 'NULL') || CASE WHEN _scd2_active THEN '*' ELSE '' END, '' ORDER BY _scd2_start)
FROM (SELECT *, lag(_scd2_end) OVER (PARTITION BY id ORDER BY _scd2_start) AS was FROM t_history) h
GROUP BY id ORDER BY id;

INSERT INTO t VALUES (1, 'a'), (2, 'a') RETURNING id, _scd2_start = now(), _scd2_end = '9999-12-31 00:00+00';
COPY t (id, v) FROM STDIN;
3	a
4	a
\.
UPDATE t SET v = 'b' WHERE id <= 2 RETURNING id, v, _scd2_active;
UPDATE t SET v = v;
DELETE FROM t WHERE id = 2 RETURNING v;
INSERT INTO t VALUES (1, 'c'), (2, 'c') ON CONFLICT (id) DO UPDATE SET v = excluded.v;
INSERT INTO t VALUES (1, 'never') ON CONFLICT DO NOTHING;
UPDATE t SET id = 5 WHERE id = 4;
UPDATE t_current SET v = NULL WHERE id = 3;
TABLE story;

-- Values given to system columns are ignored.
INSERT INTO t VALUES (6, 'a', '2001-01-01', '2002-01-01', false, NULL)
	RETURNING _scd2_start = now(), _scd2_active;
UPDATE t SET _scd2_start = '2001-01-01', _scd2_active = false WHERE id = 6
	RETURNING _scd2_start > '2002-01-01', _scd2_active;

-- A statement that writes or locks the table sees active rows only, from a
-- connection's first statement.  Key 4 has only a closed version.
\set QUIET on
\c
MERGE INTO wr.t USING (VALUES (4, 'm'), (5, 'm'), (6, NULL)) s (id, v) ON t.id = s.id
WHEN MATCHED AND s.v IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET v = s.v
WHEN NOT MATCHED THEN INSERT (id, v) VALUES (s.id, s.v);
\echo :ROW_COUNT
\c
SELECT id, v FROM wr.t ORDER BY id FOR UPDATE SKIP LOCKED;
\c
INSERT INTO wr.t SELECT 6, 'back' WHERE NOT EXISTS (SELECT FROM wr.t WHERE id = 6) RETURNING id;
\c
WITH u AS (UPDATE wr.t SET v = 'cte' WHERE id = 1 RETURNING id) SELECT count(*) FROM wr.t;
\c
UPDATE wr.t SET v = (SELECT count(*) FROM wr.t) || ' of ' || (SELECT count(*) FROM wr.t_history)
WHERE id = 2 RETURNING v;
\c
SELECT count(*) FROM wr.t WHERE id IN (SELECT id FROM wr.t FOR SHARE);
\set QUIET off
SET client_min_messages = warning;
SET search_path = wr, public;

BEGIN;
DECLARE c CURSOR FOR SELECT v FROM t WHERE id = 1 FOR UPDATE;
FETCH c;
UPDATE t SET v = 'cursor' WHERE CURRENT OF c;
COMMIT;
TABLE story;

-- A query for active rows does not read the archive.
EXPLAIN (COSTS OFF) SELECT count(*) FROM t WHERE _scd2_active;

-- Closed versions are immutable, for a superuser too.
UPDATE t_scd2_archive SET v = 'forged';
DELETE FROM t_scd2_archive;
INSERT INTO t_scd2_archive SELECT * FROM t_scd2_archive;
TRUNCATE t_scd2_archive;
TRUNCATE t;

-- The guard holds even if the index that loads the planner hook is gone.
ALTER EVENT TRIGGER scd2_ddl_start DISABLE;
DROP INDEX t_scd2_archive__scd2_end_idx;
ALTER EVENT TRIGGER scd2_ddl_start ENABLE ALWAYS;
\set QUIET on
\c
UPDATE wr.t SET v = v;
SET client_min_messages = warning;
SET search_path = wr, public;
\set QUIET off

TRUNCATE ONLY t;
SELECT count(*), count(*) FILTER (WHERE _scd2_active) FROM t;

-- Foreign keys work in both directions, and their actions are versioned.
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES t ON UPDATE CASCADE ON DELETE SET NULL);
SELECT scd2_enable('child');
INSERT INTO child VALUES (1, 1);
INSERT INTO t VALUES (10, 'p');
INSERT INTO child VALUES (1, 10);
UPDATE t SET id = 11;
DELETE FROM t;
SELECT parent, _scd2_active FROM child ORDER BY _scd2_start;

-- Any type, compared as bytes; TOASTed values; a composite key; identity and
-- generated columns; a dropped column.
CREATE TABLE wide (junk int, region text, n int GENERATED ALWAYS AS IDENTITY, doc json, spot point,
	amount numeric, big text, size int GENERATED ALWAYS AS (length(big)) STORED, PRIMARY KEY (n, region));
ALTER TABLE wide DROP junk, ALTER big SET STORAGE EXTERNAL;
SELECT scd2_enable('wide');
INSERT INTO wide (region, doc, spot, amount, big) VALUES ('eu', '{"a":1}', '(1,2)', 1.0, repeat('x', 100000));
UPDATE wide SET doc = '{"a":1}', spot = '(1,2)', big = repeat('x', 100000);
UPDATE wide SET doc = '{"a": 1}';
UPDATE wide SET amount = 1.00;
UPDATE wide SET big = repeat('y', 200000);
DELETE FROM wide;
VACUUM FULL wide;
SELECT n, doc, amount, size, big IN (repeat('x', 100000), repeat('y', 200000)) FROM wide ORDER BY _scd2_start;

-- Keys that are equal but spelled differently are one key; a key may be generated.
CREATE TABLE spelled (k numeric PRIMARY KEY);
CREATE TABLE derived (name text, k text GENERATED ALWAYS AS (lower(name)) STORED PRIMARY KEY);
SELECT scd2_enable('spelled', deleted_column => true), scd2_enable('derived', track => 'k');
INSERT INTO spelled VALUES (1.0);
UPDATE spelled SET k = 1.00;
SELECT k, _scd2_deleted, _scd2_active FROM spelled ORDER BY _scd2_start;
INSERT INTO derived VALUES ('Ann');
UPDATE derived SET name = 'ANN';
UPDATE derived SET name = 'Bo';
SELECT name, k, _scd2_active FROM derived ORDER BY _scd2_start;

-- A tracked expression may keep state from row to row, and may use tableoid.
CREATE TABLE shape (a int);
CREATE TABLE labelled (label text, a int);
ALTER TABLE labelled INHERIT shape;
CREATE TABLE stateful (id int PRIMARY KEY, whole labelled,
	part shape GENERATED ALWAYS AS (whole::shape) STORED,
	placed bool GENERATED ALWAYS AS (tableoid <> 0) STORED);
SELECT scd2_enable('stateful', track => 'part, placed');
INSERT INTO stateful SELECT n, (repeat('x', n), n)::labelled FROM generate_series(1, 1000) n;
UPDATE stateful SET whole = ('', least(id, 990));
SELECT _scd2_active, count(*), max((part).a) FROM stateful GROUP BY 1 ORDER BY 1;

-- Whatever a user's trigger is called, what it changes is versioned.
CREATE TABLE fixed (id int PRIMARY KEY, v text);
SELECT scd2_enable('fixed');
INSERT INTO fixed VALUES (1, 'a');
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	NEW.v := NEW.v || '!';
	RETURN NEW;
END $$;
CREATE TRIGGER zzz BEFORE UPDATE ON fixed FOR EACH ROW EXECUTE FUNCTION shout();
UPDATE fixed SET v = v;
CREATE TRIGGER "~~~" BEFORE UPDATE ON fixed FOR EACH ROW EXECUTE FUNCTION shout();
UPDATE fixed SET v = v;
SELECT v FROM fixed ORDER BY _scd2_start;

-- Updates stay HOT.
BEGIN;
UPDATE fixed SET v = 'hot';
SELECT pg_stat_get_xact_tuples_hot_updated('fixed'::regclass) > 0;
COMMIT;

-- The trigger functions refuse any other use.
SELECT scd2_stamp();
SELECT scd2_record();
SELECT scd2_truncate();
SELECT scd2_guard();
SELECT scd2_ddl_start();
CREATE TABLE plain (id int PRIMARY KEY);
CREATE TRIGGER wrong AFTER INSERT ON plain EXECUTE FUNCTION scd2_stamp();
INSERT INTO plain VALUES (1);
DROP TRIGGER wrong ON plain;
CREATE TRIGGER wrong AFTER INSERT OR UPDATE OR DELETE ON plain FOR EACH ROW EXECUTE FUNCTION scd2_record();
INSERT INTO plain VALUES (1);
CREATE CONSTRAINT TRIGGER link AFTER INSERT OR UPDATE OR DELETE ON plain FROM fixed
	FOR EACH ROW EXECUTE FUNCTION scd2_record('format=1');
CREATE CONSTRAINT TRIGGER link AFTER INSERT OR UPDATE OR DELETE ON plain FROM fixed_scd2_archive
	FOR EACH ROW EXECUTE FUNCTION scd2_record('format=1');
CREATE CONSTRAINT TRIGGER link AFTER INSERT OR UPDATE OR DELETE ON plain FROM fixed
	FOR EACH ROW EXECUTE FUNCTION scd2_record('format=2');
CREATE CONSTRAINT TRIGGER link AFTER INSERT OR UPDATE OR DELETE ON plain FROM fixed
	FOR EACH ROW EXECUTE FUNCTION scd2_record('format=1', 'nonsense');
CREATE TRIGGER twice AFTER INSERT OR UPDATE OR DELETE ON fixed FOR EACH ROW EXECUTE FUNCTION scd2_record();
DELETE FROM fixed;

SET client_min_messages = error;
DROP SCHEMA wr CASCADE;
