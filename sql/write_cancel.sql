-- Long loops answer a cancel at once.
--
-- An index counts the rows that pass through it, and cancels the session at the
-- hundredth.  It calls only C functions, which do not look for the cancel.

SET client_min_messages = error;
CREATE SCHEMA write_cancel;
SET search_path = write_cancel, public;

CREATE SEQUENCE passed;
CREATE FUNCTION tick(regclass) RETURNS bigint IMMUTABLE LANGUAGE internal
	AS 'nextval_oid';
CREATE FUNCTION cancel(int) RETURNS boolean IMMUTABLE LANGUAGE internal
	AS 'pg_cancel_backend';
CREATE VIEW outcome AS
SELECT last_value BETWEEN 100 AND 101 AS stopped_at_once FROM passed;

CREATE TABLE t (id int PRIMARY KEY, v int, counter regclass DEFAULT 'passed',
	pid int DEFAULT pg_backend_pid());
INSERT INTO t SELECT g, 0 FROM generate_series(1, 1000) g;
SELECT scd2_enable('t');
CREATE INDEX trap ON t_scd2_archive
	(_scd2_end, (CASE WHEN tick(counter) = 100 THEN cancel(pid) END));

-- Archiving, after a statement has written its rows.
UPDATE t SET v = 1;
TABLE outcome;

ALTER SEQUENCE passed RESTART;
TRUNCATE ONLY t;
TABLE outcome;

-- Restamping closed versions.
SET scd2.stamp = 'commit';
SELECT FROM setval('passed', 1000);
BEGIN;
UPDATE t SET v = 1;
SELECT FROM setval('passed', 1);
COMMIT;
TABLE outcome;

-- Restamping active ones.
DROP INDEX trap;
SELECT FROM setval('passed', 1000);
CREATE INDEX trap ON t
	(_scd2_start, (CASE WHEN tick(counter) = 100 THEN cancel(pid) END));
BEGIN;
UPDATE t SET v = 1;
SELECT FROM setval('passed', 1);
COMMIT;
TABLE outcome;

-- Nothing was left behind, and the session can go on.
DROP INDEX trap;
UPDATE t SET v = 2;
SELECT v, count(*), count(DISTINCT _scd2_start) AS starts FROM t GROUP BY v ORDER BY v;
SELECT * FROM scd2_check('t');

DROP SCHEMA write_cancel CASCADE;
