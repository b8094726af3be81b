-- scd2_sync(): sources, deletes, guards and arguments.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA sync;
SET search_path = sync, public;

CREATE TABLE src (id int, city text, visits int);
INSERT INTO src VALUES (1, 'Lyon', 1), (2, 'Graz', 1), (3, 'Bern', 1);

-- A dry run only counts, even before the target exists.
SELECT * FROM scd2_sync('t', 'src', key => 'id', dry_run => true);
SELECT to_regclass('t');

-- The first run creates the target, in history mode and protected.
SELECT * FROM scd2_sync('t', 'src', key => 'id', at => '2024-01-01');
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass AND contype = 'p';
\set VERBOSITY sqlstate
DROP TABLE t CASCADE;
\set VERBOSITY default
CREATE VIEW versions AS
SELECT id, city, visits, _scd2_start::date AS since, nullif(_scd2_end, '9999-12-31')::date AS until
FROM t_history ORDER BY id, _scd2_start;

-- A repeat changes nothing, not even a row's place.
CREATE TABLE places AS SELECT ctid AS tid, xmin AS xid FROM t;
SELECT * FROM scd2_sync('t', 'src', key => 'id', at => '2024-01-01');
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-01 06:00');
SELECT count(*) FROM t JOIN places ON t.ctid = tid AND t.xmin = xid;

UPDATE src SET city = 'Nice' WHERE id = 1;
DELETE FROM src WHERE id = 2;
INSERT INTO src VALUES (4, NULL, 1);
SELECT * FROM scd2_sync('t', 'src', dry_run => true);
SELECT count(*) FROM t_history;
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-02');
TABLE versions;

-- An extract that is older than the last is refused whole.
UPDATE src SET city = 'Pau' WHERE id IN (1, 3);
\set VERBOSITY terse
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-01 12:00');
\set VERBOSITY default
SELECT count(*) FROM t_history;
UPDATE src SET city = t.city FROM t_current t WHERE t.id = src.id;

-- check_columns: other columns come along only with a change that counts.
UPDATE src SET visits = 2;
UPDATE src SET city = 'Oslo' WHERE id = 4;
SELECT * FROM scd2_sync('t', 'src', check_columns => 'city', at => '2024-01-03');
SELECT * FROM scd2_sync('t', 'src', check_columns => ARRAY['city', 'VISITS'], dry_run => true);
TABLE versions;

-- A partial extract, from a temporary table, leaves missing keys open.
CREATE TEMP TABLE part AS SELECT 2 AS id, 'Graz' AS city, 1 AS visits;
SELECT * FROM scd2_sync('t', 'part', hard_deletes => 'IGNORE', at => '2024-01-04');
SELECT id FROM t_current ORDER BY id;

-- Too many deletes are refused until the caller allows them.
SELECT * FROM scd2_sync('t', 'part', max_delete_ratio => 0.74);
SELECT * FROM scd2_sync('t', 'part', max_delete_ratio => 0.74, dry_run => true);
SELECT * FROM scd2_sync('t', 'part', max_delete_ratio => 0.75, dry_run => true);

-- So is an empty source, unless it would delete nothing.
TRUNCATE part;
SELECT * FROM scd2_sync('t', 'part');
SELECT * FROM scd2_sync('t', 'part', max_delete_ratio => 0.99);
SELECT * FROM scd2_sync('t', 'part', hard_deletes => 'ignore', at => '2024-01-04');
SELECT * FROM scd2_sync('t', 'part', max_delete_ratio => 1, at => '2024-01-05');
SELECT * FROM scd2_sync('t', 'part', at => '2024-01-05');

-- A view as the source, dated by scd2_set_time().
CREATE VIEW src_view AS SELECT * FROM src;
BEGIN;
SELECT scd2_set_time('2024-01-06');
SELECT * FROM scd2_sync('t', 'src_view');
COMMIT;
TABLE versions;

-- Duplicate keys are named, whether they are known, new or unchanged.
INSERT INTO src VALUES (1, 'Nice', 2), (9, 'a', 1), (9, 'b', 1), (9, 'c', 1);
SELECT * FROM scd2_sync('t', 'src');
SELECT * FROM scd2_sync('t', 'src', hard_deletes => 'ignore', dry_run => true);
DELETE FROM src WHERE id = 9;
SELECT * FROM scd2_sync('t', 'src');
SELECT * FROM scd2_sync('t2', 'src', key => 'id, city');
SELECT to_regclass('t2');
TRUNCATE src;
INSERT INTO src SELECT n / 2, 'x', 1 FROM generate_series(200, 259) n;
SELECT * FROM scd2_sync('t', 'src');

-- So are NULL keys.
TRUNCATE src;
INSERT INTO src VALUES (1, 'Nice', 2), (NULL, 'Nowhere', 0);
SELECT * FROM scd2_sync('t', 'src');
SELECT count(*) FROM t_history;

-- A unique index does not vouch for a table's children, or for converted keys.
CREATE TABLE keyed (id int PRIMARY KEY, city text, visits int);
CREATE TABLE keyed_child () INHERITS (keyed);
INSERT INTO keyed VALUES (1, 'Nice', 2);
INSERT INTO keyed_child VALUES (1, 'Nice', 2);
SELECT * FROM scd2_sync('t', 'keyed');
CREATE TABLE spelt (id text PRIMARY KEY, city text, visits int);
INSERT INTO spelt VALUES ('1', 'Nice', 2), ('01', 'Nice', 2);
SELECT * FROM scd2_sync('t', 'spelt');

-- A new target takes the source's primary key.
SELECT * FROM scd2_sync('from_key', 'spelt');
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'from_key'::regclass AND contype = 'p';

-- A source in history mode stands for its active rows.
SELECT * FROM scd2_sync('copy_of_t', 't');

-- Loads in one transaction have a net effect.
BEGIN;
UPDATE spelt SET city = 'Metz' WHERE id = '1';
SELECT updated FROM scd2_sync('from_key', 'spelt');
UPDATE spelt SET city = 'Nice';
SELECT updated FROM scd2_sync('from_key', 'spelt');
COMMIT;
SELECT count(*) FROM from_key_history;

-- Types without equality, large values, and keys that are equal but spelt anew.
CREATE TABLE odd (k numeric, doc json, p point, big text);
INSERT INTO odd SELECT 1.0, '{"a": 1}', '(1,2)', string_agg(md5(n::text), '') FROM generate_series(1, 1000) n;
SELECT inserted FROM scd2_sync('"Odd One"', 'odd', key => 'k');
SELECT unchanged FROM scd2_sync('"Odd One"', 'odd');
UPDATE odd SET k = 1.00;
SELECT updated FROM scd2_sync('"Odd One"', 'odd');
SELECT k, length(big), _scd2_active FROM "Odd One" ORDER BY _scd2_start;

-- A key of an enum, an array, a composite and a domain, under names that the
-- load's own SQL uses.
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE DOMAIN label AS text NOT NULL;
CREATE TYPE pair AS (a int, b text);
CREATE TABLE typed (r mood, s int[], t pair, count label COLLATE "POSIX", staged text,
                    PRIMARY KEY (r, s, t, count));
SELECT scd2_enable('typed');
CREATE TABLE typed_src AS SELECT r, s, t, count COLLATE "C", staged FROM typed;
INSERT INTO typed_src VALUES ('low', '{1}', (1, NULL), 'n', 'a'), ('high', '{1}', (1, 'x'), 'n', 'a');
SELECT inserted FROM scd2_sync('typed', 'typed_src');
DELETE FROM typed_src WHERE r = 'high';
UPDATE typed_src SET staged = 'b';
SELECT * FROM scd2_sync('typed', 'typed_src');
SELECT r, s, t, staged, _scd2_active FROM typed ORDER BY r, staged;

-- A table of the user's own: split, partitioned, with a prefix and an ignored column.
CREATE TABLE own (id int PRIMARY KEY, city text, visits int) PARTITION BY RANGE (id);
CREATE TABLE own_1 PARTITION OF own FOR VALUES FROM (0) TO (10);
CREATE TABLE own_2 PARTITION OF own DEFAULT;
SELECT * FROM scd2_sync('own', 'src');
SELECT scd2_enable('own', prefix => '_fivetran', ignore => 'visits');
TRUNCATE src;
INSERT INTO src VALUES (1, 'Lyon', 1), (11, 'Graz', 1), (12, 'Bern', 1);
SELECT inserted FROM scd2_sync('own', 'src');
UPDATE src SET visits = 2;
UPDATE src SET city = 'Linz' WHERE id = 11;
DELETE FROM src WHERE id = 12;
SELECT * FROM scd2_sync('own', 'src');
SELECT id, city, visits, _fivetran_active FROM own_history ORDER BY id, _fivetran_start;
SELECT * FROM scd2_sync('own', 'src', check_columns => 'visits');

-- In soft-delete mode a change overwrites, and a delete is flagged.
CREATE TABLE soft (id int PRIMARY KEY, city text, visits int);
SELECT scd2_enable('soft', mode => 'soft_delete');
SELECT inserted FROM scd2_sync('soft', 'src');
UPDATE src SET city = 'Wels' WHERE id = 11;
DELETE FROM src WHERE id = 1;
SELECT * FROM scd2_sync('soft', 'src');
SELECT id, city, _scd2_active FROM soft_history ORDER BY id;

-- Users' triggers fire under the caller's search_path; operators there are not used.
CREATE TABLE seen (id int);
CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO seen VALUES (NEW.id); RETURN NULL; END';
CREATE TRIGGER see AFTER UPDATE ON own FOR EACH ROW EXECUTE FUNCTION see();
CREATE FUNCTION never(int, int) RETURNS boolean LANGUAGE sql RETURN false;
CREATE OPERATOR = (leftarg = int, rightarg = int, function = never);
SET search_path = sync, pg_catalog, public;
SELECT * FROM scd2_sync('own', 'src');
SET search_path = sync, public;
TABLE seen;

-- More rows than a batch, with parents that come after their children.
CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree);
SELECT scd2_enable('tree', layout => 'split');
CREATE TABLE tree_src AS SELECT n AS id, 10500 AS parent FROM generate_series(1, 10500) n;
SELECT inserted FROM scd2_sync('tree', 'tree_src');
UPDATE tree_src SET parent = 0, id = id % 10500;
SELECT * FROM scd2_sync('tree', 'tree_src');

-- Long loads report their progress; the changes spill to disk.
SET work_mem = '64kB';
SELECT inserted FROM scd2_sync('flat', 'tree_src', key => 'id');
UPDATE tree_src SET parent = 1;
SET client_min_messages = notice;
SET scd2.progress_interval = 0;
SELECT updated FROM scd2_sync('flat', 'tree_src');
SET client_min_messages = warning;
CREATE VIEW watching AS
SELECT substring(query FROM '^/\* (.*) \*/') AS report FROM pg_stat_activity WHERE pid = pg_backend_pid();
SELECT inserted FROM scd2_sync('watched', 'watching');
SELECT report FROM watched;
RESET scd2.progress_interval;
RESET work_mem;
SELECT parent, _scd2_active, count(*) FROM flat GROUP BY 1, 2 ORDER BY 1;

-- A load is atomic: a failure in its last batch undoes the first.
ALTER TABLE flat ADD CHECK (id < 20000);
UPDATE tree_src SET parent = 2;
INSERT INTO tree_src VALUES (20000, 2);
\set VERBOSITY sqlstate
SELECT * FROM scd2_sync('flat', 'tree_src');
\set VERBOSITY default
SELECT count(*) FROM flat WHERE parent = 2;

-- Bad arguments.
SELECT scd2_sync(NULL, 'src');
SELECT scd2_sync('t', NULL);
SELECT scd2_sync('', 'src');
SELECT scd2_sync('nowhere.t', 'src');
SELECT scd2_sync('t', 0);
SELECT scd2_sync('t', 'keyed_pkey');
SELECT scd2_sync('t', 't');
SELECT scd2_sync('src_view', 'src');
SELECT scd2_sync('t_scd2_archive', 'src');
SELECT scd2_sync('t', 'src', key => 'city');
SELECT scd2_sync('t', 'src', key => 'nope');
SELECT scd2_sync('t', 'odd');
SELECT scd2_sync('t3', 'odd', key => 'doc');
\set VERBOSITY terse
SELECT scd2_sync('t', 'src', updated_at => 'city');
\set VERBOSITY default
SELECT scd2_sync('t', 'src', hard_deletes => 'yes');
SELECT scd2_sync('t', 'src', on_error => 'skip');
SELECT scd2_sync('t', 'src', at => '-infinity');
SELECT scd2_sync('t', 'src', max_delete_ratio => 'NaN');
SELECT scd2_sync('t', 'src', dry_run => NULL);
CREATE TABLE nothing ();
SELECT scd2_sync('t3', 'nothing');
BEGIN READ ONLY;
SELECT status FROM scd2_sync('t', 'src', dry_run => true);
SELECT status FROM scd2_sync('t', 'src');
ROLLBACK;

SELECT * FROM scd2_check();
SELECT count(scd2_enable(t::regclass, protect => false))
FROM unnest('{t,from_key,copy_of_t,"\"Odd One\"",flat,watched}'::text[]) t;
SET client_min_messages = error;
DROP SCHEMA sync CASCADE;
