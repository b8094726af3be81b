-- The generated views carry the table's grants, and work as any view does.
SET client_min_messages = warning;
CREATE ROLE regress_vr_owner;
CREATE ROLE regress_vr_reader;
CREATE SCHEMA vr AUTHORIZATION regress_vr_owner;
GRANT USAGE ON SCHEMA vr TO PUBLIC;
SET search_path = vr, public;
\pset format unaligned
\pset tuples_only on

SET ROLE regress_vr_owner;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC;
CREATE TABLE t (id int PRIMARY KEY, plan text, secret text);
REVOKE ALL ON t FROM PUBLIC;
INSERT INTO t VALUES (1, 'a', 'x'), (2, 'a', 'y');
SELECT scd2_enable('t'), scd2_compat_view('t', 'dbt');
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM PUBLIC;
UPDATE t SET plan = 'b' WHERE id = 1;

-- A view on them can be granted alone.  Default privileges opened nothing.
CREATE VIEW report AS SELECT id, plan FROM t_current;
CREATE VIEW versions AS SELECT count(*) FROM t_history;
GRANT SELECT ON report, versions TO regress_vr_reader;
SET ROLE regress_vr_reader;
SELECT * FROM report, versions ORDER BY id;
SELECT id FROM t_current;
SELECT id FROM t_history;
SELECT id FROM t_dbt;

-- A grant on one of them alone is undone.
SET ROLE regress_vr_owner;
SET client_min_messages = notice;
GRANT SELECT ON t_history TO regress_vr_reader;
SET client_min_messages = warning;
SELECT has_table_privilege('regress_vr_reader', 't_history', 'SELECT');

-- Grants by column, for reading and for writing, outlast a migration.
DROP VIEW report, versions;
GRANT SELECT (id, plan), UPDATE (plan) ON t TO regress_vr_reader;
ALTER TABLE t RENAME plan TO tier;
ALTER TABLE t ALTER tier TYPE varchar(9);
SET ROLE regress_vr_reader;
UPDATE t_current SET tier = 'c' WHERE id = 2;
SELECT id, tier FROM t_history ORDER BY 1, 2;
SELECT count(tier) FROM t_dbt;
SELECT secret FROM t_history;
SELECT dbt_scd_id FROM t_dbt;
UPDATE t_current SET secret = '';
DELETE FROM t_current;

-- Row security binds whoever reads through them, from the moment it is on.
SET ROLE regress_vr_owner;
GRANT SELECT ON t TO regress_vr_reader;
CREATE POLICY first_only ON t USING (id = 1);
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SET ROLE regress_vr_reader;
SELECT (SELECT count(*) FROM t_current), (SELECT count(*) FROM t_history), (SELECT count(*) FROM t_dbt);
SET ROLE regress_vr_owner;
ALTER TABLE t DISABLE ROW LEVEL SECURITY;
REVOKE ALL ON t FROM regress_vr_reader;
SELECT relname, reloptions, has_any_column_privilege('regress_vr_reader', oid, 'SELECT, UPDATE')
FROM pg_class WHERE relnamespace = 'vr'::regnamespace AND relkind = 'v' ORDER BY 1;
SELECT * FROM scd2_check('t');

-- A view that stops following the table keeps no access that the table withdraws.
RESET ROLE;
BEGIN;
GRANT SELECT ON t TO regress_vr_reader;
ALTER VIEW t_current OWNER TO CURRENT_USER;
ALTER VIEW t_history RENAME TO every_version;
ALTER VIEW t_dbt SET SCHEMA public;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SET ROLE regress_vr_reader;
SELECT (SELECT max(id) FROM t_current), (SELECT max(id) FROM every_version), (SELECT max(id) FROM t_dbt);
ROLLBACK;

-- One that ends up with the table's owner, in either order, follows as before.
BEGIN;
ALTER VIEW t_current OWNER TO CURRENT_USER;
ALTER TABLE t OWNER TO CURRENT_USER;
ALTER VIEW t_history OWNER TO CURRENT_USER;
SELECT count(*), count(reloptions) FROM pg_class WHERE relnamespace = 'vr'::regnamespace AND relkind = 'v';
ROLLBACK;

-- Row security that was turned on unseen is reported, and mended.
RESET ROLE;
ALTER EVENT TRIGGER scd2_ddl_start DISABLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
ALTER TABLE t_scd2_archive ENABLE ROW LEVEL SECURITY;
ALTER EVENT TRIGGER scd2_ddl_start ENABLE ALWAYS;
SELECT count(*) FROM scd2_check('t');
SELECT scd2_repair('t');
SELECT count(*) FROM scd2_check('t');

SET client_min_messages = error;
DROP SCHEMA vr CASCADE;
DROP OWNED BY regress_vr_owner;
DROP ROLE regress_vr_owner, regress_vr_reader;
