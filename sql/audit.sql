-- The load log, and the rights that a load needs.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE ROLE regress_audit_ann;
CREATE ROLE regress_audit_bob;
CREATE SCHEMA audited;
GRANT ALL ON SCHEMA audited TO regress_audit_ann, regress_audit_bob;
SET search_path = audited, public;
SET ROLE regress_audit_ann;

SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = 'scd2_audit'::regclass ORDER BY attnum;

CREATE TABLE src (id int, v text, u timestamptz);
INSERT INTO src VALUES (1, 'a', '2024-01-01'), (2, 'a', '2024-01-01'), (2, 'b', '2024-01-01');

-- A failed first load leaves an entry and no table.
SELECT status, inserted FROM scd2_sync('t', 'src', key => 'id', updated_at => 'u', on_error => 'log');
SELECT to_regclass('t');
UPDATE src SET id = 3 WHERE v = 'b';
SELECT status FROM scd2_sync('t', 'src', key => 'id', updated_at => 'u', on_error => 'log');

-- Deletes count as rows; a dry run and an error that is raised leave no entry.
UPDATE src SET v = 'c', u = '2024-01-02' WHERE id = 1;
DELETE FROM src WHERE id = 2;
SELECT status FROM scd2_sync('t', 'src', dry_run => true);
SELECT status FROM scd2_sync('t', 'src', max_delete_ratio => 0);
SELECT status FROM scd2_sync('t', 'src');

-- A load that fails while writing leaves no row, no column and no warning.
ALTER TABLE t ADD CONSTRAINT small CHECK (id < 100);
ALTER TABLE src ADD COLUMN w int;
UPDATE src SET v = 'd', u = '2024-01-03' WHERE id = 1;
UPDATE src SET v = 'late' WHERE id = 3;
INSERT INTO src VALUES (100, 'big', '2024-01-03');
\set VERBOSITY terse
SELECT status, inserted, updated FROM scd2_sync('t', 'src', on_error => 'log');
\set VERBOSITY default
SELECT * FROM t_current ORDER BY id;
DELETE FROM src WHERE id = 100;
SELECT status, skipped FROM scd2_sync('t', 'src');

SELECT schema, "table", operation, status, rows_updated_or_inserted AS rows, progress,
       update_started <= start AND start <= done AS in_order, left(message, 50) AS message
FROM scd2_audit ORDER BY id;
SELECT a.status, w."table", w.kind, w.key, w.message
FROM scd2_audit_warning w JOIN scd2_audit a ON a.id = w.audit_id ORDER BY kind;

-- The loads of one transaction share update_id and update_started.
SELECT count(DISTINCT update_id) = count(*) FROM scd2_audit;
UPDATE src SET v = 'b' WHERE id = 3;
BEGIN;
SELECT status FROM scd2_sync('t', 'src');
SELECT status FROM scd2_sync('other', 'src', key => 'id', updated_at => 'u');
SELECT count(*), count(DISTINCT update_id) FROM scd2_audit WHERE update_started = now();
COMMIT;

-- Skipped rows are listed up to a limit, and all counted.
INSERT INTO src SELECT n, 'x', 'infinity' FROM generate_series(101, 1105) n;
SELECT skipped FROM scd2_sync('other', 'src');
SELECT message, count(*) FROM scd2_audit_warning WHERE "table" = 'other' GROUP BY 1 ORDER BY 1;
DELETE FROM src WHERE id > 100;

-- A cancel is not a failure to log.
CREATE VIEW cancels AS SELECT * FROM src
WHERE CASE WHEN pg_cancel_backend(pg_backend_pid()) THEN pg_sleep(60)::text = '' END;
RESET ROLE;
\set VERBOSITY terse
SELECT status FROM scd2_sync('t', 'cancels', on_error => 'log');
\set VERBOSITY default

-- Others see nothing, and nobody can write the log.
SET ROLE regress_audit_bob;
SELECT (SELECT count(*) FROM scd2_audit) AS loads, (SELECT count(*) FROM scd2_audit_warning) AS warnings,
       (SELECT count(*) FROM scd2_audit_dump_rows()) AS dumped;
SELECT count(*) FROM scd2_private.audit_log;
INSERT INTO scd2_private.audit_log DEFAULT VALUES;
INSERT INTO scd2_audit_dump DEFAULT VALUES;
SELECT count(*) FROM scd2_audit_dump;
SELECT scd2_private.audit_forget('t'::regclass, '[]');

-- Grants on all of the extension's schema neither fail on the log nor open it.
BEGIN;
SET LOCAL client_min_messages = error;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO regress_audit_ann;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO regress_audit_ann;
GRANT EXECUTE ON ALL ROUTINES IN SCHEMA public TO regress_audit_ann;
RESET ROLE;
GRANT ALL ON ALL TABLES IN SCHEMA public TO regress_audit_bob;
SELECT has_table_privilege('regress_audit_bob', 'scd2_private.audit_log', 'SELECT, INSERT, TRIGGER');
SET LOCAL ROLE regress_audit_bob;
INSERT INTO scd2_audit_dump DEFAULT VALUES;
ROLLBACK;

-- A load needs the target's owner, and reads the source as its caller.
\set VERBOSITY terse
SELECT status FROM scd2_sync('t', 'src', on_error => 'log');
SELECT status FROM scd2_sync('t', 'src', dry_run => true);
SELECT status FROM scd2_sync('public.t', 'src', on_error => 'log');
SELECT status FROM scd2_sync('bobs', 'src');
SET ROLE regress_audit_ann;
GRANT SELECT ON src TO regress_audit_bob;
ALTER TABLE src ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_one ON src USING (id = 1);
SET ROLE regress_audit_bob;
SELECT inserted FROM scd2_sync('bobs', 'src', key => 'id');
SELECT "table" FROM scd2_audit;
\set VERBOSITY default
ALTER TABLE bobs ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT status FROM scd2_sync('bobs', 'src');

-- Entries follow a table's name and owner, and outlive it.
RESET ROLE;
ALTER TABLE other RENAME TO given;
ALTER TABLE given OWNER TO regress_audit_bob;
SELECT scd2_enable('bobs', protect => false);
SET client_min_messages = error;
DROP TABLE bobs CASCADE;
SET client_min_messages = warning;
SET ROLE regress_audit_ann;
SELECT inserted FROM scd2_sync('bobs', 'src', key => 'id');
SELECT "table", count(*) FROM scd2_audit GROUP BY 1 ORDER BY 1;
SET ROLE regress_audit_bob;
SELECT "table", count(*) FROM scd2_audit GROUP BY 1 ORDER BY 1;

-- An erased key leaves the log, and no load brings it back.
SET ROLE regress_audit_ann;
CREATE TABLE people_src (email text, v text, u date);
INSERT INTO people_src VALUES ('eve@example.org', 'a', '2024-01-01'), ('fay@example.org', 'a', '2024-01-01');
SELECT inserted FROM scd2_sync('people', 'people_src', key => 'email', updated_at => 'u');
UPDATE people_src SET v = 'b';
SELECT skipped FROM scd2_sync('people', 'people_src');
INSERT INTO people_src VALUES ('eve@example.org', 'c', '2024-01-05');
SELECT status FROM scd2_sync('people', 'people_src', on_error => 'log');
SELECT scd2_erase('people', '{"email": "eve@example.org"}');
SELECT * FROM scd2_sync('people', 'people_src');
SELECT email FROM people;
SELECT key, message FROM scd2_audit_warning WHERE "table" = 'people' ORDER BY audit_id, key;
RESET ROLE;
SELECT count(*) FROM scd2_private.audit_log l WHERE l::text LIKE '%eve@%';

-- A tool that drops every view that it finds leaves the extension's alone.
CREATE VIEW mine AS TABLE scd2_audit;
SET client_min_messages = notice;
DROP VIEW scd2_audit, mine, scd2_tables CASCADE;
SET client_min_messages = warning;
SELECT to_regclass('scd2_audit'), to_regclass('mine'), to_regclass('scd2_tables');

SELECT count(scd2_enable(t::regclass, protect => false)) FROM unnest('{t,given,bobs,people}'::text[]) t;
SET client_min_messages = error;
DROP SCHEMA audited CASCADE;
DROP ROLE regress_audit_ann, regress_audit_bob;
