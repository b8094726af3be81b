-- scd2_collapse, scd2_join and scd2_changes against a model.  Two plain tables
-- are copied after each day's random changes, and every expected answer is
-- worked out a day at a time from those copies.
SET TimeZone = 'UTC';
SET client_min_messages = warning;
CREATE SCHEMA read_questions;
SET search_path = read_questions, public;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN CASE WHEN n > 30 THEN '9999-12-31' ELSE timestamptz '2025-01-01' + n * interval '24 hours' END;

CREATE FUNCTION roll(sides int, VARIADIC seed int[]) RETURNS int
RETURN ('x' || left(md5(seed::text), 7))::bit(28)::int % sides;

-- Each kind has a table of users, who refer to teams.
CREATE TABLE kinds AS SELECT unnest('{inline,split,parted,source}'::text[]) AS kind;
SELECT format('CREATE TABLE %s_users (id int PRIMARY KEY, region text, team bigint, plan text) %s', kind, parted),
       format('CREATE TABLE %s_teams (size int, id int, region varchar(5), PRIMARY KEY (region, id)) %s', kind, parted)
FROM (SELECT kind, CASE kind WHEN 'parted' THEN 'PARTITION BY HASH (id)' END AS parted
      FROM (TABLE kinds UNION ALL SELECT 'plain') k) k \set ECHO none \gexec
SELECT format('CREATE TABLE %1$s_%2$s PARTITION OF %1$s FOR VALUES WITH (MODULUS 2, REMAINDER %2$s)', t, i)
FROM unnest('{parted_users,parted_teams}'::text[]) t, generate_series(0, 1) i \gexec
\set ECHO all
SELECT count(scd2_enable((kind || t)::regclass, actor => true,
                         layout => CASE kind WHEN 'split' THEN kind END,
                         destination => CASE kind WHEN 'source' THEN 'read_questions_history' END))
FROM kinds, unnest('{_users,_teams}'::text[]) t;

CREATE TABLE users (n int, LIKE plain_users, data jsonb);
CREATE TABLE teams (n int, LIKE plain_teams, data jsonb);
DO $$
DECLARE
    target text;
BEGIN
    FOR n IN 1..30 LOOP
        PERFORM scd2_set_time(day(n)), set_config('scd2.actor', 'actor ' || n, true);
        FOR target IN TABLE kinds UNION ALL SELECT 'plain' LOOP
            EXECUTE format($q$
                INSERT INTO %1$s_users (id, region, team, plan)
                SELECT i, 'r' || i %% 2, roll(5, $1, i, 1), 'p1' FROM generate_series(1, 15) i
                WHERE roll(12, $1, i) < 4 ON CONFLICT DO NOTHING;
                UPDATE %1$s_users SET team = nullif(roll(6, $1, id, 2), 5) WHERE roll(12, $1, id) IN (4, 5);
                UPDATE %1$s_users SET plan = nullif('p' || roll(3, $1, id, 3), 'p0')
                WHERE roll(12, $1, id) IN (5, 6, 7);
                DELETE FROM %1$s_users WHERE roll(12, $1, id) = 11;
                INSERT INTO %1$s_teams (id, region, size)
                SELECT i / 2, 'r' || i %% 2, 1 FROM generate_series(0, 7) i
                WHERE roll(8, $1, i / 2, i %% 2, 4) < 3 ON CONFLICT DO NOTHING;
                UPDATE %1$s_teams SET size = roll(9, $1, id, 5)
                WHERE roll(8, $1, id, right(region, 1)::int, 4) IN (3, 4, 5);
                DELETE FROM %1$s_teams WHERE roll(8, $1, id, right(region, 1)::int, 4) = 7$q$, target) USING n;
        END LOOP;
        INSERT INTO users SELECT n, p.*, to_jsonb(p) FROM plain_users p;
        INSERT INTO teams SELECT n, p.*, to_jsonb(p) FROM plain_teams p;
        COMMIT;
    END LOOP;
END $$;

-- The user's columns of a row.
CREATE FUNCTION data(r anyelement) RETURNS jsonb LANGUAGE sql STRICT AS $$
    SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(r)) WHERE key !~ '^_scd2'
$$;

CREATE TABLE periods AS
SELECT row_number() OVER () AS p, day(a) AS since, day(b) AS until,
       coalesce(a, 0) AS first, coalesce(b, 31) - 1 AS last
FROM (VALUES (NULL, NULL), (7, NULL), (NULL, 7), (7, 8), (9, 23), (23, 23), (23, 7), (0, 1)) v (a, b);

-- How many rows the model expects, and for which kinds a reader disagrees.
CREATE FUNCTION compare(actual text, expected text, OUT rows bigint, OUT wrong text[])
LANGUAGE plpgsql AS $$
DECLARE
    subject text;
    differs bool;
BEGIN
    EXECUTE 'CREATE TEMP TABLE e AS SELECT ROW(x.*)::text FROM (' || expected || ') x';
    SELECT count(*), '{}' INTO rows, wrong FROM e;
    FOR subject IN TABLE kinds LOOP
        EXECUTE format('WITH a AS (SELECT ROW(x.*)::text FROM (%s) x)
                        SELECT EXISTS (TABLE a EXCEPT ALL TABLE e)
                            OR EXISTS (TABLE e EXCEPT ALL TABLE a)',
                       replace(actual, '#', subject)) INTO differs;
        IF differs THEN
            wrong := wrong || subject;
        END IF;
    END LOOP;
    DROP TABLE e;
END $$;

-- Days in a row on which something stays the same are one row of the answer.
SELECT columns, compare.*
FROM (VALUES ('''plan''', 'plan'), ('ARRAY[''team'', ''region'']', 'team'), ('NULL', 'data'), ('''{}''', 'id')) v (columns, same),
compare(format('SELECT p, valid_from, valid_to, data(version)
                FROM periods, scd2_collapse(NULL::#_users, %s, since, until)', columns),
        format('SELECT p, day(min(n)), day(max(n) + 1), (array_agg(data ORDER BY n DESC))[1]
                FROM (SELECT p, u.*, n - rank() OVER (PARTITION BY p, id, %1$s ORDER BY n) AS run
                      FROM periods JOIN users u ON n BETWEEN first AND last) d
                GROUP BY p, id, %1$s, run', same));

SELECT keep, compare.*
FROM (VALUES ('false', ''), ('true', 'LEFT')) v (keep, outer_join),
compare(format($$SELECT p, valid_from, valid_to, data(left_row), data(right_row)
                 FROM periods, scd2_join(NULL::#_users, NULL::#_teams, 'region, team', since, until, %s)$$, keep),
        format('SELECT p, day(min(n)), day(max(n) + 1), l, r
                FROM (SELECT p, u.n, u.data AS l, t.data AS r,
                             u.n - rank() OVER (PARTITION BY p, u.data, t.data ORDER BY u.n) AS run
                      FROM periods JOIN users u ON n BETWEEN first AND last
                      %s JOIN teams t ON (t.n, t.region, t.id) = (u.n, u.region, u.team)) d
                GROUP BY p, l, r, run', outer_join));

-- A table with itself.
SELECT * FROM compare(
    $$SELECT valid_from, valid_to, data(left_row), data(right_row)
      FROM scd2_join(NULL::#_users, NULL::#_users, 'team')$$,
    'SELECT day(min(n)), day(max(n) + 1), l, r
     FROM (SELECT a.n, a.data AS l, b.data AS r, a.n - rank() OVER (PARTITION BY a.data, b.data ORDER BY a.n) AS run
           FROM users a JOIN users b ON (b.n, b.id) = (a.n, a.team)) d
     GROUP BY l, r, run');

CREATE VIEW copies AS
SELECT n, 'users' AS tbl, jsonb_build_object('id', id) AS key, data FROM users
UNION ALL SELECT n, 'teams', jsonb_build_object('region', region, 'id', id), data FROM teams;
SELECT * FROM compare(
    $$SELECT p, changed_at, right(tbl::text, 5), key, operation, old_row, new_row, actor
      FROM periods, scd2_changes(since, until, '{#_users,#_teams,#_users}')$$,
    $$SELECT p, day(n), tbl, key,
             CASE WHEN old IS NULL THEN 'insert' WHEN data IS NULL THEN 'delete' ELSE 'update' END,
             old, data, 'actor ' || n
      FROM (SELECT n + 1 AS n, tbl, key, data AS old FROM copies) o FULL JOIN copies USING (n, tbl, key)
      JOIN periods ON n BETWEEN first AND last
      WHERE old IS DISTINCT FROM data$$);

-- By default every table is there, and all in order of time, also past work_mem.
SET work_mem = '64kB';
SELECT count(*), count(DISTINCT tbl) AS tables, bool_and(changed_at >= before) AS in_order
FROM (SELECT *, lag(changed_at) OVER (ORDER BY ordinality) AS before FROM scd2_changes() WITH ORDINALITY) c;

-- Two keys with many versions each, whose changes alternate.  The right one's
-- versions outgrow work_mem, and a second left key reads them again.
CREATE TABLE prices (id text PRIMARY KEY, n int, filler text);
CREATE TABLE carts (id int PRIMARY KEY, n int, price text REFERENCES prices);
SELECT scd2_enable('prices', layout => 'split'), scd2_enable('carts');
DO $$
BEGIN
    PERFORM scd2_set_time(day(0));
    INSERT INTO prices VALUES ('a', 0, repeat('x', 300)), ('b', 0, '');
    INSERT INTO carts VALUES (1, 0, 'a'), (2, 0, 'a'), (3, 0, 'b');
    FOR i IN 1..400 LOOP
        PERFORM scd2_set_time(day(0) + i * interval '2 s' - interval '1 s');
        UPDATE prices SET n = i WHERE id = 'a';
        PERFORM scd2_set_time(day(0) + i * interval '2 s');
        UPDATE carts SET n = i WHERE id = 1;
    END LOOP;
END $$;
SELECT (left_row).id, count(*), min((right_row).n - (left_row).n), max((right_row).n - (left_row).n),
       sum(valid_to - valid_from)
FROM scd2_join(NULL::carts, NULL::prices, until => day(1)) GROUP BY 1 ORDER BY 1;
RESET work_mem;

-- The foreign key: in another order than the key, between sources, and doubtful.
CREATE TABLE sites (a int, b int, code text UNIQUE, PRIMARY KEY (a, b));
CREATE TABLE trips (id int PRIMARY KEY, y int, x int, code text REFERENCES sites (code), seen int,
                    FOREIGN KEY (y, x) REFERENCES sites (b, a));
SELECT scd2_enable('sites', destination => 'read_questions_history'),
       scd2_enable('trips', ignore => 'seen', destination => 'read_questions_history');
INSERT INTO sites VALUES (1, 2, 'right'), (2, 1, 'wrong');
INSERT INTO trips VALUES (1, 2, 1, 'wrong');
SELECT left_row, right_row, pg_typeof(right_row) FROM scd2_join(NULL::trips, NULL::sites);
SELECT (right_row).code FROM scd2_join(NULL::read_questions_history.trips, NULL::read_questions_history.sites);
ALTER TABLE trips ADD FOREIGN KEY (y, x) REFERENCES sites (a, b);
SELECT * FROM scd2_join(NULL::trips, NULL::sites);
SELECT * FROM scd2_join(NULL::prices, NULL::carts);

SELECT * FROM scd2_join(NULL::trips, NULL::sites, 'x');
SELECT * FROM scd2_join(NULL::trips, NULL::sites, 'x, code');
\set VERBOSITY terse
SELECT * FROM scd2_join(NULL::trips, NULL::sites, 'x, seen');
SELECT * FROM scd2_join(NULL::trips, NULL::kinds);
SELECT * FROM scd2_join(NULL::trips, 'sites');
SELECT * FROM scd2_join(NULL::carts, NULL::prices, keep_unmatched => NULL);
SELECT * FROM scd2_collapse(NULL::trips, 'seen');
SELECT * FROM scd2_collapse(NULL::trips, 'nope');
SELECT * FROM scd2_collapse(NULL::carts, '_scd2_start');
SELECT * FROM scd2_changes(tables => '{carts,NULL}');
SELECT * FROM scd2_changes(tables => '{kinds}');
SELECT count(*) FROM scd2_changes(tables => '{}');

-- Beginnings and pruning.
CREATE TABLE late (id int PRIMARY KEY);
INSERT INTO late VALUES (0);
SELECT scd2_enable('late', start => day(10));
SELECT count(*) FROM scd2_collapse(NULL::late);
SELECT count(*) FROM scd2_collapse(NULL::late, since => day(9));
SELECT count(*) FROM scd2_changes(day(9), NULL, '{late}');
SELECT count(*) FROM scd2_join(NULL::carts, NULL::late, 'n');
SELECT count(*) FROM scd2_join(NULL::carts, NULL::late, 'n', keep_unmatched => true);
SELECT count(*) FROM scd2_join(NULL::carts, NULL::late, 'n', day(10), keep_unmatched => true);
CREATE TABLE soft (id int PRIMARY KEY, price text);
SELECT scd2_enable('soft', mode => 'soft_delete');
INSERT INTO soft VALUES (1, 'b');
SELECT (right_row).id FROM scd2_join(NULL::soft, NULL::prices, 'price');
SELECT scd2_prune('inline_users', day(20)) > 0;
SELECT min(changed_at)::text FROM scd2_changes(tables => '{inline_users}');

-- Rights and row security.
CREATE ROLE regress_questions;
GRANT USAGE ON SCHEMA read_questions, read_questions_history TO regress_questions;
GRANT SELECT ON carts, read_questions_history.sites, trips TO regress_questions;
GRANT SELECT (id, n, _scd2_start, _scd2_end) ON prices TO regress_questions;
ALTER TABLE carts ENABLE ROW LEVEL SECURITY;
CREATE POLICY third ON carts USING (id = 3);
SET ROLE regress_questions;
SELECT tbl, count(*), count(actor) AS actors FROM scd2_changes() GROUP BY 1 ORDER BY 2;
SELECT (version).id FROM scd2_collapse(NULL::carts);
SELECT count(*) FROM scd2_changes(tables => '{sites}');
SELECT count(*) FROM scd2_changes(tables => '{trips}');
SELECT count(*) FROM scd2_changes(tables => '{prices}');
SELECT count(*) FROM scd2_collapse(NULL::prices, 'n');
SELECT count(*) FROM scd2_join(NULL::carts, NULL::prices);
RESET ROLE;

SET client_min_messages = error;
DROP SCHEMA read_questions, read_questions_history CASCADE;
DROP ROLE regress_questions;
