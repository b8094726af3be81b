-- A destination tells keys apart as its source's unique index does.
SELECT to_regcollation('"und-x-icu"') IS NULL AS without_icu \gset
\if :without_icu
\quit
\endif
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = error;
\set SHOW_CONTEXT never
CREATE SCHEMA key_collation_destination;
SET search_path = key_collation_destination, public;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';

CREATE TABLE t (name varchar(9) PRIMARY KEY, n int);
CREATE UNIQUE INDEX caseless_name ON t (name COLLATE caseless);
SELECT scd2_enable('t', deleted_column => true, destination => 'caseless_history');
CREATE VIEW versions AS
SELECT name, n, _scd2_deleted AS deleted, to_char(_scd2_start, 'FMDD') AS since,
       CASE WHEN _scd2_end < day(31) THEN to_char(_scd2_end, 'FMDD') END AS until
FROM caseless_history.t_history WHERE _scd2_start < day(31) ORDER BY lower(name), _scd2_start;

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
TABLE caseless_history.t_current;
SELECT scd2_correct('t', '{"name": "ANN"}', '{"n": 9}', day(2), day(5));
TABLE versions;
SELECT count(*) FROM scd2_check('t');

-- An erased key stays out in every spelling.
SELECT scd2_erase('t', '{"name": "BOB"}');
SELECT skipped FROM scd2_apply('t', 'feed', 'at', 'op', on_conflict => 'skip');
SELECT scd2_unerase('t', '{"name": "BOB"}');
SELECT count(*) FROM caseless_history.t_scd2_erased;

-- A row that leaves and comes back in another spelling is the same key, in
-- whichever order the triggers fire.
CREATE TABLE parted (region int, name text, n int, PRIMARY KEY (region, name)) PARTITION BY LIST (region);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE UNIQUE INDEX ON parted (name COLLATE caseless, region);
INSERT INTO parted VALUES (1, 'ANN', 1);
SELECT scd2_enable('parted', destination => 'caseless_history');
WITH gone AS (DELETE FROM parted RETURNING *) INSERT INTO parted SELECT 1, 'Ann', 2 FROM gone;
ALTER TABLE parted RENAME name TO login;
UPDATE parted SET login = 'ann';
SELECT operation, (new_row).login FROM transitions(NULL::parted) ORDER BY changed_at;
SELECT count(*) FROM scd2_check('parted');

-- A history that is moved out keeps its keys, and so does one that is resumed.
CREATE TABLE moved (LIKE t INCLUDING ALL);
INSERT INTO moved VALUES ('ANN', 1);
SELECT scd2_enable('moved');
SELECT scd2_enable('moved', destination => 'caseless_history');
UPDATE moved SET name = 'Ann';
ALTER TABLE moved DISABLE TRIGGER USER;
UPDATE moved SET name = 'ann';
ALTER TABLE moved ENABLE TRIGGER USER;
SELECT FROM scd2_repair('moved');
SELECT operation, (new_row).name FROM transitions(NULL::moved) ORDER BY changed_at;

-- Once the source's index is gone, however it went, spellings are different keys.
DROP INDEX CONCURRENTLY moved_name_idx;
INSERT INTO moved VALUES ('ANN', 2);
SELECT name, n FROM caseless_history.moved_current ORDER BY n;
SELECT count(*) FROM scd2_check('moved');
DROP INDEX caseless_name;
INSERT INTO t VALUES ('eve', 1), ('EVE', 2);
SELECT name FROM caseless_history.t_current WHERE lower(name) = 'eve' ORDER BY n;
SELECT indexname FROM pg_indexes
WHERE schemaname = 'caseless_history' AND indexname LIKE 't\_%' AND indexdef LIKE '%COLLATE%';

-- One that is made later counts from the next load on.
CREATE TABLE late (name varchar(9) PRIMARY KEY, n int);
INSERT INTO late VALUES ('ANN', 1);
SELECT scd2_enable('late', destination => 'caseless_history');
CREATE UNIQUE INDEX ON late (name COLLATE caseless);
CREATE TABLE respelled AS SELECT varchar(9) 'Ann' AS name, 2 AS n;
SELECT inserted, updated, deleted FROM scd2_sync('late', 'respelled');
DROP COLLATION caseless CASCADE;
INSERT INTO late VALUES ('ANN', 3);
SELECT name, n FROM caseless_history.late_current ORDER BY n;
SELECT count(*) FROM scd2_check('late');

DROP SCHEMA key_collation_destination, caseless_history CASCADE;
