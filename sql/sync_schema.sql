-- scd2_sync() when the source's columns differ from the target's.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA drift;
SET search_path = drift, public;

CREATE FUNCTION shape(rel regclass) RETURNS text LANGUAGE sql RETURN (
    SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped AND attname !~ '^_scd2');

CREATE TABLE v1 (id int, name varchar(5), price numeric(5,2), note text);
INSERT INTO v1 VALUES (1, 'Ann', 1.5, 'first'), (2, 'Bo', 2, 'second');
SELECT inserted FROM scd2_sync('t', 'v1', key => 'id', at => '2024-01-01');

-- Columns match by name, in any order and any case.
CREATE VIEW shouted AS SELECT note AS "NOTE", price AS "Price", name AS "NAME", id AS "ID" FROM v1;
SELECT * FROM scd2_sync('t', 'shouted', key => '"ID"', on_schema_change => 'fail', at => '2024-01-01');
SELECT inserted FROM scd2_sync('loud', 'shouted', key => 'id');
SELECT shape('loud');
SELECT * FROM scd2_sync('loud', 'v1');

-- An exact match wins; anything less must be the only one.
CREATE VIEW twice AS SELECT id, name AS "NAME", name AS "Name" FROM v1;
SELECT * FROM scd2_sync('t', 'twice');
CREATE VIEW exact AS SELECT *, name AS "NAME" FROM v1;
SELECT message FROM scd2_sync('t', 'exact', dry_run => true);
SELECT inserted FROM scd2_sync('both_cases', 'twice', key => 'id');
SELECT * FROM scd2_sync('both_cases', 'v1');

-- A new column, three wider types and a vanished column.
CREATE TABLE v2 (id bigint, name varchar(20), price numeric(4,3), stock int);
INSERT INTO v2 VALUES (1, 'Ann', 1.5, NULL), (2, 'Bo', 2, 7), (6000000000, 'Bartholomew', 0.125, 1);
SELECT * FROM scd2_sync('t', 'v2', on_schema_change => 'fail');
\x on
SELECT * FROM scd2_sync('t', 'v2', dry_run => true);
\x off
SELECT shape('t');
SELECT status, inserted, updated, deleted, unchanged FROM scd2_sync('t', 'v2', at => '2024-01-02');
SELECT shape('t');
SELECT id, name, price, note, stock, _scd2_start::date FROM t_history ORDER BY id, _scd2_start;
SELECT kind, message FROM scd2_audit_warning WHERE audit_id = (SELECT max(id) FROM scd2_audit);
SELECT * FROM scd2_sync('t', 'v2');

-- A type is never narrowed again.
SELECT * FROM scd2_sync('t', 'v1', hard_deletes => 'ignore');

-- Text is parsed as the target's type.  A bad value undoes the new column too.
CREATE TABLE csv (id text, name varchar(20), price text, stock text, note text, extra text);
INSERT INTO csv VALUES ('2', 'Bo', '2', '7', 'second', NULL), ('3', 'Cy', 'n/a', '0', NULL, NULL);
\set VERBOSITY terse
SELECT * FROM scd2_sync('t', 'csv', hard_deletes => 'ignore');
\set VERBOSITY default
SELECT shape('t');
UPDATE csv SET price = '3' WHERE id = '3';
SELECT * FROM scd2_sync('t', 'csv', hard_deletes => 'ignore', on_schema_change => 'ignore');
SELECT shape('t');

-- Nothing is cut to fit.
CREATE DOMAIN code AS varchar(3);
CREATE TABLE strict (id int PRIMARY KEY, c code, d varchar(3), b bit(2));
SELECT scd2_enable('strict');
CREATE TABLE long (id int, c text, d text, b text);
\set VERBOSITY terse
INSERT INTO long VALUES (1, 'abcd', 'abc', '10');
SELECT * FROM scd2_sync('strict', 'long');
UPDATE long SET c = 'abc', d = 'abcd';
SELECT * FROM scd2_sync('strict', 'long', on_schema_change => 'ignore');
UPDATE long SET d = 'abc', b = '101';
SELECT * FROM scd2_sync('strict', 'long');
\set VERBOSITY default

-- Identity and generated columns are the target's own.
CREATE TABLE filled (n int GENERATED ALWAYS AS IDENTITY, id int PRIMARY KEY, name varchar(5),
                     price numeric(5,2), note text GENERATED ALWAYS AS (upper(name)) STORED);
SELECT scd2_enable('filled');
SELECT * FROM scd2_sync('filled', 'v1', on_schema_change => 'fail');
SELECT * FROM scd2_sync('filled', 'v1');
SELECT id, note, n IS NOT NULL AS numbered FROM filled ORDER BY id;

-- For each pair of types: the target's type after a load, and the value it holds.
CREATE FUNCTION fit(target text, source text, value text, OUT becomes text, OUT holds text, OUT again bigint)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE fit_to (id int PRIMARY KEY, v %s)', target);
    EXECUTE format('CREATE TABLE fit_from AS SELECT 1 AS id, %L::%s AS v', value, source);
    PERFORM scd2_enable('fit_to', layout => 'split');
    PERFORM scd2_sync('fit_to', 'fit_from');
    becomes := substr(shape('fit_to'), 15);
    EXECUTE 'SELECT v::text FROM fit_to' INTO holds;
    SELECT updated INTO again FROM scd2_sync('fit_to', 'fit_from');
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN NULL;
    WHEN datatype_mismatch THEN becomes := 'refused';
END $$;
SELECT target, source, f.* FROM (VALUES
    ('int2', 'int4', '70000'), ('int8', 'int2', '1'), ('int4', 'numeric(4,2)', '1.25'),
    ('int8', 'numeric', '0.5'), ('numeric(4,2)', 'int4', '123456'), ('numeric', 'int8', '1'),
    ('numeric(2,-3)', 'numeric(3,1)', '1.5'), ('numeric(1000,0)', 'numeric(2,1)', '1.5'),
    ('int4', 'float8', '0.5'), ('int8', 'float4', '0.5'), ('float4', 'float8', '0.1234567891'),
    ('float8', 'int4', '1'), ('varchar(2)', 'text', 'abc'), ('varchar(2)', 'int4', '123'),
    ('varchar', 'text', 'abc'), ('char(2)', 'char(4)', 'abc'), ('char(4)', 'varchar(2)', 'a'),
    ('text', 'varchar(2)', 'a'), ('date', 'timestamptz', '2024-01-01 10:00'),
    ('timestamp(0)', 'timestamp(3)', '2024-01-01 10:00:00.5'), ('timestamptz', 'date', '2024-01-01'),
    ('interval year', 'interval', '1 day'), ('varbit(2)', 'varbit(3)', '101'),
    ('int4[]', 'int8[]', '{6000000000}'), ('varchar(1)[]', 'varchar(2)[]', '{ab}'),
    ('int4[]', 'text[]', '{1}'), ('jsonb', 'json', '{"a":1}'), ('uuid', 'int4', '1'),
    ('int4', 'boolean', 't')) p(target, source, value),
    fit(target, source, value) f;

-- More columns than one select list can hold twice.
SELECT format('CREATE TABLE wide_src AS SELECT 1 AS id, %s', string_agg(format('0 AS c%s', n), ', ')) AS ddl
FROM generate_series(1, 900) n \gset
:ddl;
SELECT inserted FROM scd2_sync('wide', 'wide_src', key => 'id');
SELECT unchanged FROM scd2_sync('wide', 'wide_src');
UPDATE wide_src SET c900 = 1;
SELECT updated FROM scd2_sync('wide', 'wide_src');

SELECT * FROM scd2_check();
SELECT count(scd2_enable(t::regclass, protect => false)) FROM unnest('{t,loud,both_cases,wide}'::text[]) t;
SET client_min_messages = error;
DROP SCHEMA drift CASCADE;
