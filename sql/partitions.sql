-- Partitioned tables.
SET client_min_messages = warning;
CREATE SCHEMA pt;
SET search_path = pt, public;
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (10) TO (20);
CREATE TABLE t2 (junk int, v text, id int NOT NULL);
ALTER TABLE t2 DROP junk;
ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (20) TO (30);
INSERT INTO t VALUES (10, 'a'), (20, 'a');

SELECT scd2_enable('t1');
SELECT scd2_enable('t', layout => 'inline');
SELECT scd2_enable('t', deleted_column => true);
SELECT scd2_enable('t1');
SELECT layout, key, live_bytes > 0 FROM scd2_tables;

-- Each key's versions: "|" where they meet, "~" across a gap, "*" active, "+" deleted.
CREATE FUNCTION story() RETURNS text LANGUAGE sql AS $$
SELECT string_agg(id || ':' || story, ' ' ORDER BY id) FROM (
	SELECT id, string_agg(CASE WHEN was = _scd2_start THEN '|' WHEN was < _scd2_start THEN '~'
			WHEN was IS NULL THEN '' ELSE 'OVERLAP' END || v
		|| CASE WHEN _scd2_active THEN '*' WHEN _scd2_deleted THEN '+' ELSE '' END,
		'' ORDER BY _scd2_start) AS story
	FROM (SELECT *, lag(_scd2_end) OVER (PARTITION BY id ORDER BY _scd2_start) AS was FROM t_history) h
	GROUP BY id) s $$;

-- Through the parent, directly, and from one partition to another.
UPDATE t SET v = 'b';
UPDATE t2 SET v = 'c';
INSERT INTO t2 (id, v) VALUES (21, 'a');
UPDATE t SET id = 22 WHERE id = 10;
SELECT story();

-- There and back again is no change.
BEGIN;
UPDATE t SET id = 11 WHERE id = 22;
UPDATE t SET id = 22 WHERE id = 11;
COMMIT;
SELECT story();

-- Partitions made later, at any depth.
CREATE TABLE t3 PARTITION OF t FOR VALUES FROM (30) TO (40) PARTITION BY RANGE (id);
CREATE TABLE t3a PARTITION OF t3 FOR VALUES FROM (30) TO (35);
CREATE SCHEMA pt2 CREATE TABLE t3b PARTITION OF pt.t3 FOR VALUES FROM (35) TO (40);
INSERT INTO t VALUES (30, 'a'), (35, 'a');
TRUNCATE t3a;
DROP SCHEMA pt2 CASCADE;
SELECT story();

-- Attaching opens windows, for a table without the system columns too.
CREATE TABLE t4 (id int NOT NULL, v text);
INSERT INTO t4 VALUES (40, 'a');
ALTER TABLE t ATTACH PARTITION t4 FOR VALUES FROM (40) TO (50);
UPDATE t SET v = 'b' WHERE id = 40;
ALTER TABLE t DETACH PARTITION t4 CONCURRENTLY;
ALTER TABLE t DETACH PARTITION t4;
UPDATE t4 SET v = 'unseen';
TRUNCATE t4;
INSERT INTO t4 (id, v, _scd2_start) VALUES (40, 'c', '2001-01-01');
ALTER TABLE t ATTACH PARTITION t4 FOR VALUES FROM (40) TO (50);
SELECT story();

-- Detached and attached in one transaction, only the differences count.
BEGIN;
ALTER TABLE t DETACH PARTITION t2;
UPDATE t2 SET v = 'd' WHERE id = 20;
ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (20) TO (30);
COMMIT;
SELECT story();

-- A whole subtree leaves, and takes no trigger with it.
INSERT INTO t VALUES (31, 'a');
ALTER TABLE t DETACH PARTITION t3;
SELECT count(*) FROM pg_trigger WHERE tgrelid IN ('t3'::regclass, 't3a'::regclass);
ALTER TABLE t ATTACH PARTITION t3 FOR VALUES FROM (30) TO (40);
SELECT story();

-- Columns change throughout the tree.
ALTER TABLE t ADD n int DEFAULT 1, ALTER v TYPE varchar(9);
ALTER TABLE t RENAME n TO m;
UPDATE t2 SET m = 2 WHERE id = 21;
SELECT m FROM t_history WHERE id = 21 ORDER BY _scd2_start;
ALTER TABLE t DROP m;

-- What cannot be followed.
CREATE UNLOGGED TABLE t5 PARTITION OF t FOR VALUES FROM (50) TO (60);
ALTER TABLE t4 SET UNLOGGED;
CREATE TABLE own (id int PRIMARY KEY, v varchar(9));
SELECT scd2_enable('own');
ALTER TABLE t ATTACH PARTITION own FOR VALUES FROM (50) TO (60);
CREATE TABLE nokey (id int) PARTITION BY RANGE (id);
SELECT scd2_enable('nokey');

DROP TABLE t4;
SELECT story();
TRUNCATE t;
SELECT count(*), count(*) FILTER (WHERE _scd2_active) FROM t_history;
SELECT * FROM scd2_check();

INSERT INTO t VALUES (12, 'last');
SELECT scd2_disable('t');
SELECT * FROM t;
SELECT count(*) FROM t_scd2_archive;
SELECT count(*) FROM pg_trigger WHERE tgrelid IN (SELECT relid FROM pg_partition_tree('t'));

SET client_min_messages = error;
DROP SCHEMA pt CASCADE;
