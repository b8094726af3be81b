-- A partitioned source, whose destination is one table.
\i sql/layouts/destination_setup.sql

CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (10);
CREATE TABLE t_mid (gone int, v text, id int NOT NULL);
ALTER TABLE t_mid DROP gone;
ALTER TABLE t ATTACH PARTITION t_mid FOR VALUES FROM (10) TO (20);
INSERT INTO t VALUES (1, 'a'), (2, 'b'), (11, 'c');
SELECT scd2_enable('t_low', destination => 'history');
SELECT scd2_enable('t', destination => 'history');
SELECT scd2_enable('t_low');

-- Through the parent, straight to a partition, and from one to another
UPDATE t SET v = 'd' WHERE id = 1;
UPDATE t_mid SET v = 'e';
UPDATE t SET id = 12 WHERE id = 2;
SELECT story();

-- A new partition, and an attached tree with rows of its own
CREATE TABLE t_high PARTITION OF t FOR VALUES FROM (20) TO (30);
CREATE TABLE t_top (v text, id int NOT NULL) PARTITION BY HASH (id);
CREATE TABLE t_top_all PARTITION OF t_top FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO t_top VALUES ('f', 31);
ALTER TABLE t ATTACH PARTITION t_top FOR VALUES FROM (30) TO (40);
INSERT INTO t VALUES (21, 'g'), (32, 'h');
ALTER TABLE t ADD n int DEFAULT 0;
ALTER TABLE t RENAME v TO w;
UPDATE t_top_all SET n = 1 WHERE id = 32;
SELECT story();

-- Rows leave with their partition, however it goes, and it keeps no trigger.
TRUNCATE t_low;
DROP TABLE t_high;
ALTER TABLE t DETACH PARTITION t_top;
ALTER TABLE t DETACH PARTITION t_mid CONCURRENTLY;
SELECT count(*) FROM pg_trigger WHERE tgrelid IN ('t_top'::regclass, 't_top_all'::regclass, 't_mid'::regclass);
UPDATE t_mid SET n = 2 WHERE id = 11;
SELECT story();

-- One that comes back in the same transaction makes no version.
ALTER TABLE t ATTACH PARTITION t_mid FOR VALUES FROM (10) TO (20);
BEGIN;
ALTER TABLE t DETACH PARTITION t_mid;
ALTER TABLE t ATTACH PARTITION t_mid FOR VALUES FROM (10) TO (25);
COMMIT;
ALTER TABLE t ALTER n TYPE bigint;
ALTER TABLE t_mid DISABLE TRIGGER USER;
DELETE FROM t WHERE id = 12;
SELECT problem, key FROM scd2_check('t');
SELECT scd2_repair('t');
TRUNCATE t;
SELECT story();
SELECT scd2_disable('t');
SELECT count(*) FROM pg_trigger WHERE tgrelid IN (SELECT relid FROM pg_partition_tree('t'));

-- A source that becomes a partition goes on being recorded, until the parent is.
CALL fresh('id int PRIMARY KEY, v text', $$VALUES (1, 'a')$$);
CREATE TABLE whole (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
ALTER TABLE whole ATTACH PARTITION t FOR VALUES FROM (0) TO (10);
ALTER TABLE whole ADD n int;
UPDATE whole SET n = 1;
SELECT story();
SELECT scd2_enable('whole', destination => 'history');
ALTER TABLE whole DETACH PARTITION t;
SELECT scd2_enable('whole', destination => 'history');
ALTER TABLE whole ATTACH PARTITION t FOR VALUES FROM (0) TO (10);
UPDATE t SET n = 2;
SELECT story();
SELECT story('whole');

SET client_min_messages = error;
DROP SCHEMA history, app CASCADE;
