-- Extracts that come late: the refusal, and scd2_sync(restate => true).
CREATE SCHEMA late;
SET search_path = late, public;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\set SHOW_CONTEXT never

CREATE TABLE src (id int, plan varchar(5));

-- Load an extract such as '1a 2b' at a day of January.
CREATE FUNCTION load(day numeric, rows text, more text DEFAULT '') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    DELETE FROM src;
    INSERT INTO src SELECT left(s, 1)::int, substr(s, 2) FROM string_to_table(rows, ' ') s;
    EXECUTE format('SELECT * FROM scd2_sync(''t'', ''src'', key => ''id'', at => %L %s)',
                   timestamptz '2023-12-31' + day * interval '1 day', more) INTO r;
    RETURN concat_ws(' ', r.status, '+' || r.inserted, '~' || r.updated, '-' || r.deleted,
                     '=' || r.unchanged, nullif(r.skipped, 0) || ' skipped', r.message);
END $$;
CREATE FUNCTION restate(day numeric, rows text, more text DEFAULT '') RETURNS text
RETURN load(day, rows, ', restate => true' || more);
CREATE FUNCTION history() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT id || ': ' || string_agg(format('%s [%s,%s)', plan, to_char(_scd2_start, 'FMDD'),
        CASE WHEN NOT _scd2_active THEN to_char(_scd2_end, 'FMDD') END), ' ' ORDER BY _scd2_start)
    FROM t_history GROUP BY id ORDER BY id;
    RETURN QUERY SELECT 'problem: ' || c::text FROM scd2_check('t') c;
END $$;
CREATE PROCEDURE start_again() LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL client_min_messages = error;
    PERFORM scd2_enable('t', protect => false);
    DROP TABLE t CASCADE;
END $$;
-- The error of a statement, without the number of the load that it names.
CREATE FUNCTION refusal(statement text, OUT message text, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS message = MESSAGE_TEXT, detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    detail := regexp_replace(detail, 'Load \d+', 'Load N');
END $$;

-- Wednesday's extract changed nothing, but it saw plan a.
SELECT load(1, '1a 2a 3a'), load(3, '1a 2a 3a');
DELETE FROM src;
INSERT INTO src VALUES (1, 'b'), (2, 'a'), (4, 'b');
SELECT * FROM refusal($$SELECT scd2_sync('t', 'src', at => '2024-01-02', max_delete_ratio => 0.5)$$) \gset
\echo :message
\echo :detail
\echo :hint
SELECT message FROM refusal($$SELECT scd2_set_time('2024-01-02'), scd2_sync('t', 'src')$$);
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-02', restate => true, dry_run => true);
SELECT history();

-- The hint works as it stands.
SELECT split_part(:'hint', 'run: ', 2) \gexec
SELECT history();
SELECT at, rows_updated_or_inserted, message FROM scd2_audit WHERE schema = 'late' ORDER BY id;
SELECT r.key, r.valid_from, r.valid_to, r.version, a.at
FROM t_scd2_replaced r JOIN scd2_audit a ON a.start = r.load_start ORDER BY r.key;

-- A repeat changes nothing.  A corrected extract replaces the one of its time,
-- and what is then equal is joined.
SELECT restate(2, '1b 2a 4b');
SELECT * FROM refusal($$SELECT load(3, '1c 2a 3a')$$);
SELECT restate(2, '1a 2c 3a');
SELECT history();
SELECT restate(3, '1a 2c 5e');
SELECT history();

-- A key's change of another origin ends what is restated, with or without a
-- later extract.  The other keys go on to the present.
BEGIN;
SELECT scd2_set_time('2024-01-10');
UPDATE t SET plan = 'x' WHERE id = 1;
DELETE FROM t WHERE id = 2;
INSERT INTO t VALUES (6, 'x');
COMMIT;
SELECT message, detail FROM refusal($$SELECT load(8, '1d 5d 6x')$$);
SELECT restate(8, '1d 2d 5d 6d 7d');
SELECT history();

-- A value must fit the column in the past too.
CREATE VIEW long AS SELECT 1 AS id, 'too long' AS plan;
SELECT message FROM refusal($$SELECT scd2_sync('t', 'long', at => '2024-01-02', restate => true,
    on_schema_change => 'ignore')$$);
SELECT message FROM refusal($$SELECT restate(2, '1a 1b')$$);
SELECT message FROM refusal($$SELECT restate(2, '')$$);

-- An erased key stays out, and leaves nothing among the replaced versions.  It
-- is found by a value that only they still have.
SELECT count(*) FROM t_history WHERE plan = 'b';
SELECT scd2_erase('t', '{"plan": "b"}') > 0;
SELECT DISTINCT key FROM t_scd2_replaced ORDER BY 1;
SELECT restate(2, '1z 2c 3a 4z');
SELECT history();

-- Pruned history cannot be restated, and takes the replaced versions with it.
SELECT scd2_prune('t', '2024-01-09') > 0;
SELECT count(*) FROM t_scd2_replaced WHERE valid_to <= '2024-01-09';
SELECT * FROM refusal($$SELECT restate(2, '2a')$$);
CALL start_again();
SELECT to_regclass('t_scd2_replaced');

-- The first extract is the table's beginning, until an earlier one comes.
SELECT load(5, '1a 2a');
SELECT scd2_restore('t', '2020-01-01');
SELECT restate(2, '1a 3a');
SELECT history();
SELECT beginning FROM scd2_tables WHERE tbl = 't'::regclass;

-- The extracts of a history that was dropped do not count.
SELECT scd2_enable('t', protect => false), scd2_disable('t', drop_history => true);
DELETE FROM t;
SELECT scd2_enable('t');
SELECT load(3, '1a'), load(4, '1b');
SELECT beginning FROM scd2_tables WHERE tbl = 't'::regclass;
CALL start_again();

-- scd2_enable() saw every row too.
CREATE TABLE t (id int PRIMARY KEY, plan varchar(5));
INSERT INTO t VALUES (1, 'a');
SELECT scd2_enable('t', start => '2024-01-09', layout => 'split');
SELECT restate(2, '1b 2b');
SELECT restate(5, '1a 3c');
SELECT history();
CALL start_again();

-- A later extract that was partial may not have seen the key.
SELECT load(1, '1a 2a'), load(3, '2a', ', hard_deletes => ''ignore''');
\set VERBOSITY terse
SELECT load(2, '1b 2a');
\set VERBOSITY default
SELECT history();

-- Entries of release 1.0.0 say when a load ran, but not of when its extract was.
UPDATE scd2_private.audit_log SET at = NULL, archive = NULL, partial = NULL, update_started = '2024-01-20'
WHERE relid = 't'::regclass;
SELECT restate(1.5, '1a 2c');
SELECT load(10, '1b 2d');
SELECT load(21, '1b 2e');
CALL start_again();

-- A load of the present is never late, not even after one dated in the future.
SELECT load(1, '1a'), load(90000, '1a');
UPDATE src SET plan = 'b';
SELECT status, updated FROM scd2_sync('t', 'src');
SELECT message FROM refusal($$SELECT load(2, '1c')$$);
CALL start_again();

-- A load's time in the log moves with its versions, so nothing falls between.
SET scd2.stamp = 'commit';
BEGIN;
SELECT status FROM scd2_sync('t', 'src', key => 'id');
SAVEPOINT s;
SELECT status FROM scd2_sync('t', 'src');
ROLLBACK TO s;
COMMIT;
RESET scd2.stamp;
SELECT _scd2_start = at, beginning = at
FROM t, scd2_tables, (SELECT at FROM scd2_audit ORDER BY id DESC LIMIT 1) a WHERE tbl = 't'::regclass;
SELECT left(restate(2, '1c'), 14);
SELECT plan, _scd2_end = lead(_scd2_start) OVER (ORDER BY _scd2_start) AS adjoins FROM t ORDER BY _scd2_start;
CALL start_again();

-- With updated_at, a restated version starts when the row changed.
CREATE TABLE dated (id int, plan text, u timestamptz);
INSERT INTO dated VALUES (1, 'a', '2024-01-01'), (2, 'a', '2024-01-01');
SELECT status FROM scd2_sync('t', 'dated', key => 'id', updated_at => 'u', at => '2024-01-02');
UPDATE dated SET plan = 'c', u = '2024-01-07' WHERE id = 1;
SELECT status FROM scd2_sync('t', 'dated', at => '2024-01-09');
UPDATE dated SET plan = 'b', u = '2024-01-04' WHERE id = 1;
INSERT INTO dated VALUES (3, 'b', '2024-01-03');
SELECT status FROM scd2_sync('t', 'dated', at => '2024-01-05', restate => true);
SELECT history();
CALL start_again();

-- What has no past to restate.
SELECT status FROM scd2_sync('t', 'src', at => '2024-01-05');
SELECT * FROM refusal($$SELECT scd2_sync('t', 'src', at => '2024-01-02')$$);
SELECT * FROM refusal($$SELECT scd2_sync('t', 'src', at => '2024-01-02', restate => true)$$);
CALL start_again();
CREATE TABLE t (id int PRIMARY KEY, plan varchar(5));
SELECT scd2_enable('t', mode => 'soft_delete');
SELECT * FROM refusal($$SELECT restate(2, '1a')$$);

SET client_min_messages = error;
DROP SCHEMA late CASCADE;
