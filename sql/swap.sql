-- A table that is swapped for a copy leaves its history behind, but not silently.
SET client_min_messages = warning;
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA sw;
CREATE SCHEMA sw_old;
SET search_path = sw, public;

CREATE FUNCTION story(history regclass) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
	RETURN QUERY EXECUTE format($q$SELECT concat_ws(' ', id, plan,
		CASE WHEN _scd2_start < '2021-01-01' THEN _scd2_start::date::text ELSE 'now' END,
		CASE WHEN _scd2_active THEN 'active' WHEN _scd2_deleted THEN 'deleted' END)
		FROM %s ORDER BY id, _scd2_start$q$, history);
END $$;

CREATE PROCEDURE fresh(layout text) LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
	DROP TABLE IF EXISTS t, t_old, sw_old.t CASCADE;
	CREATE TABLE t (id int PRIMARY KEY, plan text, note text);
	INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a'), (9, 'x');
	PERFORM scd2_enable('t', layout => layout, deleted_column => true, start => '2020-01-01');
	PERFORM scd2_set_time('2020-02-01');
	UPDATE t SET plan = 'b' WHERE id = 1;
	DELETE FROM t WHERE id = 9;
END $$;

-- A copy with system columns.  scd2_enable() carries the history over, and
-- records only the differences.
CALL fresh('inline');
SELECT scd2_erase('t', '{"id": 9}');
CREATE TABLE t_new (LIKE t INCLUDING ALL);
INSERT INTO t_new TABLE ONLY t;
ALTER TABLE t RENAME TO t_old;
SELECT count(*) FROM scd2_check();
\c
SET client_min_messages = warning;
SET search_path = sw, public;
SET timezone = 'UTC';
SET datestyle = 'ISO';
ALTER TABLE t_new RENAME TO t;
SELECT * FROM scd2_check();
SELECT tbl, problem FROM scd2_check('t');
UPDATE t SET plan = 'c' WHERE id = 2;
DELETE FROM t WHERE id = 3;
INSERT INTO t VALUES (4, 'a');
SELECT scd2_enable('t');
SELECT story('t');
SELECT count(*) FROM scd2_check();
SELECT string_agg(relname, ' ' ORDER BY relname COLLATE "C") FROM pg_class
WHERE relnamespace = 'sw'::regnamespace AND relkind IN ('r', 'v');
TABLE t_old ORDER BY id;
UPDATE t SET plan = 'c' WHERE id = 1;
SELECT count(*) FROM t_history WHERE id = 1;

-- A table built afresh, in another shape, within one transaction.  A value that
-- the new table has no column for stays in a closed version.
CALL fresh('inline');
BEGIN;
UPDATE t SET note = 'kept' WHERE id = 2;
COMMIT;
BEGIN;
UPDATE t SET plan = 'd' WHERE id = 3;
ALTER TABLE t SET SCHEMA sw_old;
CREATE TABLE t (id bigint PRIMARY KEY, plan varchar(9), extra int) PARTITION BY HASH (id);
CREATE TABLE t_0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE t_1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO t SELECT id, plan FROM ONLY sw_old.t;
SELECT scd2_move_history('sw_old.t', 't');
UPDATE t SET plan = 'e' WHERE id = 3;
COMMIT;
SELECT story('t_history');
SELECT id, note_retired_1 FROM t_scd2_archive WHERE note_retired_1 IS NOT NULL;
SELECT layout, (SELECT count(*) FROM scd2_check()) FROM scd2_tables;

-- Each refusal says what to do, and changes nothing.
CALL fresh('inline');
CREATE TABLE u (LIKE t INCLUDING ALL);
INSERT INTO u SELECT * FROM t WHERE id <> 1;
SELECT scd2_move_history('t', 'u');
DELETE FROM u WHERE NOT _scd2_active;
ALTER TABLE u DROP CONSTRAINT u_pkey;
SELECT scd2_move_history('t', 'u');
ALTER TABLE u RENAME id TO key;
SELECT scd2_move_history('t', 'u');
SELECT scd2_move_history('t', 't');
SELECT scd2_move_history('u', 't');
SELECT scd2_move_history('t', NULL);
DROP TABLE u;

-- A table without a key is matched by its id column; soft-delete mode keeps one
-- row a key.
CREATE TABLE k (v int);
INSERT INTO k VALUES (1), (1);
SELECT scd2_enable('k', start => '2020-01-01');
CREATE TABLE k2 AS TABLE ONLY k;
UPDATE k2 SET v = 2 WHERE _scd2_id = (SELECT min(_scd2_id) FROM k2);
SELECT scd2_move_history('k', 'k2');
SELECT v, _scd2_index, _scd2_active FROM k2 ORDER BY _scd2_id, _scd2_start;
CREATE TABLE s (id int PRIMARY KEY, plan text);
INSERT INTO s VALUES (1, 'a'), (2, 'a'), (3, 'a');
SELECT scd2_enable('s', mode => 'soft_delete', start => '2020-01-01');
DELETE FROM s WHERE id = 3;
CREATE TABLE s2 (id int PRIMARY KEY, plan text);
INSERT INTO s2 VALUES (1, 'b'), (3, 'b');
SELECT scd2_move_history('s', 's2');
SELECT story('s2');
SELECT count(*) FROM scd2_check();

-- The application's triggers on the new table see no change, and stay enabled.
CREATE TABLE outbox (id int);
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN INSERT INTO outbox VALUES (NEW.id); RETURN NULL; END';
CREATE TABLE s3 (id int PRIMARY KEY, plan text) PARTITION BY RANGE (id);
CREATE TABLE s3_all PARTITION OF s3 DEFAULT;
INSERT INTO s3 VALUES (1, 'b'), (3, 'c');
CREATE TRIGGER announce AFTER UPDATE ON s3 FOR EACH ROW EXECUTE FUNCTION announce();
SELECT scd2_move_history('s2', 's3');
UPDATE s3 SET plan = 'd' WHERE id = 3;
TABLE outbox;

-- A table that only reuses the name is not reported, nor one that the owner
-- has said is unrelated, nor a view that stands in for the old name.
ALTER TABLE t RENAME TO t_old;
CREATE TABLE t (id int, colour text);
DROP TABLE t;
CREATE VIEW t AS TABLE t_old_current;
SELECT count(*) FROM scd2_check();
DROP VIEW t;
CREATE TABLE t AS TABLE t_old_current;
SELECT scd2_acknowledge('t_old');
SELECT count(*) FROM scd2_check();

SET client_min_messages = error;
DROP SCHEMA sw, sw_old CASCADE;
