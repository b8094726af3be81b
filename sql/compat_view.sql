-- scd2_compat_view, and importing what it shows.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
CREATE SCHEMA compat_view;
SET search_path = compat_view, public;

CREATE FUNCTION columns(regclass) RETURNS text
RETURN (SELECT string_agg(attname, ' ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = $1 AND attnum > 0);

-- dbt's own example: a key that goes missing and returns.
CREATE TABLE orders (id int PRIMARY KEY, status text);
SELECT scd2_enable('orders');
CREATE VIEW order_feed (id, status, op, at) AS VALUES
    (1, 'pending', 'i', timestamptz '2024-01-01 10:47'),
    (1, 'shipped', 'u', '2024-01-01 11:05'),
    (1, NULL,      'd', '2024-01-01 11:20'),
    (1, 'shipped', 'i', '2024-01-01 12:00'),
    (2, 'pending', 'i', '2024-01-01 10:00:00.25'),
    (2, NULL,      'd', '2024-01-01 11:20');
SELECT status FROM scd2_apply('orders', 'order_feed', 'at', 'op');

SELECT scd2_compat_view('orders', 'dbt', 'new_record');
SELECT id, status, dbt_valid_from, dbt_valid_to, dbt_is_deleted, pg_typeof(dbt_is_deleted),
       dbt_updated_at = dbt_valid_from AS updated_then
FROM orders_dbt ORDER BY id, dbt_valid_from;

-- The ids, whatever the session's settings.
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'German';
SELECT dbt_scd_id, dbt_scd_id = expected AS as_dbt_has_it
FROM (SELECT dbt_scd_id, row_number() OVER (ORDER BY id, dbt_valid_from) AS n
      FROM orders_dbt) AS actual
JOIN unnest(ARRAY['08bb3f6ca8764d0a4c728a5c890598b4',
                  md5('1|2024-01-01 11:05:00'),
                  md5(md5('1|2024-01-01 11:05:00') || '|2024-01-01 11:20:00'),
                  md5('1|2024-01-01 12:00:00'),
                  md5('2|2024-01-01 10:00:00.25')]) WITH ORDINALITY AS e (expected, n) USING (n)
ORDER BY n;
CREATE TABLE pairs (code text, day date, PRIMARY KEY (code, day));
INSERT INTO pairs VALUES ('T"x', '2024-02-03');
SELECT scd2_enable('pairs', start => '2024-01-01 00:00+00'), scd2_compat_view('pairs', 'DBT');
SELECT dbt_scd_id = md5('T"x|2024-02-03|2024-01-01 00:00:00') AS as_dbt_has_it FROM pairs_dbt;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

-- Asking again keeps the choice.  The other two choices.
SELECT columns(scd2_compat_view('orders', 'dbt'));
SELECT columns(scd2_compat_view('orders', 'dbt', 'invalidate'));
SELECT id, status, dbt_valid_from, dbt_valid_to FROM orders_dbt ORDER BY 1, 3;
SELECT scd2_compat_view('orders', 'dbt', 'ignore');
SELECT id, status, dbt_valid_from, dbt_valid_to FROM orders_dbt ORDER BY 1, 3;

-- Fivetran: a superseded version ends 1 ms early, a deleted one on time.
SELECT columns(scd2_compat_view('orders', 'fivetran'));
SELECT id, status, _fivetran_start, _fivetran_end, _fivetran_active
FROM orders_fivetran ORDER BY 1, 3;
SELECT status FROM orders_fivetran
WHERE id = 1 AND '2024-01-01 11:05' BETWEEN _fivetran_start AND _fivetran_end;

-- A version shorter than 1 ms ends before it starts, so BETWEEN never finds two.
CREATE VIEW brief (id, status, at) AS VALUES
    (3, 'a', timestamptz '2024-01-02 00:00:00'),
    (3, 'b', '2024-01-02 00:00:01'),
    (3, 'c', '2024-01-02 00:00:01.0003');
SELECT status FROM scd2_apply('orders', 'brief', 'at');
SELECT status, _fivetran_start, _fivetran_end FROM orders_fivetran WHERE id = 3 ORDER BY 2;

-- The views follow the table, and a model built on one survives a new column.
CREATE VIEW model AS SELECT id, status FROM orders_fivetran WHERE _fivetran_active;
ALTER TABLE orders ADD COLUMN total int DEFAULT 5;
ALTER TABLE orders RENAME COLUMN status TO state;
SELECT columns('orders_fivetran') UNION ALL SELECT columns('orders_dbt');
SELECT * FROM model ORDER BY id;
DROP VIEW model, order_feed, brief;
ALTER TABLE orders ALTER COLUMN total TYPE bigint, DROP COLUMN state;
ALTER TABLE orders ADD COLUMN dbt_scd_id text, ADD COLUMN _fivetran_synced int;
ALTER TABLE orders RENAME TO sales;
SELECT columns('sales_fivetran') UNION ALL SELECT columns('sales_dbt');
SELECT DISTINCT pg_typeof(total), pg_typeof(_fivetran_synced) FROM sales_fivetran;

-- Removing a view.
SELECT scd2_compat_view('sales', 'dbt', drop_view => true);
SELECT scd2_compat_view('sales', 'dbt', drop_view => true);
ALTER TABLE sales ADD COLUMN more int;
SELECT to_regclass('sales_dbt'), to_regclass('sales_fivetran');

-- Fivetran's prefix; no key; soft-delete mode.
CREATE TABLE lines (body text);
SELECT scd2_enable('lines', prefix => '_fivetran', mode => 'soft_delete', actor => true);
SELECT columns(scd2_compat_view('lines', 'fivetran'));
SELECT columns(scd2_compat_view('lines', 'dbt'));
SELECT scd2_enable('lines', prefix => '_h');
SELECT columns('lines_fivetran') UNION ALL SELECT columns('lines_dbt');

-- Bad input.
CREATE TABLE pairs_fivetran ();
SELECT scd2_compat_view('pairs', 'fivetran');
SELECT scd2_compat_view('pairs', 'fivetran', 'ignore');
SELECT scd2_compat_view('pairs', 'dbt', 'sometimes');
SELECT scd2_compat_view('pairs', 'csv');
SELECT scd2_compat_view('pairs', NULL);
SELECT scd2_compat_view('pairs_fivetran', 'dbt');

-- Export and then import gives the same history.  These windows and gaps are
-- from 0.25 ms long, and many are exactly 1 ms.
CREATE FUNCTION pick(choices int, VARIADIC seed int[]) RETURNS int
RETURN ('x' || left(md5(seed::text), 7))::bit(28)::int % choices;
CREATE TABLE feed AS
SELECT DISTINCT ON (id, at) *, id::text AS _scd2_id FROM (
    SELECT pick(30, n, 1) AS id, pick(3, n, 2) AS v, pick(4, n, 3) = 0 AS gone,
           timestamptz '2024-01-01' + pick(40, n, 4) * interval '250 us' AS at, n
    FROM generate_series(1, 400) AS n) AS events
ORDER BY id, at, n;

CREATE FUNCTION round_trip(format text, hard_deletes text, keyed bool, deleted_column bool,
                           OUT versions bigint, OUT differences bigint, OUT repeated text)
LANGUAGE plpgsql AS $$
DECLARE
    export regclass;
BEGIN
    EXECUTE format('CREATE TABLE one (id int %s, v int)',
                   CASE WHEN keyed THEN 'PRIMARY KEY' END);
    CREATE TABLE two (LIKE one INCLUDING ALL);
    PERFORM scd2_enable('one', deleted_column => deleted_column),
            scd2_enable('two', deleted_column => deleted_column, layout => 'split');
    PERFORM scd2_apply('one', 'feed', 'at', 'gone');
    export := CASE format WHEN 'scd2' THEN to_regclass('one_history')
              ELSE scd2_compat_view('one', format, hard_deletes) END;

    versions := (scd2_import('two', export)).imported;
    SELECT r.imported || ' imported, ' || r.joined || ' joined'
    INTO repeated FROM scd2_import('two', export) AS r;
    SELECT count(*) INTO differences
    FROM (SELECT to_jsonb(h) - '_scd2_synced' FROM one_history h) AS a (version)
    FULL JOIN (SELECT to_jsonb(h) - '_scd2_synced' FROM two_history h) AS b (version)
        ON a.version = b.version
    WHERE a.version IS NULL OR b.version IS NULL;
    DROP TABLE one, two CASCADE;
END
$$;
SET client_min_messages = error;
SELECT format, hard_deletes, keyed, r.*
FROM (VALUES ('fivetran', NULL), ('dbt', 'invalidate'), ('dbt', 'new_record'), ('scd2', NULL))
         AS f (format, hard_deletes),
     (VALUES (true), (false)) AS k (keyed),
     round_trip(format, hard_deletes, keyed, true) AS r
ORDER BY 1, 2, 3;

-- Without the deleted column, Fivetran's format cannot tell a gap of exactly
-- 1 ms from none.  Every other gap survives.
DELETE FROM feed f WHERE NOT gone AND EXISTS (
    SELECT FROM feed d WHERE d.id = f.id AND d.gone AND d.at = f.at - interval '1 ms');
SELECT * FROM round_trip('fivetran', NULL, true, false);

DROP SCHEMA compat_view CASCADE;
