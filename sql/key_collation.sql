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
\set destination NULL
\set history key_collation
\getenv top PG_ABS_SRCDIR
\cd :top
\i sql/layouts/key_collation.sql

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
