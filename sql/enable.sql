-- scd2_enable, its options, and scd2_disable.
CREATE SCHEMA en;
SET search_path = en, public;
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on

-- A filled table is not rewritten, and what read it reads what it did.
CREATE TABLE t (id int PRIMARY KEY, v text CHECK (v <> ''), seen int, secret text NOT NULL DEFAULT 's');
INSERT INTO t VALUES (1, 'first', 0), (2, 'first', 0);
CREATE VIEW report AS WITH c AS (SELECT count(*) AS n FROM t) SELECT n, (SELECT count(*) FROM t) AS m FROM c;
CREATE MATERIALIZED VIEW stored AS SELECT count(*) FROM t;
CREATE TABLE other (id int REFERENCES t);
CREATE POLICY known ON other USING (id IN (SELECT id FROM t));
CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM t';
CREATE FUNCTION parsed() RETURNS bigint RETURN (SELECT count(*) FROM t);
SELECT pg_relation_filenode('t') AS file \gset

SELECT scd2_enable('t', ignore => 'seen', omit => 'secret', start => '2020-01-01');
SELECT pg_relation_filenode('t') = :file;
SELECT ignore, track, omit, beginning FROM scd2_tables;
UPDATE t SET seen = 1, secret = 'new';
UPDATE t SET v = 'second' WHERE id = 1;
DELETE FROM t WHERE id = 2;
SELECT id, v, seen, secret, _scd2_start = '2020-01-01' FROM t ORDER BY id, _scd2_start;
REFRESH MATERIALIZED VIEW stored;
SELECT * FROM report, stored;
SELECT qual ~ 'ONLY t' FROM pg_policies WHERE policyname = 'known';
SELECT count(*) FROM t_as_of('2019-01-01');
CREATE POLICY careless ON other USING (id IN (SELECT id FROM t));
DROP POLICY careless ON other;

-- The omitted column still may not be NULL.
DO $$
BEGIN
	UPDATE t SET secret = NULL;
EXCEPTION WHEN integrity_constraint_violation THEN
	RAISE NOTICE 'refused';
END $$;

-- Called again, it changes what is named and keeps the rest.  Lists take any form.
SELECT scd2_enable('t', track => ARRAY['seen']);
SELECT ignore, track, omit FROM scd2_tables;
UPDATE t SET v = 'untracked';
UPDATE t SET seen = 2;
SELECT v, seen FROM t WHERE id = 1 ORDER BY _scd2_start;
SELECT scd2_enable('t', ignore => ' V , "seen" ');
SELECT ignore, track FROM scd2_tables;
SELECT scd2_enable('t', ignore => '{}', retention => '90 days', start => '2020-01-01');
SELECT ignore, retention FROM scd2_tables;
SELECT scd2_enable('t', omit => '{secret,seen}');
SELECT scd2_enable('t', drop_history => true);
SELECT count(seen) FROM t_scd2_archive;

-- Disabling gives the old shape back and keeps every version.
SELECT scd2_disable('t');
SELECT * FROM t;
SELECT attname, attnotnull FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped
ORDER BY attnum;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass AND contype = 'c';
SELECT count(*), count(*) FILTER (WHERE _scd2_active) FROM t_scd2_archive;
SELECT to_regclass('t_history'), (SELECT count(*) FROM scd2_tables);
SELECT scd2_disable('t');

-- Enabling again resumes, with a gap, whatever changed meanwhile.
DROP TABLE other;
DROP FUNCTION total, parsed;
ALTER TABLE t DROP secret, ADD extra int, ALTER seen TYPE bigint;
\set VERBOSITY sqlstate
SELECT scd2_enable('t', start => '2021-01-01');
\set VERBOSITY default
SELECT scd2_enable('t', prefix => 'h');
SELECT v, h_active, h_start > lag(h_end) OVER (ORDER BY h_start) AS gap FROM t WHERE id = 1 ORDER BY h_start;
SELECT scd2_disable('t', drop_history => true);
SELECT to_regclass('t_scd2_archive');

-- A row that is changed in the transaction that enables it keeps its first values.
BEGIN;
SET LOCAL client_min_messages = warning;
SELECT scd2_enable('t');
UPDATE t SET v = 'at once';
COMMIT;
SELECT v FROM t ORDER BY _scd2_start;

-- Another key means another history.
SET client_min_messages = warning;
ALTER TABLE t ALTER v SET NOT NULL, ADD UNIQUE (v);
SELECT scd2_enable('t', key => 'id');
SELECT scd2_enable('t', key => 'v');
SELECT scd2_enable('t', key => 'v', drop_history => true);
SELECT key, (SELECT count(*) FROM t) FROM scd2_tables;

-- Versions dated by a column.
CREATE TABLE orders (id int PRIMARY KEY, status text, updated timestamp);
INSERT INTO orders VALUES (1, 'pending', '2024-01-01 10:47'), (2, 'undated', NULL);
SELECT scd2_enable('orders', updated_at => 'updated', start_column => 'updated', start => '2023-01-01');
UPDATE orders SET updated = '2024-01-01 10:50' WHERE id = 1;
UPDATE orders SET status = 'shipped', updated = '2024-01-01 11:05' WHERE id = 1;
UPDATE orders SET status = 'late', updated = '2024-01-01 11:00' WHERE id = 1;
UPDATE orders SET status = 'still undated' WHERE id = 2;
UPDATE orders SET status = 'never', updated = 'infinity' WHERE id = 2;
SELECT id, status, _scd2_start, _scd2_end FROM orders ORDER BY 1, 3;
ALTER TABLE orders ALTER updated TYPE text;
ALTER TABLE orders DROP updated;

-- A touch trigger would make every update a version.
CREATE TABLE actor (id int PRIMARY KEY, last_update timestamptz, born timestamptz);
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	NEW.last_update = clock_timestamp();
	RETURN NEW;
END $$;
CREATE TRIGGER touch BEFORE UPDATE ON actor FOR EACH ROW EXECUTE FUNCTION touch();
SELECT scd2_enable('actor');
SELECT scd2_enable('en.actor', ignore => 'last_update');
INSERT INTO actor VALUES (1);
UPDATE actor SET born = NULL;
SELECT count(*) FROM actor;

CREATE TABLE snapshot (id int PRIMARY KEY, dbt_valid_from timestamp);
SELECT scd2_enable('snapshot');

-- Bad input changes nothing.
CREATE TABLE b (id int PRIMARY KEY, n int, m int NOT NULL, d int NOT NULL UNIQUE DEFERRABLE,
	j json NOT NULL DEFAULT '1', g int GENERATED ALWAYS AS (n + 1) STORED);
INSERT INTO b VALUES (1, 1, 1, 1), (2, 2, 1, 2);
CREATE TEMP TABLE temporary (id int PRIMARY KEY);
CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE heir () INHERITS (parent);
DO $$
BEGIN
	EXECUTE (SELECT format('CREATE TABLE crowded (%s)', string_agg(format('c%s int', i), ', '))
		FROM generate_series(1, 1598) i);
END $$;
SELECT scd2_enable(NULL);
SELECT scd2_enable(0);
SELECT scd2_enable('report');
SELECT scd2_enable('temporary');
SELECT scd2_enable('unlogged');
SELECT scd2_enable('pg_class');
SELECT scd2_enable('parent');
SELECT scd2_enable('heir');
SELECT scd2_enable('crowded');
SELECT scd2_enable('actor_scd2_archive');
SELECT scd2_enable('b', key => 'nope');
SELECT scd2_enable('b', key => 'id, id');
SELECT scd2_enable('b', key => 'n');
SELECT scd2_enable('b', key => 'm');
SELECT scd2_enable('b', key => 'd');
SELECT scd2_enable('b', key => 'j');
SELECT scd2_enable('b', ignore => 'id');
SELECT scd2_enable('b', ignore => 'ctid');
SELECT scd2_enable('b', ignore => 'n,,m');
SELECT scd2_enable('b', ignore => '"n');
SELECT scd2_enable('b', ignore => 1);
SELECT scd2_enable('b', ignore => ARRAY['n', NULL]);
SELECT scd2_enable('b', ignore => 'n', track => 'm');
SELECT scd2_enable('b', omit => 'n');
SELECT scd2_enable('b', updated_at => 'n');
SELECT scd2_enable('b', start => 'infinity');
SELECT scd2_enable('b', layout => 'sideways');
SELECT scd2_enable('b', prefix => '');
SELECT scd2_enable('b', retention => '-1 day');
CREATE VIEW b_history AS SELECT * FROM ONLY b;
SELECT scd2_enable('b');
DROP VIEW b_history;
CREATE FUNCTION b_as_of(timestamptz) RETURNS int RETURN 1;
SELECT scd2_enable('b');
CREATE TABLE b_scd2_archive ();
SELECT scd2_enable('b');
ALTER TABLE b ADD _scd2_end int;
SELECT scd2_enable('b');
SELECT count(*) FROM pg_attribute WHERE attrelid = 'b'::regclass AND attnum > 0;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'b'::regclass AND NOT tgisinternal;

-- Tables that an extension looks after, scd2 included.
SELECT scd2_enable('scd2_private.scd2_audit_dump');
CREATE TABLE member (id int PRIMARY KEY);
ALTER EXTENSION plpgsql ADD TABLE member;
SELECT scd2_enable('member', destination => 'en_history');
ALTER EXTENSION plpgsql DROP TABLE member;
SELECT scd2_enable('member');
INSERT INTO member VALUES (1);
SELECT count(*) FROM scd2_erase('member', '{"id": 1}');
SELECT scd2_enable('member_scd2_erased');
SELECT scd2_disable('member');
SELECT scd2_enable('member_scd2_archive');

SET client_min_messages = error;
DROP SCHEMA en CASCADE;
