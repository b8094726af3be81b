-- scd2_restore()
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset footer off
\set SHOW_CONTEXT never
SET client_min_messages = error;

-- On odd days write at random; on even days go back to a random earlier day.
CREATE PROCEDURE random_restores() LANGUAGE plpgsql AS $$
DECLARE
  back int;
  expected record;
  dry record;
  done record;
BEGIN
  FOR d IN 1..40 LOOP
    PERFORM scd2_set_time(date '2020-01-01' + d);
    IF d % 2 = 1 THEN
      DELETE FROM t WHERE random() < 0.2;
      UPDATE t SET v = nullif(floor(random() * 3), 0) WHERE random() < 0.4;
      INSERT INTO t SELECT g % 10, g / 10, 1, d FROM generate_series(0, 39) g
      WHERE random() < 0.3 ON CONFLICT DO NOTHING;
    ELSE
      back := 1 + floor(random() * (d - 1));
      SELECT count(*) FILTER (WHERE n.a IS NULL), count(*) FILTER (WHERE
               n.a = o.a AND (n.v, n.w) IS DISTINCT FROM (o.v, o.w)),
             count(*) FILTER (WHERE o.a IS NULL) INTO expected
      FROM (SELECT * FROM copies WHERE day = back) o
      FULL JOIN (SELECT * FROM copies WHERE day = d - 1) n USING (a, b);
      SELECT * INTO dry FROM scd2_restore('t', date '2020-01-01' + back, dry_run => true);
      SELECT * INTO done FROM scd2_restore('t', date '2020-01-01' + back);
      ASSERT dry = expected AND done = expected, format('%s %s %s', expected, dry, done);
      ASSERT (SELECT array_agg((a, b, v, w) ORDER BY a, b) FROM t_current) =
             (SELECT array_agg((a, b, v, w) ORDER BY a, b) FROM copies WHERE day = back);
    END IF;
    INSERT INTO copies SELECT d, * FROM t_current;
    COMMIT;
  END LOOP;
END $$;

\getenv top PG_ABS_SRCDIR
\cd :top
\set layout inline
\i sql/layouts/restore.sql
\set layout split
\i sql/layouts/restore.sql

-- Ignored columns come back with a row, but do not call for a restore; omitted
-- ones stay, or take their default.  An old updated_at does not date the change.
CREATE TABLE u (id int PRIMARY KEY, v int, seen int, secret text DEFAULT 'unset', at timestamptz);
INSERT INTO u SELECT g, 1, 1, 'kept', '2020-01-01' FROM generate_series(1, 3) g;
SELECT scd2_enable('u', ignore => 'seen', omit => 'secret', updated_at => 'at', start => '2020-01-01');
UPDATE u SET v = 2, seen = 2, at = '2020-02-01' WHERE id < 3;
UPDATE u SET v = 1, at = '2020-03-01' WHERE id = 2;
DELETE FROM u WHERE id = 3;
SELECT * FROM scd2_restore('u', '2020-01-15');
SELECT id, v, seen, secret, at, _scd2_start > '2021-01-01' AS new FROM ONLY u ORDER BY id;

-- A row goes back to its partition.
CREATE TABLE p (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
CREATE TABLE p_low PARTITION OF p FOR VALUES FROM (0) TO (10);
CREATE TABLE p_high PARTITION OF p DEFAULT;
INSERT INTO p VALUES (1, 1), (2, 2);
SELECT scd2_enable('p', start => '2020-01-01', prefix => '_fivetran');
UPDATE p SET id = id * id * id * id, v = 0;
SELECT * FROM scd2_restore('p', '2020-01-01');
SELECT tableoid::regclass, id, v FROM p ORDER BY id;

-- Without a key, equal rows are restored one by one.
CREATE TABLE k (v int);
INSERT INTO k VALUES (1), (1), (2), (2);
SELECT scd2_enable('k', start => '2020-01-01');
UPDATE k SET v = 3 WHERE v = 1;
DELETE FROM k WHERE v = 2;
SELECT * FROM scd2_restore('k', '2020-01-01');
SELECT v FROM k_current ORDER BY v;

-- It needs the rights that the DML would, and the caller's search_path can
-- capture nothing.
CREATE ROLE regress_restorer;
CREATE SCHEMA trap;
GRANT USAGE ON SCHEMA trap TO PUBLIC;
CREATE FUNCTION trap.caught(timestamptz, timestamptz) RETURNS boolean RETURN 1 / 0 = 1;
CREATE OPERATOR trap.> (FUNCTION = trap.caught, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR trap.<= (FUNCTION = trap.caught, LEFTARG = timestamptz, RIGHTARG = timestamptz);
UPDATE p SET v = 0;
SET ROLE regress_restorer;
SELECT * FROM scd2_restore('p', '2020-01-01', dry_run => true);
RESET ROLE;
GRANT SELECT, UPDATE (v) ON p TO regress_restorer;
ALTER TABLE p ENABLE ROW LEVEL SECURITY;
CREATE POLICY first ON p USING (id = 1);
SET ROLE regress_restorer;
SET search_path = trap, pg_catalog, public;
SELECT * FROM scd2_restore('p', '2020-01-01');
SELECT * FROM scd2_restore('p', '2020-01-01', columns => 'v');
RESET search_path;
RESET ROLE;
SELECT id, v FROM p ORDER BY id;
ALTER TABLE p DISABLE ROW LEVEL SECURITY;
SET ROLE regress_restorer;
SELECT * FROM scd2_restore('p', '2020-01-01');
RESET ROLE;

-- An instant at which the table was empty is one like any other.
CREATE TABLE e (id int PRIMARY KEY);
INSERT INTO e VALUES (1);
SELECT scd2_enable('e');
DELETE FROM e;
SELECT now() AS empty \gset
INSERT INTO e VALUES (2);
SELECT * FROM scd2_restore('e', :'empty');
SELECT * FROM scd2_restore('e', (SELECT beginning FROM scd2_tables WHERE tbl = 'e'::regclass));
DROP TABLE e CASCADE;

-- A time out of history mode is not taken for a time when the table was empty.
SELECT FROM scd2_disable('u');
SELECT now() AS off \gset
SELECT scd2_enable('u', omit => 'secret');
\set VERBOSITY sqlstate
SELECT * FROM scd2_restore('u', :'off');
\set VERBOSITY default
SELECT count(*) FROM u_current;

-- Bad arguments lose nothing.
SELECT * FROM scd2_restore('p', '2019-12-31');
SELECT * FROM scd2_restore('p', '-infinity');
SELECT * FROM scd2_restore('p', NULL);
SELECT * FROM scd2_restore(NULL, now());
SELECT * FROM scd2_restore('p', now(), dry_run => NULL);
SELECT * FROM scd2_restore('p', now(), '{}');
SELECT * FROM scd2_restore('p', now(), '[1]');
SELECT * FROM scd2_restore('p', now(), '{"nope": 1}');
SELECT * FROM scd2_restore('u', now(), '{"secret": "x"}');
SELECT * FROM scd2_restore('p', now(), columns => '{}');
SELECT * FROM scd2_restore('p', now(), columns => 'id');
SELECT * FROM scd2_restore('p', now(), columns => '_fivetran_start');
SELECT * FROM scd2_restore('u', now(), columns => 'secret');
SELECT scd2_prune('k', now()) > 0 AS pruned;
\set VERBOSITY sqlstate
SELECT * FROM scd2_restore('k', '2020-01-01');
\set VERBOSITY default
CREATE TABLE s (id int PRIMARY KEY);
SELECT scd2_enable('s', mode => 'soft_delete');
SELECT * FROM scd2_restore('s', now());

SELECT * FROM scd2_check();
DROP TABLE u, p, k, s CASCADE;
DROP SCHEMA trap CASCADE;
DROP PROCEDURE random_restores;
DROP ROLE regress_restorer;
