-- Corrections agree with a model that has a row for each key and day, and undoing
-- the last transaction gives back the state before it.
SET client_min_messages = error;
SET TimeZone = 'UTC';
CREATE SCHEMA correct_property;
CREATE SCHEMA correct_property_history;
SET search_path = correct_property, correct_property_history, public;

-- Not random(), whose sequence is the server's business.
CREATE FUNCTION pick(choices int, VARIADIC seed int[]) RETURNS int
RETURN ('x' || left(md5(seed::text), 7))::bit(28)::int % choices;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + n * interval '1 day';

CREATE PROCEDURE enable(tbl regclass, seed int) LANGUAGE sql AS $$
    SELECT CASE seed % 3
        WHEN 0 THEN scd2_enable(tbl, deleted_column => true)
        WHEN 1 THEN scd2_enable(tbl, deleted_column => true, layout => 'split')
        ELSE scd2_enable(tbl, deleted_column => true, destination => 'correct_property_history') END;
$$;

-- Day 20 stands for all that follow.
CREATE TABLE model (id int, d int, a int, b int);
CREATE TABLE feed (id int, a int, b int, gone bool, at timestamptz);

-- The model's versions: its unbroken runs of equal days.
CREATE VIEW model_versions AS
SELECT id, a, b, day(min(d)) AS since, CASE WHEN max(d) < 20 THEN day(max(d) + 1) END AS until,
       max(d) < 20 AND NOT (id, max(d) + 1) IN (SELECT id, d FROM model) AS deleted
FROM (SELECT *, d - row_number() OVER (PARTITION BY id, a, b ORDER BY d) AS run FROM model) m
GROUP BY id, a, b, run;

CREATE FUNCTION corrections(seed int, OUT corrected bigint, OUT faults bigint)
LANGUAGE plpgsql AS $$
DECLARE
    match jsonb;
    replace jsonb;
    first int;
    last int;
    counts bigint[];
BEGIN
    CREATE TABLE t (id int PRIMARY KEY, a int, b int);
    CALL enable('t', seed);
    DELETE FROM feed;
    INSERT INTO feed
    SELECT id, pick(2, seed, id, d, 1), nullif(pick(2, seed, id, d, 2), 0),
           pick(6, seed, id, d, 3) = 0, day(d)
    FROM generate_series(1, 4) id, generate_series(0, 19) d WHERE pick(3, seed, id, d, 4) = 0;
    PERFORM scd2_apply('t', 'feed', 'at', 'gone');
    DELETE FROM model;
    INSERT INTO model
    SELECT id, d, a, b FROM (SELECT DISTINCT ON (id, d) * FROM feed, generate_series(0, 20) d
                             WHERE at <= day(d) ORDER BY id, d, at DESC) f
    WHERE NOT gone;

    corrected := 0;
    faults := 0;
    FOR n IN 1 .. 12 LOOP
        match := (ARRAY[jsonb_build_object('id', 1 + pick(4, seed, n, 5)), '{"a": 0}', '{"b": null}',
                        jsonb_build_object('id', 1 + pick(4, seed, n, 5), 'a', 1), '{}'])
                 [1 + pick(5, seed, n, 6)];
        replace := (ARRAY['{"a": 0}', '{"a": 1}', '{"b": null}', '{"a": 2, "b": 1}', NULL]::jsonb[])
                   [1 + pick(5, seed, n, 7)];
        first := pick(21, seed, n, 8) - 1;
        last := first + 1 + pick(8, seed, n, 9);

        SELECT array_agg(scd2_correct('t', match, replace, CASE WHEN first >= 0 THEN day(first) END,
                                      CASE WHEN last <= 20 THEN day(last) END,
                                      absent => replace IS NULL, dry_run => dry_run))
        INTO counts FROM unnest('{t, f}'::bool[]) AS dry_run;
        ASSERT counts[1] = counts[2], 'the dry run counted otherwise';
        corrected := corrected + counts[2];

        DELETE FROM model m WHERE replace IS NULL AND to_jsonb(m) @> match AND d >= first AND d < last;
        UPDATE model m SET (a, b) = (SELECT a, b FROM jsonb_populate_record(m, replace))
        WHERE to_jsonb(m) @> match AND d >= first AND d < last;

        WITH actual AS (
            SELECT id, a, b, _scd2_start, CASE WHEN NOT _scd2_active THEN _scd2_end END, _scd2_deleted
            FROM t_history
        )
        SELECT faults + count(*) INTO faults
        FROM ((TABLE actual EXCEPT ALL TABLE model_versions) UNION ALL
              (TABLE model_versions EXCEPT ALL TABLE actual)) AS differences;
    END LOOP;
    faults := faults + (SELECT count(*) FROM scd2_check('t'));
    DROP TABLE t CASCADE;
    DROP TABLE IF EXISTS t CASCADE;
END
$$;

SELECT sum(corrected) AS corrected, sum(faults) AS faults
FROM generate_series(1, 12) AS seed, corrections(seed);

CREATE FUNCTION state() RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN jsonb_build_array(
        (SELECT jsonb_agg(jsonb_build_array(id, name) ORDER BY id) FROM ONLY parent),
        (SELECT jsonb_agg(jsonb_build_array(id, parent, n) ORDER BY id) FROM ONLY child));
END
$$;

-- One statement of a transaction.  A key can change, and both kinds cascade.
CREATE PROCEDURE write(seed int, turn int, i int) LANGUAGE plpgsql AS $$
DECLARE
    x int := pick(5, seed, turn, i, 1);
    y int := pick(8, seed, turn, i, 2);
BEGIN
    CASE pick(10, seed, turn, i, 3)
        WHEN 0, 1 THEN INSERT INTO parent (id, name) VALUES (x, y);
        WHEN 2, 3, 4 THEN INSERT INTO child (id, parent, n) VALUES (y, x, i);
        WHEN 5 THEN UPDATE parent SET name = nullif(y, 0) WHERE id >= x;
        WHEN 6 THEN UPDATE parent SET id = y % 5 WHERE id = x;
        WHEN 7 THEN UPDATE child SET parent = x, n = child.n + 1 WHERE id >= y;
        WHEN 8 THEN DELETE FROM child WHERE id = y;
        ELSE DELETE FROM parent WHERE id = x;
    END CASE;
EXCEPTION WHEN integrity_constraint_violation THEN
END
$$;

CREATE TABLE undos (reverted bigint, fault bool);
CREATE PROCEDURE undo_trial(seed int) LANGUAGE plpgsql AS $$
DECLARE
    before jsonb;
    instant timestamptz;
    reverted bigint;
BEGIN
    CREATE TABLE parent (id int PRIMARY KEY, name text);
    CREATE TABLE child (id int PRIMARY KEY, n int,
                        parent int REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE);
    CALL enable('parent', seed);
    CALL enable('child', seed + seed / 3);
    COMMIT;
    FOR n IN 1 .. 16 LOOP
        before := state();
        instant := now();
        FOR i IN 1 .. 8 LOOP
            CALL write(seed, n, i);
        END LOOP;
        COMMIT;
        CONTINUE WHEN n % 2 = 1 OR state() = before;
        SELECT sum(inserted + updated + deleted) INTO reverted FROM scd2_undo(instant, ARRAY['parent'::regclass, 'child']);
        COMMIT;
        INSERT INTO undos VALUES (reverted, state() <> before);
        COMMIT;
    END LOOP;
    INSERT INTO undos SELECT 0, true FROM scd2_check('parent') UNION ALL SELECT 0, true FROM scd2_check('child');
    DROP TABLE child, parent CASCADE;
    DROP TABLE IF EXISTS child, parent CASCADE;
END
$$;

SELECT format('CALL undo_trial(%s)', seed) FROM generate_series(1, 6) AS seed \gexec
SELECT count(*) AS undos, sum(reverted) AS reverted, count(*) FILTER (WHERE fault) AS faults FROM undos;

DROP SCHEMA correct_property, correct_property_history CASCADE;
