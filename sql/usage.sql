-- scd2_usage() and scd2_noisy_columns(), against a log kept by the writer
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset footer off
\set SHOW_CONTEXT never
SET client_min_messages = error;
CREATE ROLE regress_usage_reader;

CREATE PROCEDURE write_at_random() LANGUAGE plpgsql AS $$
DECLARE
  at timestamptz := '2020-01-01';
  key int;
  changed text[];
  op text;
  tbl text;
BEGIN
  FOR step IN 1..600 LOOP
    at := at + interval '4 hours';
    key := floor(random() * 80);
    changed := array_remove(ARRAY[CASE WHEN random() < 0.2 THEN 'plan' END,
      CASE WHEN random() < 0.8 THEN 'seen' END, CASE WHEN random() < 0.1 THEN 'spot' END], NULL);
    op := CASE WHEN NOT EXISTS (SELECT FROM t_current WHERE id = key) THEN 'insert'
               WHEN changed = '{}' THEN 'delete' ELSE 'update' END;
    PERFORM scd2_set_time(at);
    FOREACH tbl IN ARRAY '{t,twin}'::text[] LOOP
      EXECUTE format(CASE op
        WHEN 'insert' THEN $q$INSERT INTO %I VALUES ($1, 'new', 0, '(0,0)')$q$
        WHEN 'delete' THEN 'DELETE FROM %I WHERE id = $1'
        ELSE $q$UPDATE %I SET plan = CASE WHEN 'plan' = ANY ($2) THEN $3::text ELSE plan END,
                  seen = CASE WHEN 'seen' = ANY ($2) THEN $3 ELSE seen END,
                  spot = CASE WHEN 'spot' = ANY ($2) THEN point($3, 0) ELSE spot END
                WHERE id = $1$q$ END, tbl) USING key, changed, step;
    END LOOP;
    INSERT INTO log VALUES (at, key, op, CASE op WHEN 'update' THEN changed END);
  END LOOP;
END $$;

CREATE FUNCTION logged_usage(after timestamptz)
RETURNS TABLE (m date, keys bigint, v bigint, i bigint, u bigint, d bigint)
LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY
  SELECT to_char(at, 'YYYY-MM-01')::date, count(DISTINCT id), sum((op <> 'delete')::int),
         sum((op = 'insert')::int), sum((op = 'update')::int), sum((op = 'delete')::int)
  FROM log WHERE at > after GROUP BY 1 ORDER BY 1;
END $$;

\getenv top PG_ABS_SRCDIR
\cd :top
\set layout inline
\i sql/layouts/usage.sql
\set layout split
\i sql/layouts/usage.sql

-- Rows that were always there fall in no month.  The table has no key, and its
-- columns are named like the queries' own.
CREATE TABLE k (key int, opened int, names int);
INSERT INTO k VALUES (1, 1, 1), (1, 1, 1);
SELECT scd2_enable('k', start => '-infinity', prefix => '_fivetran');
BEGIN;
SELECT FROM scd2_set_time('2020-01-01');
UPDATE k SET names = NULL;
COMMIT;
SELECT * FROM scd2_usage('k');
SELECT column_name, changes, versions_saved, percent_saved FROM scd2_noisy_columns('k');

-- Nothing but a key
CREATE TABLE p (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE p_all PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO p VALUES (1), (2);
SELECT scd2_enable('p', start => '2020-01-01');
SELECT * FROM scd2_usage('p');
SELECT * FROM scd2_noisy_columns('p');

SELECT * FROM scd2_usage(NULL);
SELECT * FROM scd2_usage(1);
SELECT * FROM scd2_noisy_columns('p_all');

DROP TABLE k, p CASCADE;
DROP ROUTINE write_at_random, logged_usage;
DROP ROLE regress_usage_reader;
