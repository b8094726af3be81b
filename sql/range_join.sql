-- The scan for range joins, against the plans that the server makes without it.
SET client_min_messages = error;
SET TimeZone = 'UTC';
SET jit = off;
SET max_parallel_workers_per_gather = 0;
CREATE ROLE regress_range_reader;
CREATE SCHEMA range_join;
GRANT USAGE ON SCHEMA range_join TO PUBLIC;
SET search_path = range_join, public;
SELECT setseed(0.5);

CREATE TABLE t (gone int, id int PRIMARY KEY, v int, note text);
ALTER TABLE t DROP gone;
CREATE TABLE pairs (v int, name varchar(8), id bigint, PRIMARY KEY (id, name)) PARTITION BY HASH (id);
CREATE TABLE pairs_0 PARTITION OF pairs FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE pairs_1 PARTITION OF pairs FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE source (id int PRIMARY KEY, v int);
SELECT scd2_enable('t'), scd2_enable('pairs', layout => 'split'),
    scd2_enable('source', destination => 'range_history');

-- Keys change on some days, leave, and come back.  Key 1 never changes.
CREATE FUNCTION pick(n int) RETURNS int RETURN 1 + floor(random() * n);
CREATE FUNCTION day(n float8) RETURNS timestamptz RETURN timestamptz '2025-01-01' + n * interval '24 hours';
DO $$
BEGIN
    FOR n IN 1..60 LOOP
        PERFORM scd2_set_time(day(n));
        DELETE FROM t WHERE id > 1 AND pick(12) = 1;
        DELETE FROM pairs WHERE pick(12) = 1;
        DELETE FROM source WHERE pick(12) = 1;
        INSERT INTO t SELECT i, nullif(pick(9), 9), repeat('x', i) FROM generate_series(1, 100) i
        WHERE CASE i WHEN 1 THEN n = 5 ELSE pick(4) > 1 END ON CONFLICT (id) DO UPDATE SET v = excluded.v;
        INSERT INTO pairs SELECT pick(9), 'n' || i % 2, i / 2 FROM generate_series(1, 200) i
        WHERE pick(4) > 1 ON CONFLICT (id, name) DO UPDATE SET v = excluded.v;
        INSERT INTO source SELECT i, pick(9) FROM generate_series(1, 100) i
        WHERE pick(4) > 1 ON CONFLICT (id) DO UPDATE SET v = excluded.v;
        COMMIT;
    END LOOP;
END $$;

-- Half of the facts fall on a boundary.  Some periods are empty or backwards.
CREATE TABLE facts AS
SELECT n, nullif(pick(104), 104) AS id, 'n' || pick(3) - 1 AS name, day(d) AS at, day(d + (pick(8) - 3) / 2.0) AS until
FROM (SELECT n, nullif(pick(130), 130) / 2.0 AS d FROM generate_series(1, 600) n) f;
INSERT INTO facts SELECT 0, id, 'n0', at, at
FROM generate_series(1, 3) id, unnest('{-infinity,infinity,9999-12-31}'::timestamptz[]) at;
ANALYZE t, t_scd2_archive, pairs, pairs_scd2_archive, range_history.source, range_history.source_scd2_archive, facts;
GRANT SELECT ON ALL TABLES IN SCHEMA range_join TO PUBLIC;

CREATE FUNCTION plan(options text, query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (%s FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan;
END $$;

-- Does the query use the scan, find rows, and find the same without it?
CREATE FUNCTION compare(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    whole text := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query);
    with_scan text[];
    without text[];
    used bool := plan('', whole) @? '$.** ? (@."Custom Plan Provider" == "scd2 versions")';
BEGIN
    EXECUTE whole INTO with_scan;
    SET LOCAL scd2.enable_range_join = off;
    EXECUTE whole INTO without;
    IF plan('', whole)::text ~ 'scd2 versions' THEN
        RETURN 'NOT TURNED OFF';
    END IF;
    SET LOCAL scd2.enable_range_join = on;
    RETURN CASE WHEN with_scan IS DISTINCT FROM without THEN 'DIFFERENT ROWS' WHEN without IS NULL THEN 'NO ROWS'
                WHEN used THEN 'scan' ELSE 'plain' END;
END $$;

\pset format unaligned
\pset tuples_only on
\set on 'h.id = f.id AND f.at >= h._scd2_start AND f.at < h._scd2_end'

-- The planner chooses it unaided.
SELECT compare($$SELECT n, v FROM facts f JOIN t h ON $$ || :'on');
SELECT compare($$SELECT n, v FROM facts f JOIN t_history h ON $$ || :'on');
SELECT compare($$SELECT n, v FROM facts f LEFT JOIN range_history.source_history h ON $$ || :'on');

-- One closed version is read for a fact at most, and an active row only if that did not settle it.
SELECT (scan ->> 'Actual Loops')::int > 500 AS often, (scan ->> 'Rows Removed by Filter')::int AS discarded,
    (scan #>> '{Plans,0,Actual Loops}')::int < 150 AS seldom_active
FROM jsonb_path_query(plan('ANALYZE,', 'SELECT n, v FROM facts f JOIN t h ON ' || :'on'),
                      'strict $.** ? (@."Node Type" == "Custom Scan")') scan;

-- From here on, take it wherever it is offered.
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_material = off;
SET enable_memoize = off;
SET cpu_tuple_cost = 1;
CREATE TEMP TABLE queries (query text);
GRANT SELECT ON queries TO PUBLIC;
COPY queries FROM STDIN;
SELECT n, h.* FROM facts f LEFT JOIN t h ON @on
SELECT n, h FROM facts f LEFT JOIN t_history h ON @on
SELECT n, h FROM facts f LEFT JOIN t h ON @on
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND h._scd2_start <= f.at AND h._scd2_end > f.at
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND f.at BETWEEN h._scd2_start AND h._scd2_end
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND f.at > h._scd2_start AND f.at <= h._scd2_end
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND f.at > h._scd2_start AND f.at < h._scd2_end
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND h._scd2_start < f.until AND h._scd2_end > f.at
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND h._scd2_start <= f.until AND h._scd2_end >= f.at
SELECT n, v FROM facts f JOIN t h ON f.id::bigint = h.id AND f.at::date >= h._scd2_start AND f.at::date < h._scd2_end
SELECT n, v FROM facts f LEFT JOIN t h ON @on AND v > 4
SELECT n, v FROM facts f LEFT JOIN t h ON @on AND h._scd2_start > f.at - interval '30 hours'
SELECT n, v FROM facts f LEFT JOIN t h ON @on WHERE v IS NULL
SELECT n, w FROM facts f LEFT JOIN (SELECT *, coalesce(v, 0) AS w FROM t) h ON @on
SELECT n, v FROM facts f JOIN t h ON @on AND NOT _scd2_active
SELECT n FROM facts f WHERE EXISTS (SELECT FROM t h WHERE @on AND v < 3)
SELECT n FROM facts f WHERE NOT EXISTS (SELECT FROM t_history h WHERE @on)
SELECT n, (SELECT v FROM t h WHERE @on) FROM facts f
SELECT n, v FROM facts f, LATERAL (SELECT v FROM t h WHERE @on AND v > f.n % 9 ORDER BY v LIMIT 1) x
SELECT count(*) FROM facts f JOIN t h ON @on
SELECT n, h.v, g.v FROM facts f JOIN t h ON @on JOIN t_history g ON g.id = h.v AND f.at >= g._scd2_start AND f.at < g._scd2_end
SELECT n, v FROM facts f LEFT JOIN pairs_history h ON @on AND h.name = f.name
SELECT n, v FROM facts f LEFT JOIN as_of(NULL::t, f.at) h USING (id)
SELECT v FROM t WHERE id = 1 AND _scd2_start <= '2025-02-01' AND _scd2_end > '2025-02-01'
SELECT n, v FROM facts f JOIN pairs_history h ON @on
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND f.at >= h._scd2_start
SELECT n, v FROM facts f JOIN t h ON f.id = h.id AND f.at <= h._scd2_start AND f.at < h._scd2_end
SELECT n, h.xmin::text FROM facts f JOIN t h ON @on
SELECT n, v FROM facts f JOIN (SELECT v AS id, id AS v, _scd2_start, _scd2_end FROM ONLY t UNION ALL SELECT id, v, _scd2_start, _scd2_end FROM t_scd2_archive) h ON @on
SELECT n, v FROM facts f JOIN (TABLE t UNION ALL TABLE t_scd2_archive) h ON @on
\.
UPDATE queries SET query = replace(query, '@on', :'on');
SELECT compare(query), replace(query, :'on', '...') FROM queries;

-- The same with the facts sorted by key, as they are where that pays.
RESET enable_mergejoin;
SET random_page_cost = 40;
CREATE FUNCTION sorts_facts(query text) RETURNS bool RETURN plan('', query)
    @? 'strict $.** ? (@."Node Type" == "Nested Loop" && @.Plans[0]."Node Type" == "Sort" && @.Plans[1]."Node Type" == "Custom Scan")';
SELECT compare(query), count(*), count(*) FILTER (WHERE sorts_facts(query)) > 15 AS sorted
FROM queries GROUP BY 1 ORDER BY 1;
SET enable_mergejoin = off;

-- Under row security, which may hide the version that the scan stops at.
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON t USING (v <> 3 AND id IN (SELECT id FROM facts WHERE n < 100));
SET ROLE regress_range_reader;
SELECT DISTINCT compare(query) FROM queries WHERE query !~ 'id = 1 ' ORDER BY 1;
CREATE FUNCTION pg_temp.peek(v int) RETURNS bool LANGUAGE plpgsql COST 0.001
AS $$ BEGIN ASSERT v <> 3; RETURN true; END $$;
SELECT compare('SELECT n, v FROM facts f JOIN t h ON pg_temp.peek(v) AND ' || :'on');
RESET ROLE;

-- While travelling, in the writer's own transaction, and in a scrolling cursor.
SELECT FROM scd2_travel(day(30));
SELECT compare('SELECT n, v FROM facts JOIN source USING (id)');
SELECT FROM scd2_travel(NULL);
BEGIN;
UPDATE t SET v = 0 WHERE id % 3 = 0;
DELETE FROM t WHERE id % 3 = 1;
UPDATE facts SET at = now() WHERE n % 2 = 0;
SELECT compare('SELECT n, v FROM facts f JOIN t h ON ' || :'on');
DECLARE c SCROLL CURSOR FOR
SELECT _scd2_active FROM t WHERE id = 1 AND _scd2_start <= '2025-02-01' AND _scd2_end > '2025-02-01';
FETCH ALL c;
FETCH BACKWARD ALL c;
ROLLBACK;

-- In parallel workers.
RESET enable_mergejoin;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
ALTER TABLE facts SET (parallel_workers = 2);
SELECT plan('', 'SELECT sum(v) FROM facts f JOIN t h ON ' || :'on')
    @? '$.** ? (@."Node Type" == "Gather").** ? (@."Node Type" == "Custom Scan")';
SELECT sorts_facts('SELECT sum(v) FROM facts f JOIN t h ON ' || :'on');
SELECT compare('SELECT sum(v) FROM facts f JOIN t h ON ' || :'on');

DROP SCHEMA range_join, range_history CASCADE;
DROP OWNED BY regress_range_reader;
DROP ROLE regress_range_reader;
