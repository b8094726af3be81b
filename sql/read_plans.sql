-- How the planner treats typed readers.
SET client_min_messages = warning;
CREATE SCHEMA read_plans;
SET search_path = read_plans, public;

-- The scans in a plan, in words that are the same on every server version.
CREATE FUNCTION scans(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN QUERY
    SELECT concat_ws(' ', coalesce(n ->> 'Relation Name', n ->> 'Function Name'),
                     CASE WHEN coalesce(n ->> 'Index Cond', n ->> 'Recheck Cond') ~ '\mid ='
                          THEN 'by key'
                          WHEN n ->> 'Recheck Cond' ~ '_scd2_end' THEN 'by end' END)
    FROM jsonb_path_query(plan, 'strict $.**') n
    WHERE jsonb_typeof(n) = 'object' AND n ?| '{Relation Name,Function Name}'
    ORDER BY 1;
END $$;

CREATE TABLE t (id int PRIMARY KEY, gone int, v int);
ALTER TABLE t DROP gone;
SELECT scd2_enable('t');
DO $$
BEGIN
    PERFORM scd2_set_time('2025-01-01 UTC');
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 3000) i;
    FOR n IN 1..5 LOOP
        COMMIT;
        PERFORM scd2_set_time(timestamptz '2025-01-01 UTC' + n * interval '24 hours');
        UPDATE t SET v = n;
    END LOOP;
END $$;
CREATE TABLE facts (id int, at timestamptz);
INSERT INTO facts VALUES (1, '2025-01-02 UTC'), (2, '2025-01-04 UTC'), (3, '2024-01-01 UTC');
ANALYZE t, t_scd2_archive, facts;

-- As the first statement of a connection, before the library is loaded.
\c -
SELECT read_plans.scans($$SELECT * FROM as_of(NULL::read_plans.t, '2025-01-03') WHERE id = 417$$);
SET client_min_messages = warning;
SET search_path = read_plans, public;

SELECT scans($$SELECT * FROM as_of(at => '2025-01-03', tbl => NULL::t) WHERE id = 417$$);
SELECT scans($$SELECT * FROM scd2_between(NULL::t, until => '2025-01-03') WHERE id = 417$$);
SELECT scans($$SELECT * FROM facts f, as_of(NULL::t, f.at) a WHERE a.id = f.id$$);
SELECT scans($$SELECT * FROM facts f LEFT JOIN as_of(NULL::t, f.at) a USING (id)$$);
SELECT scans($$SELECT * FROM facts f WHERE EXISTS (SELECT FROM as_of(NULL::t, f.at) a WHERE a.id = f.id)$$);
SELECT id, v FROM facts f LEFT JOIN as_of(NULL::t, f.at) a USING (id) ORDER BY id;

-- Two calls in a statement keep their own arguments.
SELECT a.v, b.v
FROM as_of(NULL::t, '2025-01-02 UTC') a JOIN as_of(NULL::t, '2025-01-05 UTC') b USING (id)
WHERE id = 417;

-- current_view is the live table and nothing else.
EXPLAIN (COSTS OFF) SELECT sum(v) FROM current_view(NULL::t);

-- A recent instant reads only the end of the archive.
SET enable_seqscan = off;
SET enable_indexscan = off;
SELECT scans($$SELECT * FROM as_of(NULL::t, '2025-02-01')$$);
RESET enable_seqscan;
RESET enable_indexscan;

-- A volatile instant is computed once; it and a subquery still leave the filter
-- to the indexes.
CREATE SEQUENCE calls;
SELECT v, count(*)
FROM as_of(NULL::t, timestamptz '2025-01-01 UTC' + nextval('calls') * interval '24 hours')
GROUP BY v;
SELECT currval('calls');
SELECT scans($$SELECT * FROM as_of(NULL::t, clock_timestamp()) WHERE id = 417$$);
SELECT scans($$SELECT * FROM as_of(NULL::t, (SELECT max(at) FROM facts)) WHERE id = 417$$);
WITH time_1 AS MATERIALIZED (SELECT * FROM facts)
SELECT f.id, array_agg(v ORDER BY v)
FROM facts f, scd2_between(NULL::t, (SELECT at FROM time_1 WHERE id = f.id),
                           (SELECT max(at) FROM time_1) + interval '1 hour') b
WHERE b.id = f.id GROUP BY 1 ORDER BY 1;
SELECT (SELECT v FROM as_of(NULL::t, max(f.at)) WHERE id = 1) FROM facts f;

-- Where a call cannot be inlined it runs.
SELECT scans($$SELECT * FROM as_of(NULL::t, '2025-01-03') WITH ORDINALITY$$);
SELECT min(v), max(v), max(ordinality) FROM as_of(NULL::t, '2025-01-03 UTC') WITH ORDINALITY;

-- Whole rows keep their type, over a dropped column and under an outer join.
SELECT f.id, pg_typeof(a), to_jsonb(a) -> 'v' AS v, a IS NULL AS absent
FROM facts f LEFT JOIN as_of(NULL::t, f.at) a USING (id) ORDER BY 1;

-- Views and prepared statements, which follow changes to the table.
CREATE VIEW third AS SELECT id FROM as_of(NULL::t, '2025-01-03 UTC');
SELECT scans('SELECT * FROM third WHERE id = 417');

-- The dropped column is not one of a row's NULLs.
SELECT count(*) FROM as_of(NULL::t, now()) r WHERE r IS NOT NULL
UNION ALL SELECT count(*) FROM t_as_of(now()) r WHERE r IS NOT NULL
UNION ALL SELECT count(*) FROM (SELECT r FROM current_view(NULL::t) r) s WHERE s.r IS NOT NULL;
SELECT count(*) FROM t_as_of(now()) r WHERE r IS NULL;

SET plan_cache_mode = force_generic_plan;
PREPARE one (int, timestamptz) AS SELECT v::text FROM as_of(NULL::t, $2) WHERE id = $1;
PREPARE last AS SELECT max((new_row).v)::text FROM transitions(NULL::t, '2025-01-06 UTC');
SELECT scans($$EXECUTE one (417, '2025-01-03')$$);
EXECUTE one (417, '2025-01-03 UTC');
EXECUTE one (417, 'infinity');
EXECUTE last;
CREATE VIEW whole AS SELECT id, to_jsonb(a) AS data FROM current_view(NULL::t) a;
ALTER TABLE t ADD extra int;
SELECT * FROM third WHERE id = 417;
BEGIN;
UPDATE t SET extra = 5 WHERE id = 417;
SELECT data -> 'extra' AS extra FROM whole WHERE id = 417;
ROLLBACK;
DROP VIEW third, whole;
ALTER TABLE t ALTER v TYPE numeric(5, 2);
EXECUTE one (417, '2025-01-03 UTC');
EXECUTE last;
RESET plan_cache_mode;

-- In parallel, whether inlined or not.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;
CREATE FUNCTION is_parallel(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan::text ~ '"Gather';
END $$;
SELECT is_parallel($$SELECT sum(v) FROM as_of(NULL::t, '2025-01-03')$$);
SELECT sum(v) FROM as_of(NULL::t, '2025-01-03 UTC');
SET parallel_leader_participation = off;
ALTER TABLE facts SET (parallel_workers = 2);
\set query 'SELECT count(*), max((key -> ''id'')::int) FROM facts f, transitions(''t'', ''v'', f.at, f.at + ''1 hour'')'
SELECT is_parallel(:'query');
:query;
RESET parallel_leader_participation;

SELECT FROM scd2_disable('t');
EXECUTE one (417, '2025-01-03 UTC');

SET client_min_messages = error;
DROP SCHEMA read_plans CASCADE;
