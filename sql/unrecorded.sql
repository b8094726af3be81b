-- Changes made while recording is off are refused, or noticed and reported.
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA off;
SET search_path = off, public;
CREATE ROLE regress_off_writer;
GRANT USAGE ON SCHEMA off TO regress_off_writer;

-- A table with two active rows and one closed version.
CREATE PROCEDURE fresh(layout text, protect boolean = false) LANGUAGE plpgsql
SET client_min_messages = error AS $$
BEGIN
	IF to_regclass('t') IS NOT NULL THEN
		PERFORM scd2_enable('t', protect => false);
		DROP TABLE t CASCADE;
	END IF;
	CREATE TABLE t (id int PRIMARY KEY, plan text, seen int);
	INSERT INTO t VALUES (1, 'a'), (2, 'a');
	PERFORM scd2_enable('t', layout => layout, protect => protect, ignore => 'seen', start => '2020-01-01');
	UPDATE t SET plan = 'b' WHERE id = 1;
END $$;
CREATE VIEW problems AS
SELECT coalesce(string_agg(DISTINCT problem, ', '), 'none') FROM scd2_check();

-- The period is reported until the owner acknowledges it, and holds the changes.
CALL fresh('inline');
GRANT ALL ON t TO regress_off_writer;
ALTER TABLE t DISABLE TRIGGER ALL;
SELECT now() AS before \gset
SET ROLE regress_off_writer;
UPDATE t SET plan = 'c';
DELETE FROM t WHERE id = 2;
SELECT now() AS after \gset
SELECT scd2_acknowledge('t');
RESET ROLE;
TABLE problems;
ALTER TABLE t ENABLE TRIGGER ALL;
SELECT regexp_replace(detail, '\d{4}-\S+', 'T', 'g'), m[1]::timestamptz BETWEEN :'before' AND :'after',
	m[2]::timestamptz BETWEEN m[1]::timestamptz AND :'after'::timestamptz + '1 minute'
FROM scd2_check('t'), regexp_match(detail, 'between (\S+) and (\S+)') m;
SELECT scd2_repair('t'), scd2_enable('t', actor => true);
TABLE problems;
SELECT scd2_acknowledge('t');
TABLE problems;
UPDATE t SET plan = 'd';
SELECT string_agg(plan, ' ' ORDER BY _scd2_start) FROM t;

-- What loses no version is not reported: an INSERT, as in a restore of data; a
-- change of no row or of an ignored column; anything rolled back.
CALL fresh('split');
ALTER TABLE t DISABLE TRIGGER USER;
INSERT INTO t VALUES (3, 'a');
DELETE FROM t WHERE id = 9;
UPDATE t SET seen = 1, plan = plan;
BEGIN;
DELETE FROM t;
ROLLBACK;
ALTER TABLE t ENABLE TRIGGER USER;
TABLE problems;

-- Either row trigger can be named.
ALTER TABLE t DISABLE TRIGGER _scd2_record;
DELETE FROM t WHERE id = 3;
ALTER TABLE t ENABLE TRIGGER _scd2_record;
TABLE problems;
SELECT scd2_acknowledge('t');
ALTER TABLE t DISABLE TRIGGER "~scd2_stamp";
TRUNCATE t;
ALTER TABLE t ENABLE TRIGGER "~scd2_stamp";
TABLE problems;

-- TRUNCATE is recorded as long as rows are.
CALL fresh('split');
ALTER TABLE t DISABLE TRIGGER "~scd2_truncate";
TRUNCATE t;
SELECT count(*), (TABLE problems) FROM t_history;

-- session_replication_role; the hint works.
CALL fresh('split');
SET session_replication_role = replica;
INSERT INTO t VALUES (3, 'a');
TABLE problems;
UPDATE t SET plan = 'c' WHERE id = 2;
TABLE problems;
SELECT scd2_acknowledge('t'), scd2_enable('t', on_replica => true);
ALTER TABLE t DISABLE TRIGGER ALL;
ALTER TABLE t ENABLE TRIGGER ALL;
UPDATE t SET plan = 'd' WHERE id = 2;
RESET session_replication_role;
SELECT count(*), (TABLE problems) FROM t_history WHERE id = 2;

-- Dropped triggers see nothing, so putting them back notes a period.
CALL fresh('inline');
DROP TRIGGER _scd2_record ON t;
DELETE FROM ONLY t WHERE id = 2;
SELECT scd2_repair('t');
TABLE problems;
CALL fresh('inline');
DROP TRIGGER "~scd2_truncate" ON t;
TRUNCATE ONLY t;
SELECT scd2_repair('t');
TABLE problems;
CALL fresh('split');
SET client_min_messages = notice;
DROP TRIGGER scd2_guard ON t_scd2_archive;
SET client_min_messages = warning;
DELETE FROM t_scd2_archive;
SELECT scd2_repair('t');
TABLE problems;
CALL fresh('split');
DROP TRIGGER scd2_guard_truncate ON t_scd2_archive;
TRUNCATE t_scd2_archive;
SELECT scd2_repair('t');
TABLE problems;

-- Emptying everything, as test frameworks do, moves the beginning.
CALL fresh('inline');
ALTER TABLE t DISABLE TRIGGER ALL;
ALTER TABLE t_scd2_archive DISABLE TRIGGER ALL;
SELECT now() AS before \gset
TRUNCATE t, t_scd2_archive;
ALTER TABLE t ENABLE TRIGGER ALL;
ALTER TABLE t_scd2_archive ENABLE TRIGGER ALL;
SELECT beginning > :'before', (TABLE problems) FROM scd2_tables;
CALL fresh('split');
ALTER TABLE t DISABLE TRIGGER ALL;
ALTER TABLE t_scd2_archive DISABLE TRIGGER ALL;
TRUNCATE t_scd2_archive, t;
SELECT scd2_repair('t');
SELECT beginning > :'before', (TABLE problems) FROM scd2_tables;

-- A DELETE or UPDATE of closed versions gets a warning, and is reported too.
CALL fresh('inline');
UPDATE t SET plan = 'c';
ALTER TABLE t_scd2_archive DISABLE TRIGGER ALL;
TABLE problems;
DELETE FROM t_scd2_archive WHERE plan = 'a';
ALTER TABLE t_scd2_archive ENABLE TRIGGER ALL;
DELETE FROM t_scd2_archive;
SELECT count(*), (TABLE problems) FROM t_scd2_archive;
SELECT scd2_acknowledge('t');
ALTER TABLE t_scd2_archive DISABLE TRIGGER scd2_guard;
UPDATE t_scd2_archive SET plan = 'forged';
SELECT scd2_repair('t');
UPDATE t_scd2_archive SET plan = 'again';
TABLE problems;

-- An INSERT there loses nothing, but does not cover the rest of its statement.
CALL fresh('split');
ALTER TABLE t_scd2_archive DISABLE TRIGGER USER;
INSERT INTO t_scd2_archive VALUES (8, 'restored', 0, '2020-01-01', '2021-01-01', false, now());
DELETE FROM t_scd2_archive WHERE id = 9;
TABLE problems;
MERGE INTO t_scd2_archive a USING (VALUES (7), (8)) v (id) ON a.id = v.id
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED THEN INSERT VALUES (v.id, 'merged', 0, '2020-01-01', '2021-01-01', false, now());
ALTER TABLE t_scd2_archive ENABLE TRIGGER USER;
TABLE problems;

-- Under protect an empty archive can be filled, and then loses nothing.
CREATE TABLE e (id int PRIMARY KEY);
SELECT scd2_enable('e', layout => 'split', protect => true);
ALTER TABLE e_scd2_archive DISABLE TRIGGER ALL;
INSERT INTO e_scd2_archive VALUES (1, '2020-01-01', '2021-01-01', false, now());
DELETE FROM e_scd2_archive;
UPDATE e_scd2_archive SET id = 2;
TRUNCATE e_scd2_archive;
ALTER TABLE e_scd2_archive ENABLE TRIGGER ALL;
SELECT id, (SELECT count(*) FROM scd2_check('e')) FROM e_history;
SELECT scd2_enable('e', protect => false);
DROP TABLE e CASCADE;

-- Under protect, every way is refused.
CALL fresh('split', protect => true);
ALTER TABLE t DISABLE TRIGGER ALL;
ALTER TABLE t_scd2_archive DISABLE TRIGGER ALL;
TRUNCATE t, t_scd2_archive;
TRUNCATE t_scd2_archive;
DELETE FROM t_scd2_archive;
DELETE FROM t;
ALTER TABLE t ENABLE TRIGGER ALL;
ALTER TABLE t_scd2_archive ENABLE REPLICA TRIGGER scd2_guard;
DELETE FROM t_scd2_archive;
SET session_replication_role = replica;
UPDATE t SET plan = 'z';
DELETE FROM t_scd2_archive;
ALTER TABLE t_scd2_archive ENABLE TRIGGER ALL;
DELETE FROM t_scd2_archive;
RESET session_replication_role;
SELECT count(*), (TABLE problems) FROM t_history;

-- Without it, replica mode can mend the archive, but a DELETE is reported.
CALL fresh('split');
UPDATE t SET plan = 'c';
SET session_replication_role = replica;
UPDATE t_scd2_archive SET plan = 'mended' RETURNING plan;
TABLE problems;
DELETE FROM t_scd2_archive;
RESET session_replication_role;
TABLE problems;
CALL fresh('split');

-- Partitions, one by one or all at once, and one made meanwhile.
CREATE TABLE p (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id);
CREATE TABLE p11 PARTITION OF p1 DEFAULT;
CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20);
SELECT scd2_enable('p');
INSERT INTO p VALUES (1, 1), (11, 1);
ALTER TABLE p2 DISABLE TRIGGER ALL;
UPDATE p SET v = 2;
ALTER TABLE p2 ENABLE TRIGGER ALL;
SELECT string_agg(id || ':' || v, ' ' ORDER BY id, v), (TABLE problems) FROM p_history;
SELECT scd2_acknowledge('p');
ALTER TABLE p DISABLE TRIGGER ALL;
CREATE TABLE p3 PARTITION OF p DEFAULT;
TRUNCATE p11;
ALTER TABLE p ENABLE TRIGGER ALL;
TABLE problems;
SELECT scd2_acknowledge('p');

-- A version in the future is reported once, and so is a delete.
SET client_min_messages = error;
BEGIN;
SELECT scd2_set_time('2204-01-01 00:00+00');
UPDATE t SET plan = 'soon' WHERE id = 1;
DELETE FROM t WHERE id = 2;
COMMIT;
SET timezone = 'UTC';
SET datestyle = 'ISO';
SELECT problem, key, detail FROM scd2_check('t') ORDER BY key;

-- The advice, pasted in order, keeps each delete in its place.
DELETE FROM t WHERE id = 1;
INSERT INTO t VALUES (1, 'back');
DELETE FROM t WHERE id = 1;
DO $$
DECLARE
	advice text;
BEGIN
	FOREACH advice IN ARRAY ARRAY(SELECT detail FROM scd2_check('t')) LOOP
		EXECUTE substring(advice FROM 'SELECT scd2_correct.*');
	END LOOP;
END $$;
TABLE problems;
SELECT string_agg(operation, ' ' ORDER BY changed_at) FROM transitions(NULL::t, match => '{"id": 1}');

SELECT scd2_acknowledge(NULL);
SELECT scd2_acknowledge('p2');

DROP SCHEMA off CASCADE;
DROP ROLE regress_off_writer;
