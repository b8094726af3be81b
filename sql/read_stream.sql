-- transitions() as a plan node, against the function itself; and "match".
SET TimeZone = 'UTC';
SET client_min_messages = warning;
CREATE SCHEMA read_stream;
SET search_path = read_stream, public;

CREATE FUNCTION day(n int) RETURNS timestamptz STABLE
RETURN timestamptz '2025-01-01' + n * interval '24 hours';

CREATE FUNCTION roll(sides int, VARIADIC seed int[]) RETURNS int
RETURN ('x' || left(md5(seed::text), 7))::bit(28)::int % sides;

CREATE TABLE t (gone int, id int PRIMARY KEY, plan text, mrr int, doc text, seen int, secret text);
ALTER TABLE t DROP gone, ALTER doc SET STORAGE EXTERNAL;
SELECT scd2_enable('t', ignore => 'seen', omit => 'secret');
DO $$
BEGIN
    FOR n IN 1..20 LOOP
        PERFORM scd2_set_time(day(n));
        INSERT INTO t SELECT i, 'p1', 10, repeat(i::text, CASE i WHEN 7 THEN 5000 ELSE 1 END), n, 's'
        FROM generate_series(1, 30) i WHERE roll(10, n, i) < 3 ON CONFLICT DO NOTHING;
        UPDATE t SET plan = nullif('p' || roll(3, n, id, 2), 'p0') WHERE roll(10, n, id) IN (3, 4);
        UPDATE t SET mrr = nullif(roll(4, n, id, 3), 0) WHERE roll(10, n, id) IN (4, 5, 6);
        DELETE FROM t WHERE roll(10, n, id) = 9;
        COMMIT;
    END LOOP;
END $$;
ANALYZE t, t_scd2_archive;

CREATE FUNCTION plan_of(query text, options text = '') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (%s FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan -> 0 -> 'Plan';
END $$;

CREATE FUNCTION streams(query text) RETURNS boolean
RETURN plan_of(query)::text LIKE '%scd2 transitions%';

CREATE FUNCTION result(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    rows text[];
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT ROW(q.*)::text FROM (%s) q ORDER BY 1)', query) INTO rows;
    RETURN rows;
END $$;

-- A query in which # stands for a call.  WITH ORDINALITY makes the function run.
CREATE FUNCTION try(query text, call text, OUT rows int, OUT streams boolean, OUT same boolean)
LANGUAGE sql AS $$
    SELECT cardinality(result(fast)), streams(fast) AND NOT streams(plain), result(fast) = result(plain)
    FROM replace(query, '#', format('transitions(%s)', call)) fast,
         replace(query, '#', format('transitions(%s) WITH ORDINALITY', call)) plain
$$;

-- Every place where a query can use a column or a field.
SELECT n, try.* FROM unnest(ARRAY[
    'SELECT changed_at, operation, changed_columns, old_row, new_row, held_for FROM #',
    'SELECT count(*) FROM #',
    'SELECT changed_columns FROM #',
    'SELECT (old_row).mrr, (new_row).plan FROM #',
    'SELECT (old_row).*, held_for FROM #',
    'SELECT md5((new_row).doc), (new_row).seen, (old_row).secret, (old_row)._scd2_end FROM #',
    'SELECT changed_at FROM # WHERE (new_row).mrr < (old_row).mrr',
    'SELECT changed_at FROM # WHERE old_row IS NOT NULL OR to_jsonb(new_row) @> ''{"mrr": 10}''',
    'SELECT (old_row).plan, sum((new_row).mrr) FROM # GROUP BY 1 HAVING max((old_row).seen) > 1',
    'SELECT count(*) FROM # GROUP BY ROLLUP ((old_row).plan, operation)',
    'SELECT sum((new_row).id) OVER (PARTITION BY (new_row).plan) FROM #',
    'SELECT DISTINCT ON ((new_row).mrr) (new_row).id FROM # ORDER BY (new_row).mrr, (new_row).plan, 1',
    'SELECT (SELECT count(*) FROM t WHERE t.mrr = (c.old_row).mrr) FROM # c',
    'SELECT changed_at FROM # c WHERE EXISTS (SELECT FROM t WHERE t.plan = (c.old_row).plan)',
    'SELECT g FROM # c, generate_series(1, (c.new_row).mrr) g',
    'SELECT s.* FROM # c, LATERAL (SELECT (c.old_row).plan OFFSET 0) s',
    'SELECT s.* FROM # c, LATERAL (SELECT (c.old_row).mrr UNION ALL SELECT (c.new_row).seen) s',
    'SELECT v.* FROM # c, LATERAL (VALUES ((c.old_row).mrr), ((c.new_row).seen)) v',
    'SELECT g, x FROM generate_series(0, 4) g LEFT JOIN
         (SELECT (old_row).mrr, coalesce((new_row).plan, ''none'') x FROM #) c ON mrr = g',
    'SELECT (j.old_row).plan FROM (# c FULL JOIN (SELECT day(3) AS changed_at) d USING (changed_at)) j',
    'SELECT (a.old_row).plan, (b.new_row).mrr FROM # a JOIN # b USING (changed_at, operation)',
    'WITH c AS MATERIALIZED (SELECT * FROM #) SELECT (old_row).plan FROM c',
    'SELECT (old_row).mrr FROM # UNION SELECT (new_row).seen FROM #',
    -- These scan it again and again, to the end or not.
    'SELECT g, (SELECT count(*) FROM # WHERE (old_row).id = g) FROM generate_series(1, 30) g',
    'SELECT g, (SELECT changed_at FROM # WHERE (new_row).id = g * 7 % 31 LIMIT 1)
     FROM generate_series(1, 30) g'
    ]) WITH ORDINALITY u (query, n), try(query, 'NULL::t');

-- Each kind of argument, in both forms.
CREATE TABLE calls AS SELECT unnest(ARRAY[
    'since => day(5)', 'until => ''2025-01-09''', 'since => day(5), until => day(9)',
    'since => day(9), until => day(5)', 'since => nullif(now(), now())', 'until => ''infinity''',
    'match => ''{"id": 7}''', 'match => ''{"plan": "p2"}''', 'match => ''{"plan": null, "mrr": 3}''',
    'match => ''{"id": 7, "mrr": 10}''', 'since => day(8), match => ''{"mrr": 2}''::jsonb']) AS args;
SELECT args, typed.*, named.*, timeless.*
FROM calls,
     try('SELECT changed_at, changed_columns, old_row, (new_row).mrr FROM #', 'NULL::t, ' || args) typed,
     try('SELECT key, changed_at, operation, column_name, old_value, new_value, held_for FROM #',
         '''t'', ' || args) named,
     try('SELECT changed_at, new_value FROM #', '''t''::regclass, ''plan'', ' || args) timeless;

-- Literals in every position.
SELECT count(*) FROM transitions('t', 'plan', '2025-01-05', '2025-01-09');
SELECT count(*) FROM transitions('t', 'plan', '2025-01-05', '2025-01-09', '{"id": 7}');
SELECT count(*) FROM transitions(NULL::t, '2025-01-05', '2025-01-09', '{"id": 7}');
PREPARE untyped AS SELECT count(*) FROM transitions('t', $1, $2, $3);
SELECT parameter_types FROM pg_prepared_statements;

-- "match" is a filter on the old or the new row.
CREATE TABLE matches AS SELECT unnest(
    '{"{\"id\": 7}","{\"id\": 99}","{\"plan\": \"p2\"}","{\"plan\": null, \"mrr\": 3}","{\"id\": 7, \"mrr\": 10}"}'::jsonb[]) m;
CREATE VIEW matching AS
SELECT m, c.* FROM matches, transitions(NULL::t, day(3), day(18)) c
WHERE to_jsonb(old_row) @> m OR to_jsonb(new_row) @> m;
SELECT count(*) FROM matching;
SELECT result('SELECT * FROM matches, transitions(NULL::t, day(3), day(18), m)') = result('TABLE matching') AS typed,
       result($$SELECT * FROM matches, transitions('t', NULL, day(3), day(18), m)$$) =
       result($$SELECT m, n.* FROM matching c JOIN transitions('t') n USING (changed_at)
                WHERE (key ->> 'id')::int IN ((old_row).id, (new_row).id)$$) AS by_name,
       result($$SELECT * FROM matches, as_of('t', day(12), m)$$) =
       result($$SELECT * FROM matches, as_of('t', day(12)) WHERE data @> m$$) AS as_of;

\set VERBOSITY terse
SELECT * FROM transitions(NULL::t, match => '{"nope": 1}');
SELECT * FROM transitions('t', match => '{"secret": "s"}');
SELECT * FROM transitions('t', match => '[7]');
SELECT * FROM transitions('t', match => '{"id": "seven"}');
SELECT * FROM as_of('t', now(), '{}');
SELECT count(*) FROM as_of('t', now(), $${"plan": "'); DROP TABLE t; --"}$$);
\set VERBOSITY default

-- What the function itself does.
SELECT streams(query), query FROM unnest(ARRAY[
    'SELECT c FROM transitions(NULL::t) c',
    'SELECT * FROM matches, transitions(NULL::t, match => m)',
    'SELECT * FROM transitions(NULL::t, (SELECT day(3)))',
    'SELECT * FROM transitions(NULL::t, clock_timestamp())',
    'SELECT * FROM matches, transitions(NULL::t) FOR UPDATE OF matches',
    'SELECT * FROM transitions(''missing'')',
    'SELECT * FROM transitions(''matches'')']) query;

-- A prepared statement follows its parameters, and the table.
SET plan_cache_mode = force_generic_plan;
PREPARE recent (timestamptz) AS SELECT count(*), count(DISTINCT column_name) FROM transitions('t', NULL, $1);
SELECT streams('EXECUTE recent(NULL)');
EXECUTE recent(NULL);
EXECUTE recent(day(19));
SELECT scd2_enable('t', ignore => 'seen, doc');
EXECUTE recent(NULL);
RESET plan_cache_mode;

-- Cursors.
BEGIN;
DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT changed_at::date, (new_row).id FROM transitions(NULL::t);
FETCH 2 c;
FETCH PRIOR c;
COMMIT;
FETCH 1 c;
CLOSE c;

-- Workers, below the node and around it.
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL enable_indexscan = off;
SELECT plan_of('SELECT * FROM transitions(NULL::t)')::text LIKE '%Gather%' AS has_workers;
SELECT * FROM try('SELECT changed_at, old_row, (new_row).mrr FROM #', 'NULL::t');
SELECT * FROM try('SELECT count(*) FROM t JOIN # ON mrr = (old_row).mrr', 'NULL::t');
COMMIT;

-- Row security, also in a plan made for another role.
CREATE ROLE regress_stream_reader;
GRANT USAGE ON SCHEMA read_stream TO regress_stream_reader;
GRANT SELECT ON t TO regress_stream_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY cheap ON t USING (plan = 'p1');
PREPARE plans AS SELECT array_agg(DISTINCT (new_row).plan) FROM transitions(NULL::t);
EXECUTE plans;
SET ROLE regress_stream_reader;
EXECUTE plans;
SELECT * FROM try('SELECT changed_at, operation, (old_row).mrr FROM #', 'NULL::t');
RESET ROLE;
REVOKE SELECT ON t FROM regress_stream_reader;
SET ROLE regress_stream_reader;
EXECUTE plans;
RESET ROLE;

-- Costs follow what is returned.  Each of a key's 20 versions is on another page.
CREATE TABLE big (id int PRIMARY KEY, email text, v int, filler text);
CREATE INDEX ON big (email);
SELECT scd2_enable('big');
CREATE INDEX ON big_scd2_archive (email);
DO $$
BEGIN
    PERFORM scd2_set_time(day(0));
    INSERT INTO big SELECT i, i || '@example.org', 0, repeat('x', 200) FROM generate_series(1, 1000) i;
    FOR n IN 1..19 LOOP
        COMMIT;
        PERFORM scd2_set_time(day(n));
        UPDATE big SET v = n;
    END LOOP;
END $$;
VACUUM ANALYZE big, big_scd2_archive;
SELECT pg_relation_size('big_scd2_archive') / 8192 > 600 AS is_large;

CREATE FUNCTION buffers(query text) RETURNS int
RETURN (SELECT (p ->> 'Shared Hit Blocks')::int + (p ->> 'Shared Read Blocks')::int
        FROM plan_of(query, 'ANALYZE, BUFFERS,') p);
CREATE TABLE cheap AS SELECT unnest(ARRAY[
    $$SELECT * FROM transitions(NULL::big, match => '{"id": 417}')$$,
    $$SELECT * FROM transitions(NULL::big, match => '{"id": 417}') WITH ORDINALITY$$,
    $$SELECT * FROM transitions('big', 'v', day(9), match => '{"id": 417}')$$,
    $$SELECT * FROM transitions(NULL::big, match => '{"email": "417@example.org"}')$$,
    $$SELECT * FROM as_of('big', day(9), '{"id": 417}')$$,
    $$SELECT * FROM as_of('big', day(9), '{"email": "417@example.org"}')$$,
    $$SELECT * FROM transitions(NULL::big) LIMIT 5$$,
    $$SELECT * FROM transitions('big') LIMIT 5$$]) AS query;
SELECT cardinality(result(query)) AS rows, buffers(query) < 150 AS few_buffers, query FROM cheap;

-- Only the columns that are used are read.
SELECT ARRAY(SELECT regexp_replace(c, '.*\.', '') FROM jsonb_array_elements_text(
    plan_of('SELECT (old_row).v FROM transitions(NULL::big)', 'VERBOSE,') #> '{Plans,0,Output}') c);

SET client_min_messages = error;
DROP SCHEMA read_stream CASCADE;
DROP ROLE regress_stream_reader;
