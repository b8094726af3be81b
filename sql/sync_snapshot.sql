-- scd2_sync() beside dbt's snapshots: the two strategies, and new_record.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA snap;
SET search_path = snap, public;

CREATE TABLE orders (id int, status text, updated_at timestamp);
INSERT INTO orders VALUES (1, 'pending', '2024-01-01 10:47');
SELECT inserted FROM scd2_sync('by_time', 'orders', key => 'id', updated_at => 'updated_at',
                               hard_deletes => 'new_record', at => '2024-01-01 11:00');
SELECT inserted FROM scd2_sync('by_check', 'orders', key => 'id', at => '2024-01-01 11:00');
UPDATE orders SET status = 'shipped', updated_at = '2024-01-01 11:05';
SELECT updated FROM scd2_sync('by_check', 'orders', at => '2024-01-01 11:30');
SELECT status, _scd2_start, _scd2_end FROM by_check ORDER BY 2;

-- The table remembers its updated_at column.
BEGIN;
SELECT updated FROM scd2_sync('by_time', 'orders', at => '2024-01-01 11:30');
SELECT status, _scd2_start, _scd2_end FROM by_time ORDER BY 2;
ROLLBACK;

-- With new_record, the time for which a key was missing is a row of the view.
SELECT updated FROM scd2_sync('by_time', 'orders', hard_deletes => 'new_record', at => '2024-01-01 11:10');
DELETE FROM orders;
SELECT deleted FROM scd2_sync('by_time', 'orders', hard_deletes => 'new_record',
                              max_delete_ratio => 1, at => '2024-01-01 11:20');
INSERT INTO orders VALUES (1, 'restored', '2024-01-01 12:00');
SELECT inserted FROM scd2_sync('by_time', 'orders', hard_deletes => 'new_record', at => '2024-01-01 12:30');
SELECT status, dbt_valid_from, dbt_valid_to, dbt_is_deleted, pg_typeof(dbt_is_deleted), dbt_scd_id
FROM by_time_dbt ORDER BY dbt_valid_from;
SELECT dbt_scd_id = md5(md5('1|2024-01-01 11:05:00') || '|2024-01-01 11:20:00') AS hashes_previous_id
FROM by_time_dbt WHERE dbt_is_deleted = 'True';
SELECT to_regclass('by_check_dbt');

-- Where dbt would corrupt its history or keep silent.
CREATE TABLE src (id int, v text, u timestamptz);
INSERT INTO src SELECT n, 'a', '2024-01-01' FROM generate_series(1, 8) n;
INSERT INTO src VALUES (9, 'undated', NULL), (10, 'future', '2204-01-01'), (11, 'never', 'infinity');
SELECT * FROM scd2_sync('t', 'src', key => 'id', updated_at => 'u', at => '2024-01-10');

UPDATE src SET v = 'b', u = NULL WHERE id = 1;
UPDATE src SET v = 'b' WHERE id = 2;
UPDATE src SET v = 'b', u = '2023-01-01' WHERE id = 3;
UPDATE src SET u = '2024-01-15' WHERE id = 4;  -- only touched
UPDATE src SET u = '2023-01-01' WHERE id = 5;  -- only set back
UPDATE src SET v = 'b', u = 'infinity' WHERE id = 6;
DELETE FROM src WHERE id IN (7, 10, 11);
UPDATE src SET v = 'b', u = '2024-01-15' WHERE id = 8;
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-20');
SELECT key, message FROM scd2_audit_warning
WHERE audit_id = (SELECT max(id) FROM scd2_audit) ORDER BY key;

-- A key that returns with an old updated_at starts at the load's time, and so
-- does its next change if that is dated before it returned.
TRUNCATE src;
INSERT INTO src VALUES (7, 'back', '2024-01-01');
SELECT * FROM scd2_sync('t', 'src', hard_deletes => 'ignore', at => '2024-01-25');
UPDATE src SET v = 'again', u = '2024-01-02';
SELECT * FROM scd2_sync('t', 'src', hard_deletes => 'ignore', at => '2024-01-30');
SELECT id, v, u::date, _scd2_start::date, _scd2_end::date FROM t ORDER BY id, _scd2_start;

-- Without "at", the load's time is the transaction's.
DELETE FROM t WHERE id = 7;
BEGIN;
SELECT inserted FROM scd2_sync('t', 'src', hard_deletes => 'ignore');
SELECT _scd2_start = now() FROM t WHERE id = 7 AND _scd2_active;
COMMIT;

-- A date column, on a table that has no updated_at setting.
CREATE TABLE daily (id int PRIMARY KEY, v text, u date);
SELECT scd2_enable('daily');
CREATE VIEW daily_src AS SELECT id, v, u::date FROM src;
SELECT inserted FROM scd2_sync('daily', 'daily_src', updated_at => 'u');
UPDATE src SET u = '2024-01-03';
SELECT updated FROM scd2_sync('daily', 'daily_src', updated_at => 'u');
SELECT v, _scd2_start, _scd2_end FROM daily ORDER BY 2;

-- A source that is a snapshot already would have two owners of its history.
CREATE VIEW from_dbt AS SELECT id, u AS dbt_valid_from FROM src;
BEGIN;
SELECT inserted FROM scd2_sync('twice', 'from_dbt', key => 'id');
ROLLBACK;

SELECT problem, key FROM scd2_check();
SELECT count(scd2_enable(t::regclass, protect => false)) FROM unnest('{by_time,by_check,t}'::text[]) t;
SET client_min_messages = error;
DROP SCHEMA snap CASCADE;
