-- A row policy that is not parallel safe never runs in parallel mode.
SET client_min_messages = warning;
CREATE ROLE regress_parallel_reader;
CREATE SCHEMA read_parallel;
GRANT USAGE ON SCHEMA read_parallel TO PUBLIC;
SET search_path = read_parallel, public;

CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t SELECT i, 0 FROM generate_series(1, 10) i;
SELECT scd2_enable('t', start => '2025-01-01');
UPDATE t SET v = 1;
CREATE TABLE facts AS SELECT id FROM generate_series(1, 10) id;
ANALYZE facts;
GRANT SELECT ON t, facts TO PUBLIC;

-- Changing a setting is an error in parallel mode.
CREATE FUNCTION unsafe(id int) RETURNS bool LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN set_config('application_name', 'unsafe', true) = 'unsafe' AND id <= 5;
END $$;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON t USING (unsafe(id));

CREATE FUNCTION launches_workers(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan @? '$.**."Workers Launched" ? (@ > 0)';
END $$;

\set parallel 'SET ROLE regress_parallel_reader; SET search_path = read_parallel, public; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0'

-- As a connection's first statement, inlined and not.
\c -
:parallel;
SELECT count(*) FROM t_as_of('2025-02-01');
\c -
:parallel;
SELECT count(*) FROM facts f, transitions('t', 'v', since => '2025-02-01'::date + f.id);

SELECT count(*) FROM facts f, t_as_of('2025-02-01', f.id);
SELECT count(*) FROM facts f, t_as_of('2025-02-01', f.id) WITH ORDINALITY;
SELECT count(*) FROM (SELECT t_as_of('2025-02-01', id) FROM facts) s;
SELECT count(*) FROM facts JOIN as_of(NULL::t, '2025-02-01') WITH ORDINALITY USING (id);

-- Another part of the statement was planned for workers first.
WITH n AS MATERIALIZED (SELECT count(*) AS facts FROM facts)
SELECT facts, count(*) FROM n, as_of(NULL::t, '2025-02-01') GROUP BY 1;

-- Workers are kept where no such policy applies.
SELECT launches_workers($$SELECT count(*) FROM t_as_of('2025-02-01')$$);
SELECT launches_workers($$SELECT count(*) FROM facts$$);
RESET ROLE;
SELECT launches_workers($$SELECT count(*) FROM t_as_of('2025-02-01')$$);
ALTER POLICY p ON t USING (id <= 5);
SET ROLE regress_parallel_reader;
SELECT launches_workers($$SELECT count(*) FROM t_as_of('2025-02-01')$$);

RESET ROLE;
SET client_min_messages = error;
DROP SCHEMA read_parallel CASCADE;
DROP ROLE regress_parallel_reader;
