-- Soft-delete mode, the optional columns, and tables without a key.
SET client_min_messages = warning;
CREATE SCHEMA mo;
SET search_path = mo, public;
\pset format unaligned
\pset tuples_only on

-- Live to soft-delete: one row a key, with deleted ones flagged.
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a');
SELECT scd2_enable('t', mode => 'Soft_Delete');
PREPARE show AS
SELECT string_agg(id || v || CASE WHEN _scd2_deleted THEN '+' WHEN _scd2_active THEN '*' ELSE '' END,
	' ' ORDER BY id, _scd2_start) FROM t;
UPDATE t SET v = 'b';
DELETE FROM t WHERE id > 1;
EXECUTE show;
INSERT INTO t VALUES (2, 'c');
EXECUTE show;
BEGIN;
INSERT INTO t VALUES (3, 'fleeting');
DELETE FROM t WHERE id IN (2, 3);
INSERT INTO t VALUES (2, 'd');
COMMIT;
EXECUTE show;

-- To history, which loses nothing, and back, which does.
SELECT scd2_enable('t', mode => 'history');
UPDATE t SET v = 'e';
DELETE FROM t WHERE id = 2;
EXECUTE show;
SELECT scd2_enable('t', mode => 'soft_delete');
SELECT scd2_enable('t', mode => 'soft_delete', drop_history => true);
EXECUTE show;

-- To live, keeping the versions or not.
SELECT scd2_disable('t');
SELECT * FROM t;
SELECT scd2_enable('t', mode => 'soft_delete');
SELECT scd2_enable('t', mode => 'soft_delete', drop_history => true);
EXECUTE show;
SELECT scd2_disable('t', drop_history => true);

-- The deleted column is filled in for versions that were closed without it.
SELECT scd2_enable('t');
UPDATE t SET v = 'f';
DELETE FROM t;
INSERT INTO t VALUES (1, 'g');
SELECT scd2_enable('t', deleted_column => true);
EXECUTE show;
SELECT scd2_enable('t', deleted_column => false);
SELECT count(*) FROM t_history;

-- Who opened and who closed each version.
SELECT scd2_enable('t', actor => true);
SET scd2.actor = 'ann';
UPDATE t SET v = 'h';
SET scd2.actor = 'bo';
UPDATE t SET v = v, _scd2_opened_by = 'forged';
DELETE FROM t;
RESET scd2.actor;
INSERT INTO t VALUES (1, 'i');
SELECT v, replace(_scd2_opened_by, session_user, 'me'), _scd2_closed_by FROM t ORDER BY _scd2_start;
SELECT scd2_enable('t', actor => false);
SELECT scd2_enable('t', actor => false, drop_history => true);

-- Without a key, identical rows stay distinct.
CREATE TABLE bag (v text);
INSERT INTO bag VALUES ('same'), ('same');
SELECT scd2_enable('bag');
SELECT key FROM scd2_tables WHERE tbl = 'bag'::regclass;
INSERT INTO bag VALUES ('same');
UPDATE bag SET v = 'changed', _scd2_id = 'forged' WHERE _scd2_id = (SELECT min(_scd2_id) FROM bag);
UPDATE bag SET v = 'again' WHERE v = 'changed';
DELETE FROM bag WHERE _scd2_id = (SELECT max(_scd2_id) FROM bag);
SELECT string_agg(_scd2_index || ':' || v || CASE WHEN _scd2_active THEN '*' ELSE '' END, ' '
	ORDER BY _scd2_index) COLLATE "C"
FROM bag GROUP BY _scd2_id ORDER BY 1;
SELECT * FROM bag_current ORDER BY v;
SELECT scd2_enable('bag', prefix => '_fivetran', layout => 'split');
SELECT max(_fivetran_index) FROM bag;
SELECT * FROM scd2_check();
SELECT scd2_disable('bag');
SELECT * FROM bag ORDER BY v;

SET client_min_messages = error;
DROP SCHEMA mo CASCADE;
