-- What an owner wrote runs as that owner, with no more licence than it has.
SET client_min_messages = warning;
CREATE ROLE regress_scd2_author;
CREATE SCHEMA oc AUTHORIZATION regress_scd2_author;
SET search_path = oc, public;
\pset format unaligned
\pset tuples_only on

SET ROLE regress_scd2_author;
CREATE FUNCTION witness(place text, n int DEFAULT 0) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	IF current_user <> 'regress_scd2_author' THEN
		RAISE '% ran as another role', place;
	ELSIF current_setting('session_replication_role') <> 'origin' THEN
		RAISE '% ran with triggers off', place;
	END IF;
	RETURN 1;
END $$;
CREATE DOMAIN watched AS int CHECK (witness('a domain', VALUE) = 1);
CREATE TABLE t (id int PRIMARY KEY, a text CHECK (witness('a constraint') = 1), secret watched,
	g int GENERATED ALWAYS AS (id * witness('a generated column')) STORED NOT NULL);
CREATE INDEX ON t ((id * witness('an index')));
INSERT INTO t VALUES (1, 'old'), (2, 'old');

-- A superuser's call lends it nothing.
\c
SET client_min_messages = warning;
SET search_path = oc, public;
SELECT scd2_enable('t', key => 'id, g');
SELECT scd2_enable('t', omit => 'secret', start => '2020-01-01');
SET ROLE regress_scd2_author;
UPDATE t SET a = '7';
CREATE INDEX ON t_scd2_archive (witness('an index of the archive', id));

-- Nor do the commands that scd2 runs on the archive, which leave it guarded.
ALTER TABLE t ADD b int DEFAULT witness('a default');
ALTER TABLE t ALTER a TYPE int USING a::int * witness('a conversion');
RESET ROLE;
SELECT scd2_enable('t', deleted_column => true);
SELECT scd2_repair('t');
SELECT * FROM scd2_check('t');
DELETE FROM t_scd2_archive;
SELECT scd2_disable('t');

SET ROLE regress_scd2_author;
CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
SELECT scd2_enable('p');
CREATE INDEX ON p_scd2_archive (witness('an index of the archive', id));
INSERT INTO p VALUES (1), (2);
RESET ROLE;
ALTER TABLE p DETACH PARTITION p1;
DROP TABLE p2;
SELECT count(*) FROM p_scd2_archive;

-- The server simplifies a partition key when it first opens the table in a
-- connection, if only to rename a trigger.  A key can have an expression once
-- the unique index has gone, which takes switching the event triggers off.
SET ROLE regress_scd2_author;
CREATE FUNCTION nop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION who() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	RAISE WARNING 'runs as %', current_user;
	RETURN 0;
END $$;
CREATE TABLE q (id int NOT NULL, k int) PARTITION BY RANGE (id);
CREATE UNIQUE INDEX q_key ON q (id);
SELECT scd2_enable('q', key => 'id');
RESET ROLE;
ALTER EVENT TRIGGER scd2_ddl_start DISABLE;
DROP INDEX q_key;
ALTER EVENT TRIGGER scd2_ddl_start ENABLE ALWAYS;
SET ROLE regress_scd2_author;
SET client_min_messages = error;
CREATE TABLE q1 PARTITION OF q DEFAULT PARTITION BY RANGE ((k + who()));
\c
SET search_path = oc, public;
SET ROLE regress_scd2_author;
CREATE TRIGGER "~z" BEFORE INSERT ON q FOR EACH ROW EXECUTE FUNCTION nop();

-- Where the owner lacks a right, scd2 borrows it, and then calls no function.
RESET ROLE;
ALTER TABLE q1 OWNER TO CURRENT_USER;
\c
SET search_path = oc, public;
SET ROLE regress_scd2_author;
\set VERBOSITY terse
DO $$ BEGIN PERFORM scd2_disable('q', drop_history => true); END $$;
\set VERBOSITY default
RESET ROLE;
SET client_min_messages = warning;

-- That is enough to follow a migration, and a restore, which grants last.
CREATE SCHEMA oc_closed;
CREATE TABLE oc_closed.t (id int PRIMARY KEY, a int);
ALTER TABLE oc_closed.t OWNER TO regress_scd2_author;
GRANT USAGE ON SCHEMA oc_closed TO regress_scd2_author;
SELECT scd2_enable('oc_closed.t');
SET ROLE regress_scd2_author;
ALTER TABLE oc_closed.t ADD b int DEFAULT witness('a default'), DROP a;
RESET ROLE;
REVOKE USAGE ON SCHEMA oc_closed FROM regress_scd2_author;
CREATE POLICY p ON oc_closed.t USING (witness('a policy') = 1);
ALTER TABLE oc_closed.t ADD UNIQUE (b), ENABLE ROW LEVEL SECURITY;
GRANT USAGE ON SCHEMA oc_closed TO regress_scd2_author;
SELECT * FROM scd2_check('oc_closed.t');
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace = 'oc_closed'::regnamespace;

-- An archive goes in the default tablespace only if the caller may use that.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_scd2_space LOCATION '';
SET ROLE regress_scd2_author;
CREATE TABLE placed (id int PRIMARY KEY);
SET default_tablespace = regress_scd2_space;
SELECT scd2_enable('placed');
RESET default_tablespace;
RESET ROLE;
DROP TABLESPACE regress_scd2_space;

-- An event trigger sees a user's command, and none of scd2's.
CREATE TABLE seen (tag text);
CREATE FUNCTION log_command() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO seen SELECT command_tag || ' ' || object_identity FROM pg_event_trigger_ddl_commands();
END $$;
CREATE TABLE u (id int PRIMARY KEY, a text);
CREATE EVENT TRIGGER regress_log ON ddl_command_end EXECUTE FUNCTION log_command();
ALTER EVENT TRIGGER regress_log ENABLE ALWAYS;
SELECT scd2_enable('u');
INSERT INTO u VALUES (1, 'x');
SELECT scd2_erase('u', '{"id": 1}');
ALTER TABLE u DROP a;
ALTER TABLE u RENAME TO v;
DROP EVENT TRIGGER regress_log;
TABLE seen;

SET client_min_messages = error;
DROP SCHEMA oc, oc_closed CASCADE;
DROP ROLE regress_scd2_author;
