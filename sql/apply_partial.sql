-- A feed with placeholders, partial rows or truncates gives the same history as
-- the full feed, in any order and batching.
SET client_min_messages = error;
CREATE SCHEMA apply_partial;
SET search_path = apply_partial, public;

-- Not random(), whose sequence is the server's business.
CREATE FUNCTION pick(choices int, VARIADIC seed int[]) RETURNS int
RETURN ('x' || left(md5(seed::text), 7))::bit(28)::int % choices;

-- "sent" has a bit for each of a, b and seen that the thin feed has a value for.
CREATE TABLE feed (n int, id int, a text, b text, seen text, op text, at timestamptz, sent int);
CREATE TABLE batch (LIKE feed);

-- Play changes on a plain table, and log the whole row after each.  There are
-- few values and few times, so that repeats and ties abound.
CREATE PROCEDURE make_feed(seed int, ties bool) LANGUAGE plpgsql AS $$
DECLARE
    key int;
    sent int;
    at timestamptz := '2024-01-01 00:00+00';
BEGIN
    DELETE FROM feed;
    CREATE TEMP TABLE state (id int PRIMARY KEY, a text, b text DEFAULT 'none', seen text);
    FOR n IN 1 .. 60 LOOP
        key := pick(4, seed, n, 1);
        sent := pick(8, seed, n, 2);
        at := at + interval '1 us' * CASE WHEN ties THEN pick(3, seed, n, 3) / 2 ELSE 1 END;
        IF pick(30, seed, n, 4) = 0 THEN
            INSERT INTO feed (n, op, at, sent) VALUES (n, 'truncate', at, 7);
            DELETE FROM state;
        ELSIF pick(6, seed, n, 5) = 0 THEN
            INSERT INTO feed (n, id, op, at, sent) VALUES (n, key, 'delete', at, sent);
            DELETE FROM state WHERE id = key;
        ELSE
            INSERT INTO state (id) VALUES (key) ON CONFLICT DO NOTHING;
            UPDATE state
            SET a = CASE WHEN sent & 1 > 0 THEN nullif(pick(3, seed, n, 6), 0)::text ELSE a END,
                b = CASE WHEN sent & 2 > 0 THEN pick(2, seed, n, 7)::text ELSE b END,
                seen = CASE WHEN sent & 4 > 0 THEN n::text ELSE seen END
            WHERE id = key;
            INSERT INTO feed SELECT n, s.*, 'update', at, sent FROM state s WHERE id = key;
        END IF;
    END LOOP;
    DROP TABLE state;
END
$$;

-- The full feed has no truncates, but a delete for every key in their place.
CREATE VIEW full_feed AS
SELECT n, k.id, a, b, seen, CASE op WHEN 'truncate' THEN 'delete' ELSE op END AS op, at
FROM feed f JOIN generate_series(0, 3) AS k (id) ON k.id = f.id OR op = 'truncate';

CREATE VIEW with_placeholders AS
SELECT n, id, op, at, CASE WHEN sent & 1 > 0 THEN a ELSE '?' END AS a,
       CASE WHEN sent & 2 > 0 THEN b ELSE '?' END AS b,
       CASE WHEN sent & 4 > 0 THEN seen ELSE '?' END AS seen
FROM batch;

-- partial_0 to partial_7 each have the rows that send one set of columns.
SELECT format('CREATE VIEW partial_%s AS SELECT %s FROM batch WHERE sent = %1$s', sent,
              concat_ws(', ', 'n, id, op, at', CASE WHEN sent & 1 > 0 THEN 'a' END,
                        CASE WHEN sent & 2 > 0 THEN 'b' END, CASE WHEN sent & 4 > 0 THEN 'seen' END))
FROM generate_series(0, 7) AS sent \gexec

CREATE FUNCTION trial(seed int, partial bool, mode text, ordered bool,
                      OUT versions bigint, OUT faults bigint)
LANGUAGE plpgsql AS $$
DECLARE
    batches int := (ARRAY[1, 2, 4, 12])[1 + seed % CASE WHEN partial THEN 2 ELSE 4 END];
    order_column text := CASE WHEN ordered THEN 'n' END;
    whole regclass;
    thin regclass;
BEGIN
    CREATE TABLE whole (id int PRIMARY KEY, a text, b text DEFAULT 'none', seen text,
                        ab text GENERATED ALWAYS AS (a || b) STORED);
    CREATE TABLE thin (LIKE whole INCLUDING ALL);
    SELECT to_regclass('whole'), to_regclass('thin') INTO whole, thin;
    PERFORM scd2_enable(t, layout => 'split', mode => mode, ignore => 'seen', deleted_column => true)
    FROM unnest(ARRAY[whole, thin]) AS t;

    -- Soft-delete mode has no earlier values with which to undo a tie.
    CALL make_feed(seed, ties => ordered AND mode = 'history');
    PERFORM scd2_apply(whole, 'full_feed', 'at', 'op', order_column);

    -- A fifth of the changes come twice, and at the end all come again.
    faults := 0;
    FOR i IN 0 .. batches LOOP
        DELETE FROM batch;
        INSERT INTO batch SELECT * FROM feed
        WHERE i = batches OR pick(batches, seed, n, 8) = i OR pick(5 * batches, seed, n, 9) = i
        ORDER BY pick(1000, seed, n, 10);
        IF partial THEN
            PERFORM scd2_apply(thin, ('partial_' || sent)::regclass, 'at', 'op', order_column,
                               partial => true)
            FROM (SELECT generate_series(0, 7) AS sent ORDER BY 1) s
            ORDER BY pick(1000, seed, i, sent);
        ELSE
            PERFORM scd2_apply(thin, 'with_placeholders', 'at', 'op', order_column, unchanged => '?');
        END IF;
        CONTINUE WHEN i < batches - 1;

        SELECT faults + count(*) FILTER (WHERE w IS NULL OR t IS NULL), count(w)
        INTO faults, versions
        FROM (SELECT to_jsonb(h) - '_scd2_synced' FROM whole_history h) x (w)
        FULL JOIN (SELECT to_jsonb(h) - '_scd2_synced' FROM thin_history h) y (t) ON w = t;
    END LOOP;
    faults := faults + (SELECT count(*) FROM scd2_check(thin));
    DROP TABLE whole, thin CASCADE;
END
$$;

SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(1, 8) AS seed, trial(seed, false, 'history', false);
SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(9, 20) AS seed, trial(seed, false, 'history', true);
SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(21, 26) AS seed, trial(seed, true, 'history', seed > 22);
SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(27, 34) AS seed, trial(seed, false, 'soft_delete', seed > 30);

-- With a clock that jumps about and a trusted order, batches in the log's order
-- give one history, and batches in any order the same active rows.
CREATE FUNCTION trust_trial(seed int, OUT versions bigint, OUT faults bigint)
LANGUAGE plpgsql AS $$
DECLARE
    tbl text;
BEGIN
    CALL make_feed(seed, ties => false);
    DELETE FROM feed WHERE op = 'truncate';
    UPDATE feed SET at = at + pick(25, seed, n, 11) * interval '1 ms';
    FOREACH tbl IN ARRAY '{at_once, in_order, shuffled}'::text[] LOOP
        EXECUTE format('CREATE TABLE %I (id int PRIMARY KEY, a text, b text, seen text)', tbl);
        PERFORM scd2_enable(tbl::regclass, layout => 'split');
        FOR i IN 0 .. 4 LOOP
            DELETE FROM batch;
            INSERT INTO batch SELECT * FROM feed
            WHERE i = 4 OR CASE tbl WHEN 'in_order' THEN n / 16 WHEN 'shuffled' THEN pick(4, seed, n, 12) END = i;
            PERFORM scd2_apply(tbl::regclass, 'with_placeholders', 'at', 'op', 'n',
                               unchanged => '?', trust => 'order');
        END LOOP;
    END LOOP;

    SELECT count(x), count(*) FILTER (WHERE x IS NULL OR y IS NULL) INTO versions, faults
    FROM (SELECT to_jsonb(h) - '_scd2_synced' FROM at_once_history h) a (x)
    FULL JOIN (SELECT to_jsonb(h) - '_scd2_synced' FROM in_order_history h) b (y) ON x = y;
    SELECT faults + count(*) INTO faults
    FROM at_once_current x FULL JOIN shuffled_current y USING (id) WHERE x::text IS DISTINCT FROM y::text;
    DROP TABLE at_once, in_order, shuffled CASCADE;
END
$$;

SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(35, 40) AS seed, trust_trial(seed);

DROP SCHEMA apply_partial CASCADE;
