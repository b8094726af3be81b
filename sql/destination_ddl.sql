-- Migrations of a source: none fails, and its destination loses nothing.
\i sql/layouts/destination_setup.sql

-- Adding and renaming follow, and make no version.
CALL fresh('id int PRIMARY KEY, v text, noise int', $$VALUES (1, 'a', 0)$$, $$ignore => 'noise'$$);
UPDATE t SET v = 'b';
ALTER TABLE t ADD plain int, ADD fixed int[] NOT NULL DEFAULT '{1,2}',
	ADD stable text DEFAULT current_setting('timezone');
ALTER TABLE t ADD IF NOT EXISTS plain text;
ALTER TABLE t RENAME v TO w;
ALTER TABLE t RENAME noise TO hum;
UPDATE t SET hum = 1;
SELECT story();

-- Values that are computed for each row start a version.
ALTER TABLE t ADD n serial, ADD twice text GENERATED ALWAYS AS (w || w) STORED;
SELECT story();

-- A dropped column stays.  Its type returns to it, and another type retires it.
CALL fresh('id int PRIMARY KEY, v text, w text', $$VALUES (1, 'a', 'x'), (2, NULL, 'y')$$, $$layout => 'split'$$);
ALTER TABLE t DROP v;
INSERT INTO t VALUES (3, 'z');
SELECT story();
ALTER TABLE t ADD v text DEFAULT 'back';
ALTER TABLE t DROP v, ADD v int DEFAULT 5;
SELECT story();

-- The usual way to replace a column
CALL fresh('id int PRIMARY KEY, v text', $$VALUES (1, '1')$$);
ALTER TABLE t ADD v_new int;
UPDATE t SET v_new = v::int;
ALTER TABLE t DROP v;
ALTER TABLE t RENAME v_new TO v;
SELECT story();

-- A change of type that loses nothing is made in place.
CALL fresh('id int PRIMARY KEY, v varchar(3), n numeric, code text', $$VALUES (1, 'a', 1, '7')$$);
UPDATE t SET v = 'b', n = 2.5;
ALTER TABLE t ALTER id TYPE bigint, ALTER v TYPE text, ALTER n TYPE numeric(5, 2),
	ALTER code TYPE int USING t.code::int;
INSERT INTO t VALUES (3000000000, 'longer');
SELECT story();
SELECT v FROM history.t_as_of('infinity', 3000000000);

-- One that loses something, or fails for a past value, retires the column.
CALL fresh('id int PRIMARY KEY, n numeric, code text, r int', $$VALUES (1, 1.75, 'x', 1)$$, $$track => 'n, code, r'$$);
UPDATE t SET code = '7';
ALTER TABLE t ALTER n TYPE int;
ALTER TABLE t ALTER code TYPE int USING code::int;
ALTER TABLE t ALTER r TYPE int USING 2 + floor(random());
SELECT story();

-- A string that no longer fits is kept whole.
CALL fresh('id int PRIMARY KEY, v text', $$VALUES (1, 'long')$$);
UPDATE t SET v = 'a';
ALTER TABLE t ALTER v TYPE varchar(2);
SELECT story();

-- A user's view that has the column retires it too, and goes on working.  That
-- holds for the key as well.
CALL fresh('id int PRIMARY KEY, n int, unused int', $$VALUES (1, 1, 0)$$);
UPDATE t SET n = 2;
CREATE VIEW history.report AS SELECT id, n FROM history.t_history;
CREATE VIEW history.one AS SELECT id FROM history.t_as_of('infinity', 1);
ALTER TABLE t ALTER n TYPE bigint, ALTER unused TYPE text;
ALTER TABLE t ALTER id TYPE bigint;
INSERT INTO t VALUES (3000000000, 3000000000);
SELECT story();
SELECT * FROM history.report ORDER BY 1, 2;
SELECT id, n FROM history.t_as_of('infinity', 1);

-- A key that is converted takes its past along.
CALL fresh('id int PRIMARY KEY, v text', $$VALUES (1, 'a')$$);
UPDATE t SET v = 'b';
ALTER TABLE t ALTER id TYPE text USING 'k' || id;
SELECT story();

-- If two keys would become one, or the past has no new key, recording stops.
CALL fresh('id text PRIMARY KEY', $$VALUES ('a'), ('A')$$);
DELETE FROM t WHERE id = 'A';
ALTER TABLE t ALTER id TYPE int USING length(id);
INSERT INTO t VALUES (5);
SELECT problem, detail FROM scd2_check('t');
SELECT count(*) FROM history.t;

-- Types and collations can be dropped: the past keeps their values as text.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE size AS ENUM ('s', 'm');
CREATE DOMAIN short AS text CHECK (length(VALUE) < 9);
CALL fresh('id int PRIMARY KEY, m mood, s size[], d short', $$VALUES (1, 'sad', '{s}', 'lengthy')$$);
UPDATE t SET m = 'glad', d = 'ok';
CREATE VIEW history.ids AS SELECT id FROM history.t_current;
CREATE VIEW history.sizes AS SELECT s FROM history.t_history;
ALTER DOMAIN short ADD CHECK (length(VALUE) < 3);
ALTER TYPE mood RENAME TO old_mood;
CREATE TYPE mood AS ENUM ('glad');
\set VERBOSITY terse
DROP TYPE old_mood;
ALTER TABLE t ALTER m TYPE mood USING m::text::mood;
DROP TYPE old_mood;
DROP TYPE size CASCADE;
DROP DOMAIN short CASCADE;
TABLE history.ids;
SELECT story();
DROP TABLE t;
DROP TYPE mood;
SELECT story();
\set VERBOSITY default

-- Either table, and either schema, can be renamed or moved.
CALL fresh('id int PRIMARY KEY, v text', $$VALUES (1, 'a')$$);
CREATE SCHEMA other;
ALTER TABLE t RENAME TO u;
UPDATE u SET v = 'renamed';
ALTER TABLE u SET SCHEMA other;
UPDATE other.u SET v = 'moved';
ALTER SCHEMA other RENAME TO another;
ALTER SCHEMA history RENAME TO past;
UPDATE another.u SET v = 'schemas';
CREATE SCHEMA history;
ALTER TABLE past.t SET SCHEMA history;
ALTER INDEX history.t RENAME TO u;
UPDATE another.u SET v = 'destination';
SELECT story('u');
SELECT tbl, source FROM scd2_tables WHERE tbl = 'history.u'::regclass;
DROP SCHEMA past, another CASCADE;
SELECT story('u');

-- Without its key a table is not recorded, until it has it again.
CALL fresh('id int PRIMARY KEY, v text', $$VALUES (1, 'a'), (2, 'b')$$);
ALTER TABLE t DROP CONSTRAINT t_pkey, ADD CONSTRAINT t_key UNIQUE (id) DEFERRABLE;
UPDATE t SET v = 'c' WHERE id = 1;
ALTER TABLE t DROP CONSTRAINT t_key;
INSERT INTO t VALUES (1, 'twin');
ALTER TABLE t RENAME v TO w;
SELECT story();
SELECT scd2_repair('t');
DELETE FROM t WHERE w <> 'twin';
CREATE UNIQUE INDEX t_key ON t (id);
SELECT story();
DROP INDEX t_key;
ALTER TABLE t ADD PRIMARY KEY (id, w);
SELECT problem FROM scd2_check('t');
ALTER TABLE t ADD UNIQUE (id);
SELECT problem FROM scd2_check('t');
ALTER TABLE t DROP CONSTRAINT t_id_key;
CREATE UNIQUE INDEX CONCURRENTLY t_key ON t (id);
DROP INDEX CONCURRENTLY t_key;
UPDATE t SET w = 'unseen';
CREATE UNIQUE INDEX t_key ON t (id);
SELECT problem, key FROM scd2_check('t');

-- The usual way to widen a key
CALL fresh('id int PRIMARY KEY, v text', $$VALUES (1, 'a')$$);
ALTER TABLE t ADD id_new bigint;
UPDATE t SET id_new = id;
BEGIN;
ALTER TABLE t DROP id;
ALTER TABLE t RENAME id_new TO id;
ALTER TABLE t ADD PRIMARY KEY (id);
COMMIT;
SELECT story();

-- Other commands
CALL fresh('id int PRIMARY KEY, v text, at timestamptz', $$VALUES (1, 'a', '2024-01-01')$$,
	$$updated_at => 'at', start_column => 'at'$$);
ALTER TABLE t ADD CHECK (v <> ''), ALTER v SET NOT NULL, ALTER v SET DEFAULT 'x', SET (fillfactor = 50);
ALTER TABLE t DROP at;
ALTER TABLE t ADD _scd2_start int;
UPDATE t SET _scd2_start = 1;
ALTER TABLE t DROP _scd2_start;
CLUSTER t USING t_pkey;
ALTER TABLE t SET UNLOGGED;
ALTER TABLE t SET LOGGED;
CREATE TABLE parent (v text);
ALTER TABLE t INHERIT parent;
ALTER TABLE parent ADD w int DEFAULT 1;
UPDATE parent SET w = 2;
SELECT story();
DROP TABLE parent CASCADE;

-- Writes and migrations in one transaction, and a migration that is rolled back
CALL fresh('id int PRIMARY KEY, n int', $$VALUES (1, 1), (2, 1)$$);
BEGIN;
UPDATE t SET n = 2;
ALTER TABLE t ALTER n TYPE bigint;
UPDATE t SET n = 1 WHERE id = 1;
UPDATE t SET n = 3 WHERE id = 2;
SAVEPOINT s;
ALTER TABLE t DROP n;
ROLLBACK TO s;
COMMIT;
SELECT story();

-- The destination follows, and is not altered itself.
ALTER TABLE history.t ADD x int;
ALTER TABLE history.t DROP n;
ALTER TABLE history.t RENAME n TO m;
ALTER TABLE history.t ADD CHECK (n > 0);
CREATE UNIQUE INDEX ON history.t (n);
CREATE TABLE facts (id int REFERENCES history.t);
CREATE TABLE facts (id int);
ALTER TABLE facts ADD FOREIGN KEY (id) REFERENCES history.t;
CREATE INDEX ON history.t (n);
UPDATE t SET n = 4 WHERE id = 1;
SET enable_seqscan = off;
SELECT id FROM history.t_current WHERE n = 4;
RESET enable_seqscan;

-- "protect" refuses what would stop the recording.
SELECT scd2_enable('t', protect => true);
ALTER TABLE t DROP CONSTRAINT t_pkey;
ALTER TABLE t DISABLE TRIGGER ALL;
SET session_replication_role = replica;
DELETE FROM t;
RESET session_replication_role;
DROP TABLE t;
SELECT scd2_disable('t', drop_history => true);
SELECT scd2_enable('t', protect => false);

-- A source outlives its destination.
\set VERBOSITY terse
DROP TABLE history.t;
DROP TABLE history.t CASCADE;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 't'::regclass;

SET client_min_messages = error;
DROP SCHEMA history, app CASCADE;
