-- A restated extract reads history in one pass or key by key, and finds duplicate
-- keys by counting or by grouping, as the sizes suggest.  Every way gives the
-- history that date order gives.
SET TimeZone = 'UTC';
SET client_min_messages = error;
\set SHOW_CONTEXT never
CREATE SCHEMA sync_late_sizes;
SET search_path = sync_late_sizes, public;
CREATE TABLE src (id int, n int);

-- All of 600 rows change each day; but on day 3, only the first few do.
CREATE PROCEDURE load(target text, days int[], few int, restate bool = false) LANGUAGE plpgsql AS $$
DECLARE
    day int;
BEGIN
    FOREACH day IN ARRAY days LOOP
        TRUNCATE src;
        INSERT INTO src SELECT id, CASE WHEN day = 3 AND id > few THEN 2 ELSE day END
        FROM generate_series(1, 600) id WHERE NOT (day = 3 AND id = few);
        PERFORM scd2_sync(target, 'src', key => 'id', at => date '2024-01-01' + day, restate => restate);
        COMMIT;
    END LOOP;
END $$;
CREATE FUNCTION versions(history regclass) RETURNS TABLE (id int, n int, since timestamptz, until timestamptz)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT id, n, _scd2_start, _scd2_end FROM %s', history);
END $$;
CREATE FUNCTION differences(a regclass, b regclass) RETURNS bigint
RETURN (SELECT count(*) FROM versions(a) x NATURAL FULL JOIN versions(b) y WHERE x IS NULL OR y IS NULL);

-- Many changes to a short history.
CALL load('short_in_turn', '{1,2,3,4}', 500);
CALL load('short', '{1,2,4}', 500);
CALL load('short', '{3}', 500, true);
SELECT count(*), differences('short_history', 'short_in_turn_history') FROM short_history;
INSERT INTO src VALUES (7, 0);
SELECT * FROM scd2_sync('short', 'src', at => '2024-01-04', restate => true);

-- Few changes to a long one.
CALL load('long_in_turn', '{1,2,3,4,5,6,7,8,9,10,11,12,13,14,15}', 3);
CALL load('long', '{1,2,4,5,6,7,8,9,10,11,12,13,14,15}', 3);
VACUUM FULL long;
SELECT pg_relation_size('long_scd2_archive') > 3 * pg_relation_size('long') AS is_long;
CALL load('long', '{3}', 3, true);
SELECT count(*), differences('long_history', 'long_in_turn_history') FROM long_history;
INSERT INTO src VALUES (7, 0);
SELECT * FROM scd2_sync('long', 'src', at => '2024-01-04', restate => true);
SHOW enable_nestloop;

SELECT count(scd2_enable(t, protect => false))
FROM unnest('{short, short_in_turn, long, long_in_turn}'::regclass[]) t;
DROP SCHEMA sync_late_sizes CASCADE;
