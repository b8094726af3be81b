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
	g int GENERATED ALWAYS AS (id * witness('a generated column')) STORED);
CREATE INDEX ON t ((id * witness('an index')));
INSERT INTO t VALUES (1, 'old'), (2, 'old');

-- A superuser's call lends it nothing.
RESET ROLE;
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
DROP SCHEMA oc CASCADE;
DROP ROLE regress_scd2_author;
