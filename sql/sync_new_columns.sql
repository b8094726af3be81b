-- Changes that updated_at and check_columns must not hide.
CREATE SCHEMA gains;
SET search_path = gains, public;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

CREATE TABLE src (id int, plan text, note text, u timestamptz);
INSERT INTO src SELECT n, 'a', nullif(n, 3), '2024-01-01' FROM generate_series(1, 3) n;
SELECT inserted FROM scd2_sync('dated', 'src', key => 'id', updated_at => 'u', at => '2024-01-02');
SELECT inserted FROM scd2_sync('checked', 'src', key => 'id', at => '2024-01-02');

-- The values of a new column are loaded, at the load's time unless updated_at advanced.
ALTER TABLE src ADD seats int;
UPDATE src SET seats = 5 WHERE id < 3;
UPDATE src SET u = '2024-01-03' WHERE id = 2;
SELECT updated FROM scd2_sync('dated', 'src', dry_run => true);
SELECT * FROM scd2_sync('dated', 'src', at => '2024-01-04');
SELECT * FROM scd2_sync('checked', 'src', check_columns => 'plan', at => '2024-01-04');
SELECT id, seats, _scd2_start::date FROM dated ORDER BY 1, 3;
SELECT id, seats, _scd2_start::date FROM checked ORDER BY 1, 3;

-- Once it has values, it is a column like any other.
UPDATE src SET seats = 6, note = 'n' WHERE id = 3;
SELECT * FROM scd2_sync('dated', 'src', at => '2024-01-05');
SELECT * FROM scd2_sync('checked', 'src', check_columns => 'plan', at => '2024-01-05');
UPDATE src SET seats = NULL, note = NULL WHERE id = 3;

-- It may have been added by hand, and the table may ignore it.
ALTER TABLE src ADD tier text DEFAULT 'gold';
ALTER TABLE dated ADD tier text;
SELECT * FROM scd2_sync('dated', 'src', on_schema_change => 'fail', at => '2024-01-06');
ALTER TABLE checked ADD tier text;
SELECT scd2_enable('checked', ignore => 'tier');
SELECT * FROM scd2_sync('checked', 'src', check_columns => 'plan', at => '2024-01-06');
SELECT (SELECT count(tier) FROM dated_current), count(tier), count(*) FROM checked;

-- With both, a checked column counts whatever updated_at says.
UPDATE src SET plan = 'b', u = CASE id WHEN 1 THEN u WHEN 2 THEN '2024-01-07' END;
SELECT * FROM scd2_sync('dated', 'src', check_columns => 'plan', at => '2024-01-08');
SELECT id, plan, _scd2_start::date FROM ONLY dated ORDER BY 1;

SELECT * FROM scd2_check();
SELECT scd2_enable(tbl, protect => false) FROM unnest('{dated,checked}'::regclass[]) tbl;
SET client_min_messages = error;
DROP SCHEMA gains CASCADE;
