-- The readers against a model.  A plain table is copied after each day's random
-- changes, and every expected answer is worked out from those copies alone.
SET TimeZone = 'UTC';
SET client_min_messages = warning;
CREATE SCHEMA read_model;
SET search_path = read_model, public;

CREATE FUNCTION day(n numeric) RETURNS timestamptz
RETURN timestamptz '2025-01-01' + n * interval '24 hours';

CREATE FUNCTION roll(sides int, VARIADIC seed int[]) RETURNS int
RETURN ('x' || left(md5(seed::text), 7))::bit(28)::int % sides;

CREATE TABLE plain (id int PRIMARY KEY, region text NOT NULL, plan text, mrr int);
CREATE TABLE copies (n int, id int, data jsonb);

CREATE TABLE inline (LIKE plain INCLUDING ALL);
CREATE TABLE split (LIKE plain INCLUDING ALL);
CREATE TABLE keyless (LIKE plain);
CREATE TABLE composite (gone text, id int, region text, plan text, too int, mrr int,
                        PRIMARY KEY (region, id));
ALTER TABLE composite DROP gone;
CREATE TABLE parted (LIKE plain INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE parted_high (mrr int, plan text, region text NOT NULL, id int NOT NULL);
ALTER TABLE parted ATTACH PARTITION parted_high DEFAULT;

CREATE TABLE subjects AS
SELECT unnest('{inline,split,keyless,composite,parted}'::text[]) AS t;
SELECT count(scd2_enable(t::regclass, layout => CASE t WHEN 'split' THEN t END)) FROM subjects;
ALTER TABLE composite DROP too;

CREATE DOMAIN amount AS int;
CREATE TABLE source (gone int, id int PRIMARY KEY, region text, plan text, mrr amount);
ALTER TABLE source DROP gone;
SELECT scd2_enable('source', destination => 'read_model_history');
INSERT INTO subjects VALUES ('source');

DO $$
DECLARE
    target text;
BEGIN
    FOR n IN 1..40 LOOP
        PERFORM scd2_set_time(day(n));
        FOR target IN SELECT t FROM subjects UNION ALL SELECT 'plain' LOOP
            EXECUTE format($q$
                INSERT INTO %1$I (id, region, plan, mrr)
                SELECT i, 'r' || i %% 3, nullif('p' || roll(3, $1, i, 1), 'p0'), 10
                FROM generate_series(1, 20) i
                WHERE roll(10, $1, i) < 3 AND i NOT IN (SELECT id FROM %1$I);
                UPDATE %1$I SET plan = nullif('p' || roll(3, $1, id, 2), 'p0')
                WHERE roll(10, $1, id) IN (3, 4);
                UPDATE %1$I SET mrr = nullif(roll(4, $1, id, 3), 0)
                WHERE roll(10, $1, id) IN (4, 5, 6);
                DELETE FROM %1$I WHERE roll(10, $1, id) = 9$q$, target) USING n;
        END LOOP;
        INSERT INTO copies SELECT n, id, to_jsonb(p) FROM plain p;
        COMMIT;
    END LOOP;
END $$;

-- The user's columns of a row.
CREATE FUNCTION data(r anyelement) RETURNS jsonb LANGUAGE sql STRICT AS $$
    SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(r)) WHERE key !~ '^_scd2'
$$;

CREATE FUNCTION difference(a int, b int)
RETURNS TABLE (id int, operation text, changed text[], old jsonb, new jsonb)
LANGUAGE sql AS $$
    SELECT id, CASE WHEN o.data IS NULL THEN 'insert'
                    WHEN n.data IS NULL THEN 'delete' ELSE 'update' END,
           ARRAY(SELECT c FROM unnest('{id,region,plan,mrr}'::text[]) c
                 WHERE o.data ->> c IS DISTINCT FROM n.data ->> c),
           o.data, n.data
    FROM (SELECT * FROM copies WHERE n = a) o
    FULL JOIN (SELECT * FROM copies WHERE n = b) n USING (id)
    WHERE o.data IS DISTINCT FROM n.data
$$;

CREATE TABLE changes AS
SELECT day(n) AS at, d.*,
       CASE WHEN old IS NOT NULL THEN day(n) - lag(day(n)) OVER w END AS held,
       lead(day(n), 1, '9999-12-31') OVER w AS next
FROM generate_series(1, 40) n, difference(n - 1, n) d
WINDOW w AS (PARTITION BY id ORDER BY n);
SELECT operation, count(*) FROM changes GROUP BY 1 ORDER BY 1;

CREATE TABLE column_changes AS
SELECT at, operation, c, old ->> c AS old, new ->> c AS new,
       CASE WHEN old IS NOT NULL THEN
           at - (SELECT max(at) FROM changes e WHERE e.id = x.id AND e.at < x.at
                 AND (c = ANY (e.changed) OR e.operation = 'insert')) END AS held
FROM changes x, unnest(changed) c;

-- Instants on boundaries and between them, and periods made of them.
CREATE TABLE instants AS SELECT unnest('{0,1,7,7.5,8,23,39.5,40,41}'::numeric[]) AS i;
CREATE TABLE periods AS
SELECT day(a) AS since, day(b) AS until
FROM (VALUES (NULL, NULL), (7, NULL), (NULL, 7), (7, 8), (7.5, 23), (23, 23),
             (23, 7), (40, 41), (0, 1)) p (a, b);

-- How many rows the model expects, and for which tables a reader disagrees.
CREATE FUNCTION compare(actual text, expected text, OUT rows bigint, OUT wrong text[])
LANGUAGE plpgsql AS $$
DECLARE
    subject text;
    differs bool;
BEGIN
    EXECUTE 'CREATE TEMP TABLE e AS SELECT ROW(x.*)::text FROM (' || expected || ') x';
    SELECT count(*), '{}' INTO rows, wrong FROM e;
    FOR subject IN SELECT t FROM subjects LOOP
        EXECUTE format('WITH a AS (SELECT ROW(x.*)::text FROM (%s) x)
                        SELECT EXISTS (TABLE a EXCEPT ALL TABLE e)
                            OR EXISTS (TABLE e EXCEPT ALL TABLE a)',
                       format(actual, subject)) INTO differs;
        IF differs THEN
            wrong := wrong || subject;
        END IF;
    END LOOP;
    DROP TABLE e;
END $$;

-- as_of: inlined, called, and by name.
\set model 'SELECT i, data FROM instants JOIN copies ON n = least(floor(i), 40)'
SELECT * FROM compare('SELECT i, data(r) FROM instants, as_of(NULL::%s, day(i)) r', :'model');
SELECT * FROM compare('SELECT i, data(as_of(NULL::%s, day(i))) FROM instants', :'model');
SELECT * FROM compare('SELECT i, data FROM instants, as_of(%L, day(i))', :'model');
SELECT * FROM compare('SELECT i, data(r) FROM instants, as_of(NULL::%s, (SELECT day(i))) r', :'model');

\set model 'SELECT data FROM copies WHERE n = 40'
SELECT * FROM compare('SELECT data(r) FROM current_view(NULL::%s) r', :'model');
SELECT * FROM compare('SELECT data(current_view(NULL::%s))', :'model');
SELECT * FROM compare('SELECT data FROM current_view(%L::regclass)', :'model');

-- Each kind of key, as jsonb.
SELECT t, (SELECT string_agg(DISTINCT k, ',' ORDER BY k)
           FROM current_view(t), jsonb_object_keys(key) k) AS current_view,
       (SELECT string_agg(DISTINCT k, ',' ORDER BY k)
        FROM transitions(t), jsonb_object_keys(key) k) AS transitions
FROM subjects;

SELECT * FROM compare($$
    SELECT p, changed_at, operation, changed_columns, data(old_row), data(new_row), held_for
    FROM periods p, transitions(NULL::%s, since, until)$$, $$
    SELECT p, at, operation, changed, old, new, held FROM periods p, changes
    WHERE (at >= since AND at < until) IS NOT FALSE$$);

SELECT * FROM compare($$
    SELECT p, changed_at, operation, column_name, old_value, new_value, held_for
    FROM periods p, transitions(%L, NULL, since, until)$$, $$
    SELECT p, c.* FROM periods p, column_changes c
    WHERE (at >= since AND at < until) IS NOT FALSE$$);

SELECT * FROM compare($$
    SELECT p, changed_at, operation, column_name, old_value, new_value, held_for
    FROM periods p, transitions(%L, 'plan', since, until)$$, $$
    SELECT p, c.* FROM periods p, column_changes c
    WHERE (at >= since AND at < until) IS NOT FALSE AND c.c = 'plan'$$);

-- A source's row type has no window, so take its destination's.
UPDATE subjects SET t = 'read_model_history.source' WHERE t = 'source';
\set model 'SELECT p, at, next, new FROM periods p, changes WHERE new IS NOT NULL AND CASE WHEN since > until THEN false ELSE tstzrange(at, next) && tstzrange(since, until) END'
SELECT * FROM compare($$
    SELECT p, _scd2_start, _scd2_end, data(r)
    FROM periods p, scd2_between(NULL::%s, since, until) r$$, :'model');
SELECT * FROM compare($$
    SELECT p, (r)._scd2_start, (r)._scd2_end, data(r)
    FROM (SELECT p, scd2_between(NULL::%s, since, until) r FROM periods p) s$$, :'model');
UPDATE subjects SET t = 'source' WHERE t = 'read_model_history.source';

-- A change at the end of a period belongs to the next.
SELECT * FROM compare($$
    SELECT step, period_start, data(version)
    FROM unnest('{1,7}'::int[]) step,
         scd2_series(NULL::%s, day(-2), day(45), step * interval '1 day')$$, $$
    SELECT step, day(d), data
    FROM unnest('{1,7}'::int[]) step, generate_series(-2, 44, step) d, copies
    WHERE n = least(d + step - 1, 40)$$);

-- scd2_diff, forward and backward.  Without a key, a row that comes back is
-- another row, so there only the sum of the changes is the model's.
SELECT * FROM compare($$
    SELECT a.i, b.i, r, sum(sign)
    FROM instants a, instants b, scd2_diff(NULL::%s, day(a.i), day(b.i)),
         LATERAL (VALUES (data(old_row), -1), (data(new_row), 1)) v (r, sign)
    WHERE r IS NOT NULL GROUP BY 1, 2, 3 HAVING sum(sign) <> 0$$, $$
    SELECT a.i, b.i, r, sign
    FROM instants a, instants b,
         difference(least(floor(a.i), 40)::int, least(floor(b.i), 40)::int),
         LATERAL (VALUES (old, -1), (new, 1)) v (r, sign)
    WHERE r IS NOT NULL$$);
DELETE FROM subjects WHERE t = 'keyless';
SELECT * FROM compare($$
    SELECT a.i, b.i, operation, changed_columns, data(old_row), data(new_row)
    FROM instants a, instants b, scd2_diff(NULL::%s, day(a.i), day(b.i))$$, $$
    SELECT a.i, b.i, operation, changed, old, new
    FROM instants a, instants b,
         difference(least(floor(a.i), 40)::int, least(floor(b.i), 40)::int)$$);

SET client_min_messages = error;
DROP SCHEMA read_model, read_model_history CASCADE;
