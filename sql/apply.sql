-- scd2_apply: events in any order, ties, and bad input.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA apply;
SET search_path = apply, public;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';

CREATE TABLE people (id int PRIMARY KEY, city text);
SELECT scd2_enable('people');
CREATE VIEW windows AS
SELECT id, city, extract(day FROM _scd2_start) AS since,
       CASE WHEN NOT _scd2_active THEN extract(day FROM _scd2_end) END AS until
FROM people_history ORDER BY id, _scd2_start;

CREATE TABLE feed (arrives int, id int, city text, op text, at timestamptz);
INSERT INTO feed VALUES
    (1, 1, 'Lyon', 'insert', day(1)),
    (2, 2, 'Graz', 'insert', day(2)),
    (3, 1, NULL,   'delete', day(6)),
    (4, 2, 'Linz', 'update', day(6)),
    (5, 2, 'Wels', 'update', day(5)),
    (6, 1, 'Nice', 'update', day(5));

-- In one batch.
SELECT * FROM scd2_apply('people', 'feed', 'at', 'op');
TABLE windows;
SELECT id, city FROM people_current;

-- A replay does not touch a single row.
CREATE TABLE before AS SELECT tableoid AS heap, ctid AS place, * FROM people;
SELECT * FROM scd2_apply('people', 'feed', 'at', 'op');
SELECT count(*) AS rewritten
FROM (SELECT tableoid, ctid, * FROM people EXCEPT TABLE before) AS s;

-- Every load is logged.
SELECT operation, status, rows_updated_or_inserted
FROM scd2_audit WHERE schema = 'apply' ORDER BY id;

-- One event a batch.
CREATE TABLE batch (id int, city text, op text, at timestamptz, seq int);
CREATE FUNCTION send(id int, city text, op text, d int, seq int DEFAULT NULL)
RETURNS text LANGUAGE sql AS $$
    DELETE FROM batch;
    INSERT INTO batch VALUES (id, city, op, day(d), seq);
    SELECT format('%s inserted, %s updated, %s deleted, %s unchanged',
                  inserted, updated, deleted, unchanged)
    FROM scd2_apply('people', 'batch', 'at', 'op',
                    CASE WHEN seq IS NOT NULL THEN 'seq' END);
$$;
SELECT send(id + 10, city, op, extract(day FROM at)::int)
FROM (SELECT * FROM feed ORDER BY arrives) AS f;
SELECT * FROM windows WHERE id > 10;

-- A delete before its insert.
SELECT send(20, NULL, 'delete', 6);
SELECT count(*) FROM windows WHERE id = 20;
SELECT send(20, 'Bern', 'insert', 1);
SELECT * FROM windows WHERE id = 20;

-- A second delete comes to matter when the key turns out to have returned.
SELECT send(20, NULL, 'delete', 9);
SELECT send(20, 'Bern', 'insert', 7);
SELECT * FROM windows WHERE id = 20;

-- So does an update that changed nothing when it arrived.
SELECT send(21, 'Oslo', 'insert', 1);
SELECT send(21, 'Oslo', 'update', 5);
SELECT send(21, 'Riga', 'update', 3);
SELECT * FROM windows WHERE id = 21;

-- And one whose version was swallowed by an earlier, equal event.
SELECT send(22, 'Oslo', 'update', 5);
SELECT send(22, 'Oslo', 'insert', 1);
SELECT * FROM windows WHERE id = 22;
SELECT send(22, NULL, 'delete', 3);
SELECT * FROM windows WHERE id = 22;

-- What has become a boundary is not remembered twice.
SELECT count(*) FROM people_scd2_feed;

-- Events fit into history that ordinary writes made, and those go on.
BEGIN;
SELECT scd2_set_time(day(10));
INSERT INTO people VALUES (23, 'Pisa');
COMMIT;
SELECT send(23, 'Bari', 'insert', 2);
BEGIN;
SELECT scd2_set_time(day(20));
UPDATE people SET city = 'Roma' WHERE id = 23;
COMMIT;
SELECT send(23, 'Como', 'update', 15);
SELECT * FROM windows WHERE id = 23;

-- In one transaction with ordinary writes.
BEGIN;
INSERT INTO people VALUES (24, 'Brno');
SELECT send(24, 'Zlin', 'insert', 2);
UPDATE people SET city = 'Most' WHERE id = 24;
COMMIT;
SELECT city, _scd2_active FROM people WHERE id = 24 ORDER BY _scd2_start;

-- Different changes at one time need an order, within a batch or across two.
TRUNCATE batch;
INSERT INTO batch VALUES (30, 'Cork', 'i', day(1), 1), (30, 'Sligo', 'u', day(1), 2);
SELECT * FROM scd2_apply('people', 'batch', 'at', 'op');
SELECT * FROM scd2_apply('people', 'batch', 'at', 'op', order_column => 'seq');
SELECT send(30, 'Ennis', 'u', 1);
SELECT send(30, 'Cork', 'i', 1, 1);
SELECT * FROM windows WHERE id = 30;
SELECT send(30, 'Ennis', 'u', 1, 3);
SELECT * FROM windows WHERE id = 30;
SELECT send(30, NULL, 'd', 1, 4);
SELECT * FROM windows WHERE id = 30;

-- Duplicates need none.
TRUNCATE batch;
INSERT INTO batch VALUES (31, 'Cork', 'i', day(1)), (31, 'Cork', 'u', day(1));
SELECT * FROM scd2_apply('people', 'batch', 'at', 'op');

-- History can be told to stand.
UPDATE batch SET city = 'Bray';
INSERT INTO batch VALUES (32, 'Naas', 'i', day(1));
SELECT * FROM scd2_apply('people', 'batch', 'at', 'op', on_conflict => 'skip');
SELECT key, message FROM scd2_audit_warning
WHERE schema = 'apply' AND kind = 'skipped_row';
SELECT * FROM windows WHERE id IN (31, 32);

-- Other spellings: text for everything, any case, a flag, an LSN, no operation.
CREATE VIEW texts AS
SELECT '40' AS "ID", 'Gent' AS "CITY", 'C' AS "Op", '2024-01-01' AS "At";
SELECT * FROM scd2_apply('people', 'texts', 'at', 'op');
CREATE VIEW flags (id, city, gone, at, lsn) AS VALUES
    (40, 'Mons', false, date '2024-01-02', pg_lsn '0/10'),
    (40, 'Spa', false, '2024-01-02', '0/A'),
    (40, NULL, true, '2024-01-03', '1/0');
SELECT * FROM scd2_apply('people', 'flags', 'at', 'gone', 'lsn');
SET client_min_messages = notice;
CREATE TEMP TABLE upserts AS SELECT 40 AS id, 'Huy' AS city, day(4) AS at, 0 AS extra;
SELECT * FROM scd2_apply('people', 'upserts', 'at');
SET client_min_messages = warning;
CREATE VIEW deletes AS SELECT 40 AS id, 'delete' AS op, day(5) AS at;
SELECT * FROM scd2_apply('people', 'deletes', 'at', 'op');
SELECT * FROM windows WHERE id = 40;

-- An empty batch.
TRUNCATE batch;
SELECT * FROM scd2_apply('people', 'batch', 'at', 'op');

-- Progress.
SET client_min_messages = notice;
SET scd2.progress_interval = 0;
SELECT status FROM scd2_apply('people', 'deletes', 'at', 'op');
RESET scd2.progress_interval;
SET client_min_messages = warning;

-- Bad input changes nothing.
CREATE TABLE good AS TABLE windows;
\set SHOW_CONTEXT never
SELECT scd2_apply(NULL, 'feed', 'at', 'op');
SELECT scd2_apply('people', NULL, 'at', 'op');
SELECT scd2_apply('feed', 'feed', 'at', 'op');
SELECT scd2_apply('people', 0, 'at', 'op');
SELECT scd2_apply('people', 'people_pkey', 'at', 'op');
SELECT scd2_apply('people', 'feed');
SELECT scd2_apply('people', 'feed', 'at');
SELECT scd2_apply('people', 'feed', 'when', 'op');
SELECT scd2_apply('people', 'feed', 'arrives', 'op');
SELECT scd2_apply('people', 'feed', 'at', 'city');
SELECT scd2_apply('people', 'feed', 'at', 'op', 'at');
SELECT scd2_apply('people', 'feed', 'at', 'op', on_conflict => 'merge');
SELECT send(NULL, 'Metz', 'insert', 1);
SELECT send(50, 'Metz', NULL, 1);
SELECT send(50, 'Metz', 'insert', NULL);
INSERT INTO batch VALUES (50, 'Metz', 'i', day(1)), (50, 'Metz', 'u', 'infinity');
SELECT scd2_apply('people', 'batch', 'at', 'op');
SELECT scd2_apply('people', 'batch', 'at', 'op', 'seq');
SELECT * FROM scd2_apply('people', 'batch', 'at', 'op', on_error => 'log');
SELECT status FROM scd2_audit WHERE schema = 'apply' ORDER BY id DESC LIMIT 1;
CREATE VIEW no_key AS SELECT 'Metz' AS city, day(1) AS at;
SELECT scd2_apply('people', 'no_key', 'at');
CREATE VIEW no_city AS SELECT 1 AS id, day(9) AS at;
SELECT scd2_apply('people', 'no_city', 'at');
CREATE VIEW wrong_type AS SELECT point(1, 1) AS id, 'Metz' AS city, day(1) AS at;
SELECT scd2_apply('people', 'wrong_type', 'at');
BEGIN READ ONLY;
SELECT scd2_apply('people', 'feed', 'at', 'op');
ROLLBACK;
(TABLE windows EXCEPT TABLE good) UNION ALL (TABLE good EXCEPT TABLE windows);
SELECT * FROM scd2_check('people');

SET client_min_messages = error;
DROP SCHEMA apply CASCADE;
