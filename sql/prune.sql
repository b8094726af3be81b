-- scd2_prune(), retention and scd2_maintain()
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset footer off
\set SHOW_CONTEXT never
SET client_min_messages = error;

CREATE FUNCTION differences(a text, b text, OUT n bigint) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE format('WITH a AS (SELECT * FROM %s x), b AS (SELECT * FROM %s x) SELECT count(*) FROM
    ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a)) d', a, b) INTO n;
END $$;

CREATE PROCEDURE write_days(first int, last int) LANGUAGE plpgsql AS $$ BEGIN
  FOR day IN first..last LOOP
    PERFORM scd2_set_time(date '2020-01-01' + day);
    INSERT INTO t (id, v) SELECT g, day FROM generate_series(1, 500) g
    ON CONFLICT (id) DO UPDATE SET v = day;
    COMMIT;
  END LOOP;
END $$;

-- An autovacuum worker's snapshot would keep pruned rows in the summaries.
CREATE PROCEDURE wait_for_old_snapshots() LANGUAGE plpgsql AS $$
DECLARE
  newest xid := pg_current_xact_id()::xid;
BEGIN
  LOOP
    COMMIT;
    EXIT WHEN NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid <> pg_backend_pid()
      AND greatest(age(backend_xmin), age(backend_xid)) >= age(newest));
    PERFORM pg_sleep(0.01);
  END LOOP;
END $$;

-- The share of the archive that the index makes a query read
CREATE FUNCTION share_read(ended timestamptz) RETURNS float8
LANGUAGE plpgsql SET enable_seqscan = off SET enable_indexscan = off AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE format('EXPLAIN (ANALYZE, FORMAT JSON) SELECT v FROM t_scd2_archive WHERE _scd2_end = %L', ended) INTO plan;
  ASSERT (plan #>> '{0,Plan,Actual Rows}')::numeric = 500;
  RETURN (plan #>> '{0,Plan,Lossy Heap Blocks}')::float8 * current_setting('block_size')::int
         / pg_relation_size('t_scd2_archive');
END $$;

\getenv top PG_ABS_SRCDIR
\cd :top
\i sql/layouts/follow_ddl.sql
\set layout inline
\i sql/layouts/prune.sql
\set layout split
\i sql/layouts/prune.sql

-- Each role maintains its own tables.  A damaged table does not stop the run,
-- and a missing index only slows it.
CREATE ROLE regress_pruner;
CREATE TABLE mine (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE mine_all PARTITION OF mine FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE broken (id int PRIMARY KEY);
CREATE TABLE theirs (id int);
CREATE TABLE ancient (id int);
GRANT CREATE ON SCHEMA public TO regress_pruner;
ALTER TABLE mine OWNER TO regress_pruner;
ALTER TABLE mine_all OWNER TO regress_pruner;
DO $$ DECLARE tbl text; BEGIN
  FOREACH tbl IN ARRAY '{mine,broken,theirs,ancient}'::text[] LOOP
    EXECUTE format('INSERT INTO %I VALUES (1), (2)', tbl);
    PERFORM scd2_enable(tbl::regclass, start => '2020-01-01', prefix => '_fivetran',
      retention => CASE tbl WHEN 'ancient' THEN interval '3000000 days' ELSE '1 month' END);
    PERFORM scd2_set_time('2020-02-01');
    EXECUTE format('DELETE FROM %I', tbl);
    COMMIT;
  END LOOP;
END $$;
ALTER TABLE mine ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
GRANT ALL ON theirs TO regress_pruner;
CALL follow_ddl(false);
ALTER TABLE broken DROP CONSTRAINT broken_pkey;
SELECT format('DROP INDEX %s', indexrelid::regclass) AS drop_brin
FROM pg_index WHERE indrelid = 'theirs_scd2_archive'::regclass AND NOT indisprimary \gset
:drop_brin;
CALL follow_ddl(true);

SET client_min_messages = notice;
SET ROLE regress_pruner;
DO $$ BEGIN CALL scd2_maintain(); END $$;
CALL scd2_maintain('theirs');
SELECT scd2_prune('theirs', now());
RESET ROLE;
CALL scd2_maintain();
SELECT count(*) FROM ancient_history;

-- The horizon outlasts a time out of history mode.
SET client_min_messages = warning;
CREATE TABLE paused (id int PRIMARY KEY, v int);
INSERT INTO paused VALUES (1, 0), (2, 0);
SELECT scd2_enable('paused', start => '2020-01-01');
BEGIN;
SELECT FROM scd2_set_time('2021-01-01');
UPDATE paused SET v = 1 WHERE id = 1;
COMMIT;
SELECT scd2_prune('paused', '2022-01-01');
SELECT FROM scd2_disable('paused');
SELECT scd2_enable('paused');
SELECT id FROM as_of(NULL::paused, '2020-06-01');
SELECT count(*) FROM transitions(NULL::paused, until => '2023-01-01');
SELECT * FROM scd2_restore('paused', '2020-06-01');
DROP TABLE paused CASCADE;

-- A prune up to now leaves its own transaction's changes, which are not final.
CREATE TABLE own (id int PRIMARY KEY, v int);
INSERT INTO own VALUES (1, 0), (2, 0);
SELECT scd2_enable('own', start => '2020-01-01');
UPDATE own SET v = 1;
BEGIN;
SET LOCAL scd2.stamp = 'commit';
UPDATE own SET v = 2 WHERE id = 1;
SELECT scd2_prune('own', now());
SELECT now() AS pruned \gset
COMMIT;
SELECT id, v FROM as_of(NULL::own, :'pruned') ORDER BY id;
BEGIN;
SELECT scd2_prune('own', now());
UPDATE own SET v = 3 WHERE id = 2;
COMMIT;
SELECT key, old_value, new_value FROM transitions('own');
DROP TABLE own CASCADE;

-- Bad arguments
SELECT scd2_prune('ancient', now() + interval '1 hour');
SELECT scd2_prune('ancient', 'infinity');
SELECT scd2_prune('ancient', NULL);
SELECT scd2_prune(NULL, now());
SELECT scd2_prune('ancient_scd2_archive', now());
CALL scd2_maintain(batch_size => 0);
CALL scd2_maintain(batch_size => NULL);
CALL scd2_maintain(1);
BEGIN;
CALL scd2_maintain();
ROLLBACK;
BEGIN READ ONLY;
SELECT scd2_prune('ancient', now());
ROLLBACK;

SET client_min_messages = error;
DROP TABLE mine, broken, theirs, ancient CASCADE;
DROP ROUTINE differences, write_days, wait_for_old_snapshots, share_read, follow_ddl;
DROP OWNED BY regress_pruner;
DROP ROLE regress_pruner;
