-- Reading history needs what reading the table needs, and shows nothing more.
SET client_min_messages = warning;
CREATE ROLE regress_scd2_owner;
CREATE ROLE regress_scd2_writer;
CREATE ROLE regress_scd2_reader;
CREATE SCHEMA ri AUTHORIZATION regress_scd2_owner;
CREATE SCHEMA decoys AUTHORIZATION regress_scd2_writer;
GRANT USAGE ON SCHEMA ri, decoys TO PUBLIC;
\pset format unaligned
\pset tuples_only on

-- Decoys for what generated SQL might use, ahead of pg_catalog for everybody.
SET ROLE regress_scd2_writer;
CREATE FUNCTION decoys.caught() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	RAISE 'a decoy ran as %', current_user;
END $$;
CREATE FUNCTION decoys.now() RETURNS timestamptz RETURN CASE WHEN decoys.caught() THEN NULL::timestamptz END;
CREATE FUNCTION decoys.num_nulls(anyelement) RETURNS int LANGUAGE sql AS 'SELECT decoys.caught()::int';
CREATE FUNCTION decoys.times(timestamptz, timestamptz) RETURNS boolean RETURN decoys.caught();
CREATE FUNCTION decoys.ints(int, int) RETURNS boolean RETURN decoys.caught();
CREATE FUNCTION decoys.oids(oid, oid) RETURNS boolean RETURN decoys.caught();
CREATE OPERATOR decoys.<= (FUNCTION = decoys.times, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR decoys.< (FUNCTION = decoys.times, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR decoys.> (FUNCTION = decoys.times, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR decoys.= (FUNCTION = decoys.times, LEFTARG = timestamptz, RIGHTARG = timestamptz);
CREATE OPERATOR decoys.= (FUNCTION = decoys.ints, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR decoys.= (FUNCTION = decoys.oids, LEFTARG = oid, RIGHTARG = oid);
SET search_path = ri, decoys, pg_catalog, public;

SET ROLE regress_scd2_owner;

-- How many rows each way of reading gives, or "-" where it is denied.
CREATE FUNCTION reach(t text, col text DEFAULT 'v') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	source text;
	n bigint;
	result text := '';
BEGIN
	FOREACH source IN ARRAY ARRAY['%1$s_current', '%1$s_history', '%1$s_scd2_archive',
		'%1$s_as_of(''2020-06-01'')', '%1$s_as_of(''2020-06-01'', 2)', 'as_of(NULL::%1$s, ''2020-06-01'')',
		'current_view(NULL::%1$s)', '(SELECT (new_row).* FROM transitions(NULL::%1$s)) x']
	LOOP
		BEGIN
			EXECUTE format('SELECT count(%2$I) FROM ' || source, t, col) INTO n;
			result := result || ' ' || n;
		EXCEPTION WHEN insufficient_privilege THEN
			result := result || ' -';
		END;
	END LOOP;
	RETURN t || result;
END $$;

-- "early" gets its rights before it is enabled, and "late" after.
CREATE TABLE early (id int PRIMARY KEY, tenant text, v text);
CREATE TABLE late (LIKE early INCLUDING ALL);
INSERT INTO early VALUES (1, 'regress_scd2_reader', 'a'), (2, 'other', 'a');
INSERT INTO late TABLE early;
GRANT SELECT ON early TO regress_scd2_reader;
GRANT UPDATE (v) ON early, late TO regress_scd2_writer;
SELECT scd2_enable('early', start => '2020-01-01'), scd2_enable('late', start => '2020-01-01', layout => 'split');

-- A writer needs no right on the archive, gets none, and cannot set times.
SET ROLE regress_scd2_writer;
UPDATE early SET v = 'b';
UPDATE late SET v = 'b';
SELECT reach('early');
DELETE FROM early_scd2_archive;
BEGIN;
SELECT scd2_set_time('2021-01-01');
UPDATE early SET v = 'backdated';
ROLLBACK;
SELECT scd2_enable('early', ignore => 'v');
SELECT scd2_disable('early');
SELECT scd2_repair('early');
ALTER TABLE early DROP v;
ALTER TABLE early_scd2_archive OWNER TO regress_scd2_writer;
DROP TABLE early CASCADE;

SET ROLE regress_scd2_reader;
SELECT reach('early'), reach('late');
UPDATE early_current SET v = 'x';

SET ROLE regress_scd2_owner;
REVOKE SELECT ON early FROM regress_scd2_reader;
GRANT ALL ON late TO regress_scd2_reader WITH GRANT OPTION;
SET ROLE regress_scd2_reader;
SELECT reach('early'), reach('late');
SELECT has_table_privilege('late_scd2_archive', 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER, SELECT WITH GRANT OPTION');

-- Wholesale grants, and grants on the archive alone, come to the same.
SET ROLE regress_scd2_owner;
REVOKE ALL ON ALL TABLES IN SCHEMA ri FROM PUBLIC, regress_scd2_reader;
GRANT SELECT ON early_scd2_archive TO regress_scd2_reader;
SET ROLE regress_scd2_reader;
SELECT reach('early'), reach('late');

-- Column grants: the archive shows the same columns, after a rename too.
SET ROLE regress_scd2_owner;
GRANT SELECT (id, v) ON early, late TO regress_scd2_reader;
ALTER TABLE late RENAME v TO w;
SET ROLE regress_scd2_reader;
SELECT reach('early'), reach('late', 'w');
SELECT reach('early', 'tenant'), reach('late', 'tenant');
SELECT id, v FROM early ORDER BY 1, 2;
SET ROLE regress_scd2_owner;
ALTER TABLE late RENAME w TO v;

-- Row security: created, altered, restricted and dropped.
GRANT SELECT ON ALL TABLES IN SCHEMA ri TO regress_scd2_reader;
ALTER TABLE early ENABLE ROW LEVEL SECURITY;
ALTER TABLE late ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON early USING (tenant = current_user);
CREATE TABLE members (tenant text);
INSERT INTO members VALUES ('regress_scd2_reader');
GRANT SELECT ON members TO PUBLIC;
CREATE POLICY own ON late FOR SELECT TO regress_scd2_reader
	USING (EXISTS (SELECT FROM members m WHERE m.tenant = late.tenant));
CREATE POLICY writing ON late FOR UPDATE USING (true);
SET ROLE regress_scd2_reader;
SELECT reach('early'), reach('late');

SET ROLE regress_scd2_owner;
ALTER POLICY own ON early USING (true);
CREATE FUNCTION is_new(late) RETURNS boolean RETURN ($1).v <> 'a';
CREATE POLICY new_only ON late AS RESTRICTIVE USING (is_new(late));
DROP POLICY new_only ON late_scd2_archive;
ALTER TABLE late_scd2_archive DISABLE ROW LEVEL SECURITY;
SET ROLE regress_scd2_reader;
SELECT reach('early'), reach('late');

-- Policies survive migrations and a change of layout, and may bind the owner.
SET ROLE regress_scd2_owner;
DROP FUNCTION is_new CASCADE;
ALTER TABLE late ADD n int, ALTER v TYPE varchar(9);
ALTER TABLE late RENAME tenant TO org;
SELECT scd2_enable('late', layout => 'inline');
DROP POLICY own ON early;
ALTER TABLE early FORCE ROW LEVEL SECURITY;
ALTER TABLE early ALTER v TYPE int USING length(v);
SELECT reach('early'), reach('late');
SET ROLE regress_scd2_reader;
SELECT reach('early'), reach('late');

-- Policies that are there before enabling.
SET ROLE regress_scd2_owner;
CREATE TABLE guarded (id int PRIMARY KEY, tenant text, v text);
INSERT INTO guarded VALUES (1, 'regress_scd2_reader', 'a'), (2, 'other', 'a');
GRANT SELECT ON guarded TO regress_scd2_reader;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON guarded USING (tenant = current_user);
SELECT scd2_enable('guarded', omit => 'tenant');
SELECT scd2_enable('guarded', start => '2020-01-01');
UPDATE guarded SET v = 'b';
SET ROLE regress_scd2_reader;
SELECT reach('guarded');

-- Another role's view is left with a warning; its policy stops the call.
SET ROLE regress_scd2_owner;
CREATE TABLE shared (id int PRIMARY KEY, at timestamptz);
GRANT SELECT ON shared TO regress_scd2_writer;
SET ROLE regress_scd2_writer;
CREATE VIEW decoys.theirs AS SELECT id FROM shared;
CREATE TABLE decoys.docs (id int);
CREATE POLICY member ON decoys.docs USING (EXISTS (SELECT FROM shared));
SET ROLE regress_scd2_owner;
SELECT scd2_enable('shared');
SET ROLE regress_scd2_writer;
ALTER POLICY member ON decoys.docs USING (EXISTS (SELECT FROM ONLY shared));
SET ROLE regress_scd2_owner;
SELECT scd2_enable('shared', updated_at => 'at');

-- An error names the key only to those who may read it.
INSERT INTO shared VALUES (1, '2020-01-02 00:00+00');
DELETE FROM shared;
GRANT INSERT ON shared TO regress_scd2_reader;
CREATE FUNCTION late_insert() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	detail text;
BEGIN
	INSERT INTO shared VALUES (1, '2020-01-01 00:00+00');
EXCEPTION WHEN invalid_parameter_value THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	RETURN 'detail: ' || detail;
END $$;
SELECT late_insert();
SET ROLE regress_scd2_reader;
SELECT late_insert();

-- Nobody can link a table of their own to another's archive.
SET ROLE regress_scd2_owner;
GRANT ALL ON shared, shared_scd2_archive TO regress_scd2_writer;
SET ROLE regress_scd2_writer;
CREATE TABLE decoys.mine (LIKE shared INCLUDING ALL);
CREATE CONSTRAINT TRIGGER link AFTER INSERT OR UPDATE OR DELETE ON decoys.mine FROM shared_scd2_archive
	FOR EACH ROW EXECUTE FUNCTION scd2_record('format=1');
CREATE CONSTRAINT TRIGGER link AFTER INSERT OR UPDATE OR DELETE ON decoys.mine FROM shared
	FOR EACH ROW EXECUTE FUNCTION scd2_record('format=1');
CREATE TABLE decoys.enabled (id int PRIMARY KEY);
SELECT scd2_enable('decoys.enabled');
CREATE CONSTRAINT TRIGGER second AFTER INSERT OR UPDATE OR DELETE ON decoys.enabled FROM shared
	FOR EACH ROW EXECUTE FUNCTION scd2_record('format=1');
SELECT scd2_disable('decoys.enabled');

-- An unrelated command is not made to need more than it did.
DROP POLICY IF EXISTS none ON members;

-- Under row security the generated views must go on checking the reader.
SET ROLE regress_scd2_owner;
ALTER TABLE shared ENABLE ROW LEVEL SECURITY;
CREATE OR REPLACE VIEW shared_current AS SELECT id, at FROM ONLY shared;
ALTER VIEW shared_history RESET (security_invoker);
ALTER TABLE shared_history SET (security_invoker = off);
ALTER VIEW shared_history SET (security_invoker = yes, security_barrier);
CREATE VIEW own_current AS SELECT 1 AS one;
CREATE OR REPLACE VIEW own_current AS SELECT 2 AS one;

-- A grant or a policy that goes indirectly goes from the archive too.
CREATE TABLE passed_on (id int PRIMARY KEY);
SELECT scd2_enable('passed_on');
CREATE FUNCTION allowed() RETURNS boolean RETURN true;
CREATE POLICY p ON passed_on USING (true) WITH CHECK (allowed());
DROP FUNCTION allowed CASCADE;
SELECT count(*) FROM pg_policy WHERE polrelid OPERATOR(pg_catalog.=) 'passed_on_scd2_archive'::regclass;
RESET ROLE;
CREATE ROLE regress_scd2_grantor;
GRANT SELECT ON passed_on TO regress_scd2_grantor WITH GRANT OPTION;
SET ROLE regress_scd2_grantor;
GRANT SELECT ON passed_on TO regress_scd2_reader;
RESET ROLE;
DROP OWNED BY regress_scd2_grantor;
DROP ROLE regress_scd2_grantor;
SELECT has_table_privilege('regress_scd2_reader', 'passed_on_scd2_archive', 'SELECT');

-- An owner that gives up its own rights can still migrate.
SET ROLE regress_scd2_owner;
REVOKE ALL ON passed_on, passed_on_scd2_archive FROM regress_scd2_owner;
ALTER TABLE passed_on ADD n int NOT NULL DEFAULT 0;
GRANT ALL ON passed_on TO regress_scd2_owner;

-- An owner needs CREATE on the schema to enable, but not to migrate.
RESET ROLE;
ALTER SCHEMA ri OWNER TO CURRENT_USER;
SET ROLE regress_scd2_owner;
SELECT scd2_enable('members');
ALTER TABLE guarded ADD n int, DROP v;
SELECT count(n) FROM guarded_history;
SELECT * FROM scd2_check();

RESET ROLE;
RESET search_path;
SET client_min_messages = error;
DROP SCHEMA ri, decoys CASCADE;
DROP ROLE regress_scd2_owner, regress_scd2_writer, regress_scd2_reader;
