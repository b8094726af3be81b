-- scd2_enable_schema() takes what it can, and says why it leaves the rest.
CREATE ROLE regress_es_owner;
CREATE SCHEMA es AUTHORIZATION regress_es_owner;
SET search_path = es, public;
\pset format unaligned
\pset tuples_only on

CREATE TABLE theirs (id int PRIMARY KEY);
CREATE TABLE member (id int PRIMARY KEY);
ALTER EXTENSION plpgsql ADD TABLE member;
SET ROLE regress_es_owner;
CREATE TABLE users (id int PRIMARY KEY, password text, updated_at timestamptz);
CREATE TABLE "Odd; name" (id int PRIMARY KEY DEFERRABLE, updated_at timestamptz);
CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE events_1 PARTITION OF events DEFAULT;
CREATE TABLE guarded (id int PRIMARY KEY);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE TABLE keyless (id int);
CREATE UNLOGGED TABLE cache (id int PRIMARY KEY);
CREATE TABLE tmp_load (id int PRIMARY KEY);
CREATE TABLE taken (id int PRIMARY KEY);
CREATE TABLE blocked (id int PRIMARY KEY);
CREATE VIEW a_view AS SELECT 1 AS one;
INSERT INTO users VALUES (1, 'hunter2');

-- Bad input changes nothing.
\set VERBOSITY terse
SELECT * FROM scd2_enable_schema(NULL);
SELECT * FROM scd2_enable_schema('missing');
SELECT * FROM scd2_enable_schema('es', 'es');
SELECT * FROM scd2_enable_schema('es', '');
\set VERBOSITY sqlstate
SELECT * FROM scd2_enable_schema('es', 'es_history');
\set VERBOSITY terse
RESET ROLE;
CREATE SCHEMA es_history;
SET ROLE regress_es_owner;
SELECT * FROM scd2_enable_schema('es', 'es_history');
RESET ROLE;
ALTER SCHEMA es_history OWNER TO regress_es_owner;
SET ROLE regress_es_owner;
SELECT * FROM scd2_enable_schema('es', 'es_history', layout => 'sideways');
SELECT * FROM scd2_enable_schema('es', 'es_history', omit => 'pasword');
\set VERBOSITY default

CREATE TABLE es_history.taken ();
CREATE TABLE es_history.blocked_history ();
SELECT tbl, status FROM scd2_enable_schema('es', 'es_history', '{tmp\\_%}', dry_run => true);
SELECT count(*) FROM scd2_tables WHERE tbl::text ~ '^es';

SELECT * FROM scd2_enable_schema('es', destination => 'es_history', exclude => '{tmp\\_%}',
	ignore => 'updated_at, id', omit => 'PASSWORD', actor => true, retention => '1 year');
SELECT source, ignore, omit, actor, retention FROM scd2_tables WHERE tbl::text ~ '^es' ORDER BY source::text;
SELECT id, password FROM es_history.users;

-- A second call locks no table against writers, and keeps each one's settings.
DROP TABLE es_history.taken, es_history.blocked_history, taken, blocked, cache, keyless, tmp_load;
RESET ROLE;
ALTER EXTENSION plpgsql DROP TABLE member;
DROP TABLE member, theirs;
SET ROLE regress_es_owner;
BEGIN;
SELECT * FROM scd2_enable_schema('es', 'es_history', actor => false);
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode <> 'AccessShareLock';
COMMIT;

-- After migrations: a new table, a rebuilt one, a swapped one, and one in place.
SET client_min_messages = error;
CREATE TABLE added (id int PRIMARY KEY);
DROP TABLE guarded;
CREATE TABLE guarded (id int PRIMARY KEY);
CREATE TABLE users_new (LIKE users INCLUDING ALL);
INSERT INTO users_new VALUES (2, 'hunter3');
ALTER TABLE users RENAME TO users_old;
ALTER TABLE users_new RENAME TO users;
CREATE TABLE analysts (id int PRIMARY KEY);
SELECT scd2_enable('analysts');
RESET client_min_messages;
SELECT * FROM scd2_enable_schema('es', 'es_history');
SELECT id, password, _scd2_active FROM es_history.users ORDER BY 1;
SELECT * FROM scd2_check();

-- Without a destination it enables in place, with one warning for all.
RESET ROLE;
CREATE SCHEMA es_own;
CREATE TABLE es_own.a (id int PRIMARY KEY);
CREATE TABLE es_own.b (id int PRIMARY KEY);
SELECT * FROM scd2_enable_schema('es_own');
CREATE TABLE es_own.c (id int PRIMARY KEY);
SELECT * FROM scd2_enable_schema('es_own', layout => 'split');

SET client_min_messages = error;
DROP SCHEMA es, es_history, es_own CASCADE;
DROP ROLE regress_es_owner;
