-- Extracts that are restated in any order give the history of date order.
CREATE SCHEMA shuffled;
SET search_path = shuffled, public;
SET client_min_messages = error;
SELECT FROM setseed(0.15);

CREATE TABLE extracts (day int, region int, id int, plan text, seats int);
CREATE TABLE src (LIKE extracts);
ALTER TABLE src DROP day;

CREATE PROCEDURE load(target text, d int, r int, restate boolean, spoil boolean DEFAULT false)
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM src;
    INSERT INTO src SELECT region, id, CASE WHEN spoil AND random() < 0.3 THEN 'wrong' ELSE plan END, seats
    FROM extracts WHERE day = d AND region = coalesce(r, region) AND NOT (spoil AND random() < 0.2);
    PERFORM scd2_sync(target, 'src', at => date '2024-01-01' + d, max_delete_ratio => 1, restate => restate,
                      match => CASE WHEN r IS NOT NULL THEN jsonb_build_object('region', r) END);
END $$;

-- Few values, so that keys often leave, return and change back.  On some days
-- there is one extract, and on others one for each region or for only one.  A
-- third of them first come with mistakes.
CREATE FUNCTION trial(layout text, by_region boolean, OUT enough boolean, OUT differences bigint,
                      OUT same_beginning boolean, OUT problems bigint)
LANGUAGE plpgsql AS $$
DECLARE
    e record;
BEGIN
    DELETE FROM extracts;
    INSERT INTO extracts
    SELECT day, id % 2, id, (ARRAY['a', 'a', 'a', 'b'])[1 + floor(random() * 4)], CASE WHEN random() < 0.1 THEN 1 END
    FROM generate_series(1, 9) day, generate_series(1, 12) id WHERE random() + 0 * day * id < 0.8;
    CREATE TABLE loads AS
    SELECT day, region
    FROM (SELECT day, by_region AND random() < 0.7 AS apart FROM generate_series(1, 9) day) d,
         unnest(CASE WHEN apart THEN '{0,1}' ELSE '{NULL}'::int[] END) region
    WHERE region IS NULL OR random() < 0.8;

    CREATE TABLE ordered (LIKE src, PRIMARY KEY (id));
    IF layout = 'partitioned' THEN
        CREATE TABLE mixed (LIKE src, PRIMARY KEY (id)) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF mixed FOR VALUES FROM (1) TO (6);
        CREATE TABLE high PARTITION OF mixed DEFAULT;
    ELSE
        CREATE TABLE mixed (LIKE src, PRIMARY KEY (id));
    END IF;
    PERFORM scd2_enable('ordered', deleted_column => true);
    PERFORM scd2_enable('mixed', deleted_column => true,
                        layout => CASE WHEN layout IN ('inline', 'split') THEN layout END,
                        destination => CASE WHEN layout = 'destination' THEN 'shuffled_past' END);

    FOR e IN SELECT * FROM loads ORDER BY day, region LOOP
        CALL load('ordered', e.day, e.region, false);
    END LOOP;
    FOR e IN SELECT * FROM (SELECT *, random() AS turn, random() < 0.3 AS twice FROM loads) l,
                 unnest('{true,false}'::boolean[]) spoil
             WHERE twice OR NOT spoil ORDER BY CASE WHEN spoil THEN turn * random() ELSE turn END LOOP
        CALL load('mixed', e.day, e.region, true, e.spoil);
    END LOOP;

    EXECUTE format($q$
        WITH a AS (SELECT to_jsonb(h) - '_scd2_synced' FROM ordered_history h),
             b AS (SELECT to_jsonb(h) - '_scd2_synced' FROM %s.mixed_history h)
        SELECT (SELECT count(*) > 20 FROM a), count(*)
        FROM ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a)) d$q$,
        CASE WHEN layout = 'destination' THEN 'shuffled_past' ELSE 'shuffled' END)
    INTO enough, differences;
    SELECT count(DISTINCT beginning) = 1 INTO same_beginning FROM scd2_tables WHERE tbl::text ~ '(ordered|mixed)$';
    SELECT count(*) INTO problems FROM scd2_check();
END $$;

SELECT format($$SELECT %L AS layout, %L AS by_region, * FROM trial(%1$L, %2$L)$$, layout, by_region),
       'DROP TABLE IF EXISTS ordered, mixed, shuffled_past.mixed, loads CASCADE'
FROM unnest('{inline,split,partitioned,destination}'::text[]) layout,
     unnest('{false,true,true}'::boolean[]) by_region \gexec

DROP SCHEMA shuffled, shuffled_past CASCADE;
