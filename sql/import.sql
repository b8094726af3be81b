-- scd2_import: other tools' conventions, joining up, and refusals.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
CREATE SCHEMA import;
SET search_path = import, public;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';

CREATE FUNCTION windows(tbl regclass)
RETURNS TABLE (id int, city text, since timestamp, until timestamp)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT id, city, _scd2_start::timestamp,
                CASE WHEN NOT _scd2_active THEN _scd2_end::timestamp END
         FROM %s_history ORDER BY 1, 3', tbl);
END
$$;

-- Fivetran: gaps of 1 ms close, real ones stay, and both open ends are known.
CREATE TABLE fivetran (id int, city text, _fivetran_start timestamptz,
    _fivetran_end timestamptz, _fivetran_active bool, _fivetran_synced timestamptz);
INSERT INTO fivetran VALUES
    (1, 'Lyon', day(1), day(3) - interval '1 ms', false, day(3)),
    (1, 'Nice', day(3), '9999-12-31 23:59:59.999', true, day(3)),
    (2, 'Graz', day(1), day(2), false, day(2)),
    (2, 'Graz', day(4), '9999-12-31 23:59:59', true, day(4)),
    (3, 'Bern', day(1), day(2) - interval '2 ms', false, day(2)),
    (3, 'Chur', day(2), day(5), false, day(5));
CREATE TABLE a (id int PRIMARY KEY, city text);
SELECT scd2_enable('a', deleted_column => true);
SELECT * FROM scd2_import('a', 'fivetran', 'Fivetran');
SELECT * FROM windows('a');
SELECT id, city FROM a WHERE _scd2_deleted ORDER BY 1, 2;
SELECT operation, status, rows_updated_or_inserted FROM scd2_audit WHERE schema = 'import';

-- A repeat changes nothing; the format can be told from the columns.
SELECT * FROM scd2_import('a', 'fivetran');

-- The view puts the gaps back.
SELECT scd2_compat_view('a', 'fivetran');
SELECT id, city, _fivetran_start, _fivetran_end, _fivetran_active FROM a_fivetran
EXCEPT
SELECT id, city, _fivetran_start,
       CASE WHEN _fivetran_active THEN '9999-12-31 23:59:59.999' ELSE _fivetran_end END,
       _fivetran_active
FROM fivetran;

-- Recording goes on.
UPDATE a SET city = 'Metz' WHERE id = 1;
SELECT count(*) FROM a WHERE id = 1;

-- Joining up with the rows that a table had when it was enabled: 1 is as the
-- source left it, 2 has changed since, 3 had gone and is back, 4 has gone,
-- and 5 is new.
INSERT INTO fivetran VALUES
    (4, 'Oslo', day(1), '9999-12-31 23:59:59', true, day(1));
CREATE TABLE b (id int PRIMARY KEY, city text);
INSERT INTO b VALUES (1, 'Nice'), (2, 'Linz'), (3, 'Chur'), (5, 'Pisa');
SELECT scd2_enable('b', start => day(10), layout => 'split');
BEGIN;
SELECT scd2_set_time(day(12));
UPDATE b SET city = 'Metz' WHERE id = 1;
COMMIT;
SET client_min_messages = notice;
SELECT * FROM scd2_import('b', 'fivetran');
SET client_min_messages = warning;
SELECT * FROM windows('b');
SELECT * FROM scd2_import('b', 'fivetran');

-- History now begins earlier.
SELECT beginning FROM scd2_tables WHERE tbl = 'b'::regclass;
SELECT count(*) FROM as_of(NULL::b, day(1));

-- dbt: NULL is the open end, a delete record is a gap, times have no zone.
CREATE TABLE snapshot (id int, city text, dbt_scd_id text, dbt_updated_at timestamp,
    dbt_valid_from timestamp, dbt_valid_to timestamp, dbt_is_deleted text);
INSERT INTO snapshot (id, city, dbt_valid_from, dbt_valid_to, dbt_is_deleted) VALUES
    (1, 'Lyon', day(1), day(2), 'False'),
    (1, 'Lyon', day(2), day(3), 'True'),
    (1, 'Nice', day(3), NULL, 'False'),
    (2, 'Graz', day(1), day(2), 'False'),
    (2, 'Graz', day(2), NULL, 'True'),
    (3, 'Bern', day(1), '9999-12-31', NULL);
CREATE TABLE c (id int PRIMARY KEY, city text);
SELECT scd2_enable('c');
SET TimeZone = 'Asia/Tokyo';
SELECT * FROM scd2_import('c', 'snapshot', 'dbt');
SET TimeZone = 'UTC';
SELECT * FROM windows('c');

-- temporal_tables: closed rows with a range, and the active rows' own periods.
CREATE TABLE d (id int PRIMARY KEY, city text, sys_period tstzrange,
                added int DEFAULT 7, touched int DEFAULT 0);
INSERT INTO d VALUES (1, 'Nice', tstzrange(day(3), NULL)),
                     (2, 'Linz', tstzrange(day(5), NULL)),
                     (3, 'Bern', tstzrange(day(2), NULL));
CREATE TABLE d_old (id int, city text, sys_period tstzrange, dropped text);
INSERT INTO d_old VALUES
    (1, 'Lyon', tstzrange(day(1), day(3))),
    (1, 'Caen', 'empty'),
    (2, 'Graz', tstzrange(NULL, day(2))),
    (4, 'Oslo', tstzrange(day(1), day(2)));
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN NEW.touched := OLD.touched + 1; RETURN NEW; END';
SELECT scd2_enable('d', ignore => 'sys_period');
CREATE TRIGGER touch BEFORE UPDATE ON d FOR EACH ROW EXECUTE FUNCTION touch();
SET client_min_messages = notice;
SELECT * FROM scd2_import('d', 'd_old', 'temporal_tables');
SET client_min_messages = warning;
SELECT * FROM windows('d');
SELECT DISTINCT added, touched FROM d;
SELECT * FROM scd2_import('d', 'd_old');

-- Without that column, a row starts where its last closed version ends.
CREATE TABLE e AS SELECT id, city FROM ONLY d;
ALTER TABLE e ADD PRIMARY KEY (id);
SELECT scd2_enable('e', start => day(10));
SELECT * FROM scd2_import('e', 'd_old');
SELECT * FROM windows('e');

-- So does one that was given no start at all.
CREATE TABLE f (id int PRIMARY KEY, city text);
INSERT INTO f VALUES (1, 'Nice'), (3, 'Bern');
SELECT scd2_enable('f', start => '-infinity');
SELECT * FROM scd2_import('f', 'd_old');
SELECT * FROM windows('f');

-- Any two columns, here dates with inclusive ends and an open end of their own.
CREATE TABLE dimension ("ID" text, "City" text, first_day date, last_day date);
INSERT INTO dimension VALUES
    (1, 'Lyon', '2024-01-01', '2024-01-31'),
    (1, 'Lyon', '2024-02-01', '2024-02-29'),
    (1, 'Nice', '2024-03-01', '2999-12-31');
CREATE TABLE g (id int PRIMARY KEY, city text);
SELECT scd2_enable('g');
SELECT * FROM scd2_import('g', 'dimension', start_column => 'first_day', end_column => 'last_day');
SELECT * FROM scd2_import('g', 'dimension', 'columns', 'first_day', 'last_day',
                          open_end => '2999-01-01', end_gap => '1 day');
SELECT * FROM windows('g');

-- Versions that agree stay apart under a later feed too.
CREATE VIEW late AS SELECT 1 AS id, 'Lyon' AS city, day(15) AS at;
SELECT unchanged FROM scd2_apply('g', 'late', 'at');
SELECT count(*) FROM g;

-- A delete that a feed delivered early ends an imported version.
CREATE VIEW early AS SELECT 4 AS id, 'delete' AS op, day(3) AS at;
SELECT unchanged FROM scd2_apply('g', 'early', 'at', 'op');
CREATE VIEW oslo AS SELECT * FROM fivetran WHERE id = 4;
SELECT * FROM scd2_import('g', 'oslo');
SELECT * FROM windows('g') WHERE id = 4;

-- Refusals name the key, and change nothing.
CREATE TABLE bad (id int, city text, s timestamptz, e timestamptz);
CREATE FUNCTION try(tbl regclass, rows text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM bad;
    EXECUTE 'INSERT INTO bad VALUES ' || rows;
    RETURN scd2_import(tbl, 'bad', NULL, 's', 'e');
END
$$;
SELECT try('g', $$(7, 'a', day(1), day(3)), (7, 'b', day(2), day(4))$$);
SELECT try('g', $$(7, 'a', day(1), NULL), (7, 'b', day(2), NULL)$$);
SELECT try('g', $$(7, 'a', day(1), day(2)), (7, 'a', day(1), day(2))$$);
SELECT try('g', $$(7, 'a', day(2), day(1))$$);
SELECT try('g', $$(7, 'a', day(2), '-infinity')$$);
SELECT try('g', $$(7, 'a', NULL, day(1))$$);
SELECT try('g', $$(7, 'a', 'infinity', NULL)$$);
SELECT try('g', $$(NULL, 'a', day(1), day(2))$$);
SELECT try('g', $$(4, 'a', day(0), day(2))$$);
SELECT try('g', $$(4, 'a', day(2), day(9))$$);
SELECT try('g', $$(4, 'a', day(1), day(3))$$);
SELECT scd2_import('g', 'bad');
SELECT scd2_import('g', 'bad', 'csv');
SELECT scd2_import('g', 'bad', 'dbt');
SELECT scd2_import('g', 'bad', 'columns');
SELECT scd2_import('g', 'bad', start_column => 's');
SELECT scd2_import('g', 'bad', NULL, 's', 'e', end_gap => '1 month');
SELECT scd2_import('g', NULL);
SELECT scd2_import('bad', 'bad');
SELECT count(*) FROM g;

-- Versions fill a gap.  Neighbours are no overlap.
SELECT try('a', $$(2, 'Wels', day(2), day(4))$$);
SELECT city, _scd2_deleted FROM a WHERE id = 2 ORDER BY _scd2_start;

-- Omitted columns stay out of closed versions.
CREATE TABLE h (id int PRIMARY KEY, city text);
SELECT scd2_enable('h', omit => 'city');
SELECT try('h', $$(1, 'a', day(1), day(2)), (1, 'b', day(2), NULL)$$);
SELECT * FROM windows('h');

-- Soft-delete mode has room for one version of a key.
CREATE TABLE i (id int PRIMARY KEY, city text);
SELECT scd2_enable('i', mode => 'soft_delete');
SELECT try('i', $$(1, 'a', day(1), day(2)), (1, 'b', day(2), NULL)$$);
SELECT try('i', $$(1, 'a', day(1), day(2)), (2, 'b', day(2), NULL)$$);
SELECT id, _scd2_deleted FROM i ORDER BY id;

-- What was pruned or erased does not come back.
SELECT scd2_prune('b', day(3));
SELECT scd2_erase('b', '{"id": 4}');
SELECT * FROM scd2_import('b', 'fivetran');
SELECT count(*) FROM b_history WHERE id = 4 OR _scd2_end <= day(3);

-- Nor does a key that is open in the source, whose delete has been pruned.
SELECT scd2_prune('g', day(4));
SELECT * FROM scd2_import('g', 'oslo');

-- With every sort and set of rows spilled to disk.
SET work_mem = '64kB';
SET scd2.progress_interval = -1;
CREATE TABLE many (id int PRIMARY KEY, city text);
SELECT scd2_enable('many');
CREATE VIEW events AS
SELECT id, md5(id || '.' || d / 2) AS city, day(d) AS at
FROM generate_series(1, 1500) AS id, generate_series(2, 5) AS d;
SELECT * FROM scd2_apply('many', 'events', 'at');
CREATE TABLE copied AS TABLE many_current;
ALTER TABLE copied ADD PRIMARY KEY (id);
SELECT scd2_enable('copied');
SELECT * FROM scd2_import('copied', 'many_history');
SELECT count(*) FROM windows('copied') AS c JOIN events e USING (id, city) WHERE since = at;
RESET work_mem;

-- What could be read in two ways is refused: an open end of dbt's user's own
-- choosing, an inactive version without an end, and two spellings of a name.
CREATE TABLE doubts (id int PRIMARY KEY, city text);
SELECT scd2_enable('doubts');
CREATE TABLE own_end AS
SELECT 1 AS id, 'Lyon' AS city, day(1) AS dbt_valid_from, timestamp '2999-12-31' AS dbt_valid_to;
SELECT * FROM scd2_import('doubts', 'own_end');
SELECT * FROM scd2_import('doubts', 'own_end', open_end => '2999-12-31');
CREATE TABLE endless AS
SELECT 2 AS id, 'Graz' AS city, day(1) AS _fivetran_start,
       timestamptz '9999-12-31 23:59:59' AS _fivetran_end, false AS _fivetran_active;
SELECT * FROM scd2_import('doubts', 'endless');
CREATE TABLE spellings AS
SELECT 3 AS id, 'Linz' AS "City", 'Wels' AS "CITY", tstzrange(day(1), NULL) AS "Valid";
SELECT * FROM scd2_import('doubts', 'spellings', start_column => 'valid');
ALTER TABLE spellings DROP "CITY";
SELECT * FROM scd2_import('doubts', 'spellings', start_column => '"Valid"');
SELECT * FROM windows('doubts') ORDER BY id;

SELECT tbl, problem FROM scd2_check() WHERE tbl::text NOT LIKE '%.%';

SET client_min_messages = error;
DROP SCHEMA import CASCADE;
