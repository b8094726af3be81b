-- History records a transaction's net effect on each key.

SET client_min_messages = warning;
SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE SCHEMA write_net_effect;
SET search_path = write_net_effect, public;

CREATE TABLE t (id int PRIMARY KEY, v text);
SELECT scd2_enable('t', deleted_column => true);

-- A key's values in order: ">" joins two that meet, and "|" marks a delete.
CREATE VIEW story AS
SELECT id, string_agg(concat(coalesce(v, 'null'),
	CASE WHEN _scd2_active THEN ''
		WHEN _scd2_deleted AND (next > _scd2_end) IS NOT FALSE THEN ' |'
		WHEN NOT _scd2_deleted AND next = _scd2_end THEN ' >'
		ELSE ' BROKEN' END), ' ' ORDER BY _scd2_start) AS versions
FROM (SELECT *, lead(_scd2_start) OVER (PARTITION BY id ORDER BY _scd2_start) AS next
	FROM t_history) h
GROUP BY id ORDER BY id;

-- Savepoints: one new version, with the last value.
INSERT INTO t VALUES (1, 'a');
BEGIN;
UPDATE t SET v = 'b';
SAVEPOINT s;
UPDATE t SET v = 'c';
ROLLBACK TO s;
UPDATE t SET v = 'd';
SELECT _scd2_start = now() AS starts_now FROM t WHERE _scd2_active;
COMMIT;

-- NULL to a value to NULL: three versions, and two transitions after the insert.
INSERT INTO t VALUES (2, NULL);
UPDATE t SET v = 'a' WHERE id = 2;
UPDATE t SET v = NULL WHERE id = 2;
SELECT old_value, new_value FROM transitions('t', 'v')
WHERE key = '{"id": 2}' AND operation = 'update' ORDER BY changed_at;

-- A delete and a later insert of the same values leave a gap.
INSERT INTO t VALUES (3, 'a');
DELETE FROM t WHERE id = 3;
INSERT INTO t VALUES (3, 'a');
SELECT operation FROM transitions(NULL::t)
WHERE 3 IN ((old_row).id, (new_row).id) ORDER BY changed_at;
TABLE story;

-- None of these leaves a trace.
BEGIN;
UPDATE t SET v = v;
UPDATE t SET v = 'x' WHERE id = 1;
UPDATE t SET v = 'd' WHERE id = 1;
DELETE FROM t WHERE id = 3;
INSERT INTO t VALUES (3, 'a'), (4, 'a');
DELETE FROM t WHERE id = 4;
UPDATE t SET id = 5 WHERE id = 2;
UPDATE t SET id = 2 WHERE id = 5;
COMMIT;
WITH gone AS (DELETE FROM t RETURNING id, v) INSERT INTO t TABLE gone;
BEGIN;
TRUNCATE ONLY t;
COPY t (id, v) FROM stdin (FREEZE);
1	d
2	\N
3	a
\.
COMMIT;
TABLE story;

-- An update that changed nothing does not make the version this transaction's.
BEGIN;
UPDATE t SET v = v WHERE id = 3;
UPDATE t SET v = 'b' WHERE id = 3;
COMMIT;

-- Nor does sharing its time, as the transactions of one query string do.
BEGIN\; INSERT INTO t VALUES (4, 'a')\; COMMIT\;
BEGIN\; UPDATE t SET v = 'b' WHERE id = 4\; COMMIT\;
BEGIN\; DELETE FROM t WHERE id = 4\; COMMIT\;
BEGIN\; INSERT INTO t VALUES (4, 'b')\; COMMIT;

-- A row undone while its first event is queued, at the time that it began.
CREATE FUNCTION undo() RETURNS trigger LANGUAGE plpgsql AS
	$$BEGIN UPDATE t SET v = 'a' WHERE id = 5; RETURN NULL; END$$;
CREATE TRIGGER undo AFTER INSERT ON t FOR EACH ROW WHEN (NEW.v = 'undo')
	EXECUTE FUNCTION undo();
BEGIN\; INSERT INTO t VALUES (5, 'a')\; COMMIT\;
WITH gone AS (DELETE FROM t WHERE id = 5 RETURNING id)
INSERT INTO t SELECT id, 'undo' FROM gone;
SELECT * FROM story WHERE id >= 3;

-- What a writer gives to the system columns is ignored.
INSERT INTO t (id, v, _scd2_start, _scd2_end, _scd2_active)
VALUES (6, 'a', '2000-01-01', '2001-01-01', false);
UPDATE t SET _scd2_start = '2000-01-01', _scd2_active = false WHERE id = 6;
SELECT _scd2_start > '2001-01-01' AS recent, _scd2_end, _scd2_active FROM t WHERE id = 6;

-- Supplied times: one version for each, and none that is not the latest.
BEGIN;
SELECT FROM scd2_set_time('2020-01-01');
INSERT INTO t VALUES (7, 'a');
UPDATE t SET v = 'b' WHERE id = 7;
SELECT FROM scd2_set_time('2020-02-01');
UPDATE t SET v = 'c' WHERE id = 7;
SAVEPOINT s;
SELECT FROM scd2_set_time('2020-01-15');
UPDATE t SET v = 'd' WHERE id = 7;
ROLLBACK TO s;
UPDATE t SET v = 'e' WHERE id = 7;
COMMIT;
SELECT v, _scd2_start FROM t WHERE id = 7 ORDER BY 2;
SELECT scd2_set_time('2020-02-01')\; DELETE FROM t WHERE id = 7;
SELECT scd2_set_time('infinity');
SELECT scd2_set_time('9999-12-31');

-- Only an owner may supply one.
CREATE ROLE regress_net_writer;
GRANT USAGE ON SCHEMA write_net_effect TO regress_net_writer;
GRANT SELECT, UPDATE ON t TO regress_net_writer;
SET ROLE regress_net_writer;
SELECT scd2_set_time('2020-03-01')\; UPDATE t SET v = 'f' WHERE id = 7;
RESET ROLE;

-- Restamping evaluates a partition's indexes as the partition's owner.
CREATE FUNCTION who(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
	$$BEGIN RAISE WARNING 'as its owner: %', current_user = 'regress_net_writer';
	RETURN $1; END$$;
CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF whole DEFAULT;
SELECT scd2_enable('whole');
ALTER TABLE part OWNER TO regress_net_writer;
CREATE INDEX ON part (_scd2_start, who(id));
BEGIN;
SET LOCAL scd2.stamp = 'commit';
INSERT INTO whole VALUES (1);
COMMIT;

-- A load that edits history sees the transaction's earlier writes in place.
CREATE TABLE feed (id int, v text, at timestamptz, op text);
INSERT INTO feed VALUES (9, 'early', '2020-01-01', 'insert');
BEGIN\; INSERT INTO t VALUES (9, 'a')\; DELETE FROM t WHERE id = 1\; COMMIT\;
BEGIN\; DELETE FROM t WHERE id = 9\; COMMIT\;
BEGIN\; INSERT INTO t VALUES (9, 'b')\;
SELECT FROM scd2_apply('t', 'feed', 'at', 'op')\; COMMIT;
SELECT * FROM story WHERE id = 9;

-- Rows that it restamps go to other pages, and are found there if the instant
-- moves again.
CREATE TABLE many (id int PRIMARY KEY, v text);
SELECT scd2_enable('many');
INSERT INTO many SELECT generate_series(11, 1000);
BEGIN\; UPDATE many SET v = 'a' WHERE id = 1000\; COMMIT\;
BEGIN\; UPDATE many SET v = 'b'\; SET LOCAL scd2.stamp = 'commit'\;
SELECT FROM scd2_apply('many', 'feed', 'at', 'op')\; COMMIT;
SELECT count(*), count(DISTINCT _scd2_start) AS instants FROM many WHERE v = 'b';

-- It cannot restamp a row whose foreign key has yet to be checked.
CREATE TABLE child (id int PRIMARY KEY REFERENCES whole INITIALLY DEFERRED, v text);
SELECT scd2_enable('child');
BEGIN\; UPDATE t SET v = 'c' WHERE id = 9\; COMMIT\;
BEGIN\; INSERT INTO child VALUES (404)\; UPDATE t SET v = 'd' WHERE id = 9\;
SELECT FROM scd2_apply('child', 'feed', 'at', 'op');
ROLLBACK;

-- A statement that locks the table sees active rows only, wherever the lock is.
SELECT (SELECT count(*) FROM t WHERE id = 2) AS plain;
SELECT (SELECT count(*) FROM t WHERE id = 2) AS beside_a_lock,
	(SELECT id FROM t WHERE id = 2 FOR UPDATE);
WITH n AS MATERIALIZED (SELECT count(*) FROM t WHERE id = 2)
SELECT * FROM n WHERE 2 = (SELECT id FROM t WHERE id = 2 FOR SHARE);

SELECT * FROM scd2_check();

SET client_min_messages = error;
DROP SCHEMA write_net_effect CASCADE;
DROP ROLE regress_net_writer;
