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

SELECT * FROM scd2_check();
SET client_min_messages = error;
DROP SCHEMA corners CASCADE;
