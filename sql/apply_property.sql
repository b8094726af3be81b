-- Any order, batching and replay of a feed gives one history: the one that a
-- query computes from the whole feed.
SET client_min_messages = warning;
CREATE SCHEMA apply_property;
SET search_path = apply_property, public;

CREATE TABLE feed (n int, id int, city text, seen int, secret text,
                   _scd2_opened_by text, op text, at timestamptz);
CREATE TABLE batch (LIKE feed);

-- Not random(), whose sequence is the server's business.
CREATE FUNCTION pick(choices int, VARIADIC seed int[]) RETURNS int
RETURN ('x' || left(md5(seed::text), 7))::bit(28)::int % choices;

-- Few values and few times, so that repeats, double deletes and ties abound.
CREATE PROCEDURE make_feed(seed int, ties bool) LANGUAGE sql AS $$
    TRUNCATE feed;
    INSERT INTO feed
    SELECT n, pick(12, seed, n, 1),
           (ARRAY['Lyon', 'Graz', NULL])[1 + pick(3, seed, n, 2)],
           pick(3, seed, n, 3), 'secret ' || n, 'author ' || n,
           CASE pick(4, seed, n, 4) WHEN 0 THEN 'delete' ELSE 'update' END,
           timestamptz '2024-01-01 00:00+00' + pick(12, seed, n, 5) * interval '1 us'
    FROM generate_series(1, 120) AS n;
    DELETE FROM feed a USING feed b
    WHERE NOT ties AND a.id = b.id AND a.at = b.at AND a.n < b.n;
$$;

-- The model.  A version is a run of equal events; "seen" is ignored, so it is
-- that of the run's last event, and "secret" is kept in active rows only.
CREATE FUNCTION model(by_city bool)
RETURNS TABLE (id int, city text, seen int, secret text, since timestamptz,
               until timestamptz, deleted bool, opened_by text, closed_by text)
LANGUAGE sql AS $$
    WITH events AS (
        SELECT DISTINCT ON (id, at) *,
               CASE WHEN op = 'delete' THEN 'gone'
                    WHEN by_city THEN coalesce(city, 'nowhere') ELSE 'here' END AS state
        FROM feed ORDER BY id, at, n DESC
    ), changes AS (
        SELECT *, state IS DISTINCT FROM lag(state) OVER (PARTITION BY id ORDER BY at) AS new
        FROM events
    ), numbered AS (
        SELECT *, count(*) FILTER (WHERE new) OVER (PARTITION BY id ORDER BY at) AS run
        FROM changes
    ), runs AS (
        SELECT id, state, min(at) AS since,
               (array_agg(city ORDER BY at DESC))[1] AS city,
               (array_agg(seen ORDER BY at DESC))[1] AS seen,
               (array_agg(secret ORDER BY at DESC))[1] AS secret,
               (array_agg(_scd2_opened_by ORDER BY at))[1] AS author
        FROM numbered GROUP BY id, run, state
    ), versions AS (
        SELECT *, lead(since) OVER w AS until, lead(state) OVER w AS next_state,
               lead(author) OVER w AS next_author
        FROM runs WINDOW w AS (PARTITION BY id ORDER BY since)
    )
    SELECT id, city, seen, CASE WHEN until IS NULL THEN secret END, since, until,
           coalesce(next_state = 'gone', false), author, next_author
    FROM versions WHERE state <> 'gone'
$$;

CREATE FUNCTION trial(seed int, layout text, mode text, ordered bool,
                      OUT versions bigint, OUT faults bigint)
LANGUAGE plpgsql AS $$
DECLARE
    batches int := (ARRAY[1, 2, 5, 20])[1 + seed % 4];
    sent bigint;
    counts record;
BEGIN
    CREATE TABLE t (id int PRIMARY KEY, city text, seen int, secret text);
    PERFORM scd2_enable('t', layout => layout, mode => mode, ignore => 'seen',
                        omit => 'secret', deleted_column => true, actor => true);

    -- Soft-delete mode has no earlier values with which to undo a tie.
    CALL make_feed(seed, ties => ordered AND mode = 'history');

    -- A fifth of the events come twice, and at the end all come again.
    FOR b IN 0 .. batches LOOP
        DELETE FROM batch;
        INSERT INTO batch SELECT * FROM feed
        WHERE b = batches OR pick(batches, seed, n, 6) = b
           OR pick(5 * batches, seed, n, 7) = b
        ORDER BY pick(1000, seed, n, 8);
        GET DIAGNOSTICS sent = ROW_COUNT;

        counts := scd2_apply('t', 'batch', 'at', 'op', CASE WHEN ordered THEN 'n' END);
        ASSERT counts.inserted + counts.updated + counts.deleted + counts.unchanged = sent;
        CONTINUE WHEN b < batches - 1;
        ASSERT b < batches OR counts.unchanged = sent, 'a replay changed something';

        WITH actual AS (
            SELECT id, city, seen, secret, _scd2_start,
                   CASE WHEN NOT _scd2_active THEN _scd2_end END, _scd2_deleted,
                   _scd2_opened_by, _scd2_closed_by
            FROM t_history
        ), expected AS (
            SELECT * FROM model(mode = 'history') m
            WHERE mode = 'history' OR since = (SELECT max(since) FROM model(false) l
                                               WHERE l.id = m.id)
        )
        SELECT (SELECT count(*) FROM actual),
               coalesce(faults, 0) + (SELECT count(*) FROM scd2_check('t')) + count(*)
        INTO versions, faults
        FROM ((TABLE actual EXCEPT ALL TABLE expected) UNION ALL
              (TABLE expected EXCEPT ALL TABLE actual)) AS differences;
    END LOOP;
    DROP TABLE t CASCADE;
END
$$;

SET client_min_messages = error;
SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(1, 12) AS seed, trial(seed, 'inline', 'history', false);
SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(13, 24) AS seed, trial(seed, 'split', 'history', true);
SELECT sum(versions) AS versions, sum(faults) AS faults
FROM generate_series(25, 36) AS seed, trial(seed, 'inline', 'soft_delete', seed > 28);

DROP SCHEMA apply_property CASCADE;
