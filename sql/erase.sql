-- scd2_erase()
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset footer off
\set SHOW_CONTEXT never
SET client_min_messages = error;

-- Earlier tests in the same database may have logged anything.
DELETE FROM scd2_private.audit_log;

-- The tables, scd2's own included, in which some row mentions a word
CREATE FUNCTION traces(word text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  rel regclass;
  hit boolean;
  found text[] := '{}';
BEGIN
  FOR rel IN SELECT oid FROM pg_class WHERE relkind = 'r'
             AND relnamespace IN ('public'::regnamespace, 'scd2_private'::regnamespace)
             AND relname NOT IN ('versions', 'source') ORDER BY relname LOOP
    EXECUTE format('SELECT bool_or(r::text ~* (''\m'' || $1)) FROM ONLY %s r', rel) INTO hit USING word;
    IF hit THEN found := found || rel::text; END IF;
  END LOOP;
  RETURN found;
END $$;

\getenv top PG_ABS_SRCDIR
\cd :top
\set layout inline
\i sql/layouts/erase.sql
\set layout split
\i sql/layouts/erase.sql

-- Warning rows go, and so does the text of errors.  The key is personal here.
CREATE TABLE source (email text, plan text, at timestamptz);
INSERT INTO source VALUES ('dot@x', 'free', '2020-01-01'), ('eve@x', 'free', '2020-01-01');
SELECT inserted FROM scd2_sync('people', 'source', key => 'email', updated_at => 'at');
UPDATE source SET plan = 'paid';
SELECT skipped FROM scd2_sync('people', 'source', key => 'email', updated_at => 'at');
INSERT INTO source VALUES ('dot@x', 'twice', '2020-01-02');
SELECT status FROM scd2_sync('people', 'source', key => 'email', updated_at => 'at', on_error => 'log');
SELECT key FROM scd2_audit_warning WHERE "table" = 'people' ORDER BY key;
SELECT traces('dot');
SELECT scd2_erase('people', '{"email": "dot@x"}');
SELECT key FROM scd2_audit_warning WHERE "table" = 'people' ORDER BY key;
SELECT traces('dot');
SELECT scd2_erase('people', '{"email": "eve@x"}', '{"plan": null}');
SELECT key FROM scd2_audit_warning WHERE "table" = 'people' ORDER BY key;
SELECT scd2_enable('people', protect => false);
DROP TABLE people, source CASCADE;

-- A retired column of another type, with a name that had to be shortened
CREATE TABLE t (id int PRIMARY KEY, a_column_whose_name_is_as_long_as_a_name_can_be_or_very_nearly date);
INSERT INTO t VALUES (1, '1970-01-02'), (2, '1980-01-02');
SELECT scd2_enable('t');
DELETE FROM t;
ALTER TABLE t DROP COLUMN a_column_whose_name_is_as_long_as_a_name_can_be_or_very_nearly;
ALTER TABLE t ADD COLUMN a_column_whose_name_is_as_long_as_a_name_can_be_or_very_nearly text;
SELECT scd2_erase('t', '{"a_column_whose_name_is_as_long_as_a_name_can_be_or_very_nearly": "1970-01-02"}',
                       '{"a_column_whose_name_is_as_long_as_a_name_can_be_or_very_nearly": "x"}');
SELECT traces('1970-01-02'), traces('1980-01-02');
DROP TABLE t CASCADE;

-- Foreign keys and users' triggers act as they do on any DELETE.
CREATE TABLE t (id int PRIMARY KEY, name text, boss int REFERENCES t ON DELETE SET NULL);
CREATE TABLE orders (id int REFERENCES t);
INSERT INTO t VALUES (1, 'flo', NULL), (2, 'gus', 1);
INSERT INTO orders VALUES (1);
SELECT scd2_enable('t', start => '2020-01-01');
\set VERBOSITY terse
SELECT scd2_erase('t', '{"id": 1}');
\set VERBOSITY default
DELETE FROM orders;
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM FROM orders; RETURN NULL; END';
CREATE TRIGGER keep BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION keep();
SELECT scd2_erase('t', '{"id": 1}');
SELECT scd2_erase('t', '{"id": 1}', '{"name": "x"}');
CREATE OR REPLACE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
SET client_min_messages = warning;
SELECT scd2_erase('t', '{"id": 1}', '{"name": "x"}');
SET client_min_messages = error;
DROP FUNCTION keep CASCADE;
SELECT scd2_erase('t', '{"id": 1}');
SELECT id, boss, _scd2_active FROM t_history ORDER BY _scd2_start;

-- Partitions, soft deletes, and tables without a key
CREATE TABLE p (id int PRIMARY KEY, name text) PARTITION BY HASH (id);
CREATE TABLE p_all PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE s (id int PRIMARY KEY, name text);
CREATE TABLE k (id int, name text);
DO $$ DECLARE tbl text; BEGIN
  FOREACH tbl IN ARRAY '{p,s,k}'::text[] LOOP
    EXECUTE format($q$INSERT INTO %I VALUES (1, 'hal'), (2, 'hal'), (3, 'ida')$q$, tbl);
    PERFORM scd2_enable(tbl::regclass, start => '2020-01-01', prefix => '_fivetran',
                        mode => CASE tbl WHEN 's' THEN 'soft_delete' END);
    EXECUTE format('DELETE FROM %I WHERE id = 1', tbl);
  END LOOP;
END $$;
SELECT scd2_erase(tbl, '{"name": "hal"}') FROM unnest('{p,s,k}'::regclass[]) tbl;
SELECT traces('hal'), traces('ida');

-- Only the owner, from whom even a forced policy hides nothing
CREATE ROLE regress_eraser;
GRANT ALL ON p TO regress_eraser;
GRANT CREATE ON SCHEMA public TO regress_eraser;
SET ROLE regress_eraser;
SELECT scd2_erase('p', '{"id": 3}');
SELECT scd2_unerase('p', '{"id": 1}');
CREATE TABLE own (id int PRIMARY KEY, name text);
INSERT INTO own VALUES (1, 'jo');
SELECT scd2_enable('own');
UPDATE own SET name = 'jo b';
ALTER TABLE own ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
RESET ROLE;
REVOKE CREATE ON SCHEMA public FROM regress_eraser;
SET ROLE regress_eraser;
SELECT scd2_erase('own', '{"name": "jo"}');
RESET ROLE;
SELECT traces('jo');

-- Bad arguments lose nothing.
SELECT scd2_erase('p', '{}');
SELECT scd2_erase('p', NULL);
SELECT scd2_erase('p', 'null');
SELECT scd2_erase('p', '[{"id": 3}]');
SELECT scd2_erase('p', '{"name": null}');
SELECT scd2_erase('p', '{"name": ["hal", "jo"]}');
SELECT scd2_erase('p', '{"nope": 1}');
SELECT scd2_erase('p', '{"id": 3}', '{}');
SELECT scd2_erase('p', '{"id": 3}', '{"nope": 1}');
SELECT scd2_erase('p', '{"id": 3}', '{"id": 0}');
SELECT scd2_erase('p', '{"id": 3}', '{"_fivetran_start": null}');
SELECT scd2_erase(NULL, '{"id": 3}');
SELECT scd2_erase('p_all', '{"id": 3}');
SELECT scd2_unerase('p', '{"name": "hal"}');
\set VERBOSITY terse
SELECT scd2_erase('p', '{"id": "three"}');
\set VERBOSITY default
SELECT id, name FROM p_history;

SELECT * FROM scd2_check();
DROP TABLE t, orders, p, s, k, own CASCADE;
DROP FUNCTION traces;
DROP OWNED BY regress_eraser;
DROP ROLE regress_eraser;
