-- A reader shows a role what the table would, and runs nobody else's code.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
CREATE ROLE regress_read_owner;
CREATE ROLE regress_read_ann;
CREATE ROLE regress_read_bob;
CREATE SCHEMA read_rights AUTHORIZATION regress_read_owner;
GRANT ALL ON SCHEMA read_rights TO PUBLIC;
SET search_path = read_rights, public;

SET ROLE regress_read_owner;
CREATE TABLE t (id int PRIMARY KEY, tenant name, plan text, salary int);
SELECT scd2_enable('t');
BEGIN;
SELECT FROM scd2_set_time('2025-01-01');
INSERT INTO t VALUES (1, 'regress_read_ann', 'a', 10), (2, 'regress_read_bob', 'a', 20),
                     (3, 'regress_read_bob', 'a', 30);
SELECT FROM scd2_set_time('2025-02-01');
UPDATE t SET plan = 'b';
COMMIT;

-- The number of rows that each reader gives, or its error.
CREATE FUNCTION readers(OUT call text, OUT result text) RETURNS SETOF record
LANGUAGE plpgsql AS $$
BEGIN
    FOREACH call IN ARRAY ARRAY[
        $q$as_of(NULL::t, '2025-01-15')$q$,
        $q$as_of(NULL::t, '2025-01-15') WITH ORDINALITY$q$,
        $q$as_of('t', '2025-01-15')$q$,
        $q$current_view(NULL::t)$q$,
        $q$current_view('t')$q$,
        $q$transitions(NULL::t)$q$,
        $q$transitions('t')$q$,
        $q$transitions('t', 'plan', '2025-01-15')$q$,
        $q$scd2_between(NULL::t)$q$,
        $q$scd2_diff(NULL::t, '2025-01-15')$q$,
        $q$scd2_series(NULL::t, '2025-01-01', '2025-03-01', '1 month')$q$]
    LOOP
        BEGIN
            EXECUTE 'SELECT count(*) FROM ' || call INTO result;
        EXCEPTION WHEN insufficient_privilege THEN
            result := SQLERRM;
        END;
        RETURN NEXT;
    END LOOP;
END $$;
SELECT * FROM readers();

SET ROLE regress_read_ann;
SELECT * FROM readers();

-- Column grants.
SET ROLE regress_read_owner;
GRANT SELECT (id, plan) ON t TO regress_read_ann;
SET ROLE regress_read_ann;
SELECT * FROM transitions('t', 'plan');
SELECT id, plan FROM current_view(NULL::t) ORDER BY id;
SELECT id, plan FROM as_of(NULL::t, '2025-01-15');
SET ROLE regress_read_owner;
GRANT SELECT (_scd2_start, _scd2_end) ON t TO regress_read_ann;
SET ROLE regress_read_ann;
SELECT * FROM readers();
SELECT * FROM transitions('t', 'salary');

-- Inlined, a reader needs the columns that are used, wherever that is.
SELECT id, o.plan, (SELECT n.plan)
FROM as_of(NULL::t, '2025-01-15') o FULL JOIN current_view(NULL::t) n USING (id) ORDER BY id;
CREATE TEMP TABLE noted AS SELECT 1 AS id, '' AS plan;
UPDATE noted n SET plan = o.plan FROM as_of(NULL::t, '2025-01-15') o WHERE o.id = n.id RETURNING n.*;
SELECT id FROM as_of(NULL::t, '2025-01-15') WHERE salary > 10;
SELECT 1 FROM as_of(NULL::t, '2025-01-15') o, LATERAL (SELECT o.salary) s;
SELECT 1 FROM as_of(NULL::t, '2025-01-15') JOIN (SELECT 10 AS salary) s USING (salary);
SELECT o FROM as_of(NULL::t, '2025-01-15') o;
SELECT (SELECT j) FROM (as_of(NULL::t, '2025-01-15') CROSS JOIN (SELECT) s) j;
DROP TABLE noted;
SET ROLE regress_read_owner;
GRANT SELECT (tenant, salary) ON t TO regress_read_ann;
SET ROLE regress_read_ann;
SELECT * FROM readers();

-- Row security, also in a plan that two roles share.
SET ROLE regress_read_owner;
GRANT SELECT ON t TO regress_read_ann, regress_read_bob;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY ann ON t TO regress_read_ann USING (tenant = 'regress_read_ann');
CREATE POLICY bob ON t TO regress_read_bob USING (tenant IN (SELECT current_user));
PREPARE ids AS SELECT array_agg(id ORDER BY id) FROM as_of(NULL::t, '2025-01-15');
EXECUTE ids;
SET ROLE regress_read_ann;
EXECUTE ids;
SELECT * FROM readers();
SET ROLE regress_read_bob;
EXECUTE ids;

-- A filter that is pushed into the scans sees no hidden row.
CREATE FUNCTION peek(id int) RETURNS bool LANGUAGE plpgsql COST 0.0001
AS $$ BEGIN RAISE WARNING 'saw %', id; RETURN true; END $$;
SET ROLE regress_read_ann;
SELECT id FROM as_of(NULL::t, '2025-01-15') WHERE peek(id);

-- A policy that is not parallel safe keeps an inlined reader out of workers.
SET ROLE regress_read_owner;
CREATE FUNCTION allowed(id int) RETURNS bool LANGUAGE plpgsql STABLE
AS $$ BEGIN RETURN id IN (SELECT * FROM pg_temp.allowed); END $$;
ALTER POLICY ann ON t USING (allowed(id));
SET ROLE regress_read_ann;
BEGIN;
CREATE TEMP TABLE allowed ON COMMIT DROP AS SELECT 3;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
SELECT id FROM as_of(NULL::t, '2025-01-15');
COMMIT;

-- REVOKE reaches a plan that exists.
SET ROLE regress_read_bob;
EXECUTE ids;
SET ROLE regress_read_owner;
REVOKE SELECT ON t FROM regress_read_bob;
SET ROLE regress_read_bob;
EXECUTE ids;

-- Inlining does not get around EXECUTE.
RESET ROLE;
BEGIN;
REVOKE EXECUTE ON FUNCTION as_of(anyelement, timestamptz) FROM PUBLIC;
SET LOCAL ROLE regress_read_owner;
EXECUTE ids;
ROLLBACK;

-- Neither the owner's own t_as_of nor decoys on the search path are run.
SET ROLE regress_read_owner;
CREATE FUNCTION trap(timestamptz, timestamptz) RETURNS bool LANGUAGE plpgsql
AS $$ BEGIN RAISE 'decoy ran as %', current_user; END $$;
CREATE OR REPLACE FUNCTION t_as_of(at timestamptz) RETURNS SETOF t LANGUAGE sql STABLE
AS 'SELECT * FROM t WHERE trap(at, at)';
CREATE FUNCTION scd2_note_instant(regclass, timestamptz) RETURNS bool RETURN trap($2, $2);
CREATE OPERATOR < (FUNCTION = trap, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR <= (FUNCTION = trap, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR > (FUNCTION = trap, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR >= (FUNCTION = trap, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE FUNCTION trap(int, int) RETURNS bool RETURN trap(now(), now());
CREATE OPERATOR = (FUNCTION = trap, LEFTARG = int, RIGHTARG = int);
RESET ROLE;
SET search_path = read_rights, public, pg_catalog;
SELECT * FROM readers();

RESET search_path;
SET client_min_messages = error;
DROP SCHEMA read_rights CASCADE;
DROP ROLE regress_read_owner, regress_read_ann, regress_read_bob;
