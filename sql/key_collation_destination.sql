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
\set destination '''caseless_history'''
\set history caseless_history
\getenv top PG_ABS_SRCDIR
\cd :top
\i sql/layouts/key_collation.sql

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
