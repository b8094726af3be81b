-- What scd2_apply remembers follows its table, and is the owner's alone.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = error;
\set SHOW_CONTEXT never
CREATE ROLE regress_feed_owner;
CREATE ROLE regress_feed_heir;
CREATE ROLE regress_feed_other;
CREATE SCHEMA apply_schema AUTHORIZATION regress_feed_owner;
CREATE SCHEMA apply_elsewhere AUTHORIZATION regress_feed_heir;
GRANT ALL ON SCHEMA apply_schema TO PUBLIC;
SET search_path = apply_schema, public;
SET ROLE regress_feed_owner;
ALTER DEFAULT PRIVILEGES IN SCHEMA apply_schema GRANT ALL ON TABLES TO regress_feed_other;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';
CREATE FUNCTION send(tbl regclass, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    counts text;
BEGIN
    EXECUTE 'CREATE TEMP VIEW batch AS ' || query;
    counts := scd2_apply(tbl, 'batch', 'at', 'op');
    DROP VIEW batch;
    RETURN counts;
END
$$;
CREATE VIEW remembered AS
SELECT c.relnamespace::regnamespace AS schema, c.relname, c.relowner::regrole AS owner,
       (SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
          AND attname NOT LIKE '\_scd2\_feed%') AS columns
FROM pg_class c
WHERE relname LIKE '%scd2\_feed' AND relnamespace::regnamespace::text LIKE 'apply\_%';

CREATE TABLE t (id int PRIMARY KEY, city text, zip int, seen int);
SELECT scd2_enable('t', ignore => 'seen');

-- Nothing is made until something has to be remembered.
SELECT send('t', $$SELECT 1 id, 'Lyon' city, 69 zip, 1 seen, 'i' op, day(1) at$$);
SELECT count(*) FROM remembered;
SELECT send('t', $$SELECT 1 id, 'Lyon' city, 69 zip, 5 seen, 'u' op, day(5) at
                   UNION ALL SELECT n, NULL, NULL, NULL, 'd', day(9)
                   FROM generate_series(2, 4) n$$);
TABLE remembered;

-- Others may write the table, but not its history, and see nothing of this.
SET ROLE regress_feed_other;
CREATE VIEW theirs AS SELECT 1 AS id, 'Metz' AS city, 57 AS zip, day(2) AS at;
SELECT scd2_apply('t', 'theirs', 'at');
SELECT scd2_import('t', 't_history');
SELECT scd2_compat_view('t', 'dbt');
TABLE t_scd2_feed;

-- The source is read as the caller.
SET ROLE regress_feed_owner;
SELECT scd2_apply('t', 'theirs', 'at');
SELECT scd2_import('t', 'theirs', NULL, 'at', 'at');

-- Row security holds through the views and for what is remembered.
SELECT scd2_compat_view('t', 'fivetran'), scd2_compat_view('t', 'dbt', 'new_record');
GRANT ALL ON t_scd2_feed TO regress_feed_other;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY none ON t USING (false);
SET ROLE regress_feed_other;
SELECT (SELECT count(*) FROM t_fivetran) AS fivetran, (SELECT count(*) FROM t_dbt) AS dbt,
       (SELECT count(*) FROM t_scd2_feed) AS remembered;
SET ROLE regress_feed_owner;

-- An owner who is bound by it cannot leave history half written.
ALTER TABLE t FORCE ROW LEVEL SECURITY;
SELECT send('t', $$SELECT 1 id, 'd' op, day(20) at$$);
ALTER TABLE t DISABLE ROW LEVEL SECURITY;
SET ROLE regress_feed_other;
DELETE FROM t_scd2_feed;
SET ROLE regress_feed_owner;

-- Operators and functions on the caller's path are not picked up.
CREATE FUNCTION trap(int, int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RAISE ''trap''; END';
CREATE FUNCTION trap(timestamptz, timestamptz) RETURNS bool LANGUAGE plpgsql AS
    'BEGIN RAISE ''trap''; END';
CREATE OPERATOR = (FUNCTION = trap, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR = (FUNCTION = trap, LEFTARG = timestamptz, RIGHTARG = timestamptz);
SET search_path = apply_schema, pg_catalog, public;
SELECT send('t', $$SELECT 1 id, 'Nice' city, 6 zip, 7 seen, 'u' op, day(7) at$$);
SET search_path = apply_schema, public;

-- Changes to the table.  Splitting a version keeps its retired values.
ALTER TABLE t RENAME COLUMN id TO ident;
ALTER TABLE t RENAME COLUMN seen TO visits;
ALTER TABLE t ALTER COLUMN ident TYPE bigint USING ident * 10;
ALTER TABLE t DROP COLUMN zip;
ALTER TABLE t RENAME TO u;
TABLE remembered;
SELECT send('u', $$SELECT 10 ident, 'Caen' city, 3 visits, 'u' op, day(3) at
                   UNION ALL SELECT 20, 'Graz', 1, 'i', day(1)$$);
SELECT jsonb_strip_nulls(to_jsonb(a) - '{_scd2_synced,_scd2_active,_scd2_start,_scd2_end}'::text[])
           AS version, _scd2_start::date, _scd2_end::date
FROM u_scd2_archive a ORDER BY ident, _scd2_start;

-- A column that comes to be ignored starts with the values that history has.
SELECT send('u', $$SELECT 10 ident, 'Nice' city, 7 visits, 'u' op, day(9) at$$);
SELECT scd2_enable('u', ignore => 'visits, city');
SELECT ident, city FROM u_scd2_feed ORDER BY ident;
SELECT scd2_enable('u', ignore => 'visits');

-- Erasure finds a key of which nothing but a delete is known.
SELECT scd2_erase('u', '{"ident": 40}');
SELECT ident FROM u_scd2_feed ORDER BY ident;

-- A column that is no longer to be archived leaves at once.
SELECT scd2_enable('u', omit => 'visits', drop_history => true);
TABLE remembered;

RESET ROLE;
ALTER TABLE u SET SCHEMA apply_elsewhere;
ALTER TABLE apply_elsewhere.u OWNER TO regress_feed_heir;
TABLE remembered;
SET ROLE regress_feed_heir;
SELECT send('apply_elsewhere.u', $$SELECT 30 ident, 'Bern' city, 'i' op, day(1) at$$);
SELECT city, _scd2_end::date FROM apply_elsewhere.u WHERE ident = 30;
SELECT * FROM scd2_check('apply_elsewhere.u');

-- It goes with the table, with a change of mode, and with history mode.
DROP TABLE apply_elsewhere.u CASCADE;
RESET ROLE;
SELECT count(*) FROM remembered;
CREATE TABLE v (id int PRIMARY KEY);
SELECT scd2_enable('v', layout => 'split');
SELECT send('v', $$SELECT 1 id, 'd' op, day(9) at$$);
SELECT count(*) FROM remembered;
SELECT scd2_enable('v', mode => 'soft_delete');
SELECT count(*) FROM remembered;
SELECT send('v', $$SELECT 1 id, 'd' op, day(9) at$$);
SELECT scd2_disable('v');
SELECT count(*) FROM remembered;

DROP SCHEMA apply_schema, apply_elsewhere CASCADE;
DROP ROLE regress_feed_owner, regress_feed_heir, regress_feed_other;
