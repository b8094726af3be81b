-- scd2_estimate()
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset footer off
\set SHOW_CONTEXT never
SET client_min_messages = error;
\x on

-- Ten days in which 5% of the rows change each day
CREATE TABLE t (id int PRIMARY KEY, v int, note text);
INSERT INTO t SELECT g, 0, md5(g::text) FROM generate_series(1, 10000) g;
UPDATE t SET v = 1 WHERE id <= 5000;
SELECT FROM pg_stat_force_next_flush();

-- The database is new, so the server cannot know that.
SELECT rows, row_bytes, stats_since BETWEEN now() - interval '1 day' AND now() AS young,
       updates_per_day, versions_per_month, bytes_per_month, advice, readers
FROM scd2_estimate('t');
SELECT rows, inserts_per_day, updates_per_day, deletes_per_day, versions_per_month,
       growth_per_month, advice
FROM scd2_estimate('t', since => now() - interval '240 hours');
SELECT bytes_per_month FROM scd2_estimate('t', now() - interval '240 hours') \gset
SELECT advice FROM scd2_estimate('t', now() - interval '24 hours');

-- A month of it, in each layout, comes within 15% of the estimate.
CREATE FUNCTION real_month(layout text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  bytes bigint;
BEGIN
  CREATE TABLE copy (LIKE t INCLUDING ALL);
  INSERT INTO copy TABLE t;
  PERFORM scd2_enable('copy', layout => layout, start => '2020-01-01');
  FOR day IN 1..30 LOOP
    PERFORM scd2_set_time(date '2020-01-01' + day);
    UPDATE copy SET v = v + 1 WHERE id % 20 = day % 20;
  END LOOP;
  ASSERT (SELECT count(*) FROM copy_scd2_archive) = 15000;
  ASSERT (SELECT rows = 10000 AND advice LIKE '%in history mode already%' FROM scd2_estimate('copy'));
  ASSERT NOT EXISTS (SELECT FROM scd2_check('copy'));
  bytes := pg_total_relation_size('copy_scd2_archive');
  DROP TABLE copy CASCADE;
  RETURN bytes;
END $$;
SELECT real_month('inline')::float8 / :bytes_per_month BETWEEN 0.85 AND 1.15 AS inline;
SELECT real_month('split')::float8 / :bytes_per_month BETWEEN 0.85 AND 1.15 AS split;

-- What reads the table
CREATE VIEW t_report AS SELECT sum(v) FROM t;
CREATE TABLE child (id int REFERENCES t);
CREATE FUNCTION t_count() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
SELECT advice, array_to_string(readers, E'\n') AS readers FROM scd2_estimate('t', now() - interval '240 hours');

-- A large value is copied into every version, and the estimate says so.
CREATE TABLE docs (id int PRIMARY KEY, hits int, title text, body text);
ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
INSERT INTO docs SELECT g, 0, 'title', repeat('x', 20000) FROM generate_series(1, 50) g;
UPDATE docs SET hits = 1;
SELECT FROM pg_stat_force_next_flush();
SELECT bytes_per_month, substring(advice FROM 'Column[^\n]*') AS advice
FROM scd2_estimate('docs', now() - interval '720 hours') \gset
\echo :advice
SELECT FROM scd2_enable('docs');
UPDATE docs SET hits = 2;
SELECT pg_total_relation_size('docs_scd2_archive')::float8 / :bytes_per_month BETWEEN 0.85 AND 1.25 AS close;
SELECT FROM scd2_enable('docs', omit => 'body');
SELECT bytes_per_month < :bytes_per_month / 20 AS far_less, advice ~ 'Column' AS advised
FROM scd2_estimate('docs', now() - interval '720 hours');
DROP TABLE docs CASCADE;

-- A log, over partitions and without a key
CREATE TABLE log (n int) PARTITION BY RANGE (n);
CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (100);
CREATE TABLE log_2 PARTITION OF log DEFAULT;
SELECT rows, row_bytes, versions_per_month, bytes_per_month, advice FROM scd2_estimate('log', '2020-01-01');
INSERT INTO log SELECT generate_series(1, 1000);
SELECT FROM pg_stat_force_next_flush();
SELECT rows, inserts_per_day, versions_per_month, advice FROM scd2_estimate('log', now() - interval '48 hours');

-- A queue
DELETE FROM log WHERE n > 10;
SELECT FROM pg_stat_force_next_flush();
SELECT rows, deletes_per_day, versions_per_month, advice FROM scd2_estimate('log', now() - interval '48 hours');

SET track_counts = off;
SELECT updates_per_day, advice FROM scd2_estimate('log', '2020-01-01');
RESET track_counts;

-- Writes count before the session has reported them, and only once.
BEGIN;
CREATE TABLE fresh AS SELECT generate_series(1, 100) AS n;
UPDATE fresh SET n = -n WHERE n <= 5;
SELECT inserts_per_day, updates_per_day FROM scd2_estimate('fresh', now() - interval '24 hours');
COMMIT;
SELECT inserts_per_day, updates_per_day FROM scd2_estimate('fresh', now() - interval '24 hours');
DROP TABLE fresh;

-- A table too large to count is sampled.
CREATE UNLOGGED TABLE wide (id int, pad char(900)) WITH (fillfactor = 10);
INSERT INTO wide SELECT g, '' FROM generate_series(1, 3000) g;
SELECT rows BETWEEN 2850 AND 3150 AS about_right, row_bytes FROM scd2_estimate('wide');

\x off
CREATE ROLE regress_estimator;
SET ROLE regress_estimator;
SELECT rows FROM scd2_estimate('t');
RESET ROLE;
GRANT SELECT ON t TO regress_estimator;
SET ROLE regress_estimator;
SELECT rows FROM scd2_estimate('t');
RESET ROLE;

SELECT rows FROM scd2_estimate(NULL);
SELECT rows FROM scd2_estimate(1);
SELECT rows FROM scd2_estimate('t_report');
SELECT rows FROM scd2_estimate('t', '-infinity');
SELECT rows, updates_per_day FROM scd2_estimate('t', now() + interval '1 day');

-- A reset starts the period again.
SELECT FROM pg_stat_reset();
SELECT stats_since = (SELECT stats_reset FROM pg_stat_database WHERE datname = current_database()) AS since_reset
FROM scd2_estimate('t');

DROP TABLE t, child, log, wide CASCADE;
DROP FUNCTION real_month, t_count;
DROP ROLE regress_estimator;
