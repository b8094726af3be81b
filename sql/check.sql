-- scd2_check() finds damage, which is injected behind scd2's back.
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset footer off
\set SHOW_CONTEXT never
SET client_min_messages = error;
CREATE ROLE regress_check_reader;

-- Drop each trigger in turn, and see what a check of all tables says.
CREATE FUNCTION without_each_trigger(rel regclass)
RETURNS TABLE (problem text, detail text) LANGUAGE plpgsql AS $$
DECLARE
  name name;
BEGIN
  FOR name IN SELECT tgname FROM pg_trigger WHERE tgrelid = rel ORDER BY tgtype LOOP
    BEGIN
      EXECUTE format('DROP TRIGGER %I ON %s', name, rel);
      RETURN QUERY SELECT c.problem, c.detail FROM scd2_check() c;
      RAISE SQLSTATE 'U0001';
    EXCEPTION WHEN SQLSTATE 'U0001' THEN NULL;
    END;
  END LOOP;
END $$;

\getenv top PG_ABS_SRCDIR
\cd :top
\i sql/layouts/follow_ddl.sql
\set layout inline
\i sql/layouts/check.sql
\set layout split
\i sql/layouts/check.sql

-- Every leaf partition needs its triggers.  Columns may be named like the
-- check's own, and the prefix is the table's.
CREATE TABLE p (opened int, live text, PRIMARY KEY (opened, live)) PARTITION BY LIST (live);
CREATE TABLE p_a PARTITION OF p FOR VALUES IN ('a');
CREATE TABLE p_b PARTITION OF p FOR VALUES IN ('b');
INSERT INTO p VALUES (1, 'a'), (1, 'b');
SELECT scd2_enable('p', prefix => '_fivetran', start => '2020-01-01');
SELECT * FROM scd2_check('p');
BEGIN;
CALL follow_ddl(false);
SELECT format('DROP TRIGGER %I ON p_b', tgname) FROM pg_trigger
WHERE tgrelid = 'p_b'::regclass AND tgparentid = 0 \gexec
ALTER TABLE p_a DISABLE TRIGGER ALL;
SET LOCAL session_replication_role = replica;
UPDATE p SET _fivetran_active = false WHERE live = 'b';
SELECT problem, key, detail FROM scd2_check('p');
ROLLBACK;

-- The triggers must fire for replicated changes if and only if asked to.
CREATE TABLE r (v int);
INSERT INTO r VALUES (1), (1);
SELECT scd2_enable('r', on_replica => true);
SELECT * FROM scd2_check('r');
BEGIN;
CALL follow_ddl(false);
ALTER TABLE r ENABLE TRIGGER ALL;
SELECT format('ALTER TABLE p_a ENABLE ALWAYS TRIGGER %I', tgname) FROM pg_trigger
WHERE tgrelid = 'p_a'::regclass AND tgparentid = 0 \gexec
SELECT tbl, problem, detail FROM scd2_check();
ROLLBACK;

-- A policy that the archive could not be given is reported like any other.
BEGIN;
CREATE TABLE o (id int PRIMARY KEY, secret text);
SELECT scd2_enable('o', omit => 'secret');
CALL follow_ddl(false);
CREATE POLICY knows ON o USING (secret = current_user);
SELECT problem, detail FROM scd2_check('o');
ROLLBACK;

-- Rights: versions are checked only for those who may read them all.
GRANT SELECT ON r TO regress_check_reader;
SET ROLE regress_check_reader;
SELECT * FROM scd2_check();
SELECT * FROM scd2_check('p');
RESET ROLE;
ALTER TABLE r ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON r USING (v > 1);
SELECT * FROM scd2_check();
SET ROLE regress_check_reader;
SELECT * FROM scd2_check('r');
RESET ROLE;

-- Bad arguments
CREATE TABLE plain (id int);
SELECT * FROM scd2_check('plain');
SELECT * FROM scd2_check('p_a');
SELECT * FROM scd2_check('r_scd2_archive');
SELECT * FROM scd2_check('r_current');
SELECT * FROM scd2_check(1);

BEGIN READ ONLY;
SELECT * FROM scd2_check();
COMMIT;

DROP TABLE p, r, plain CASCADE;
DROP ROUTINE without_each_trigger, follow_ddl;
DROP ROLE regress_check_reader;
