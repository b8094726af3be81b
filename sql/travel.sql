-- What travels, what is warned of, and what is refused.
SET client_min_messages = error;
SET TimeZone = 'UTC';
SET DateStyle = ISO;
CREATE ROLE regress_traveller;
CREATE SCHEMA travel;
GRANT USAGE ON SCHEMA travel TO PUBLIC;
SET search_path = travel, public;

CREATE TABLE t (id int PRIMARY KEY, plan text, secret text);
CREATE TABLE source (id int PRIMARY KEY, plan text);
CREATE TABLE plain (id int);
CREATE MATERIALIZED VIEW summary AS SELECT 1 AS id;
SELECT scd2_enable('t'), scd2_enable('source', destination => 'travel_history');
BEGIN;
SELECT scd2_set_time('2025-01-01');
INSERT INTO t VALUES (1, 'jan'), (2, 'jan');
INSERT INTO source VALUES (1, 'jan');
SELECT scd2_set_time('2025-02-01');
UPDATE t SET plan = 'feb';
UPDATE source SET plan = 'feb';
SELECT scd2_set_time('2025-03-01');
UPDATE t SET plan = 'mar' WHERE id = 1;
DELETE FROM t WHERE id = 2;
UPDATE source SET plan = 'mar';
COMMIT;
CREATE FUNCTION plans() RETURNS text LANGUAGE plpgsql
AS $$ BEGIN RETURN (SELECT string_agg(plan, ',' ORDER BY id) FROM ONLY t); END $$;
RESET client_min_messages;

\pset format unaligned
\pset tuples_only on

-- The setting holds the instant in UTC, whatever was typed.
SELECT scd2_travel('2025-01-15 12:00 America/New_York');
SHOW scd2.as_of;
SELECT id, plan, _scd2_start, _scd2_end, _scd2_active FROM t;
SET scd2.as_of = 'yesterday';
SELECT current_setting('scd2.as_of')::timestamptz BETWEEN now() - interval '49 hours' AND now();
SET scd2.as_of = '2025-02-01';
SET TimeZone = 'Asia/Tokyo';
SELECT plans();
SET TimeZone = 'UTC';

-- A bad value changes nothing.
SET scd2.as_of = 'soon';
SELECT scd2_travel('infinity');
SELECT scd2_travel('0001-12-31 BC');
SELECT scd2_travel('9999-12-31');
SELECT plans();

-- Cached plans follow the instant through savepoints, RESET and a SET clause.
PREPARE p AS SELECT plan, plans() FROM source;
BEGIN;
EXECUTE p;
SAVEPOINT s;
SELECT scd2_travel('2025-01-01');
EXECUTE p;
ROLLBACK TO s;
EXECUTE p;
SELECT scd2_travel(NULL, local => true);
EXECUTE p;
COMMIT;
EXECUTE p;
RESET scd2.as_of;
SELECT scd2_travel('2025-01-01', local => true);
EXECUTE p;
CREATE FUNCTION in_january() RETURNS text SET scd2.as_of = '2025-01-01' RETURN plans();
SELECT plans(), in_january(), plans() FROM generate_series(1, 2);

-- A cursor keeps the instant at which it was opened.
BEGIN;
SELECT scd2_travel('2025-01-01', true);
DECLARE c CURSOR WITH HOLD FOR SELECT plan FROM t;
FETCH c;
COMMIT;
FETCH c;
CLOSE c;

-- What names a time does not travel.  The readers of the present do.
SELECT scd2_travel('2025-01-15');
SELECT count(*) FROM t_history;
SELECT count(*) FROM t_scd2_archive;
SELECT count(*) FROM travel_history.source_history;
SELECT plan FROM t_as_of('2025-03-01') UNION ALL SELECT plan FROM t_as_of('2025-03-01', 1)
UNION ALL SELECT plan FROM t_as_of('2025-03-01', 1) WITH ORDINALITY
UNION ALL SELECT (t_as_of('2025-03-01')).plan
UNION ALL SELECT plan FROM as_of(NULL::t, '2025-03-01')
UNION ALL SELECT plan FROM as_of(NULL::source, '2025-03-01')
UNION ALL SELECT plan FROM scd2_between(NULL::t, '2025-03-01')
UNION ALL SELECT data ->> 'plan' FROM as_of('t', '2025-03-01')
UNION ALL SELECT (new_row).plan FROM transitions(NULL::t, '2025-03-01') WHERE operation = 'update';
SELECT plan FROM t_history WHERE id = 2 AND plan = 'feb' UNION ALL SELECT plan FROM t WHERE id = 2;
SELECT plan FROM as_of(NULL::t, (SELECT max(_scd2_start) FROM t)) WHERE id = 1;
SELECT plan FROM t_current WHERE id = 1
UNION ALL SELECT plan FROM current_view(NULL::t) WHERE id = 1
UNION ALL SELECT plan FROM current_view(NULL::t) WITH ORDINALITY WHERE id = 1
UNION ALL SELECT plan FROM current_view(NULL::source)
UNION ALL SELECT data ->> 'plan' FROM current_view('source')
UNION ALL SELECT plan FROM travel_history.source;
SELECT count(*) FROM scd2_check('t');
COPY t (id, plan) TO STDOUT;
COPY source TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE (plan));
COPY (SELECT plan FROM t WHERE id = 2) TO STDOUT;

-- A user's function travels, though it was first called to plan one of those.
SELECT scd2_travel(NULL);
CREATE FUNCTION last_start() RETURNS timestamptz LANGUAGE plpgsql STABLE COST 1
AS $$ BEGIN RETURN (SELECT max(_scd2_start) FROM ONLY t); END $$;
SELECT scd2_travel('2025-01-15');
SELECT count(*), last_start() FROM transitions(NULL::t, last_start());

-- So that a dump holds no later version, COPY takes an archive as it was.
SELECT scd2_travel('2025-02-01');
COPY t_scd2_archive (id, plan) TO STDOUT;

-- One warning names what has no history, each time a statement runs.
PREPARE mixed AS SELECT count(*) FROM t, plain a, plain b, summary, pg_class;
EXECUTE mixed;
EXECUTE mixed;
COPY plain TO STDOUT;
\set SHOW_CONTEXT never
DO $$ BEGIN FOR i IN 1..3 LOOP PERFORM FROM plain; END LOOP; END $$;
SELECT count(*) FROM t WHERE _scd2_start <= '2025-01-02';

-- Nothing lasting can be changed.
\set VERBOSITY terse
UPDATE t SET plan = 'x';
INSERT INTO plain SELECT id FROM t;
WITH d AS (DELETE FROM source RETURNING 1) TABLE d;
UPDATE t_current SET plan = 'x';
SELECT FROM t FOR SHARE;
COPY plain FROM '/dev/null';
TRUNCATE plain;
LOCK t;
CREATE TABLE kept AS TABLE t;
SELECT * INTO kept FROM t;
EXPLAIN ANALYZE CREATE TABLE kept AS TABLE t;
REFRESH MATERIALIZED VIEW summary;
ALTER TABLE plain ADD FOREIGN KEY (id) REFERENCES source;
DROP TABLE plain;
ANALYZE;
DO $$
DECLARE
    call text;
BEGIN
    FOREACH call IN ARRAY ARRAY[
        $c$scd2_enable('plain')$c$, $c$scd2_disable('t')$c$, $c$scd2_restore('t', '2025-02-01')$c$,
        $c$scd2_sync('copy', 'source')$c$, $c$scd2_prune('t', '2025-02-15')$c$,
        $c$scd2_erase('t', '{"id": 2}')$c$]
    LOOP
        BEGIN
            EXECUTE 'SELECT ' || call;
            RAISE WARNING '% was allowed', call;
        EXCEPTION WHEN read_only_sql_transaction THEN
        END;
    END LOOP;
END $$;

-- A temporary table can keep a result.
CREATE TEMP TABLE kept (n serial PRIMARY KEY, id int, plan text);
INSERT INTO kept (id, plan) SELECT id, plan FROM t;
CREATE TABLE pg_temp.kept_too AS TABLE source;
CREATE INDEX ON kept (id);
ANALYZE kept;
SELECT scd2_travel('2025-02-15');
UPDATE kept SET plan = kept.plan || '>' || t.plan FROM t WHERE t.id = kept.id;
MERGE INTO kept k USING source s ON s.id = k.id WHEN MATCHED THEN UPDATE SET plan = k.plan || '=' || s.plan;
SELECT plan FROM kept UNION ALL SELECT plan FROM kept_too ORDER BY 1;
DROP TABLE kept, kept_too;

-- What the past cannot answer.
\set VERBOSITY default
SELECT ctid FROM t;
SELECT id FROM t TABLESAMPLE SYSTEM (50);
SELECT scd2_travel(NULL);

-- What a transaction wrote before it travelled is committed as usual, but no
-- deferred trigger checks it against the past.
BEGIN;
SET LOCAL scd2.stamp = 'commit';
INSERT INTO source VALUES (2, 'new');
SELECT scd2_travel('2025-01-15', true);
SELECT plan FROM source;
COMMIT;
SELECT count(*) FROM travel_history.source WHERE id = 2;
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM plans(); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER audit AFTER INSERT ON plain INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION audit();
BEGIN;
INSERT INTO plain VALUES (1);
SELECT scd2_travel('2025-01-15', true);
COMMIT;

-- History that is incomplete is warned of, at each run.
SET client_min_messages = error;
CREATE TABLE late (id int PRIMARY KEY, code int NOT NULL UNIQUE, seen int, token text);
CREATE TABLE soft (id int PRIMARY KEY);
INSERT INTO late VALUES (1, 1, 1, 'x');
SELECT scd2_enable('late', key => 'code', start => '2025-02-01', ignore => 'seen', omit => 'token'),
    scd2_enable('soft', mode => 'soft_delete');
SELECT FROM scd2_prune('t', '2025-02-15');
RESET client_min_messages;
SELECT scd2_travel('2025-01-15');
PREPARE early AS SELECT count(*) FROM late;
EXECUTE early;
EXECUTE early;
SELECT count(*) FROM t;
SELECT count(*) FROM soft;
SELECT scd2_travel('2025-02-15');
SELECT id FROM late;
SELECT id, seen, token FROM late;
SELECT id, code FROM late GROUP BY id;
SELECT scd2_travel(NULL);

-- Rights: to travel, then those of the query, and the same on a destination.
GRANT SELECT (id, plan) ON t, source TO regress_traveller;
CREATE VIEW report AS SELECT count(secret) AS secrets, max(s.plan) FROM ONLY t, source s;
GRANT SELECT ON report TO regress_traveller;
SET ROLE regress_traveller;
SELECT scd2_travel('2025-02-15');
SET scd2.as_of = '2025-02-15';
SELECT scd2_travel(NULL);
RESET ROLE;
GRANT SET ON PARAMETER scd2.as_of TO regress_traveller;
SET ROLE regress_traveller;
SELECT scd2_travel('2025-02-15');
SELECT id, plan FROM t ORDER BY 1;
SELECT secret FROM t;
SELECT t FROM t;
TABLE report;
SELECT plan FROM source;
SELECT scd2_travel(NULL);
RESET ROLE;
GRANT SELECT ON travel_history.source TO regress_traveller;
SET ROLE regress_traveller;
SELECT scd2_travel('2025-02-15');
SELECT plan FROM source;
SELECT scd2_travel(NULL);
RESET ROLE;

-- Row policies come before a function that leaks, and a destination's count too.
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON t USING (id = 1);
ALTER TABLE travel_history.source ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON travel_history.source USING (plan <> 'feb');
CREATE FUNCTION peek(id int) RETURNS bool LANGUAGE plpgsql COST 0.001
AS $$ BEGIN RAISE NOTICE 'saw %', id; RETURN true; END $$;
SELECT scd2_travel('2025-02-15');
PREPARE count AS SELECT count(*) FROM source;
EXECUTE count;
SET ROLE regress_traveller;
EXECUTE count;
SELECT id FROM t WHERE peek(id);
RESET ROLE;
SELECT scd2_travel(NULL);

-- A dropped column is not one of a row's NULLs, in a query or in a policy.
ALTER TABLE source ADD gone int;
ALTER TABLE source DROP gone;
ALTER TABLE source ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON source USING (source IS NOT NULL);
SELECT scd2_travel('2025-01-15');
SELECT count(*) FROM source WHERE source IS NOT NULL;
SET ROLE regress_traveller;
SELECT count(*) FROM source;
RESET ROLE;
SELECT scd2_travel(NULL);

-- Filters and joins reach both heaps' indexes, and a join that adds nothing goes.
SET client_min_messages = error;
CREATE TABLE big (id int PRIMARY KEY, v int);
INSERT INTO big SELECT i, 0 FROM generate_series(1, 3000) i;
SELECT scd2_enable('big', layout => 'split', start => '2025-01-01');
UPDATE big SET v = id % 10;
INSERT INTO plain VALUES (1), (2);
ANALYZE big, big_scd2_archive, plain;
CREATE FUNCTION explained(query text) RETURNS jsonb LANGUAGE plpgsql
AS $$ DECLARE plan jsonb; BEGIN EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan; RETURN plan; END $$;
CREATE FUNCTION scans(query text) RETURNS text RETURN (
    SELECT string_agg(n ->> 'Relation Name' || CASE WHEN n ? 'Index Name' THEN ' by index' ELSE '' END,
                      ', ' ORDER BY n ->> 'Relation Name' COLLATE "C")
    FROM jsonb_path_query(explained(query), 'strict $.** ? (exists(@."Relation Name"))') n);
CREATE FUNCTION one(wanted int) RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT v FROM big WHERE id = wanted';
SELECT scd2_travel('2025-02-15');
SELECT scans('SELECT * FROM big WHERE id = 7');
SELECT scans('SELECT * FROM plain JOIN big USING (id)');
SELECT scans('SELECT * FROM plain, one(id)');
SELECT scans('SELECT id FROM plain LEFT JOIN big USING (id)');
SELECT explained('SELECT v FROM big GROUP BY v') -> 0 -> 'Plan' -> 'Plan Rows';
SELECT scd2_travel(NULL);

DROP SCHEMA travel, travel_history CASCADE;
DROP OWNED BY regress_traveller;
DROP ROLE regress_traveller;
