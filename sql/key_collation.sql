-- Where a unique index ignores case and its column does not, the index says
-- which rows have the same key.
SELECT to_regcollation('"und-x-icu"') IS NULL AS without_icu \gset
\if :without_icu
\quit
\endif
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = error;
\set SHOW_CONTEXT never
CREATE SCHEMA key_collation;
SET search_path = key_collation, public;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';

CREATE TABLE t (name varchar(9) PRIMARY KEY, n int);
CREATE UNIQUE INDEX caseless_name ON t (name COLLATE caseless);
SELECT scd2_enable('t', deleted_column => true);
CREATE VIEW versions AS
SELECT name, n, _scd2_deleted AS deleted, to_char(_scd2_start, 'FMDD') AS since,
       CASE WHEN _scd2_end < day(31) THEN to_char(_scd2_end, 'FMDD') END AS until
FROM t_history WHERE _scd2_start < day(31) ORDER BY lower(name), _scd2_start;

-- Loads take another spelling for an update.
CREATE TABLE feed (name text, n int, op text, at timestamptz);
INSERT INTO feed VALUES ('ANN', 1, 'i', day(3)), ('bob', 1, 'i', day(3)), ('BOB', NULL, 'd', day(9));
SELECT * FROM scd2_apply('t', 'feed', 'at', 'op');
INSERT INTO feed VALUES ('Ann', 2, 'u', day(5)), ('ann', 1, 'u', day(4)), ('Bob', NULL, 'd', day(7));
SELECT * FROM scd2_apply('t', 'feed', 'at', 'op');
CREATE TABLE older AS SELECT 'aNN' AS name, 0 AS n, day(1) AS since, NULL::timestamptz AS until;
SELECT * FROM scd2_import('t', 'older', NULL, 'since', 'until');
CREATE TABLE extract AS SELECT 'anN'::varchar(9) AS name, 3 AS n;
SELECT * FROM scd2_sync('t', 'extract', at => day(10));
INSERT INTO extract VALUES ('ANN', 4);
SELECT * FROM scd2_sync('t', 'extract', at => day(11));

-- So do ordinary statements, and a key cannot come back before it left.
BEGIN;
SELECT scd2_set_time(day(12));
UPDATE t SET name = 'Ann';
COMMIT;
BEGIN;
SELECT scd2_set_time(day(6));
INSERT INTO t VALUES ('BoB', 5);
ROLLBACK;
TABLE versions;
SELECT operation, count(*) FROM transitions(NULL::t) GROUP BY 1 ORDER BY 1;
SELECT active_rows, inserts, updates, deletes FROM scd2_usage('t');

-- And the functions that put things right.
SELECT * FROM scd2_undo(day(12), '{t}');
SELECT * FROM scd2_restore('t', day(4), match => '{"name": "ANN"}');
TABLE t_current;
SELECT scd2_correct('t', '{"name": "ANN"}', '{"n": 9}', day(2), day(5));
TABLE versions;
SELECT count(*) FROM scd2_check('t');

-- An erased key stays out in every spelling.
SELECT scd2_erase('t', '{"name": "BOB"}');
SELECT skipped FROM scd2_apply('t', 'feed', 'at', 'op', on_conflict => 'skip');
SELECT scd2_unerase('t', '{"name": "BOB"}');
SELECT count(*) FROM t_scd2_erased;

-- Without that index, the spellings are different keys.
DROP INDEX caseless_name;
TRUNCATE feed;
INSERT INTO feed VALUES ('eve', 1, 'i', day(20)), ('EVE', 1, 'i', day(21));
SELECT inserted FROM scd2_apply('t', 'feed', 'at', 'op');
SELECT count(*) FROM scd2_check('t');

-- An index that is made later counts from the next load on; but not if two
-- spellings have been keys at once.
CREATE TABLE late (name varchar(9) PRIMARY KEY, n int);
CREATE TABLE both_at_once (LIKE late INCLUDING ALL);
SELECT scd2_enable('late'), scd2_enable('both_at_once');
INSERT INTO both_at_once VALUES ('eve', 1), ('EVE', 1);
DELETE FROM both_at_once;
CREATE UNIQUE INDEX ON late (name COLLATE caseless);
CREATE UNIQUE INDEX ON both_at_once (name COLLATE caseless);
SELECT inserted, updated FROM scd2_apply('late', 'feed', 'at', 'op');
CREATE TABLE wider AS SELECT text 'Eve' AS name, 2 AS n;
SELECT updated FROM scd2_sync('late', 'wider');
SELECT atttypid::regtype, attcollation::regcollation FROM pg_attribute
WHERE attrelid = 'late'::regclass AND attname = 'name';
SELECT FROM scd2_repair('both_at_once');
SELECT count(*) FROM scd2_check('both_at_once');

DROP SCHEMA key_collation CASCADE;
