-- scd2_sync() into targets that are pruned, or were made by hand.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
CREATE SCHEMA corners;
SET search_path = corners, public;

-- A key that returns is not dated back over its absence, even once its old
-- version has been pruned.
CREATE TABLE src (id int PRIMARY KEY, changed timestamptz);
CREATE TABLE pruned (LIKE src INCLUDING ALL);
SELECT scd2_enable('pruned', updated_at => 'changed');
INSERT INTO src VALUES (1, '2020-01-01'), (2, '2020-01-01');
SELECT inserted FROM scd2_sync('pruned', 'src', at => '2020-02-01');
DELETE FROM src WHERE id = 2;
SELECT deleted FROM scd2_sync('pruned', 'src', at => '2020-03-01');
SELECT scd2_prune('pruned', '2021-01-01');
INSERT INTO src VALUES (2, '2020-01-01'), (3, '2021-06-01');
SELECT inserted FROM scd2_sync('pruned', 'src', at => '2022-01-01');
SELECT id, _scd2_start FROM pruned ORDER BY id;

-- An identity column outside the key is in the way only if it changes.
CREATE TABLE goods (n int GENERATED ALWAYS AS IDENTITY, code text PRIMARY KEY, price int);
CREATE TABLE copied (LIKE goods INCLUDING ALL);
SELECT scd2_enable('copied');
INSERT INTO goods (code, price) VALUES ('a', 1);
SELECT inserted FROM scd2_sync('copied', 'goods');
UPDATE goods SET price = 2;
SELECT updated FROM scd2_sync('copied', 'goods', check_columns => 'all');
UPDATE goods SET price = 3, n = DEFAULT;
SELECT updated FROM scd2_sync('copied', 'goods', check_columns => 'price');
SELECT n, price FROM copied ORDER BY _scd2_start;

-- Padding is no change, and a value is never cut.
CREATE TABLE padded (id int PRIMARY KEY, code char(5));
SELECT scd2_enable('padded');
CREATE TABLE csv AS SELECT 1 AS id, text 'ab' AS code;
SELECT inserted FROM scd2_sync('padded', 'csv', on_schema_change => 'ignore');
SELECT unchanged FROM scd2_sync('padded', 'csv', on_schema_change => 'ignore');
UPDATE csv SET code = 'abcdef';
SELECT updated FROM scd2_sync('padded', 'csv', on_schema_change => 'ignore');

SELECT * FROM scd2_check();
SET client_min_messages = error;
DROP SCHEMA corners CASCADE;
