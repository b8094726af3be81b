-- A version that is dated in the future holds up its own key, and no other.

SET client_min_messages = warning;
SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE SCHEMA write_future;
SET search_path = write_future, public;

CREATE TABLE t (id int PRIMARY KEY, v text);
CREATE TABLE other (id int PRIMARY KEY, v text);
SELECT scd2_enable('t', layout => 'split'), scd2_enable('other', layout => 'split');

CREATE FUNCTION shown(at timestamptz) RETURNS text
	RETURN CASE WHEN at < '2999-01-01' THEN 'now' ELSE to_char(at, 'YYYY.US') END;
CREATE VIEW story AS
SELECT id, v, shown(_scd2_start) AS since, shown(_scd2_end) AS until
FROM t_history ORDER BY id, _scd2_start;

-- It is accepted, with one warning.
CREATE TABLE feed AS
SELECT g AS id, 'a' AS v, timestamptz '3000-01-01' AS at FROM generate_series(1, 4) g;
SELECT FROM scd2_apply('t', 'feed', 'at');
\set VERBOSITY terse

-- The key's next change goes just past it, and still has a net effect.
BEGIN;
INSERT INTO other VALUES (1, 'before');
UPDATE t SET v = 'b' WHERE id = 1;
UPDATE t SET v = 'c' WHERE id = 1;
DELETE FROM t WHERE id = 2;
UPDATE t SET id = 5 WHERE id = 3;
INSERT INTO t VALUES (6, 'a');
INSERT INTO other VALUES (2, 'after');
SELECT now() AS began \gset
COMMIT;
SELECT * FROM story;
SELECT count(*) FROM (SELECT _scd2_start FROM t UNION ALL SELECT _scd2_start FROM other) s
WHERE _scd2_start = :'began';

-- So does a key that comes back, or is truncated and loaded again.
INSERT INTO t VALUES (2, 'b'), (7, 'a');
BEGIN;
SET LOCAL scd2.stamp = 'commit';
TRUNCATE t;
INSERT INTO t VALUES (1, 'c'), (4, 'b'), (6, 'b');
COMMIT;
SELECT * FROM story;

-- A supplied time cannot slip in before it.
BEGIN;
INSERT INTO t VALUES (3, 'b');
SELECT FROM scd2_set_time('2999-06-01');
UPDATE t SET v = 'c' WHERE id = 3;
ROLLBACK;

-- When the table is enabled again, only such keys start late.
DROP VIEW story;
SELECT scd2_disable('t');
SELECT scd2_enable('t', layout => 'split');
SELECT id, shown(_scd2_start) FROM t ORDER BY id;

-- A time that is supplied for no change at all is a mistake.
SELECT FROM scd2_set_time('2024-01-01');
SELECT FROM scd2_set_time(NULL);
SELECT FROM scd2_set_time('2024-01-01')\; INSERT INTO other VALUES (3, 'a');
DO $$BEGIN PERFORM scd2_set_time('2024-01-01'); END$$;
SELECT _scd2_start FROM other WHERE id = 3;

SET client_min_messages = error;
DROP SCHEMA write_future CASCADE;
