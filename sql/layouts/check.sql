CREATE TABLE t (id int PRIMARY KEY, v int);
SELECT scd2_enable('t', layout => :'layout');
BEGIN;
DO $$ BEGIN
  PERFORM scd2_set_time('2020-01-01'); INSERT INTO t SELECT g, 1 FROM generate_series(1, 9) g;
  PERFORM scd2_set_time('2020-02-01'); UPDATE t SET v = 2;
  PERFORM scd2_set_time('2020-03-01'); UPDATE t SET v = 3;
  PERFORM scd2_set_time('2020-04-01'); DELETE FROM t WHERE id IN (8, 9);
  PERFORM scd2_set_time('2020-05-01'); INSERT INTO t VALUES (9, 4);
END $$;
COMMIT;

-- Touching windows, a deleted key and a gap are all sound.
SELECT * FROM scd2_check('t');

-- Damaged windows.  Key 2's first version covers both of the others.
BEGIN;
SET LOCAL session_replication_role = replica;
UPDATE t_scd2_archive SET _scd2_end = '2020-02-01 00:00:00.000001' WHERE id = 1 AND v = 1;
UPDATE t_scd2_archive SET _scd2_end = '2020-06-01' WHERE id = 2 AND v = 1;
UPDATE t_scd2_archive SET _scd2_end = '9999-12-31' WHERE id = 3 AND v = 2;
UPDATE t_scd2_archive SET _scd2_end = _scd2_start WHERE id = 4 AND v = 1;
UPDATE t_scd2_archive SET _scd2_end = '2019-01-01' WHERE id = 5 AND v = 1;
UPDATE ONLY t SET _scd2_active = false WHERE id = 6;
UPDATE ONLY t SET _scd2_end = '2021-01-01' WHERE id = 7;
UPDATE ONLY t SET _scd2_start = '2020-03-01' WHERE id = 9;
SELECT * FROM scd2_check('t') ORDER BY key, detail;
ROLLBACK;

-- Triggers
BEGIN;
CALL follow_ddl(false);
ALTER TABLE t DISABLE TRIGGER ALL;
ALTER TABLE t_scd2_archive DISABLE TRIGGER ALL;
SELECT problem, detail FROM scd2_check('t');
ROLLBACK;
SELECT * FROM without_each_trigger('t');
SELECT * FROM without_each_trigger('t_scd2_archive');

-- Indexes
BEGIN;
CALL follow_ddl(false);
SELECT format('DROP INDEX %s', indexrelid::regclass) AS drop_brin
FROM pg_index WHERE indrelid = 't_scd2_archive'::regclass AND NOT indisprimary \gset
:drop_brin;
SELECT problem, detail FROM scd2_check('t');
ALTER TABLE t DROP CONSTRAINT t_pkey;
SELECT problem, detail FROM scd2_check('t');
SELECT format('ALTER TABLE t_scd2_archive DROP CONSTRAINT %I', conname) AS drop_key
FROM pg_constraint WHERE conrelid = 't_scd2_archive'::regclass AND contype = 'p' \gset
:drop_key;
SELECT problem, detail FROM scd2_check('t');
ROLLBACK;

-- An archive out of step
BEGIN;
CALL follow_ddl(false);
SELECT 'ALTER TABLE t_scd2_archive NO INHERIT t' WHERE :'layout' = 'inline' \gexec
ALTER TABLE t ADD COLUMN w int;
SELECT problem, detail FROM scd2_check('t');
ROLLBACK;
BEGIN;
CALL follow_ddl(false);
ALTER TABLE t_scd2_archive OWNER TO regress_check_reader;
SELECT problem, detail FROM scd2_check('t');
ROLLBACK;
BEGIN;
CALL follow_ddl(false);
GRANT SELECT (v) ON t_scd2_archive TO regress_check_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SELECT problem, detail FROM scd2_check('t');
ROLLBACK;
BEGIN;
CALL follow_ddl(false);
CREATE POLICY odd ON t USING (id % 2 = 1);
SELECT problem, detail FROM scd2_check('t');
ROLLBACK;

-- Generated objects; and scd2_repair() leaves nothing to report
BEGIN;
CALL follow_ddl(false);
DROP VIEW t_current;
DROP FUNCTION t_as_of(timestamptz, int);
:drop_brin;
SELECT problem, detail FROM scd2_check('t');
CALL follow_ddl(true);
SELECT FROM scd2_repair('t');
SELECT problem, detail FROM scd2_check('t');
ROLLBACK;

SELECT * FROM scd2_check();
DROP TABLE t CASCADE;
