-- Commands on the triggers, indexes and readers of a history-mode table.
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA guards;
SET search_path = guards, public;
CREATE ROLE regress_guards_writer;
GRANT USAGE ON SCHEMA guards TO regress_guards_writer;

CREATE TABLE t (id int NOT NULL, plan text, mrr numeric, secret text);
CREATE UNIQUE INDEX t_key ON t (id);
CREATE TABLE p (id int NOT NULL, v int) PARTITION BY RANGE (id);
CREATE UNIQUE INDEX p_key ON p (id);
CREATE TABLE p1 PARTITION OF p DEFAULT;
SELECT scd2_enable('t', key => 'id', omit => 'secret'), scd2_enable('p', key => 'id');
GRANT ALL ON t, p, p1 TO regress_guards_writer;
CREATE FUNCTION nop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';

-- The TRIGGER privilege replaces no trigger of scd2's, not even through a parent.
SET ROLE regress_guards_writer;
CREATE OR REPLACE TRIGGER "~scd2_truncate" BEFORE TRUNCATE ON t EXECUTE FUNCTION nop();
CREATE OR REPLACE TRIGGER "~scd2_stamp" BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION nop();
CREATE OR REPLACE TRIGGER "~scd2_truncate" BEFORE INSERT ON p FOR EACH ROW EXECUTE FUNCTION nop();
CREATE OR REPLACE TRIGGER mine BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION nop();
CREATE OR REPLACE TRIGGER mine BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION nop();
RESET ROLE;
CREATE OR REPLACE TRIGGER scd2_guard BEFORE DELETE ON t_scd2_archive FOR EACH ROW EXECUTE FUNCTION nop();

-- The key keeps a unique index, and an inline archive its BRIN index.
DROP INDEX t_key;
DROP INDEX CONCURRENTLY t_key;
DROP INDEX p_key CASCADE;
CREATE UNIQUE INDEX t_key2 ON t (id);
DROP INDEX t_key, t_key2;
DROP INDEX CONCURRENTLY t_key;
CREATE OPERATOR CLASS own_ops FOR TYPE int USING btree FAMILY integer_ops AS
	STORAGE int;
CREATE UNIQUE INDEX t_key3 ON t (id own_ops);
DROP INDEX t_key2;
DROP OPERATOR CLASS own_ops USING btree CASCADE;
CREATE UNIQUE INDEX t_key ON t (id);
DROP OPERATOR CLASS own_ops USING btree CASCADE;
DROP INDEX t_scd2_archive__scd2_end_idx;
DROP INDEX IF EXISTS missing;
INSERT INTO t VALUES (1, 'a', 100);
UPDATE t SET mrr = 200;
SELECT count(*) FROM scd2_check();

-- A new view that adds up every version is warned of, unless it was meant to.
CREATE OR REPLACE VIEW revenue AS SELECT sum(mrr) FROM t;
CREATE VIEW starred AS SELECT * FROM t;
CREATE VIEW nested AS WITH w AS (SELECT (SELECT max(mrr) FROM t)) TABLE w;
CREATE MATERIALIZED VIEW kept AS SELECT plan FROM t;
CREATE VIEW meant AS SELECT * FROM t WHERE t._scd2_active;
CREATE MATERIALIZED VIEW kept_meant AS SELECT plan, _scd2_start FROM t;
CREATE VIEW others AS SELECT mrr FROM ONLY t UNION SELECT mrr FROM t_current
	UNION SELECT mrr FROM t_history UNION SELECT v FROM p;

-- A value that an INSERT by position would lose is warned of.  One that would
-- be refused is not.
ALTER TABLE t ADD due timestamptz, ADD n int, ADD paid boolean;
ALTER TABLE t ADD IF NOT EXISTS due timestamptz;

-- An index that the archive lacks comes with the statement that adds it.
SET client_min_messages = notice;
CREATE UNIQUE INDEX "an index USING words" ON t (lower(plan), mrr DESC) WHERE mrr > 0;
CREATE INDEX ON guards.t_scd2_archive USING btree (lower(plan), mrr DESC) WHERE (mrr > (0)::numeric);
CREATE INDEX ON t (lower(plan));
CREATE INDEX ON t (id, plan);
CREATE INDEX ON t (secret);
CREATE INDEX ON p (v);
CREATE INDEX CONCURRENTLY ON t USING hash (plan);
CREATE TABLE u (id int PRIMARY KEY, email text UNIQUE, tags text[]);
CREATE INDEX ON u USING gin (tags);
SELECT scd2_enable('u', layout => 'split');

-- What a migration tool proposes is refused with a way that keeps the history.
ALTER TABLE t DROP _scd2_start;
DROP TABLE t_scd2_archive;
DROP TABLE t;

SET client_min_messages = error;
DROP SCHEMA guards CASCADE;
DROP ROLE regress_guards_writer;
