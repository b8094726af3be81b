-- A destination has rights of its own, and its source's owner.
\i sql/layouts/destination_setup.sql
CREATE ROLE regress_scd2_owner;
CREATE ROLE regress_scd2_heir;
CREATE ROLE regress_scd2_writer;
CREATE ROLE regress_scd2_analyst;
GRANT CREATE ON SCHEMA app TO regress_scd2_owner;

SET ROLE regress_scd2_owner;
CREATE FUNCTION who(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	IF (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
		RAISE WARNING 'runs as a superuser';
	END IF;
	RETURN n;
END $$;
CREATE TABLE t (id int PRIMARY KEY, v int, secret text);
INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b');
GRANT ALL ON t TO regress_scd2_writer;
GRANT SELECT (id) ON t TO regress_scd2_heir;
ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY odd ON t USING (id % 2 = 1);

-- Enabling is for the owner, who needs CREATE on the destination's schema only.
\set VERBOSITY sqlstate
SELECT scd2_enable('t', destination => 'history');
\set VERBOSITY default
RESET ROLE;
CREATE SCHEMA history;
REVOKE CREATE ON SCHEMA app FROM regress_scd2_owner;
SET ROLE regress_scd2_writer;
SELECT scd2_enable('t', destination => 'history');
SET ROLE regress_scd2_owner;
SELECT scd2_enable('t', destination => 'history');
RESET ROLE;
GRANT USAGE, CREATE ON SCHEMA history TO regress_scd2_owner;
GRANT USAGE ON SCHEMA history TO regress_scd2_analyst;
SET ROLE regress_scd2_owner;
SELECT scd2_enable('t', destination => 'history', omit => 'secret', actor => true);
GRANT SELECT ON history.t TO regress_scd2_analyst;

-- A writer needs no right on the destination, and has none.
SET ROLE regress_scd2_writer;
UPDATE t SET v = 2;
INSERT INTO t VALUES (3, 1);
SELECT count(*) FROM as_of(NULL::t, 'infinity');
SELECT count(*) FROM transitions('t');
SELECT * FROM scd2_check('t');
SELECT scd2_repair('t');
SELECT scd2_disable('t');
CREATE OR REPLACE TRIGGER "~scd2_forward_truncate" BEFORE TRUNCATE ON t
	EXECUTE FUNCTION suppress_redundant_updates_trigger();
BEGIN;
SELECT scd2_set_time(now() + interval '1 ms');
UPDATE t SET v = 3;
ROLLBACK;

-- An analyst needs none on the source, and sees the rows that its policy hides.
SET ROLE regress_scd2_analyst;
SELECT * FROM t;
SELECT story();
SELECT id, v FROM as_of(NULL::t, 'infinity') ORDER BY id;
SELECT id, v FROM history.t_as_of('infinity') ORDER BY id;
RESET ROLE;

-- What a superuser's command makes scd2 evaluate, it evaluates as the owner.
SET ROLE regress_scd2_owner;
CREATE INDEX ON history.t (app.who(v));
CREATE INDEX ON history.t_scd2_archive (app.who(v));
RESET ROLE;
ALTER TABLE t DISABLE TRIGGER _scd2_forward;
UPDATE t SET v = 4 WHERE id = 2;
SELECT scd2_repair('t');
ALTER TABLE t ADD n serial;
TRUNCATE t;
ALTER TABLE t ALTER n TYPE bigint USING who(n);
SELECT story();

-- The destination follows the source's owner, and no other.
ALTER TABLE history.t OWNER TO regress_scd2_heir;
ALTER TABLE t OWNER TO regress_scd2_heir;
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace = 'history'::regnamespace;
SET ROLE regress_scd2_heir;
ALTER TABLE t ADD w int, ALTER n TYPE numeric;
INSERT INTO t (id, v) VALUES (5, 5);
SELECT id, v, w FROM history.t_current;
SELECT * FROM scd2_check('t');
RESET ROLE;

-- Another role's table cannot resume it.
ALTER TABLE t RENAME TO t_old;
CREATE TABLE t (id int PRIMARY KEY);
ALTER TABLE t OWNER TO regress_scd2_owner;
SET ROLE regress_scd2_owner;
SELECT scd2_enable('t', destination => 'history');
RESET ROLE;

-- A superuser enables an owner's table in a schema where that role can create nothing.
SELECT scd2_enable('t', destination => 'past');
SET ROLE regress_scd2_owner;
ALTER TABLE t ADD v int DEFAULT 1;
ALTER TABLE t ALTER id TYPE bigint;
INSERT INTO t VALUES (1);
SELECT * FROM past.t_current;
RESET ROLE;

-- That owner can also give the table away, as it could without a history.
GRANT regress_scd2_heir TO regress_scd2_owner;
GRANT CREATE ON SCHEMA app TO regress_scd2_heir;
SET ROLE regress_scd2_owner;
ALTER TABLE t OWNER TO regress_scd2_heir;
SET ROLE regress_scd2_heir;
UPDATE t SET v = 2;
SELECT count(*), (SELECT count(*) FROM scd2_check('t')) FROM past.t_history;
RESET ROLE;

SET client_min_messages = error;
DROP SCHEMA history, past, app CASCADE;
DROP ROLE regress_scd2_owner, regress_scd2_heir, regress_scd2_writer, regress_scd2_analyst;
