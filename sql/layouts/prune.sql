CREATE TABLE t (id int PRIMARY KEY, v int);
SELECT scd2_enable('t', layout => :'layout');
SELECT FROM setseed(0.75);
DO $$ BEGIN
  FOR day IN 0..29 LOOP
    PERFORM scd2_set_time(date '2020-01-01' + day);
    DELETE FROM t WHERE random() < 0.1;
    UPDATE t SET v = day WHERE random() < 0.3;
    INSERT INTO t SELECT g, day FROM generate_series(1, 40) g WHERE random() < 0.3 ON CONFLICT DO NOTHING;
    COMMIT;
  END LOOP;
END $$;
CREATE TABLE versions AS SELECT * FROM t_history;
CREATE VIEW states AS
  SELECT at, id, v FROM generate_series(timestamptz '2020-01-15', '2020-02-01', '12 hours') at, t_as_of(at);
CREATE TABLE old_states AS TABLE states;
CREATE VIEW changes AS
  SELECT changed_at, operation, (old_row).id AS old_id, (old_row).v AS old_v, (new_row).id, (new_row).v, held_for
  FROM transitions(NULL::t);
CREATE TABLE old_changes AS SELECT * FROM changes WHERE changed_at > '2020-01-15';

-- If nothing goes, nothing is unknown.
SET client_min_messages = warning;
SELECT scd2_prune('t', '2020-01-01 12:00'), scd2_prune('t', '-infinity');
SELECT count(*) FROM as_of(NULL::t, '2019-01-01');

SELECT scd2_prune('t', '2020-01-15') AS removed,
       (SELECT count(*) FROM versions WHERE _scd2_end <= '2020-01-15') AS expected;
SELECT differences('t_history', $$(SELECT * FROM versions WHERE _scd2_end > '2020-01-15')$$) AS versions,
       differences('states', 'old_states') AS states;

-- Survivors began before the horizon or at it, and none became an insert.
SELECT count(*) FILTER (WHERE _scd2_start < '2020-01-15') AS before,
       count(*) FILTER (WHERE _scd2_start = '2020-01-15') AS at FROM t_history;
SELECT differences('changes', 'old_changes') AS changes, count(*) AS among FROM old_changes;

-- Asking before the horizon warns; it never moves back.
SELECT scd2_prune('t', '2020-01-10');
SELECT count(*) > 0 AS some FROM as_of(NULL::t, '2020-01-14 23:59:59.999999');
SELECT count(*) > 0 AS some FROM t_as_of('2020-01-14');
SELECT count(*) > 0 AS some FROM as_of(NULL::t, '2020-01-15');
SELECT * FROM scd2_check();

-- Retention does nothing until scd2_maintain() runs, which reports each batch.
SET client_min_messages = error;
SELECT scd2_enable('t', retention => now() - '2020-01-20 12:00');
UPDATE t SET v = -1 WHERE id = 1;
SELECT count(*) AS due FROM t_history WHERE _scd2_end <= '2020-01-20 12:00';
SELECT count(*) AS kept FROM t_history WHERE _scd2_end > '2020-01-20 12:00';
SET client_min_messages = notice;
CALL scd2_maintain(batch_size => 20);
CALL scd2_maintain();
SELECT count(*) AS kept, min(_scd2_end) FROM t_history;
SET client_min_messages = error;
SELECT * FROM scd2_check();

-- Pruning what this very transaction closed
BEGIN;
UPDATE t SET v = v + 100;
SELECT scd2_prune('t', now()) > 0 AS pruned;
UPDATE t SET v = v - 100;
COMMIT;
SELECT count(*) AS closed FROM t_scd2_archive;
SELECT * FROM scd2_check();
DROP TABLE t, versions, old_states, old_changes CASCADE;

-- The BRIN index after space is reused.  Twelve days of versions lie in order;
-- the first six are pruned, and six more take their place.
CREATE TABLE t (id int PRIMARY KEY, v int, pad char(200) DEFAULT '');
SELECT scd2_enable('t', layout => :'layout');
SELECT indexrelid::regclass AS brin FROM pg_index
WHERE indrelid = 't_scd2_archive'::regclass AND NOT indisprimary \gset
CALL follow_ddl(false);
ALTER TABLE t_scd2_archive SET (autovacuum_enabled = off);
ALTER INDEX :brin SET (pages_per_range = 2);
REINDEX INDEX :brin;
CALL follow_ddl(true);
CALL write_days(0, 12);
VACUUM t_scd2_archive;
SELECT pg_relation_size('t_scd2_archive') AS size \gset
SELECT scd2_enable('t', retention => now() - '2020-01-07 12:00');
CALL scd2_maintain('t');
CALL wait_for_old_snapshots();
CALL scd2_maintain('t');
VACUUM t_scd2_archive;
CALL write_days(13, 18);
SELECT pg_relation_size('t_scd2_archive') <= 1.02 * :size AS reused;
SELECT share_read('2020-01-08') < 0.12 AS one_day_of_twelve;

-- scd2_prune() alone leaves wide summaries, which the next run narrows.
SELECT scd2_prune('t', '2020-01-13 12:00');
CALL wait_for_old_snapshots();
VACUUM t_scd2_archive;
CALL write_days(19, 24);
SELECT share_read('2020-01-14') > 0.5 AS wide;
CALL scd2_maintain('t');
SELECT share_read('2020-01-14') < 0.15 AS one_day_of_twelve;
SELECT * FROM scd2_check();
DROP TABLE t CASCADE;
