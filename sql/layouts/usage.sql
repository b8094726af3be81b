CREATE TABLE t (id int PRIMARY KEY, plan text, seen int, spot point);
SELECT scd2_enable('t', layout => :'layout');
CREATE TABLE twin (id int PRIMARY KEY, plan text, seen int, spot point);
SELECT scd2_enable('twin', layout => :'layout', ignore => 'seen');
CREATE TABLE log (at timestamptz, id int, op text, changed text[]);
SELECT * FROM scd2_usage('t');
SELECT * FROM scd2_noisy_columns('t');
SELECT FROM setseed(0.5);
CALL write_at_random();

SELECT * FROM scd2_usage('t');
SELECT array(SELECT u::text FROM scd2_usage('t') u) = array(SELECT l::text FROM logged_usage('-infinity') l) AS as_logged;

-- Months are the session's.
SET timezone = 'Pacific/Auckland';
SELECT array(SELECT u::text FROM scd2_usage('t') u) = array(SELECT l::text FROM logged_usage('-infinity') l) AS as_logged;
SELECT versions FROM scd2_usage('t') LIMIT 1;
SET timezone = 'UTC';

SELECT * FROM scd2_noisy_columns('t');
SELECT c AS column_name, count(*) AS changes, count(*) FILTER (WHERE changed = ARRAY[c]) AS alone,
       round(100.0 * count(*) FILTER (WHERE changed = ARRAY[c]) /
             (SELECT count(*) FROM log WHERE op = 'update'), 1) AS percent
FROM log, unnest(changed) c GROUP BY 1 ORDER BY 3 DESC;

-- The twin got the same writes and ignores the column: that is the saving.
SELECT versions_saved = (SELECT count(*) FROM t_history) - (SELECT count(*) FROM twin_history) AS versions,
       bytes_saved = (SELECT sum(pg_column_size(a.*)) FROM t_scd2_archive a) -
                     (SELECT sum(pg_column_size(a.*)) FROM twin_scd2_archive a) AS bytes
FROM scd2_noisy_columns('t') WHERE column_name = 'seen';
SELECT column_name FROM scd2_noisy_columns('twin');

-- After a prune, survivors are not counted as inserts.
SELECT scd2_prune('t', '2020-02-15') > 0 AS pruned;
SELECT array(SELECT u::text FROM scd2_usage('t') u) = array(SELECT l::text FROM logged_usage('2020-02-15') l) AS as_logged;

-- A reader counts what it may read.
SET ROLE regress_usage_reader;
SELECT * FROM scd2_usage('t');
SELECT * FROM scd2_noisy_columns('t');
RESET ROLE;
GRANT SELECT ON t TO regress_usage_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON t USING (id < 3);
SET ROLE regress_usage_reader;
SELECT max(active_rows) FROM scd2_usage('t');
SELECT sum(changes) AS changes FROM scd2_noisy_columns('t') \gset
RESET ROLE;
SELECT sum(cardinality(changed)) = :changes AS as_logged FROM log WHERE id < 3 AND at > '2020-02-15';

SELECT * FROM scd2_check();
DROP TABLE t, twin, log CASCADE;
