-- Times without a zone, as text and as numbers.
CREATE SCHEMA zones;
SET search_path = zones, public;
SET client_min_messages = warning;
SET DateStyle = 'ISO';
CREATE FUNCTION starts(tbl text) RETURNS SETOF timestamp LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT _scd2_start AT TIME ZONE ''UTC'' FROM %I ORDER BY 1', tbl || '_history');
END $$;

CREATE TABLE src (id int, plan text, u timestamp);
INSERT INTO src VALUES (1, 'a', '2024-01-01 10:00');

-- The table's zone decides, whatever the session's, for loads and for DML.
SET TimeZone = 'UTC';
SELECT status FROM scd2_sync('fixed', 'src', key => 'id', updated_at => 'u', time_zone => 'europe/berlin');
SELECT status FROM scd2_sync('loose', 'src', key => 'id', updated_at => 'u');
SELECT time_zone FROM scd2_tables WHERE tbl = 'fixed'::regclass;
SET TimeZone = 'America/New_York';
UPDATE src SET plan = 'b', u = '2024-01-01 11:00';
SELECT status FROM scd2_sync('fixed', 'src');
SHOW TimeZone;
UPDATE fixed SET plan = 'c', u = '2024-07-01 12:00';

-- A load's own zone goes first, for that load.
UPDATE src SET plan = 'd', u = '2024-08-01 12:00';
SELECT status FROM scd2_sync('fixed', 'src', time_zone => 'Asia/Tokyo');
SELECT starts('fixed');
SELECT time_zone FROM scd2_tables WHERE tbl = 'fixed'::regclass;

-- With none, a change of zone is not silent; another name for it is no change.
SELECT status FROM scd2_sync('loose', 'src');
SET TimeZone = 'America/Toronto';
SELECT status FROM scd2_sync('loose', 'src');
SELECT scd2_enable('zones.loose', time_zone => 'UTC');
SET TimeZone = 'Asia/Tokyo';
SELECT status FROM scd2_sync('loose', 'src');
SELECT scd2_enable('loose', time_zone => '');
SELECT time_zone IS NULL FROM scd2_tables WHERE tbl = 'loose'::regclass;

-- Dates, and a start column.
CREATE TABLE days (id int PRIMARY KEY, plan text, d date);
INSERT INTO days VALUES (1, 'a', '2024-01-02');
SELECT scd2_enable('days', start_column => 'd', updated_at => 'd', time_zone => 'America/Chicago');
UPDATE days SET plan = 'b', d = '2024-07-02';
SELECT starts('days');
\set VERBOSITY terse
UPDATE days SET plan = 'c', d = 'infinity';
\set VERBOSITY default

-- An offset would be read the wrong way round.
SELECT scd2_enable('days', time_zone => 'UTC+2');
SELECT scd2_sync('fixed', 'src', time_zone => 'Nowhere/Land');

-- Text is read.  A new table gets a column of times, and an old one keeps its own.
CREATE TABLE texts (id int, plan text, u text);
INSERT INTO texts VALUES (1, 'a', '2024-01-01T10:00:00Z'), (2, 'a', '2024-01-01 10:00');
CREATE TABLE own (LIKE texts, PRIMARY KEY (id));
SELECT scd2_enable('own', time_zone => 'Europe/Berlin');
SELECT inserted FROM scd2_sync('made', 'texts', key => 'id', updated_at => 'u', time_zone => 'Europe/Berlin');
SELECT inserted FROM scd2_sync('own', 'texts', updated_at => 'u');
UPDATE texts SET plan = 'b', u = '2024-01-02T10:00:00-05:00' WHERE id = 1;
SELECT updated FROM scd2_sync('made', 'texts');
SELECT updated FROM scd2_sync('own', 'texts', updated_at => 'u');
SELECT starts('made'), starts('own'), pg_typeof((SELECT u FROM made LIMIT 1));

-- A number does not say its unit.  The hint works as it stands.
CREATE TABLE epochs AS SELECT 1 AS id, 'c' AS plan, 1704276000500 AS u;
SELECT scd2_sync('other', 'epochs', key => 'id', updated_at => 'u');
SELECT scd2_sync('made', 'epochs');
CREATE TEMP VIEW epochs_dated AS SELECT id, plan, to_timestamp(u / 1000.0) AS u FROM epochs;
SELECT updated FROM scd2_sync('made', 'epochs_dated', hard_deletes => 'ignore');
SELECT max(s) FROM starts('made') s;

SELECT scd2_enable(tbl, protect => false) FROM unnest('{fixed,loose,made}'::regclass[]) tbl;
SET client_min_messages = error;
DROP SCHEMA zones CASCADE;
